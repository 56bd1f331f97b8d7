"""Find, in a few trials, the setting of an encoder's dial that meets a score or a size."""

from typing import NamedTuple

from colorquant.compression.encoder import Candidate, Encoder
from colorquant.compression.goal import Quality
from colorquant.presets import SearchBudget

# Strips score a little higher than the picture that they are cut from.
_SAMPLE_DISCOUNT = 0.85
_FIRST_SHARE_OF_CAP = 0.6
_LONGEST_STEP = 8  # as a factor


class Point(NamedTuple):
    setting: float
    measure: float  # anything that rises with the setting


class Found(NamedTuple):
    candidate: Candidate
    capped: bool = False  # the cap stopped the search, not the score


def _error(score: float) -> float:
    """Undo the score's final power. What is left grows about in proportion to the dial."""
    return float(max(100 - score, 0) ** 1.6)


def _next_setting(tried: list[Point], goal: float) -> float:
    """Where the measure should reach `goal`: on the line through the two points around it, or else the last two."""
    last = tried[-1]
    below = max((point for point in tried if point.measure <= goal), default=None)
    above = min((point for point in tried if point.measure > goal), default=None)
    first, second = (below, above) if below and above else [Point(0, 0), *tried][-2:]
    rise, run = second.measure - first.measure, second.setting - first.setting
    if rise * run <= 0:
        return last.setting * (3 if last.measure <= goal else 0.3)
    on_the_line = first.setting + (goal - first.measure) * run / rise
    return min(max(on_the_line, last.setting / _LONGEST_STEP), last.setting * _LONGEST_STEP)


def _rehearse(sample: Encoder, goal: float, setting: float, cap: float) -> tuple[float, float | None]:
    """On a sample: the setting to start from, and how fast the error grows with it."""
    tried: list[Point] = []
    while len(tried) < 2 and all(setting != earlier.setting for earlier in tried):
        tried.append(Point(setting, _error(sample.at(setting).score)))
        setting = sample.dial.within(_next_setting(tried, _error(goal)), cap / _SAMPLE_DISCOUNT)
    first, last = tried[0], tried[-1]
    slope = (last.measure - first.measure) / (last.setting - first.setting) if len(tried) == 2 else 0
    return sample.dial.within(setting * _SAMPLE_DISCOUNT, cap), slope / _SAMPLE_DISCOUNT if slope > 0 else None


def _nearly_best(candidates: list[Candidate], quality: Quality, tolerance: float) -> Candidate:
    """The first, which is the smallest, to come near the best: the last fraction of a point can double a file."""
    best = max(candidates, key=quality.standing)
    enough = quality.aim if quality.reached_by(best) else quality.standing(best) - min(tolerance, 1)
    near = (one for one in candidates if quality.standing(one) >= enough and one.worst >= quality.least)
    return next(near, best)


def for_score(encoder: Encoder, sample: Encoder | None, quality: Quality, budget: SearchBudget) -> Found:
    """The candidate at the highest setting that reaches the aim, or else the best."""
    aim, dial, cap = quality.aim, encoder.dial, encoder.cap(quality.aim)
    if aim == 100:
        return Found(encoder.best_quality())
    goal = min(aim + budget.tolerance / 2, (aim + 100) / 2)  # the middle of what is near enough
    setting, slope = dial.within(_FIRST_SHARE_OF_CAP * cap, cap), None
    if sample:
        setting, slope = _rehearse(sample, goal, setting, cap)
    planned = budget.trials if sample else budget.trials + 1
    tried: list[Point] = []
    recent: list[Candidate] = []
    passed, passed_at = None, 0.0
    while True:
        candidate = encoder.at(setting)
        tried.append(Point(setting, _error(quality.standing(candidate))))
        recent = [*recent[-1:], candidate]
        if quality.reached_by(candidate) and setting > passed_at:
            passed, passed_at = candidate, setting
        if passed and (quality.standing(passed) <= 2 * goal - aim or passed_at == cap or len(tried) >= planned):
            return Found(passed, capped=passed_at == cap)
        if setting == dial.lowest and not passed:
            return Found(_nearly_best([*recent, encoder.best_quality()], quality, budget.tolerance))
        hint = [Point(setting / 2, tried[0].measure - slope * setting / 2)] if slope and len(tried) == 1 else []
        # Each miss past the planned trials aims further above, so that the search soon ends.
        safety = 0 if passed else max(0, len(tried) - planned) * (goal - aim)
        step = dial.lowest if len(tried) > planned + 2 else _next_setting(hint + tried, _error(goal + safety))
        setting = dial.within(step, cap)


def for_size(encoder: Encoder, max_size: int, budget: SearchBudget) -> Candidate:
    """The candidate at the lowest setting that fits, or else the one at the highest."""
    dial, slack = encoder.dial, budget.tolerance / 25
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
        if passed and (passed.size >= (1 - slack) * max_size or len(tried) > budget.trials + 3):
            return passed
        if setting == dial.highest and not passed:
            return candidate
        step = dial.highest if len(tried) > budget.trials + 5 else _next_setting(tried, (1 + slack / 2) / max_size)
        setting = dial.within(step)
