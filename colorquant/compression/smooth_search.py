"""Meet a score with a dial whose error rises smoothly, as that of a palette image does."""

from colorquant.compression import trials
from colorquant.compression.encoder import Candidate, Dial, Encoder
from colorquant.compression.goal import Quality
from colorquant.compression.trials import Point, are_apart, local_power, loss, next_setting
from colorquant.settings.presets import SearchBudget

_LEVELED_OFF = 0.2  # under this power, what error is left comes from elsewhere than the dial
_FAR = 1.25  # settings within this factor give much the same file
_STRAIN_POWER = 2  # local damage beyond that of a dither grows about as this power of the setting
_NEAR_STRAIN = 0.6  # from here, local damage leaves too little room for another trial to pay
_MOST_STRAIN = 4  # a later trial with more went over a cliff, as where two of a few colors merge
_USUAL_LOSS = 15  # under this, the tolerance shrinks with the loss, so that it stays the same share of the bytes
_MOST_TOLERANCE = 2  # whatever the effort: a point costs a photo some 5% of its bytes
_EXTRA_TRIALS = 4  # while the file that passed is far too good
_MOST_OVERDUE = 2  # misses past the planned trials, before the lowest setting is taken


def _foreseen_loss(sample_score: float) -> float:
    """A picture loses more than its sample, whose seams mask errors and which seldom has the worst spots."""
    lost = loss(sample_score)
    return lost * min(max(0.93 + 0.011 * lost, 1.05), 1.25)


def _is_out_of_reach(tried: list[Point], aim: float, dial: Dial) -> bool:
    """Whether the loss has leveled off short of `aim`. What the dial adds to it then falls as its square.

    Above the typical setting, a level stretch is only a plateau.
    """
    last, power = tried[-1], local_power(tried, _usual_power(aim))
    return last.setting <= dial.typical and power < _LEVELED_OFF and last.measure * (1 - max(power, 0) / 2) > loss(aim)


def _usual_power(aim: float) -> float:
    """The smaller the loss, the more of it comes from the limit on colors, which the dial does not move."""
    return min(max(loss(aim) / 36, 0.4), 0.9)


def _cap(setting: float, candidate: Candidate) -> float:
    """The highest setting that local damage allows, to judge by a candidate."""
    if candidate.strain >= _NEAR_STRAIN:
        return setting
    return float(f"{setting / max(candidate.strain, 0.01) ** (1 / _STRAIN_POWER):.4g}")


def _rehearse(sample: Encoder, aim: float, goal: float) -> float:
    """On a sample: the setting to start from."""
    dial = sample.dial
    setting = dial.within(sample.start(aim))
    tried: list[Point] = []
    while len(tried) < 2 and setting > dial.lowest and (not tried or are_apart(tried[-1].setting, setting, _FAR)):
        candidate = sample.at(setting)
        tried.append(Point(setting, _foreseen_loss(candidate.score)))
        setting = dial.within(min(next_setting(tried, goal, _usual_power(aim)), _cap(setting, candidate)))
    is_hopeless = bool(tried) and _is_out_of_reach(tried, aim, dial)
    return dial.lowest if is_hopeless or not are_apart(setting, dial.lowest, _FAR) else setting


def for_score(encoder: Encoder, sample: Encoder | None, quality: Quality, budget: SearchBudget) -> Candidate:
    """The candidate at the highest setting that the aim and local damage allow, or else the best."""
    aim, dial = quality.aim, encoder.dial
    margin = min(budget.tolerance, _MOST_TOLERANCE) * min(loss(aim) / _USUAL_LOSS, 1) / 2
    setting = _rehearse(sample, aim, loss(aim + margin)) if sample else dial.within(encoder.start(aim))
    planned = budget.trials if sample else budget.trials + 1
    tried: list[Point] = []
    best: Candidate | None = None
    passed, passed_at, cap = None, 0.0, dial.highest
    while True:
        candidate = encoder.at(setting)
        tried.append(Point(setting, loss(quality.standing(candidate))))
        if passed and candidate.strain > _MOST_STRAIN:
            return passed
        if quality.reached_by(candidate) and setting > passed_at:
            passed, passed_at, cap = candidate, setting, min(_cap(setting, candidate), dial.highest)
        if passed:
            excess = quality.standing(passed) - aim
            if passed_at == cap or trials.is_settled(tried, passed_at, excess, margin, planned, _EXTRA_TRIALS):
                return passed
        else:
            best = max(best or candidate, candidate, key=quality.standing)
            if setting == dial.lowest:
                return best
        # Each trial past the planned ones aims further above, so that the search soon ends.
        overdue = max(0, len(tried) - planned)
        if not passed and (overdue > _MOST_OVERDUE or _is_out_of_reach(tried, aim, dial)):
            setting = dial.lowest
        else:
            setting = dial.within(next_setting(tried, loss(aim + margin * (1 + overdue)), _usual_power(aim)), cap)
