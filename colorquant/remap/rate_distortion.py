"""Trade a little error for many bytes: choose indices that the file's coder can store cheaply.

`rd_lambda` is the color error, in the mixing space, that one pixel of a smooth area may take on to save a
bit. The searches are in `kernels.lz77_rdo` for deflate and WebP, and in `kernels.lzw` for GIF.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from colorquant import threads
from colorquant.arrays import Bytes, Floats, PackedRGBA
from colorquant.codecs.gif.writer import Patch, lzw_buffer
from colorquant.color.nearest import NearestColorMap
from colorquant.color.spaces import ICON_MIXING, MIXING
from colorquant.kernels import lz77_rdo, lzw
from colorquant.remap.importance import ImportanceMap, held_colors, map_importance
from colorquant.remap.settings import Lanes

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
_RING_UNIT = 8192
_BAND_PIXELS = 1 << 20


class RateDistortionRemapper:
    """Remaps pictures to one palette for a coder that copies earlier runs, as deflate does."""

    def __init__(self, colors: PackedRGBA, flats: PackedRGBA, tiny: bool, lanes: Lanes) -> None:
        self.color_map = NearestColorMap(colors, ICON_MIXING if tiny else MIXING)
        self._held = held_colors(flats, colors)
        self._lanes = lanes

    def importance(self, pixels: PackedRGBA) -> ImportanceMap:
        """With the nearest indices filled in."""
        return map_importance(pixels, self.color_map, self._held, _MASKING, edge_contrast=0, for_copying=True)

    def choose(self, importance: ImportanceMap, rd_lambda: float) -> Bytes:
        color_map = self.color_map
        bit = (rd_lambda * 255 * _RING_UNIT) ** 2
        costs = {name: bits * bit for name, bits in _BITS.items()}
        costs["literal"] = bit * (len(color_map.colors) - 1).bit_length()
        indices = np.empty_like(importance.indices)

        def fill(rows: slice) -> None:
            band = importance[rows]
            lz77_rdo.choose(
                band.pixels, color_map.space.table, band.weights, band.indices, color_map.tables, color_map.points,
                costs, _FEEDBACK, _LIMIT * _RING_UNIT, *self._lanes, indices[rows],
            )  # fmt: skip

        threads.each(fill, threads.bands(indices.shape, _BAND_PIXELS, min_rows=32))
        return indices


class _LzwTerms(NamedTuple):
    """What `kernels.lzw.encode` needs in order to stray from the indices."""

    pixels: PackedRGBA
    weights: Bytes
    space: Floats
    tables: Floats
    points: Floats
    transparent: int
    pixel_worth: float
    feedback: Floats


@dataclass(frozen=True)
class LossyLzw:
    """A coder for one frame of a GIF, which takes longer strings from the dictionary where they look close enough."""

    importance: ImportanceMap
    color_map: NearestColorMap
    rd_lambda: float

    def __call__(self, patch: Patch) -> bytes:
        color_map = self.color_map
        terms = _LzwTerms(
            pixels=np.ascontiguousarray(self.importance.pixels[patch.box]),
            weights=self.importance.weights[patch.box] * ~patch.steady,
            space=color_map.space.table,
            tables=color_map.tables,
            points=color_map.points,
            transparent=color_map.transparent,
            pixel_worth=_LZW_BITS_A_PIXEL * (self.rd_lambda * 255) ** 2,
            feedback=_LZW_FEEDBACK,
        )
        out = lzw_buffer(patch)
        return out[: lzw.encode(patch.indices, patch.canvas, patch.see_through, patch.bits, out, terms)].tobytes()
