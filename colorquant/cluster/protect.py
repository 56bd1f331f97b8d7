"""What the eye wants kept although it adds little to the squared error: opacity, hues, flat colors and accents."""

import numpy as np

from colorquant.arrays import Array, Doubles, Flags, PackedRGBA, alphas
from colorquant.cluster.engine import Clusters
from colorquant.color.spaces import Space

_OPAQUE_SHARE = 0.25
_UNSEEN_GAP = 0.003  # about one level
# A color counts as one from the first chroma to the second, and as lost as the share left of it falls.
_FAINT_CHROMA, _CLEAR_CHROMA = 0.05, 0.08
_KEPT_HUE, _LOST_HUE = 0.55, 0.25
_FLAT_SHARE = 0.15
# A thing has this share of the pixels and this chroma, and its center is this far off in hue (a cosine) and in all.
_THING_SHARE, _VIVID_CHROMA, _OTHER_HUE, _HUE_SHIFT = 2e-4, 0.16, 0.85, 0.135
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
    chosen |= _worth_pinning(clusters, opaque, chosen, masses)
    clusters.centers[chosen, 3] = clusters.free[chosen, 3] = 0
    return True


def _worth_pinning(clusters: Clusters, opaque: Flags, pinned: Flags, masses: Array) -> Flags:
    """Opaque pixels only get opaque entries, so a few among nearly opaque ones could be left with a far color."""
    stranded = np.flatnonzero(opaque & ~pinned[clusters.labels])
    if not len(stranded):
        return pinned
    centers = clusters.centers[pinned | (clusters.centers[:, 3] == 0)]
    if not len(centers):
        return pinned
    weights = clusters.weights[stranded]
    gaps = Clusters(clusters.points[stranded], weights, centers, centers, np.zeros(len(stranded), np.uint8)).assign()
    gains = np.bincount(clusters.labels[stranded], gaps * weights, len(masses))
    losses = masses * (clusters.centers[:, 3] ** 2 + _UNSEEN_GAP**2)
    worth: Flags = (gains > losses) & (clusters.free[:, 0] > 0)
    return worth


def hue_losses(clusters: Clusters) -> Array:
    """For each point, from 0 to 1: how far it is clearly colored, and has a center that is not of its hue."""
    own, center = clusters.points[:, 1:3], clusters.centers[clusters.labels, 1:3]
    squared = own[:, 0] * own[:, 0] + own[:, 1] * own[:, 1]
    kept = (own[:, 0] * center[:, 0] + own[:, 1] * center[:, 1]) / (squared + np.float32(1e-9))
    colored = np.clip((np.sqrt(squared) - _FAINT_CHROMA) / (_CLEAR_CHROMA - _FAINT_CHROMA), 0, 1)
    losses: Array = colored * np.clip((_KEPT_HUE - kept) / (_KEPT_HUE - _LOST_HUE), 0, 1)
    return losses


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
        far = gaps > max(_ACCENT_DISTANCE**2, _ACCENT_RATIO**2 * typical)
        seed = _densest(clusters, counts, np.flatnonzero(far), gaps, _ACCENT_PIXELS)
        if seed is None or _move_spare_center(clusters, seed, gaps[seed] / 4) is None:
            break
        rescued = True
    return rescued


def rescue_hue(clusters: Clusters, counts: Doubles) -> bool:
    """Pin the least useful center on the largest vivid thing that would turn into another hue."""
    gaps = clusters.assign()
    own, center = clusters.points[:, 1:3], clusters.centers[clusters.labels, 1:3]
    squared, along = (own * own).sum(axis=1), (own * center).sum(axis=1)
    turned = along < _OTHER_HUE * np.sqrt(squared * (center * center).sum(axis=1))
    shifts = ((own - center) ** 2).sum(axis=1)
    lost = np.flatnonzero(turned & (squared > _VIVID_CHROMA**2) & (shifts > _HUE_SHIFT**2))
    seed = _densest(clusters, counts, lost, shifts, max(_ACCENT_PIXELS, _THING_SHARE * counts.sum()))
    spare = None if seed is None else _move_spare_center(clusters, seed, gaps[seed] / 2)
    if spare is not None:
        clusters.free[spare] = 0  # or the duller pixels around would pull it back
    return spare is not None


def _densest(clusters: Clusters, counts: Doubles, candidates: Array, errors: Array, least_pixels: float) -> int | None:
    """The candidate around which the most error gathers, if enough pixels do."""
    if counts[candidates].sum() < least_pixels:
        return None
    worst = candidates[np.argsort(-errors[candidates] * counts[candidates], kind="stable")[:256]]
    together = sum((axis[:, None] - axis) ** 2 for axis in clusters.points[worst].T) < _ACCENT_DISTANCE**2 / 4
    sizes = (together * counts[worst]).sum(axis=1)
    seed = (errors[worst] * sizes).argmax()
    return int(worst[seed]) if sizes[seed] >= least_pixels else None


def _move_spare_center(clusters: Clusters, point: int, most_gap: float) -> int | None:
    """Move the center that is cheapest to merge, unless that changes a color by more than it cures."""
    partners, costs = clusters.merge_costs()
    costs[((clusters.centers - clusters.centers[partners]) ** 2).sum(axis=1) > most_gap] = np.inf
    if costs.min() == np.inf:
        return None
    spare = int(costs.argmin())
    clusters.centers[spare] = clusters.points[point]
    clusters.free[spare, 3] = clusters.points[point, 3] != 0
    return spare
