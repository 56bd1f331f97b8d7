"""Fit indices and palette to how a dithered picture looks.

Both steps lower e·(F∗e): the weighted error under an eye filter F, which forgives fine noise but not
blotches. Indices improve by direct binary search (Analoui and Allebach, 1992), the palette by conjugate
gradients. That pushes its colors outward, to where their mixtures reach the picture's vivid ones.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from colorquant import threads
from colorquant.arrays import Array, Bytes, Doubles, Flags, Floats, Words, alphas
from colorquant.cluster.finder import Finder
from colorquant.kernels import eye
from colorquant.mapping.guide import Guide, widened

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


@dataclass(frozen=True)
class Eye:
    """For each channel, the heights of three ever wider bell curves, relative to an impulse."""

    heights: tuple[tuple[float, ...], ...]

    @cached_property
    def gains(self) -> Floats:
        gains = np.array([(1, *heights) for heights in self.heights], np.float32)
        gains /= gains.sum(axis=1, keepdims=True)
        return gains

    @cached_property
    def filters(self) -> Floats:
        lines = np.hstack([np.zeros((len(_BLURS), 1), np.float32), _BLURS[:, :0:-1], _BLURS])
        filters: Floats = (self.gains[:, 1:, None, None] * (lines[:, :, None] * lines[:, None])).sum(axis=1)
        filters[:, _BORDER, _BORDER] = 1
        return filters.reshape(4, -1)


class Fit:
    """A picture, or a band of one, with the field F∗e of its current mapping."""

    def __init__(self, guide: Guide, finder: Finder, vision: Eye) -> None:
        self.guide, self.vision = guide, vision
        self._planes = guide.planes(finder.space)
        self._channels = 3 if guide.pixels.min() >= 255 << 24 else 4
        height, width = guide.pixels.shape
        self._fields = np.zeros((self._channels, height + 2 * _BORDER, width + 2 * _BORDER), np.float32)
        self._errors = np.zeros_like(self._fields[0])

    def _spread(self, channel: int, share: float, levels: Floats, field: Floats) -> None:
        source, levels = self._planes[channel], np.ascontiguousarray(levels)
        eye.weighted_errors(source, share, levels, self.guide.indices, self.guide.weights, self._errors)
        eye.spread(self._errors, _BLURS, self.vision.gains[channel], field)

    def _gathered(self, field: Floats, count: int) -> Doubles:
        sums = np.empty(count)
        eye.gather(field, self.guide.indices, self.guide.weights, sums)
        return sums

    def look(self, finder: Finder) -> None:
        """Compute the field, after a change of palette or of indices made elsewhere."""
        for channel, field in enumerate(self._fields):
            self._spread(channel, 1, finder.points[:, channel], field)

    def search(self, finder: Finder, sweeps: int, rows: slice | None = None) -> None:
        first, last, _ = (rows or slice(None)).indices(len(self.guide.pixels))
        guide = self.guide
        for _ in range(sweeps):
            eye.descend(
                guide.pixels,
                guide.weights,
                finder.tables,
                self.vision.filters,
                first,
                last,
                self._fields,
                guide.indices,
            )

    def better_colors(self, finder: Finder, pinned: Flags, steps: int, overshoot: float = 1) -> Words:
        count, points = len(finder.colors), finder.points.copy()
        scratch = np.zeros_like(self._errors)
        scratch[_BORDER:-_BORDER, _BORDER:-_BORDER] = self.guide.weights
        masses = self._gathered(scratch, count)
        inertia = _INERTIA * 255.0**2
        opaque = alphas(finder.colors) == 255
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
        colors = np.where(pinned, finder.colors, finder.space.colors(points))
        return _distinct(colors, finder.colors)


def _distinct(colors: Words, before: Words) -> Words:
    """Take back the moves that made two entries equal."""
    while True:
        values, counts = np.unique(colors, return_counts=True)
        twins = np.isin(colors, values[counts > 1]) & (colors != before)
        if not twins.any():
            return colors
        colors = np.where(twins, before, colors)


def search_bands(guide: Guide, finder: Finder, vision: Eye, sweeps: int) -> Bytes:
    """Improve the indices of a picture of any size."""

    def improve(rows: slice) -> None:
        outer, inner = widened(rows, _BORDER)
        fit = Fit(guide[outer], finder, vision)
        fit.look(finder)
        fit.search(finder, sweeps, inner)

    # Neighboring bands see each other's rows, so they take turns.
    bands = threads.bands(guide.pixels.shape, _BAND_PIXELS, min_rows=4 * _BORDER)
    threads.each(improve, bands[::2])
    threads.each(improve, bands[1::2])
    return guide.indices
