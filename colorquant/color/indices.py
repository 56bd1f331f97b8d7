"""Arrays of indices into a palette."""

import numpy as np

from colorquant.arrays import Array, Bytes, PackedRGBA
from colorquant.kernels import convert


def expanded(indices: Bytes, colors: PackedRGBA) -> PackedRGBA:
    """The pixels of an indexed picture."""
    table = np.zeros(256, np.uint32)
    table[: len(colors)] = colors
    pixels = np.empty(indices.shape, np.uint32)
    convert.look_up(indices, table, pixels)
    return pixels


def count_indices(indices: Bytes) -> Array:
    """How often each of the 256 indices occurs."""
    counts = np.zeros((4, 256), np.int64)
    convert.count_indices(indices.ravel(), counts)
    total: Array = counts.sum(axis=0)
    return total


def renumbered(indices: Bytes, numbers: Bytes) -> Bytes:
    """`numbers[indices]`, for 256 numbers."""
    result = indices.copy()
    convert.renumber(result.ravel(), numbers)
    return result
