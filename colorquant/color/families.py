"""The eleven basic color terms of English (Berlin and Kay, 1969), as regions of Oklch."""

import math
from typing import Literal, NamedTuple, TypeAlias

from colorquant.color.css import Oklch

Family: TypeAlias = Literal[
    "red", "orange", "yellow", "green", "blue", "purple", "pink", "brown", "gray", "black", "white"
]

# The survey has too few blacks and whites to fit these. They are the lightness of #222 and of #f0f0f0.
_BLACK, _WHITE = 0.253, 0.955
# Under these chromas a color of mid lightness is gray. They are set by eye on the colors of photos, where a dull warm
# color is still a brown: the survey's grays are mostly tinted ones, such as "brownish grey". The last holds everywhere.
_WARM_CHROMA, _COOL_CHROMA, _LEAST_CHROMA = 0.03, 0.035, 0.015
_BLACK_CHROMA = 0.04  # under this, a color as dark as black shows no hue
_LIME_HUE = 112  # from which a dull yellow is green
_PALE = 0.82  # the lightness from which a dull orange is no brown


class Borders(NamedTuple):
    """Fitted by scripts/fit_families.py to half of the names in Randall Munroe's xkcd color survey (CC0)."""

    # The hue at which each family starts.
    orange_hue: float = 40
    yellow_hue: float = 80
    green_hue: float = 125
    blue_hue: float = 185
    purple_hue: float = 288
    rose_hue: float = 329  # pink if light, and else still purple
    red_hue: float = 360
    # The lightness from which a color is of this family, and not of the darker one of its hue.
    orange_lightness: float = 0.6
    yellow_lightness: float = 0.755
    rose_lightness: float = 0.625
    pink_lightness: float = 0.66
    olive_hue: float = 105  # from which a dark yellow is green and not brown
    # The chroma that a color needs to be orange or red and not brown.
    orange_chroma: float = 0.12
    red_chroma: float = 0.095


def family_of(oklch: Oklch, borders: Borders = Borders()) -> Family:  # noqa: B008  (it is immutable)
    lightness, chroma, hue = oklch
    cool = borders.green_hue <= hue < borders.rose_hue
    # Pale and dark colors cannot have much chroma, and show their hue with less.
    room = 2 * math.sqrt(max(lightness * (1 - lightness), 0))
    if lightness < _BLACK and chroma < _BLACK_CHROMA:
        return "black"
    if chroma < max(_LEAST_CHROMA, room * (_COOL_CHROMA if cool else _WARM_CHROMA)):
        return "white" if lightness >= _WHITE else "gray"
    if cool:
        return "green" if hue < borders.blue_hue else "blue" if hue < borders.purple_hue else "purple"
    if (hue - borders.rose_hue) % 360 < borders.red_hue - borders.rose_hue:
        return "pink" if lightness >= borders.rose_lightness else "purple"
    if not borders.orange_hue <= hue < borders.green_hue:
        return "pink" if lightness >= borders.pink_lightness else "red" if chroma >= borders.red_chroma else "brown"
    if hue >= _LIME_HUE and chroma < borders.orange_chroma:
        return "green"
    if hue >= borders.yellow_hue:
        return "yellow" if lightness >= borders.yellow_lightness else "green" if hue >= borders.olive_hue else "brown"
    vivid = lightness >= borders.orange_lightness and chroma >= borders.orange_chroma
    return "orange" if vivid or lightness >= _PALE else "brown"
