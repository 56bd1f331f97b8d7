"""How many clusters the data asks for, from the curve of error against k.

A knee is sharp where the curve, on log-log axes, falls at least three times as steeply into k as
anywhere in the next three steps; the last such k is chosen. Where there is none, as in most photos, the
choice is the point farthest below the straight line between the curve's ends, and is called weak.
"""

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
_SAMPLE, _RESTARTS = 8192, 5  # for more points than that
_BINS, _BINS_A_COLOR = 1000, 100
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


def _elbow(inertias: list[float], labelings: list[Array], points: Doubles | None, space: str | None = None) -> Elbow:
    """With `points`, of which `labelings` are the labels, by the best mean silhouette."""
    ks = list(range(1, len(inertias) + 1))
    if points is None or len(ks) == 1:
        k, weak = _knee(np.array(inertias))
        return Elbow(k, ks, inertias, weak, None, space)

    from sklearn.metrics import silhouette_score

    scores = [
        float(silhouette_score(points, labels)) if 1 < len(np.unique(labels)) < len(points) else np.nan
        for labels in labelings
    ]
    best = int(np.nan_to_num(scores, nan=-2).argmax())
    return Elbow(ks[best], ks, inertias, not scores[best] >= _WEAK_SILHOUETTE, scores, space)


def of_points(points: Doubles, max_k: int, criterion: str, seed: int) -> Elbow:
    from colorquant.cluster import textbook

    random = np.random.default_rng(seed)
    sample, weights = textbook.sampled(points, max(_SAMPLE, 32 * max_k), random)
    distinct = len(np.unique(sample, axis=0))
    # With a cluster for every point the error is zero, which says nothing unless the points repeat.
    ks = range(1, 1 + min(max_k, distinct - 1 if 1 < distinct == len(points) else distinct))
    if sample is points:
        runs = [textbook.kmeans(points, k, seed=seed).centers for k in ks]
    else:
        runs = [textbook.best_run(sample, weights, k, "euclidean", _RESTARTS, random).centers for k in ks]
    inertias = [textbook.inertia_of(points, centers) for centers in runs]
    if criterion != "silhouette":
        return _elbow(inertias, [], None)
    judged = points[random.permutation(len(points))[:_SILHOUETTE_POINTS]]
    return _elbow(inertias, [textbook.Step(centers, judged, "euclidean").labels for centers in runs], judged)


def of_histogram(histogram: Histogram, space: Space, max_k: int, criterion: str, seed: int) -> Elbow:
    name = "rgb" if np.array_equal(space.table, RGB.table) else "perceptual"
    if not len(histogram):
        return Elbow(1, [1], [0.0], weak=False, space=name)
    # In a flat graphic, the blends along antialiased edges are no colors of their own.
    flat = histogram.flat & (histogram.weights >= _LEAST_FLAT * histogram.weights.sum())
    flat &= histogram.weights >= _FLAT_SMOOTHNESS * histogram.counts
    if flat.sum() > 1 and histogram.weights[flat].sum() >= _FLAT_COVER * histogram.weights.sum():
        histogram = histogram.only(flat)
    bins = histogram.binned(_BINS + _BINS_A_COLOR * max_k)
    points = space.points(bins.colors)
    clusters = engine.divide(points, bins.counts.astype(np.float32), 1)
    # The bins hide the error within them, so it is measured on the colors themselves.
    colors = engine.divide(space.points(histogram.colors), histogram.counts.astype(np.float32), 1)
    inertias, labelings = [], []
    for k in range(1, min(max_k, len(bins)) + 1):
        if k > 1:  # starting from the k before is quick, and keeps the curve from rising
            clusters = engine.split_widest(clusters)
        clusters.run_lloyd(_PASSES, _TOLERANCE)
        clusters.assign()
        inertias.append(float((replace(colors, centers=clusters.centers.copy()).assign() * histogram.counts).sum()))
        labelings.append(clusters.labels.copy())
    if criterion != "silhouette":
        return _elbow(inertias, [], None, name)
    judged = np.random.default_rng(seed).choice(len(bins), _SILHOUETTE_POINTS, p=bins.counts / bins.counts.sum())
    return _elbow(inertias, [labels[judged] for labels in labelings], points[judged].astype(float), name)
