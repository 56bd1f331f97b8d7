"""The spaces in which colors are compared.

Each has four coordinates. The first three are the color over mid-gray, with opaque black at the origin;
the fourth is how much the background shows. A squared distance is then the mean of the squared errors
over black and over white, and color hidden under alpha 0 counts for nothing.
"""

from typing import Any

import numpy as np

from colorquant.arrays import Doubles, Floats, PackedRGBA
from colorquant.kernels import convert

WHITE, BLACK = 0xFFFFFFFF, 0xFF000000


def to_linear(values: Doubles) -> Doubles:
    return (
        np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4).astype(np.float32).astype(float)
    )


def to_levels(linear: Doubles) -> Doubles:
    """sRGB values from 0 to 1. Like `to_linear` it is rounded, so that every machine's power gives the same."""
    light = np.clip(linear, 0, 1)
    levels = np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)
    return levels.astype(np.float32).astype(float)


def _inverse(matrix: Doubles) -> Doubles:
    """Without LAPACK, whose rounding differs between processors."""
    after, last = [1, 2, 0], [2, 0, 1]
    cofactors = matrix[after][:, after] * matrix[last][:, last] - matrix[after][:, last] * matrix[last][:, after]
    inverse: Doubles = cofactors.T / (cofactors[0] * matrix[0]).sum()
    return inverse


class Space:
    """Decode sRGB to linear light (or not), mix it into cone responses, take cube roots (or not), and turn to axes."""

    def __init__(
        self, mix: Doubles, bias: float, axes: Doubles, *, linear: bool = True, cube_root: bool = True
    ) -> None:
        levels = np.arange(511) / 510
        decoded = to_linear(levels) if linear else levels * (255 / 256)  # exact in binary, so ties are true ties
        self._way_back = np.concatenate([_inverse(axes).ravel(), _inverse(mix).ravel(), decoded[1::2]])
        # The last seven are the origin and the place of transparent, which the table itself is needed to find.
        parts: list[Any] = [decoded[::2], mix.ravel(), [bias, cube_root], axes.ravel(), np.zeros(7)]
        self.table: Floats = np.concatenate(parts).astype(np.float32)  # the kernels' struct Space
        self.table[-7:-4] = self.points(np.array([BLACK], np.uint32))[0, :3]
        gray = self.points(np.array([WHITE], np.uint32))[0, :3] / 2
        self.table[-4:] = *gray, np.sqrt((gray * gray).sum())

    def planes(self, colors: PackedRGBA) -> Floats:
        """4×N coordinates."""
        planes = np.empty((4, colors.size), np.float32)
        if colors.size:
            convert.to_planes(self.table, colors.ravel(), planes)
        return planes

    def points(self, colors: PackedRGBA) -> Floats:
        """N×4 coordinates."""
        return np.ascontiguousarray(self.planes(colors).T)

    def colors(self, points: Floats) -> PackedRGBA:
        """The nearest 8-bit colors. None is wholly transparent: that entry is kept for transparent pixels."""
        colors = np.empty(len(points), np.uint32)
        convert.to_colors(self.table, self._way_back, np.ascontiguousarray(points, np.float32), colors)
        return colors


# Björn Ottosson, "A perceptual color space for image processing" (2020).
OKLAB_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
OKLAB_AXES = np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
# JPEG XL's XYB, with the axes Y, X and B − Y.
OPSIN_CONES = np.array([[0.30, 0.622, 0.078], [0.23, 0.692, 0.078], [0.24342269, 0.20476744, 0.55180987]])
OPSIN_BIAS = 0.0037930732552754493
OPSIN_AXES = np.array([[0.5, 0.5, 0], [0.5, -0.5, 0], [-0.5, -0.5, 1]])

RGB = Space(np.eye(3), 0, np.eye(3), linear=False, cube_root=False)
# Oklab. The bias keeps the darkest shades from drawing colors that nobody can tell apart, and the
# chroma gain keeps vivid colors from turning gray in a small palette.
PERCEPTUAL = Space(OKLAB_CONES, 0.004, OKLAB_AXES * [[1], [1.25], [1.25]])
# For palettes that are looked at as swatches. Hue tells those apart, while a picture's detail is in its lightness.
VIVID = Space(OKLAB_CONES, 0.004, OKLAB_AXES * [[1], [2], [2]])
# For picking one of a few inks, where gray text in a dull green shows more than the same in black.
INK = Space(OKLAB_CONES, 0.004, OKLAB_AXES * [[1], [6], [6]])
# For dithering: XYB, scaled so that one pixel's error weighs alike on each axis.
MIXING = Space(OPSIN_CONES, OPSIN_BIAS, OPSIN_AXES * [[1], [4.5], [0.65]])
# For dithering icons. They have too few pixels for color noise to average out, so chroma counts for more.
ICON_MIXING = Space(OKLAB_CONES, 0.004, OKLAB_AXES * [[1], [2], [2.5]])
# For a few inks, whose mixtures only come out right in linear light. Luminance counts most, so that a
# color out of their reach keeps its tone; chroma counts just enough that gray never picks red.
LIGHT = Space(
    np.eye(3), 0, np.array([[0.2126, 0.7152, 0.0722], [0.45, -0.45, 0], [-0.15, -0.15, 0.3]]), cube_root=False
)
# For compressing graphics: luma and chroma of the plain sRGB values. Their gradients are clean enough to show
# steps that the perceptual spaces call invisible, above all in saturated colors.
_LUMA_CHROMA = np.array([[0.3, 0.59, 0.11], [0.5, -0.42, -0.08], [-0.17, -0.33, 0.5]])
GRAPHIC = Space(np.eye(3), 0, _LUMA_CHROMA * [[0.8], [1.2], [0.9]], linear=False, cube_root=False)
