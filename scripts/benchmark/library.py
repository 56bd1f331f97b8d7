"""The library against scikit-learn and PyPI's ssimulacra2."""

from functools import partial
from typing import get_args

import numpy as np
from harness import COLORQUANT, Setup, header, mean_squared_error, peak_megabytes, race, rgba, row, run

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


def estimator(setup: Setup) -> None:
    from sklearn.cluster import MiniBatchKMeans

    header("Colors", "fit_predict ms, ours / MiniBatchKMeans", "Median speed", "Error lower by", "Lower on")
    for count in setup.counts:
        rows = []
        for image in setup.images:
            points = rgba(image)[..., :3].reshape(-1, 3) / 255
            models = colorquant.ColorQuantizer(count), MiniBatchKMeans(count, random_state=0)
            seconds = [race(partial(model.fit_predict, points), rounds=3)[0] for model in models]
            errors = [np.square(points - model.cluster_centers_[model.labels_]).sum() for model in models]
            rows.append([*seconds, errors[0] / errors[1]])
        ours, theirs, ratios = np.transpose(rows)
        times, speed = f"{1000 * ours.mean():.0f} / {1000 * theirs.mean():.0f}", f"{np.median(theirs / ours):.0f}×"
        row(count, times, speed, f"{1 - ratios.mean():.1%}", f"{(ratios < 1).sum()} of {len(ratios)}")


def points(setup: Setup) -> None:
    """`kmeans` with one restart and `elbow`, on a photo's N×3 floats."""
    from sklearn.cluster import KMeans

    header("Image", "k", "kmeans s, ours / scikit-learn's", "Inertia", "elbow s")
    for image in setup.images:
        values = rgba(image)[..., :3].reshape(-1, 3) / 255
        (curve,) = race(partial(colorquant.elbow, values), rounds=3)
        for count in setup.counts:
            ours, theirs = partial(colorquant.kmeans, values, count, restarts=1), KMeans(count, random_state=0)
            seconds = [race(call, rounds=3)[0] for call in (ours, partial(theirs.fit, values))]
            times = " / ".join(f"{each:.2f}" for each in seconds)
            row(image.stem, count, times, f"{ours().inertia:.0f} / {theirs.inertia_:.0f}", curve)


def mapping(setup: Setup) -> None:
    """What a tiny picture costs with a given palette of 7 and of 8 colors, and what `min_area` adds to a whole one."""
    header("Image", "8×8 crop, ms at 7 / 8 colors", "Megapixels", "Colors", "s, without / with min_area=20")
    for image in setup.images:
        pixels = rgba(image)
        given = [["black", "white", *colorquant.extract_palette(pixels, count).hex] for count in (5, 6)]
        crops = race(*(partial(colorquant.quantize, pixels[:8, :8], palette=each) for each in given), rounds=200)
        for count in setup.counts:
            wholes = race(*(partial(colorquant.quantize, pixels, count, min_area=area) for area in (None, 20)))
            cells = f"{1000 * crops[0]:.2f} / {1000 * crops[1]:.2f}", f"{wholes[0]:.2f} / {wholes[1]:.2f}"
            row(image.stem, cells[0], pixels[..., 0].size / 1e6, count, cells[1])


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
