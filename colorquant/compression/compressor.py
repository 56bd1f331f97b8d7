"""Compress one image: spare it, or find the best candidate and let the policy judge that.

A new way to code with loss is a branch in `_best_lossy`, and one without loss a form in `exact`.
"""

from dataclasses import replace

from colorquant import pipeline
from colorquant.arrays import has_soft_alpha
from colorquant.codecs.copying import safe_copy, without_location
from colorquant.codecs.decoding import decode
from colorquant.codecs.encoding import losses, valid_marker
from colorquant.codecs.formats import Format, check_output, default_output, sniff
from colorquant.codecs.marker import checksum_of
from colorquant.codecs.source import Source, as_stored
from colorquant.compression import content, policy
from colorquant.compression.encoder import Candidate
from colorquant.compression.exact import exact_candidate, has_own_form, is_repacked
from colorquant.compression.goal import Goal
from colorquant.compression.original import Original
from colorquant.compression.palette_search import PaletteSearch, estimated_size
from colorquant.compression.result import Compressed
from colorquant.errors import ColorquantError, KeepReason
from colorquant.metrics.source import keeps_own_colors
from colorquant.resize import resized
from colorquant.settings import Settings

# An exact file is hardly ever under this share of a lossless original, or of a byte for 100 pixels.
_LEAST_SHARE, _PIXELS_A_BYTE = 0.6, 100
_SMALL_PIXELS = 1 << 18  # up to here an exact file is cheap enough to try without one to judge by
_TINY_PIXELS = 1 << 10  # and up to here, whatever the sizes


def compress_file(file: bytes, name: str, asked: Format | None, goal: Goal, settings: Settings) -> Compressed:
    own = sniff(file, name)
    if own and own.vector and asked is None:
        return _kept(safe_copy(file, name, settings.decode, settings.keep_metadata), own, goal, policy.VECTOR)
    return compress_source(decode(file, settings.decode, name), file, asked, goal, settings)


def compress_source(
    source: Source, file: bytes | None, asked: Format | None, goal: Goal, settings: Settings
) -> Compressed:
    """`file` is what `source` was decoded from, if anything. It may be kept unless its format or size must change."""
    format = asked or default_output(source.info.format, bool(source.timing), compressing=True)
    check_output(format, compressing=True)
    own = source.info.format or format
    marker = valid_marker(file, settings.decode, source) if file else None
    whole = _in_own_colors(source, format, settings)
    source = resized(whole, settings.resize)
    if source is not whole:
        source = replace(source, info=source.info.resampled())
    if asked not in (None, own) or source is not whole:
        file = None
    outcome = _attempt(source, file, format, bool(marker and marker.compressed), goal, settings)
    if isinstance(outcome, Compressed):
        return outcome
    if file is None:
        raise ColorquantError(outcome)
    return _kept(file if settings.keep_metadata else without_location(file, own), own, goal, outcome)


def _kept(file: bytes, own: Format, goal: Goal, reason: KeepReason) -> Compressed:
    if not goal.fits(len(file)):
        raise ColorquantError(f"over `max_size`, but kept as it is ({reason})")
    return Compressed(file, own.name, 100.0, kept=True, message=reason)


def _in_own_colors(source: Source, format: Format, settings: Settings) -> Source:
    """A picture with colors outside sRGB keeps its values and its profile. Locked colors are sRGB, and forbid that."""
    info = source.info
    if not info.profile:
        return source
    any(info.clipped for _ in source.frames())  # an animation finds out as it is decoded
    if info.clipped and format.profile and not settings.fit.locked and keeps_own_colors(info.profile):
        return as_stored(source)
    return source


def _attempt(
    source: Source, file: bytes | None, format: Format, spoiled: bool, goal: Goal, settings: Settings
) -> Compressed | KeepReason:
    if file and (reason := policy.reason_to_spare(source, file, spoiled, goal, settings.encode.in_place)):
        return reason
    prepared = pipeline.prepare(source, settings, format)
    if not spoiled:
        settings = settings._replace(encode=settings.encode._replace(unspoiled=checksum_of(prepared)))
    strict = goal.exact or content.is_nine_patch(source)
    best = None
    if strict or policy.is_data(source, goal):
        best = _only_exact(source, file, format, goal, settings, strict)
    if best is None:
        best = _by_score(Original(prepared, format, settings), file, goal)
    if isinstance(best, KeepReason):
        return best
    info = prepared.info
    all_there = best.score == 100 and is_repacked(source, file, format, strict)
    warnings = [warning for warning in info.warnings if not (all_there and warning == info.stranded_warning)]
    warnings += losses(format, info.metadata.kept(settings.keep), source.timing)
    return Compressed(best.data, format.name, best.score, best.colors, warnings=tuple(warnings))


def _only_exact(
    source: Source, file: bytes | None, format: Format, goal: Goal, settings: Settings, strict: bool
) -> Candidate | KeepReason | None:
    """None where data can meet `max_size` only with a loss, which the user then has asked for."""
    best = None
    holds_alpha = format.soft_alpha or not any(map(has_soft_alpha, source.frames()))
    if holds_alpha and not policy.has_more_colors(source, goal.max_colors):
        best = exact_candidate(source, file, format, settings, strict or bool(content.unseen_content(source)))
    if best and not strict and not goal.fits(best.size) and not (file and goal.fits(len(file))):
        return None
    return policy.reason_to_refuse_exact(best, file, format, goal, strict) or best


def _by_score(original: Original, file: bytes | None, goal: Goal) -> Candidate | KeepReason:
    own = original.source.info.format or original.format
    if file and own.maybe_lossy and _is_hopeless(original, file, goal):
        return policy.not_smaller(own)
    best = _best_candidate(original, file, goal)
    return policy.reason_to_refuse(best, file, own, goal) or best


def _is_hopeless(original: Original, file: bytes, goal: Goal) -> bool:
    """A lossy file usually beats any palette image, which a sample shows in a fraction of the time."""
    if goal.quality is None or not goal.fits(len(file)):
        return False
    estimate = estimated_size(original, goal.quality, goal.max_colors)
    return estimate is not None and estimate > len(file) * (2 if original.budget.exhaustive else 1)


def _best_lossy(original: Original, file: bytes | None, goal: Goal) -> Candidate:
    palettes = PaletteSearch(original, goal.max_colors)
    best = palettes.for_score(goal.quality) if goal.quality else None
    if best is None or not goal.fits(best.size):
        assert goal.max_size
        best = palettes.for_size(min(goal.max_size, len(file)) if file else goal.max_size)
    return best


def _best_candidate(original: Original, file: bytes | None, goal: Goal) -> Candidate:
    """The lossy one only if it is clearly smaller than the file and than an exact one."""
    if policy.has_more_colors(original.source, goal.max_colors):
        return _best_lossy(original, file, goal)
    safe = [Candidate.exact(file)] if file and goal.fits(len(file)) else []
    rival = safe[0] if safe and goal.quality is None else _best_lossy(original, file, goal)
    lossless = rival.score == 100
    renumbered = lossless and has_own_form(original.source, original.format)
    wins_on_look = not goal.accepts(rival) or (goal.wants_best_look and not lossless)
    if renumbered or wins_on_look or _exact_may_win(original, file, rival):
        exact = exact_candidate(original.source, file, original.format, original.settings, strict=False)
        if exact and goal.fits(exact.size) and (file is None or exact.size < len(file)):
            if renumbered or wins_on_look:
                return exact
            safe = [exact]
    if not safe or not goal.accepts(rival):
        return rival
    if lossless:
        return rival if rival.size < safe[0].size and not renumbered else safe[0]
    return rival if policy.is_worth_a_loss(rival.size, safe[0].size) else safe[0]


def _exact_may_win(original: Original, file: bytes | None, rival: Candidate) -> bool:
    """Whether it is worth the time to make one."""
    info = original.source.info
    if original.area <= _TINY_PIXELS:
        return True
    if original.source.timing or (file is None and original.area > _SMALL_PIXELS):
        return False
    usual = original.area / _PIXELS_A_BYTE
    if file and info.format == original.format:
        usual = len(file) - sum(len(part.data) for part in info.metadata.parts)
    return not policy.is_worth_a_loss(rival.size, int(_LEAST_SHARE * usual))
