"""Whole commands, timed against pngquant and against the cost of decoding and encoding."""

import io
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import COLORQUANT, ONE_THREAD, PNGQUANT, Setup, header, peak_megabytes, race, rgba, row, run
from PIL import Image

import colorquant
from colorquant.system.machine import usable_cores


def pngquant_folder(images: list[Path], flags: list[object]) -> None:
    """One process a core, each on one thread, which is its faster way through a folder."""
    share = max(1, min(50, len(images) // (8 * usable_cores())))
    command = ["xargs", "-0", "-P", usable_cores(), "-n", share, *PNGQUANT, "--ext", ".peer", *flags]
    run(command, ONE_THREAD, "\0".join(map(str, images)))


def _modes(setup: Setup) -> list[tuple[str, list[object], list[object]]]:
    """A label, our flags and pngquant's. 0 colors stands for compressing."""
    label, ours, theirs = (", dithered", ["--dither"], []) if setup.dither else ("", [], ["--nofs"])
    return [
        (f"{count} colors{label}, {effort}", ["-c", count, *ours, "--effort", effort], [*theirs, count])
        if count
        else (f"compress, {effort}", ["--effort", effort], [256])
        for count in setup.counts
        for effort in setup.efforts
    ]


def _times(seconds: list[float]) -> list[str]:
    return [f"{seconds[0]:.3f} / {seconds[1]:.3f}", f"{seconds[1] / seconds[0]:.2f}×"]


def command(setup: Setup) -> None:
    header("Image", "Megapixels", "Mode", "Seconds, ours / pngquant", "Speed", "Peak MB", "kB")
    outputs = [setup.scratch / name for name in ("ours.png", "theirs.png")]
    for image in setup.plain_pngs():
        for label, ours, theirs in _modes(setup):
            commands = [[*COLORQUANT, image, "-o", outputs[0], *ours], [*PNGQUANT, "-o", outputs[1], *theirs, image]]
            seconds = race(
                *(partial(_afresh, words, output) for words, output in zip(commands, outputs, strict=True)), rounds=9
            )
            peaks = " / ".join(f"{peak_megabytes(words):.0f}" for words in commands)
            sizes = " / ".join(f"{output.stat().st_size / 1000:.0f}" for output in outputs)
            row(image.stem, f"{rgba(image).size / 4e6:.1f}", label, *_times(seconds), peaks, sizes)


def _afresh(words: list[object], output: Path) -> None:
    if output.is_dir():
        shutil.rmtree(output)
    output.unlink(missing_ok=True)
    run(words)


def _race_folder(setup: Setup, images: list[Path], ours: list[object], theirs: list[object]) -> list[float]:
    """pngquant works on copies, so that its results are not inputs of ours."""
    copies = shutil.copytree(images[0].parent, setup.scratch / "copies", dirs_exist_ok=True)
    words = [*COLORQUANT, images[0].parent, *ours]
    peer = partial(pngquant_folder, [copies / image.name for image in images], theirs)
    return race(lambda: run([*words, "-o", tempfile.mkdtemp(dir=setup.scratch)]), peer, rounds=5, patience=25)


def folder(setup: Setup) -> None:
    images = setup.plain_pngs()
    header("Files", "Mode", "Seconds, ours / pngquant", "Speed")
    for label, ours, theirs in _modes(setup):
        row(len(images), label, *_times(_race_folder(setup, images, ours, theirs)))


def cores(setup: Setup) -> None:
    """One core against all, and then the same run again with nothing changed."""
    images, output = setup.plain_pngs(), setup.scratch / "out"
    header("Files", "Mode", "Seconds, all cores / one", "Speed", "Seconds again", "Peak MB")
    for label, ours, _ in _modes(setup):
        words = [*COLORQUANT, images[0].parent, "-o", output, *ours]
        seconds = race(partial(_afresh, words, output), partial(_afresh, [*words, "-j", 1], output), patience=15)
        (again,) = race(partial(run, words))
        shutil.rmtree(output)
        row(len(images), label, *_times(seconds), again, f"{peak_megabytes(words):.0f}")


def start(setup: Setup) -> None:
    """The command on one small file, against the least that any program with numpy takes."""
    output = setup.scratch / "out.png"
    header("Image", "Mode", "Seconds, ours / importing numpy", "Times as long")
    for image in setup.images:
        for label, flags, _ in _modes(setup):
            ours, floor = race(
                partial(_afresh, [*COLORQUANT, image, "-o", output, *flags], output),
                partial(run, [sys.executable, "-c", "import numpy"]),
                rounds=30,
            )
            row(image.stem, label, f"{ours:.3f} / {floor:.3f}", ours / floor)


FEATURES: dict[str, dict[str, object]] = {
    "16 colors": {"colors": 16},
    "256 colors": {"colors": 256},
    "auto": {"colors": "auto"},
    "dither": {"colors": 256, "dither": True},
    "blue-noise": {"colors": 16, "dither_pattern": "blue-noise"},
    "3 inks": {"palette": "black,white,red", "inks": True, "dither": True},
    "GIF": {"colors": 256, "format": "gif"},
    "WebP": {"colors": 256, "format": "webp"},
    "compress": {},
    "to JPEG": {"quality": "0-85", "format": "jpeg"},
    "to WebP": {"quality": "0-80", "format": "webp"},
    "to AVIF": {"quality": "0-85", "format": "avif"},
    "resize": {"colors": 256, "resize": 400},
}


def _in_library(image: Path, colors: object = None, format: str = "png", **options: object) -> object:
    if colors or "palette" in options:
        return colorquant.quantize(image, colors, **options).encode(format)
    return colorquant.compress(image, format=format, **options)


def _floor(image: Path) -> Callable[[], None]:
    """Pillow decoding the image, and encoding a finished 256-color result."""
    indexed = colorquant.quantize(image, 256).to_pil()

    def decode_and_encode() -> None:
        Image.open(image).load()
        indexed.save(io.BytesIO(), "PNG")

    return decode_and_encode


def wide(setup: Setup) -> None:
    """Every feature on every image: milliseconds through the library / through the command."""
    Image.MAX_IMAGE_PIXELS = None
    header("Image", "Megapixels", "Floor", "pngquant", *FEATURES, "palette")
    for image in setup.plain_pngs():
        baselines = race(_floor(image), partial(run, [*PNGQUANT, "-o", setup.scratch / "peer.png", image]), patience=2)
        pairs = []
        opaque = rgba(image)[..., 3].min() == 255
        features = {name: options for name, options in FEATURES.items() if opaque or options.get("format") != "jpeg"}
        for options in features.values():
            flags = [
                word
                for name, value in options.items()
                for word in [f"--{name.replace('_', '-')}", value]
                if word is not True
            ]
            words = [*COLORQUANT, image, "-o", setup.scratch / "out", *flags]
            pairs.append((partial(_in_library, image, **options), partial(_afresh, words, setup.scratch / "out")))
        pairs.append((partial(colorquant.extract_palette, image), partial(run, [COLORQUANT[0], "palette", image])))
        cells = {
            name: " / ".join(f"{1000 * seconds:.0f}" for seconds in race(*pair, rounds=3, patience=1.5))
            for name, pair in zip([*features, "palette"], pairs, strict=True)
        }
        known = (f"{1000 * seconds:.0f}" for seconds in baselines)
        row(
            image.stem,
            f"{rgba(image).size / 4e6:.1f}",
            *known,
            *(cells.get(name, "") for name in [*FEATURES, "palette"]),
        )
