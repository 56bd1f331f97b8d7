"""Leave pixels out of the count, by making them transparent."""

from typing import Any

import numpy as np

from colorquant.arrays import OPAQUE, Flags, PackedRGBA, alphas, is_opaque
from colorquant.codecs.decoding import ImageLike, read
from colorquant.codecs.source import DecodeSettings, Source, with_frames
from colorquant.errors import ColorquantError, naming


def read_mask(mask: Any, settings: DecodeSettings) -> Flags:
    """True where an array is not zero, where a cut-out is mostly opaque, or where another image is not black."""
    if isinstance(mask, np.ndarray | list | tuple) or hasattr(mask, "ndim"):
        values = np.ma.filled(mask, 0) if _is_masked(mask) else _as_array(mask)
        if values.ndim < 3 or values.shape[2] == 1:
            return np.asarray(values, bool).reshape(values.shape[:2])
        mask = values.astype(np.uint8) if values.dtype == bool else values
    with naming(mask):
        pixels = next(read(mask, settings).frames())
    return pixels != OPAQUE if is_opaque(pixels) else alphas(pixels) >= 128


def split_masked(image: Any) -> tuple[ImageLike, Flags | None]:
    """Of a masked array, its values and the pixels of which no channel is masked."""
    if not _is_masked(image):
        return image, None
    hidden = np.ma.getmaskarray(image)
    has_channels = hidden.ndim == 3 or hidden.shape[1:] in ((3,), (4,))
    return image.filled(0), ~np.asarray(hidden.any(axis=-1) if has_channels else hidden)


def masked(source: Source, mask: Flags) -> Source:
    shape = source.shape[1:] if source.listed else source.shape
    if mask.shape != shape:
        raise ColorquantError(f"the mask has the shape {mask.shape}, but the image has {shape}")
    return with_frames(source, lambda pixels: pixels * mask)


def without_background(pixels: PackedRGBA) -> PackedRGBA:
    from colorquant.extraction.background import background_of

    background = background_of(pixels)
    return pixels if background is None else pixels * ~background


def _is_masked(array: object) -> bool:
    return hasattr(array, "mask") and np.ma.isMaskedArray(array)  # numpy.ma is slow to load


def _as_array(mask: Any) -> Any:
    try:
        values = np.asarray(mask)
        if values.ndim and values.dtype.kind in "biuf":
            return values
    except ValueError:
        pass
    raise ColorquantError("a mask is an image, or an H×W array of booleans or numbers")
