"""Trade a little error for many bytes: choose indices that the file's coder can store cheaply.

`rd_lambda` is the color error, in the mixing space, that a pixel of light texture may take on to save a bit.
This is for deflate and WebP, with the search in `kernels.lz77_rdo`; `lossy_lzw` is for GIF.
"""

from functools import cache
from itertools import product

import numpy as np

from colorquant.arrays import Box, Bytes, Doubles, PackedRGBA
from colorquant.color.indices import renumbered
from colorquant.color.nearest import NearestColorMap
from colorquant.color.spaces import GRAPHIC
from colorquant.kernels import importance as importance_kernel
from colorquant.kernels import lz77_rdo
from colorquant.remap.importance import ImportanceMap, column_spans, held_colors, widened
from colorquant.remap.settings import MatchDepth
from colorquant.system import threads

# The error allowed, as a multiple of λ, by the texture around a pixel in levels. The score hardly sees grain
# and bands in smooth areas, or speckle in a shadow, so without this the search would spend its error there.
_TOLERANCES = {0: 0.29, 1: 0.54, 2: 0.88, 4: 1.05, 10: 1.35}
_FAINT_TOLERANCE, _FAINT_ALPHA = 0.2, 72
_TEXTURE_STEPS = 14  # of the kernel, to a level
_TEXTURE_REACH = 5

# Enough feedback keeps errors from adding up to blotches; more would turn them into grain.
_FEEDBACK = {"left": 0.3, "above": 0.12, "diagonal": 0.12, "limit": 0.015}
# What is not a photo has no noise of its own in its smooth areas. So it gets this share of the feedback, and this
# power of the tolerances, which moves error from those areas to busy ones.
_CLEAN_FEEDBACK, _CLEAN_POWER = 0.55, 1.35
# In bits. A run also pays for its first pixel.
_BITS = {"run": 7.0, "above": 14.0, "copy": 19.0}
_LITERAL_SURCHARGE = 1.5  # a new pixel also lengthens the codes of the copies
# The kernel's 16-bit costs overflow at a small λ, where it then settles for a poorer entry than the best.
# So under this λ, bits get cheaper instead of errors dearer.
_LEAST_KERNEL_LAMBDA = 0.006
_BAND_PIXELS = 1 << 20


def _weights(tolerances: Doubles) -> Bytes:
    weights: Bytes = np.rint(255 * _FAINT_TOLERANCE / tolerances).clip(1, 255).astype(np.uint8)
    return weights


def _weights_by_texture() -> Bytes:
    return _weights(np.interp(np.arange(256) / _TEXTURE_STEPS, list(_TOLERANCES), list(_TOLERANCES.values())))


@cache
def _reweighed(power: float) -> Bytes:
    """For each weight, that of its tolerance to a `power`."""
    return _weights((255 * _FAINT_TOLERANCE / np.arange(256).clip(1)) ** power)


_BY_TEXTURE = _weights_by_texture()
_BY_ALPHA = np.where(np.arange(256) < _FAINT_ALPHA, 255, 0).astype(np.uint8)


def _boxes(shape: tuple[int, ...], pixels: int) -> list[Box]:
    return list(product(threads.bands(shape, pixels, min_rows=32), column_spans(shape[1])))


def visibility(pixels: PackedRGBA) -> Bytes:
    """How much each pixel's error counts, up to 255."""
    weights = np.empty(pixels.shape, np.uint8)

    def fill(box: Box) -> None:
        outer, inner = widened(box[0], _TEXTURE_REACH)
        part = np.ascontiguousarray(pixels[outer, box[1]])
        band = np.empty(part.shape, np.uint8)
        importance_kernel.weigh_by_texture(part, _BY_TEXTURE, _BY_ALPHA, band)
        weights[box] = band[inner]

    threads.each(fill, _boxes(pixels.shape, _BAND_PIXELS // 2))
    return weights


def bit_worth(rd_lambda: float) -> float:
    """The error that a pixel of the greatest weight may take on to save a bit."""
    return _FAINT_TOLERANCE * rd_lambda


class RateDistortionRemapper:
    """Remaps pictures to one palette for a coder that copies earlier runs, as deflate does."""

    def __init__(self, color_map: NearestColorMap, flats: PackedRGBA, match_depth: MatchDepth, photo: bool) -> None:
        self.color_map = color_map
        self._match_depth = match_depth
        # Among saturated colors, the nearest in XYB can be many levels off, which a clean ramp shows as bands.
        self.nearest = self.color_map if photo else NearestColorMap(color_map.colors, GRAPHIC)
        self._held = held_colors(flats, self.nearest)
        self.feedback = 1 if photo else _CLEAN_FEEDBACK
        self._reweighed = _reweighed(1 if photo else _CLEAN_POWER)

    def importance(self, pixels: PackedRGBA, weights: Bytes) -> ImportanceMap:
        """With the nearest indices filled in, and the areas of a flat color held."""
        weights = renumbered(weights, self._reweighed)
        threads.each(
            lambda rows: importance_kernel.hold(pixels[rows], self._held, 0, True, weights[rows]),
            threads.bands(pixels.shape, _BAND_PIXELS),
        )
        return ImportanceMap(pixels, weights, self.nearest(pixels))

    def choose(self, importance: ImportanceMap, rd_lambda: float) -> Bytes:
        color_map = self.color_map
        literal = (len(color_map.colors) - 1).bit_length() + _LITERAL_SURCHARGE
        kernel_lambda = max(rd_lambda, _LEAST_KERNEL_LAMBDA)
        bits = {**_BITS, "literal": literal, "run": _BITS["run"] + literal}
        worth = rd_lambda / kernel_lambda
        bits = {kind: count * worth * worth for kind, count in bits.items()}
        feedback = {name: share * self.feedback for name, share in _FEEDBACK.items()}
        indices = np.empty_like(importance.indices)

        def fill(box: Box) -> None:
            pixels = np.ascontiguousarray(importance.pixels[box])
            weights = np.ascontiguousarray(importance.weights[box])
            nearest = np.ascontiguousarray(importance.indices[box])
            chosen = np.empty_like(nearest)
            lz77_rdo.choose(
                pixels, color_map.space.table, weights, nearest, color_map.tables, color_map.points,
                bit_worth(kernel_lambda), bits, feedback, *self._match_depth, chosen,
            )  # fmt: skip
            indices[box] = chosen

        threads.each(fill, _boxes(indices.shape, _BAND_PIXELS))
        return indices
