"""SSIMULACRA2 (Jon Sneyers, Cloudinary, version 2.1): 100 is identical, 90 visually lossless, 70 high quality.

The image is scored in tiles, two scales at a time, so only copies at a quarter of its size are ever held
whole. Tiles without a difference are skipped, and so are terms too light to change the first decimal.
"""

from collections.abc import Callable, Iterator
from functools import cache
from itertools import product

import numpy as np

from colorquant import threads
from colorquant.arrays import Doubles, Floats, Words
from colorquant.color import OPSIN_AXES, OPSIN_BIAS, OPSIN_CONES, to_linear
from colorquant.errors import ColorquantError
from colorquant.formats.reading import ImageLike, naming, read
from colorquant.formats.reel import Box
from colorquant.formats.sources import Request, Source
from colorquant.kernels import ssim
from colorquant.options import parse_options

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
_SMALLEST = 8
_TILE_ROWS, _TILE_COLUMNS, _MARGIN = 128, 256, 8


@cache
def _decoding(background: float | None) -> Floats:
    """Linear light by alpha and level. Blending is in sRGB values, as browsers do it."""
    levels = np.arange(256) / 255
    if background is None:
        return np.tile(to_linear(levels).astype(np.float32), (256, 1))
    return to_linear(levels[:, None] * levels + (1 - levels[:, None]) * background).astype(np.float32)


def _halved(shape: tuple[int, ...], times: int) -> tuple[int, int]:
    return -(-shape[-2] >> times), -(-shape[-1] >> times)


def _within(inner: Box, outer: Box, times: int) -> tuple[int, int, int, int]:
    (top, bottom), (left, right) = (
        (part.start - whole.start >> times, -(whole.start - part.stop >> times))
        for part, whole in zip(inner, outer, strict=True)
    )
    return top, bottom, left, right


class Reference:
    """One original picture. Its reduced copies are made once and serve every candidate."""

    def __init__(self, pixels: Words) -> None:
        self._padding = [(0, max(0, _SMALLEST - side)) for side in pixels.shape]
        self._shape = pixels.shape
        self._pixels = np.pad(pixels, self._padding, "symmetric") if min(pixels.shape) < _SMALLEST else pixels
        self._translucent = bool(pixels.min() < 255 << 24)
        self._reduced: dict[float | None, Floats] = {}
        # The reference stops after the first scale under 8 pixels, and hands out weights in sequence.
        scales = 1 + sum(min(_halved(self._pixels.shape, scale)) >= _SMALLEST for scale in range(5))
        self._weights = _WEIGHTS[: 3 * scales].reshape(3, scales, 6)[[1, 0, 2]].swapaxes(0, 1)
        counted = self._weights.max(axis=2) > (_NEGLIGIBLE if scales == 6 else 0)
        self._channels = [int((row * [1, 2, 3]).max()) for row in counted] + [0] * (6 - scales)

    def score(self, tile_of: Callable[[Box], Words], translucent: bool) -> float:
        """`tile_of` gives any part of the candidate. With alpha, the lower of the scores over dark and light."""
        if self._shape != self._pixels.shape:
            tile_of = np.pad(tile_of(np.s_[:, :]), self._padding, "symmetric").__getitem__
        backgrounds = _BACKGROUNDS if translucent or self._translucent else [None]
        return min(self._score_over(background, tile_of) for background in backgrounds)

    def _score_over(self, background: float | None, tile_of: Callable[[Box], Words]) -> float:
        known = self._reduced.get(background)

        def light(pixels: Words) -> Floats:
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
        for scale in (2, 4):
            sums[scale : scale + 2], pair = self._two_scales(scale, _tiles_of(pair))

        areas = [np.prod(_halved(self._pixels.shape, scale)) for scale in range(6)]
        norms = sums / np.reshape(areas, (6, 1, 1))
        norms[..., 3:] = np.sqrt(np.sqrt(norms[..., 3:]))
        error = 0.9562382616834844 * float((norms[: len(self._weights)] * self._weights).sum())
        error *= 2.326765642916932 + error * (-0.020884521182843837 + error * 6.248496625763138e-05)
        return round(100 - 10 * float(error**0.6276336467831387), 6)

    def _two_scales(
        self, scale: int, tiles_of: Callable[[Box], list[Floats]], known: Floats | None = None
    ) -> tuple[Doubles, list[Floats]]:
        """The error sums of two scales, and both images at the scale after them.

        `tiles_of` gives the original's and the candidate's light; where they are equal, just the first,
        or neither if the original's reduced copy is `known`.
        """
        height, width = _halved(self._pixels.shape, scale)
        first = np.empty((3, *_halved((height, width), 2)), np.float32) if known is None else known
        reduced = [first, first.copy()]

        def compare(corner: tuple[int, int]) -> Doubles:
            top, left = corner
            inner = np.s_[top : min(top + _TILE_ROWS, height), left : min(left + _TILE_COLUMNS, width)]
            rows, columns = (slice(max(0, part.start - _MARGIN), part.stop + _MARGIN) for part in inner)
            tiles = tiles_of((rows, columns))
            sums = np.zeros((2, 3, 6))
            for step in range(2):
                if len(tiles) == 2 and (channels := self._channels[scale + step]):
                    scratch = np.empty((channels + 1, 2, tiles[0].shape[1] + 8, tiles[0].shape[2]), np.float32)
                    box = _within(inner, (rows, columns), step)
                    ssim.compare(tiles[0], tiles[1], box, channels, _OPSIN.ravel(), _TAPS, scratch, sums[step])
                tiles = [_half_of(tile) for tile in tiles]
            up, down, start, stop = _within(inner, (rows, columns), 2)
            for image, tile in zip(reduced, tiles * 2, strict=False):
                part = tile[:, up:down, start:stop]
                image[:, top >> 2 :, left >> 2 :][:, : down - up, : stop - start] = part
            return sums

        corners = list(product(range(0, height, _TILE_ROWS), range(0, width, _TILE_COLUMNS)))
        return np.sum(threads.each(compare, corners), axis=0), reduced


def _tiles_of(pair: list[Floats]) -> Callable[[Box], list[Floats]]:
    return lambda box: [image[:, box[0], box[1]] for image in pair]


def _half_of(tile: Floats) -> Floats:
    half = np.empty((3, *_halved(tile.shape, 1)), np.float32)
    ssim.halve(tile, half)
    return half


class Scorer:
    """Scores any number of candidates against one original, which is decoded and reduced only once."""

    def __init__(self, original: ImageLike, *, jobs: int | None = None, max_pixels: int | None = None) -> None:
        self._options = parse_options({"jobs": jobs, "max_pixels": max_pixels})
        with threads.Cores(self._options.jobs).working(), naming(original):
            self._source = read(original, Request(self._options.max_pixels))
        self._still = None if self._source.timing else Reference(next(self._source.frames()))

    def score(self, candidate: ImageLike) -> float:
        """The score of a picture of the same size. For animations, the mean over their frames."""
        with threads.Cores(self._options.jobs).working(), naming(candidate):
            other = read(candidate, Request(self._options.max_pixels))
            if other.shape != self._source.shape or bool(other.timing) != bool(self._source.timing):
                raise ColorquantError(f"cannot score {_size(other)} against an original of {_size(self._source)}")
            scores = [
                (self._still or Reference(original)).score(pixels.__getitem__, bool(pixels.min() < 255 << 24))
                for original, pixels in zip(self._source.frames(), _in_step(other, self._source), strict=True)
            ]
        return sum(scores) / len(scores)


def _in_step(candidate: Source, original: Source) -> Iterator[Words]:
    """What the candidate shows in the middle of each of the original's frames, since it may have merged some."""
    if not (candidate.timing and original.timing) or len(candidate.timing.durations) == len(original.timing.durations):
        yield from candidate.frames()
        return
    middles = np.cumsum(original.timing.durations) - np.array(original.timing.durations) / 2
    shown = np.searchsorted(np.cumsum(candidate.timing.durations)[:-1], middles, "right")
    for number, pixels in enumerate(candidate.frames()):
        yield from [pixels] * int((shown == number).sum())


def _size(source: Source) -> str:
    frames = f" in {len(source.timing.durations)} frames" if source.timing else ""
    return f"{source.shape[1]}×{source.shape[0]}{frames}"


def score(
    original: ImageLike, candidate: ImageLike, *, jobs: int | None = None, max_pixels: int | None = None
) -> float:
    """SSIMULACRA2 of `candidate` against `original`. A side under 8 pixels is mirrored out to 8.

    >>> score([[0, 255], [255, 0]], [[0, 255], [255, 0]])
    100.0
    """
    return Scorer(original, jobs=jobs, max_pixels=max_pixels).score(candidate)
