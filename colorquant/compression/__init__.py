"""Compress: the smallest file that still looks right, or the original where there is none."""

import math
import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from colorquant import threads
from colorquant.cluster.histogram import combined, count_colors
from colorquant.compression.search import Search, estimated_size
from colorquant.compression.trials import Subject, Trial
from colorquant.errors import ColorquantError
from colorquant.formats import atomic, png_writer, webp_writer, writing
from colorquant.formats.reading import ImageLike, PathLike, decode, file_bytes, naming, path_text, read
from colorquant.formats.sources import Request, Source
from colorquant.options import COMPRESS_OPTIONS, DEFAULT_QUALITY, FORMATS, MAX_PIXELS, Options, parse_options
from colorquant.scheme import prepared, with_palettes

# A lossless file is hardly ever under this share of a lossless original.
_REPACK_SHARE = 0.6


@dataclass(frozen=True)
class Compressed:
    """`data` is a whole file in `format`. If `kept`, it is the original, and `message` says why."""

    data: bytes = field(repr=False)
    format: str
    score: float
    colors: int | None = None  # None without a palette
    kept: bool = False
    message: str = ""
    warnings: tuple[str, ...] = ()
    _converted: Callable[[str], "Compressed"] | None = field(default=None, repr=False, compare=False)

    def save(self, path: PathLike) -> None:
        """Write atomically. An extension that names another format compresses to that, whatever its size."""
        name, data = path_text(path), self.data
        if writing.format_named(name) or not self.kept:
            format = writing.output_format(name)
            data = data if format == self.format or not self._converted else self._converted(format).data
        with naming(path):
            atomic.write(path, data)

    def as_source(self) -> Source:
        return decode(self.data, Request(MAX_PIXELS))

    def _repr_html_(self) -> str:
        from base64 import b64encode

        return f'<img src="data:image/{self.format};base64,{b64encode(self.data).decode()}">'


def compress(image: ImageLike, quality: float | tuple[float, float] | str | None = None, **options: Any) -> Compressed:
    """Make the smallest file that scores `quality`, (70, 85) by default: at least the first, aiming at the second.

    Keyword arguments are the command's options: max_size, colors (a ceiling), effort, format, lock,
    sample, seed, force, keep_metadata, jobs and max_pixels.

    >>> small = compress([[0, 255] * 8, [255, 0] * 8] * 8)
    >>> small.format, small.score
    ('png', 100.0)
    """
    if quality is None and options.get("max_size") is None:
        quality = DEFAULT_QUALITY
    settings = with_palettes(parse_options({"quality": quality, **options}, COMPRESS_OPTIONS))
    with threads.Cores(settings.jobs).working(), naming(image):
        original, request = file_bytes(image), Request(settings.max_pixels)
        name = os.fsdecode(image) if isinstance(image, str | os.PathLike) else ""
        source = read(image, request) if original is None else decode(original, request, name)
        result = shrink(source, original, settings)

    def converted(format: str) -> Compressed:
        with threads.Cores(settings.jobs).working(), naming(image):
            return shrink(source, original, replace(settings, format=format))

    return replace(result, _converted=converted)


def shrink(source: Source, original: bytes | None, options: Options) -> Compressed:
    """`original` is the file that `source` came from, if there is one."""
    own = source.origin.format or "png"
    format = options.format or (own if own in FORMATS else "png")
    budget = options.max_size or math.inf
    if options.format not in (None, own):
        original = None
    keepable = original is not None and len(original) <= budget

    def keep(reason: str) -> Compressed:
        if original is None or not keepable:
            raise ColorquantError(reason if original is None else f"over --max-size, but {reason}")
        return Compressed(original, own, 100.0, kept=True, message=reason)

    if original is not None and (reason := _reason_to_spare(source, original, options, keepable)):
        return keep(reason)
    options = replace(options, format=format)
    subject = Subject(prepared(source, options), format, options)
    limit = len(original) if original is not None else math.inf
    least, aim = options.quality or ((-math.inf, 100) if options.max_size else DEFAULT_QUALITY)
    by_quality = options.quality or not options.max_size
    # Lossy formats usually win, which a sample shows in a fraction of the time.
    hopeless = limit * (2 if options.effort == "best" else 1)
    if by_quality and keepable and own not in ("png", "gif") and estimated_size(subject, least, aim) > hopeless:
        return keep(_not_smaller(own))
    search = Search(subject)
    trial = search.for_quality(least, aim) if by_quality else None
    if trial is None and keepable and search.within_ceiling:
        trial = Trial(100, 100, None, lambda: original or b"")
    if options.max_size and (trial is None or trial.size > budget):
        trial = search.for_size(min(options.max_size, len(original or b"") or options.max_size))
    assert trial is not None
    good = trial.worst >= least and trial.size <= budget
    if search.within_ceiling and (repack := _repack(subject, trial, good, limit, budget, aim == 100)):
        trial, good = repack, True

    if trial.size > budget:
        smallest = f"the smallest possible is {trial.size:,} bytes, short of a blank picture"
        raise ColorquantError(f"cannot fit in {options.max_size:,} bytes: {smallest}")
    if not good:
        within = f" within {options.max_size:,} bytes" if options.max_size else ""
        return keep(f"the best palette image{within} scores {trial.worst:.1f}, under the minimum of {least:g}")
    if trial.size >= limit:
        return keep(_not_smaller(own))
    warnings = (*subject.source.origin.warnings, *writing.losses(format, subject.wrapping.metadata, source.timing))
    return Compressed(trial.data, format, trial.score, trial.colors, warnings=warnings)


def _not_smaller(format: str) -> str:
    if format in FORMATS:
        return "nothing smaller looks as good"
    return (
        f"the {format.upper()} is smaller than a good palette image; "
        "--colors gives the palette look, often in a larger file"
    )


def _reason_to_spare(source: Source, original: bytes, options: Options, keepable: bool) -> str | None:
    origin = source.origin
    if origin.pages > 1:
        return f"it holds {origin.pages} images, and only one would be left"
    if options.force:
        return None
    if options.in_place and (origin.deep or origin.clipped):
        treasure = "16 bits a sample" if origin.deep else "colors outside sRGB"
        return f"it has {treasure}, which would be lost; --force does it anyway"
    marker = writing.valid_marker(original, Request(options.max_pixels), source)
    if marker and marker.compressed and keepable and not _has_more_colors(source, options.colors):
        return "it is already compressed"
    return None


def _has_more_colors(source: Source, ceiling: object) -> bool:
    if not isinstance(ceiling, int):
        return False
    histogram = combined(count_colors(pixels, 1 << 16) for pixels in source.frames())
    return len(histogram) + bool(histogram.clear) > ceiling


def _repack(subject: Subject, rival: Trial, good: bool, limit: float, budget: float, best_look: bool) -> Trial | None:
    """The same pixels without a palette, if that beats `rival`."""
    source = subject.source
    if source.timing or subject.format == "gif":
        return None
    wins_on_look = not good or (best_look and rival.score < 100)
    ceiling = min(budget, limit - 1, math.inf if wins_on_look else rival.size - 1)
    usual = limit if source.origin.format == subject.format and limit < math.inf else subject.area / 100
    if ceiling < _REPACK_SHARE * usual or (not wins_on_look and limit == math.inf and subject.area > 1 << 18):
        return None
    writer = png_writer if subject.format == "png" else webp_writer
    data = writer.encode_pixels(next(source.frames()), subject.wrapping)
    return Trial(100.0, 100.0, None, lambda: data) if len(data) <= ceiling else None
