"""Every option, with its default, its check and its help, for the command and the library alike."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple, TypeAlias, get_args

from colorquant.errors import UsageError
from colorquant.options.values import (
    Bits,
    Bounds,
    byte_count,
    channel_bits,
    checked,
    number,
    one_of,
    patterns,
    score_range,
    switch,
    whole_number,
    width_or_box,
)

Effort: TypeAlias = Literal["fast", "normal", "best"]
Pattern: TypeAlias = Literal["auto", "floyd-steinberg", "atkinson", "bayer", "blue-noise"]
Method: TypeAlias = Literal["kmeans", "full", "minibatch", "divisive", "agglomerative", "fuzzy"]
SpaceName: TypeAlias = Literal["perceptual", "rgb"]
Distance: TypeAlias = Literal["euclidean", "sqeuclidean", "manhattan", "cosine"]
FormatName: TypeAlias = Literal["png", "gif", "webp", "jpeg", "avif", "bmp"]

MAX_COLORS = 256
MAX_PIXELS = 250_000_000
DEFAULT_QUALITY = (70.0, 85.0)


class Definition(NamedTuple):
    read: Callable[[Any], Any]
    value_name: str | None  # as the command's help shows it; None for a switch
    help: str


def _switch(help: str) -> Definition:
    return Definition(switch, None, help)


def _choice(names: object, help: str, read: Callable[[Any], Any] | None = None) -> Definition:
    choices = get_args(names)
    return Definition(read or one_of(choices), "NAME", f"{help}: {', '.join(choices)}")


def _whole(low: int, high: int | None, help: str) -> Definition:
    return Definition(whole_number(low, high), "N", help)


def _colors(help: str) -> Definition:
    """Reading colors takes numpy, so `settings.read_options` does it."""
    return Definition(lambda colors: colors, "COLORS", help)


def _color_count(value: object) -> int | str:
    if isinstance(value, str) and value.lower() == "auto":
        return "auto"
    try:
        return whole_number(1, MAX_COLORS)(value)
    except ValueError as expected:
        raise ValueError(f"{expected}, or auto") from None


def _method(value: object) -> object:
    is_estimator = hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)
    if not is_estimator:
        return one_of(get_args(Method))(value)
    if size_parameter(value) is None:
        raise ValueError("a clusterer that is told how many clusters to find, by n_clusters or n_components")
    return value


def size_parameter(estimator: Any) -> str | None:
    """The parameter that holds a scikit-learn estimator's number of clusters."""
    parameters = estimator.get_params()
    return next((name for name in ("n_clusters", "n_components") if parameters.get(name) is not None), None)


class Options(NamedTuple):
    """Checked options. Make them with `parse_options`."""

    colors: Annotated[
        int | Literal["auto"] | None, Definition(_color_count, "N", "1 to 256, or auto; a ceiling when compressing")
    ] = None
    dither: Annotated[bool, _switch("mix colors to hide banding")] = False
    dither_pattern: Annotated[Pattern, _choice(Pattern, "how to dither")] = "auto"
    dither_strength: Annotated[float, Definition(number(1), "X", "how much to dither, from 0 to 1")] = 1.0
    quality: Annotated[
        tuple[float, float] | None, Definition(score_range, "[MIN-]AIM", "SSIMULACRA2 scores; default 70-85")
    ] = None
    max_size: Annotated[int | None, Definition(byte_count, "SIZE", "the best look within a budget, such as 50k")] = None
    effort: Annotated[Effort, _choice(Effort, "time against result")] = "normal"
    palette: Annotated[Any, _colors("a file or list to map to, or to pick N from")] = None
    lock: Annotated[Any, _colors("colors that stay exactly, such as 'white,#e10600'")] = None
    recolor: Annotated[Any, _colors("write entry i of the palette as color i of these")] = None
    inks: Annotated[bool, _switch("the palette is a device's inks: fit the picture to them")] = False
    bits: Annotated[Bits | None, Definition(channel_bits, "N|R,G,B", "bits a channel of the colors, such as 5,6,5")] = (
        None
    )
    min_area: Annotated[int | None, _whole(1, None, "merge regions of fewer pixels into a neighbor")] = None
    ignore_background: Annotated[bool, _switch("leave out a plain background that reaches the border")] = False
    shared_palette: Annotated[bool, _switch("one palette for all inputs")] = False
    method: Annotated[Any, _choice(Method, "the clustering", _method)] = "kmeans"
    space: Annotated[SpaceName, _choice(SpaceName, "where distances are measured")] = "perceptual"
    distance: Annotated[Distance, _choice(Distance, "how distances are measured")] = "euclidean"
    sample: Annotated[int | None, _whole(1, None, "cluster this many random pixels")] = None
    seed: Annotated[int, _whole(0, 2**32 - 1, "for the sampling; default 0")] = 0
    format: Annotated[FormatName | None, _choice(FormatName, "what to write")] = None
    resize: Annotated[Bounds | None, Definition(width_or_box, "W|WxH", "first shrink to a width, or to fit a box")] = (
        None
    )
    in_place: Annotated[bool, _switch("replace the inputs")] = False
    strip: Annotated[bool, _switch("with --in-place: keep only the metadata that a copy gets")] = False
    force: Annotated[bool, _switch("replace files that are in the way")] = False
    recompress: Annotated[bool, _switch("also compress files that are spared by default")] = False
    dry_run: Annotated[bool, _switch("do the work and report it, but write nothing")] = False
    exclude: Annotated[tuple[str, ...], Definition(patterns, "GLOB", "skip the files and folders that match")] = ()
    keep_metadata: Annotated[bool, _switch("keep all metadata, which can hold a location")] = False
    plots: Annotated[bool, _switch("also write the color-space and comparison plots")] = False
    jobs: Annotated[int | None, _whole(1, 4096, "how many cores to use; default: all")] = None
    max_pixels: Annotated[int, _whole(1, None, f"refuse larger images; default {MAX_PIXELS}")] = MAX_PIXELS

    @property
    def compressing(self) -> bool:
        """Whether the user fixed the look, as opposed to the colors."""
        if self.quality is not None or self.max_size is not None:
            return True
        return self.colors is None and self.palette is None

    @property
    def needs_palette(self) -> bool:
        """Whether the result must be a palette image, even when compressing."""
        return (self.colors, self.palette, self.lock) != (None, None, None)

    @property
    def euclidean(self) -> bool:
        return self.distance in ("euclidean", "sqeuclidean")


DEFINITIONS: dict[str, Definition] = {name: hint.__metadata__[0] for name, hint in Options.__annotations__.items()}


def refuse_unknown(names: Iterable[str], allowed: Collection[str]) -> None:
    for name in names:
        if name not in allowed:
            raise UsageError(f"`{name}` is not an option here; the options are {', '.join(sorted(allowed))}")


def parse_options(given: Mapping[str, object], allowed: Collection[str] = DEFINITIONS) -> Options:
    """Check options given as text or as Python values. None stands for an option that was left out."""
    refuse_unknown(given, allowed)
    values = {name: checked(name, value, DEFINITIONS[name].read) for name, value in given.items() if value is not None}
    options = Options(**values)
    _refuse_contradictions(options, values)
    return options._replace(
        dither=options.dither or "dither_pattern" in values or "dither_strength" in values,
        inks=options.inks or options.recolor is not None,
        keep_metadata=options.keep_metadata or (options.in_place and not options.strip),
    )


def _refuse_contradictions(options: Options, values: Mapping[str, object]) -> None:
    def refuse(names: str, reason: str) -> None:
        for name in names.split():
            if values.get(name, False) is not False:
                raise UsageError(f"`{name}` {reason}")

    if options.compressing:
        refuse("palette", "fixes the colors, so it cannot be used with `quality` or `max_size`")
        refuse(
            "dither dither_pattern dither_strength shared_palette method space distance plots bits min_area",
            "needs `colors` or `palette`, without `quality` or `max_size`: compressing makes its own choices",
        )
        if options.colors == "auto":
            raise UsageError("`colors` auto cannot be used with `quality` or `max_size`, which pick the colors")
    else:
        refuse("recompress", "is for compressing, and `colors` or `palette` alone always reduce")
    if options.palette is None:
        refuse("recolor", "needs a `palette` of the same length to match against")
        refuse("inks", "needs the `palette` that lists them")
    else:
        refuse("method bits", "cannot be used with `palette`, whose colors are not clustered")
        if options.colors is None:
            refuse("lock sample seed shared_palette", "has no effect on a whole `palette`; add `colors`")
    if options.min_area:
        refuse("dither dither_pattern dither_strength", "makes small regions, so it cannot be used with `min_area`")
    if options.space == "rgb":
        refuse("inks", "cannot be used with `space` rgb")
    if not options.euclidean:
        refuse("dither dither_pattern dither_strength inks", f"cannot be used with `distance` {options.distance}")
        if options.method != "kmeans":
            raise UsageError(f"`distance` {options.distance} needs `method` kmeans; the others are Euclidean")
    if values.get("dither") is False:
        refuse("dither_pattern dither_strength", "cannot be used with dither=False")
    if options.in_place:
        refuse("format", "cannot be used with `in_place`, which never changes a format")
    else:
        refuse("strip", "is for `in_place`; a copy is stripped anyway")
    if options.keep_metadata:
        refuse("strip", "contradicts `keep_metadata`")
    if options.sample is not None and isinstance(options.colors, int) and options.sample < options.colors:
        raise UsageError(f"`sample` {options.sample} is too few pixels for {options.colors} colors")
