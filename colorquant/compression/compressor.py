"""Compress one image: spare it, or find the best candidate and let the policy judge that.

A new way to code with loss is a search in `choice`, and one without loss a form in `exact`.
"""

from dataclasses import replace

from colorquant import pipeline
from colorquant.arrays import has_soft_alpha
from colorquant.codecs.copying import safe_copy, without_location
from colorquant.codecs.decoding import decode
from colorquant.codecs.encoding import losses, valid_marker
from colorquant.codecs.formats import PNG, Format, check_output, default_output, sniff
from colorquant.codecs.marker import checksum_of
from colorquant.codecs.source import Source, as_stored
from colorquant.compression import content, policy
from colorquant.compression.choice import best_candidate
from colorquant.compression.encoder import Candidate
from colorquant.compression.exact import exact_candidate, is_repacked
from colorquant.compression.goal import Goal
from colorquant.compression.original import Original
from colorquant.compression.result import Compressed
from colorquant.errors import ColorquantError, KeepReason, Unsupported
from colorquant.metrics.source import keeps_own_colors
from colorquant.resize import resized
from colorquant.settings import Settings


def compress_file(file: bytes, name: str, asked: Format | None, goal: Goal, settings: Settings) -> Compressed:
    own = sniff(file, name)
    if own and own.vector and asked is None:
        return _kept(safe_copy(file, name, settings.decode, settings.keep_metadata), own, goal, policy.VECTOR)
    try:
        return compress_source(decode(file, settings.decode, name), file, asked, goal, settings)
    except Unsupported as error:
        if not (own and own.lossy) or asked not in (None, own) or settings.resize:
            raise
        copy = safe_copy(file, name, settings.decode, settings.keep_metadata)
        return _kept(copy, own, goal, KeepReason.of(policy.UNREADABLE, str(error)))


def compress_source(
    source: Source, file: bytes | None, asked: Format | None, goal: Goal, settings: Settings
) -> Compressed:
    """`file` is what `source` was decoded from, if anything. It may be kept unless its format or size must change."""
    format = asked or _default_format(source, file, goal)
    check_output(format, compressing=True, indexed=goal.needs_palette)
    own = source.info.format or format
    marker = valid_marker(file, settings.decode, source) if file else None
    whole = _in_own_colors(source, format, settings)
    source, shape = resized(whole, settings.resize), whole.shape
    if source.shape != shape:
        if settings.encode.in_place and (reason := policy.reason_not_to_shrink(whole, format, goal)):
            raise ColorquantError(reason)
        source = replace(source, info=source.info.resampled())
    if asked not in (None, own) or source.shape != shape:
        file = None

    spoiled = bool(marker and marker.compressed)
    spared = file and policy.reason_to_spare(source, file, format, spoiled, goal, settings.encode.in_place)
    outcome = spared or _compressed(source, file, format, spoiled, goal, settings)
    if isinstance(outcome, Compressed):
        return outcome
    if file is None:
        raise ColorquantError(outcome)
    return _kept(file if settings.keep_metadata else without_location(file, own), own, goal, outcome)


def _default_format(source: Source, file: bytes | None, goal: Goal) -> Format:
    """An image in memory may have outgrown the format that it was opened from."""
    format = default_output(source.info.format, bool(source.timing), compressing=True, indexed=goal.needs_palette)
    return PNG if file is None and not format.indexed and (goal.exact or policy.misfit(source, format)) else format


def _kept(file: bytes, own: Format, goal: Goal, reason: KeepReason) -> Compressed:
    if not goal.fits(len(file)):
        raise ColorquantError(f"over `max_size`, but kept as it is ({reason})")
    return Compressed(file, own.name, 100.0, kept=True, message=reason)


def _in_own_colors(source: Source, format: Format, settings: Settings) -> Source:
    """Colors outside sRGB keep their values and profile, as do a JPEG's. Locked colors are sRGB, and forbid that."""
    info = source.info
    if not info.profile:
        return source
    any(info.clipped for _ in source.frames())  # an animation finds out as it is decoded
    wanted = info.clipped or (format.blocks and info.blocks)
    if wanted and format.profile and not settings.fit.locked and keeps_own_colors(info.profile):
        return as_stored(source)
    return source


def _compressed(
    source: Source, file: bytes | None, format: Format, spoiled: bool, goal: Goal, settings: Settings
) -> Compressed | KeepReason:
    if misfit := policy.misfit(source, format):
        raise ColorquantError(misfit)
    prepared = pipeline.prepare(source, settings, format)
    if not spoiled:
        settings = settings._replace(encode=settings.encode._replace(unspoiled=checksum_of(prepared)))
    strict = goal.exact or content.is_nine_patch(source) or bool(file and policy.has_rare_coding(source, format))
    best = None
    if strict or ((file or format.indexed) and policy.is_data(source, goal)):
        best = _only_exact(source, file, format, goal, settings, strict)
    if best is None:
        best = best_candidate(Original(prepared, format, settings), file, goal)
        best = policy.reason_to_refuse(best, file, source.info.format or format, goal) or best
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
