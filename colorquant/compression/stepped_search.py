"""Meet a score with a dial whose error has plateaus and cliffs, as that of JPEG, WebP and AVIF has."""

from colorquant.compression import trials
from colorquant.compression.encoder import Candidate, Encoder, SteppedEncoder
from colorquant.compression.goal import Quality
from colorquant.compression.trials import Point, loss, next_setting
from colorquant.settings.presets import SearchBudget

_SAMPLE_TRIALS, _NEAR = 6, 0.02  # on a sample, until the loss is within this share of its goal
_STEADY_NEAR = 0.15  # the same share, for a steady dial
_EXTRA_TRIALS = 2  # while the file that passed is far too good
_MOST_OVERDUE = 5  # misses past the planned trials, before the lowest setting is taken


def _solve(sample: Encoder, goal: float, setting: float, cap: float, factor: float = 1) -> float:
    """A setting that was tried and is near the goal, or on the good side of a cliff.

    `factor` is the picture's loss over the sample's.
    """
    tried: list[Point] = []
    while len(tried) < _SAMPLE_TRIALS and all(point.setting != setting for point in tried):
        tried.append(Point(setting, factor * loss(sample.at(setting).score)))
        if abs(tried[-1].measure - goal) < _NEAR * goal:
            break
        setting = sample.dial.within(next_setting(tried, goal, sample.dial.power, stepped=True), cap)
        if sample.dial.steady and abs(tried[-1].measure - goal) < _STEADY_NEAR * goal:
            return setting
    return min(tried, key=lambda point: max(goal - point.measure, 4 * (point.measure - goal))).setting


def _margin(aim: float, budget: SearchBudget) -> float:
    """To the middle of what is near enough."""
    return min(budget.tolerance, 100 - aim) / 2


def rehearsed_setting(sample: SteppedEncoder, aim: float, budget: SearchBudget) -> float:
    """Where the dial should meet `aim` on the whole picture."""
    return _solve(sample, loss(aim + _margin(aim, budget)), sample.start(aim), sample.cap(aim))


def _nearly_best(candidates: list[Candidate], quality: Quality, tolerance: float) -> Candidate:
    """The first, which is the smallest, to come near the best: the last fraction of a point can double a file."""
    best = max(candidates, key=quality.standing)
    enough = quality.aim if quality.reached_by(best) else quality.standing(best) - min(tolerance, 1)
    near = (one for one in candidates if quality.standing(one) >= enough and one.worst >= quality.least)
    return next(near, best)


def for_score(
    encoder: SteppedEncoder, sample: SteppedEncoder | None, quality: Quality, budget: SearchBudget
) -> Candidate:
    """The candidate at the highest setting that reaches the aim, or else the best."""
    aim, dial, cap = quality.aim, encoder.dial, encoder.dial.highest if quality.tight else encoder.cap(quality.aim)
    if aim == 100:
        return encoder.at(dial.lowest)
    margin = _margin(aim, budget)
    setting = rehearsed_setting(sample, aim, budget) if sample else dial.within(encoder.start(aim), cap)
    planned = budget.trials if sample else budget.trials + 1
    tried: list[Point] = []
    misses: list[Candidate] = []
    passed, passed_at = None, 0.0
    while True:
        candidate = encoder.at(setting)
        tried.append(Point(setting, loss(quality.standing(candidate))))
        if not quality.reached_by(candidate):
            misses = [*misses[-1:], candidate]
        elif setting > passed_at:
            passed, passed_at = candidate, setting
        if passed:
            excess = quality.standing(passed) - aim
            if passed_at == cap or trials.is_settled(tried, passed_at, excess, margin, planned, _EXTRA_TRIALS):
                return passed
        elif setting == dial.lowest:
            return _nearly_best(misses, quality, budget.tolerance)
        # Each miss past the planned trials aims further above, so that the search soon ends.
        overdue = 0 if passed else max(0, len(tried) - planned)
        goal = loss(aim + margin * (1 + overdue))
        step = next_setting(tried, goal, dial.power, stepped=True)
        if sample and len(tried) == 1:  # the sample knows where the cliffs are
            solved = _solve(sample, goal, setting, cap, tried[0].measure / loss(sample.at(setting).score))
            step = step if solved == setting else solved
        setting = dial.lowest if overdue > _MOST_OVERDUE else dial.within(step, cap)
