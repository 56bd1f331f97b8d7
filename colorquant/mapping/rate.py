"""Trade a little error for many bytes: choose indices that the file's coder can store cheaply.

The `price` of a bit is the color error, in the mixing space, that one pixel of a smooth area may take on
to save it. The searches are in `kernels.copying` for deflate and WebP, and in `kernels.lzw` for GIF.
"""

from collections.abc import Callable

import numpy as np

from colorquant import threads
from colorquant.arrays import Bytes, Flags, Words
from colorquant.cluster.finder import Finder
from colorquant.color import ICON_MIXING, MIXING, PERCEPTUAL
from colorquant.formats.gif_writer import Leeway
from colorquant.kernels import copying
from colorquant.mapping.guide import Guide, held_colors, make_guide

# Less masking than for dithering, or edges turn ragged before the score notices.
_MASKING = 1 / 400
# Shares of the error, by channel, from the left, from above and from each upper diagonal. Copies run
# along rows, so only a strong pull from the left keeps errors from lining up as streaks.
_FEEDBACK = np.array([[0.55, 0.65, 0.65, 0.55], [0.05, 0.06, 0.06, 0.05], [0.05, 0.055, 0.055, 0.05]], np.float32)
_LZW_FEEDBACK = np.array([0.4, 0.43, 0.43, 0.4], np.float32)
_LIMIT = 0.05
# In bits. A copy costs `copy` plus `octave` for each doubling of its distance. Runs cost about half of what
# they are charged, but they are the worst for streaks.
_BITS = {"run": 14, "above": 14, "copy": 9, "octave": 0.8}
_LZW_BITS_A_PIXEL = 2
# Earlier places tried at each pixel: those with the same color, and those with the same four.
_LANES = {"fast": (8, 8), "normal": (24, 8), "best": (168, 16)}
_RING_UNIT = 8192
_BAND_PIXELS = 1 << 20


class Thrift:
    def __init__(self, colors: Words, flats: Words, effort: str, tiny: bool) -> None:
        self.finder = Finder(colors, ICON_MIXING if tiny else MIXING)
        self._held = held_colors(flats, Finder(colors, PERCEPTUAL))
        self._lanes = _LANES[effort]

    def guide(self, pixels: Words) -> Guide:
        """With the nearest indices filled in."""
        return make_guide(pixels, self.finder, self._held, _MASKING, contrast=0, thrifty=True)

    def choose(self, guide: Guide, price: float) -> Bytes:
        bit = (price * 255 * _RING_UNIT) ** 2
        prices = {name: bits * bit for name, bits in _BITS.items()}
        literal = bit * (len(self.finder.colors) - 1).bit_length()
        indices = np.empty_like(guide.indices)

        def fill(rows: slice) -> None:
            band, finder = guide[rows], self.finder
            copying.choose(
                band.pixels, finder.space.table, band.weights, band.indices, finder.tables, finder.points,
                {**prices, "literal": literal}, _FEEDBACK, _LIMIT * _RING_UNIT, *self._lanes, indices[rows],
            )  # fmt: skip

        threads.each(fill, threads.bands(indices.shape, _BAND_PIXELS, min_rows=32))
        return indices

    def choose_changed(self, pixels: Words, changed: Flags | None, price: float) -> Bytes:
        guide = self.guide(pixels)
        if changed is not None:
            guide.weights[...] *= changed
        return self.choose(guide, price)

    def leeway(self, guide: Guide, price: float, report: Callable[[Bytes], None]) -> Leeway:
        finder = self.finder
        points = np.zeros((256, 4), np.float32)
        points[: len(finder.points)] = finder.points
        worth = _LZW_BITS_A_PIXEL * (price * 255) ** 2
        return Leeway(
            guide.pixels,
            guide.weights,
            (finder.space.table, finder.tables, points, finder.clear, worth, _LZW_FEEDBACK),
            report,
        )
