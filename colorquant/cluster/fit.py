"""Choose a palette for a histogram: exactly min(N, distinct) colors, all different and all used."""

from typing import NamedTuple

import numpy as np

from colorquant.arrays import Doubles, Flags, Floats, Words, alphas
from colorquant.cluster import engine, protect
from colorquant.cluster.engine import Clusters, Schedule
from colorquant.cluster.finder import Finder
from colorquant.cluster.histogram import MASKING, Histogram, count_colors
from colorquant.color import SPACES, Space
from colorquant.errors import ColorquantError
from colorquant.options import Options


class Budget(NamedTuple):
    """Pixels sampled and points clustered, each as a base and so many more for each color."""

    pixels: tuple[int, int]
    points: tuple[int, int]
    schedule: Schedule


# The eye stops seeing gains long before the squared error does, so plain RGB is given longer.
BUDGETS = {
    ("perceptual", "fast"): Budget((12_000, 80), (2_000, 24), Schedule(passes=6, tolerance=8e-3, swap_rounds=0)),
    ("perceptual", "normal"): Budget((24_000, 150), (4_000, 64), Schedule(passes=10, tolerance=4e-3, swap_rounds=3)),
    ("perceptual", "best"): Budget((200_000, 1000), (16_000, 256), Schedule(passes=40, tolerance=5e-4, swap_rounds=16)),
    ("vivid", "fast"): Budget((2_000, 80), (400, 24), Schedule(passes=6, tolerance=8e-3, swap_rounds=0)),
    ("vivid", "normal"): Budget((8_000, 150), (400, 64), Schedule(passes=10, tolerance=4e-3, swap_rounds=2)),
    ("vivid", "best"): Budget((200_000, 1000), (16_000, 256), Schedule(passes=40, tolerance=5e-4, swap_rounds=16)),
    ("rgb", "fast"): Budget((12_000, 100), (2_000, 32), Schedule(passes=8, tolerance=5e-3, swap_rounds=0)),
    ("rgb", "normal"): Budget((48_000, 500), (4_000, 128), Schedule(passes=24, tolerance=1e-3, swap_rounds=8)),
    ("rgb", "best"): Budget((400_000, 1000), (16_000, 400), Schedule(passes=60, tolerance=2e-4, swap_rounds=40)),
}
# A wrong color shows more over a flat area than its size says, and most of all where two panels merge.
_FLAT_WEIGHT, _PANEL_WEIGHT, _PANEL_SHARE = 2, 32, 0.02
# With a color for every few hundred pixels, as in an icon, swaps and rescues find nothing worth their time.
_ROOMY_PIXELS = 300
_POLISH = (12, 2e-3)  # passes and tolerance


class Choice(NamedTuple):
    colors: Words
    pinned: Flags  # locked, flat and clear colors, which later refinement must leave alone


def survey(pixels: Words, count: int, options: Options, listed: bool = False, parts: int = 1) -> Histogram:
    """The histogram that suits a palette of `count` colors, or one of so many `parts` of it."""
    base, each = BUDGETS[options.space, options.effort].pixels
    masking = MASKING if options.space != "rgb" and not listed else 0
    return count_colors(pixels, max(base + each * count, options.sample or 0) // parts, options.seed, masking)


def choose_colors(histogram: Histogram, count: int, locked: Words, options: Options) -> Choice:
    """The locked colors come first."""
    space = SPACES[options.space]
    needs_clear = histogram.clear > 0 and locked.all() and (count > 1 or len(locked) or not len(histogram))
    fixed = np.append(locked, np.zeros(int(needs_clear), np.uint32))
    if len(fixed) > count:
        raise ColorquantError(f"the locked colors fill all {count} entries and leave none for transparency")
    unserved = histogram.only(~np.isin(histogram.colors, locked)) if len(locked) else histogram
    room = count - len(fixed)
    if not room and len(histogram) and alphas(histogram.colors).max() == 255 > alphas(fixed).max():
        raise ColorquantError(f"the locked colors leave none of the {count} entries for the opaque pixels")
    if len(unserved) <= room or not room:
        colors = np.concatenate([fixed, unserved.colors[:room]])
        return Choice(colors, np.arange(len(colors)) < len(fixed))

    sample = histogram.drawn(options.sample, options.seed) if options.sample else histogram
    anchors = space.points(locked[locked != 0])
    if options.method in ("kmeans", "divisive") and options.euclidean:
        centers, pinned = _tuned_centers(sample, room, anchors, space, options)
    else:
        from colorquant.cluster import methods

        centers = methods.find_centers(sample, room, anchors, space, options)
        pinned = np.zeros(len(centers), bool)
    colors = np.concatenate([fixed, space.colors(centers)])
    if alphas(colors).max() < 255 and alphas(histogram.colors).max() == 255:
        colors[len(fixed) + alphas(colors[len(fixed) :]).argmax()] |= np.uint32(255 << 24)
    choice = Choice(colors, np.concatenate([np.ones(len(fixed), bool), pinned]))
    return _filled(choice, len(fixed), count, histogram, space, options)


def _tuned_centers(
    histogram: Histogram, count: int, locked: Floats, space: Space, options: Options
) -> tuple[Floats, Flags]:
    budget = BUDGETS[options.space, options.effort]
    protecting = options.space != "rgb" and options.method == "kmeans"
    flat = protect.flat_colors(histogram) if protecting else np.zeros(len(histogram), bool)
    has_flats = flat.any()
    roomy = protecting and options.effort != "best" and count > 64 and histogram.counts.sum() < _ROOMY_PIXELS * count
    if has_flats:
        amounts = histogram.amounts.copy()
        panel = amounts[:, 1] >= _PANEL_SHARE * histogram.weights.sum()
        amounts[flat, 1] *= np.where(panel[flat], _PANEL_WEIGHT, _FLAT_WEIGHT)
        histogram = Histogram(histogram.colors, amounts)
    bins = histogram.binned(budget.points[0] + budget.points[1] * count)
    if len(bins) < 4 * count:
        bins = histogram
    clusters = engine.divide(space.points(bins.colors), bins.weights.astype(np.float32), count)
    if len(locked):
        clusters = engine.with_locked(clusters, locked)
    if options.method == "kmeans":
        clusters = engine.optimize(clusters, budget.schedule._replace(swap_rounds=0) if roomy else budget.schedule)

    _polish(clusters, protect.pin_opaque(clusters))
    if protecting and not roomy and len(clusters.centers) >= 4:
        _polish(clusters, protect.rescue_accents(clusters, bins.counts))
    if has_flats:
        rows = np.flatnonzero(flat)[np.argsort(-histogram.counts[flat], kind="stable")]
        _polish(
            clusters,
            protect.pin_flats(clusters, bins.counts, histogram.colors[rows], histogram.counts[rows], space),
        )
    return clusters.centers[len(locked) :], clusters.free[len(locked) :, 0] == 0


def _polish(clusters: Clusters, changed: bool) -> None:
    if changed:
        clusters.assign()
        clusters.settle(*_POLISH)


def _filled(choice: Choice, fixed: int, count: int, histogram: Histogram, space: Space, options: Options) -> Choice:
    """Replace the entries that no pixel picks, such as twins after rounding, with the colors served worst."""
    colors, pinned = choice.colors, choice.pinned
    for _ in range(count):
        finder = Finder(colors, space, options.distance)
        indices = finder(histogram.colors)
        used = np.bincount(indices, minlength=len(colors)) > 0
        if options.distance == "cosine":  # shades of one hue are one direction, so only twins are dropped
            used[np.unique(colors, return_index=True)[1]] = True
        used[:fixed] = True
        if used.sum() == count:
            break
        errors = ((space.points(histogram.colors) - finder.points[indices]) ** 2).sum(axis=1) * histogram.weights
        colors, pinned = colors[used], pinned[used]
        others = np.flatnonzero(~np.isin(histogram.colors, colors))
        worst = others[np.argsort(-errors[others], kind="stable")[: count - len(colors)]]
        colors, pinned = (
            np.append(colors, histogram.colors[worst]),
            np.append(pinned, np.zeros(len(worst), bool)),
        )
    return Choice(colors, pinned)


def shares(histogram: Histogram, colors: Words, options: Options) -> Doubles:
    """Each entry's share of the visible pixels."""
    if not len(histogram):
        return np.zeros(len(colors))
    indices = Finder(colors, SPACES[options.space], options.distance)(histogram.colors)
    counts: Doubles = np.bincount(indices, histogram.counts, len(colors)).astype(float)
    return counts / float(counts.sum())
