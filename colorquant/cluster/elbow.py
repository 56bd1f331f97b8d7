"""How many clusters the data asks for, from the curve of error against k.

A knee is sharp where the curve, on log-log axes, falls at least three times as steeply into k as
anywhere in the next three steps; the last such k is chosen. Where there is none, as in most photos, the
choice is the point farthest below the straight line between the curve's ends, and is called weak.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from colorquant.arrays import Array, Doubles
from colorquant.cluster import engine
from colorquant.cluster.histogram import Histogram
from colorquant.color.spaces import RGB, Space

MAX_K = 16
_SHARPNESS, _LOOK_AHEAD, _LEAST_SLOPE = 3, 3, 1.0
# Kaufman and Rousseeuw read a mean silhouette under one half as weak structure.
_WEAK_SILHOUETTE, _SILHOUETTE_POINTS = 0.5, 2000
_POINTS = 1500
_PASSES, _TOLERANCE = 10, 2e-3
_FLAT_COVER, _LEAST_FLAT, _FLAT_SMOOTHNESS = 0.9, 0.002, 0.6


@dataclass(frozen=True, eq=False)
class Elbow:
    k: int
    ks: list[int]
    inertias: list[float]  # the within-cluster sum of squares at each k
    weak: bool
    silhouettes: list[float] | None = None  # NaN at k = 1
    space: str | None = None  # of an image: "perceptual" or "rgb"


def _knee(inertias: Doubles) -> tuple[int, bool]:
    ks = np.arange(1, len(inertias) + 1)
    if inertias[-1] <= 1e-9 * inertias[0]:
        return int(ks[inertias <= 1e-9 * inertias[0]][0]), False
    slopes = -np.diff(np.log(np.maximum(inertias, 1e-9 * inertias[0]))) / np.diff(np.log(ks))
    for step in reversed(range(len(slopes) - 1)):
        if slopes[step] >= max(_LEAST_SLOPE, _SHARPNESS * slopes[step + 1 :][:_LOOK_AHEAD].max()):
            return step + 2, False
    chord = np.linspace(inertias[0], inertias[-1], len(ks))
    return int(ks[(chord - inertias).argmax()]), True


def _elbow(inertias: list[float], labelings: list[Array], points: Doubles | None) -> Elbow:
    """With `points`, of which `labelings` are the labels, by the best mean silhouette."""
    ks = list(range(1, len(inertias) + 1))
    if points is None or len(ks) == 1:
        k, weak = _knee(np.array(inertias))
        return Elbow(k, ks, inertias, weak)

    from sklearn.metrics import silhouette_score

    scores = [
        float(silhouette_score(points, labels)) if 1 < len(np.unique(labels)) < len(points) else np.nan
        for labels in labelings
    ]
    best = int(np.nan_to_num(scores, nan=-2).argmax())
    return Elbow(ks[best], ks, inertias, not scores[best] >= _WEAK_SILHOUETTE, scores)


def of_points(points: Doubles, max_k: int, criterion: str, seed: int) -> Elbow:
    from colorquant.cluster.textbook import kmeans

    distinct = len(np.unique(points, axis=0))
    # With a cluster for every point the error is zero, which says nothing unless the points repeat.
    most = min(max_k, distinct - 1 if 1 < distinct == len(points) else distinct)
    judged = np.random.default_rng(seed).permutation(len(points))[:_SILHOUETTE_POINTS]
    runs = [(run.inertia, run.labels[judged]) for run in (kmeans(points, k, seed=seed) for k in range(1, most + 1))]
    inertias, labelings = map(list, zip(*runs, strict=True))
    return _elbow(inertias, labelings, points[judged] if criterion == "silhouette" else None)


def of_histogram(histogram: Histogram, space: Space, max_k: int, criterion: str, seed: int) -> Elbow:
    curve = _of_colors(histogram, space, max_k, criterion, seed)
    return replace(curve, space="rgb" if np.array_equal(space.table, RGB.table) else "perceptual")


def _of_colors(histogram: Histogram, space: Space, max_k: int, criterion: str, seed: int) -> Elbow:
    if not len(histogram):
        return Elbow(1, [1], [0.0], weak=False)
    # In a flat graphic, the blends along antialiased edges are no colors of their own.
    flat = histogram.flat & (histogram.weights >= _LEAST_FLAT * histogram.weights.sum())
    flat &= histogram.weights >= _FLAT_SMOOTHNESS * histogram.counts
    if flat.sum() > 1 and histogram.weights[flat].sum() >= _FLAT_COVER * histogram.weights.sum():
        histogram = histogram.only(flat)
    bins = histogram.binned(_POINTS)
    points = space.points(bins.colors)
    runs = list(_growing(engine.divide(points, bins.counts.astype(np.float32), 1), min(max_k, len(bins))))
    inertias = [inertia for inertia, _ in runs]
    if criterion != "silhouette":
        return _elbow(inertias, [], None)
    judged = np.random.default_rng(seed).choice(len(bins), _SILHOUETTE_POINTS, p=bins.counts / bins.counts.sum())
    return _elbow(inertias, [labels[judged] for _, labels in runs], points[judged].astype(float))


def _growing(clusters: engine.Clusters, most: int) -> Iterator[tuple[float, Array]]:
    """Each k starts from the one before, which is quick and keeps the curve from rising."""
    for k in range(1, most + 1):
        if k > 1:
            clusters = engine.split_widest(clusters)
        clusters.run_lloyd(_PASSES, _TOLERANCE)
        yield float((clusters.assign() * clusters.weights).sum(dtype=float)), clusters.labels.copy()
