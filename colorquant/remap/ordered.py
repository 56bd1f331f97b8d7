"""Ordered dithering for any palette: each color becomes a mixture of entries, and a fixed pattern picks from it."""

from functools import cache
from typing import NamedTuple

import numpy as np

from colorquant.arrays import Array
from colorquant.color.nearest import NearestColorMap
from colorquant.kernels import diffusion
from colorquant.remap.importance import ImportanceMap
from colorquant.system import threads

# A few inks must mix to the exact tone. Among more entries, a longer search only brings in far ones, as noise.
_EXACT_STEPS, _NEAR_STEPS = 20, 4
_COARSE_COLORS, _COARSE_SPACING, _FINE_SPACING = 64, 8, 4  # the lattice must be finer than the palette
_BAND_PIXELS = 1 << 20  # each band works out its own mixtures


@cache
def thresholds(pattern: str) -> Array:
    """In 65,536ths."""
    if pattern == "bayer":
        ranks = np.zeros((1, 1), np.uint16)
        for _ in range(3):
            ranks = np.block([[4 * ranks, 4 * ranks + 2], [4 * ranks + 3, 4 * ranks + 1]])
    else:
        ranks = np.empty((64, 64), np.uint16)
        diffusion.blue_noise(ranks)
    levels: Array = ((ranks + 0.5) * (65536 // ranks.size)).astype(np.uint16)
    return levels


class Ordered(NamedTuple):
    pattern: str
    strength: float
    inks: bool

    def __call__(self, importance: ImportanceMap, color_map: NearestColorMap) -> None:
        square = thresholds(self.pattern)
        spacing = _COARSE_SPACING if color_map.distinct <= _COARSE_COLORS else _FINE_SPACING
        steps = _EXACT_STEPS if self.inks else _NEAR_STEPS

        def fill(rows: slice) -> None:
            band = importance[rows]
            diffusion.order(
                band.pixels,
                color_map.space.table,
                band.weights,
                color_map.tables,
                square,
                rows.start,
                self.strength,
                spacing,
                steps,
                band.indices,
            )

        threads.each(fill, threads.bands(importance.pixels.shape, _BAND_PIXELS))
