"""When a file is spared, when only an exact result will do, when the original wins, and what the report says."""

from colorquant.arrays import is_opaque
from colorquant.cluster.histogram import combined, count_colors
from colorquant.codecs.formats import Format
from colorquant.codecs.source import Source
from colorquant.compression import content
from colorquant.compression.encoder import Candidate
from colorquant.compression.goal import Goal
from colorquant.errors import ColorquantError, KeepReason

VECTOR = KeepReason.of("not made of pixels")
ALREADY_COMPRESSED = KeepReason.of("already compressed")
UNREADABLE = "cannot be decoded"
_NO_GAIN, _WOULD_LOSE, _TOO_POOR = "already small", "would lose data", "under the minimum score"
_LEAST_BYTES, _LEAST_SHARE = 64, 0.05  # what a lossy result must save, of an exact one
_LEAST_SHARE_AGAIN = 0.1  # and where the original is lossy itself


def misfit(source: Source, format: Format) -> str | None:
    """What `format` cannot hold, and would be missed."""
    if source.timing and not format.animation:
        return f"an animation would lose its frames as {format.label}; use .webp, .gif or .png"
    if not format.alpha and not all(map(is_opaque, source.frames())):
        return f"it has transparency, which {format.label} cannot hold; use .webp, .avif or .png"
    return None


def has_rare_coding(source: Source, format: Format) -> bool:
    """Such as a JPEG of inks, or a lossless one. It was chosen for a reason, and we would write another."""
    blocks = source.info.blocks
    return format.blocks and blocks is not None and not blocks.steps


def reason_to_spare(
    source: Source, file: bytes, format: Format, spoiled: bool, goal: Goal, in_place: bool
) -> KeepReason | None:
    """Why a file is not even tried. `spoiled` says that it has had a lossy pass."""
    info = source.info
    if info.pages > 1:
        return KeepReason.of(_WOULD_LOSE, f"only one of its {info.pages} images would be left")
    if source.timing and not format.animation:
        return KeepReason.of(_WOULD_LOSE, "it is an animation, which `format` webp can compress")
    if goal.recompress:
        return None
    if treasure := _at_stake(source, goal.exact, in_place):
        return _would_lose(treasure)
    if spoiled and goal.fits(len(file)) and not has_more_colors(source, goal.max_colors):
        return ALREADY_COMPRESSED
    return None


def reason_not_to_shrink(source: Source, format: Format, goal: Goal) -> KeepReason | None:
    """In place, where resizing would take more from the only copy than its size."""
    treasure = _at_stake(source, exact=False, in_place=True)
    if source.info.pages > 1:
        treasure = f"{source.info.pages} images"
    elif content.is_nine_patch(source) or content.is_label_map(source):
        treasure = "values that look like data, which `resize` would blend"
    elif has_rare_coding(source, format):
        treasure = "a coding that is not written, such as CMYK"
    return _would_lose(treasure) if treasure and not goal.recompress else None


def _at_stake(source: Source, exact: bool, in_place: bool) -> str | None:
    info = source.info
    if in_place and info.stranded:
        return info.stranded
    if exact:
        return None
    if unseen := content.unseen_content(source):
        return unseen
    if in_place and (info.deep or info.clipped) and not info.blocks:
        return "more than 8 bits a sample" if info.deep else "colors outside sRGB"
    return None


def _would_lose(treasure: str) -> KeepReason:
    return KeepReason.of(_WOULD_LOSE, f"it has {treasure}; `recompress` does it anyway")


def is_data(source: Source, goal: Goal) -> bool:
    """Whether it must stay exact although the goal allows a loss. To ask for fewer colors is to call it a picture."""
    if goal.recompress or not (
        content.is_label_map(source) or (source.info.format and content.hides_a_picture(source))
    ):
        return False
    return not has_more_colors(source, goal.max_colors)


def has_more_colors(source: Source, ceiling: int | None) -> bool:
    if ceiling is None:
        return False
    histogram = combined(count_colors(pixels, 1 << 16) for pixels in source.frames())
    return len(histogram) + bool(histogram.transparent) > ceiling


def is_worth_a_loss(lossy: int, exact: float, again: bool = False) -> bool:
    """Of two sizes. Nothing is lost for a trifle, least of all `again`."""
    return exact - lossy >= max(_LEAST_BYTES, (_LEAST_SHARE_AGAIN if again else _LEAST_SHARE) * exact)


def reason_to_refuse(best: Candidate, file: bytes | None, own: Format, goal: Goal) -> KeepReason | None:
    """Why the best candidate is not written."""
    if not goal.fits(best.size):
        smallest = f"the smallest possible is {best.size:,} bytes, short of a blank picture"
        raise ColorquantError(f"cannot fit in {goal.max_size:,} bytes: {smallest}")
    if goal.quality and not goal.accepts(best):
        within = f" within {goal.max_size:,} bytes" if goal.max_size else ""
        return KeepReason.of(
            _TOO_POOR, f"the best result{within} scores {best.worst:.1f}, and the minimum is {goal.quality.least:g}"
        )
    if file is not None and best.size >= len(file):
        return KeepReason.of(_NO_GAIN, f"nothing clearly smaller looks as good as this {own.label}")
    return None


def reason_to_refuse_exact(
    exact: Candidate | None, file: bytes | None, format: Format, goal: Goal, strict: bool
) -> KeepReason | None:
    """The same, where nothing but an exact result will do."""
    if exact is None or not goal.fits(exact.size):
        within = f" within {goal.max_size:,} bytes" if exact else ""
        ceiling = f" in {goal.max_colors} colors" if goal.max_colors else ""
        why = "it" if strict else "without `recompress`, what looks like data"
        return KeepReason.of(_WOULD_LOSE, f"{why} has to stay exact, and cannot as {format.label}{within}{ceiling}")
    if file is not None and exact.size >= len(file):
        return KeepReason.of(_NO_GAIN, "it has to stay exact, and nothing exact is smaller")
    return None
