"""Choose among the file itself, an exact result, a palette image and a lossy coding."""

from typing import TYPE_CHECKING

from colorquant.arrays import has_soft_alpha
from colorquant.codecs.copying import stripped
from colorquant.codecs.decoding import decode
from colorquant.codecs.formats import Format
from colorquant.codecs.png.lossless import estimated_size
from colorquant.codecs.source import DecodeSettings, Source
from colorquant.compression import content
from colorquant.compression.decision import WOULD_LOSE, Decision, Facts
from colorquant.compression.encoder import Candidate
from colorquant.compression.exact import exact_candidate, has_own_form
from colorquant.compression.goal import Goal, Quality, best_within
from colorquant.compression.original import Original
from colorquant.compression.palette_search import PaletteSearch
from colorquant.errors import ColorquantError, KeepReason
from colorquant.settings import Settings

if TYPE_CHECKING:
    from colorquant.compression.lossy_encoder import LossySearch

_NO_GAIN, _TOO_POOR = "already small", "under the minimum score"
# A lossy result must save 64 bytes and 5% of an exact one, or 10% if the source is lossy.
_LEAST_BYTES, _LEAST_SAVING, _LEAST_SAVING_AGAIN = 64, 0.05, 0.1
# An exact file is seldom under the first share of its source or its estimate, or the second of a lossy source.
_LEAST_SHARE, _LEAST_LOSSY_SHARE = 0.7, 0.8
_LOOSE = 3  # a file's size over that estimate, from which it counts as loosely packed
_TINY_PIXELS = 1 << 10
_CLEAR_LEAD = 2  # by which a result rules out an estimate
_GROUND_PRICE = 2.5  # the bytes that keeping a flat ground exact may take, over those of a lossy file
_NEAR_AIM = 0.4


def best(
    source: Source,
    prepared: Source,
    file: bytes | None,
    format: Format,
    facts: Facts,
    decision: Decision,
    goal: Goal,
    settings: Settings,
) -> Candidate | KeepReason:
    """What to write, or why nothing is. `prepared` is `source` as `format` can hold it."""
    own = source.info.format or format
    copy = stripped(file) if file and own.compresses and not settings.keep_metadata else file
    # A result has to beat a file that has few enough colors, and may exceed its stripped copy only by a marker.
    to_beat = float("inf")
    if file and copy and not (own == format and facts.too_many_colors):
        to_beat = min(len(file), len(copy) + _LEAST_BYTES)
    if decision.action != "lossy":
        same_samples = decision.action == "same samples" or bool(content.unseen_content(source))
        exact = _only_exact(source if same_samples else prepared, file, format, goal, settings, same_samples)
        if exact and exact.size >= to_beat and goal.fits(min(exact.size, len(copy or exact.data))):
            return KeepReason.of(_NO_GAIN, "it has to stay exact, and nothing exact is smaller")
        if exact and goal.fits(exact.size):
            return exact
        # Other data that misses `max_size` gets the loss that was asked for.
        if not exact or decision.action == "same samples":
            within = f" within {goal.max_size:,} bytes" if exact else ""
            ceiling = f" in {goal.max_colors} colors" if goal.max_colors else ""
            detail = f"{decision.reason} has to stay exact, and cannot as {format.label}{within}{ceiling}"
            return KeepReason.of(WOULD_LOSE, detail)
    found = _best_candidate(Original(prepared, format, settings), copy, goal)
    if not goal.fits(found.size):
        smallest = f"the smallest possible is {found.size:,} bytes, short of a blank picture"
        raise ColorquantError(f"cannot fit in {goal.max_size:,} bytes: {smallest}")
    if goal.quality and not goal.accepts(found):
        within = f" within {goal.max_size:,} bytes" if goal.max_size else ""
        detail = f"the best result{within} scores {found.worst:.1f}, and the minimum is {goal.quality.least:g}"
        return KeepReason.of(_TOO_POOR, detail)
    if found.data is copy or found.size >= to_beat:
        return KeepReason.of(_NO_GAIN, f"nothing clearly smaller looks as good as this {own.label}")
    return found


def _only_exact(
    source: Source, file: bytes | None, format: Format, goal: Goal, settings: Settings, same_samples: bool
) -> Candidate | None:
    loses_alpha = not format.soft_alpha and any(map(has_soft_alpha, source.frames()))
    if loses_alpha or content.has_more_colors(source, goal.max_colors):
        return None
    return exact_candidate(source, file, format, settings, same_samples)


def _is_worth_a_loss(lossy: int, exact: float, again: bool = False) -> bool:
    return exact - lossy >= max(_LEAST_BYTES, (_LEAST_SAVING_AGAIN if again else _LEAST_SAVING) * exact)


def _best_candidate(original: Original, file: bytes | None, goal: Goal) -> Candidate:
    """The lossy one only if it is clearly smaller than the file and than an exact one."""
    source, format = original.source, original.format
    if content.has_more_colors(source, goal.max_colors):
        return _best_lossy(original, file, goal)
    kept = Candidate.exact(file) if file and goal.fits(len(file)) else None
    rival = kept if kept and goal.quality is None else _best_lossy(original, file, goal)
    lossless = rival.score == 100
    renumbered = lossless and has_own_form(source, format)
    prefer_exact = renumbered or not goal.accepts(rival) or (goal.wants_best_look and not lossless)
    exact = None
    if prefer_exact or _exact_may_win(original, file, rival):
        settings = original.settings if prefer_exact else original.settings.with_short_trials()
        exact = exact_candidate(source, file, format, settings, same_samples=False)
        exact = exact if exact and goal.fits(exact.size) and (file is None or exact.size < len(file)) else None
    if exact and prefer_exact:
        return exact
    safe = exact or kept
    if safe is None or not goal.accepts(rival):
        return rival
    if lossless:
        return rival if rival.size < safe.size and not renumbered else safe
    return rival if _is_worth_a_loss(rival.size, safe.size, again=bool(kept) and source.info.lossy) else safe


def _exact_may_win(original: Original, file: bytes | None, rival: Candidate) -> bool:
    """Whether it is worth the time to make one."""
    source, info, codec = original.source, original.source.info, original.format.codec()
    stored = None
    if file and info.format == original.format:
        stored = len(file) - sum(len(part.data) for part in original.encode_settings.metadata.parts)
    if stored and info.lossy:
        return bool(codec.repack) and not _is_worth_a_loss(rival.size, _LEAST_LOSSY_SHARE * stored, again=True)
    if source.timing or not original.format.indexed:
        return original.area <= _TINY_PIXELS
    size = stored or (None if info.lossy or info.resized else info.file_size)
    if (size and not _is_worth_a_loss(rival.size, _LEAST_SHARE * size)) or not (stored or content.is_photo(source)):
        return True
    if not codec.write_pixels:
        return False
    estimate = estimated_size(source.pixels)
    # The size of a loosely packed file says nothing, and a clean gradient in one is all but free in true color.
    is_loose = (stored or 0) > _LOOSE * (estimate + _LEAST_BYTES)
    return is_loose or not _is_worth_a_loss(rival.size, _LEAST_SHARE * estimate)


def _best_lossy(original: Original, file: bytes | None, goal: Goal) -> Candidate:
    source, format, quality = original.source, original.format, goal.quality
    palette = PaletteSearch(original, goal.max_colors) if format.indexed else None
    lossy = None
    if format.codec().lossy_coders and not (source.timing or goal.needs_palette):
        from colorquant.compression.lossy_encoder import LossySearch

        lossy = LossySearch(original)
    searches = [one for one in (palette, lossy) if one]

    def within(room: int) -> Candidate:
        return best_within([search.for_size(room) for search in searches], room)

    def meeting(aim: Quality) -> Candidate:
        return _smaller_of(palette, lossy, source, aim) if palette and lossy else searches[0].for_score(aim)

    best = None
    if quality:
        best = meeting(quality)
        # A conversion or a smaller picture does not outgrow its source for a score that was not asked for.
        room = source.info.file_size if source.info.lossy or source.info.resized else None
        if room and file is None and best.size > room and quality.standing(best) > quality.aim + _NEAR_AIM:
            best = quality.best_of([best, meeting(quality._replace(tight=True))])
    if best is None or not goal.fits(best.size):
        assert goal.max_size
        best = within(min(goal.max_size, len(file)) if file else goal.max_size)
    return best


def _smaller_of(palette: PaletteSearch, lossy: "LossySearch", source: Source, quality: Quality) -> Candidate:
    """The smaller one that reaches the aim. A photo's palette image never is, so it is made only if need be."""
    if content.is_photo(source):
        coded = lossy.for_score(quality)
        return coded if quality.reached_by(coded) else quality.best_of([coded, palette.for_score(quality)])
    indexed = palette.for_score(quality)
    if quality.reached_by(indexed) and lossy.estimated_size(quality) > _CLEAR_LEAD * indexed.size:
        return indexed
    coded = lossy.for_score(quality)
    # Lossy WebP lacks most colors, such as #202020, and a ground that is one level off shows as a box on its page.
    affordable = min(_GROUND_PRICE * coded.size, source.info.file_size or indexed.size)
    if quality.reached_by(indexed) and indexed.size <= affordable and (ground := content.ground_of(source)):
        grounds = (content.ground_of(decode(one.data, DecodeSettings(convert=False))) for one in (indexed, coded))
        if [found == ground for found in grounds] == [True, False]:
            return indexed
    return quality.best_of([indexed, coded])
