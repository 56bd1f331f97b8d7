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


class ColorTable:
    """Gives indices to the colors of one picture after another, in the order of their first appearance."""

    def __init__(self, known: PackedRGBA | None = None) -> None:
        self._table, self._count = np.zeros(256, np.uint32), 0 if known is None else len(known)
        self._table[: self._count] = known if known is not None else 0

    @property
    def colors(self) -> PackedRGBA:
        return self._table[: self._count]

    def indices(self, pixels: PackedRGBA) -> Bytes | None:
        """None if that takes more than 256 colors."""
        indices = np.empty(pixels.shape, np.uint8)
        count = convert.index_colors(pixels.ravel(), self._table, self._count, indices.ravel())
        self._count = max(count, 0)
        return None if count < 0 else indices
