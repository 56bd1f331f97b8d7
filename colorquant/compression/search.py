"""Choose the size of the palette: the most colors allowed, then fewer for as long as that pays."""

from dataclasses import replace

import numpy as np

from colorquant.cluster.finder import Finder
from colorquant.color import PERCEPTUAL
from colorquant.compression import prices
from colorquant.compression.trials import Renderer, Subject, Trial
from colorquant.formats.sources import Picture
from colorquant.options import MAX_COLORS
from colorquant.scheme import Scheme, settle, survey

_PALETTE_SIZES = (128, 64, 32, 16, 8, 4, 2)
# One score for a whole picture hides local damage, the more so the more of the picture is flat. So the
# price, and the color error that a smaller palette may make, are capped: so much for each point under 100.
_PRICE_CAP, _FLAT_PRICE_CAP, _GAP_CAP, _LOCAL_PIXELS = 0.0007, 0.00022, 0.0012, 9
_UNSEEN_PRICE = 0.002  # under one level of 8-bit sRGB
_GIF_CAP_FACTOR = 3  # LZW has far fewer strings to choose from, so it takes up far less of a price
# Fewer colors only pay where the price is at its cap, or the palette is this share of the file.
_PALETTE_SHARE = 0.08
_NEAR_MISS = 1.0
_LARGE_PIXELS = 1 << 21  # from here one trial fewer is worth the percent that it might have saved
# The seams between strips mask errors, so a sample scores about this much higher than its picture.
_ESTIMATE_PIXELS, _SAMPLE_OPTIMISM = 40_000, 3


class Search:
    def __init__(self, subject: Subject) -> None:
        self._subject, self._options = subject, subject.options
        self._patience = prices.PATIENCE[subject.options.effort]
        if subject.area > _LARGE_PIXELS:
            self._patience = self._patience._replace(trials=max(1, self._patience.trials - 1))
        ceiling = self._options.colors if isinstance(self._options.colors, int) else MAX_COLORS
        self._seen = survey(subject.source, replace(self._options, colors=ceiling))
        if self._seen.tiny:  # these are hardly dithered
            self._seen.thumbnails.clear()
        distinct = len(self._seen.histogram) + bool(self._seen.histogram.clear)
        self.within_ceiling = self._options.colors is None or (self._seen.histogram.exact and distinct <= ceiling)
        # An animation needs one index for "unchanged", unless it has a clear one.
        if subject.source.timing and not self._seen.histogram.clear and distinct > ceiling == MAX_COLORS:
            ceiling -= 1
        fewest = len(self._options.lock or ()) + 1
        self._counts = [ceiling, *(count for count in _PALETTE_SIZES if fewest <= count < min(ceiling, distinct))]

    def _scheme(self, count: int) -> Scheme:
        return settle(self._seen, replace(self._options, colors=count))

    def for_quality(self, least: float, aim: float) -> Trial:
        """The smallest trial that reaches `aim`, or else the best."""
        effort, sample = self._options.effort, self._subject.sample(self._patience.sample_pixels)

        def attempt(scheme: Scheme) -> tuple[Trial, bool, bool]:
            """The trial, whether it reaches the aim, and whether fewer colors may pay."""
            target = _target(least, aim, scheme, self._subject.format)
            renderer = Renderer(self._subject, scheme, effort)
            trial, capped = prices.for_score(
                renderer, Renderer(sample, scheme, effort) if sample else None, target, self._patience
            )
            small = effort != "fast" and self._subject.area < 1 << 20
            heavy = small and 4 * len(scheme.colors) > _PALETTE_SHARE * trial.size
            return trial, target.standing(trial) >= aim, heavy or (capped and (small or effort == "best"))

        best, reached, promising = attempt(self._scheme(self._counts[0]))
        if least - _NEAR_MISS < best.worst < least and effort != "best":
            # All or nothing hangs on the last fraction of a point, which a longer fit may find.
            seen = self._seen._replace(thumbnails=[])
            second = attempt(settle(seen, replace(self._options, colors=self._counts[0], effort="best")))[0]
            return max(best, second, key=lambda trial: trial.worst)
        for count in self._counts[1:]:
            if not (reached and promising and self._keeps_details(scheme := self._scheme(count), aim)):
                break
            trial, reached, promising = attempt(scheme)
            if reached := reached and trial.size < best.size:
                best = trial
        return best

    def _keeps_details(self, scheme: Scheme, aim: float) -> bool:
        bins = self._seen.histogram.binned(4096)
        finder = Finder(scheme.colors, PERCEPTUAL)
        gaps = np.sqrt(((PERCEPTUAL.points(bins.colors) - finder.points[finder(bins.colors)]) ** 2).sum(axis=1))
        visible = gaps * bins.weights / bins.counts > _GAP_CAP * (100 - aim)
        return bool(bins.counts[visible].sum() < _LOCAL_PIXELS)

    def for_size(self, budget: int) -> Trial:
        """The best-scoring trial within `budget`, or else the smallest."""
        trials: list[Trial] = []
        for count in self._counts:
            renderer = Renderer(self._subject, self._scheme(count), self._options.effort)
            trials.append(prices.for_size(renderer, budget, self._patience))
            if any(earlier.size <= budget and earlier.score >= trials[-1].score for earlier in trials[:-1]):
                break
        fitting = [trial for trial in trials if trial.size <= budget]
        return max(fitting, key=lambda trial: trial.score) if fitting else min(trials, key=lambda trial: trial.size)


def estimated_size(subject: Subject, least: float, aim: float) -> float:
    """About what `for_quality` would come to, from a small sample. 0 for a picture too small to be worth sampling."""
    sample = subject.sample(_ESTIMATE_PIXELS, rows=64, columns=128)
    if sample is None:
        return 0
    # The palette has to serve the whole picture, or the sample would come out far too well.
    pixels = next(subject.source.frames())
    rows = Picture(pixels[:: max(1, min(pixels.size >> 18, len(pixels) >> 4))].copy())
    scheme = settle(survey(rows, sample.options), sample.options)
    target = _target(least, min(aim + _SAMPLE_OPTIMISM, 100), scheme, subject.format)
    trial, _ = prices.for_score(Renderer(sample, scheme, "fast"), None, target, prices.PATIENCE["fast"])
    return (trial.size - 3 * (trial.colors or 0)) * subject.area / sample.area


def _target(least: float, aim: float, scheme: Scheme, format: str) -> prices.Target:
    cap = _UNSEEN_PRICE + (100 - aim) * (_PRICE_CAP + (_FLAT_PRICE_CAP - _PRICE_CAP) * scheme.flat_share)
    return prices.Target(least, aim, cap * (_GIF_CAP_FACTOR if format == "gif" else 1))
