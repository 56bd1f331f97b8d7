"""What every mapping beyond the nearest color starts from: where errors show, and what must stay put."""

from dataclasses import dataclass

import numpy as np

from colorquant.arrays import Bytes, Flags, Floats, PackedRGBA
from colorquant.color.nearest import NearestColorMap
from colorquant.color.spaces import Space
from colorquant.kernels import importance as importance_kernel
from colorquant.system import threads

MASKING = 1 / 120
# A pixel that differs this much in luma from a flat neighbor is antialiasing, which noise would fray.
EDGE_CONTRAST = 16
# A flat color this near to an entry looks better shifted than speckled.
_NEAR = 0.02
_MARGIN = 2
_MOST_COLUMNS = 1 << 16


@dataclass(eq=False, repr=False)
class ImportanceMap:
    """A picture, how much each pixel's error counts, and its indices so far."""

    pixels: PackedRGBA
    weights: Bytes  # how visible an error is, up to 255; 0 holds a pixel at its index
    indices: Bytes  # set for held pixels at first, and filled in by the mapping

    def __getitem__(self, rows: slice) -> "ImportanceMap":
        return ImportanceMap(self.pixels[rows], self.weights[rows], self.indices[rows])

    def only(self, changed: Flags | None) -> "ImportanceMap":
        """Hold, in place, the pixels that have not `changed`."""
        if changed is not None:
            self.weights[...] *= changed
        return self

    def planes(self, space: Space) -> Floats:
        return space.planes(self.pixels).reshape(4, *self.pixels.shape)


def held_colors(flats: PackedRGBA, color_map: NearestColorMap) -> PackedRGBA:
    """The flat colors that a palette serves well enough, sorted. Transparent is always one."""
    if len(flats):
        flats = flats[color_map.squared_gaps(flats) < _NEAR**2]
    return np.array(sorted({0, *flats.tolist()}), np.uint32)


def column_spans(width: int) -> list[slice]:
    """Kernels keep several rows of scratch, so a picture that is all width is cut across."""
    return [slice(left, left + _MOST_COLUMNS) for left in range(0, width, _MOST_COLUMNS)]


def widened(rows: slice, margin: int) -> tuple[slice, slice]:
    """Rows with a margin on both sides, and where the first ones lie within them."""
    start = max(0, rows.start - margin)
    return slice(start, rows.stop + margin), slice(rows.start - start, rows.stop - start)


def map_importance(
    pixels: PackedRGBA,
    color_map: NearestColorMap,
    held: PackedRGBA,
    masking: float,
    edge_contrast: float,
) -> ImportanceMap:
    weights = np.empty(pixels.shape, np.uint8)
    holding = len(held) > 1 or not pixels.all()

    def fill(rows: slice) -> None:
        outer, inner = widened(rows, _MARGIN)
        band = np.full(pixels[outer].shape, 255, np.uint8)
        if masking:
            importance_kernel.weigh(pixels[outer], masking, np.empty((7, pixels.shape[1] + 4), np.float32), band)
        if holding:
            importance_kernel.hold(pixels[outer], held, edge_contrast, False, band)
        weights[rows] = band[inner]

    threads.each(fill, threads.bands(pixels.shape, min_rows=16))
    # With all else blanked, the search passes over it in runs.
    indices = color_map(pixels * (weights == 0)) if holding else np.zeros(pixels.shape, np.uint8)
    return ImportanceMap(pixels, weights, indices)
