"""A palette's colors as rows of a table, and the one to build a theme on."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from colorquant.color.css import to_hex, to_oklch
from colorquant.palette.entry import Entry

# Below this Oklch chroma a color reads as gray.
_LEAST_CHROMA = 0.015
# Shades this near in hue, in degrees, are seen as one color, and lend each other their shares.
_HUE_REACH = 30


class Swatch(NamedTuple):
    """One color of a palette. `share` and `count` are None unless the palette comes from an image."""

    hex: str
    rgb: tuple[int, int, int]
    share: float | None
    count: int | None  # type: ignore[assignment]  # in pixels; it hides tuple.count
    name: str
    oklch: tuple[float, float, float]  # lightness from 0 to 1, chroma, and hue in degrees


def swatches_of(entries: Sequence[Entry]) -> list[Swatch]:
    return [
        Swatch(to_hex(entry.color), entry.color[:3], entry.share, entry.pixels, entry.name, to_oklch(entry.color))
        for entry in entries
    ]


def accent_of(swatches: Sequence[Swatch]) -> Swatch | None:
    """The most colorful swatch, weighed by how much of the picture has its hue."""
    colorful = [swatch for swatch in swatches if swatch.oklch[1] >= _LEAST_CHROMA and swatch.share != 0]

    def appeal(swatch: Swatch) -> float:
        _, chroma, hue = swatch.oklch
        share = sum((other.share or 0) * _kinship(hue, other.oklch[2]) for other in colorful)
        return (chroma - _LEAST_CHROMA) * math.sqrt(share or 1)

    return max(colorful, key=appeal, default=None)


def _kinship(hue: float, other: float) -> float:
    return max(0, 1 - abs((hue - other + 180) % 360 - 180) / _HUE_REACH)
