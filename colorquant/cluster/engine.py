"""The tuned k-means: a top-down start, over-relaxed Lloyd passes, and swaps.

Lloyd's algorithm only finds the minimum nearest to its start. Splitting along principal axes (Orchard
and Bouman, 1991) starts it well, overshooting each update (Jancey, 1966) halves the passes, and moving
the least useful centers into the worst clusters gets it out of the minimum that it then finds.
"""

from dataclasses import dataclass, replace

import numpy as np

from colorquant.arrays import Bytes, Floats
from colorquant.cluster.settings import Schedule
from colorquant.kernels import lloyd

RELAXATION = 1.8
# Cutting a bell curve at its mean removes 2/π of its scatter, and puts the halves 0.8 deviations out.
_SPLIT_GAIN, _SPLIT_OFFSET = 0.64, 0.8
# Neighbors take up part of a merged cluster, so a swap is worth trying at a loss on paper.
_SWAP_OPTIMISM = 2.5

_MASS, _SCATTER, _MEAN, _AXIS = 0, 1, slice(2, 6), slice(6, 10)


@dataclass(eq=False, repr=False)
class Clusters:
    """Weighted points and their centers, changed in place as the fit goes on."""

    points: Floats
    weights: Floats
    centers: Floats
    free: Floats  # for each coordinate of each center, 1 where it may move and 0 where it is pinned
    labels: Bytes

    def assign(self) -> Floats:
        """Label each point with its nearest center, and return the squared distances."""
        gaps = np.empty(len(self.points), np.float32)
        lloyd.assign(self.points, self.centers, self.labels, gaps)
        return gaps

    def run_lloyd(self, passes: int, tolerance: float) -> float:
        """Run Lloyd passes, and return the weighted squared error."""
        return lloyd.iterate(
            self.points, self.weights, self.centers, self.free, self.labels, passes, tolerance, RELAXATION
        )

    def shapes(self) -> Floats:
        shapes = np.zeros((len(self.centers), 10), np.float32)
        lloyd.measure(self.points, self.weights, self.labels, shapes)
        return shapes

    def merge_costs(self) -> tuple[Bytes, Floats]:
        """Each center's best partner, and what giving the center up for it would cost; infinite if pinned."""
        count = len(self.centers)
        masses = np.bincount(self.labels, self.weights, count).astype(np.float32)
        partners, costs = np.zeros(count, np.uint8), np.full(count, np.inf, np.float32)
        lloyd.merge_costs(self.centers, masses, self.free[:, 0].astype(np.uint8), partners, costs)
        return partners, costs


def divide(points: Floats, weights: Floats, count: int, least_gain: float = 0) -> Clusters:
    """Split the widest cluster until there are `count`, or no split would remove more error than `least_gain`."""
    centers, labels = np.empty((count, 4), np.float32), np.empty(len(points), np.uint8)
    made = lloyd.divide(points, weights, least_gain / _SPLIT_GAIN, centers, labels)
    return Clusters(points, weights, centers[:made], np.ones((made, 4), np.float32), labels)


def _split_offsets(shapes: Floats) -> Floats:
    offsets: Floats = _SPLIT_OFFSET * np.sqrt(shapes[:, _SCATTER, None] / shapes[:, _MASS, None]) * shapes[:, _AXIS]
    return offsets


def split_widest(clusters: Clusters) -> Clusters:
    """With one more center."""
    shapes = clusters.shapes()
    widest = shapes[:, _SCATTER].argmax()
    offset = _split_offsets(shapes[widest, None])
    centers = np.concatenate([clusters.centers, shapes[widest, _MEAN] + offset])
    centers[widest] -= offset[0]
    return replace(clusters, centers=centers, free=np.ones_like(centers))


def with_locked(clusters: Clusters, locked: Floats) -> Clusters:
    """Put centers that never move in front."""
    centers = np.concatenate([locked, clusters.centers])
    free = np.concatenate([np.zeros_like(locked), clusters.free])
    joined = replace(clusters, centers=centers, free=free, labels=clusters.labels + np.uint8(len(locked)))
    joined.assign()
    return joined


def optimize(clusters: Clusters, schedule: Schedule) -> Clusters:
    error = clusters.run_lloyd(schedule.passes, schedule.tolerance)
    most = max(1, len(clusters.centers) // 8)
    failed: set[int] = set()
    for _ in range(schedule.swap_rounds):
        trial, moved = _swapped(clusters, most, failed)
        if not moved:
            break
        trial_error = trial.run_lloyd(schedule.passes, schedule.tolerance)
        if trial_error < error:
            clusters, error = trial, trial_error
        elif most > 1:
            most //= 2
        else:
            failed.update(moved)
    return clusters


def relocated(clusters: Clusters, schedule: Schedule, trials: int) -> Clusters:
    """Move each center in turn to a random point, and keep what lowers the error (Fränti and Kivijärvi, 2000).

    A few large clusters are no bell curves, so the estimates by which `optimize` picks its swaps fail for them.
    """
    random, movable = np.random.default_rng(0), np.flatnonzero(clusters.free[:, 0])
    error = clusters.run_lloyd(schedule.passes, schedule.tolerance)
    odds = (clusters.assign() * clusters.weights).astype(float) + 1e-30
    for number, point in enumerate(random.choice(len(odds), trials, p=odds / odds.sum())):
        trial = replace(clusters, centers=clusters.centers.copy(), labels=clusters.labels.copy())
        trial.centers[movable[number % len(movable)]] = clusters.points[point]
        trial.assign()
        if (trial_error := trial.run_lloyd(schedule.passes, schedule.tolerance)) < error:
            clusters, error = trial, trial_error
    return clusters


def _swapped(clusters: Clusters, most: int, failed: set[int]) -> tuple[Clusters, list[int]]:
    """A copy in which up to `most` of the cheapest centers split the widest clusters, and which those are."""
    shapes = clusters.shapes()
    partners, costs = clusters.merge_costs()
    gains = _SPLIT_GAIN * shapes[:, _SCATTER]
    widest = np.argsort(-gains, kind="stable").tolist()
    busy: set[int] = set()
    swaps: list[tuple[int, int, int]] = []
    for spare in np.argsort(costs, kind="stable").tolist():
        pair = {spare, int(partners[spare])}
        if spare in failed or not busy.isdisjoint(pair):
            continue
        target = next((wide for wide in widest if wide not in busy and wide not in pair), None)
        if target is None or len(swaps) == most or not costs[spare] < _SWAP_OPTIMISM * gains[target]:
            break
        busy |= {*pair, target}
        swaps.append((spare, partners[spare], target))
    if not swaps:
        return clusters, []

    spares, heirs, targets = np.array(swaps).T
    centers, masses = clusters.centers.copy(), shapes[:, _MASS, None] + np.float32(1e-30)
    pull = masses[spares] / (masses[spares] + masses[heirs])
    centers[heirs] += clusters.free[heirs] * pull * (centers[spares] - centers[heirs])
    offsets = _split_offsets(shapes[targets])
    centers[spares] = shapes[targets, _MEAN] + offsets
    centers[targets] -= clusters.free[targets] * offsets
    numbers = np.arange(len(centers), dtype=np.uint8)
    numbers[spares] = heirs
    return replace(clusters, centers=centers, labels=numbers[clusters.labels]), spares.tolist()
