"""Leave pixels out of the count, by making them transparent."""

from typing import Any

import numpy as np

from colorquant.arrays import OPAQUE, Flags, alphas, is_opaque
from colorquant.codecs.source import DecodeSettings, Source, with_frames
from colorquant.errors import ColorquantError, naming
from colorquant.sources.inputs import is_masked, read


def read_mask(mask: Any, settings: DecodeSettings) -> Flags:
    """True where an array is not zero, where a cut-out is mostly opaque, or where another image is not black."""
    if isinstance(mask, np.ndarray | list | tuple) or hasattr(mask, "ndim"):
        values = np.ma.filled(mask, 0) if is_masked(mask) else _as_array(mask)
        if values.ndim < 3 or values.shape[2] == 1:
            return np.asarray(values, bool).reshape(values.shape[:2])
        mask = values.astype(np.uint8) if values.dtype == bool else values
    with naming(mask):
        pixels = next(read(mask, settings).frames())
    return pixels != OPAQUE if is_opaque(pixels) else alphas(pixels) >= 128


def masked(source: Source, mask: Flags) -> Source:
    shape = source.shape[1:] if source.listed else source.shape
    if mask.shape != shape:
        raise ColorquantError(f"the mask has the shape {mask.shape}, but the image has {shape}")
    return with_frames(source, lambda pixels: pixels * mask)


def _as_array(mask: Any) -> Any:
    try:
        values = np.asarray(mask)
        if values.ndim and values.dtype.kind in "biuf":
            return values
    except ValueError:
        pass
    raise ColorquantError("a mask is an image, or an H×W array of booleans or numbers")
