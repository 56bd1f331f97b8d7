"""Undithered mapping that looks at a pixel's neighbors: at antialiased edges, and at regions that are too small."""

import numpy as np

from colorquant.arrays import OPAQUE, Bytes, PackedRGBA, alphas
from colorquant.color.indices import count_indices
from colorquant.color.nearest import NearestColorMap
from colorquant.kernels import regions

# In a graphic, this share of the pixels has exactly the color of its entry. It is judged on every so many rows.
_EXACT_SHARE, _SAMPLE_ROWS = 0.2, 32
# In 8-bit levels from the line between two colors: a blend of them lies within the first, a third hue past the second.
_ON_LINE, _OFF_LINE = 8, 48
_NEVER = 255  # as a rank


def with_clean_edges(pixels: PackedRGBA, color_map: NearestColorMap) -> Bytes:
    """The nearest entries, except that in a graphic an edge between two of them gets no third hue.

    The gray around black letters on white is nearer to red than to either.
    """
    nearest = color_map(pixels)
    rows = np.s_[:: 1 + len(pixels) // _SAMPLE_ROWS]
    if np.mean(color_map.colors.take(nearest[rows]) == pixels[rows]) < _EXACT_SHARE:
        return nearest
    indices = nearest.copy()
    regions.mend_edges(np.ascontiguousarray(pixels), color_map.colors, _ON_LINE, _OFF_LINE, indices)
    # An entry that only edges have was fitted to them, and every fitted entry must be used.
    emptied = (count_indices(nearest) > 0) & (count_indices(indices) == 0)
    return np.where(emptied[nearest], nearest, indices) if emptied.any() else indices


def without_small_regions(indices: Bytes, color_map: NearestColorMap, min_area: int) -> Bytes:
    """Each region of under `min_area` pixels joins the neighbor that is nearest in color. Transparent ones stay."""
    colors, points = color_map.colors, color_map.points
    gaps = ((points[:, None] - points) ** 2).sum(axis=2)
    np.fill_diagonal(gaps, np.inf)
    loses_opacity = (colors >= OPAQUE)[:, None] & (colors < OPAQUE)
    ranks = np.lexsort((gaps, loses_opacity, np.isinf(gaps))).argsort().astype(np.uint8)
    clear = alphas(colors) == 0
    ranks[clear] = ranks[:, clear] = _NEVER
    merged = indices.copy()
    regions.merge_small(merged, ranks, min(min_area, indices.size))
    return merged
