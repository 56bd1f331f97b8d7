"""Fit indices and palette to how a dithered picture looks.

Both steps lower e·(F∗e): the weighted error under a visual filter F, which forgives fine noise but not
blotches. Indices improve by direct binary search (Analoui and Allebach, 1992), the palette by conjugate
gradients. That pushes its colors outward, to where their mixtures reach the picture's vivid ones.
"""

import numpy as np

from colorquant.arrays import Array, Bytes, Doubles, Flags, Floats, PackedRGBA, alphas, among, is_opaque
from colorquant.color.nearest import NearestColorMap, on_grid
from colorquant.kernels import dbs
from colorquant.options.values import Bits
from colorquant.remap.importance import ImportanceMap, widened
from colorquant.system import threads

_BORDER = 8
_BAND_PIXELS = 1 << 19
# An entry with few pixels is held back by this many imagined ones that like it where it is.
_INERTIA = 4


def _bell(sigma: float, radius: int) -> Array:
    """A bell curve as a shorter one's autocorrelation, which keeps F positive definite although it is cut off."""
    half = np.exp(-(((np.arange(radius + 1) - radius / 2) / sigma) ** 2)).astype(np.float32).astype(float)
    taps = np.array([(half[shift:] * half[: len(half) - shift]).sum() if shift <= radius else 0 for shift in range(8)])
    taps /= taps[0]
    return taps


_BLURS = np.array([_bell(1.0, 3), _bell(2.0, 7), _bell(8.0, 7)], np.float32)
# How the eye blurs errors: by channel, the heights of three ever wider bell curves, relative to an impulse.
VisualFilter = tuple[tuple[float, ...], ...]
_LINES = np.hstack([np.zeros((len(_BLURS), 1), np.float32), _BLURS[:, :0:-1], _BLURS])  # both halves of each curve


class FilteredError:
    """A picture, or a band of one, with the field F∗e of its current mapping."""

    def __init__(self, importance: ImportanceMap, color_map: NearestColorMap, visual_filter: VisualFilter) -> None:
        self.importance = importance
        self._gains = np.array([(1, *heights) for heights in visual_filter], np.float32)
        self._gains /= self._gains.sum(axis=1, keepdims=True)
        self._filters = (self._gains[:, 1:, None, None] * (_LINES[:, :, None] * _LINES[:, None])).sum(axis=1)
        self._filters[:, _BORDER, _BORDER] = 1
        self._planes = importance.planes(color_map.space)
        channels = 3 if is_opaque(importance.pixels) else 4
        height, width = importance.pixels.shape
        self._fields = np.zeros((channels, height + 2 * _BORDER, width + 2 * _BORDER), np.float32)
        self._errors = np.zeros_like(self._fields[0])

    def _spread(self, channel: int, share: float, levels: Floats, field: Floats) -> None:
        source, levels = self._planes[channel], np.ascontiguousarray(levels)
        dbs.weighted_errors(source, share, levels, self.importance.indices, self.importance.weights, self._errors)
        dbs.spread(self._errors, _BLURS, self._gains[channel], field)

    def _gathered(self, field: Floats, count: int) -> Doubles:
        sums = np.empty(count)
        dbs.gather(field, self.importance.indices, self.importance.weights, sums)
        return sums

    def measure(self, color_map: NearestColorMap) -> None:
        """Compute the field, after a change of palette or of indices made elsewhere."""
        for channel, field in enumerate(self._fields):
            self._spread(channel, 1, color_map.points[:, channel], field)

    def improve_indices(self, color_map: NearestColorMap, sweeps: int, rows: slice | None = None) -> None:
        pixels, weights, indices = self.importance.pixels, self.importance.weights, self.importance.indices
        first, last, _ = (rows or slice(None)).indices(len(pixels))
        filters = self._filters.reshape(4, -1)
        for _ in range(sweeps):
            dbs.descend(pixels, weights, color_map.tables, filters, first, last, self._fields, indices)

    def better_colors(
        self, color_map: NearestColorMap, pinned: Flags, steps: int, overshoot: float, bits: Bits | None
    ) -> PackedRGBA:
        count, points = len(color_map.colors), color_map.points.copy()
        scratch = np.zeros_like(self._errors)
        scratch[_BORDER:-_BORDER, _BORDER:-_BORDER] = self.importance.weights
        masses = self._gathered(scratch, count)
        inertia = _INERTIA * 255.0**2
        opaque = alphas(color_map.colors) == 255
        for channel, field in enumerate(self._fields):
            movable = ~pinned & ~(opaque & (channel == 3))
            residual = -self._gathered(field, count) * movable
            direction, previous, move = np.zeros(count), 1.0, np.zeros(count)
            for _ in range(steps):
                scaled = residual / (masses + inertia)
                if (size := float((residual * scaled).sum())) < 1e-12:
                    break
                direction, previous = scaled + size / previous * direction, size
                self._spread(channel, 0, direction.astype(np.float32), scratch)
                response = (self._gathered(scratch, count) + inertia * direction) * movable
                length = size / float((direction * response).sum())
                move, residual = move + length * direction, residual - length * response
            points[:, channel] += overshoot * move
        colors = np.where(pinned, color_map.colors, on_grid(color_map.space.colors(points), bits, color_map.space))
        return _distinct(colors, color_map.colors)


def _distinct(colors: PackedRGBA, before: PackedRGBA) -> PackedRGBA:
    """Take back the moves that made two entries equal."""
    while True:
        values, counts = np.unique(colors, return_counts=True)
        twins = among(colors, values[counts > 1]) & (colors != before)
        if not twins.any():
            return colors
        colors = np.where(twins, before, colors)


def search_bands(
    importance: ImportanceMap, color_map: NearestColorMap, visual_filter: VisualFilter, sweeps: int
) -> Bytes:
    """Improve the indices of a picture of any size."""

    def improve(rows: slice) -> None:
        outer, inner = widened(rows, _BORDER)
        error = FilteredError(importance[outer], color_map, visual_filter)
        error.measure(color_map)
        error.improve_indices(color_map, sweeps, inner)

    # Neighboring bands see each other's rows, so they take turns.
    bands = threads.bands(importance.pixels.shape, _BAND_PIXELS, min_rows=4 * _BORDER)
    threads.each(improve, bands[::2])
    threads.each(improve, bands[1::2])
    return importance.indices
