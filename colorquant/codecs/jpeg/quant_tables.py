"""Quantization steps, and the price of a bit, from one setting: about the step of the lowest luma frequencies.

The numbers were fitted for the fewest bytes at a given SSIMULACRA2 score, with Butteraugli as a check.
"""

import math
from typing import NamedTuple

import numpy as np

from colorquant.arrays import Doubles, Floats, Ints


def _rounded(values: Doubles) -> Doubles:
    """The last digits of powers and cosines differ between machines."""
    return np.round(values, 6)


_ROW, _COLUMN = np.divmod(np.arange(64), 8)
_RADIUS = np.sqrt(_ROW**2 + _COLUMN**2)
ZIGZAG = np.lexsort((np.where((_ROW + _COLUMN) % 2, _ROW, _COLUMN), _ROW + _COLUMN)).astype(np.uint8)
_BASIS = _rounded(np.cos((2 * _COLUMN + 1) * _ROW * np.pi / 16) * np.where(_ROW, 0.5, math.sqrt(0.125)))
_RUN_BITS = _rounded(4 + 3.8 * np.log2(1 + np.arange(64)))
# Decoders blur halved chroma by this much as they enlarge it.
_BLUR = (0.75 + 0.25 * np.cos(_ROW * np.pi / 8)) * (0.75 + 0.25 * np.cos(_COLUMN * np.pi / 8))
_SHARPEN, _RESTORE = _rounded(_BLUR**-0.74), _rounded(1 / _BLUR)
_SMOOTH_STEP = 8  # a DC step of 8 moves a flat block by one level; above it, skies start to band


class Channel(NamedTuple):
    mix: tuple[float, float, float, float]  # of red, green and blue, and an offset
    span: int  # the pixels across and down that share a sample
    shape: Doubles  # the steps at a setting of 1
    prices: Doubles  # the squared error, in steps, that a bit is worth
    lowering_bits: float  # saved by rounding a level down
    same_below: Doubles  # the source's own step is kept while the wanted one is under so many times it


def _prices(middle: float, slope: float) -> Doubles:
    by_frequency = middle * slope ** (_RADIUS / 4 - 1)
    return _rounded(by_frequency * np.select([_RADIUS == 0, _RADIUS < 2.1], [0, 0.57], 1))


def _same_below(middle: float) -> Doubles:
    return _rounded(middle * 0.82 ** (_RADIUS / 4 - 1))


def _chroma(span: int, blue: float, red: float, rise: float) -> tuple[Channel, ...]:
    shape = _rounded(1 + rise * (_RADIUS / 2) ** 0.92)
    return tuple(
        Channel(mix, span, scale * shape, _prices(0.0456, 2.2), 2.5, _same_below(2.0))
        for mix, scale in (((-0.168736, -0.331264, 0.5, 0), blue), ((0.5, -0.418688, -0.081312, 0), red))
    )


_LUMA_SHAPE = _rounded(np.where(_RADIUS, 1 + 1.26 * (_RADIUS / 3) ** 1.2, 0.74) * 0.66 ** ((_RADIUS / 6) ** 2))
GRAY = (Channel((0.299, 0.587, 0.114, -128), 1, _LUMA_SHAPE, _prices(0.0324, 1.2), 3.5, _same_below(1.8)),)
FULL_CHROMA = GRAY + _chroma(1, blue=1.7, red=1.0, rise=3.09)
HALF_CHROMA = GRAY + _chroma(2, blue=0.56, red=0.61, rise=1.59)


def tables_for(channel: Channel, setting: float, earlier: tuple[int, ...] | None) -> tuple[Ints, Floats]:
    """The steps, and what `dct.quantize` takes. `earlier` are the steps that these very blocks have been through."""
    wanted = setting * channel.shape
    wanted[0] = min(wanted[0], _SMOOTH_STEP * math.sqrt(math.sqrt(wanted[0] / _SMOOTH_STEP)))
    steps = wanted if earlier is None else _snapped(wanted, np.maximum(earlier, 1), channel.same_below)
    steps = np.clip(np.rint(steps), 1, 255)
    prices = channel.prices * np.square(np.minimum(wanted, 255) / steps)
    rounding = np.maximum(0.5 - 0.5 * channel.lowering_bits * prices, 0)
    gains = np.ones(64)
    if channel.span == 2:
        gains = _SHARPEN if earlier is None else _RESTORE
    return steps.astype(np.int32), np.array([_BASIS, gains / steps, rounding, prices, _RUN_BITS], np.float32)


def _snapped(wanted: Doubles, earlier: Ints, same_below: Doubles) -> Doubles:
    """Coefficients already lie on multiples of the earlier step: one just beside it adds error and saves little."""
    ratio = wanted / earlier
    return np.select([ratio < same_below, ratio < 2.5, ratio < 3.5], [earlier, 2 * earlier, 3 * earlier], wanted)
