"""The array types that pass between the stages, and the few operations that all of them use."""

from typing import Any, TypeAlias

import numpy as np

from colorquant.system import threads

Array: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[Any]]
Bytes: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.uint8]]
Ints: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.int32]]
Floats: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.float32]]
Doubles: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.float64]]
Flags: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]
# One 32-bit number a color, with red in the low byte and alpha in the high one.
PackedRGBA: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.uint32]]
Box: TypeAlias = tuple[slice, slice]

TRANSPARENT = np.uint32(0)
OPAQUE = np.uint32(255 << 24)  # opaque black, and so the least of the opaque colors


def packed(rgba: Bytes) -> PackedRGBA:
    return np.ascontiguousarray(rgba).view(np.uint32)[..., 0]


def unpacked(colors: PackedRGBA) -> Bytes:
    return np.ascontiguousarray(colors)[..., None].view(np.uint8)


def alphas(colors: PackedRGBA) -> PackedRGBA:
    return colors >> np.uint32(24)


def is_opaque(colors: PackedRGBA) -> bool:
    return bool(colors.min(initial=OPAQUE) >= OPAQUE)


def is_gray(colors: PackedRGBA) -> bool:
    flat = colors.ravel()
    parts = (flat[span] for span in threads.bands((flat.size, 1)))
    return not any((part ^ part >> 8).astype(np.uint16).any() for part in parts)


def has_soft_alpha(colors: PackedRGBA) -> bool:
    """Whether some color is neither opaque nor transparent."""
    return bool(((colors >= 1 << 24) & (colors < OPAQUE)).any())


def threshold_alpha(colors: PackedRGBA) -> PackedRGBA:
    return np.where(colors >= 128 << 24, colors | OPAQUE, TRANSPARENT)


def without_hidden_color(colors: PackedRGBA) -> PackedRGBA:
    return colors * (alphas(colors) > 0)


def among(colors: PackedRGBA, others: PackedRGBA) -> Flags:
    """`np.isin`, which takes several times as long on the few colors of an icon."""
    if not len(others):
        return np.zeros(colors.shape, bool)
    ordered = np.sort(others)
    found: Flags = ordered.take(ordered.searchsorted(colors), mode="clip") == colors
    return found


def bounds(mask: Flags, align: int = 1) -> Box:
    """The smallest box around all that is set, or one pixel. Its corner is a multiple of `align`."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return np.s_[0:1, 0:1]
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0))
    down, across = (slice(int(hits[0]) // align * align, int(hits[-1]) + 1) for hits in (rows, columns))
    return down, across
