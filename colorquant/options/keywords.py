"""Which options each public function takes, and as which Python types. `options` says what they mean."""

import inspect
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypedDict, TypeVar

from colorquant.options import DEFINITIONS, Distance, Effort, FormatName, Method, Options, Pattern, SpaceName

Function = TypeVar("Function", bound=Callable[..., Any])


class Clusterer(Protocol):
    """A scikit-learn estimator."""

    def get_params(self) -> Any: ...
    def fit_predict(self, points: Any, /) -> Any: ...


class ColorArray(Protocol):
    """A `Palette`, or an N×3 or N×4 array."""

    def __array__(self) -> Any: ...


ColorCount: TypeAlias = int | Literal["auto"]
Quality: TypeAlias = float | tuple[float, float] | str
Colors: TypeAlias = str | os.PathLike[str] | ColorArray | Iterable[str | Sequence[float] | ColorArray]


class RunKeywords(TypedDict, total=False):
    jobs: int | None
    max_pixels: int | None


class _Seeded(RunKeywords, total=False):
    seed: int


class ElbowKeywords(_Seeded, total=False):
    space: SpaceName


class _Fitting(_Seeded, total=False):
    effort: Effort
    lock: Colors | None
    sample: int | None
    resize: int | tuple[int, int] | str | None


class _Clustering(_Fitting, ElbowKeywords, total=False):
    palette: Colors | None
    method: Method | Clusterer
    distance: Distance
    bits: int | Sequence[int] | str | None


class _Sharing(TypedDict, total=False):
    shared_palette: bool


class _Writing(TypedDict, total=False):
    keep_metadata: bool


class ExtractKeywords(_Clustering, _Sharing, total=False):
    ignore_background: bool


class QuantizeKeywords(_Clustering, _Writing, total=False):
    recolor: Colors | None
    inks: bool
    min_area: int | None
    dither: bool
    dither_pattern: Pattern | None
    dither_strength: float | None


class CompressKeywords(_Fitting, _Writing, total=False):
    max_size: int | str | None
    colors: ColorCount | None
    format: FormatName | None
    recompress: bool


class ProcessKeywords(QuantizeKeywords, CompressKeywords, _Sharing, total=False):
    quality: Quality | None
    in_place: bool
    strip: bool
    force: bool
    dry_run: bool
    exclude: str | Sequence[str]
    plots: bool


def spelled_out(keywords: type) -> Callable[[Function], Function]:
    """List `**options` one by one in a function's signature and docstring, for `help()` and for notebooks."""

    def decorate(function: Function) -> Function:
        signature = inspect.signature(function)
        *named, _ = signature.parameters.values()
        lines = [inspect.getdoc(function) or "", "", "Other Parameters", "----------------"]
        for name, definition in DEFINITIONS.items():
            if annotation := keywords.__annotations__.get(name):
                kind = inspect.Parameter.KEYWORD_ONLY
                named.append(inspect.Parameter(name, kind, default=getattr(Options(), name), annotation=annotation))
                lines += [name, f"    {definition.help}"]
        function.__dict__["__signature__"] = signature.replace(parameters=named)
        function.__doc__ = "\n".join(lines)
        return function

    return decorate
