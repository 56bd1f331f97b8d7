"""What an image's colors are, and how many it needs, without mapping it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from colorquant import threads
from colorquant.cluster import fit
from colorquant.color import SPACES
from colorquant.formats.reading import ImageLike, naming, read
from colorquant.formats.sources import Request
from colorquant.options import (
    MAX_COLORS,
    PALETTE_OPTIONS,
    Options,
    checked,
    one_of,
    parse_options,
    whole_number,
)
from colorquant.palette import Palette, from_words
from colorquant.scheme import Survey, merged, prepared, settle, survey, with_palettes

if TYPE_CHECKING:
    from colorquant.cluster.knee import Elbow

DEFAULT_COLORS = 8
# Decoding a JPEG at a smaller size averages fine texture away, and shares drift from those of the full
# picture; so that is for large ones. Leaving pixels out does no such harm.
_SKETCHES = {"fast": (1 << 14, 1 << 14), "normal": (900_000, 40_000), "best": None}


def palette_options(given: dict[str, Any]) -> Options:
    if given.get("colors") is None and given.get("palette") is None:
        given = {**given, "colors": DEFAULT_COLORS}
    return with_palettes(parse_options(given, PALETTE_OPTIONS | {"shared_palette"}))


def extract_palette(image: ImageLike | Iterable[ImageLike], colors: int | str | None = None, **options: Any) -> Palette:
    """The `colors` main colors of an image (8 if not given), largest share first. Clear pixels do not count.

    With `shared_palette=True`, `image` may be a list or an iterator of images, which get one palette.
    Other keyword arguments are effort, palette, lock, method, space, distance, sample, seed, jobs and max_pixels.

    >>> palette = extract_palette([(255, 0, 0), (255, 0, 0), (255, 0, 0), (255, 255, 255)])
    >>> palette.hex, palette.shares.tolist()
    (['#ff0000', '#ffffff'], [0.75, 0.25])
    """
    settings = palette_options({"colors": colors, **options})
    several = isinstance(image, list | tuple | Iterator) and not hasattr(image, "read")
    images: Any = image if settings.shared_palette and several else [image]
    warnings: list[str] = []

    def look(one: ImageLike) -> Survey:
        with naming(one):
            seen, notes = look_at(one, settings)
        warnings.extend(notes)
        return seen

    with threads.Cores(settings.jobs).working():
        return palette_of(merged(map(look, images)), settings, warnings)


def _for_fitting(options: Options) -> Options:
    fitted = options.space == "perceptual" and options.palette is None and options.euclidean
    return replace(options, space="vivid") if fitted else options


def look_at(image: ImageLike, options: Options) -> tuple[Survey, list[str]]:
    """The survey of one image, and the warnings from reading it."""
    source = read(image, Request(options.max_pixels, sketch=_SKETCHES[options.effort]))
    seen = survey(prepared(source, options), _for_fitting(options))
    return seen._replace(histogram=seen.histogram.for_palette(source.origin.reduction)), source.origin.warnings


def palette_of(seen: Survey, options: Options, warnings: Iterable[str] = ()) -> Palette:
    if not len(seen.histogram):
        palette = from_words(seen.histogram.colors, shares=[])
        palette.warnings = (*warnings, "the image is wholly transparent")
        return palette
    scheme = settle(seen, _for_fitting(options))
    shares = fit.shares(seen.histogram, scheme.colors, options)
    order = np.argsort(-shares, kind="stable")
    palette = from_words(scheme.colors[order], [scheme.names[entry] for entry in order], shares[order])
    palette.warnings = (*warnings, *scheme.warnings)
    return palette


def elbow(image_or_points: Any, max_k: int = 16, *, criterion: str = "inertia", **options: Any) -> "Elbow":
    """The error at each k up to `max_k`, and the k at its knee, or with the best "silhouette".

    A 2-D array or list is N×D points, unless it is uint8 or uint16 with 3 or more columns. Anything else
    is an image. Keyword arguments are seed and, for images, space, jobs and max_pixels.

    >>> elbow([(0, 0), (0, 1), (1, 0), (9, 9), (9, 8), (8, 9), (0, 9), (1, 9), (0, 8)]).k
    3
    """
    from colorquant.cluster import knee, textbook

    max_k = checked("max_k", max_k, partial(whole_number, low=1, high=MAX_COLORS))
    criterion = checked("criterion", criterion, partial(one_of, choices=knee.CRITERIA))
    if _is_points(image_or_points):
        seed = parse_options(options, {"seed"}).seed
        return knee.of_points(textbook.checked_points(image_or_points), max_k, criterion, seed)
    settings = parse_options({**options, "colors": max_k}, {"colors", "seed", "space", "jobs", "max_pixels"})
    with threads.Cores(settings.jobs).working(), naming(image_or_points):
        histogram = survey(read(image_or_points, Request(settings.max_pixels)), settings).histogram
    return knee.of_histogram(histogram, SPACES[settings.space], max_k, criterion, settings.seed)


def _is_points(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return not data or np.asarray(data[0], object).ndim < 2
    if getattr(data, "ndim", None) not in (1, 2):
        return False
    return not (data.ndim == 2 and data.shape[1] >= 3 and getattr(data, "dtype", None) in (np.uint8, np.uint16))
