"""The pipeline cut short: an image's main colors, without mapping it."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from colorquant import pipeline
from colorquant.arrays import OPAQUE, Flags, alphas, is_opaque
from colorquant.cluster.fit import fit_palette
from colorquant.cluster.histogram import Histogram, combined
from colorquant.cluster.settings import FitSettings
from colorquant.cluster.stats import ImageStats, merged
from colorquant.codecs.source import with_frames
from colorquant.color.nearest import NearestColorMap
from colorquant.color.spaces import VIVID
from colorquant.errors import UsageError, naming
from colorquant.extraction.background import without_background
from colorquant.extraction.masks import masked, read_mask
from colorquant.options import Options
from colorquant.options.keywords import ExtractKeywords
from colorquant.palette import ImagePalette, from_packed
from colorquant.palette.highlights import Shades
from colorquant.settings import Settings, read_options, settings_for
from colorquant.sources.inputs import ImageLike, read
from colorquant.sources.resize import resized

DEFAULT_COLORS = 8
OPTION_NAMES = frozenset({"colors", *ExtractKeywords.__annotations__})
_COUNTED_IN_FULL = 256 * 256
_SHADES = 512


def read_extraction_options(given: Mapping[str, object]) -> Options:
    if given.get("colors") is None and given.get("palette") is None:
        given = {**given, "colors": DEFAULT_COLORS}
    return read_options(given, OPTION_NAMES)


def extract(image: ImageLike | Iterable[ImageLike], mask: ImageLike | None, options: Options) -> ImagePalette:
    settings = settings_for(options)
    several = isinstance(image, list | tuple | Iterator) and not hasattr(image, "read")
    counted = None if mask is None else read_mask(mask, settings.decode)
    images: Any = image if options.shared_palette and several else [image]
    warnings: list[str] = []

    def measured(one: ImageLike) -> ImageStats:
        with naming(one):
            stats, notes = measure(one, settings, options.ignore_background, counted)
        warnings.extend(notes)
        return stats

    return main_colors(merged(map(measured, images)), settings, warnings)


def _for_swatches(settings: Settings) -> FitSettings:
    fit = settings.fit
    if fit.perceptual and fit.euclidean and fit.given is None:
        return fit._replace(space=VIVID, budget=settings.preset.swatch_fit)
    return fit


def measure(
    image: ImageLike, settings: Settings, ignore_background: bool, mask: Flags | None = None, name: str = ""
) -> tuple[ImageStats, list[str]]:
    """The colors that count in one image, and the warnings from reading it. `name` is that of a file given as bytes."""
    draft = None if settings.resize or mask is not None else settings.preset.draft
    if draft and ignore_background:  # thinning would open gaps in the outlines that keep the background out
        draft = draft._replace(kept_pixels=settings.decode.max_pixels)
    source = read(image, settings.decode._replace(draft=draft), name)
    if ignore_background:
        if source.listed:
            raise UsageError("a list of pixels has no border, which `ignore_background` needs")
        source = with_frames(source, without_background)
    if mask is not None:
        source = masked(source, mask)
    source = resized(source, settings.resize)

    fit = _for_swatches(settings)
    if source.info.reduction == 1 and math.prod(source.shape) * source.frame_count <= _COUNTED_IN_FULL:
        fit = fit._replace(sample=max(fit.sample or 0, _COUNTED_IN_FULL))
    stats = pipeline.measure(source, settings._replace(fit=fit))
    return stats._replace(histogram=_opaque(stats.histogram.visible(source.info.reduction))), source.info.warnings


def _opaque(histogram: Histogram) -> Histogram:
    """Each translucent pixel as a part of an opaque one."""
    if is_opaque(histogram.colors):
        return histogram
    colors, amounts = histogram.colors | OPAQUE, histogram.amounts * (alphas(histogram.colors) / 255)[:, None]
    halves = (slice(0, 1), slice(1, None))  # adding two histograms merges equal colors
    return combined(Histogram(colors[half], amounts[half], exact=histogram.exact) for half in halves)


def main_colors(stats: ImageStats, settings: Settings, warnings: Iterable[str] = ()) -> ImagePalette:
    """Largest share first, after any transparent entry that was asked for."""
    histogram = stats.histogram
    if not len(histogram):
        palette = ImagePalette(from_packed(histogram.colors), histogram.counts)
        palette.warnings = (*warnings, "the image is wholly transparent or masked")
        return palette
    fit_settings = _for_swatches(settings)
    fit = fit_palette(stats, fit_settings)
    color_map = NearestColorMap(fit.colors, settings.fit.space, settings.fit.distance)
    counts = np.bincount(color_map(histogram.colors), histogram.counts, len(fit.colors))
    order = np.lexsort((-counts, alphas(fit.colors) > 0))
    ordered = from_packed(fit.colors[order], [fit.names[entry] for entry in order])
    shades = None if fit_settings.given else _shades(histogram, fit_settings.budget.points_for(len(order)))
    palette = ImagePalette(ordered, counts[order], shades)
    palette.warnings = (*warnings, *fit.warnings)
    return palette


def _shades(histogram: Histogram, clustered: int) -> Shades:
    """From the `clustered` bins, which the fit has made already."""
    bins = histogram.favoring_flats().binned(clustered).binned(_SHADES)
    exact = np.flatnonzero(histogram.flat | (len(bins) == len(histogram)))
    return Shades(bins.colors, bins.counts.copy(), histogram.colors[exact], histogram.counts[exact])
