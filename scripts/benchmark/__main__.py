"""Measure colorquant and its peers side by side, and print Markdown tables.

    python scripts/benchmark SUITE FILE|FOLDER... [--colors 16,256] [--effort fast,normal] [--each]

docs/benchmarks.md says what each suite needs and how it measures.
"""

import argparse
import tempfile
from pathlib import Path

import animation
import formats
import jpeg
import library
import look
import palettes
import quality
import speed
from harness import Setup

SUITES = {
    "reduce": quality.reduce,
    "dither": quality.dither,
    "compress": quality.compress,
    "aims": quality.aims,
    "curve": quality.curve,
    "look": look.look,
    "hue": look.hue,
    "command": speed.command,
    "folder": speed.folder,
    "cores": speed.cores,
    "start": speed.start,
    "jpeg": jpeg.jpeg,
    "jpeg-folder": jpeg.jpeg_folder,
    "wide": speed.wide,
    "kmeans": library.kmeans,
    "methods": library.methods,
    "estimator": library.estimator,
    "points": library.points,
    "mapping": library.mapping,
    "steady": palettes.steady,
    "lossless": formats.lossless,
    "webp": formats.webp,
    "webp-speed": formats.webp_speed,
    "avif": formats.avif,
    "palette": palettes.palette,
    "accent": palettes.accent,
    "background": palettes.background,
    "score": library.score,
    "animation": animation.animation,
}
EXTENSIONS = {".png", ".jpg", ".jpeg", ".gif", ".webp"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("suite", choices=SUITES)
    parser.add_argument("paths", nargs="+", type=Path)
    parser.add_argument("--colors", default="16,256")
    parser.add_argument("--effort", default="normal")
    parser.add_argument("--dither", action="store_true", help="for the suites command and folder")
    parser.add_argument("--each", action="store_true", help="also print a row for each image")
    parser.add_argument("--butteraugli", action="store_true", help="add the second opinion, which is slow")
    parser.add_argument("--plot", type=Path, help="where the suites curve and look save their pictures")
    given = parser.parse_args()
    images = [
        image.resolve()
        for path in given.paths
        for image in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if image.suffix.lower() in EXTENSIONS
    ]
    counts = [int(count) for count in given.colors.split(",")]
    with tempfile.TemporaryDirectory() as scratch:
        flags = (given.dither, given.each, given.butteraugli, given.plot)
        SUITES[given.suite](Setup(images, counts, given.effort.split(","), Path(scratch), *flags))


main()
