"""Name colors after their nearest in CSS."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from colorquant.arrays import OPAQUE, PackedRGBA, alphas, packed
from colorquant.color.css import named_colors
from colorquant.color.nearest import NearestColorMap
from colorquant.color.spaces import PERCEPTUAL


@cache
def _css_colors() -> tuple[list[str], NearestColorMap]:
    colors = {
        name: color for name, color in named_colors().items() if "grey" not in name and name not in ("aqua", "fuchsia")
    }
    return list(colors), NearestColorMap(packed(np.array(list(colors.values()), np.uint8)), PERCEPTUAL)


def with_css_names(colors: PackedRGBA, names: Sequence[str]) -> list[str]:
    """`names`, with the empty ones filled in."""
    css_names, color_map = _css_colors()
    nearest = [css_names[index] for index in color_map(colors | OPAQUE).tolist()]
    return [
        name or (css_name if alpha else "transparent")
        for name, css_name, alpha in zip(names, nearest, alphas(colors).tolist(), strict=True)
    ]
