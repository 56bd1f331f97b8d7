"""All that fitting a palette needs to know of any number of pictures, in bounded memory."""

import math
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np

from colorquant.arrays import Bytes, PackedRGBA
from colorquant.cluster.histogram import MASKING, Histogram, combined, count_colors
from colorquant.cluster.settings import FitSettings

_LEAST_THUMBNAIL = 1024
_TINY_SIDE = 113  # the shortest side that gets all six scales of the score
_MOST_PARTS = 8  # frames share the sample, but none gets less than this fraction of it
_TYPICAL_COLORS = 16  # to size the sample before the number is known


class ImageStats(NamedTuple):
    histogram: Histogram
    thumbnails: list[PackedRGBA]  # for fitting the palette to the dither
    tiny: bool  # all of icon size, where the eye and the score both mind color noise far more


class PlaceInSet(NamedTuple):
    """Which of how many images this is, when they share a palette. The more there are, the less is kept of each."""

    number: int = 0
    total: int = 1


ALONE = PlaceInSet()
Weigher = Callable[[PackedRGBA], Bytes]  # how much each pixel of a frame counts, up to 255


def analyze(
    frames: Iterable[PackedRGBA],
    frame_count: int,
    settings: FitSettings,
    *,
    spatial: bool = True,
    thumbnail_pixels: int = 0,
    place: PlaceInSet = ALONE,
    weigh: Weigher | None = None,
) -> ImageStats:
    """Sample the frames of one image. `spatial` says whether a pixel's neighbors mean anything."""
    colors = settings.colors if isinstance(settings.colors, int) else _TYPICAL_COLORS
    sample_size = max(settings.budget.pixels_for(colors), settings.sample or 0) // min(frame_count, _MOST_PARTS)
    masking = MASKING if settings.perceptual and spatial else 0
    all_frames = place.total * frame_count
    area = max(thumbnail_pixels // all_frames, _LEAST_THUMBNAIL)
    thumbnail_step = math.ceil(all_frames * area / (thumbnail_pixels + area))

    def each_frame() -> Iterator[ImageStats]:
        for number, pixels in enumerate(frames, place.number * frame_count):
            thumbnails = [_thinned(pixels, area)] if thumbnail_pixels and number % thumbnail_step == 0 else []
            histogram = count_colors(pixels, sample_size, settings.seed, masking, weigh(pixels) if weigh else None)
            yield ImageStats(histogram, thumbnails, min(pixels.shape) < _TINY_SIDE)

    return merged(each_frame())


def _thinned(pixels: PackedRGBA, area: int) -> PackedRGBA:
    """Unlike a resized copy, this has the picture's own colors."""
    shrink = max(1, math.sqrt(pixels.size / area))
    rows, columns = (
        np.linspace(0, side - 1, min(math.ceil(side / shrink), 2 * math.isqrt(area))).astype(int)
        for side in pixels.shape
    )
    return pixels.take(rows, 0).take(columns, 1)


def merged_if_any(parts: Iterator[ImageStats]) -> ImageStats | None:
    first = next(parts, None)
    return None if first is None else merged(chain([first], parts))


def merged(parts: Iterable[ImageStats]) -> ImageStats:
    thumbnails: list[PackedRGBA] = []
    tiny: set[bool] = set()

    def histograms() -> Iterator[Histogram]:
        for part in parts:
            tiny.add(part.tiny)
            thumbnails.extend(part.thumbnails)
            yield part.histogram

    return ImageStats(combined(histograms()), thumbnails, all(tiny))
