"""What the suites share: running commands, timing, scoring and tables."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from colorquant.arrays import unpacked
from colorquant.codecs.source import DecodeSettings
from colorquant.options import MAX_PIXELS
from colorquant.sources.inputs import read
from colorquant.system.machine import usable_cores

COLORQUANT = [shutil.which("colorquant", path=os.path.dirname(sys.executable)) or "colorquant", "-q", "-f"]
PNGQUANT = ["pngquant", "--strip", "-f"]
ONE_THREAD = {"RAYON_NUM_THREADS": "1"}


@dataclass(frozen=True)
class Setup:
    images: list[Path]
    counts: list[int]
    efforts: list[str]
    scratch: Path
    dither: bool
    each: bool
    butteraugli: bool
    plot: Path | None

    def plain_pngs(self) -> list[Path]:
        """The images as PNG files that mean the same to every tool: in sRGB, with no profile to apply."""
        folder = self.scratch / "plain"
        folder.mkdir(exist_ok=True)
        paths = [folder / f"{number}-{image.stem}.png" for number, image in enumerate(self.images)]
        for image, path in zip(self.images, paths, strict=True):
            with Image.open(image) as opened:
                usable = opened.format == "PNG" and "icc_profile" not in opened.info
            if usable:
                shutil.copyfile(image, path)
            else:
                pixels = rgba(image)
                Image.fromarray(pixels if pixels[..., 3].min() < 255 else pixels[..., :3]).save(path)
        return paths


def rgba(image: Any) -> np.ndarray:
    return unpacked(next(read(image, DecodeSettings(MAX_PIXELS)).frames()))


def flattened(pixels: np.ndarray, ground: int) -> np.ndarray:
    """RGBA over a gray level, as RGB floats."""
    return ground + (pixels[..., :3].astype(np.float32) - ground) * pixels[..., 3:] / 255


def run(command: Sequence[object], env: dict[str, str] | None = None, stdin: str = "") -> str:
    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", **(env or {})}
    words = [str(word) for word in command]
    return subprocess.run(words, env=environment, input=stdin, check=True, capture_output=True, text=True).stdout


def by_pngquant(image: Path, count: int, dither: bool) -> bytes:
    output = image.with_suffix(".peer")
    run([*PNGQUANT, *([] if dither else ["--nofs"]), "-o", output, count, image], ONE_THREAD)
    return output.read_bytes()


def peak_megabytes(command: Sequence[object]) -> float:
    """By GNU time. A child of this process would start out with this process's own peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        run(["time", "-f", "%M", "-o", report.name, *command])
        return int(report.read()) * 1024 / 1e6


def race(*contenders: Callable[[], object], rounds: int = 5, patience: float = 8) -> list[float]:
    """Median seconds of each, taking turns. The first round warms up, unless it used up the `patience`."""
    times: list[list[float]] = []
    while len(times) <= rounds and sum(map(sum, times)) < patience:
        times.append([])
        for contender in contenders:
            start = time.perf_counter()
            contender()
            times[-1].append(time.perf_counter() - start)
    return [statistics.median(column) for column in zip(*(times[1:] or times), strict=True)]


def on_all_cores(work: Callable[[Any], Any], items: Iterable[Any]) -> list[Any]:
    with ThreadPoolExecutor(usable_cores()) as pool:
        return list(pool.map(work, items))


def mean_squared_error(original: np.ndarray, result: np.ndarray) -> float:
    """Summed over R, G and B, of colors premultiplied by any alpha."""
    first, second = (
        image[..., :3] * (image[..., 3:] / np.float32(255) if image.shape[-1] == 4 else np.float32(1))
        for image in (original, result)
    )
    return float(np.square(first - second).sum(axis=-1).mean(dtype=float))


def butteraugli(original: np.ndarray, result: np.ndarray) -> tuple[float, float]:
    """The maximum and the 3-norm, over mid-gray. Lower is better."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("a.ppm", "b.ppm")]
        for pixels, path in zip((original, result), paths, strict=True):
            Image.fromarray(flattened(pixels, 128).round().astype(np.uint8)).save(path)
        words = run(["butteraugli_main", *paths]).split()
    return float(words[0]), float(words[-1])


def header(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def row(*cells: object) -> None:
    print(
        "| " + " | ".join(f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells) + " |", flush=True
    )
