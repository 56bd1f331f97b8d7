"""Shrink a source to fit a box."""

from dataclasses import replace

import numpy as np

from colorquant.arrays import PackedRGBA, is_opaque, packed, without_hidden_color
from colorquant.codecs.source import Source, with_frames
from colorquant.errors import UsageError
from colorquant.values import Bounds


def fitted_shape(shape: tuple[int, ...], bounds: Bounds) -> tuple[int, int]:
    """The same proportions, and never larger."""
    height, width = shape
    scale = min(1, bounds.width / width, (bounds.height or height) / height)
    return max(1, round(height * scale)), max(1, round(width * scale))


def resized(source: Source, bounds: Bounds | None) -> Source:
    """`source` itself if it fits already."""
    if bounds and source.listed:
        raise UsageError("a list of pixels has no shape to `resize`")
    if bounds is None or (shape := fitted_shape(source.shape, bounds)) == source.shape:
        return source

    from PIL import Image

    def shrink(pixels: PackedRGBA) -> PackedRGBA:
        # Pillow premultiplies RGBA, so hidden color leaves no dark fringe. RGBX spares an opaque picture that copy.
        mode = "RGBX" if is_opaque(pixels) else "RGBA"
        image = Image.frombuffer(mode, pixels.shape[::-1], np.ascontiguousarray(pixels), "raw", mode, 0, 1)
        return without_hidden_color(packed(np.asarray(image.resize(shape[::-1], Image.Resampling.LANCZOS))))

    return with_frames(replace(source, info=source.info.resampled(shape)), shrink, shape)
