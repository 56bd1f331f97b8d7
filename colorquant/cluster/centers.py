"""Cluster a histogram into exactly min(N, distinct) colors, all different and all used."""

import numpy as np

from colorquant.arrays import OPAQUE, TRANSPARENT, Array, Doubles, Flags, Floats, PackedRGBA, alphas, among
from colorquant.cluster import engine, protect
from colorquant.cluster.engine import Clusters
from colorquant.cluster.histogram import Histogram
from colorquant.cluster.settings import FitSettings
from colorquant.color.nearest import NearestColorMap, on_grid
from colorquant.color.spaces import PERCEPTUAL
from colorquant.errors import ColorquantError

# With a color for every few hundred pixels, as in an icon, the start is nearly the end: a few passes do.
_ROOMY_PIXELS, _ROOMY_COLORS, _ROOMY_PASSES = 300, 64, 4
_MIN_COLORS_FOR_RESCUE, _MIN_COLORS_FOR_HUE_RESCUE, _MAX_COLORS_FOR_HUE_RESCUE = 4, 12, 64
_MOST_FOR_RELOCATING = 12
_LEAST_LOST = 2e-4  # of all the weight
_POLISH_PASSES, _POLISH_TOLERANCE = 12, 2e-3


def in_file_order(colors: PackedRGBA, given: int) -> Array:
    """After the `given` ones: translucent colors, for the shortest tRNS; then dark to light, for PNG's filters."""
    rest = colors[given:]
    order = np.lexsort((rest, PERCEPTUAL.planes(rest)[0], alphas(rest) == 255, rest != TRANSPARENT))
    return np.concatenate([np.arange(given), given + order])


def cluster_colors(
    histogram: Histogram, count: int, locked: PackedRGBA, settings: FitSettings
) -> tuple[NearestColorMap, Flags]:
    """The colors in the order of the file, and which are pinned: those that are locked, flat or transparent."""
    fixed = _with_transparent(locked, histogram, count)
    room = count - len(fixed)
    unserved = histogram.only(~among(histogram.colors, locked)) if len(locked) else histogram
    if len(unserved) <= room or not room:
        if settings.bits:
            colors = np.append(fixed, on_grid(unserved.colors[:room], settings.bits, settings.space))
            return _all_used(colors, np.arange(len(colors)) < len(fixed), len(locked), count, histogram, settings)
        colors = np.concatenate([fixed, unserved.colors[:room]])
        order = in_file_order(colors, len(locked))
        return NearestColorMap(colors[order], settings.space, settings.distance), order < len(fixed)

    sample = histogram.drawn(settings.sample, settings.seed) if settings.sample else histogram
    anchors = settings.space.points(locked[locked != TRANSPARENT])
    if settings.method in ("kmeans", "divisive") and settings.euclidean:
        centers, pinned = _tuned_centers(sample, room, anchors, settings)
    else:
        from colorquant.cluster import methods

        centers = methods.find_centers(sample, room, anchors, settings)
        pinned = np.zeros(len(centers), bool)
    colors = np.concatenate([fixed, on_grid(settings.space.colors(centers), settings.bits, settings.space)])
    if colors.max() < OPAQUE <= histogram.colors.max():
        colors[len(fixed) + alphas(colors[len(fixed) :]).argmax()] |= OPAQUE
    pinned = np.concatenate([np.ones(len(fixed), bool), pinned])
    return _all_used(colors, pinned, len(locked), count, histogram, settings)


def _with_transparent(locked: PackedRGBA, histogram: Histogram, count: int) -> PackedRGBA:
    """The entries that are settled before clustering."""
    has_room = count > 1 or len(locked) or not len(histogram)
    fixed = np.append(locked, TRANSPARENT) if histogram.transparent and locked.all() and has_room else locked
    if len(fixed) > count:
        raise ColorquantError(f"the locked colors fill all {count} entries and leave none for transparency")
    if len(fixed) == count and len(histogram) and fixed.max() < OPAQUE <= histogram.colors.max():
        raise ColorquantError(f"the locked colors leave none of the {count} entries for the opaque pixels")
    return fixed


def _tuned_centers(histogram: Histogram, count: int, locked: Floats, settings: FitSettings) -> tuple[Floats, Flags]:
    """The centers besides the locked ones, and which of them are pinned."""
    budget, space = settings.budget, settings.space
    protecting = settings.perceptual and settings.method == "kmeans"
    roomy = protecting and budget.shortcuts and count > _ROOMY_COLORS and histogram.counts.sum() < _ROOMY_PIXELS * count
    flats = np.flatnonzero(histogram.flat) if protecting else np.zeros(0, int)
    histogram = histogram.favoring_flats() if protecting else histogram
    bins = histogram.binned(budget.points_for(count))
    if len(bins) < 4 * count:
        bins = histogram
    clusters = engine.divide(space.points(bins.colors), bins.weights.astype(np.float32), count)
    if len(locked):
        clusters = engine.with_locked(clusters, locked)
    flats = flats[np.argsort(-histogram.counts[flats], kind="stable")]

    def pin_flats(clusters: Clusters) -> bool:
        return len(flats) > 0 and protect.pin_flats(
            clusters, bins.counts, histogram.colors[flats], histogram.counts[flats], space
        )

    if roomy:
        protect.pin_opaque(clusters)
        pin_flats(clusters)
        clusters.run_lloyd(_ROOMY_PASSES, 0)
    else:
        if settings.method == "kmeans":
            clusters = engine.optimize(clusters, budget.schedule)
            if not settings.perceptual and 1 < count <= _MOST_FOR_RELOCATING and budget.schedule.swap_rounds:
                clusters = engine.relocated(clusters, budget.schedule, 2 * budget.schedule.swap_rounds)
        if protect.pin_opaque(clusters):
            _polish(clusters)
        if protecting:
            clusters = _with_rescues(clusters, bins.counts, settings)
        if pin_flats(clusters):
            _polish(clusters)
    return clusters.centers[len(locked) :], clusters.free[len(locked) :, 0] == 0


def _with_rescues(clusters: Clusters, counts: Doubles, settings: FitSettings) -> Clusters:
    """The eye misses the one blue thing in a gray scene more than a seventh gray, which the squared error prefers."""
    if len(clusters.centers) < _MIN_COLORS_FOR_RESCUE:
        return clusters
    _rescue_accents(clusters, counts)
    if not (settings.hue_weight and _MIN_COLORS_FOR_RESCUE < len(clusters.centers) <= _MAX_COLORS_FOR_HUE_RESCUE):
        return clusters
    lost = clusters.weights * protect.hue_losses(clusters)
    if lost.sum() >= _LEAST_LOST * clusters.weights.sum():
        clusters.weights = (clusters.weights + settings.hue_weight * lost).astype(np.float32)
        schedule = settings.budget.schedule
        clusters = engine.optimize(clusters, schedule._replace(swap_rounds=max(schedule.swap_rounds, 1)))
        if protect.pin_opaque(clusters):
            _polish(clusters)
        _rescue_accents(clusters, counts)  # a swap may have taken one back
    if len(clusters.centers) >= _MIN_COLORS_FOR_HUE_RESCUE and protect.rescue_hue(clusters, counts):
        _polish(clusters)
    return clusters


def _rescue_accents(clusters: Clusters, counts: Doubles) -> None:
    if protect.rescue_accents(clusters, counts):
        _polish(clusters)


def _polish(clusters: Clusters) -> None:
    clusters.assign()
    clusters.run_lloyd(_POLISH_PASSES, _POLISH_TOLERANCE)


def _all_used(
    colors: PackedRGBA, pinned: Flags, locked: int, count: int, histogram: Histogram, settings: FitSettings
) -> tuple[NearestColorMap, Flags]:
    """Replace the entries that no pixel picks, such as twins after rounding, with the colors served worst."""
    for rounds_left in reversed(range(count + 1)):
        order = in_file_order(colors, locked)
        colors, pinned = colors[order], pinned[order]
        color_map = NearestColorMap(colors, settings.space, settings.distance)
        indices = color_map(histogram.colors)
        used = np.bincount(indices, minlength=len(colors)) > 0
        if settings.distance == "cosine":  # shades of one hue are one direction, so only twins are dropped
            used[np.unique(colors, return_index=True)[1]] = True
        used[:locked] = used[colors == TRANSPARENT] = True
        if used.sum() == count or not rounds_left:
            break
        wanted = _most_wanted(histogram, color_map.points[indices], settings)
        added = wanted[~among(wanted, colors[used])][: count - used.sum()]
        if used.all() and not len(added):
            break
        colors, pinned = np.append(colors[used], added), np.append(pinned[used], np.zeros(len(added), bool))
    return color_map, pinned


def _most_wanted(histogram: Histogram, served: Floats, settings: FitSettings) -> PackedRGBA:
    """The colors that could be added, by how much error each would remove. `served` is what the histogram's get now."""
    points = settings.space.points(histogram.colors)
    gaps = ((points - served) ** 2).sum(axis=1)
    if settings.bits is None:
        return histogram.colors[np.argsort(-gaps * histogram.weights, kind="stable")]
    reachable = on_grid(histogram.colors, settings.bits, settings.space)
    gaps -= ((points - settings.space.points(reachable)) ** 2).sum(axis=1)
    colors, groups = np.unique(reachable, return_inverse=True)
    gains = np.bincount(groups, gaps.clip(0) * histogram.weights)
    return colors[np.argsort(-gains, kind="stable")[: np.count_nonzero(gains)]]
