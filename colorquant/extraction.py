"""The pipeline cut short: an image's main colors, without mapping it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from colorquant import pipeline
from colorquant.cluster.fit import fit_palette, shares
from colorquant.cluster.settings import FitSettings
from colorquant.cluster.stats import ImageStats, merged
from colorquant.codecs.decoding import ImageLike, read
from colorquant.color.nearest import NearestColorMap
from colorquant.color.spaces import VIVID
from colorquant.errors import naming
from colorquant.keywords import ExtractKeywords
from colorquant.options import Options
from colorquant.palette import Palette, from_packed
from colorquant.settings import Settings, read_options, settings_for

DEFAULT_COLORS = 8
OPTION_NAMES = frozenset({"colors", *ExtractKeywords.__annotations__})


def read_extraction_options(given: Mapping[str, object]) -> Options:
    if given.get("colors") is None and given.get("palette") is None:
        given = {**given, "colors": DEFAULT_COLORS}
    return read_options(given, OPTION_NAMES)


def extract(image: ImageLike | Iterable[ImageLike], mask: ImageLike | None, options: Options) -> Palette:
    settings = settings_for(options)
    several = isinstance(image, list | tuple | Iterator) and not hasattr(image, "read")
    images: Any = image if options.shared_palette and several else [image]
    warnings: list[str] = []

    def measured(one: ImageLike) -> ImageStats:
        with naming(one):
            stats, notes = measure(one, settings)
        warnings.extend(notes)
        return stats

    return main_colors(merged(map(measured, images)), settings, warnings)


def _for_swatches(settings: Settings) -> FitSettings:
    fit = settings.fit
    if fit.perceptual and fit.euclidean and fit.given is None:
        return fit._replace(space=VIVID, budget=settings.preset.swatch_fit)
    return fit


def measure(image: ImageLike, settings: Settings, name: str = "") -> tuple[ImageStats, list[str]]:
    """The visible colors of one image, and the warnings from reading it. `name` is that of a file given as bytes."""
    source = read(image, settings.decode._replace(draft=None if settings.resize else settings.preset.draft), name)
    stats = pipeline.measure(pipeline.prepare(source, settings), settings._replace(fit=_for_swatches(settings)))
    return stats._replace(histogram=stats.histogram.visible(source.info.reduction)), source.info.warnings


def main_colors(stats: ImageStats, settings: Settings, warnings: Iterable[str] = ()) -> Palette:
    """Largest share first."""
    if not len(stats.histogram):
        palette = from_packed(stats.histogram.colors, shares=[])
        palette.warnings = (*warnings, "the image is wholly transparent")
        return palette
    fit = fit_palette(stats, _for_swatches(settings))
    sizes = shares(stats.histogram, NearestColorMap(fit.colors, settings.fit.space, settings.fit.distance))
    order = np.argsort(-sizes, kind="stable")
    palette = from_packed(fit.colors[order], [fit.names[entry] for entry in order], sizes[order])
    palette.warnings = (*warnings, *fit.warnings)
    return palette
