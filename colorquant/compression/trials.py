"""From the settings of a dial that were tried, the next one to try.

Near any setting, both the error and the size go about as a power of it. So each trial lies on a straight line,
on log-log axes, through two earlier ones.
"""

import math
from typing import NamedTuple

_LEAST_POWER, _MOST_POWER = 0.1, 1.5
_LEAST_SPREAD, _LONGEST_STEP = 1.12, 6  # as factors. Settings closer than the first show only noise
_WASTEFUL_MARGINS = 6  # so far above the aim, a file can be a third too large, which is worth more trials


class Point(NamedTuple):
    setting: float
    measure: float  # anything positive that rises with the setting


def loss(score: float) -> float:
    return max(100 - score, 0.01)


def are_apart(first: float, second: float, factor: float = _LEAST_SPREAD) -> bool:
    return max(first, second) > factor * min(first, second)


def _power(first: Point, second: Point) -> float:
    return math.log(second.measure / first.measure) / math.log(second.setting / first.setting)


def local_power(tried: list[Point], usual: float) -> float:
    """At the last point."""
    other = next((point for point in reversed(tried) if are_apart(point.setting, tried[-1].setting)), None)
    return usual if other is None else _power(other, tried[-1])


def next_setting(tried: list[Point], goal: float, usual_power: float, stepped: bool = False) -> float:
    """Where the measure should reach `goal`: between the two points around it, or else on from the last."""
    below = max((point for point in tried if point.measure <= goal), default=None)
    above = min((point for point in tried if point.measure > goal), default=None)
    if below and above and below.setting < above.setting:
        start, power = below, _power(below, above)
    elif stepped:
        start, power = tried[-1], usual_power
    else:
        start, power = tried[-1], min(max(local_power(tried, usual_power), _LEAST_POWER), _MOST_POWER)
    step = min(max((goal / start.measure) ** (1 / power), 1 / _LONGEST_STEP), _LONGEST_STEP)
    return float(f"{start.setting * step:.4g}")  # or the last digit of a logarithm could differ between machines


def is_settled(tried: list[Point], passed_at: float, excess: float, margin: float, planned: int, extra: int) -> bool:
    """Whether to stop at a setting that scores `excess` above the aim."""
    cornered = any(passed_at < point.setting < _LEAST_SPREAD * passed_at for point in tried)
    allowed = planned + extra if excess > _WASTEFUL_MARGINS * margin and not cornered else planned
    return excess <= 2 * margin or len(tried) >= allowed
