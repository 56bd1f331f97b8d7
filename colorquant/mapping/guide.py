"""What every mapping beyond the nearest color starts from: where errors show, and what must stay put."""

from dataclasses import dataclass

import numpy as np

from colorquant import threads
from colorquant.arrays import Bytes, Floats, Words
from colorquant.cluster.finder import Finder
from colorquant.color import Space
from colorquant.kernels import visibility

MASKING = 1 / 120
# A pixel that differs this much in luma from a flat neighbor is antialiasing, which noise would fray.
EDGE_CONTRAST = 16
# A flat color this near to an entry looks better shifted than speckled.
_NEAR = 0.02
_MARGIN = 2


@dataclass(frozen=True)
class Guide:
    pixels: Words
    weights: Bytes  # how visible an error is, up to 255; 0 holds a pixel at its index
    indices: Bytes  # set for held pixels at first, and filled in by the mapping

    def __getitem__(self, rows: slice) -> "Guide":
        return Guide(self.pixels[rows], self.weights[rows], self.indices[rows])

    def planes(self, space: Space) -> Floats:
        return space.planes(self.pixels).reshape(4, *self.pixels.shape)


def held_colors(flats: Words, finder: Finder) -> Words:
    """The flat colors that the palette serves well enough, sorted. Clear is always one."""
    if len(flats):
        gaps = ((finder.space.points(flats) - finder.points[finder(flats)]) ** 2).sum(axis=1)
        flats = flats[gaps < _NEAR**2]
    return np.unique(np.append(flats, np.uint32(0)))


def widened(rows: slice, margin: int) -> tuple[slice, slice]:
    """Rows with a margin on both sides, and where the first ones lie within them."""
    start = max(0, rows.start - margin)
    return slice(start, rows.stop + margin), slice(rows.start - start, rows.stop - start)


def make_guide(
    pixels: Words,
    finder: Finder,
    held: Words,
    masking: float = MASKING,
    contrast: float = EDGE_CONTRAST,
    thrifty: bool = False,
) -> Guide:
    weights = np.empty(pixels.shape, np.uint8)
    holding = len(held) > 1 or not pixels.all()

    def fill(rows: slice) -> None:
        outer, inner = widened(rows, _MARGIN)
        band = np.full(pixels[outer].shape, 255, np.uint8)
        if masking:
            visibility.weigh(pixels[outer], masking, np.empty((7, pixels.shape[1] + 4), np.float32), band)
        if holding:
            visibility.hold(pixels[outer], held, contrast, thrifty, band)
        weights[rows] = band[inner]

    threads.each(fill, threads.bands(pixels.shape, min_rows=16))
    return Guide(pixels, weights, finder(pixels) if holding or thrifty else np.zeros(pixels.shape, np.uint8))
