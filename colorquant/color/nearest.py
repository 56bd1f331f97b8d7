"""Find the nearest palette entry, or the nearest color of a grid, for any color."""

from itertools import product

import numpy as np

from colorquant.arrays import Bytes, Floats, PackedRGBA, alphas, packed, unpacked
from colorquant.color.spaces import Space
from colorquant.kernels import lloyd, nearest
from colorquant.options.values import Bits
from colorquant.system import threads

_BAND_PIXELS = 1 << 19  # each band remembers its own colors
_DISTANCE_CODES = {"manhattan": 1, "cosine": 2}


class NearestColorMap:
    """Opaque pixels only get opaque entries, and transparent ones the transparent entry, where there are any."""

    def __init__(self, colors: PackedRGBA, space: Space, distance: str = "euclidean") -> None:
        self.colors, self.space = colors, space
        self.points = space.points(colors)
        self._distance = distance
        self.transparent = first if colors[first := int(alphas(colors).argmin())] < 1 << 24 else -1
        self.tables = np.empty((2, lloyd.TABLE_FLOATS), np.float32)
        centers = _directions(self.points) if distance == "cosine" else self.points
        self.distinct = lloyd.index_centers(centers, np.ascontiguousarray(colors), self.tables)

    def __call__(self, pixels: PackedRGBA) -> Bytes:
        indices = np.empty(pixels.shape, np.uint8)
        code = _DISTANCE_CODES.get(self._distance, 0)
        colors, out = pixels.ravel(), indices.ravel()

        def fill(span: slice) -> None:
            nearest.map_nearest(colors[span], self.space.table, self.tables, self.transparent, code, out[span])

        threads.each(fill, threads.bands((pixels.size, 1), _BAND_PIXELS))
        return indices

    def with_colors(self, colors: PackedRGBA) -> "NearestColorMap":
        return NearestColorMap(colors, self.space, self._distance)

    def squared_gaps(self, colors: PackedRGBA) -> Floats:
        """From each of some colors to its entry."""
        gaps: Floats = ((self.space.points(colors) - self.points[self(colors)]) ** 2).sum(axis=1)
        return gaps


def _directions(points: Floats) -> Floats:
    lengths = np.sqrt((points[:, :3] ** 2).sum(axis=1, keepdims=True))
    return np.hstack([points[:, :3] / np.where(lengths > 1e-4, lengths, np.float32(1e9)), points[:, 3:]])


def on_grid(colors: PackedRGBA, bits: Bits | None, space: Space) -> PackedRGBA:
    """The nearest colors with so many `bits`, and the same alpha. Rounding each channel alone would tint grays."""
    if bits is None:
        return colors
    rgba = unpacked(colors)
    bounds = []
    for values, depth in zip(rgba.T, bits, strict=False):
        levels = np.rint(np.linspace(0, 255, 2**depth)).astype(np.uint8)
        bounds.append((levels[levels.searchsorted(values, "right") - 1], levels[levels.searchsorted(values)]))
    corners = packed(np.stack([np.column_stack([*corner, rgba[:, 3]]) for corner in product(*bounds)]))
    offsets = space.planes(corners).reshape(4, *corners.shape) - space.planes(colors)[:, None]
    chosen: PackedRGBA = corners[(offsets * offsets).sum(axis=0).argmin(axis=0), np.arange(len(colors))]
    return chosen
