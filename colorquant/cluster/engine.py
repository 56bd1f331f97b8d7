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
# A round of the start splits every cluster whose scatter is at least this share of the largest.
_SPLIT_SHARE = 0.4
# Cutting a bell curve at its mean removes 2/π of its scatter, and puts the halves 0.8 deviations out.
_SPLIT_GAIN, _SPLIT_OFFSET = 0.64, 0.8
# Neighbors take up part of a merged cluster, so a swap is worth trying at a loss on paper.
_SWAP_OPTIMISM = 2.5

_MASS, _SCATTER, _MEAN, _AXIS = 0, 1, slice(2, 6), slice(6, 10)


@dataclass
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
        lloyd.measure(self.points, self.weights, self.labels, np.ones(len(shapes), np.uint8), shapes)
        return shapes

    def merge_costs(self) -> tuple[Bytes, Floats]:
        """Each center's best partner, and what giving the center up for it would cost; infinite if pinned."""
        count = len(self.centers)
        masses = np.bincount(self.labels, self.weights, count).astype(np.float32)
        partners, costs = np.zeros(count, np.uint8), np.full(count, np.inf, np.float32)
        lloyd.merge_costs(self.centers, masses, self.free[:, 0].astype(np.uint8), partners, costs)
        return partners, costs


def divide(points: Floats, weights: Floats, count: int) -> Clusters:
    """Split the widest clusters until there are `count`, or no cluster has two different points."""
    labels = np.zeros(len(points), np.uint8)
    shapes = np.zeros((count, 10), np.float32)
    stale, made = np.ones(1, np.uint8), 1
    while True:
        lloyd.measure(points, weights, labels, stale, shapes)
        scatters = shapes[:made, _SCATTER]
        order = np.argsort(-scatters, kind="stable")[: count - made]
        chosen = order[scatters[order] > _SPLIT_SHARE * scatters.max()]
        if not len(chosen):
            centers = shapes[:made, _MEAN].copy()
            return Clusters(points, weights, centers, np.ones_like(centers), labels)
        twins = np.arange(made, dtype=np.uint8)
        twins[chosen] = np.arange(made, made + len(chosen))
        lloyd.bisect(points, shapes, twins, labels)
        stale = np.zeros(made + len(chosen), np.uint8)
        stale[chosen] = stale[made:] = 1
        made = len(stale)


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
