"""Read, sample, cluster, map: the way from an image to its reduced form."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from colorquant import threads
from colorquant.arrays import Array, Bytes, alphas
from colorquant.cluster.finder import Finder
from colorquant.color import SPACES
from colorquant.errors import UsageError
from colorquant.formats.reading import ImageLike, naming, read
from colorquant.formats.reel import Wrapping
from colorquant.formats.sources import Request, Source
from colorquant.formats.writing import losses
from colorquant.indexed import IndexedAnimation, IndexedImage, PackedFrames
from colorquant.kernels import convert
from colorquant.mapping.frames import steady_frames
from colorquant.options import MAX_COLORS, QUANTIZE_OPTIONS, Options, parse_options
from colorquant.palette import from_words
from colorquant.scheme import Scheme, prepared, settle, survey, with_palettes


def quantize(image: ImageLike, colors: int | str | None = None, **options: Any) -> IndexedImage | IndexedAnimation:
    """Reduce an image to `colors` colors (256 if neither they nor a `palette` are given).

    Keyword arguments are the command's options: dither, dither_pattern, dither_strength, effort, palette,
    lock, method, space, distance, sample, seed, keep_metadata, jobs and max_pixels.

    >>> quantize([[0, 10], [245, 255]], colors=2, space="rgb").palette.hex
    ['#050505', '#fafafa']
    """
    if colors is None and options.get("palette") is None:
        colors = getattr(options.get("method"), "n_clusters", None) or MAX_COLORS
    checked = with_palettes(parse_options({"colors": colors, **options}, QUANTIZE_OPTIONS))
    with threads.Cores(checked.jobs).working(), naming(image):
        source = prepared(read(image, Request(checked.max_pixels)), checked)
        return reduce(source, settle(survey(source, checked), checked), checked)


def reduce(source: Source, scheme: Scheme, options: Options) -> IndexedImage | IndexedAnimation:
    if source.listed and options.dither:
        raise UsageError("a list of pixels (N×3) has no neighbors to dither with")
    counts = np.zeros(len(scheme.colors), np.int64)

    def counted(indices: Bytes) -> Bytes:
        counts[:] += count_indices(indices)[: len(counts)]
        return indices

    frames = map(counted, mapped_frames(source, scheme, options))
    if source.timing:
        make: Callable[..., IndexedImage | IndexedAnimation] = partial(
            IndexedAnimation, PackedFrames(frames), source.timing
        )
    else:
        indices = next(frames)
        if options.dither and not options.shared_palette and not counts[scheme.chosen].all():
            from colorquant.mapping.ditherer import use_every_entry

            use_every_entry(indices, counts, next(source.frames()), scheme.colors, scheme.chosen)
        make = partial(IndexedImage, indices[0] if source.listed else indices)
    counts *= alphas(scheme.colors) > 0
    wrapping = wrapping_for(source, options, scheme.flat)
    return make(
        palette=from_words(scheme.colors, scheme.names, counts / max(counts.sum(), 1)),
        warnings=(*source.origin.warnings, *scheme.warnings, *losses(options.format, wrapping.metadata, source.timing)),
        wrapping=wrapping,
        jobs=options.jobs,
    )


def wrapping_for(source: Source, options: Options, flat: bool = False) -> Wrapping:
    metadata = source.origin.metadata.kept(options.keep_metadata)
    return Wrapping(metadata, options.effort, options.compressing, options.in_place, flat)


def count_indices(indices: Bytes) -> Array:
    counts = np.zeros((4, 256), np.int64)
    convert.count_indices(indices.ravel(), counts)
    total: Array = counts.sum(axis=0)
    return total


def mapped_frames(source: Source, scheme: Scheme, options: Options) -> Iterator[Bytes]:
    if not options.dither or scheme.lossless:
        finder = Finder(scheme.colors, SPACES[options.space], options.distance)
        return steady_frames(source.frames(), lambda pixels, *_: finder(pixels))

    from colorquant.mapping.ditherer import Ditherer

    return steady_frames(source.frames(), Ditherer(scheme.colors, scheme.flats, options, scheme.tiny))
