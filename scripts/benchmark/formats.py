"""Lossless PNG against oxipng (PyPI pyoxipng), WebP against cwebp, and AVIF against Pillow's own settings."""

import io
import subprocess
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean

from harness import COLORQUANT, Setup, butteraugli, header, race, rgba, row, run
from jpeg import at_score
from PIL import Image

import colorquant


def lossless(setup: Setup) -> None:
    """`--quality 100` against `oxipng -o2`, both in this process."""
    import oxipng

    ratios, seconds = [], [0.0, 0.0]
    contenders = (lambda data: colorquant.compress(data, 100).data, partial(oxipng.optimize_from_memory, level=2))
    header("Files", "Bytes over oxipng's", "Within 1.08", "CPU seconds, ours / oxipng")
    for path in setup.images:
        sizes = []
        for number, contender in enumerate(contenders):
            start = time.process_time()
            sizes.append(len(contender(path.read_bytes())))
            seconds[number] += time.process_time() - start
        ratios.append(sizes[0] / sizes[1])
        if setup.each:
            row(path.stem, ratios[-1], "", "")
    within = sum(ratio <= 1.08 for ratio in ratios) / len(ratios)
    row(len(ratios), f"{geometric_mean(ratios):.3f}", f"{within:.1%}", "{:.1f} / {:.1f}".format(*seconds))


def _by_cwebp(path: Path, quality: int, method: int = 6) -> bytes:
    words = ["cwebp", "-quiet", "-m", str(method), "-sharp_yuv", "-q", str(quality), path, "-o", "-"]
    return subprocess.run(words, check=True, capture_output=True).stdout


def _by_pillow(path: Path, quality: int) -> bytes:
    Image.open(path).save(file := io.BytesIO(), "AVIF", quality=quality, speed=6, subsampling="4:4:4")
    return file.getvalue()


def _at_equal_score(format: str, peer: Callable[[Path, int], bytes], setup: Setup) -> None:
    """The default run, and the peer's bytes at the score that it got."""
    scores, lossy, sizes, opinions = [], 0, [], []
    header("Image", "Least score", "Without a palette", "Bytes over the peer's", "Butteraugli's 3-norm over the peer's")
    for path in setup.plain_pngs():
        result = colorquant.compress(path, format=format)
        scores.append(result.score)
        lossy += result.colors is None
        if theirs := at_score(partial(peer, path), colorquant.Scorer(path), result.score):
            sizes.append(len(result.data) / theirs[0])
            if setup.butteraugli:
                their_norm = sum(share * butteraugli(rgba(path), rgba(data))[1] for data, share in theirs[1])
                opinions.append(butteraugli(rgba(path), rgba(result.data))[1] / their_norm)
        if setup.each:
            row(path.stem, result.score, result.colors is None, sizes[-1] if theirs else "-", "")
    means = (f"{geometric_mean(ratios):.3f} ({len(ratios)} files)" if ratios else "-" for ratios in (sizes, opinions))
    row(f"all {len(scores)}", min(scores), lossy, *means)


webp, avif = partial(_at_equal_score, "webp", _by_cwebp), partial(_at_equal_score, "avif", _by_pillow)


def webp_speed(setup: Setup) -> None:
    """The whole command, against one pass of `cwebp -sharp_yuv` at quality 90."""
    header("Image", "Seconds, ours / cwebp", "Speed")
    for path in setup.images:
        ours = partial(run, [*COLORQUANT, path, "-o", setup.scratch / "a.webp"])
        seconds = race(ours, partial(_by_cwebp, path, 90, method=4), patience=20)
        row(path.stem, "{:.2f} / {:.2f}".format(*seconds), seconds[1] / seconds[0])
