"""Shrink a source to fit a box."""

from dataclasses import replace
from functools import partial

import numpy as np

from colorquant.arrays import OPAQUE, Floats, PackedRGBA, is_opaque, packed, unpacked, without_hidden_color
from colorquant.codecs.source import Source, with_frames
from colorquant.errors import UsageError
from colorquant.options.values import Bounds
from colorquant.system import threads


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

    return with_frames(replace(source, info=source.info.resampled(shape)), partial(_shrunk, shape), shape)


def _shrunk(shape: tuple[int, int], pixels: PackedRGBA) -> PackedRGBA:
    """With a Lanczos filter on sRGB values, as browsers do it. An exact enlargement shrinks back exactly."""
    from PIL import Image

    from colorquant.codecs.pillow import image_of

    if (original := _before_enlarging(pixels, shape)) is not None:
        return original
    if is_opaque(pixels):
        image = image_of(pixels, "RGBX")
        return packed(np.asarray(image.resize(shape[::-1], Image.Resampling.LANCZOS))) | OPAQUE

    # Premultiplied, and in floats: in 8 bits the overshoot of alpha is clipped and that of color is not, leaving a rim.
    def plane(channel: int) -> Floats:
        values = np.multiply(unpacked(pixels)[..., 3], unpacked(pixels)[..., channel] if channel < 3 else 1, dtype="f4")
        return np.asarray(Image.fromarray(values).resize(shape[::-1], Image.Resampling.LANCZOS))

    *colors, alpha = threads.each(plane, range(4))
    levels = np.dstack([*(color / np.maximum(alpha, 0.5) for color in colors), alpha])
    return without_hidden_color(packed(np.rint(levels).clip(0, 255).astype(np.uint8)))


def _before_enlarging(pixels: PackedRGBA, shape: tuple[int, int]) -> PackedRGBA | None:
    """The picture of `shape` whose pixels were repeated to make this one, if there is one."""
    (height, width), (down, across) = shape, (side // new for side, new in zip(pixels.shape, shape, strict=True))
    if (height * down, width * across) != pixels.shape:
        return None
    blocks = pixels.reshape(height, down, width, across)
    is_repeated = all((row == row[:1, :, :1]).all() for row in blocks)
    return blocks[:, 0, :, 0].copy() if is_repeated else None
