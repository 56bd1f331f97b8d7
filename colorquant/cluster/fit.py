"""Fit a palette to a histogram: how many colors, which are given or locked, and which are clustered."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from colorquant.arrays import TRANSPARENT, Flags, PackedRGBA, alphas, among, has_soft_alpha
from colorquant.cluster.centers import cluster_colors, in_file_order
from colorquant.cluster.histogram import Histogram
from colorquant.cluster.settings import FitSettings
from colorquant.cluster.stats import ImageStats
from colorquant.color.nearest import NearestColorMap
from colorquant.color.spaces import INK
from colorquant.errors import ColorquantError
from colorquant.options import MAX_COLORS
from colorquant.palette import Palette, to_packed

if TYPE_CHECKING:
    from colorquant.cluster.elbow import Elbow
    from colorquant.color.inks import InkTransform


class PaletteFit(NamedTuple):
    """A palette, with what the later stages need to know of the pictures that it was fitted to."""

    color_map: NearestColorMap  # with the entries in the order of the file
    names: list[str]
    picks: dict[int, int]  # for each entry that comes from a given palette, its place there
    given: int  # so many entries come first because the user named them
    pinned: Flags  # given, flat and transparent entries, which refitting must leave alone
    flats: PackedRGBA  # colors that dithering should leave alone
    graphic: bool
    tiny: bool
    soft_alpha: bool
    lossless: bool
    elbow: "Elbow | None"
    warnings: list[str]
    to_inks: "InkTransform | None" = None  # moves the picture into the range of a few given inks

    @property
    def colors(self) -> PackedRGBA:
        return self.color_map.colors

    @property
    def clustered(self) -> Flags:
        """The entries that were fitted, as opposed to given or locked."""
        return np.arange(len(self.colors)) >= self.given

    def moved_to(self, colors: PackedRGBA) -> "PaletteFit":
        """With `colors` in place of its own, put in order again."""
        order = in_file_order(colors, self.given)
        return self._replace(color_map=self.color_map.with_colors(colors[order]), pinned=self.pinned[order])


def fit_palette(stats: ImageStats, settings: FitSettings) -> PaletteFit:
    histogram = stats.histogram
    locks = _by_color(settings.locked)
    count, elbow = _color_count(histogram, len(locks), settings)
    if settings.given is not None:
        colors, names, picks = _from_given(histogram, count, locks, settings.given, settings)
        given, pinned = len(colors), np.ones(len(colors), bool)
        color_map = NearestColorMap(colors, settings.space, settings.distance)
    else:
        assert count is not None
        color_map, pinned = cluster_colors(histogram, count, np.array(list(locks), np.uint32), settings)
        given, names, picks = len(locks), [*locks.values(), *[""] * (len(pinned) - len(locks))], {}

    colors = color_map.colors
    warnings = [warning for named in (settings.given, settings.locked) if named for warning in named.warnings]
    if elbow and elbow.weak:
        warnings.append(f"the error curve has only a weak knee, so {len(colors)} colors is a rough choice")
    if histogram.transparent and alphas(colors).all():
        warnings.append("one color leaves no room for transparency")
    flats = np.concatenate([colors[pinned], histogram.colors[histogram.flat]])
    lossless = histogram.exact and len(histogram) <= len(colors) and bool(among(histogram.colors, colors).all())
    traits = (histogram.graphic, stats.tiny, has_soft_alpha(histogram.colors), lossless)
    return PaletteFit(color_map, names, picks, given, pinned, flats, *traits, elbow, warnings)


def for_inks(fit: PaletteFit, histogram: Histogram) -> PaletteFit:
    """With hue before lightness, and the way into the range of the inks."""
    from colorquant.color.inks import ink_transform

    to_inks = ink_transform(fit.colors, histogram.colors, histogram.counts, fit.graphic)
    return fit._replace(color_map=NearestColorMap(fit.colors, INK), to_inks=to_inks)


def _by_color(palette: Palette | None) -> dict[int, str]:
    """Each distinct color, in order, with its first name."""
    names: dict[int, str] = {}
    if palette is not None:
        for color, name in zip(to_packed(palette).tolist(), palette.names, strict=True):
            names.setdefault(color, name)
    return names


def _color_count(histogram: Histogram, locked: int, settings: FitSettings) -> tuple[int | None, "Elbow | None"]:
    if settings.colors != "auto":
        return settings.colors, None

    from colorquant.cluster import elbow

    curve = elbow.of_histogram(histogram, settings.space, elbow.MAX_K, "inertia", settings.seed)
    for_transparency = 1 if histogram.transparent and len(histogram) else 0
    return min(max(curve.k, locked) + for_transparency, MAX_COLORS), curve


def _from_given(
    histogram: Histogram, count: int | None, locks: dict[int, str], given: Palette, settings: FitSettings
) -> tuple[PackedRGBA, list[str], dict[int, int]]:
    """The whole palette or its best `count`, with a transparent entry if the image needs one."""
    colors, names = to_packed(given), given.names
    picks = {place: place for place in range(len(given))}
    if count is not None:
        from colorquant.cluster.catalog import best_entries

        locked = np.array(list(locks), np.uint32)
        for_transparency = 1 if histogram.transparent and alphas(locked).all() and count > 1 else 0
        room = max(count - len(locked) - for_transparency, 0)
        visible = np.flatnonzero(alphas(colors))
        sample = histogram.drawn(settings.sample, settings.seed) if settings.sample else histogram
        picked = visible[best_entries(sample, colors[visible], room, locked, settings.space, settings.distance)]
        colors, names = np.append(locked, colors[picked]), [*locks.values(), *(names[entry] for entry in picked)]
        picks = dict(enumerate(picked.tolist(), len(locked)))
    if not len(colors) and not histogram.transparent:
        raise ColorquantError("the palette has no visible color to choose")
    if histogram.transparent and alphas(colors).all():
        if len(colors) == (count or MAX_COLORS):
            raise ColorquantError(
                f"the image has transparency, but the palette's {len(colors)} colors "
                "leave no room for a transparent entry"
            )
        colors, names = np.append(colors, TRANSPARENT), [*names, ""]
    return colors, names, picks
