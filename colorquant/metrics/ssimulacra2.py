"""SSIMULACRA2 (Jon Sneyers, Cloudinary, version 2.1): 100 is identical, 90 visually lossless, 70 high quality.

The image is scored in tiles, two scales at a time, so only copies at a quarter of its size are ever held
whole. Tiles without a difference are skipped, and so are terms too light to change the first decimal.
"""

from collections.abc import Callable
from functools import cache, reduce

import numpy as np

from colorquant.arrays import Box, Doubles, Floats, PackedRGBA, is_opaque
from colorquant.color.spaces import OPSIN_AXES, OPSIN_BIAS, OPSIN_CONES, to_linear
from colorquant.kernels import ssim
from colorquant.metrics.tiles import Tile, halved_shape, tiles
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
    ]
).astype(np.float32)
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
def _weights_for(scales: int) -> tuple[Doubles, list[int]]:
    """By scale, channel and term; and how many channels count at each scale. Weights are handed out in sequence."""
    weights = _WEIGHTS[: 3 * scales].reshape(3, scales, 6)[[1, 0, 2]].swapaxes(0, 1)
    counted = weights.max(axis=2) > (_NEGLIGIBLE if scales == 6 else 0)
    return weights, [int((row * [1, 2, 3]).max()) for row in counted] + [0] * (6 - scales)


class Reference:
    """One original picture. Its reduced copies are made once and serve every candidate."""

    def __init__(self, pixels: PackedRGBA) -> None:
        self._thin = min(pixels.shape) < _SMALLEST
        self._pixels = _widened(pixels) if self._thin else pixels
        self._translucent = not is_opaque(pixels)
        self._reduced: dict[float | None, Floats] = {}
        shapes = [halved_shape(self._pixels.shape, scale) for scale in range(6)]
        self._areas = np.array([height * width for height, width in shapes])[:, None, None]
        # The reference stops after the first scale under 8 pixels.
        self._weights, self._channels = _weights_for(1 + sum(min(shape) >= _SMALLEST for shape in shapes[:5]))

    def score(self, tile_of: Callable[[Box], PackedRGBA], translucent: bool) -> float:
        """`tile_of` gives any part of the candidate. With alpha, the lower of the scores over dark and light."""
        if self._thin:
            tile_of = _widened(tile_of(np.s_[:, :])).__getitem__
        backgrounds = _BACKGROUNDS if translucent or self._translucent else [None]
        return min(self._score_over(background, tile_of) for background in backgrounds)

    def _score_over(self, background: float | None, tile_of: Callable[[Box], PackedRGBA]) -> float:
        known = self._reduced.get(background)

        def light(pixels: PackedRGBA) -> Floats:
            planes = np.empty((3, *pixels.shape), np.float32)
            ssim.to_light(pixels, _decoding(background), planes)
            return planes

        def full_size(box: Box) -> list[Floats]:
            original, candidate = self._pixels[box], tile_of(box)
            if ssim.same(original, candidate):
                return [light(original)] if known is None else []
            return [light(original), light(candidate)]

        sums = np.zeros((6, 3, 6))
        sums[:2], pair = self._two_scales(0, full_size, known)
        self._reduced[background] = pair[0]
        for scale in range(2, len(self._weights), 2):
            sums[scale : scale + 2], pair = self._two_scales(scale, _cuts_of(pair))

        norms = sums / self._areas
        norms[..., 3:] = np.sqrt(np.sqrt(norms[..., 3:]))
        error = 0.9562382616834844 * float((norms[: len(self._weights)] * self._weights).sum())
        error *= 2.326765642916932 + error * (-0.020884521182843837 + error * 6.248496625763138e-05)
        return round(100 - 10 * float(error**0.6276336467831387), 6)

    def _two_scales(
        self, scale: int, cuts_of: Callable[[Box], list[Floats]], known: Floats | None = None
    ) -> tuple[Doubles, list[Floats]]:
        """The error sums of two scales, and both images at the scale after them.

        `cuts_of` gives the original's and the candidate's light; where they are equal, just the first,
        or neither if the original's reduced copy is `known`.
        """
        height, width = halved_shape(self._pixels.shape, scale)
        first = np.empty((3, *halved_shape((height, width), 2)), np.float32) if known is None else known
        reduced = [first, first.copy()]

        def compare(tile: Tile) -> Doubles:
            cuts = cuts_of(tile.with_margin)
            sums = np.zeros((2, 3, 6))
            for halvings in range(2):
                if len(cuts) == 2 and (channels := self._channels[scale + halvings]):
                    _add_errors(cuts[0], cuts[1], tile.within_cut[halvings], channels, sums[halvings])
                cuts = [_half_of(cut) for cut in cuts]
            if cuts:
                for image, cut in zip(reduced, (cuts[0], cuts[-1]), strict=True):
                    image[:, *tile.quartered] = cut[:, *tile.within_cut[2]]
            return sums

        return reduce(np.add, threads.each(compare, tiles(height, width))), reduced


def _add_errors(original: Floats, candidate: Floats, box: Box, channels: int, sums: Doubles) -> None:
    _, height, width = original.shape
    scratch = np.empty((channels + 1, 2, height + 8, width), np.float32)
    edges = (box[0].start, box[0].stop, box[1].start, box[1].stop)
    ssim.compare(original, candidate, edges, channels, _OPSIN.ravel(), _TAPS, scratch, sums)


def _cuts_of(pair: list[Floats]) -> Callable[[Box], list[Floats]]:
    return lambda box: [image[:, box[0], box[1]] for image in pair]


def _half_of(tile: Floats) -> Floats:
    half = np.empty((3, *halved_shape(tile.shape, 1)), np.float32)
    ssim.halve(tile, half)
    return half
