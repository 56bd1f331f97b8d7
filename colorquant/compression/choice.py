"""Choose among the file itself, an exact result, a palette image and a lossy coding."""

from colorquant.arrays import has_soft_alpha
from colorquant.codecs import encoding
from colorquant.codecs.copying import stripped
from colorquant.codecs.formats import JPEG, Format
from colorquant.codecs.source import Source
from colorquant.compression import content
from colorquant.compression.decision import WOULD_LOSE, Decision
from colorquant.compression.encoder import Candidate, Search
from colorquant.compression.exact import exact_candidate, has_own_form
from colorquant.compression.goal import Goal, Quality, best_within
from colorquant.compression.original import Original
from colorquant.compression.palette_search import PaletteSearch
from colorquant.compression.search import cost
from colorquant.errors import ColorquantError, KeepReason
from colorquant.settings import Settings

_NO_GAIN, _TOO_POOR = "already small", "under the minimum score"
# A lossy result must save 64 bytes and 5% of an exact one, or 10% if the source is lossy.
_LEAST_BYTES, _LEAST_SAVING, _LEAST_SAVING_AGAIN = 64, 0.05, 0.1
# An exact file is hardly ever under this share of a lossless original, or of a byte for 100 pixels.
_LEAST_SHARE, _PIXELS_A_BYTE = 0.6, 100
_LEAST_CLOSE_SHARE = 0.8  # or under this one of a lossy original, or of what a sample foretells
_SMALL_PIXELS = 1 << 18  # up to here an exact file is cheap enough to try without one to judge by
_TINY_PIXELS = 1 << 10  # and up to here, whatever the sizes
_SAMPLE_PIXELS = 1 << 14
_CLEAR_LEAD = 2  # by which one estimate rules out another
_CREDITED_EXCESS = 1 / 3  # of the way from the aim to 100


def best(
    source: Source,
    prepared: Source,
    file: bytes | None,
    format: Format,
    decision: Decision,
    goal: Goal,
    settings: Settings,
) -> Candidate | KeepReason:
    """What to write, or why nothing is. `prepared` is `source` as `format` can hold it."""
    own = source.info.format or format
    copy = stripped(file) if file and own.compresses and not settings.keep_metadata else file
    # A result has to beat the file, and may exceed its stripped copy only by a marker.
    to_beat = min(len(file), len(copy) + _LEAST_BYTES) if file and copy else float("inf")
    if decision.action != "lossy":
        strict = decision.action == "strict" or bool(content.unseen_content(source))
        exact = _only_exact(source if strict else prepared, file, format, goal, settings, strict)
        if exact and exact.size >= to_beat and goal.fits(min(exact.size, len(copy or exact.data))):
            return KeepReason.of(_NO_GAIN, "it has to stay exact, and nothing exact is smaller")
        if exact and goal.fits(exact.size):
            return exact
        if not exact or decision.action == "strict":  # data that misses `max_size` gets the loss that was asked for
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
    source: Source, file: bytes | None, format: Format, goal: Goal, settings: Settings, strict: bool
) -> Candidate | None:
    loses_alpha = not format.soft_alpha and any(map(has_soft_alpha, source.frames()))
    if loses_alpha or content.has_more_colors(source, goal.max_colors):
        return None
    return exact_candidate(source, file, format, settings, strict)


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
    exact = _smaller_exact(original, file, goal) if prefer_exact or _exact_may_win(original, file, rival) else None
    if exact and prefer_exact:
        return exact
    safe = exact or kept
    if safe is None or not goal.accepts(rival):
        return rival
    if lossless:
        return rival if rival.size < safe.size and not renumbered else safe
    return rival if _is_worth_a_loss(rival.size, safe.size, again=bool(kept) and source.info.lossy) else safe


def _smaller_exact(original: Original, file: bytes | None, goal: Goal) -> Candidate | None:
    exact = exact_candidate(original.source, file, original.format, original.settings, strict=False)
    return exact if exact and goal.fits(exact.size) and (file is None or exact.size < len(file)) else None


def _exact_may_win(original: Original, file: bytes | None, rival: Candidate) -> bool:
    """Whether it is worth the time to make one."""
    info, format = original.source.info, original.format
    stored = None
    if file and info.format == format:
        stored = len(file) - sum(len(part.data) for part in original.encode_settings.metadata.parts)
    if stored and info.lossy:
        return format == JPEG and not _is_worth_a_loss(rival.size, _LEAST_CLOSE_SHARE * stored, again=True)
    if original.area <= _TINY_PIXELS:
        return True
    if original.source.timing or not format.indexed:
        return False
    usual = stored or original.area / _PIXELS_A_BYTE
    if (file or original.area <= _SMALL_PIXELS) and not _is_worth_a_loss(rival.size, _LEAST_SHARE * usual):
        return True
    # A clean gradient is all but free in true color, however loosely its file was packed.
    sample = original.sample(_SAMPLE_PIXELS, rows=8, columns=256) if format.codec().write_pixels else None
    if sample is None:
        return False
    size = len(encoding.encode_pixels(next(sample.source.frames()), format, sample.encode_settings))
    return not _is_worth_a_loss(rival.size, _LEAST_CLOSE_SHARE * size * original.area / sample.area)


def _best_lossy(original: Original, file: bytes | None, goal: Goal) -> Candidate:
    searches = _searches(original, file, goal)
    best = _for_score(searches, goal.quality) if goal.quality else None
    if best is None or not goal.fits(best.size):
        assert goal.max_size
        room = min(goal.max_size, len(file)) if file else goal.max_size
        best = best_within([search.for_size(room) for search in searches], room)
    return best


def _searches(original: Original, file: bytes | None, goal: Goal) -> list[Search]:
    """The ways to code with loss that apply. No palette image is smaller than a lossy file and looks like it."""
    source, format = original.source, original.format
    if not format.codec().lossy_coders or source.timing or goal.needs_palette:
        return [PaletteSearch(original, goal.max_colors)]

    from colorquant.compression.lossy_encoder import LossySearch

    if not format.indexed or (file and source.info.lossy):
        return [LossySearch(original)]
    return [PaletteSearch(original, None), LossySearch(original)]


def _for_score(searches: list[Search], quality: Quality) -> Candidate:
    """One that a sample shows to be far smaller goes first, and alone if it reaches the aim."""
    if len(searches) == 1:
        return searches[0].for_score(quality)
    estimates = [(search.estimated_size(quality) or 0, search) for search in searches]
    results: list[Candidate] = []
    least = min(size for size, _ in estimates)
    for size, search in sorted(estimates, key=lambda estimate: estimate[0]):
        if not (0 < _CLEAR_LEAD * least < size and any(map(quality.reached_by, results))):
            results.append(search.for_score(quality))
    passed = list(filter(quality.reached_by, results))
    if not passed:
        return quality.best_of(results)
    # A graphic's palette image is held above the aim, because errors show there. That must not count against it.
    return min(passed, key=lambda one: cost(one, most_score=quality.aim + (100 - quality.aim) * _CREDITED_EXCESS))
