"""Name colors after their nearest in CSS that is of the same family."""

import math
from functools import cache
from typing import get_args

from colorquant.color.css import Color, Oklch, named_colors, to_oklch
from colorquant.color.families import Family, family_of

_CHROMA_GAIN = 2  # a name is more wrong in another hue than in another lightness


def _point(oklch: Oklch) -> tuple[float, float, float]:
    lightness, chroma, hue = oklch
    radius, angle = _CHROMA_GAIN * chroma, math.radians(hue)
    return lightness, radius * math.cos(angle), radius * math.sin(angle)


@cache
def _css_names() -> dict[Color, str]:
    return {color: name for name, color in named_colors().items() if "grey" not in name and name != "fuchsia"}


@cache
def _by_family() -> dict[Family, dict[str, tuple[float, float, float]]]:
    """Without the names that end in the word of another family, as the bluish "darkslategray" does."""
    families: dict[Family, dict[str, tuple[float, float, float]]] = {family: {} for family in get_args(Family)}
    for color, name in _css_names().items():
        family = family_of(oklch := to_oklch(color))
        if name.endswith(family) or not name.endswith(tuple(families)):
            families[family][name] = _point(oklch)
    return families


def css_name(color: Color) -> str:
    if not color[3]:
        return "transparent"
    if exact := _css_names().get((*color[:3], 255)):
        return exact
    oklch = to_oklch(color)
    point, relatives = _point(oklch), _by_family()[family_of(oklch)]
    return min(relatives, key=lambda name: math.dist(relatives[name], point))
