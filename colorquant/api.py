"""The public functions."""

from collections.abc import Iterable, Sequence
from functools import cache, partial
from typing import IO, TYPE_CHECKING, Any, Literal, Unpack, get_args, overload

import numpy as np

from colorquant import extraction, pipeline
from colorquant.codecs.formats import FORMATS, Format
from colorquant.codecs.source import Source, detached
from colorquant.compression.compressor import compress_file, compress_source
from colorquant.compression.goal import Goal, goal_for
from colorquant.compression.result import Compressed
from colorquant.errors import naming
from colorquant.image import IndexedAnimation, IndexedImage, Quantized
from colorquant.metrics.source import score_source
from colorquant.options import DEFAULT_QUALITY, MAX_COLORS, parse_options, refuse_unknown
from colorquant.options.keywords import (
    ColorArray,
    ColorCount,
    CompressKeywords,
    ElbowKeywords,
    ExtractKeywords,
    Quality,
    QuantizeKeywords,
    RunKeywords,
    spelled_out,
)
from colorquant.options.values import checked, one_of, whole_number
from colorquant.palette import ImagePalette
from colorquant.settings import Settings, read_options, settings_for
from colorquant.sources.inputs import ImageLike, file_bytes, name_of, read, read_with_file
from colorquant.system import threads
from colorquant.system.paths import PathLike

if TYPE_CHECKING:
    from PIL.Image import Image

    from colorquant.cluster.elbow import Elbow

Criterion = Literal["inertia", "silhouette"]


@overload
def quantize(
    image: ColorArray, colors: ColorCount | None = None, **options: Unpack[QuantizeKeywords]
) -> IndexedImage: ...
@overload
def quantize(
    image: "PathLike | bytes | IO[bytes] | Image | Sequence[Any] | IndexedAnimation | Compressed | Source",
    colors: ColorCount | None = None,
    **options: Unpack[QuantizeKeywords],
) -> Quantized: ...
@spelled_out(QuantizeKeywords)
def quantize(image: ImageLike, colors: ColorCount | None = None, **options: Unpack[QuantizeKeywords]) -> Quantized:
    """Reduce an image to a number of colors, or to a given palette.

    Parameters
    ----------
    image
        A path, bytes, a binary file, a Pillow image, an array or an earlier result.
    colors
        1 to 256, or "auto". 256 if neither this nor `palette` is given.

    Returns
    -------
    IndexedImage, or IndexedAnimation for an animation or a T×H×W×3 or T×H×W×4 array.

    Examples
    --------
    >>> quantize([[0, 10], [245, 255]], colors=2, space="rgb").palette.hex
    ['#050505', '#fafafa']
    """
    if colors is None and options.get("palette") is None:
        colors = getattr(options.get("method"), "n_clusters", None) or MAX_COLORS
    settings = settings_for(read_options({"colors": colors, **options}, {"colors", *QuantizeKeywords.__annotations__}))
    with threads.Cores(settings.jobs).working(), naming(image):
        source, file = read_with_file(image, settings.decode)
        _, fit, result = pipeline.reduce_colors(source, settings)
        if fit.soft_alpha:
            result._remake_with(partial(_quantize_as, file or detached(source), settings))
    return result


def _quantize_as(image: bytes | Source, settings: Settings, format: Format) -> Quantized:
    return pipeline.reduce_colors(read(image, settings.decode), settings, format).result


@spelled_out(ExtractKeywords)
def extract_palette(
    image: ImageLike | Iterable[ImageLike],
    colors: ColorCount | None = None,
    *,
    mask: ImageLike | None = None,
    **options: Unpack[ExtractKeywords],
) -> ImagePalette:
    """The main colors of an image, largest share first. Transparent pixels do not count.

    Parameters
    ----------
    image
        Anything that `quantize` takes. With `shared_palette`, a list or an iterator of such images.
    colors
        1 to 256, or "auto". 8 if neither this nor `palette` is given.
    mask
        An H×W array or an image: only the pixels where it is true count.

    Examples
    --------
    >>> palette = extract_palette([(255, 0, 0), (255, 0, 0), (255, 0, 0), (255, 255, 255)])
    >>> palette.hex, palette.shares.tolist()
    (['#ff0000', '#ffffff'], [0.75, 0.25])
    """
    checked_options = extraction.read_extraction_options({"colors": colors, **options})
    with threads.Cores(checked_options.jobs).working():
        return extraction.extract(image, mask, checked_options)


@spelled_out(CompressKeywords)
def compress(image: ImageLike, quality: Quality | None = None, **options: Unpack[CompressKeywords]) -> Compressed:
    """Make the smallest file that still looks right, or keep the original where there is none.

    Parameters
    ----------
    image
        Anything that `quantize` takes. Only a file can be kept.
    quality
        A SSIMULACRA2 score, or the least to accept and the one to aim at. (70, 85) unless `max_size` is given.

    Examples
    --------
    >>> small = compress([[0, 255] * 8, [255, 0] * 8] * 8)
    >>> small.format, small.score
    ('png', 100.0)
    """
    if quality is None and options.get("max_size") is None:
        quality = DEFAULT_QUALITY
    checked_options = read_options({"quality": quality, **options}, {"quality", *CompressKeywords.__annotations__})
    format = FORMATS[checked_options.format] if checked_options.format else None
    settings = settings_for(checked_options)
    with threads.Cores(settings.jobs).working(), naming(image):
        original = file_bytes(image)
        held = detached(read(image, settings.decode)) if original is None else original
        compress_as = partial(_compress, held, goal_for(checked_options), settings)
        return compress_as(format, name_of(image))._converting_with(compress_as)


def _compress(
    image: bytes | Source, goal: Goal, settings: Settings, format: Format | None, name: str = ""
) -> Compressed:
    with threads.Cores(settings.jobs).working():
        if isinstance(image, bytes):
            return compress_file(image, name, format, goal, settings)
        return compress_source(image, None, format, goal, settings)


class Scorer:
    """Scores any number of candidates against one original, which is decoded only once."""

    @spelled_out(RunKeywords)
    def __init__(self, original: ImageLike, **options: Unpack[RunKeywords]) -> None:
        """`original` is anything that `quantize` takes."""
        self._settings = settings_for(parse_options(options, RunKeywords.__annotations__))
        with threads.Cores(self._settings.jobs).working(), naming(original):
            self._original = read(original, self._settings.decode)
        if decode_again := self._original.info.unconverted:
            self._original.info.unconverted = cache(decode_again)

    def score(self, candidate: ImageLike) -> float:
        """The score of a picture of the same size. For animations, the mean over their frames."""
        with threads.Cores(self._settings.jobs).working(), naming(candidate):
            return score_source(self._original, read(candidate, self._settings.decode))


@spelled_out(RunKeywords)
def score(original: ImageLike, candidate: ImageLike, **options: Unpack[RunKeywords]) -> float:
    """SSIMULACRA2 of `candidate` against `original`: 100 is identical, 90 visually lossless, 70 high quality.

    Examples
    --------
    >>> score([[0, 255], [255, 0]], [[0, 255], [255, 0]])
    100.0
    """
    return Scorer(original, **options).score(candidate)


@spelled_out(ElbowKeywords)
def elbow(
    image_or_points: ImageLike, max_k: int = 16, *, criterion: Criterion = "inertia", **options: Unpack[ElbowKeywords]
) -> "Elbow":
    """The error at each k, and the k that the data asks for.

    Parameters
    ----------
    image_or_points
        A 2-D array or list is N×D points, unless it is uint8 or uint16 with 3 or more columns; of the
        other parameters, points take only `seed`. Anything else is an image.
    max_k
        The most clusters to try.
    criterion
        "inertia" picks the knee of the error curve, and "silhouette" the best mean silhouette.

    Examples
    --------
    >>> elbow([(0, 0), (0, 1), (1, 0), (9, 9), (9, 8), (8, 9), (0, 9), (1, 9), (0, 8)]).k
    3
    """
    from colorquant.cluster import textbook
    from colorquant.cluster.elbow import of_histogram, of_points

    max_k = checked("max_k", max_k, whole_number(1, MAX_COLORS))
    rule = checked("criterion", criterion, one_of(get_args(Criterion)))
    if _is_points(image_or_points):
        return of_points(textbook.checked_points(image_or_points), max_k, rule, parse_options(options, {"seed"}).seed)
    refuse_unknown(options, ElbowKeywords.__annotations__)
    settings = settings_for(parse_options({**options, "colors": max_k}))
    with threads.Cores(settings.jobs).working(), naming(image_or_points):
        histogram = pipeline.measure(read(image_or_points, settings.decode), settings).histogram
    return of_histogram(histogram, settings.fit.space, max_k, rule, settings.fit.seed)


def _is_points(data: Any) -> bool:
    if isinstance(data, list | tuple):
        return not data or np.asarray(data[0], object).ndim < 2
    if getattr(data, "ndim", None) not in (1, 2):
        return False
    return not (data.ndim == 2 and data.shape[1] >= 3 and getattr(data, "dtype", None) in (np.uint8, np.uint16))
