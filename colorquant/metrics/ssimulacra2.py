"""SSIMULACRA2 (Jon Sneyers, Cloudinary, version 2.1): 100 is identical, 90 visually lossless, 70 high quality.

The image is scored in tiles, two scales at a time, so only copies at a quarter of its size are ever held
whole. Tiles without a difference are skipped, and so are terms too light to change the first decimal.
"""

from collections.abc import Callable
from functools import cache, reduce
from itertools import product

import numpy as np

from colorquant.arrays import Box, Doubles, Floats, PackedRGBA, is_opaque
from colorquant.color.spaces import OPSIN_AXES, OPSIN_BIAS, OPSIN_CONES, to_linear
from colorquant.kernels import ssim
from colorquant.system import threads

# The metric's published weights. For each of X, Y and B, six scales of: SSIM error, added edges and
# lost edges, in the 1-norm and then in the 4-norm.
_WEIGHTS = np.array(
    [
        [0, 0.000738, 0, 0, 0.000779, 0],
        [0, 0.000437, 0, 1.104173, 0.000663, 0.000152],
        [0, 0.001641, 0, 1.842246, 11.441173, 0],
        [0.000799, 0.000177, 0, 1.878759, 10.949070, 0],
        [0.000729, 0.967794, 0, 0.000140, 0.998177, 0.000319],
        [0.000455, 0, 0, 0.001365, 0, 0],
        [0, 0, 0, 7.466890, 0, 17.445834],
        [0.000624, 0, 0, 6.683678, 0.000377, 1.027890],
        [225.205153, 0, 0, 19.213238, 0.001140, 0.001238],
        [176.393176, 0, 0, 24.433010, 0.285208, 0.000449],
        [0, 0, 0, 34.779063, 44.835625, 0],
        [0, 0, 0, 0, 0, 0],
        [0, 0.000868, 0, 0, 0, 0],
        [0, 0.000531, 0, 0.000165, 0, 0],
        [0, 0, 0, 0.000418, 0.001729, 0],
        [0.002083, 0, 0, 8.826983, 23.192433, 0],
        [95.108050, 0.986398, 0.983438, 0.001229, 171.266726, 0.980786],
        [0, 0, 0, 0.000513, 0, 0.000109],
    ]
)
_NEGLIGIBLE = 0.003
# The impulse response of the reference's recursive Gaussian, σ = 1.5 (Charalampidis, 2016).
_TAPS = np.array([0.26462111, 0.21292859, 0.10933537, 0.03601111, 0.00941437], np.float32)
_ROOT_BIAS = 0.15595420054924863
_OPSIN = np.vstack(
    [
        np.column_stack([OPSIN_CONES, [OPSIN_BIAS] * 3]),
        np.column_stack([OPSIN_AXES * [[1], [14], [1]], [0.01 - _ROOT_BIAS, 0.42, 0.55]]),
    ],
    dtype=np.float32,
).ravel()
# All three are multiples of four, so that two halvings leave every tile on whole pixels. A blur needs the margin.
_TILE_ROWS, _TILE_COLUMNS, _MARGIN = 128, 256, 8
_BACKGROUNDS = (0.1, 0.9)
_SMALLEST, _LONGEST_STRIP, _FOLD = 8, 1 << 16, 1024


@cache
def _decoding(background: float | None) -> Floats:
    """Linear light by alpha and level. Blending is in sRGB values, as browsers do it."""
    levels = np.arange(256) / 255
    if background is None:
        return np.tile(to_linear(levels).astype(np.float32), (256, 1))
    return to_linear(levels[:, None] * levels + (1 - levels[:, None]) * background).astype(np.float32)


def _widened(pixels: PackedRGBA) -> PackedRGBA:
    """A side under 8 pixels is mirrored out to 8. A very long strip is folded instead, which adds no pixels."""
    if max(pixels.shape) <= _LONGEST_STRIP:
        return np.pad(pixels, [(0, max(0, _SMALLEST - side)) for side in pixels.shape], "symmetric")
    strip = pixels if len(pixels) < _SMALLEST else pixels.T
    pieces = np.pad(strip, [(0, 0), (0, -strip.shape[1] % _FOLD)], "edge").reshape(len(strip), -1, _FOLD)
    return np.ascontiguousarray(pieces.swapaxes(0, 1)).reshape(-1, _FOLD)


@cache
def _weights_for(scales: int) -> tuple[Doubles, bytes]:
    """By scale, channel and term; and how many channels count at each scale. Weights are handed out in sequence."""
    weights = _WEIGHTS[: 3 * scales].reshape(3, scales, 6)[[1, 0, 2]].swapaxes(0, 1)
    counted = weights.max(axis=2) > (_NEGLIGIBLE if scales == 6 else 0)
    return weights, bytes(int((row * [1, 2, 3]).max()) for row in counted)


def _halved(length: int, times: int) -> int:
    """An odd last pixel is kept."""
    return -(-length >> times)


def score(original: PackedRGBA, tile_of: Callable[[Box], PackedRGBA], translucent: bool) -> float:
    """`tile_of` gives any part of the candidate. With alpha, the lower of the scores over dark and light."""
    if min(original.shape) < _SMALLEST:
        original, tile_of = _widened(original), _widened(tile_of(np.s_[:, :])).__getitem__
    backgrounds = _BACKGROUNDS if translucent or not is_opaque(original) else [None]
    return min(_score_over(_decoding(background), original, tile_of) for background in backgrounds)


def _score_over(decoding: Floats, original: PackedRGBA, tile_of: Callable[[Box], PackedRGBA]) -> float:
    def light(pixels: PackedRGBA) -> Floats:
        planes = np.empty((3, *pixels.shape), np.float32)
        ssim.to_light(pixels, decoding, planes)
        return planes

    def full_size(box: Box) -> tuple[Floats, Floats]:
        first, candidate = light(original[box]), tile_of(box)
        return first, first if ssim.same(original[box], candidate) else light(candidate)

    shapes = [(_halved(len(original), scale), _halved(original.shape[1], scale)) for scale in range(6)]
    # The reference stops after the first scale under 8 pixels.
    weights, channels = _weights_for(1 + sum(min(shape) >= _SMALLEST for shape in shapes[:5]))
    areas = np.array([height * width for height, width in shapes[: len(channels)]])
    norms = _error_sums(full_size, shapes[0], channels) / areas[:, None, None]
    norms[..., 3:] = np.sqrt(np.sqrt(norms[..., 3:]))
    error = 0.9562382616834844 * float((norms * weights).sum())
    error *= 2.326765642916932 + error * (-0.020884521182843837 + error * 6.248496625763138e-05)
    return round(100 - 10 * float(error**0.6276336467831387), 6)


def _error_sums(cuts_of: Callable[[Box], tuple[Floats, Floats]], shape: tuple[int, ...], channels: bytes) -> Doubles:
    """By scale, channel and term. `cuts_of` gives a part of both pictures' light, as one array if it is equal."""
    height, width = shape
    corners = list(product(range(0, height, _TILE_ROWS), range(0, width, _TILE_COLUMNS)))
    scales = len(channels) if len(corners) == 1 else min(2, len(channels))
    reduced = np.empty((2, 3, _halved(height, scales), _halved(width, scales)), np.float32)

    def compare(corner: tuple[int, int]) -> Doubles:
        (top, left), sums = corner, np.zeros((scales, 3, 6))
        rows, columns = min(_TILE_ROWS, height - top), min(_TILE_COLUMNS, width - left)
        above, before = min(top, _MARGIN), min(left, _MARGIN)
        first, second = cuts_of(np.s_[top - above : top + rows + _MARGIN, left - before : left + columns + _MARGIN])
        counted = bytes(scales) if first is second else channels[:scales]
        rest = reduced[
            ..., top >> scales : _halved(top + rows, scales), left >> scales : _halved(left + columns, scales)
        ]
        ssim.compare(first, second, (above, above + rows, before, before + columns), counted, _OPSIN, _TAPS, sums, rest)
        return sums

    sums = reduce(np.add, threads.each(compare, corners))
    if scales == len(channels):
        return sums
    coarser = _error_sums(lambda box: (reduced[0, :, *box], reduced[1, :, *box]), reduced.shape[2:], channels[scales:])
    return np.concatenate([sums, coarser])
