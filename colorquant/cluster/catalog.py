"""The best N colors of a catalog, such as beads or threads: k-medoids by greedy building and swaps (PAM)."""

import numpy as np

from colorquant.arrays import Array, Floats, PackedRGBA
from colorquant.cluster import engine
from colorquant.cluster.histogram import Histogram
from colorquant.color.spaces import Space

_POINTS, _CANDIDATES, _MOST_SWAPS = 2048, 768, 32


def _gaps(first: Floats, second: Floats, distance: str) -> Floats:
    """From entries to points."""
    if distance == "cosine":
        first, second = (
            rows / np.maximum(np.sqrt((rows**2).sum(axis=1, keepdims=True)), 1e-4) for rows in (first, second)
        )
    gaps = np.zeros((len(first), len(second)), np.float32)
    for ours, theirs in zip(first.T, second.T, strict=True):
        steps = ours[:, None] - theirs
        gaps += np.abs(steps) if distance == "manhattan" else steps * steps
    # Opaque pixels are only ever mapped to opaque entries.
    gaps += np.float32(100) * ((first[:, 3:] > 0) & (second[:, 3] == 0))
    return gaps


def best_entries(
    histogram: Histogram, catalog: PackedRGBA, count: int, locked: PackedRGBA, space: Space, distance: str
) -> Array:
    """Positions in the catalog, ascending. Fewer than `count` where more would not help."""
    if not len(histogram) or not count or not len(catalog):
        return np.zeros(0, int)
    bins = histogram.binned(_POINTS)
    points, weights = space.points(bins.colors), bins.weights.astype(np.float32)
    entries = space.points(catalog)
    candidates = np.arange(len(catalog))
    if len(catalog) > _CANDIDATES:
        # Entries near the ideal centers come first, then those that most pixels would pick.
        ideal = np.argsort(
            _gaps(entries, engine.divide(points, weights, count).centers, distance).T, axis=1, kind="stable"
        )
        votes = np.bincount(_gaps(entries, points, distance).argmin(axis=0), weights, len(catalog))
        votes[ideal[:, : _CANDIDATES // (2 * count)]] = np.inf
        candidates = np.sort(np.argsort(-votes, kind="stable")[:_CANDIDATES])
    costs = _gaps(entries[candidates], points, distance) * weights
    given = (_gaps(space.points(locked), points, distance) * weights).min(axis=0, initial=np.inf)
    given = np.minimum(given, 2 * costs.max(axis=0) + 1e-6)

    chosen: list[int] = []
    current = given
    while len(chosen) < count:
        gains = np.maximum(current - costs, 0).sum(axis=1)
        if gains.max() <= 0:
            break
        chosen.append(int(gains.argmax()))
        current = np.minimum(current, costs[chosen[-1]])
    for _ in range(_MOST_SWAPS if chosen else 0):
        if not (swap := _best_swap(costs, np.vstack([costs[chosen], given]))):
            break
        chosen[swap[0]] = swap[1]
    return np.sort(candidates[chosen])


def _best_swap(costs: Floats, served: Floats) -> tuple[int, int] | None:
    """Which row of `served`, other than the last, to give up for which candidate (Schubert and Rousseeuw, 2019)."""
    owners = served.argmin(axis=0)
    first, second = np.partition(served, 1, axis=0)[:2]
    with_it = np.minimum(costs, first)
    losses = np.minimum(costs, second) - with_it
    changes = np.stack([losses[:, owners == row].sum(axis=1) for row in range(len(served) - 1)])
    changes += (with_it - first).sum(axis=1)
    row, candidate = np.unravel_index(changes.argmin(), changes.shape)
    return (int(row), int(candidate)) if changes.min() < -1e-4 * first.sum() else None
