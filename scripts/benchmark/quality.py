"""Scores and bytes against pngquant."""

from pathlib import Path
from statistics import geometric_mean

import numpy as np
from harness import (
    Setup,
    butteraugli,
    by_pngquant,
    header,
    mean_squared_error,
    on_all_cores,
    rgba,
    row,
)

import colorquant


def _measures(setup: Setup, image: Path, data: bytes) -> list[float]:
    """Score, bytes, MSE, and Butteraugli's two figures."""
    original, result = rgba(image), rgba(data)
    second_opinion = butteraugli(original, result) if setup.butteraugli else (np.nan, np.nan)
    return [
        colorquant.score(original, result, jobs=1),
        len(data),
        mean_squared_error(original, result),
        *second_opinion,
    ]


def _pair(ours: np.ndarray, theirs: np.ndarray, column: int, digits: int = 1) -> str:
    return f"{ours[..., column].mean():.{digits}f} / {theirs[..., column].mean():.{digits}f}".replace("nan / nan", "-")


def _against_pngquant(setup: Setup, dither: bool) -> None:
    images = setup.plain_pngs()
    header(
        "Colors", "Effort", "Score, ours / pngquant", "Gain", "Least gain", "Bytes", "MSE", "Butteraugli", "its 3-norm"
    )
    for count in setup.counts:
        theirs = np.array(
            on_all_cores(lambda image, n=count: _measures(setup, image, by_pngquant(image, n, dither)), images)
        )
        for effort in setup.efforts:

            def measure(image: Path, count: int = count, effort: str = effort) -> list[float]:
                return _measures(
                    setup, image, colorquant.quantize(image, count, dither=dither, effort=effort, jobs=1).encode()
                )

            ours = np.array(on_all_cores(measure, images))
            parts = [(image.stem, slice(at, at + 1)) for at, image in enumerate(images) if setup.each]
            for label, part in [*parts, (count, slice(None))]:
                a, b = ours[part], theirs[part]
                gains = a[:, 0] - b[:, 0]
                size = f"{a[:, 1].sum() / b[:, 1].sum():.3f}"
                scores = [_pair(a, b, 0), f"{gains.mean():+.1f}", f"{gains.min():+.1f}"]
                row(label, effort, *scores, size, _pair(a, b, 2), _pair(a, b, 3, 2), _pair(a, b, 4, 2))


def reduce(setup: Setup) -> None:
    _against_pngquant(setup, dither=False)


def dither(setup: Setup) -> None:
    _against_pngquant(setup, dither=True)


def compress(setup: Setup) -> None:
    """Ask for the score that default pngquant reached on each image. oxipng packs its files without loss."""
    import oxipng

    images = setup.plain_pngs()
    files = on_all_cores(lambda image: by_pngquant(image, 256, True), images)
    theirs = np.array(on_all_cores(lambda job: _measures(setup, *job), zip(images, files, strict=True)))
    packed = np.array([len(oxipng.optimize_from_memory(file, level=2)) for file in files])
    header("Effort", "Bytes", "After oxipng -o2", "Score, ours / pngquant", "Under it", "Butteraugli", "its 3-norm")
    for effort in setup.efforts:

        def measure(job: tuple[Path, float], effort: str = effort) -> list[float]:
            image, aim = job
            return _measures(setup, image, colorquant.compress(image, (0, max(aim, 0)), effort=effort, jobs=1).data)

        ours = np.array(on_all_cores(measure, zip(images, theirs[:, 0], strict=True)))
        ratios = ours[:, 1:2] / np.column_stack([theirs[:, 1], packed])
        for image, pair, a, b in zip(images, ratios, ours, theirs, strict=True) if setup.each else ():
            row(image.stem, *pair, _pair(a, b, 0))
        under = int((ours[:, 0] < theirs[:, 0]).sum())
        opinions = [_pair(ours, theirs, 3, 2), _pair(ours, theirs, 4, 2)]
        row(effort, *(f"{geometric_mean(column):.3f}" for column in ratios.T), _pair(ours, theirs, 0), under, *opinions)


def aims(setup: Setup) -> None:
    """How near each aim is met, and on how many images it gives a larger file than the aim above it."""
    images, above = setup.plain_pngs(), None
    header("Aim", "Median score", "Within 5 points", "Mean kB", "Larger than at the aim above")
    for aim in (95, 90, 85, 80, 75, 70, 60, 50, 40):
        results = on_all_cores(lambda image, aim=aim: colorquant.compress(image, (0, aim), jobs=1), images)
        scores, sizes = np.transpose([(result.score, len(result.data)) for result in results])
        larger = 0 if above is None else int((sizes > above).sum())
        row(aim, np.median(scores), f"{(abs(scores - aim) <= 5).mean():.0%}", sizes.mean() / 1000, larger)
        above = sizes


def curve(setup: Setup) -> None:
    """Mean bytes against mean score, over each tool's range."""
    from matplotlib.figure import Figure

    images = setup.plain_pngs()
    tools = {
        "pngquant, 32 to 256 colors": ((32, 64, 128, 256), lambda image, count: by_pngquant(image, count, True)),
        "colorquant, --quality 0-50 to 0-90": (
            (50, 60, 70, 75, 80, 85, 90),
            lambda image, aim: colorquant.compress(image, (0, aim), jobs=1).data,
        ),
    }
    figure = Figure((6.4, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="Mean SSIMULACRA2 score", ylabel="Mean file size (kB)")
    header("Tool", "Setting", "Score", "kB")
    for tool, (settings, make) in tools.items():
        points = []
        for setting in settings:
            rows = on_all_cores(
                lambda image, make=make, at=setting: _measures(setup, image, make(image, at))[:2], images
            )
            points.append(np.mean(rows, axis=0) / [1, 1000])
            row(tool.split(",")[0], setting, *points[-1])
        axes.plot(*np.transpose(points), marker="o", label=tool)
    axes.set_ylim(0)
    axes.grid(alpha=0.3)
    axes.legend()
    if setup.plot:
        figure.savefig(setup.plot)
        colorquant.compress(setup.plot).save(setup.plot)
