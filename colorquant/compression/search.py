"""Find, in a few trials, the setting of an encoder's dial that meets a size."""

import math

from colorquant.compression.encoder import Candidate, Encoder
from colorquant.compression.trials import Point, loss, next_setting
from colorquant.settings.presets import SearchBudget

_SIZE_POWER = 0.4  # the usual one, until two trials show this picture's
_EXTRA_TRIALS, _WELL_USED = 4, 0.85  # a file under that share of its budget is worth three times as many
_BYTES_POWER = 1.3  # bytes fall about as this power of the loss


def cost(candidate: Candidate) -> float:
    """Compares candidates whose scores are near each other. The lower would be smaller at the same score."""
    return round(math.log(candidate.size) + _BYTES_POWER * math.log(loss(candidate.score)), 6)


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
            return passed
        extra = _EXTRA_TRIALS * (1 if passed and passed.size > _WELL_USED * max_size else 3)
        if passed and (passed.size >= (1 - slack) * max_size or len(tried) > budget.trials + extra):
            return passed
        if setting == dial.highest and not passed:
            return candidate
        # On a plateau of the dial a size repeats, and only a longer step leaves it.
        repeats = len(tried) - len({point.measure for point in tried})
        step = next_setting(tried, (1 + slack / 2 * 3**repeats) / max_size, _SIZE_POWER)
        setting = dial.highest if not passed and len(tried) > budget.trials + 6 else dial.within(step)
