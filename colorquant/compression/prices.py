"""Find, in a few trials, the price at which one palette meets a score or a budget."""

from collections.abc import Callable
from typing import NamedTuple

from colorquant.compression.trials import Renderer, Trial

LEAST_PRICE, MOST_PRICE = 0.0005, 0.25
# Strips score a little higher than the picture that they are cut from.
_SAMPLE_DISCOUNT = 0.85

Points = list[tuple[float, float]]


class Patience(NamedTuple):
    trials: int  # on the whole picture; more only while none is good enough
    tolerance: float  # how far above the aim is near enough
    sample_pixels: int


PATIENCE = {"fast": Patience(1, 3.0, 40_000), "normal": Patience(3, 0.8, 60_000), "best": Patience(5, 0.15, 120_000)}


class Target(NamedTuple):
    least: float  # for the worst frame
    aim: float  # for the mean
    cap: float  # on the price

    def standing(self, trial: Trial) -> float:
        return min(trial.score, trial.worst + self.aim - self.least)


def _error(score: float) -> float:
    """Undo the score's final power. What is left grows about in proportion to the price."""
    return float(max(100 - score, 0) ** 1.6)


def _next_price(tried: Points, goal: float) -> float:
    """Where a measure that rises with the price should reach `goal`, from the prices and measures so far."""
    price, measure = tried[-1]
    below = max((point for point in tried if point[1] <= goal), default=None)
    above = min((point for point in tried if point[1] > goal), default=None)
    (first, low), (second, high) = (below, above) if below and above else [(0.0, 0.0), *tried][-2:]
    if (high - low) * (second - first) <= 0:
        return price * (3 if measure <= goal else 0.3)
    return min(max(first + (goal - low) * (second - first) / (high - low), price / 8), price * 8)


def _within(price: float, cap: float) -> float:
    return min(max(price, LEAST_PRICE), cap)


def _rehearse(at: Callable[[float], Trial], goal: float, price: float, cap: float) -> tuple[float, float | None]:
    """On a sample: the price to start from, and how fast the error grows with it."""
    tried: Points = []
    while len(tried) < 2 and all(price != earlier for earlier, _ in tried):
        tried.append((price, _error(at(price).score)))
        price = _within(_next_price(tried, _error(goal)), cap / _SAMPLE_DISCOUNT)
    slope = (tried[-1][1] - tried[0][1]) / (tried[-1][0] - tried[0][0]) if len(tried) == 2 else 0
    return _within(price * _SAMPLE_DISCOUNT, cap), slope / _SAMPLE_DISCOUNT if slope > 0 else None


def _nearly_best(trials: list[Trial], target: Target, tolerance: float) -> Trial:
    """The first, which is the smallest, to come near the best: the last fraction of a point can double a file."""
    best = max(trials, key=target.standing)
    enough = target.aim if target.standing(best) >= target.aim else target.standing(best) - min(tolerance, 1)
    return next((trial for trial in trials if target.standing(trial) >= enough and trial.worst >= target.least), best)


def for_score(renderer: Renderer, sample: Renderer | None, target: Target, patience: Patience) -> tuple[Trial, bool]:
    """The trial at the highest price that reaches the aim, or else the best; and whether that price is the cap."""
    aim, cap = target.aim, target.cap
    goal = min(aim + patience.tolerance / 2, (aim + 100) / 2)
    if aim == 100:
        return renderer.unthrifty(), False
    price, slope = _within(0.6 * cap, cap), None
    if sample:
        price, slope = _rehearse(sample.at, goal, price, cap)
    planned = patience.trials + (sample is None)
    tried: Points = []
    passed: tuple[float, Trial] | None = None
    misses: list[Trial] = []
    while True:
        trial = renderer.at(price)
        tried.append((price, _error(target.standing(trial))))
        misses = [*misses[-1:], trial]
        if target.standing(trial) >= aim and (passed is None or price > passed[0]):
            passed = price, trial
        if passed and (target.standing(passed[1]) <= 2 * goal - aim or passed[0] == cap or len(tried) >= planned):
            return passed[1], passed[0] == cap
        if price == LEAST_PRICE and not passed:
            return _nearly_best([*misses, renderer.unthrifty()], target, patience.tolerance), False
        hint = [(price / 2, tried[0][1] - slope * price / 2)] if slope and len(tried) == 1 else []
        # Each miss past the planned trials aims further above, so that the search soon ends.
        safety = 0 if passed else max(0, len(tried) - planned) * (goal - aim)
        step = LEAST_PRICE if len(tried) > planned + 2 else _next_price(hint + tried, _error(goal + safety))
        price = _within(step, cap)


def for_size(renderer: Renderer, budget: int, patience: Patience) -> Trial:
    """The trial at the lowest price that fits the budget, or else the one at the highest price."""
    tried: Points = []
    passed: tuple[float, Trial] | None = None
    price, slack = 0.006, patience.tolerance / 25
    while True:
        trial = renderer.at(price)
        tried.append((price, 1 / trial.size))
        if trial.size <= budget and (passed is None or price < passed[0]):
            passed = price, trial
        if passed and passed[0] == LEAST_PRICE:
            fullest = renderer.unthrifty()
            return fullest if fullest.size <= budget and fullest.score >= passed[1].score else passed[1]
        if passed and (passed[1].size >= (1 - slack) * budget or len(tried) > patience.trials + 3):
            return passed[1]
        if price == MOST_PRICE and not passed:
            return trial
        step = MOST_PRICE if len(tried) > patience.trials + 5 else _next_price(tried, (1 + slack / 2) / budget)
        price = _within(step, MOST_PRICE)
