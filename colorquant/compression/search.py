"""Find, in a few trials, the setting of an encoder's dial that meets a score or a size.

Near any setting, both the error and the size go about as a power of it. So each trial lies on a straight line,
on log-log axes, through two earlier ones.
"""

import math
from functools import cache
from typing import NamedTuple

from colorquant.compression.encoder import Candidate, Encoder
from colorquant.compression.goal import Quality
from colorquant.presets import SearchBudget

_SIZE_POWER = 0.4  # the usual one, until two trials show this picture's
_LEAST_POWER, _MOST_POWER = 0.1, 1.5
_LEVELED_OFF = 0.2  # under this power, what error is left comes from elsewhere than the dial
_LEAST_SPREAD, _LONGEST_STEP = 1.12, 6  # as factors. Settings closer than the first show only noise
_STEPPED_TRIALS, _NEAR = 6, 0.02  # on a sample, until the loss is within this share of its goal
_WASTEFUL_MARGINS = 6  # so far above the aim, a file can be a third too large, which is worth more trials
_MOSAIC_FACTOR = 1.11  # a picture's loss over its mosaic's, until a trial shows it
_BYTES_POWER = 1.3  # bytes fall about as this power of the loss


class Point(NamedTuple):
    setting: float
    measure: float  # anything positive that rises with the setting


def _loss(score: float) -> float:
    return max(100 - score, 0.01)


def _foreseen_loss(sample_score: float) -> float:
    """A picture loses more than its sample, whose seams mask errors and which seldom has the worst spots."""
    loss = _loss(sample_score)
    return loss * min(max(0.93 + 0.011 * loss, 1.05), 1.25)


def _power(first: Point, second: Point) -> float:
    return math.log(second.measure / first.measure) / math.log(second.setting / first.setting)


def _are_apart(first: Point, second: Point) -> bool:
    return max(first.setting, second.setting) > _LEAST_SPREAD * min(first.setting, second.setting)


def _local_power(tried: list[Point], usual: float) -> float:
    """At the last point."""
    other = next((point for point in reversed(tried) if _are_apart(point, tried[-1])), None)
    return usual if other is None else _power(other, tried[-1])


def _next_setting(tried: list[Point], goal: float, usual_power: float, stepped: bool = False) -> float:
    """Where the measure should reach `goal`: between the two points around it, or else on from the last."""
    below = max((point for point in tried if point.measure <= goal), default=None)
    above = min((point for point in tried if point.measure > goal), default=None)
    if below and above and below.setting < above.setting:
        start, power = below, _power(below, above)
    elif stepped:
        start, power = tried[-1], usual_power
    else:
        start, power = tried[-1], min(max(_local_power(tried, usual_power), _LEAST_POWER), _MOST_POWER)
    step = min(max((goal / start.measure) ** (1 / power), 1 / _LONGEST_STEP), _LONGEST_STEP)
    return float(f"{start.setting * step:.4g}")  # or the last digit of a logarithm could differ between machines


def _is_out_of_reach(tried: list[Point], goal: float, usual_power: float) -> bool:
    """Whether the loss has leveled off above `goal`. What the dial adds to it then falls as its square."""
    power = _local_power(tried, usual_power)
    return power < _LEVELED_OFF and tried[-1].measure * (1 - max(power, 0) / 2) > goal


def _rehearse(sample: Encoder, goal: float, setting: float, cap: float) -> tuple[float, list[Point]]:
    """On a sample: the setting to start from, and the losses that the whole picture should have."""
    tried: list[Point] = []
    while len(tried) < 2 and (not tried or _are_apart(tried[-1], Point(setting, goal))):
        tried.append(Point(setting, _foreseen_loss(sample.at(setting).score)))
        setting = sample.dial.within(_next_setting(tried, goal, sample.dial.power), cap)
    return setting, tried


def _solve(sample: Encoder, goal: float, setting: float, cap: float, factor: float = _MOSAIC_FACTOR) -> float:
    """For a stepped dial: a setting that was tried and is near the goal, or on the good side of a cliff.

    `factor` is the picture's loss over the sample's.
    """
    tried: list[Point] = []
    while len(tried) < _STEPPED_TRIALS and all(point.setting != setting for point in tried):
        tried.append(Point(setting, factor * _loss(sample.at(setting).score)))
        if abs(tried[-1].measure - goal) < _NEAR * goal:
            break
        setting = sample.dial.within(_next_setting(tried, goal, sample.dial.power, stepped=True), cap)
    return min(tried, key=lambda point: max(goal - point.measure, 4 * (point.measure - goal))).setting


def _margin(aim: float, budget: SearchBudget) -> float:
    """To the middle of what is near enough."""
    return min(budget.tolerance, 100 - aim) / 2


def rehearsed_setting(sample: Encoder, aim: float, budget: SearchBudget) -> float:
    """Where a stepped dial should meet `aim` on the whole picture."""
    return _solve(sample, _loss(aim + _margin(aim, budget)), sample.start(aim), sample.cap(aim))


def cost(candidate: Candidate, most_score: float = 100) -> float:
    """Compares candidates whose scores are near each other. The lower would be smaller at the same score."""
    return round(math.log(candidate.size) + _BYTES_POWER * math.log(_loss(min(candidate.score, most_score))), 6)


def _nearly_best(candidates: list[Candidate], quality: Quality, tolerance: float) -> Candidate:
    """The first, which is the smallest, to come near the best: the last fraction of a point can double a file."""
    best = max(candidates, key=quality.standing)
    enough = quality.aim if quality.reached_by(best) else quality.standing(best) - min(tolerance, 1)
    near = (one for one in candidates if quality.standing(one) >= enough and one.worst >= quality.least)
    return next(near, best)


def for_score(encoder: Encoder, sample: Encoder | None, quality: Quality, budget: SearchBudget) -> Candidate:
    """The candidate at the highest setting that reaches the aim, or else the best."""
    aim, dial, cap = quality.aim, encoder.dial, encoder.cap(quality.aim)
    if aim == 100:
        return encoder.best_quality()
    best_quality = cache(encoder.best_quality)
    margin = _margin(aim, budget)
    setting, power = dial.within(encoder.start(aim), cap), dial.power
    if sample and dial.stepped:
        setting = rehearsed_setting(sample, aim, budget)
    elif sample:
        setting, foreseen = _rehearse(sample, _loss(aim + margin), setting, cap)
        power = _local_power(foreseen, power)
        if _is_out_of_reach(foreseen, _loss(aim), power):
            if _loss(best_quality().score) < foreseen[-1].measure - 1:
                return best_quality()
            setting = foreseen[-1].setting
    planned = budget.trials if sample else budget.trials + 1
    tried: list[Point] = []
    misses: list[Candidate] = []
    passed, passed_at = None, 0.0
    while True:
        candidate = encoder.at(setting)
        tried.append(Point(setting, _loss(quality.standing(candidate))))
        if not quality.reached_by(candidate):
            misses = [*misses[-1:], candidate]
        elif setting > passed_at:
            passed, passed_at = candidate, setting
        if passed:
            excess = quality.standing(passed) - aim
            cornered = any(passed_at < point.setting < _LEAST_SPREAD * passed_at for point in tried)
            allowed = planned + 2 if excess > _WASTEFUL_MARGINS * margin and not cornered else planned
            if excess <= 2 * margin or passed_at == cap or len(tried) >= allowed:
                return passed
        leveled_off = not dial.stepped and _is_out_of_reach(tried, _loss(aim), power)
        if not passed and (setting == dial.lowest or leveled_off):
            return _nearly_best([*misses, best_quality()], quality, budget.tolerance)
        # Each miss past the planned trials aims further above, so that the search soon ends.
        overdue = 0 if passed else max(0, len(tried) - planned)
        goal = _loss(aim + margin * (1 + overdue))
        step = _next_setting(tried, goal, power, dial.stepped)
        if sample and dial.stepped and len(tried) == 1:  # the sample knows where the cliffs are
            solved = _solve(sample, goal, setting, cap, tried[0].measure / _loss(sample.at(setting).score))
            step = step if solved == setting else solved
        setting = dial.lowest if overdue > (5 if dial.stepped else 2) else dial.within(step, cap)


def for_size(encoder: Encoder, max_size: int, budget: SearchBudget) -> Candidate:
    """The candidate at the lowest setting that fits, or else the one at the highest."""
    dial, slack = encoder.dial, min(budget.tolerance, 2) / 30
    setting = dial.typical
    tried: list[Point] = []
    passed, passed_at = None, dial.highest
    while True:
        candidate = encoder.at(setting)
        tried.append(Point(setting, 1 / candidate.size))
        if candidate.size <= max_size and (passed is None or setting < passed_at):
            passed, passed_at = candidate, setting
        if passed and passed_at == dial.lowest:
            fullest = encoder.best_quality()
            return fullest if fullest.size <= max_size and fullest.score >= passed.score else passed
        if passed and (passed.size >= (1 - slack) * max_size or len(tried) > budget.trials + 4):
            return passed
        if setting == dial.highest and not passed:
            return candidate
        step = _next_setting(tried, (1 + slack / 2) / max_size, _SIZE_POWER)
        setting = dial.highest if len(tried) > budget.trials + 6 else dial.within(step)
