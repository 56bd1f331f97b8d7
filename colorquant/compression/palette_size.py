"""Choose the size of the palette: the most colors allowed, then fewer for as long as that pays."""

import numpy as np

from colorquant import pipeline
from colorquant.cluster.fit import PaletteFit
from colorquant.codecs.source import Picture
from colorquant.compression import search
from colorquant.compression.encoder import Candidate
from colorquant.compression.goal import Quality
from colorquant.compression.original import Original
from colorquant.compression.palette_encoder import PaletteEncoder
from colorquant.options import MAX_COLORS
from colorquant.presets import PRESETS

_PALETTE_SIZES = (128, 64, 32, 16, 8, 4, 2)
# A smaller palette may move a few pixels by so much for each point under 100, which the score would hardly see.
_GAP_CAP, _LOCAL_PIXELS = 0.0012, 9
# Fewer colors only pay where λ is at its cap, or the palette is this share of the file.
_PALETTE_SHARE = 0.08
_NEAR_MISS = 1.0
# The seams between strips mask errors, so a sample scores about this much higher than its picture.
_ESTIMATE_PIXELS, _SAMPLE_OPTIMISM = 40_000, 3


class PaletteSearch:
    def __init__(self, original: Original, max_colors: int | None) -> None:
        self._original, self._settings = original, original.settings
        ceiling = max_colors or MAX_COLORS
        self._stats = pipeline.measure(original.source, self._settings.with_colors(ceiling))
        if self._stats.tiny:  # these are hardly dithered
            self._stats.thumbnails.clear()
        histogram = self._stats.histogram
        distinct = len(histogram) + bool(histogram.transparent)
        self.original_within_ceiling = max_colors is None or (histogram.exact and distinct <= ceiling)
        # An animation needs one index for "unchanged", unless it has a transparent one.
        if original.source.timing and not histogram.transparent and distinct > ceiling == MAX_COLORS:
            ceiling -= 1
        fewest = len(self._settings.fit.locked or ()) + 1
        self._counts = [ceiling, *(count for count in _PALETTE_SIZES if fewest <= count < min(ceiling, distinct))]

    def _fit(self, count: int) -> PaletteFit:
        return pipeline.choose_palette(self._stats, self._settings.with_colors(count))

    def for_score(self, quality: Quality) -> Candidate:
        """The smallest candidate that reaches the aim, or else the best."""
        budget = self._original.budget
        sample = self._original.sample(budget.sample_pixels)

        def attempt(fit: PaletteFit) -> tuple[Candidate, bool]:
            """The candidate, and whether fewer colors may pay."""
            encoder = PaletteEncoder(self._original, fit)
            candidate, capped = search.for_score(encoder, encoder.on(sample) if sample else None, quality, budget)
            small = self._original.area < budget.fewer_colors_under
            heavy = small and 4 * len(fit.colors) > _PALETTE_SHARE * candidate.size
            return candidate, quality.reached_by(candidate) and (heavy or (capped and (small or budget.exhaustive)))

        best, promising = attempt(self._fit(self._counts[0]))
        if quality.least - _NEAR_MISS < best.worst < quality.least and not budget.exhaustive:
            # All or nothing hangs on the last fraction of a point, which a longer fit may find.
            longer = self._settings.with_colors(self._counts[0]).with_preset(PRESETS["best"])
            second, _ = attempt(pipeline.choose_palette(self._stats._replace(thumbnails=[]), longer))
            return max(best, second, key=lambda candidate: candidate.worst)
        for count in self._counts[1:]:
            if not (promising and self._keeps_details(fit := self._fit(count), quality.aim)):
                break
            candidate, promising = attempt(fit)
            if not (quality.reached_by(candidate) and candidate.size < best.size):
                break
            best = candidate
        return best

    def _keeps_details(self, fit: PaletteFit, aim: float) -> bool:
        bins = self._stats.histogram.binned(4096)
        gaps = np.sqrt(fit.color_map.squared_gaps(bins.colors))
        visible = gaps * bins.weights / bins.counts > _GAP_CAP * (100 - aim)
        return bool(bins.counts[visible].sum() < _LOCAL_PIXELS)

    def for_size(self, max_size: int) -> Candidate:
        """The best-scoring candidate within `max_size`, or else the smallest."""
        tried: list[Candidate] = []
        for count in self._counts:
            latest = search.for_size(PaletteEncoder(self._original, self._fit(count)), max_size, self._original.budget)
            beaten = any(earlier.size <= max_size and earlier.score >= latest.score for earlier in tried)
            tried.append(latest)
            if beaten:
                break
        if fitting := [candidate for candidate in tried if candidate.size <= max_size]:
            return max(fitting, key=lambda candidate: candidate.score)
        return min(tried, key=lambda candidate: candidate.size)


def estimated_size(original: Original, quality: Quality, max_colors: int | None) -> float | None:
    """About what `for_score` would come to, from a small sample. None for a picture too small to be worth sampling."""
    sample = original.sample(_ESTIMATE_PIXELS, rows=64, columns=128)
    if sample is None:
        return None
    # The palette has to serve the whole picture, or the sample would come out far too well.
    pixels = next(original.source.frames())
    rows = Picture(pixels[:: max(1, min(pixels.size >> 18, len(pixels) >> 4))].copy())
    settings = sample.settings.with_colors(max_colors or MAX_COLORS)
    encoder = PaletteEncoder(sample, pipeline.choose_palette(pipeline.measure(rows, settings), settings))
    raised = quality._replace(aim=min(quality.aim + _SAMPLE_OPTIMISM, 100))
    candidate, _ = search.for_score(encoder, None, raised, settings.preset.search)
    return (candidate.size - 3 * (candidate.colors or 0)) * original.area / sample.area
