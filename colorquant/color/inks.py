"""Fit a picture into the range of a few inks, as e-paper has them: a black, a white and some dull colors.

Two moves do it. The picture's darkest and lightest go to the black and the white ink, as in black-point
compensation. And each vivid corner of the RGB cube goes to the ink of its hue, however much darker that is.
Muted colors are left where they are, so that photos keep what measuring the inks has gained.
"""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from colorquant.arrays import OPAQUE, Array, Doubles, Floats, PackedRGBA, packed, unpacked
from colorquant.color.spaces import PERCEPTUAL, to_levels, to_linear
from colorquant.system import threads

# In the perceptual space. Black and white are under the first chroma, and a color is over the second.
_NEUTRAL_CHROMA, _LEAST_CHROMA, _LEAST_CONTRAST = 0.08, 0.05, 0.35
_SAME_HUE = 0.77  # the cosine of 40°
_MUTED, _VIVID = 0.3, 0.9  # by the spread of a color's sRGB values
_OUTLIERS = 0.001  # of the pixels, at each end of the picture's range
_LUMINANCE = np.array([0.2126, 0.7152, 0.0722])
_GRID = 33
_CORNERS = np.array([corner for corner in product((0, 1), repeat=3) if 0 < sum(corner) < 3])


@dataclass(eq=False, repr=False)
class InkTransform:
    inks: PackedRGBA
    table: Doubles  # sRGB values on a grid of blue, green and red

    def __call__(self, pixels: PackedRGBA) -> PackedRGBA:
        from PIL import Image, ImageFilter

        lut = ImageFilter.Color3DLUT(_GRID, self.table.astype(np.float32))
        moved = np.empty_like(pixels)

        def fill(rows: slice) -> None:
            band = pixels[rows]
            mapped = packed(np.asarray(Image.fromarray(unpacked(band)).filter(lut)))
            stays = band == 0
            for ink in self.inks:
                stays |= band == ink
            moved[rows] = np.where(stays, band, mapped)

        threads.each(fill, threads.bands(pixels.shape))
        return moved


def ink_transform(palette: PackedRGBA, colors: PackedRGBA, counts: Doubles, graphic: bool) -> InkTransform | None:
    """For a palette of inks, and a picture with `counts` of `colors`. None where nothing has to move."""
    inks = np.unique(palette[palette >= OPAQUE])
    if not (len(inks) and len(colors)):
        return None
    light, points = _linear(inks), PERCEPTUAL.points(inks)
    ends = [points[:, 0].argmin(), points[:, 0].argmax()]
    if np.ptp(points[:, 0]) <= _LEAST_CONTRAST or (_chroma(points[ends]) >= _NEUTRAL_CHROMA).any():
        return None  # the darkest and the lightest ink do not pass for black and white
    black, white = light[ends]
    shares = np.array([_OUTLIERS, 1 - _OUTLIERS])
    darkest, lightest = np.quantile(_luminance(_linear(colors)), shares, weights=counts, method="inverted_cdf")
    # As far as the picture reaches past the inks, its ends are taken to be true black and true white.
    low = black * min(1, darkest / max(_luminance(black), 1e-6))
    high = white + (1 - white) * max(0, lightest - _luminance(white)) / max(1 - _luminance(white), 1e-6)

    def in_range(linear: Doubles) -> Doubles:
        """A photo's shadows keep their light as its highlights give way. That would thin a graphic's gray text."""
        share = (linear - low) / (high - low)
        squeeze = 1 if graphic else _luminance(high - low) / _luminance(white - black)
        gain = squeeze / (1 + (squeeze - 1) * share.max(axis=-1, keepdims=True).clip(0, 1))
        moved: Doubles = black + gain * share * (white - black)
        return moved

    levels = np.linspace(0, 1, _GRID)
    grid = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], axis=-1)
    linear = to_linear(grid)
    vividness = np.clip((np.ptp(grid, axis=-1) - _MUTED) / (_VIVID - _MUTED), 0, 1)
    moved = in_range(linear)
    for corner, ink in _own_inks(points, ends):
        # The corner's part in a color that is mixed from black, white and the two corners beside it.
        part = np.maximum(linear[..., corner == 1].min(axis=-1) - linear[..., corner == 0].max(axis=-1), 0)
        moved += (vividness * part)[..., None] * (light[ink] - in_range(corner))
    return InkTransform(inks, to_levels(moved)) if np.abs(moved - linear).max() > 1e-4 else None


def _own_inks(points: Floats, ends: list[np.intp]) -> list[tuple[Array, int]]:
    """The corners that have an ink of their hue, each with the nearest such ink. `ends` are black and white."""
    corners = PERCEPTUAL.points(packed(np.column_stack([255 * _CORNERS, [255] * 6]).astype(np.uint8)))
    products = (corners[:, None, 1:3] * points[:, 1:3]).sum(axis=2)
    cosines = products / np.outer(_chroma(corners), np.maximum(_chroma(points), _LEAST_CHROMA))
    colored = _chroma(points) >= _LEAST_CHROMA
    colored[ends] = False
    cosines *= colored & (cosines == cosines.max(axis=0))  # an ink stands for one corner
    return [(corner, int(row.argmax())) for corner, row in zip(_CORNERS, cosines, strict=True) if row.max() > _SAME_HUE]


def _linear(colors: PackedRGBA) -> Doubles:
    return to_linear(unpacked(colors)[:, :3] / 255)


def _luminance(linear: Doubles) -> Any:
    return (linear * _LUMINANCE).sum(axis=-1)


def _chroma(points: Floats) -> Floats:
    chroma: Floats = np.sqrt(points[:, 1] ** 2 + points[:, 2] ** 2)
    return chroma
