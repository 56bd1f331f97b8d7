"""The colors of a device with fewer than 8 bits a channel."""

from itertools import product

import numpy as np

from colorquant.arrays import PackedRGBA, packed, unpacked
from colorquant.color.spaces import Space
from colorquant.values import Bits


def on_grid(colors: PackedRGBA, bits: Bits | None, space: Space) -> PackedRGBA:
    """Each color at the nearest corner of its cell. Rounding each channel alone would tint grays. Alpha stays."""
    if bits is None:
        return colors
    rgba = unpacked(colors)
    bounds = []
    for values, depth in zip(rgba.T, bits, strict=False):
        levels = np.rint(np.linspace(0, 255, 2**depth)).astype(np.uint8)
        bounds.append((levels[levels.searchsorted(values, "right") - 1], levels[levels.searchsorted(values)]))
    corners = packed(np.stack([np.column_stack([*corner, rgba[:, 3]]) for corner in product(*bounds)]))
    offsets = space.planes(corners).reshape(4, *corners.shape) - space.planes(colors)[:, None]
    nearest: PackedRGBA = corners[(offsets * offsets).sum(axis=0).argmin(axis=0), np.arange(len(colors))]
    return nearest
