"""K-means as the textbooks give it (Lloyd, 1982), for points of any dimension.

It shows its steps. Pictures go through `engine`, which is checked against it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from colorquant.arrays import Array, Doubles
from colorquant.errors import ColorquantError
from colorquant.kernels import points as points_kernel
from colorquant.options import Distance
from colorquant.options.values import checked, one_of, whole_number

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_MAX_STEPS = 300
_SAMPLE = 8192  # with more points, the restarts compete on a sample of so many


def _summed(points: Doubles, centers: Doubles, term: Callable[[Doubles, Doubles], Doubles]) -> Doubles:
    """N×k sums over the dimensions, without an N×k×D array."""
    total = np.zeros((len(points), len(centers)))
    for ours, theirs in zip(points.T, centers.T, strict=True):
        total += term(ours[:, None], theirs)
    return total


def _squared(points: Doubles, centers: Doubles) -> Doubles:
    return _summed(points, centers, lambda a, b: (a - b) ** 2)


def _manhattan(points: Doubles, centers: Doubles) -> Doubles:
    return _summed(points, centers, lambda a, b: np.abs(a - b))


def lengths(points: Doubles) -> Doubles:
    norms: Doubles = np.sqrt((points * points).sum(axis=-1, keepdims=True))
    return norms


def _units(points: Doubles) -> Doubles:
    return points / np.maximum(lengths(points), 1e-300)


def _cosine(points: Doubles, centers: Doubles) -> Doubles:
    """1 − cos. The origin has no direction: it is at 0 from itself and at 1 from everything else."""
    both_zero = (lengths(points) == 0) & (lengths(centers) == 0).T
    distances: Doubles = np.maximum(1 - _summed(_units(points), _units(centers), np.multiply), 0) * ~both_zero
    return distances


def mean(points: Doubles, weights: Doubles) -> Doubles:
    center: Doubles = (points * weights[:, None]).sum(axis=0) / weights.sum()
    return center


def _median(points: Doubles, weights: Doubles) -> Doubles:
    order = np.argsort(points, axis=0, kind="stable")
    ordered, below = np.take_along_axis(points, order, axis=0), weights[order].cumsum(axis=0)
    columns, half = np.arange(points.shape[1]), below[-1] / 2
    middle: Doubles = (ordered[(below < half).sum(axis=0), columns] + ordered[(below <= half).sum(axis=0), columns]) / 2
    return middle


def _direction(points: Doubles, weights: Doubles) -> Doubles:
    return _units(mean(_units(points), weights))


# For each distance, the cost that is minimized and the center that minimizes it.
_RULES = {
    "euclidean": (_squared, mean),
    "sqeuclidean": (_squared, mean),
    "manhattan": (_manhattan, _median),
    "cosine": (_cosine, _direction),
}


@dataclass(frozen=True, eq=False)
class Step:
    """One assignment: the centers that it measured from, and the labels that it gave."""

    centers: Doubles
    points: Doubles = field(repr=False)
    distance: str = field(repr=False)

    @cached_property
    def labels(self) -> Array:
        """Worked out when asked for, since a long run on a photo would keep gigabytes of them."""
        nearest = _Assigner(self.points, self.distance)(self.centers)
        return _refilled(nearest, self.points, np.ones(len(nearest)), self.centers, self.distance, 0)

    @property
    def distances(self) -> Doubles:
        """N×k, from each point to each center."""
        costs = _RULES[self.distance][0](self.points, self.centers)
        return np.sqrt(costs) if self.distance == "euclidean" else costs


@dataclass(frozen=True, eq=False)
class KMeans:
    """`inertia` is the sum of squares for the Euclidean distances, and the sum of distances for the others."""

    centers: Doubles
    labels: Array
    inertia: float
    steps: list[Step] = field(repr=False)


def checked_points(points: Any, label: str = "points") -> Doubles:
    try:
        array = np.array(points)
        if array.dtype.kind not in "biufO":
            raise TypeError
        array = array.astype(float, order="C", copy=False)
    except (TypeError, ValueError, OverflowError):
        raise ColorquantError(f"{label} must be rows of numbers, all of one length") from None
    if array.ndim not in (1, 2) or not array.size:
        raise ColorquantError(f"{label} must be N×D and not empty, not of shape {array.shape}")
    if not (np.abs(array) < 1e150).all():
        raise ColorquantError(f"{label} must be finite: one is NaN, infinite or too large to square")
    return array.reshape(len(array), -1)


def kmeans(
    points: "ArrayLike",
    k: int,
    *,
    init: "Literal['k-means++', 'random'] | ArrayLike" = "k-means++",
    distance: Distance = "euclidean",
    seed: int = 0,
    restarts: int = 10,
) -> KMeans:
    """Cluster N×D points into `k` groups.

    Parameters
    ----------
    points
        Rows of numbers.
    k
        How many clusters to make.
    init
        "k-means++", "random" points, or k given centers.
    distance
        "euclidean", "sqeuclidean", "manhattan" or "cosine".
    seed, restarts
        Unless centers are given, the best of `restarts` seeded runs is returned. With over 8,192 points
        they run on a sample, and the best one goes on with all points.

    Returns
    -------
    KMeans. The last of its `steps` is the one that changed nothing.

    Examples
    --------
    >>> kmeans([(1, 1), (2, 1), (4, 3), (5, 4)], 2, init=[(1, 1), (2, 1)]).centers.tolist()
    [[1.5, 1.0], [4.5, 3.5]]
    """
    points = checked_points(points)
    k = checked("k", k, whole_number(1, len(points)))
    rule = checked("distance", distance, one_of(_RULES))
    random = np.random.default_rng(checked("seed", seed, whole_number(0)))
    weights = np.ones(len(points))
    if not isinstance(init, str):
        centers = checked_points(init, "init")
        if centers.shape != (k, points.shape[1]):
            raise ColorquantError(
                f"init must be {k} centers of {points.shape[1]} numbers, not of shape {centers.shape}"
            )
        return converge(points, weights, centers, rule)
    spread_out = checked("init", init, one_of(("k-means++", "random"))) == "k-means++"
    restarts = checked("restarts", restarts, whole_number(1))
    sample, sample_weights = sampled(points, max(_SAMPLE, 32 * k), random)
    best = best_run(sample, sample_weights, k, rule, restarts, random, spread_out)
    return best if sample is points else converge(points, weights, best.centers, rule)


def sampled(points: Doubles, size: int, random: np.random.Generator) -> tuple[Doubles, Doubles]:
    """At most `size` weighted points that stand for all. A lightweight coreset (Bachem et al., 2018).

    Far points are drawn more often, so that no small cluster is lost.
    """
    if len(points) <= size:
        return points, np.ones(len(points))
    costs = _squared(points, points.mean(axis=0, keepdims=True))[:, 0]
    odds = costs + (costs.mean() or 1)
    drawn = random.choice(len(points), size, p=odds / odds.sum())
    return points[drawn], odds.sum() / (size * odds[drawn])


def best_run(
    points: Doubles,
    weights: Doubles,
    k: int,
    distance: str,
    restarts: int,
    random: np.random.Generator,
    spread_out: bool = True,
) -> KMeans:
    starts = (
        _spread_out(points, weights, k, distance, random)
        if spread_out
        else points[random.choice(len(points), k, replace=False)]
        for _ in range(restarts)
    )
    return min((converge(points, weights, start, distance) for start in starts), key=lambda run: run.inertia)


def _spread_out(points: Doubles, weights: Doubles, k: int, distance: str, random: np.random.Generator) -> Doubles:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007): draw a few points by their cost, and keep the best."""
    cost_of = _RULES[distance][0]
    chosen = [random.integers(len(points))]
    costs = cost_of(points[chosen], points)[0] * weights
    while len(chosen) < k:
        drawn = random.choice(len(points), 2 + int(np.log(k)), p=costs / costs.sum() if costs.any() else None)
        trials = np.minimum(costs, cost_of(points[drawn], points) * weights)
        best = trials.sum(axis=1).argmin()
        chosen.append(drawn[best])
        costs = trials[best]
    return points[chosen]


class _Assigner:
    """Finds each point's nearest center. By the Euclidean distance, it skips the points that cannot have changed."""

    def __init__(self, points: Doubles, distance: str) -> None:
        self._points, self._cost_of = np.ascontiguousarray(points), _RULES[distance][0]
        self._labels, self._margins = np.zeros(len(points), np.intp), np.zeros(len(points))
        self._before: Doubles | None = None

    def __call__(self, centers: Doubles) -> Array:
        if self._cost_of is not _squared:
            nearest: Array = self._cost_of(self._points, centers).argmin(axis=1)
            return nearest
        moves = lengths(centers - (centers if self._before is None else self._before))[:, 0]
        drifts = (moves + moves.max()) * (1 + 1e-9)  # a little more, so that rounding hides no tie
        points_kernel.reassign(self._points, np.ascontiguousarray(centers.T), drifts, self._margins, self._labels)
        self._before = centers
        return self._labels.copy()


def _own_costs(points: Doubles, centers: Doubles, labels: Array, distance: str) -> Doubles:
    """From each point to the center of its label."""
    if (cost_of := _RULES[distance][0]) is _squared:
        offsets = points - centers.take(labels, axis=0)
        costs: Doubles = np.square(offsets.T, order="C").sum(axis=0)
        return costs
    return cost_of(points, centers)[np.arange(len(points)), labels]


def inertia_of(points: Doubles, centers: Doubles) -> float:
    return float(_own_costs(points, centers, _Assigner(points, "euclidean")(centers), "euclidean").sum())


def _refilled(labels: Array, points: Doubles, weights: Doubles, centers: Doubles, distance: str, fixed: int) -> Array:
    """Each empty cluster gets the costliest point that its own cluster can spare."""
    for empty in fixed + np.flatnonzero(np.bincount(labels, minlength=len(centers))[fixed:] == 0):
        costs = _own_costs(points, centers, labels, distance) * weights
        labels[np.where(np.bincount(labels)[labels] > 1, costs, -1).argmax()] = empty
    return labels


def _updated(centers: Doubles, points: Doubles, weights: Doubles, labels: Array, distance: str, fixed: int) -> Doubles:
    center_of, moved = _RULES[distance][1], centers.copy()
    if center_of is mean:
        sums = np.zeros((len(centers), points.shape[1] + 1))
        points_kernel.add_up(points, weights, labels, sums)
        moved[fixed:] = sums[fixed:, :-1] / sums[fixed:, -1:]
    else:
        for label in np.unique(labels[labels >= fixed]):
            moved[label] = center_of(points[labels == label], weights[labels == label])
    return moved


def converge(
    points: Doubles,
    weights: Doubles,
    centers: Doubles,
    distance: str,
    fixed: int = 0,
    max_steps: int = _MAX_STEPS,
) -> KMeans:
    """Assign and update until no label changes. The first `fixed` centers stay where they are."""
    assign = _Assigner(points, distance)
    steps: list[Step] = []
    before = np.zeros(0)
    while True:
        labels = _refilled(assign(centers), points, weights, centers, distance, fixed)
        steps.append(Step(centers, points, distance))
        if len(steps) == max_steps or np.array_equal(labels, before):
            return KMeans(
                centers, labels, float((_own_costs(points, centers, labels, distance) * weights).sum()), steps
            )
        centers, before = _updated(centers, points, weights, labels, distance, fixed), labels
