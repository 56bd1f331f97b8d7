"""Rate-distortion optimization for GIF, whose coder chooses the indices as it goes."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from colorquant.arrays import Bytes, Floats, PackedRGBA
from colorquant.codecs.gif.writer import GifPatch, lzw_buffer
from colorquant.color.nearest import NearestColorMap
from colorquant.kernels import lzw
from colorquant.remap.importance import ImportanceMap
from colorquant.remap.rate_distortion import bit_worth

_FEEDBACK = np.array([0.4, 0.43, 0.43, 0.4], np.float32)
_BITS_A_PIXEL = 2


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

    def __call__(self, patch: GifPatch) -> bytes:
        color_map = self.color_map
        terms = _LzwTerms(
            pixels=np.ascontiguousarray(self.importance.pixels[patch.box]),
            weights=self.importance.weights[patch.box] * ~patch.steady,
            space=color_map.space.table,
            tables=color_map.tables,
            points=color_map.points,
            transparent=color_map.transparent,
            pixel_worth=_BITS_A_PIXEL * (bit_worth(self.rd_lambda) * 255) ** 2,
            feedback=_FEEDBACK,
        )
        out = lzw_buffer(patch)
        return out[: lzw.encode(patch.indices, patch.canvas, patch.see_through, patch.bits, out, terms)].tobytes()
