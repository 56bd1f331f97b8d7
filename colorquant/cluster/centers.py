"""Cluster a histogram into exactly min(N, distinct) colors, all different and all used."""

from typing import NamedTuple

import numpy as np

from colorquant.arrays import OPAQUE, TRANSPARENT, Array, Flags, Floats, PackedRGBA, alphas
from colorquant.cluster import engine, protect
from colorquant.cluster.engine import Clusters
from colorquant.cluster.histogram import Histogram
from colorquant.cluster.settings import FitSettings
from colorquant.color.nearest import NearestColorMap
from colorquant.color.spaces import PERCEPTUAL
from colorquant.errors import ColorquantError

# A wrong color shows more over a flat area than its size says, and most of all where two panels merge.
_FLAT_WEIGHT, _PANEL_WEIGHT, _PANEL_SHARE = 2, 32, 0.02
# With a color for every few hundred pixels, as in an icon, swaps and rescues find nothing worth their time.
_ROOMY_PIXELS, _ROOMY_COLORS = 300, 64
_POLISH_PASSES, _POLISH_TOLERANCE = 12, 2e-3


class Choice(NamedTuple):
    colors: PackedRGBA
    pinned: Flags  # locked, flat and transparent colors, which later refinement must leave alone
    given: int  # so many come first because the user named them


def in_file_order(colors: PackedRGBA, given: int) -> Array:
    """After the `given` ones: translucent colors, for the shortest tRNS; then dark to light, for PNG's filters."""
    rest = colors[given:]
    order = np.lexsort((rest, PERCEPTUAL.planes(rest)[0], alphas(rest) == 255, rest != TRANSPARENT))
    return np.concatenate([np.arange(given), given + order])


def cluster_colors(
    histogram: Histogram, count: int, locked: PackedRGBA, settings: FitSettings
) -> tuple[Choice, NearestColorMap]:
    """The colors, and a map to them in the order of the file."""
    fixed = _with_transparent(locked, histogram, count)
    room = count - len(fixed)
    unserved = histogram.only(~np.isin(histogram.colors, locked)) if len(locked) else histogram
    if len(unserved) <= room or not room:
        colors = np.concatenate([fixed, unserved.colors[:room]])
        color_map = NearestColorMap(colors[in_file_order(colors, len(locked))], settings.space, settings.distance)
        return Choice(colors, np.arange(len(colors)) < len(fixed), len(locked)), color_map

    sample = histogram.drawn(settings.sample, settings.seed) if settings.sample else histogram
    anchors = settings.space.points(locked[locked != TRANSPARENT])
    if settings.method in ("kmeans", "divisive") and settings.euclidean:
        centers, pinned = _tuned_centers(sample, room, anchors, settings)
    else:
        from colorquant.cluster import methods

        centers = methods.find_centers(sample, room, anchors, settings)
        pinned = np.zeros(len(centers), bool)
    colors = np.concatenate([fixed, settings.space.colors(centers)])
    if colors.max() < OPAQUE <= histogram.colors.max():
        colors[len(fixed) + alphas(colors[len(fixed) :]).argmax()] |= OPAQUE
    choice = Choice(colors, np.concatenate([np.ones(len(fixed), bool), pinned]), len(locked))
    return _all_used(choice, len(fixed), count, histogram, settings)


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
    if len(flats):
        histogram = _favoring(histogram, flats)
    bins = histogram.binned(budget.points[0] + budget.points[1] * count)
    if len(bins) < 4 * count:
        bins = histogram
    clusters = engine.divide(space.points(bins.colors), bins.weights.astype(np.float32), count)
    if len(locked):
        clusters = engine.with_locked(clusters, locked)
    if settings.method == "kmeans":
        clusters = engine.optimize(clusters, budget.schedule._replace(swap_rounds=0) if roomy else budget.schedule)

    if protect.pin_opaque(clusters):
        _polish(clusters)
    if protecting and not roomy and len(clusters.centers) >= 4 and protect.rescue_accents(clusters, bins.counts):
        _polish(clusters)
    flats = flats[np.argsort(-histogram.counts[flats], kind="stable")]
    if len(flats) and protect.pin_flats(clusters, bins.counts, histogram.colors[flats], histogram.counts[flats], space):
        _polish(clusters)
    return clusters.centers[len(locked) :], clusters.free[len(locked) :, 0] == 0


def _favoring(histogram: Histogram, flats: Array) -> Histogram:
    amounts = histogram.amounts.copy()
    is_panel = histogram.weights[flats] >= _PANEL_SHARE * histogram.weights.sum()
    amounts[flats, 1] *= np.where(is_panel, _PANEL_WEIGHT, _FLAT_WEIGHT)
    return Histogram(histogram.colors, amounts)


def _polish(clusters: Clusters) -> None:
    clusters.assign()
    clusters.run_lloyd(_POLISH_PASSES, _POLISH_TOLERANCE)


def _all_used(
    choice: Choice, fixed: int, count: int, histogram: Histogram, settings: FitSettings
) -> tuple[Choice, NearestColorMap]:
    """Replace the entries that no pixel picks, such as twins after rounding, with the colors served worst."""
    colors, pinned, given = choice
    for rounds_left in reversed(range(count + 1)):
        order = in_file_order(colors, given)
        color_map = NearestColorMap(colors[order], settings.space, settings.distance)
        indices = color_map(histogram.colors)
        used = np.zeros(len(colors), bool)
        used[order] = np.bincount(indices, minlength=len(colors)) > 0
        if settings.distance == "cosine":  # shades of one hue are one direction, so only twins are dropped
            used[np.unique(colors, return_index=True)[1]] = True
        used[:fixed] = True
        if used.sum() == count or not rounds_left:
            break
        gaps = ((settings.space.points(histogram.colors) - color_map.points[indices]) ** 2).sum(axis=1)
        errors = gaps * histogram.weights
        colors, pinned = colors[used], pinned[used]
        others = np.flatnonzero(~np.isin(histogram.colors, colors))
        worst = others[np.argsort(-errors[others], kind="stable")[: count - len(colors)]]
        colors = np.append(colors, histogram.colors[worst])
        pinned = np.append(pinned, np.zeros(len(worst), bool))
    return Choice(colors, pinned, given), color_map
