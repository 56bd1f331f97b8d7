"""Compress one image: gather its facts, decide what is allowed, make the candidates and take one.

A new reason to keep a file is a fact and a rule in `decision`. A new way to code with loss is a search in `choice`,
and one without loss a form in `exact`.
"""

from colorquant import pipeline
from colorquant.arrays import is_opaque
from colorquant.codecs.copying import safe_copy, stripped
from colorquant.codecs.decoding import decode
from colorquant.codecs.encoding import losses, valid_marker
from colorquant.codecs.formats import JPEG, PNG, Format, check_output, default_output, sniff
from colorquant.codecs.marker import checksum_of
from colorquant.codecs.source import Source, as_stored
from colorquant.compression import choice, content
from colorquant.compression.decision import Decision, Facts, decide
from colorquant.compression.exact import is_repacked
from colorquant.compression.goal import Goal
from colorquant.compression.result import Compressed
from colorquant.errors import ColorquantError, KeepReason, Misfit, Unsupported
from colorquant.metrics.source import keeps_own_colors
from colorquant.settings import Settings
from colorquant.sources.nine_patch import is_nine_patch
from colorquant.sources.resize import resized


def compress_file(file: bytes, name: str, asked: Format | None, goal: Goal, settings: Settings) -> Compressed:
    format = sniff(file, name)
    try:
        source = decode(file, settings.decode, name)
    except Unsupported as error:
        if (
            not format
            or asked not in (None, format)
            or not (format.vector or (format.compresses and not settings.resize))
        ):
            raise
        reason = KeepReason.of(*(["not made of pixels"] if format.vector else ["cannot be decoded", str(error)]))
        return _kept(safe_copy(file, name, settings.decode, settings.keep_metadata), format, goal, reason)
    return compress_source(source, file, asked, goal, settings)


def compress_source(
    source: Source, file: bytes | None, asked: Format | None, goal: Goal, settings: Settings
) -> Compressed:
    """`file` is what `source` was decoded from, if anything. It may be kept unless its format or size must change."""
    format = asked or _default_format(source, file, goal)
    check_output(format, compressing=True, indexed=goal.needs_palette)
    source_format = source.info.format or format
    marker = valid_marker(file, settings.decode, source) if file else None
    unresized = _in_own_colors(source, format, settings)
    source = resized(unresized, settings.resize)
    if asked not in (None, source_format) or source is not unresized:
        file = None
    facts = _facts(source, unresized, file, format, goal, settings)._replace(
        had_lossy_pass=bool(marker and marker.compressed)
    )
    decision = decide(facts, goal)
    if decision.action == "refuse":
        raise Misfit(decision.reason)
    outcome = (
        decision.reason if decision.action == "keep" else _coded(source, file, format, facts, decision, goal, settings)
    )
    if isinstance(outcome, Compressed):
        return outcome
    if file is None:
        raise Misfit(outcome)
    return _kept(file if settings.keep_metadata else stripped(file), source_format, goal, outcome, source.shape)


def _facts(
    source: Source, unresized: Source, file: bytes | None, format: Format, goal: Goal, settings: Settings
) -> Facts:
    info, is_resized = unresized.info, source is not unresized
    lost_range = "more than 8 bits a sample" if info.deep else "colors outside sRGB" if info.clipped else ""
    is_unusual_jpeg = format == JPEG and info.blocks and not info.blocks.quant_tables and (file or settings.in_place)
    unusual_jpeg = "a JPEG such as a CMYK one" if is_unusual_jpeg else ""
    return Facts(
        keepable_size=len(file) if file else None,
        in_place=settings.in_place,
        resized=is_resized,
        exact_format=format.indexed,
        pages=info.pages,
        too_many_colors=content.has_more_colors(source, goal.max_colors),
        misfit=misfit(source, format),
        uncopyable=info.uncopyable(settings.keep),
        lost_range="" if info.blocks else lost_range,
        invisible_content=content.unseen_content(unresized),
        must_stay_exact="a nine-patch" if is_nine_patch(unresized) else unusual_jpeg,
        data_kind="" if goal.exact else content.kind_of_data(source),
        few_colors=content.has_few_colors(source),
        data_kind_before_resize=content.kind_of_data(unresized) if is_resized else "",
    )


def misfit(source: Source, format: Format) -> str | None:
    """What `format` cannot hold, and would be missed."""
    if source.timing and not format.animation:
        return f"an animation would lose its frames as {format.label}; use .webp, .gif or .png"
    if not format.alpha and not all(map(is_opaque, source.frames())):
        return f"it has transparency, which {format.label} cannot hold; use .webp, .avif or .png"
    return source.info.metadata.misfit(format)


def _default_format(source: Source, file: bytes | None, goal: Goal) -> Format:
    """An image in memory may have outgrown the format that it was opened from."""
    format = default_output(source.info.format, bool(source.timing), compressing=True, indexed=goal.needs_palette)
    return PNG if file is None and not format.indexed and (goal.exact or misfit(source, format)) else format


def _kept(file: bytes, source_format: Format, goal: Goal, reason: str, shape: tuple[int, ...] = ()) -> Compressed:
    if not goal.fits(len(file)):
        raise ColorquantError(f"over `max_size`, but kept as it is ({reason})")
    return Compressed(file, source_format.name, 100.0, kept=True, message=reason, _shape=shape)


def _in_own_colors(source: Source, format: Format, settings: Settings) -> Source:
    """Colors outside sRGB keep their values and profile, as do a JPEG's and all in place. Locked colors forbid that."""
    info = source.info
    if not info.profile:
        return source
    any(info.clipped for _ in source.frames())  # an animation finds out as it is decoded
    wanted = info.clipped or settings.in_place or (format == JPEG and info.blocks)
    if wanted and format.profile and not settings.fit.locked and keeps_own_colors(info.profile):
        return as_stored(source)
    return source


def _coded(
    source: Source, file: bytes | None, format: Format, facts: Facts, decision: Decision, goal: Goal, settings: Settings
) -> Compressed | KeepReason:
    prepared = pipeline.prepare(source, settings._replace(resize=None), format)
    if not facts.had_lossy_pass:
        settings = settings.marking(lossy=True, source_checksum=checksum_of(prepared))
    best = choice.best(source, prepared, file, format, facts, decision, goal, settings)
    if isinstance(best, KeepReason):
        return best
    info = prepared.info
    nothing_dropped = (
        best.score == 100 and format == PNG and is_repacked(source, file, format, decision.action == "same samples")
    )
    warnings = [warning for warning in info.warnings if not (nothing_dropped and warning == info.unread_warning)]
    warnings += (
        [decision.reason]
        if decision.action == "lossy" and decision.reason and (best.score < 100 or facts.resized)
        else []
    )
    warnings += losses(format, info.metadata.kept(settings.keep), source.timing)
    return Compressed(best.data, format.name, best.score, best.colors, warnings=tuple(warnings), _shape=source.shape)
