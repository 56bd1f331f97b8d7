"""Measure and bound local damage, which one score for a whole picture hides.

Damage is the RMS error over a cell of 4×4 pixels, in levels, with each pixel weighed by its visibility from 0 to 1.
It is taken in plain sRGB values, so it also sees the steps in saturated colors that perceptual spaces call invisible.
"""

import math

import numpy as np

from colorquant.arrays import Bytes, Flags, Floats, PackedRGBA
from colorquant.color.spaces import GRAPHIC
from colorquant.kernels import damage as damage_kernel
from colorquant.remap.importance import ImportanceMap
from colorquant.system import threads

SPACE = GRAPHIC
_SIDE = 4
CELL_PIXELS = _SIDE**2
_DITHER_POWER = 4  # dithering among the entries around a color has up to twice the error of the nearest one
_BAND_CELLS = 1 << 16


def _cells(shape: tuple[int, ...]) -> tuple[int, int]:
    return -(-shape[0] // _SIDE), -(-shape[1] // _SIDE)


def added_damage(importance: ImportanceMap, indices: Bytes, points: Floats) -> Floats:
    """For each cell, the square of the damage that `indices` have beyond a dither of the nearest entries.

    It is negative where they have less, and 0 where no pixel has a weight or an error.
    """
    sums = np.empty(_cells(indices.shape), np.float32)

    def fill(cell_rows: slice) -> None:
        rows = slice(cell_rows.start * _SIDE, cell_rows.stop * _SIDE)
        band = importance[rows]
        damage_kernel.added_errors(
            band.pixels, band.weights, SPACE.table, points, _DITHER_POWER, indices[rows], band.indices, sums[cell_rows]
        )

    threads.each(fill, threads.bands(sums.shape, _BAND_CELLS))
    return sums / np.float32(CELL_PIXELS)


class DamageCheck:
    """Measures the frames of one candidate against a bound."""

    def __init__(self, colors: PackedRGBA, bound: float) -> None:
        self._points, self.bound = SPACE.points(colors), bound
        self._sums: list[tuple[float, int]] = []

    def excessive(self, importance: ImportanceMap, indices: Bytes) -> Flags | None:
        """The pixels of the cells that are over the bound, if any are."""
        squares = added_damage(importance, indices, self._points)
        used = np.clip(squares, 0, self.bound**2).sum(dtype=float) / self.bound**2
        self._sums.append((float(used), int(np.count_nonzero(squares))))
        cells = squares > self.bound**2
        if not cells.any():
            return None
        height, width = indices.shape
        return cells.repeat(_SIDE, 1).repeat(_SIDE, 0)[:height, :width]

    @property
    def usage(self) -> float:
        """The RMS share of the bound that the cells so far have used, in whatever order threads added them."""
        total, cells = math.fsum(total for total, _ in self._sums), sum(cells for _, cells in self._sums)
        return math.sqrt(total / max(cells, 1))
