"""Android's stretchable picture, whose outermost pixels are guides that a program reads."""

import numpy as np

from colorquant.arrays import OPAQUE, TRANSPARENT, Flags, PackedRGBA
from colorquant.codecs.source import Source

_GUIDES = np.array([TRANSPARENT, OPAQUE, OPAQUE | 0xFF])  # none, black and red


def is_nine_patch(source: Source) -> bool:
    if source.info.name.lower().endswith(".9.png"):
        return True
    if source.timing or min(source.shape) < 3:
        return False
    pixels = source.pixels
    if pixels[0, 0] or pixels[0, -1] or pixels[-1, 0] or pixels[-1, -1] or not (pixels[0].any() and pixels[:, 0].any()):
        return False
    return bool(np.isin(pixels[border(source)], _GUIDES).all())


def border(source: Source) -> Flags:
    outermost = np.ones(source.shape, bool)
    outermost[1:-1, 1:-1] = False
    return outermost


def guide_colors(source: Source) -> PackedRGBA:
    """Those that the picture uses, and none unless it is a nine-patch."""
    if source.timing or not is_nine_patch(source):
        return _GUIDES[:0]
    return np.intersect1d(source.pixels[border(source)], _GUIDES)
