"""The palette for each λ: as many colors as pay for themselves, and those that local damage calls for."""

import math
from typing import NamedTuple

import numpy as np

from colorquant import pipeline
from colorquant.arrays import unpacked
from colorquant.cluster import engine
from colorquant.cluster.fit import PaletteFit
from colorquant.cluster.histogram import Histogram
from colorquant.color.nearest import NearestColorMap
from colorquant.color.spaces import GRAPHIC, MIXING, OPSIN_AXES, OPSIN_BIAS, OPSIN_CONES, Space
from colorquant.compression.original import Original
from colorquant.options import MAX_COLORS
from colorquant.remap import damage
from colorquant.remap.rate_distortion import RateDistortionRemapper, bit_worth

# One more color costs its entry, and lengthens the codes of the pixels that are not in a flat area.
_ENTRY_BITS, _BITS_A_PIXEL = 16, 0.002
_POINTS = 4096
# A drawn gradient has next to no texture, so its mean weight is high; and unlike a smooth photo it has few colors.
_CLEAN_WEIGHT, _CLEAN_COLORS = 0.55, 8192
_DITHER_STRENGTH, _OVERSHOOT = 0.72, 1.0  # more of either gains score that is paid for in grain
# On the axes of XYB, and more than for a photo: a graphic has no noise to hide a shift of color in.
_CLEAN_GAINS = {"red-green": 12, "blue-yellow": 1.5}
_VIVID_SPREAD, _VIVID_SHARE = 192, 0.1  # levels between the channels of a color, and the share of such colors
# Texture hides noise, but not a shift of color. That may exceed the bound by the first, up to the second, in levels.
_SHIFT_MARGIN, _MOST_SHIFT = 5, 20
_THING_PIXELS = 4  # fewer pixels of a color may shift further


def _clean_mixing() -> Space:
    return Space(OPSIN_CONES, OPSIN_BIAS, OPSIN_AXES * np.array([1, *_CLEAN_GAINS.values()])[:, None])


_CLEAN_MIXING = _clean_mixing()


class Fitted(NamedTuple):
    fit: PaletteFit
    remapper: RateDistortionRemapper
    usage: float  # the RMS share of the bound on local damage that more entries could have saved


def _is_clean(histogram: Histogram) -> bool:
    return len(histogram) < _CLEAN_COLORS and bool(histogram.weights.sum() > _CLEAN_WEIGHT * histogram.counts.sum())


def _clean_space(histogram: Histogram) -> Space:
    """XYB gives the better score, but it lets a ramp of saturated colors break into bands."""
    red, green, blue, _ = unpacked(histogram.colors).T
    spreads = np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
    weights = histogram.weights * ~histogram.flat
    return GRAPHIC if weights[spreads > _VIVID_SPREAD].sum() > _VIVID_SHARE * weights.sum() else _CLEAN_MIXING


class Palettes:
    """Fits them to one original as they are asked for."""

    def __init__(self, original: Original, max_colors: int | None) -> None:
        source, settings = original.source, original.settings.with_colors(max_colors or MAX_COLORS)
        stats = pipeline.measure(source, settings, weigh=original.visibility)
        histogram = stats.histogram
        self.graphic = histogram.graphic
        self.photo = not self.graphic and not stats.tiny and not _is_clean(histogram)
        # Only a photo is mixed from its colors enough to gain from refitting them to a dither.
        self._stats = stats if self.photo else stats._replace(thumbnails=[])
        assert settings.dither
        refinement = settings.dither.refinement._replace(overshoot=_OVERSHOOT)
        self.dither = settings.dither._replace(strength=_DITHER_STRENGTH, refinement=refinement)
        fit = settings.fit._replace(hue_weight=0, space=settings.fit.space if self.photo else _clean_space(histogram))
        self._settings = settings._replace(fit=fit, dither=self.dither)

        self._most = max_colors or MAX_COLORS
        distinct = len(histogram) + bool(histogram.transparent)
        # An animation needs one index for "unchanged", unless it has a transparent one.
        if source.timing and not histogram.transparent and distinct > self._most == MAX_COLORS:
            self._most -= 1
        self._reserved = len(settings.fit.locked or ()) + bool(histogram.transparent)
        self._busy_pixels = float(histogram.counts[~histogram.flat].sum())
        self._bins = bins = histogram.binned(_POINTS)
        self._points = self._settings.fit.space.points(bins.colors)
        self._squared_weights = (bins.weights**2 / bins.counts).astype(np.float32)
        self._counts: dict[float, int] = {}
        self._latest: dict[tuple[int, float], Fitted] = {}

    def at(self, rd_lambda: float, bound: float) -> Fitted:
        """While the palette has room, no color is farther from its entry than the `bound` on local damage allows."""
        count = self._affordable(rd_lambda)
        if (count, bound) not in self._latest:
            fit = pipeline.choose_palette(self._stats, self._settings.with_colors(count))
            fit, usage = self._with_missing_colors(fit, bound)
            preset = self._settings.preset
            match_depth = preset.match_depth if self.photo else preset.graphic_match_depth
            color_map = NearestColorMap(fit.colors, MIXING) if self.photo else fit.color_map
            remapper = RateDistortionRemapper(color_map, fit.flats, match_depth, self.photo)
            self._latest = {(count, bound): Fitted(fit, remapper, usage)}
        return self._latest[count, bound]

    def is_full_at(self, rd_lambda: float) -> bool:
        return self._affordable(rd_lambda) == self._most

    def _with_missing_colors(self, fit: PaletteFit, bound: float) -> tuple[PaletteFit, float]:
        """Clustering minimizes a sum, in which a small thing counts for little. So the worst served are added."""
        bins, colors = self._bins, list(fit.colors)
        if len(colors) >= self._most or fit.lossless:
            return fit, 0
        most_shift = min(bound + _SHIFT_MARGIN, _MOST_SHIFT)
        # A color's squared error times this is 1 at its limit. One with few pixels fills only part of a cell.
        visible = (bins.weights / bins.counts / bound) ** 2 * np.minimum(bins.counts / damage.CELL_PIXELS, 1)
        severities = 255**2 * np.maximum(visible, np.minimum(bins.counts / _THING_PIXELS, 1) / most_shift**2)
        planes = damage.SPACE.planes(bins.colors)
        gaps = np.square(planes - damage.SPACE.planes(fit.colors[fit.color_map(bins.colors)])).sum(axis=0)
        while len(colors) < self._most and (harms := severities * gaps).max() > 1:
            colors.append(bins.colors[worst := harms.argmax()])
            gaps = np.minimum(gaps, np.square(planes - planes[:, worst, None]).sum(axis=0))
        if added := len(colors) - len(fit.colors):
            fit = fit._replace(pinned=np.append(fit.pinned, np.ones(added, bool))).moved_to(np.array(colors))
        return fit, 255 * math.sqrt((gaps * self._squared_weights).sum() / max(self._busy_pixels, 1)) / bound

    def _affordable(self, rd_lambda: float) -> int:
        if not len(self._points):
            return self._most
        if rd_lambda not in self._counts:
            least_gain = (_ENTRY_BITS + _BITS_A_PIXEL * self._busy_pixels) * bit_worth(rd_lambda) ** 2
            clusters = engine.divide(self._points, self._squared_weights, MAX_COLORS, least_gain)
            self._counts[rd_lambda] = min(max(len(clusters.centers), 2) + self._reserved, self._most)
        return self._counts[rd_lambda]
