"""Plots, each drawn into a new matplotlib Figure or into the empty `figure` given, and returned.

Nothing here touches pyplot or its global state.
"""

import math
import threading
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure, FigureBase
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from colorquant.api import quantize
from colorquant.arrays import Array, Bytes, Doubles, PackedRGBA, packed, unpacked
from colorquant.codecs.encoding import encode_pixels
from colorquant.codecs.formats import PNG
from colorquant.codecs.frames import EncodeSettings
from colorquant.codecs.source import DecodeSettings, Source
from colorquant.errors import ColorquantError, naming
from colorquant.image import Quantized
from colorquant.options.values import Bounds
from colorquant.palette import Palette, to_packed
from colorquant.sources.inputs import ImageLike, read
from colorquant.sources.resize import fitted_shape, resized
from colorquant.system.threads import bands

if TYPE_CHECKING:
    from colorquant.cluster.elbow import Elbow
    from colorquant.cluster.textbook import KMeans

_SAMPLE_PIXELS = 10_000
_MOST_VECTOR_POINTS = 2000  # more are drawn as a bitmap, or an SVG or a PDF would take megabytes
_SHOWN_SIDE = 1400
_LABELED_COLORS, _LABEL_INCHES = 24, 0.7
_MOST_STEPS = 8
_SPACE_LABELS = {None: "", "rgb": "in RGB, scaled from 0 to 1", "perceptual": "in the perceptual space (Oklab)"}
_CENTER_STYLE: dict[str, Any] = {"marker": "X", "edgecolors": "white", "linewidths": 1.2, "zorder": 3}
_CENTER_STYLE["path_effects"] = [withStroke(linewidth=2.8, foreground="black")]
_drawing = threading.Lock()  # matplotlib's text layout keeps shared caches


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """So that a notebook shows it without pyplot having been set up."""
        return _as_png(self)


def _figure(given: Figure | None, width: float, height: float) -> Figure:
    """A given figure keeps its size."""
    if given is None:
        return _Figure((width, height), dpi=100, layout="constrained")
    if not isinstance(given, FigureBase):
        raise ColorquantError(f"`figure` takes a matplotlib figure such as plt.figure(), not a {type(given).__name__}")
    if isinstance(given, Figure) and given.get_layout_engine() is None and not given.axes:
        given.set_layout_engine("constrained")
    return given


def _read(image: ImageLike) -> Source:
    with naming(image):
        return read(image, DecodeSettings())


def _paired(source: Source, result: Quantized) -> tuple[PackedRGBA, Bytes]:
    """The first frame's pixels, shrunk if the result was, and its indices."""
    if not isinstance(result, Quantized):
        raise ColorquantError(f"the result must come from quantize(), not be a {type(result).__name__}")
    indices = next(result._indexed_frames().frames())
    height, width = indices.shape
    # Either side may have decided the scale, and the other was rounded.
    for bounds in (Bounds(width), Bounds(source.shape[1], height)):
        if fitted_shape(source.shape, bounds) == indices.shape:
            return next(resized(source, None if source.listed else bounds).frames()), indices
    raise ColorquantError("the result is not of this image: their sizes differ")


def _dots(axes: Axes, x: Doubles, y: Doubles, colors: Array, size: int, **style: Any) -> None:
    axes.scatter(x, y, size, colors, linewidths=0, rasterized=len(x) > _MOST_VECTOR_POINTS, **style)


def _colors_text(count: int) -> str:
    return f"{count} color{'s' * (count != 1)}"


def colorspace(image: ImageLike, result: Quantized | None = None, *, figure: Figure | None = None) -> Figure:
    """Red against Green and against Blue for 10,000 pixels: in their own colors, and in their palette colors.

    `result` is what `quantize` gave for the image; without it, the image is reduced to 16 colors.
    """
    source = _read(image)
    result = quantize(source, 16) if result is None else result
    pixels, indices = _paired(source, result)
    visible = None if pixels.all() else np.flatnonzero(pixels)
    count = pixels.size if visible is None else len(visible)
    spots = np.random.default_rng(0).choice(count, min(count, _SAMPLE_PIXELS), replace=False)
    spots = spots if visible is None else visible[spots]
    own = unpacked(pixels.ravel()[spots])[:, :3] / 255
    entries = unpacked(to_packed(result.palette)) / 255
    centroids = entries[entries[:, 3] > 0, :3]

    figure = _figure(figure, 10, 9.5)
    rows = [
        ("Input color space: 16 million possible colors", own),
        (f"Reduced color space: {_colors_text(len(entries))}", entries[indices.ravel()[spots], :3]),
    ]
    many = len(centroids) > 32
    style = {"s": 36 if many else 130, "rasterized": many, "clip_on": False, **_CENTER_STYLE}
    for part, (title, colors) in zip(np.ravel(np.array(figure.subfigures(2), object)), rows, strict=True):
        part.suptitle(title, fontsize=15)
        for axes, channel, name in zip(part.subplots(1, 2), (1, 2), ("Green", "Blue"), strict=True):
            _dots(axes, own[:, 0], own[:, channel], colors, 9)
            if colors is not own:
                axes.scatter(centroids[:, 0], centroids[:, channel], c=centroids, **style)
            axes.set(xlabel="Red", ylabel=name, xlim=(0, 1), ylim=(0, 1))
    return figure


def comparison(
    image: ImageLike,
    *results: Quantized,
    result: Quantized | None = None,
    titles: Sequence[str] | None = None,
    figure: Figure | None = None,
) -> Figure:
    """The original beside each result, which has its colors, PNG bytes and MSE above it and its palette below.

    The MSE is summed over R, G and B. Without a result, the image is reduced to 16 colors. `titles` names the
    results, or the original and then the results.
    """
    source = _read(image)
    if source.listed:
        raise ColorquantError("a list of pixels has no picture to compare; reshape it to H×W×3 and quantize that")
    shown = [each for each in (*results, result) if each is not None] or [quantize(source, 16)]
    original_title, *headings = _panel_titles(titles, len(shown))
    pixels = next(source.frames())
    step = math.ceil(max(pixels.shape) / _SHOWN_SIDE)
    columns = 2 if len(shown) in (1, 3) else 3
    rows = math.ceil((len(shown) + 1) / columns)
    height = min(max(11.8 / columns * pixels.shape[0] / pixels.shape[1], 1), 8) + 0.4
    figure = _figure(figure, 12, rows * (height + 1.9))
    grid = figure.add_gridspec(2 * rows, columns, height_ratios=[height, 1.3] * rows)
    figure.add_subplot(grid[0, 0], title=original_title, xticks=[], yticks=[]).imshow(unpacked(pixels[::step, ::step]))
    for place, (each, heading) in enumerate(zip(shown, headings, strict=True), 1):
        pixels, indices = _paired(source, each)
        step = math.ceil(max(pixels.shape) / _SHOWN_SIDE)
        reduced = each._pixels(indices)
        row, column = divmod(place, columns)
        error = _squared_error(pixels, reduced)
        title = f"{_colors_text(len(each.palette))}, {len(each.encode()):,} bytes, MSE {error:,.1f}"
        axes = figure.add_subplot(grid[2 * row, column], title=f"{heading}\n{title}".strip(), xticks=[], yticks=[])
        axes.imshow(unpacked(reduced[::step, ::step]))
        alone = len(shown) == 1
        _share_bars(figure.add_subplot(grid[1, :] if alone else grid[2 * row + 1, column]), each.palette, alone)
    return figure


def _panel_titles(titles: Sequence[str] | None, results: int) -> list[str]:
    names = [""] * results if titles is None else [titles] if isinstance(titles, str) else list(titles)
    if len(names) not in (results, results + 1):
        raise ColorquantError(f"`titles` takes {results} names, or {results + 1} with the original's, not {len(names)}")
    return ["Original image", *names][-results - 1 :]


def _squared_error(first: PackedRGBA, second: PackedRGBA) -> float:
    """The mean over the pixels, of colors premultiplied by their alpha."""

    def premultiplied(pixels: PackedRGBA) -> Doubles:
        levels = unpacked(pixels)
        return levels[..., :3] * (levels[..., 3:] / 255)

    sums = (np.square(premultiplied(first[rows]) - premultiplied(second[rows])).sum() for rows in bands(first.shape))
    return float(sum(sums) / first.size)


def _share_bars(axes: Axes, palette: Palette, wide: bool) -> None:
    entries = unpacked(to_packed(palette))
    shares = np.ones(len(palette)) if palette.shares is None else palette.shares
    order = np.argsort(-shares, kind="stable")
    labeled = len(order) <= _LABELED_COLORS
    axes.set(ylabel="Share (%)", xticks=[], xlim=(-0.6, len(order) - 0.4))
    percents = 100 * shares[order] / max(shares.sum(), 1e-9)
    bars = axes.bar(
        range(len(order)), percents, 0.9, color=entries[order] / 255, edgecolor="0.4", linewidth=0.5 * labeled
    )
    axes.spines[["top", "right"]].set_visible(False)
    if labeled and wide:
        axes.bar_label(bars, fmt="%.1f", fontsize=8)
        crowded = axes.figure.bbox.width / axes.figure.dpi < _LABEL_INCHES * len(order)
        axes.set_xticks(range(len(order)), np.array(palette.hex)[order], fontsize=8, rotation=90 * crowded)


def elbow(curve: "Elbow", *, figure: Figure | None = None) -> Figure:
    """What chose k, against k: the within-cluster sum of squares, or the mean silhouette. The choice is marked."""
    if curve.silhouettes is None:
        values, title, choice = curve.inertias, "Elbow method", "knee"
        label = f"Within-cluster sum of squares\n{_SPACE_LABELS[curve.space]}".strip()
    else:
        values, title, choice, label = curve.silhouettes, "Silhouette method", "best silhouette", "Mean silhouette"
    figure = _figure(figure, 6.4, 4.2)
    axes = figure.add_subplot(title=title, xlabel="Number of clusters, k", ylabel=label)
    axes.plot(curve.ks, values, marker="o")
    label = f"{choice} at k = {curve.k}" + " (weak)" * curve.weak
    chosen = values[curve.ks.index(curve.k)]
    axes.scatter(curve.k, chosen, s=260, c="none", edgecolors="crimson", linewidths=2, label=label)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(borderpad=0.9)
    return figure


def _cluster_colors(count: int) -> Array:
    """All different: ten strong colors, then their pale versions, and for more than that a rainbow."""
    places = np.r_[0:20:2, 1:20:2][:count]
    if count <= len(places):
        return np.asarray(colormaps["tab20"](places))
    return np.asarray(colormaps["turbo"].resampled(count)(np.arange(count)))


def _scatter(axes: Axes, points: Doubles, centers: Doubles, labels: Array, dimensions: tuple[int, int]) -> None:
    def plane(rows: Doubles) -> tuple[Doubles, Doubles]:
        return (rows[:, dimensions[0]], rows[:, dimensions[1]]) if rows.shape[1] > 1 else (rows[:, 0], 0 * rows[:, 0])

    if points.shape[1] > 1 and not all(0 <= dimension < points.shape[1] for dimension in dimensions):
        raise ColorquantError(f"dimensions must be two of 0 to {points.shape[1] - 1}")
    colors = _cluster_colors(len(centers))
    if len(points) > _SAMPLE_PIXELS:
        shown = np.random.default_rng(0).choice(len(points), _SAMPLE_PIXELS, replace=False)
        points, labels = points[shown], labels[shown]
    _dots(axes, *plane(points), colors[labels], 22 if len(points) > 20 else 60, alpha=0.75)
    axes.scatter(*plane(centers), c=colors, s=170, **_CENTER_STYLE)


def clusters(
    result: "KMeans",
    *,
    dimensions: tuple[int, int] = (0, 1),
    names: tuple[str, str] = ("x", "y"),
    figure: Figure | None = None,
) -> Figure:
    """The points that `kmeans` clustered, along two of their dimensions, with their centers."""
    figure = _figure(figure, 6, 4.5)
    axes = figure.add_subplot(
        title=f"k = {len(result.centers)}, inertia {result.inertia:.4g}", xlabel=names[0], ylabel=names[1]
    )
    _scatter(axes, result.steps[-1].points, result.centers, result.labels, dimensions)
    return figure


def steps(result: "KMeans", *, dimensions: tuple[int, int] = (0, 1), figure: Figure | None = None) -> Figure:
    """Each assignment of `kmeans`, with arrows to where the centers move. Of a long run, the first and the last."""
    total = len(result.steps)
    shown = [*range(min(total, _MOST_STEPS) - 1), total - 1]
    columns = min(len(shown), 4)
    rows = math.ceil(len(shown) / columns)
    figure = _figure(figure, 3.25 * columns, 3 * rows)
    for place, number in enumerate(shown, 1):
        step = result.steps[number]
        axes = figure.add_subplot(rows, columns, place, title=f"Step {number + 1}" + ": stable" * (number == total - 1))
        _scatter(axes, step.points, step.centers, step.labels, dimensions)
        if number < total - 1 and step.points.shape[1] > 1:
            for start, end in zip(step.centers, result.steps[number + 1].centers, strict=True):
                axes.annotate("", end[list(dimensions)], start[list(dimensions)], arrowprops={"arrowstyle": "->"})
    return figure


def _as_png(figure: Figure) -> bytes:
    canvas: Any = FigureCanvasAgg(figure)
    canvas.draw()
    return encode_pixels(packed(np.asarray(canvas.buffer_rgba())), PNG, EncodeSettings())


def _rendered(kind: str, source: Source, result: Quantized, curve: "Elbow | None") -> bytes:
    """One of the command's plots, as a PNG with the marker that lets a later run replace it."""
    with _drawing:
        if kind == "elbow" and curve:
            return _as_png(elbow(curve))
        return _as_png((colorspace if kind == "colorspace" else comparison)(source, result))
