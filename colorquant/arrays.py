"""Names for the array types that pass between the stages."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[Any]]
Bytes: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.uint8]]
Words: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.uint32]]
Ints: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.int32]]
Floats: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.float32]]
Doubles: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.float64]]
Flags: TypeAlias = np.ndarray[tuple[Any, ...], np.dtype[np.bool_]]


def packed(rgba: Bytes) -> Words:
    """View RGBA bytes as one word a color, with red in the low byte."""
    return np.ascontiguousarray(rgba).view(np.uint32)[..., 0]


def unpacked(words: Words) -> Bytes:
    """View one word a color as RGBA bytes."""
    return np.ascontiguousarray(words)[..., None].view(np.uint8)


def alphas(words: Words) -> Words:
    return words >> np.uint32(24)
