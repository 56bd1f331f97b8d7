"""Rate-distortion optimization for GIF, whose coder chooses the indices as it goes."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np

from colorquant.arrays import Flags
from colorquant.codecs.gif.writer import GifPatch, lzw_codes
from colorquant.remap.damage import DamageCheck
from colorquant.remap.importance import ImportanceMap
from colorquant.remap.rate_distortion import RateDistortionRemapper, bit_worth

_FEEDBACK = np.array([0.4, 0.43, 0.43, 0.4], np.float32)
_BITS_A_PIXEL = 1.4
_DOT_BOUNDS = 10  # one pixel hardly moves the damage of its cell, so its own error is held to so many times the bound


def _spread(flags: Flags) -> Flags:
    """To the eight neighbors."""
    padded = np.pad(flags, 1)
    rows = padded[:-2] | padded[1:-1] | padded[2:]
    return rows[:, :-2] | rows[:, 1:-1] | rows[:, 2:]


@dataclass(frozen=True)
class LossyLzw:
    """A coder for one frame of a GIF, which takes longer strings from the dictionary where they look close enough."""

    importance: ImportanceMap
    remapper: RateDistortionRemapper
    rd_lambda: float
    check: DamageCheck

    def __call__(self, patch: GifPatch) -> bytes:
        """Cells that come out too damaged are held at their nearest entries, and the frame is coded again."""
        source, held = self.importance, self._still(patch.steady)
        np.copyto(patch.indices, source.indices[patch.box], where=patch.steady & ~held)
        pixels = np.ascontiguousarray(source.pixels[patch.box])
        wanted = ImportanceMap(pixels, source.weights[patch.box] * ~held, patch.indices.copy())
        while True:
            codes = self._encode(patch, wanted)
            excessive = self.check.excessive(wanted, patch.indices)
            if excessive is None:
                return codes
            wanted.weights[excessive] = 0
            patch.indices[...] = wanted.indices

    def _still(self, steady: Flags) -> Flags:
        """Where most of a frame moves, a lone pixel is steady by chance. No flicker shows there, so it is free."""
        moving = steady.size - np.count_nonzero(steady)
        return _spread(~_spread(~steady)) if 2 * moving > self.importance.pixels.size else steady

    def _encode(self, patch: GifPatch, wanted: ImportanceMap) -> bytes:
        color_map = self.remapper.nearest
        terms = SimpleNamespace(  # what the kernel needs in order to stray from the indices
            pixels=wanted.pixels,
            weights=wanted.weights,
            space=color_map.space.table,
            tables=color_map.tables,
            points=color_map.points,
            transparent=color_map.transparent,
            pixel_worth=_BITS_A_PIXEL * (bit_worth(self.rd_lambda) * 255) ** 2,
            feedback=_FEEDBACK * np.float32(self.remapper.feedback),
        )
        return lzw_codes(patch, terms, color_map.colors, int(_DOT_BOUNDS * self.check.bound))
