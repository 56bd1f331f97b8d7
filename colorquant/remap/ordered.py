"""Ordered dithering for any palette: each color becomes a mixture of entries, and a fixed pattern picks from it."""

from functools import cache
from typing import NamedTuple

import numpy as np

from colorquant import threads
from colorquant.arrays import Array, Floats
from colorquant.color.nearest import NearestColorMap
from colorquant.kernels import diffusion
from colorquant.remap.importance import ImportanceMap

_NOISE_SIDE, _NOISE_SIGMA = 64, 1.5


def _bayer() -> Array:
    ranks = np.zeros((1, 1), int)
    for _ in range(3):
        ranks = np.block([[4 * ranks, 4 * ranks + 2], [4 * ranks + 3, 4 * ranks + 1]])
    return ranks


def _blue_noise() -> Array:
    """Void and cluster (Ulichney, 1993), in integers so that it is the same everywhere."""
    side = _NOISE_SIDE
    offsets = np.minimum(np.arange(side), side - np.arange(side))
    bell = np.rint(4096 * np.exp(-(offsets**2) / (2 * _NOISE_SIGMA**2))).astype(np.int64)
    repulsion = np.tile(bell[:, None] * bell, (2, 2))
    taken = np.int64(1) << 40
    repulsion[::side, ::side] += taken
    crowding = np.zeros((side, side), np.int64)

    def toggle(spot: np.intp, sign: int) -> int:
        y, x = divmod(int(spot), side)
        crowding[...] += sign * repulsion[side - y : 2 * side - y, side - x : 2 * side - x]
        return int(spot)

    seeds = side * side // 10
    for spot in np.random.RandomState(0).permutation(side * side)[:seeds]:
        toggle(spot, 1)
    for _ in range(seeds):
        toggle(crowding.argmax(), -1)
        toggle(crowding.argmin(), 1)
    relaxed = crowding.copy()
    order = [toggle(crowding.argmax(), -1) for _ in range(seeds)][::-1]
    crowding[...] = relaxed
    order += [toggle(crowding.argmin(), 1) for _ in range(side * side - seeds)]
    return np.argsort(order).reshape(side, side)


@cache
def thresholds(pattern: str) -> Floats:
    ranks = _bayer() if pattern == "bayer" else _blue_noise()
    levels: Floats = ((ranks + 0.5) / ranks.size).astype(np.float32)
    return levels


class Ordered(NamedTuple):
    pattern: str
    strength: float

    def __call__(self, importance: ImportanceMap, color_map: NearestColorMap) -> None:
        square = thresholds(self.pattern)

        def fill(rows: slice) -> None:
            band = importance[rows]
            planes = band.planes(color_map.space)
            diffusion.order(
                band.pixels, planes, band.weights, color_map.tables, square, rows.start, self.strength, band.indices
            )

        threads.each(fill, threads.bands(importance.pixels.shape))
