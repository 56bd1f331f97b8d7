"""K-means as the textbooks give it (Lloyd, 1982), for points of any dimension.

It is written to be read and to show its steps. Pixels go through `engine`, which is checked against it.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from colorquant.arrays import Array, Doubles
from colorquant.errors import ColorquantError
from colorquant.options import Distance
from colorquant.values import checked, one_of, whole_number

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_MAX_STEPS = 300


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
    labels: Array
    points: Doubles = field(repr=False)
    distance: str = field(repr=False)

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
        array = array.astype(float)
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
        Unless centers are given, the best of `restarts` seeded runs is returned.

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
    starts = (
        _spread_out(points, k, rule, random) if spread_out else points[random.choice(len(points), k, replace=False)]
        for _ in range(checked("restarts", restarts, whole_number(1)))
    )
    return min((converge(points, weights, start, rule) for start in starts), key=lambda run: run.inertia)


def _spread_out(points: Doubles, k: int, distance: str, random: np.random.Generator) -> Doubles:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007): draw a few points by their cost, and keep the best."""
    cost_of = _RULES[distance][0]
    chosen = [random.integers(len(points))]
    costs = cost_of(points, points[chosen])
    while len(chosen) < k:
        drawn = random.choice(len(points), 2 + int(np.log(k)), p=costs[:, 0] / costs.sum() if costs.any() else None)
        trials = np.minimum(costs, cost_of(points, points[drawn]))
        best = trials.sum(axis=0).argmin()
        chosen.append(drawn[best])
        costs = trials[:, best, None]
    return points[chosen]


def converge(
    points: Doubles,
    weights: Doubles,
    centers: Doubles,
    distance: str,
    fixed: int = 0,
    max_steps: int = _MAX_STEPS,
) -> KMeans:
    """Assign and update until no label changes. The first `fixed` centers stay where they are."""
    cost_of, center_of = _RULES[distance]
    steps: list[Step] = []
    while True:
        table = cost_of(points, centers)
        labels = table.argmin(axis=1)
        costs = table[np.arange(len(points)), labels] * weights
        # An empty cluster is refilled with the costliest point that its own cluster can spare.
        for empty in np.setdiff1d(np.arange(fixed, len(centers)), labels):
            spare = np.where(np.bincount(labels)[labels] > 1, costs, -1).argmax()
            labels[spare], costs[spare] = empty, 0
        steps.append(Step(centers, labels, points, distance))
        if len(steps) == max_steps or (len(steps) > 1 and np.array_equal(labels, steps[-2].labels)):
            return KMeans(centers, labels, float(costs.sum()), steps)
        centers = centers.copy()
        for label in np.unique(labels[labels >= fixed]):
            centers[label] = center_of(points[labels == label], weights[labels == label])
