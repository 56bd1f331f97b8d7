"""Every option, defined and checked once for the command and the library."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from numbers import Integral, Real
from typing import Any, Literal

from colorquant.errors import UsageError

MAX_COLORS = 256
MAX_PIXELS = 250_000_000
DEFAULT_QUALITY = (70.0, 85.0)
EFFORTS = ("fast", "normal", "best")
PATTERNS = ("auto", "floyd-steinberg", "atkinson", "bayer", "blue-noise")
METHODS = ("kmeans", "full", "minibatch", "divisive", "agglomerative", "fuzzy")
SPACES = ("perceptual", "rgb")
DISTANCES = ("euclidean", "sqeuclidean", "manhattan", "cosine")
FORMATS = ("png", "gif", "webp")

_DECIMAL = r"(\d{1,15}(?:\.\d*)?|\.\d+)"
_SIZE_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


@dataclass(frozen=True)
class Options:
    """Checked options. Make them with `parse_options`."""

    colors: int | Literal["auto"] | None = None
    dither: bool = False
    dither_pattern: str = "auto"
    dither_strength: float = 1.0
    quality: tuple[float, float] | None = None
    max_size: int | None = None
    effort: str = "normal"
    palette: Any = None  # anything that `Palette.of` takes, as is `lock`
    lock: Any = None
    shared_palette: bool = False
    method: Any = "kmeans"  # a name, or a scikit-learn clusterer
    space: str = "perceptual"
    distance: str = "euclidean"
    sample: int | None = None
    seed: int = 0
    format: str | None = None
    in_place: bool = False
    force: bool = False
    keep_metadata: bool = False
    plots: bool = False
    jobs: int | None = None
    max_pixels: int = MAX_PIXELS

    @property
    def compressing(self) -> bool:
        """Whether the user fixed the look, as opposed to the colors."""
        if self.quality is not None or self.max_size is not None:
            return True
        return self.colors is None and self.palette is None

    @property
    def euclidean(self) -> bool:
        return self.distance in ("euclidean", "sqeuclidean")


def whole_number(value: object, low: int, high: int | None = None) -> int:
    """Read an integer, or its text. Like the other readers, raises ValueError with what it expected."""
    if isinstance(value, str) and re.fullmatch(r"\d{1,18}", value.strip()):
        value = int(value)
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if low <= number and (high is None or number <= high):
            return number
    raise ValueError(f"a whole number from {low}" + (" up" if high is None else f" to {high}"))


def one_of(value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value.lower() in choices:
        return value.lower()
    raise ValueError("one of " + ", ".join(choices))


def _number(value: object, high: int) -> float:
    if isinstance(value, str) and re.fullmatch(_DECIMAL, value.strip()):
        value = float(value)
    if isinstance(value, Real) and not isinstance(value, bool) and value <= high and not value < 0:
        return float(value)
    raise ValueError(f"a number from 0 to {high}")


def _switch(value: object) -> bool:
    if getattr(value, "ndim", 0) == 0 and value in (True, False):
        return bool(value)
    raise ValueError("True or False")


def _colors(value: object) -> int | str:
    if isinstance(value, str) and value.lower() == "auto":
        return "auto"
    try:
        return whole_number(value, 1, MAX_COLORS)
    except ValueError as expected:
        raise ValueError(f"{expected}, or auto") from None


def _quality(value: object) -> tuple[float, float]:
    parts = value.split("-") if isinstance(value, str) else value
    try:
        scores = [_number(part, 100) for part in (parts if isinstance(parts, list | tuple) else [parts])]
    except ValueError:
        scores = []
    if len(scores) not in (1, 2) or scores[0] > scores[-1]:
        raise ValueError("a score from 0 to 100, or MIN-AIM such as 70-85")
    return scores[0], scores[-1]


def _size(value: object) -> int:
    if isinstance(value, str) and (match := re.fullmatch(_DECIMAL + r" *([kmg]i?)?b?", value.strip().lower())):
        value = round(float(match[1]) * _SIZE_UNITS.get(match[2] or "", 0))
    try:
        return whole_number(value, 1)
    except ValueError:
        raise ValueError("a number of bytes such as 50000, 50k or 1.5M") from None


def _method(value: object) -> object:
    is_estimator = hasattr(value, "fit") and hasattr(value, "get_params") and not isinstance(value, type)
    return value if is_estimator else one_of(value, METHODS)


_READERS: dict[str, Callable[[Any], Any]] = {
    "colors": _colors,
    "dither_pattern": partial(one_of, choices=PATTERNS),
    "dither_strength": partial(_number, high=1),
    "quality": _quality,
    "max_size": _size,
    "effort": partial(one_of, choices=EFFORTS),
    "palette": lambda colors: colors,
    "lock": lambda colors: colors,
    "method": _method,
    "space": partial(one_of, choices=SPACES),
    "distance": partial(one_of, choices=DISTANCES),
    "sample": partial(whole_number, low=1),
    "seed": partial(whole_number, low=0, high=2**32 - 1),
    "format": partial(one_of, choices=FORMATS),
    "jobs": partial(whole_number, low=1, high=4096),
    "max_pixels": partial(whole_number, low=1),
    **dict.fromkeys(("dither", "shared_palette", "in_place", "force", "keep_metadata", "plots"), _switch),
}

OPTION_NAMES = frozenset(_READERS)
PALETTE_OPTIONS = frozenset(
    {
        "colors",
        "effort",
        "palette",
        "lock",
        "method",
        "space",
        "distance",
        "sample",
        "seed",
        "jobs",
        "max_pixels",
    }
)
QUANTIZE_OPTIONS = PALETTE_OPTIONS | {"dither", "dither_pattern", "dither_strength", "keep_metadata"}
COMPRESS_OPTIONS = frozenset(
    {"colors", "quality", "max_size", "effort", "lock", "sample", "seed", "jobs", "max_pixels"}
    | {"format", "force", "keep_metadata"}
)


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def checked(label: str, value: object, reader: Callable[[Any], Any]) -> Any:
    """Return `reader(value)`, or raise a UsageError that says what `label` takes."""
    try:
        return reader(value)
    except ValueError as expected:
        shown = f"{value!r:.60}" if isinstance(value, str | float | tuple) else "the value given"
        raise UsageError(f"{label} takes {expected}, not {shown}") from None


def parse_options(given: Mapping[str, object], allowed: Collection[str] = OPTION_NAMES) -> Options:
    """Check options given as text or as Python values. None stands for an option that was left out."""
    for name in given:
        if name not in allowed:
            raise UsageError(f"{name} is not an option here; the options are {', '.join(sorted(allowed))}")
    values = {name: checked(flag(name), value, _READERS[name]) for name, value in given.items() if value is not None}
    options = Options(**values)
    _refuse_contradictions(options, values)
    return replace(
        options,
        dither=options.dither or "dither_pattern" in values or "dither_strength" in values,
        keep_metadata=options.keep_metadata or options.in_place,
    )


def _refuse_contradictions(options: Options, values: Mapping[str, object]) -> None:
    def refuse(names: str, reason: str) -> None:
        for name in names.split():
            if values.get(name, False) is not False:
                raise UsageError(f"{flag(name)} {reason}")

    if options.compressing:
        refuse("palette", "fixes the colors, so it cannot be used with --quality or --max-size")
        refuse(
            "dither dither_pattern dither_strength shared_palette method space distance plots",
            "needs --colors or --palette, without --quality or --max-size: compressing makes its own choices",
        )
        if options.colors == "auto":
            raise UsageError("--colors auto cannot be used with --quality or --max-size, which pick the colors")
    if options.palette is not None:
        refuse("method", "cannot be used with --palette, whose colors are not clustered")
        if options.colors is None:
            refuse("lock sample seed shared_palette", "has no effect on a whole --palette; add --colors")
    if not options.euclidean:
        refuse("dither dither_pattern dither_strength", f"cannot be used with --distance {options.distance}")
        if options.method != "kmeans":
            raise UsageError(f"--distance {options.distance} needs --method kmeans; the others are Euclidean")
    if values.get("dither") is False:
        refuse("dither_pattern dither_strength", "cannot be used with dither=False")
    if options.in_place:
        refuse("format", "cannot be used with --in-place, which never changes a format")
    if options.sample is not None and isinstance(options.colors, int) and options.sample < options.colors:
        raise UsageError(f"--sample {options.sample} is too few pixels for {options.colors} colors")
