"""Find, in a few trials, the palette size and price that meet a score or a budget."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from colorquant.cluster.finder import Finder
from colorquant.color import PERCEPTUAL
from colorquant.compression.trials import Renderer, Subject, Trial
from colorquant.options import MAX_COLORS
from colorquant.scheme import Scheme, settle, survey


class Patience(NamedTuple):
    trials: int  # on the whole picture; more only while none is good enough
    tolerance: float  # how far above the aim is near enough
    sample_pixels: int


PATIENCE = {
    "fast": Patience(1, 2.0, 60_000),
    "normal": Patience(3, 0.7, 90_000),
    "best": Patience(5, 0.15, 120_000),
}
_PALETTE_SIZES = (128, 64, 32, 16, 8, 4, 2)
_LEAST_PRICE, _MOST_PRICE = 0.0002, 0.25
# One score for a whole picture hides local damage, the more so the more of the picture is flat. So the
# price, and the color error that a smaller palette may make, are capped: so much for each point under 100.
_PRICE_CAP, _FLAT_PRICE_CAP, _GAP_CAP, _LOCAL_PIXELS = 0.0007, 0.0004, 0.0012, 9
# Fewer colors only pay where the price is at its cap, or the palette is this share of the file.
_PALETTE_SHARE = 0.08


def _error(score: float) -> float:
    """Undo the score's final power. What is left grows about in proportion to the price."""
    return float(max(100 - score, 0) ** 1.6)


def _next_price(tried: list[tuple[float, float]], goal: float) -> float:
    """Where a measure that rises with the price should reach `goal`, from the prices and measures so far."""
    below = max((point for point in tried if point[1] <= goal), default=None)
    above = min((point for point in tried if point[1] > goal), default=None)
    (first, low), (second, high) = (
        (below, above) if below and above else (tried * 2)[-2:] if len(tried) > 1 else ((0, 0), tried[0])
    )
    price = tried[-1][0]
    if (high - low) * (second - first) <= 0:
        return price * (2 if tried[-1][1] <= goal else 0.5)
    return min(max(first + (goal - low) * (second - first) / (high - low), price / 8), price * 8)


class Search:
    def __init__(self, subject: Subject) -> None:
        self.subject, self._options = subject, subject.options
        self._patience = PATIENCE[subject.options.effort]
        self._sample = subject.sample(self._patience.sample_pixels)
        ceiling = self._options.colors if isinstance(self._options.colors, int) else MAX_COLORS
        self._seen = survey(subject.source, replace(self._options, colors=ceiling))
        distinct = len(self._seen.histogram) + bool(self._seen.histogram.clear)
        self.within_ceiling = self._options.colors is None or (self._seen.histogram.exact and distinct <= ceiling)
        # An animation needs one index for "unchanged", unless it has a clear one.
        if subject.source.timing and not self._seen.histogram.clear and distinct > ceiling == MAX_COLORS:
            ceiling -= 1
        fewest = len(self._options.lock or ()) + 1
        self._counts = [
            ceiling,
            *(count for count in _PALETTE_SIZES if fewest <= count < min(ceiling, distinct)),
        ]
        self._schemes: dict[int, Scheme] = {}

    def _renderer(self, count: int, subject: Subject) -> Renderer:
        if count not in self._schemes:
            self._schemes[count] = settle(self._seen, replace(self._options, colors=count))
        return Renderer(subject, self._schemes[count], self._options.effort)

    def for_quality(self, least: float, aim: float, hopeless: float = math.inf) -> Trial | None:
        """The smallest trial that reaches `aim`, or else the best. None if it is bound to be over `hopeless` bytes."""

        def standing(trial: Trial) -> float:
            return min(trial.score, trial.worst + aim - least)

        best, capped = None, False
        for count in self._counts:
            renderer = self._renderer(count, self.subject)
            if best and not self._keeps_details(renderer.scheme, aim):
                break
            cap = max(
                _LEAST_PRICE,
                (100 - aim) * (_PRICE_CAP + (_FLAT_PRICE_CAP - _PRICE_CAP) * renderer.scheme.flat_share),
            )
            goal = min(aim + self._patience.tolerance / 2, (aim + 100) / 2)
            price, slope = max(_LEAST_PRICE, cap / 2), None
            if self._sample:
                trial, price, slope = self._rehearse(self._renderer(count, self._sample), goal, price, cap)
                if not best and trial.size * self.subject.area / self._sample.area > hopeless:
                    return None
            trial, capped = self._reach(renderer, standing, aim, goal, price, cap, slope)
            if best and (standing(trial) < aim or trial.size >= best.size):
                break
            best = trial
            if standing(best) < aim or not self._fewer_may_pay(best, capped):
                break
        return best

    def _fewer_may_pay(self, trial: Trial, capped: bool) -> bool:
        if self._options.effort == "fast":
            return False
        small_codes = self.subject.format == "gif" and self._options.effort == "best"
        return (
            capped
            or small_codes
            or (self.subject.area < 1 << 20 and 4 * (trial.colors or 0) > _PALETTE_SHARE * trial.size)
        )

    def _keeps_details(self, scheme: Scheme, aim: float) -> bool:
        bins = self._seen.histogram.binned(4096)
        finder = Finder(scheme.colors, PERCEPTUAL)
        gaps = np.sqrt(((PERCEPTUAL.points(bins.colors) - finder.points[finder(bins.colors)]) ** 2).sum(axis=1))
        visible = gaps * bins.weights / bins.counts > _GAP_CAP * (100 - aim)
        return bool(bins.counts[visible].sum() < _LOCAL_PIXELS)

    @staticmethod
    def _rehearse(renderer: Renderer, goal: float, price: float, cap: float) -> tuple[Trial, float, float | None]:
        """On the sample: its last trial, the price to start from, and how fast the error grows with it."""
        tried: list[tuple[float, float]] = []
        while len(tried) < 2 and all(price != earlier for earlier, _ in tried):
            trial = renderer.at(price)
            tried.append((price, _error(trial.score)))
            price = min(max(_next_price(tried, _error(goal)), _LEAST_PRICE), cap)
        slope = (tried[-1][1] - tried[0][1]) / (tried[-1][0] - tried[0][0]) if len(tried) == 2 else 0
        return trial, price, slope if slope > 0 else None

    def _reach(
        self,
        renderer: Renderer,
        standing: Callable[[Trial], float],
        aim: float,
        goal: float,
        price: float,
        cap: float,
        slope: float | None,
    ) -> tuple[Trial, bool]:
        """The trial at the highest price that reaches `aim`, or else the best; and whether that price is the cap."""
        tried: list[tuple[float, float]] = []
        passed: tuple[float, Trial] | None = None
        patience = self._patience.trials + (slope is None)
        while aim < 100:
            trial = renderer.at(price)
            if standing(trial) >= aim and (passed is None or price > passed[0]):
                passed = price, trial
            tried.append((price, _error(standing(trial))))
            if passed and (standing(passed[1]) <= 2 * goal - aim or passed[0] == cap or len(tried) >= patience):
                return passed[1], passed[0] == cap
            if price == _LEAST_PRICE and not passed:
                break
            hint = [(price / 2, tried[0][1] - slope * price / 2)] if slope and len(tried) == 1 else []
            # Each miss past the planned trials aims further above, so that the search soon ends.
            safety = 0 if passed else max(0, len(tried) + 1 - patience) * (goal - aim)
            step = _next_price(hint + tried, _error(goal + safety))
            price = _LEAST_PRICE if len(tried) > patience + 2 else min(max(step, _LEAST_PRICE), cap)
        fullest = renderer.unthrifty()
        return (trial if tried and standing(trial) > standing(fullest) else fullest), False

    def for_size(self, budget: int) -> Trial:
        """The best-scoring trial within `budget`, or else the smallest."""
        best = smallest = None
        for count in self._counts:
            trial = self._fit(self._renderer(count, self.subject), budget)
            if trial.size > budget:
                smallest = min(smallest or trial, trial, key=lambda each: each.size)
            elif best and trial.score <= best.score:
                break
            else:
                best = trial
        assert best or smallest
        return best or smallest  # type: ignore[return-value]

    def _fit(self, renderer: Renderer, budget: int) -> Trial:
        tried: list[tuple[float, float]] = []
        passed: tuple[float, Trial] | None = None
        price, slack = 0.006, self._patience.tolerance / 25
        while True:
            trial = renderer.at(price)
            if trial.size <= budget and (passed is None or price < passed[0]):
                passed = price, trial
            tried.append((price, 1 / trial.size))
            if passed and passed[0] == _LEAST_PRICE:
                fullest = renderer.unthrifty()
                return fullest if fullest.size <= budget and fullest.score >= passed[1].score else passed[1]
            if passed and (passed[1].size >= (1 - slack) * budget or len(tried) > self._patience.trials + 3):
                return passed[1]
            if price == _MOST_PRICE and not passed:
                return trial
            step = (
                _MOST_PRICE if len(tried) > self._patience.trials + 5 else _next_price(tried, (1 + slack / 2) / budget)
            )
            price = min(max(step, _LEAST_PRICE), _MOST_PRICE)
