"""What the eye wants kept although it adds little to the squared error: opacity, flat colors and accents."""

import numpy as np

from colorquant.arrays import Doubles, PackedRGBA, alphas
from colorquant.cluster.engine import Clusters
from colorquant.color.spaces import Space

_OPAQUE_SHARE = 0.25
_FLAT_SHARE = 0.15
# An accent is this far from its center, and this many times farther than the typical pixel.
_ACCENT_DISTANCE, _ACCENT_RATIO, _ACCENT_PIXELS = 0.18, 7, 12


def pin_opaque(clusters: Clusters) -> bool:
    """Make the centers that stand for opaque pixels opaque. Says whether the image has both kinds of pixel."""
    opaque = clusters.points[:, 3] == 0
    if opaque.all() or not opaque.any():
        return False
    count = len(clusters.centers)
    masses = np.bincount(clusters.labels, clusters.weights, count)
    shares = np.bincount(clusters.labels, clusters.weights * opaque, count) / np.maximum(masses, 1e-30)
    shares *= clusters.free[:, 0]
    chosen = (shares >= min(_OPAQUE_SHARE, shares.max())) & (clusters.free[:, 0] > 0)
    clusters.centers[chosen, 3] = clusters.free[chosen, 3] = 0
    return True


def pin_flats(clusters: Clusters, counts: Doubles, colors: PackedRGBA, flat_counts: Doubles, space: Space) -> bool:
    """Put each center exactly on the flat color that dominates its cluster. `colors` has the commonest first."""
    points = space.points(colors)
    flats = Clusters(points, points[:, 0], clusters.centers, clusters.free, np.zeros(len(points), np.uint8))
    flats.assign()
    owners, first = np.unique(flats.labels, return_index=True)
    members = np.bincount(clusters.labels, counts, len(clusters.centers))[owners]
    chosen = (flat_counts[first] >= _FLAT_SHARE * members) & (clusters.free[owners, 0] > 0)
    chosen &= (clusters.free[owners, 3] > 0) | (alphas(colors[first]) == 255)
    clusters.centers[owners[chosen]] = points[first[chosen]]
    clusters.free[owners[chosen]] = 0
    return bool(chosen.any())


def rescue_accents(clusters: Clusters, counts: Doubles) -> bool:
    """Give the least useful centers to small groups of pixels that are far from every center."""
    rescued = False
    for _ in range(max(1, len(clusters.centers) // 4)):
        gaps = clusters.assign()
        typical = (gaps * counts).sum() / counts.sum()
        far = np.flatnonzero(gaps > max(_ACCENT_DISTANCE**2, _ACCENT_RATIO**2 * typical))
        if counts[far].sum() < _ACCENT_PIXELS:
            break
        far = far[np.argsort(-gaps[far] * counts[far], kind="stable")[:256]]
        together = ((clusters.points[far, None] - clusters.points[far]) ** 2).sum(axis=2) < _ACCENT_DISTANCE**2 / 4
        sizes = (together * counts[far]).sum(axis=1)
        seed = int((gaps[far] * sizes).argmax())
        partners, costs = clusters.merge_costs()
        # The merge must be a far smaller change of color than the one that it cures.
        moves = ((clusters.centers - clusters.centers[partners]) ** 2).sum(axis=1)
        costs[moves > gaps[far[seed]] / 4] = np.inf
        if sizes[seed] < _ACCENT_PIXELS or costs.min() == np.inf:
            break
        clusters.centers[costs.argmin()] = clusters.points[far[seed]]
        clusters.free[costs.argmin(), 3] = clusters.points[far[seed], 3] != 0
        rescued = True
    return rescued
