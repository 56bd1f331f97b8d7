"""Error diffusion, in bands that threads can share."""

from typing import NamedTuple

import numpy as np

from colorquant.arrays import OPAQUE, Floats, PackedRGBA, packed
from colorquant.color.nearest import NearestColorMap
from colorquant.kernels import diffusion
from colorquant.remap.importance import ImportanceMap
from colorquant.system import threads

FLOYD_STEINBERG = (7 / 16, 0, 3 / 16, 5 / 16, 1 / 16, 0)
ATKINSON = (1 / 8,) * 6

# A band starts this many rows early, so that its errors are in full flow at its first row and no seam shows.
_LEAD_IN, _FADING = 12, 0.9
_BAND_PIXELS = 1 << 19


class Diffusion(NamedTuple):
    taps: tuple[float, ...]
    luma: float  # the shares of the error that are passed on
    chroma: float
    limit: float  # on what a pixel receives, or colors out of the palette's reach would smear
    serpentine: bool = False
    gamut_mapped: bool = False  # a color that no mixture reaches is first moved to the nearest that one does

    def __call__(self, importance: ImportanceMap, color_map: NearestColorMap) -> None:
        taps = np.array(self.taps, np.float32)
        strengths = np.array([self.luma, self.chroma, self.chroma, self.luma], np.float32)
        # Along an axis on which the entries do not differ, error could only pile up.
        limits = np.minimum(np.float32(self.limit), np.ptp(color_map.points, axis=0))
        bands = threads.bands(importance.pixels.shape, _BAND_PIXELS, min_rows=2 * _LEAD_IN)
        # At full strength an error never fades, so no lead-in is long enough, and bands must hand errors on.
        in_turn = len(bands) == 1 or self.luma > _FADING
        start = importance.indices if in_turn else importance.indices.copy()
        handed_on = np.zeros((3, importance.pixels.shape[1] + 2, 4), np.float32)

        def fill(rows: slice) -> None:
            lead = 0 if in_turn else min(rows.start, _LEAD_IN)
            outer = slice(rows.start - lead, rows.stop)
            band, indices = importance[outer], start[outer].copy()
            planes = band.planes(color_map.space)
            if self.gamut_mapped:
                planes += _gamut_offsets(band.pixels, color_map) * (band.pixels >= OPAQUE)
            errors = handed_on if in_turn else np.zeros_like(handed_on)
            style = (taps, strengths, limits, self.serpentine)
            diffusion.diffuse(band.pixels, planes, band.weights, color_map.tables, *style, outer.start, errors, indices)
            importance.indices[rows] = indices[lead:]

        for group in [[rows] for rows in bands] if in_turn else [bands]:
            threads.each(fill, group)


def _gamut_offsets(pixels: PackedRGBA, color_map: NearestColorMap) -> Floats:
    """4×H×W: the way to the nearest mixture of the entries, worked out for 32×32×32 cells of color."""
    cells = ((pixels >> 3 & 0x1F) | (pixels >> 6 & 0x3E0) | (pixels >> 9 & 0x7C00)).astype(np.intp)
    used = np.flatnonzero(np.bincount(cells.ravel()))
    levels = [(used >> shift & 31) * 255 // 31 for shift in (0, 5, 10)]
    points = color_map.space.points(packed(np.column_stack([*levels, np.full(len(used), 255)]).astype(np.uint8)))
    reached = points.copy()
    diffusion.project(reached, color_map.tables)
    offsets = np.zeros((4, 1 << 15), np.float32)
    offsets[:, used] = (reached - points).T
    return offsets.take(cells, axis=1)
