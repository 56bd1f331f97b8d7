"""Compress one image: spare it, or find the best candidate and let the policy judge that."""

from colorquant import pipeline
from colorquant.codecs.copying import safe_copy
from colorquant.codecs.decoding import decode
from colorquant.codecs.encoding import losses
from colorquant.codecs.formats import Format, check_output, default_output, sniff
from colorquant.codecs.source import Source
from colorquant.compression import policy
from colorquant.compression.encoder import Candidate
from colorquant.compression.goal import Goal
from colorquant.compression.original import Original
from colorquant.compression.palette_size import PaletteSearch, estimated_size
from colorquant.compression.repack import lossless_repack
from colorquant.compression.result import Compressed
from colorquant.errors import ColorquantError
from colorquant.resize import resized
from colorquant.settings import Settings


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
    whole, source = source, resized(source, settings.resize)
    if asked not in (None, own) or source is not whole:
        file = None
    if file and (reason := policy.reason_to_spare(source, file, goal, settings)):
        return _kept(file, own, goal, reason)
    original = Original(pipeline.prepare(source, settings, format), format, settings)
    if file and own.maybe_lossy and _is_hopeless(original, file, goal):
        return _kept(file, own, goal, policy.not_smaller(own))
    best = _best_candidate(original, file, goal)
    if reason := policy.reason_to_refuse(best, file, own, goal):
        return _kept(file, own, goal, reason)
    warnings = (*original.source.info.warnings, *losses(format, original.encode_settings.metadata, source.timing))
    return Compressed(best.data, format.name, best.score, best.colors, warnings=warnings)


def _kept(file: bytes | None, own: Format, goal: Goal, reason: str) -> Compressed:
    if file is None:
        raise ColorquantError(reason)
    if not goal.fits(len(file)):
        raise ColorquantError(f"over `max_size`, but {reason}")
    return Compressed(file, own.name, 100.0, kept=True, message=reason)


def _is_hopeless(original: Original, file: bytes, goal: Goal) -> bool:
    """A lossy file usually beats any palette image, which a sample shows in a fraction of the time."""
    if goal.quality is None or not goal.fits(len(file)):
        return False
    estimate = estimated_size(original, goal.quality, goal.max_colors)
    return estimate is not None and estimate > len(file) * (2 if original.budget.exhaustive else 1)


def _best_candidate(original: Original, file: bytes | None, goal: Goal) -> Candidate:
    palettes = PaletteSearch(original, goal.max_colors)
    best = None
    if goal.quality:
        best = palettes.for_score(goal.quality)
    elif file and goal.fits(len(file)) and palettes.original_within_ceiling:
        best = Candidate.exact(file)
    if best is None or (goal.max_size and not goal.fits(best.size)):
        assert goal.max_size
        best = palettes.for_size(min(goal.max_size, len(file)) if file else goal.max_size)
    if palettes.original_within_ceiling:
        return lossless_repack(original, file, best, goal) or best
    return best
