"""Correct a picture beforehand for lossy WebP's halving of chroma.

libwebp averages the chroma of 2×2 pixels and keeps each pixel's luma. At an edge between vivid colors that changes
their brightness, which caps the score of such a photo near 80 at any quality.
"""

from functools import partial

import numpy as np

from colorquant.arrays import PackedRGBA
from colorquant.kernels import chroma
from colorquant.system import threads

# For each pass, the color error that is tolerated, in levels: correcting it would cost more bits than it is worth.
# The last pass corrects only luminance.
_SLACKS = (1.5, 1.5, 1000.0)


def precorrected(picture: PackedRGBA) -> PackedRGBA:
    height, width = picture.shape
    wanted = np.pad(picture, [(0, height % 2), (0, width % 2)], "edge") if (height | width) % 2 else picture
    wanted, pixels = np.ascontiguousarray(wanted), np.array(wanted, order="C")
    halved = np.empty((len(pixels) // 2, 2, pixels.shape[1] // 2), np.float32)
    bands = threads.bands(halved.shape[::2], 1 << 15)

    def halve(band: slice) -> None:
        chroma.halve(pixels[2 * band.start : 2 * band.stop], halved[band])

    def correct(slack: float, band: slice) -> None:
        around = halved.take(np.arange(band.start - 1, band.stop + 1), axis=0, mode="clip")
        rows = slice(2 * band.start, 2 * band.stop)
        chroma.correct(wanted[rows], np.dstack([around[..., :1], around, around[..., -1:]]), slack, pixels[rows])

    for slack in _SLACKS:
        threads.each(halve, bands)
        threads.each(partial(correct, slack), bands)
    return pixels[:height, :width]
