"""The library against scikit-learn, the palette extractors and PyPI's ssimulacra2."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np
from harness import COLORQUANT, Setup, header, mean_squared_error, peak_megabytes, race, rgba, row, run
from PIL import Image

import colorquant
from colorquant.options import Method


def kmeans(setup: Setup) -> None:
    from sklearn.cluster import MiniBatchKMeans

    def recipe(pixels: np.ndarray, count: int) -> np.ndarray:
        points = pixels.reshape(-1, 3) / 255
        model = MiniBatchKMeans(count, random_state=0).fit(points)
        labels = model.predict(points)
        return np.rint(255 * model.cluster_centers_).astype(np.uint8)[labels].reshape(pixels.shape)

    header("Image", "Colors", "ms, ours / MiniBatchKMeans", "Speed", "MSE", "Lower by")
    for count in setup.counts:
        rows = {}
        for image in setup.images:
            pixels = np.ascontiguousarray(rgba(image)[..., :3])
            ours, theirs = partial(colorquant.quantize, pixels, count, space="rgb"), partial(recipe, pixels, count)
            # Not in turns: scikit-learn's threads keep spinning for a while after it returns.
            errors = [mean_squared_error(pixels, ours().to_array()), mean_squared_error(pixels, theirs())]
            rows[image.stem] = [*race(theirs, rounds=1), *race(ours, rounds=15), *errors]
        mean = {"mean": np.mean(list(rows.values()), axis=0)}
        for label, (slow, quick, low, high) in (rows | mean if setup.each else mean).items():
            times = f"{1000 * quick:.1f} / {1000 * slow:.0f}"
            row(label, count, times, f"{slow / quick:.0f}×", f"{low:.2f} / {high:.2f}", f"{1 - low / high:.1%}")


def methods(setup: Setup) -> None:
    variants = [
        *(("method", name) for name in get_args(Method)),
        ("distance", "manhattan"),
        ("distance", "cosine"),
        ("colors", "auto"),
    ]
    header("Image", "Option", "Colors", "MSE", "Library ms", "Command s", "Peak MB")
    for image in setup.images:
        pixels = rgba(image)
        for count in setup.counts:
            for name, value in variants:
                call = partial(colorquant.quantize, pixels, **{"colors": count, "space": "rgb", name: value})
                result = call()
                words = [
                    *COLORQUANT,
                    image,
                    "-o",
                    setup.scratch / "out.png",
                    "-c",
                    count,
                    "--space",
                    "rgb",
                    f"--{name}",
                    value,
                ]
                quick, whole = race(call, partial(run, words), rounds=3, patience=4)
                error = mean_squared_error(pixels, result.to_array())
                row(
                    image.stem,
                    f"--{name} {value}",
                    len(result.palette),
                    f"{error:.0f}",
                    f"{1000 * quick:.0f}",
                    whole,
                    f"{peak_megabytes(words):.0f}",
                )


def _extractors(count: int) -> dict[str, Callable[[Path], object]]:
    import fast_colorthief
    from colorthief import ColorThief
    from pylette import extract_colors

    return {
        "colorquant": lambda path: colorquant.extract_palette(path, count).colors,
        "fast-colorthief": lambda path: fast_colorthief.get_palette(str(path), count),
        "colorthief": lambda path: ColorThief(path).get_palette(count),
        "Pylette": lambda path: [color.rgb for color in extract_colors(str(path), count).colors],
    }


def palette(setup: Setup) -> None:
    """From JPEG files, which are made at quality 90 from any other image."""
    from skimage.color import deltaE_ciede2000, rgb2lab

    paths = [image if image.suffix == ".jpg" else setup.scratch / f"{image.stem}.jpg" for image in setup.images]
    for image, path in zip(setup.images, paths, strict=True):
        if path != image:
            Image.open(image).convert("RGB").save(path, quality=90)
    for count in setup.counts:
        header("Tool", "Colors", "Mean ms", "Mean CIEDE2000")
        for tool, extract in _extractors(count).items():
            seconds, errors = [], []
            for path in paths:
                pixels = rgba(path)[..., :3].reshape(-1, 3)
                lab = rgb2lab(np.random.default_rng(0).choice(pixels, 20_000) / 255)
                entries = rgb2lab(np.array(extract(path)) / 255)
                errors.append(
                    np.min(
                        [deltaE_ciede2000(lab, np.broadcast_to(entry, lab.shape)) for entry in entries], axis=0
                    ).mean()
                )
                seconds += race(partial(extract, path), rounds=9, patience=0.3)
            row(tool, count, 1000 * np.mean(seconds), np.mean(errors))
        slips = []
        for path in paths:
            found = colorquant.extract_palette(path, count)
            slips.append(np.abs(colorquant.quantize(path, palette=found).palette.shares - found.shares).max())
        print(f"\nLargest error of a share against a full count: {max(slips):.4f}")


def score(setup: Setup) -> None:
    from ssimulacra2 import compute_ssimulacra2

    header("Image", "Score, ours / PyPI's", "ms", "Speed")
    for image in setup.plain_pngs():
        reduced = setup.scratch / "reduced.png"
        colorquant.quantize(image, 64, dither=True).save(reduced)
        calls = [partial(function, image, reduced) for function in (colorquant.score, compute_ssimulacra2)]
        ours, theirs = race(*calls, rounds=3)
        row(
            image.stem,
            f"{calls[0]():.2f} / {calls[1]():.2f}",
            f"{1000 * ours:.1f} / {1000 * theirs:.0f}",
            f"{theirs / ours:.0f}×",
        )
