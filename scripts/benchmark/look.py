"""Visible damage against pngquant's, with contact sheets of the worst results."""

from functools import partial
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

import numpy as np
from damage import fringe, grain, lost_hue, smooth_area_errors
from harness import Setup, by_pngquant, flattened, header, on_all_cores, rgba, row
from PIL import Image
from scipy import ndimage

import colorquant

WORST, CROP, ZOOM = 20, 128, 2


class Trial(NamedTuple):
    image: Path
    files: tuple[bytes, bytes]  # ours and pngquant's
    ratios: dict[str, float]


def _compressed(image: Path, effort: str) -> Trial:
    original = rgba(image)
    files = ours, theirs = colorquant.compress(image, effort=effort, jobs=1).data, by_pngquant(image, 256, dither=True)
    ratios = {
        measure.__name__: measure(original, rgba(ours)) / measure(original, rgba(theirs)) for measure in (grain, fringe)
    }
    return Trial(image, files, {"bytes": len(ours) / len(theirs), **ratios})


def _strip(trial: Trial) -> np.ndarray:
    """The original, ours and pngquant's where our smooth areas are worst, over white and then black."""
    pictures = [rgba(source) for source in (trial.image, *trial.files)]
    errors = ndimage.uniform_filter(smooth_area_errors(*pictures[:2], 255).filled(0) ** 2, CROP // 3)
    center = np.array(np.unravel_index(errors.argmax(), errors.shape))
    top, left = np.minimum(center - CROP // 2, np.array(errors.shape) - CROP).clip(0)
    cells = np.zeros((len(pictures), CROP + 2, CROP + 2, 4), np.uint8)
    for cell, picture in zip(cells, pictures, strict=True):
        crop = picture[top : top + CROP, left : left + CROP]
        cell[: crop.shape[0], : crop.shape[1]] = crop
    return np.hstack([flattened(cell, ground) for ground in (255, 0) for cell in cells])


def look(setup: Setup) -> None:
    """Compress by default. `--plot a.png` writes a-grain.png and a-fringe.png."""
    images = setup.plain_pngs()
    header("Images", "Effort", "Bytes", "Grain", "Fringe")
    for effort in setup.efforts:
        trials = on_all_cores(partial(_compressed, effort=effort), images)
        for trial in trials if setup.each else ():
            row(trial.image.stem, effort, *trial.ratios.values())
        columns = zip(*(trial.ratios.values() for trial in trials), strict=True)
        row(len(trials), effort, *(f"{geometric_mean(column):.3f}" for column in columns))
    for measure in ("grain", "fringe") if setup.plot else ():
        worst = sorted(trials, key=lambda trial: -trial.ratios[measure])[:WORST]
        sheet = np.vstack([_strip(trial) for trial in worst]).round().astype(np.uint8)
        Image.fromarray(sheet.repeat(ZOOM, 0).repeat(ZOOM, 1)).save(
            setup.plot.with_stem(f"{setup.plot.stem}-{measure}")
        )


def _lost_hues(image: Path, count: int, dither: bool) -> list[float]:
    results = colorquant.quantize(image, count, dither=dither, jobs=1), by_pngquant(image, count, dither)
    return [lost_hue(rgba(image), rgba(result)) for result in results]


def hue(setup: Setup) -> None:
    images = setup.plain_pngs()
    header("Colors", "Dithered", "Lost hue in percent, ours / pngquant")
    for count in setup.counts:
        for dither in (False, True):
            ours, theirs = np.mean(on_all_cores(partial(_lost_hues, count=count, dither=dither), images), axis=0)
            row(count, dither, f"{ours:.3f} / {theirs:.3f}")
