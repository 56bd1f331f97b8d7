"""Undithered mapping that looks at a pixel's neighbors: at antialiased edges, and at regions that are too small."""

import math

import numpy as np

from colorquant.arrays import OPAQUE, Bytes, PackedRGBA, alphas, unpacked
from colorquant.color.indices import count_indices
from colorquant.color.nearest import NearestColorMap
from colorquant.kernels import regions

# In a graphic, this share of the pixels has exactly the color of its entry. It is judged on a sample of rows.
_EXACT_SHARE, _SAMPLE_ROWS, _LEAST_STEP = 0.2, 16, 3
# In 8-bit levels from the line between two colors: a blend of them lies within the first, a third hue past the second.
_ON_LINE, _OFF_LINE = 8, 48
_NEVER = 255  # as a rank


def with_clean_edges(pixels: PackedRGBA, color_map: NearestColorMap) -> Bytes:
    """The nearest entries, except that in a graphic an edge between two of them gets no third hue.

    The gray around black letters on white is nearer to red than to either.
    """
    indices = color_map(pixels)
    rows = np.s_[:: max(_LEAST_STEP, len(pixels) // _SAMPLE_ROWS)]
    if np.count_nonzero(color_map.colors.take(indices[rows]) == pixels[rows]) < _EXACT_SHARE * pixels[rows].size:
        return indices
    reduced = np.zeros(len(color_map.colors), np.uint8)  # the entries that lose pixels
    regions.mend_edges(np.ascontiguousarray(pixels), color_map.colors, indices, _ON_LINE, _OFF_LINE, reduced)
    if not reduced.any():
        return indices
    emptied = np.flatnonzero(reduced & (count_indices(indices)[: len(reduced)] == 0))
    nearest = color_map(pixels) if len(emptied) else indices
    for entry in emptied:
        # An entry at the mean of its edge pixels was fitted to them, and every fitted entry must be used.
        own = nearest == entry
        if math.dist(unpacked(pixels[own]).mean(axis=0), unpacked(color_map.colors)[entry]) < _OFF_LINE - _ON_LINE:
            indices[own] = entry
    return indices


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
