"""Choose among the file itself, an exact result, a palette image and a lossy coding."""

from colorquant.codecs import encoding
from colorquant.compression import policy
from colorquant.compression.encoder import Candidate, Search
from colorquant.compression.exact import exact_candidate, has_own_form
from colorquant.compression.goal import Goal, Quality, best_within
from colorquant.compression.original import Original
from colorquant.compression.palette_search import PaletteSearch
from colorquant.compression.search import cost

# An exact file is hardly ever under this share of a lossless original, or of a byte for 100 pixels.
_LEAST_SHARE, _PIXELS_A_BYTE = 0.6, 100
_LEAST_CLOSE_SHARE = 0.8  # or under this one of a lossy original, or of what a sample foretells
_SMALL_PIXELS = 1 << 18  # up to here an exact file is cheap enough to try without one to judge by
_TINY_PIXELS = 1 << 10  # and up to here, whatever the sizes
_SAMPLE_PIXELS = 1 << 14
_CLEAR_LEAD = 2  # by which one estimate rules out another
_CREDITED_EXCESS = 1 / 3  # of the way from the aim to 100


def best_candidate(original: Original, file: bytes | None, goal: Goal) -> Candidate:
    """The lossy one only if it is clearly smaller than the file and than an exact one."""
    source, format = original.source, original.format
    if policy.has_more_colors(source, goal.max_colors):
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
    return rival if policy.is_worth_a_loss(rival.size, safe.size, again=bool(kept) and source.info.lossy) else safe


def _smaller_exact(original: Original, file: bytes | None, goal: Goal) -> Candidate | None:
    exact = exact_candidate(original.source, file, original.format, original.settings, strict=False)
    return exact if exact and goal.fits(exact.size) and (file is None or exact.size < len(file)) else None


def _exact_may_win(original: Original, file: bytes | None, rival: Candidate) -> bool:
    """Whether it is worth the time to make one."""
    info, format = original.source.info, original.format
    stored = None
    if file and info.format == format:
        stored = len(file) - sum(len(part.data) for part in info.metadata.parts)
    if stored and info.lossy:
        return format.blocks and not policy.is_worth_a_loss(rival.size, _LEAST_CLOSE_SHARE * stored, again=True)
    if original.area <= _TINY_PIXELS:
        return True
    if original.source.timing or not format.indexed:
        return False
    usual = stored or original.area / _PIXELS_A_BYTE
    if (file or original.area <= _SMALL_PIXELS) and not policy.is_worth_a_loss(rival.size, _LEAST_SHARE * usual):
        return True
    # A clean gradient is all but free in true color, however loosely its file was packed.
    sample = original.sample(_SAMPLE_PIXELS, rows=8, columns=256) if format.true_color else None
    if sample is None:
        return False
    size = len(encoding.encode_pixels(next(sample.source.frames()), format, sample.encode_settings))
    return not policy.is_worth_a_loss(rival.size, _LEAST_CLOSE_SHARE * size * original.area / sample.area)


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
    if not format.lossy or source.timing or goal.needs_palette:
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
