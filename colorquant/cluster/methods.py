"""The relatives of the tuned engine: other distances, fuzzy c-means, and scikit-learn's clusterers."""

from functools import cache
from typing import Any

import numpy as np

from colorquant.arrays import Doubles, Floats
from colorquant.cluster import engine, textbook
from colorquant.cluster.histogram import Histogram
from colorquant.cluster.settings import FitSettings
from colorquant.errors import ColorquantError
from colorquant.options import size_parameter

_SAMPLES = dict.fromkeys(("full", "minibatch"), 10_000)  # the same pixels, so that the two can be compared
# Ward, like many other clusterers, takes memory in the square of its points.
_SMALL_SAMPLE, _MOST_FOR_WARD = 3_000, 8_000
_POINTS, _STEPS = 4096, 30


def find_centers(histogram: Histogram, count: int, locked: Floats, settings: FitSettings) -> Floats:
    """Up to `count` centers. `histogram` is already cut down to `settings.sample`."""
    if settings.method not in ("kmeans", "fuzzy"):
        return _by_scikit_learn(histogram, count, settings)
    bins = histogram.binned(_POINTS)
    bins = bins if len(bins) > count else histogram
    points = settings.space.points(bins.colors)
    start = np.concatenate([locked, engine.divide(points, bins.counts.astype(np.float32), count).centers])
    if settings.method == "fuzzy":
        return _fuzzy(points, bins.counts.astype(np.float32), start, len(locked))[len(locked) :]
    return _by_distance(points.astype(float), bins.counts, start.astype(float), len(locked), settings.distance)


def _by_distance(points: Doubles, weights: Doubles, start: Doubles, fixed: int, distance: str) -> Floats:
    if distance == "manhattan":
        return textbook.converge(points, weights, start, distance, fixed, _STEPS).centers[fixed:].astype(np.float32)
    # Black has no direction, so it gets an entry to itself, as long as that leaves one for the rest.
    black = (textbook.lengths(points[:, :3])[:, 0] == 0) & (len(start) - fixed > 1)
    start = start[: len(start) - black.any()]
    points, weights = points[~black], weights[~black]
    result = textbook.converge(points[:, :3], weights, start[:, :3], distance, fixed, _STEPS)
    centers = [np.zeros(4)] * int(black.any())
    for label in np.unique(result.labels[result.labels >= fixed]):
        members = result.labels == label
        sizes = np.hstack([textbook.lengths(points[members, :3]), points[members, 3:]])
        brightness, showing = textbook.mean(sizes, weights[members])
        direction = result.centers[label]
        centers.append(np.append(direction * brightness / max(textbook.lengths(direction)[0], 1e-9), showing))
    return np.array(centers, np.float32).reshape(-1, 4)


def _fuzzy(points: Floats, weights: Floats, centers: Floats, fixed: int) -> Floats:
    """Fuzzy c-means (Bezdek, 1981) with the usual exponent of 2: each point pulls on every center."""
    for _ in range(_STEPS):
        closeness = 1 / (sum((points[:, axis, None] - centers[:, axis]) ** 2 for axis in range(4)) + np.float32(1e-12))
        pull = (closeness / closeness.sum(axis=1, keepdims=True)) ** 2 * weights[:, None]
        sums = np.stack([(pull * points[:, axis, None]).sum(axis=0) for axis in range(4)], axis=1)
        centers[fixed:] = (sums / (pull.sum(axis=0)[:, None] + np.float32(1e-30)))[fixed:]
    return centers


@cache
def _openmp() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")


def _estimator(method: Any, count: int, seed: int) -> Any:
    from sklearn import base, cluster

    if method == "full":
        return cluster.KMeans(count, n_init=1, random_state=seed)
    if method == "minibatch":
        return cluster.MiniBatchKMeans(count, n_init=1, random_state=seed)
    if method == "agglomerative":
        return cluster.AgglomerativeClustering(count, linkage="ward")
    estimator = base.clone(method).set_params(**{str(size_parameter(method)): count})
    if estimator.get_params().get("random_state", seed) is None:
        estimator.set_params(random_state=seed)
    return estimator


def _by_scikit_learn(histogram: Histogram, count: int, settings: FitSettings) -> Floats:
    method, space = settings.method, settings.space
    size = settings.sample or (_SAMPLES.get(method, _SMALL_SAMPLE) if isinstance(method, str) else _SMALL_SAMPLE)
    if method == "agglomerative" and size > _MOST_FOR_WARD:
        raise ColorquantError(f"`method` agglomerative takes a `sample` of at most {_MOST_FOR_WARD:,} pixels")
    sample = histogram.drawn(size, settings.seed)
    if len(sample) <= count:
        return space.points(sample.colors)
    points = space.points(sample.colors).repeat(np.rint(sample.counts).astype(int), axis=0)
    estimator = _estimator(method, count, settings.seed)
    try:
        # One thread, which is a setting of this thread alone: sums then come out the same on every run.
        with _openmp().limit(limits=1):
            labels = estimator.fit_predict(points if points[:, 3].any() else points[:, :3].copy())
    except (ValueError, TypeError, AttributeError) as error:
        raise ColorquantError(f"{type(estimator).__name__} failed: {' '.join(str(error).split())}") from error
    labels = np.unique(labels, return_inverse=True)[1]
    sizes = np.bincount(labels)
    return np.stack([np.bincount(labels, axis) / sizes for axis in points.T], axis=1).astype(np.float32)[:count]
