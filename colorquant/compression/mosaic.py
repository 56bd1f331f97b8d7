"""Tiles from all over a picture, on which a coder of blocks can be tried cheaply."""

import math

import numpy as np

from colorquant.arrays import PackedRGBA, is_opaque
from colorquant.codecs.decoding import decode
from colorquant.codecs.rgba import turned_back
from colorquant.codecs.source import DecodeSettings
from colorquant.metrics.ssimulacra2 import score

_TILE = 128
_SHARE = 20  # one tile in so many
_LEAST_SIDE, _MOST_SIDE = 3, 6  # in tiles


class Mosaic:
    def __init__(self, pixels: PackedRGBA) -> None:
        self.pixels = pixels

    def score(self, data: bytes) -> float:
        """Halved chroma bleeds across the seams, as it will not in the picture. So they are mended first."""
        pixels = next(decode(data, DecodeSettings()).frames())
        for edge in (slice(0, None, _TILE), slice(_TILE - 1, None, _TILE)):
            pixels[edge], pixels[:, edge] = self.pixels[edge], self.pixels[:, edge]
        return score(self.pixels, pixels.__getitem__, not is_opaque(pixels))


def mosaic_of(upright: PackedRGBA, orientation: int) -> Mosaic | None:
    """Spread evenly from the smoothest tile to the busiest, on the file's own grid. None for a small picture."""
    pixels = turned_back(upright, orientation)
    rows, columns = (length // _TILE for length in pixels.shape)
    side = min(max(round(math.sqrt(rows * columns / _SHARE)), _LEAST_SIDE), _MOST_SIDE)
    count = side * side
    if rows * columns < 3 * count:
        return None
    left, right = (pixels[: rows * _TILE : 8, at : columns * _TILE : 8] >> 8 & 255 for at in (1, 4))
    activity = np.abs(left.astype(np.int32) - right.astype(np.int32)).reshape(rows, _TILE // 8, columns, -1).sum((1, 3))
    ranked = np.argsort(activity, axis=None, kind="stable")
    chosen = np.sort(ranked[(2 * np.arange(count) + 1) * len(ranked) // (2 * count)])
    tiles = [pixels[at // columns * _TILE :, at % columns * _TILE :][:_TILE, :_TILE] for at in chosen]
    return Mosaic(np.ascontiguousarray(np.block([tiles[at : at + side] for at in range(0, count, side)])))
