"""Fit the constants of the palette dial, one at a time, and print those that do better than the present ones.

    python scripts/fit_palette_dial.py FOLDER... [--rounds 2]

Each folder holds PNG files of one kind, such as screenshots, icons or photos, and all kinds count alike. The cost is
in logarithms: the bytes at pngquant's score, plus the bytes, loss, grain and fringe of the default. It needs pngquant.
The bounds on local damage are not fitted, since they say how much grain is wanted; `benchmark look` shows that.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import colorquant
from colorquant.compression import palette_encoder, palettes
from colorquant.compression.trials import loss
from colorquant.remap import rate_distortion

sys.path.insert(0, str(Path(__file__).parent / "benchmark"))
from damage import fringe, grain
from harness import by_pngquant, rgba

# Each as the table that holds it, and its key.
CONSTANTS: list[tuple[dict[Any, Any], Any]] = [
    *((rate_distortion._TOLERANCES, texture) for texture in rate_distortion._TOLERANCES),
    *((palettes._CLEAN_GAINS, axis) for axis in palettes._CLEAN_GAINS),
    *((vars(palettes), name) for name in ("_ENTRY_BITS", "_BITS_A_PIXEL")),
    *((vars(palette_encoder), name) for name in ("_FULL_FACTOR", "_PHOTO_LAMBDA_A_POINT", "_GRAPHIC_LAMBDA_A_POINT")),
    *((rate_distortion._FEEDBACK, name) for name in ("above", "diagonal", "limit")),
    *((rate_distortion._BITS, kind) for kind in rate_distortion._BITS),
    *((vars(rate_distortion), name) for name in ("_CLEAN_FEEDBACK", "_CLEAN_POWER", "_LEAST_KERNEL_LAMBDA")),
]
STEP, LEAST_GAIN = 1.25, 0.002
FLAW_WEIGHTS = (0.3, 0.7, 0.2)  # the percent of the bytes that a percent of loss, of grain and of fringe is worth
BYTES_POWER = 0.5  # of the loss, to correct for a result that is not quite at its aim


class Case(NamedTuple):
    file: bytes
    pixels: np.ndarray
    aim: float  # pngquant's score


def case_of(path: Path, scratch: Path) -> Case:
    (copy := scratch / "image.png").write_bytes(file := path.read_bytes())
    return Case(file, rgba(file), max(colorquant.score(file, by_pngquant(copy, 256, dither=True)), 0))


def cost_of(case: Case) -> float:
    matched = colorquant.compress(case.file, (0, case.aim), jobs=1)
    default = colorquant.compress(case.file, (0, 85), jobs=1)
    miss = loss(matched.score) / loss(case.aim) if matched.score < 100 else 1
    shown = rgba(default.data)
    sizes = np.log(len(matched.data) * miss**BYTES_POWER * len(default.data))
    flaws = np.log([1 + loss(default.score), grain(case.pixels, shown), fringe(case.pixels, shown)])
    return float(sizes + flaws @ FLAW_WEIGHTS)


def cost(kinds: list[list[Case]]) -> float:
    rate_distortion._BY_TEXTURE = rate_distortion._weights_by_texture()
    palettes._CLEAN_MIXING = palettes._clean_mixing()
    return float(np.mean([np.mean([cost_of(case) for case in cases]) for cases in kinds]))


def improve(table: dict[Any, Any], key: Any, kinds: list[list[Case]], best: float) -> float:
    """Step one constant up, or else down, for as long as that pays. Returns the cost that is left."""
    start = table[key]
    for step in (STEP, 1 / STEP):
        while True:
            kept = table[key]
            table[key] = float(f"{kept * step:.2g}")
            if (tried := cost(kinds)) > best - LEAST_GAIN:
                table[key] = kept
                break
            print(f"{key}: {kept} to {table[key]} gains {best - tried:.3f}", flush=True)
            best = tried
        if table[key] != start:
            break
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folders", nargs="+", type=Path)
    parser.add_argument("--rounds", type=int, default=2)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        kinds = [[case_of(path, Path(scratch)) for path in sorted(folder.glob("*.png"))] for folder in given.folders]
    best = cost(kinds)
    for _ in range(given.rounds):
        for table, key in CONSTANTS:
            best = improve(table, key, kinds, best)
    print(", ".join(f"{key}: {table[key]}" for table, key in CONSTANTS))


main()
