"""When the original is kept, and what the report says about it."""

from colorquant.cluster.histogram import combined, count_colors
from colorquant.codecs.encoding import valid_marker
from colorquant.codecs.formats import Format
from colorquant.codecs.source import Source
from colorquant.compression.encoder import Candidate
from colorquant.compression.goal import Goal
from colorquant.errors import ColorquantError, KeepReason
from colorquant.settings import Settings

VECTOR = KeepReason.of("not made of pixels")


def reason_to_spare(source: Source, file: bytes, goal: Goal, settings: Settings) -> str | None:
    """Why a file is not even tried."""
    info = source.info
    if info.pages > 1:
        return f"it holds {info.pages} images, and only one would be left"
    if goal.recompress:
        return None
    if settings.encode.in_place and (info.deep or info.clipped):
        treasure = "16 bits a sample" if info.deep else "colors outside sRGB"
        return f"it has {treasure}, which would be lost; `recompress` does it anyway"
    marker = valid_marker(file, settings.decode, source)
    if marker and marker.compressed and goal.fits(len(file)) and not _has_more_colors(source, goal.max_colors):
        return "it is already compressed"
    return None


def _has_more_colors(source: Source, ceiling: int | None) -> bool:
    if ceiling is None:
        return False
    histogram = combined(count_colors(pixels, 1 << 16) for pixels in source.frames())
    return len(histogram) + bool(histogram.transparent) > ceiling


def reason_to_refuse(best: Candidate, file: bytes | None, own: Format, goal: Goal) -> str | None:
    """Why the best candidate is not written."""
    if not goal.fits(best.size):
        smallest = f"the smallest possible is {best.size:,} bytes, short of a blank picture"
        raise ColorquantError(f"cannot fit in {goal.max_size:,} bytes: {smallest}")
    if goal.quality and not goal.accepts(best):
        within = f" within {goal.max_size:,} bytes" if goal.max_size else ""
        return f"the best palette image{within} scores {best.worst:.1f}, under the minimum of {goal.quality.least:g}"
    if file is not None and best.size >= len(file):
        return not_smaller(own)
    return None


def not_smaller(own: Format) -> str:
    if own.writes(compressing=True):
        return "nothing smaller looks as good"
    return (
        f"the {own.label} is smaller than a good palette image; `colors` gives the palette look, often in a larger file"
    )
