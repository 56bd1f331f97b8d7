"""Meet a score with a dial whose error rises smoothly, as that of a palette image does."""

from functools import cache

from colorquant.compression import trials
from colorquant.compression.encoder import Candidate, Encoder
from colorquant.compression.goal import Quality
from colorquant.compression.trials import Point, local_power, loss, next_setting
from colorquant.presets import SearchBudget

_LEVELED_OFF = 0.2  # under this power, what error is left comes from elsewhere than the dial
_MOST_OVERDUE = 2  # misses past the planned trials, before the lowest setting is taken


def _foreseen_loss(sample_score: float) -> float:
    """A picture loses more than its sample, whose seams mask errors and which seldom has the worst spots."""
    lost = loss(sample_score)
    return lost * min(max(0.93 + 0.011 * lost, 1.05), 1.25)


def _is_out_of_reach(tried: list[Point], goal: float, usual_power: float) -> bool:
    """Whether the loss has leveled off above `goal`. What the dial adds to it then falls as its square."""
    power = local_power(tried, usual_power)
    return power < _LEVELED_OFF and tried[-1].measure * (1 - max(power, 0) / 2) > goal


def _rehearse(sample: Encoder, goal: float, setting: float, cap: float) -> tuple[float, list[Point]]:
    """On a sample: the setting to start from, and the losses that the whole picture should have."""
    tried: list[Point] = []
    while len(tried) < 2 and (not tried or trials.are_apart(tried[-1].setting, setting)):
        tried.append(Point(setting, _foreseen_loss(sample.at(setting).score)))
        setting = sample.dial.within(next_setting(tried, goal, sample.dial.power), cap)
    return setting, tried


def for_score(encoder: Encoder, sample: Encoder | None, quality: Quality, budget: SearchBudget) -> Candidate:
    """The candidate at the highest setting that reaches the aim, or else the best."""
    aim, dial, cap = quality.aim, encoder.dial, encoder.cap(quality.aim)
    if aim == 100:
        return encoder.best_quality()
    best_quality = cache(encoder.best_quality)
    margin = trials.margin(aim, budget)
    setting, power = dial.within(encoder.start(aim), cap), dial.power
    if sample:
        setting, foreseen = _rehearse(sample, loss(aim + margin), setting, cap)
        power = local_power(foreseen, power)
        if _is_out_of_reach(foreseen, loss(aim), power):
            if loss(best_quality().score) < foreseen[-1].measure - 1:
                return best_quality()
            setting = foreseen[-1].setting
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
            if passed_at == cap or trials.is_settled(tried, passed_at, excess, margin, planned):
                return passed
        elif setting == dial.lowest or _is_out_of_reach(tried, loss(aim), power):
            return trials.nearly_best([*misses, best_quality()], quality, budget.tolerance)
        # Each miss past the planned trials aims further above, so that the search soon ends.
        overdue = 0 if passed else max(0, len(tried) - planned)
        step = next_setting(tried, loss(aim + margin * (1 + overdue)), power)
        setting = dial.lowest if overdue > _MOST_OVERDUE else dial.within(step, cap)
