"""Name colors after their nearest in CSS."""

from functools import cache

import numpy as np

from colorquant.arrays import OPAQUE, packed
from colorquant.color.css import named_colors
from colorquant.color.nearest import NearestColorMap
from colorquant.color.spaces import PERCEPTUAL
from colorquant.palette import Palette, to_packed


@cache
def _css_colors() -> tuple[list[str], NearestColorMap]:
    colors = {
        name: color for name, color in named_colors().items() if "grey" not in name and name not in ("aqua", "fuchsia")
    }
    return list(colors), NearestColorMap(packed(np.array(list(colors.values()), np.uint8)), PERCEPTUAL)


def with_css_names(palette: Palette) -> None:
    """Fill in the names that are empty."""
    if len(palette):
        names, color_map = _css_colors()
        nearest = color_map(to_packed(palette) | OPAQUE)
        palette.names = [name or names[index] for name, index in zip(palette.names, nearest, strict=True)]
