"""JPEG to JPEG, against jpegli (PyPI pyjpegli) and mozjpeg (npm sharp, found by NODE_PATH)."""

import io
import json
import resource
import shutil
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from harness import COLORQUANT, Setup, butteraugli, header, peak_megabytes, race, rgba, row, run
from PIL import Image

import colorquant

SHARP = """
const sharp = require("sharp");
const jobs = JSON.parse(require("fs").readFileSync(0, "utf8"));
Promise.all(jobs.map(([from, to, quality, chromaSubsampling]) =>
    sharp(from).jpeg({mozjpeg: true, quality, chromaSubsampling}).toFile(to)));
"""
SAVED_QUALITIES = (90, 92, 94, 95, 98)


def jpeg(setup: Setup) -> None:
    """The default run on each file, and each peer's bytes at the score that it got. Other images are saved as JPEG."""
    rows = []
    header("Image", "kB", "Ours, kB", "Score", "Over jpegli", "Over mozjpeg", "Butteraugli over mozjpeg's")
    for path in _jpegs(setup):
        result = colorquant.compress(path)
        ratios = _against_peers(path, result, setup) if result.score < 100 else [None] * 3
        rows.append([path.stat().st_size, len(result.data), result.score, *ratios])
        if setup.each:
            row(path.stem, rows[-1][0] // 1000, rows[-1][1] // 1000, result.score, *map(_mean, zip(ratios)))
    sizes, ours, scores, *ratios = zip(*rows, strict=True)
    row(f"all {len(rows)}", sum(sizes) // 1000, sum(ours) // 1000, f"from {min(scores):.1f}", *map(_mean, ratios))


def jpeg_folder(setup: Setup) -> None:
    """The whole command, against one pass of sharp at quality 85, both on all cores."""
    paths, output = _jpegs(setup), setup.scratch / "out"
    jobs = json.dumps([[str(path), str(setup.scratch / path.name), 85, "4:2:0"] for path in paths])

    def ours() -> None:
        shutil.rmtree(output, ignore_errors=True)
        run([*COLORQUANT, paths[0].parent, "-o", output])

    contenders = (ours, partial(run, ["node", "-e", SHARP], stdin=jobs))
    seconds, cpu = race(*contenders, patience=20), list(map(_cpu_seconds, contenders))
    largest = max(paths, key=lambda path: np.prod(Image.open(path).size))
    peak = peak_megabytes([*COLORQUANT, largest, "-o", setup.scratch / "largest.jpg"])
    header("Files", "Seconds, ours / sharp", "CPU seconds", "Largest, megapixels", "Its peak, MB")
    times = ("{:.2f} / {:.2f}".format(*pair) for pair in (seconds, cpu))
    row(len(paths), *times, float(np.prod(Image.open(largest).size)) / 1e6, f"{peak:.0f}")


def _cpu_seconds(work: Callable[[], object]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    work()
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def _jpegs(setup: Setup) -> list[Path]:
    folder = setup.scratch / "jpegs"
    folder.mkdir()
    paths = [folder / f"{number}-{image.stem}.jpg" for number, image in enumerate(setup.images)]
    for number, (image, path) in enumerate(zip(setup.images, paths, strict=True)):
        if image.suffix.lower() in (".jpg", ".jpeg"):
            shutil.copyfile(image, path)
        else:
            quality, subsampling = SAVED_QUALITIES[number % 5], ("4:4:4", "4:2:0")[number % 2]
            Image.open(image).convert("RGB").save(path, quality=quality, subsampling=subsampling)
    return paths


def _against_peers(path: Path, result: colorquant.Compressed, setup: Setup) -> list[float | None]:
    """The peers get the stored values, and write no metadata. Ours counts against us."""
    import pyjpegli

    pixels = np.asarray(Image.open(path).convert("RGB"))
    plain, coded = setup.scratch / "plain.tif", setup.scratch / "peer.jpg"
    Image.fromarray(pixels).save(plain)
    scorer = colorquant.Scorer(pixels)
    ours = np.asarray(Image.open(io.BytesIO(result.data)).convert("RGB"))
    aim = scorer.score(ours)

    def by_sharp(subsampling: str, quality: int) -> bytes:
        run(["node", "-e", SHARP], stdin=json.dumps([[str(plain), str(coded), quality, subsampling]]))
        return coded.read_bytes()

    jpegli = at_score(lambda q: pyjpegli.encode(pixels.tobytes(), *pixels.shape[1::-1], quality=q), scorer, aim)
    reached = (at_score(partial(by_sharp, subsampling), scorer, aim) for subsampling in ("4:4:4", "4:2:0"))
    mozjpeg = min(filter(None, reached), default=None)
    ratios = [peer and len(result.data) / peer[0] for peer in (jpegli, mozjpeg)]
    if not (mozjpeg and setup.butteraugli):
        return [*ratios, None]
    theirs = sum(share * butteraugli(rgba(pixels), rgba(data))[1] for data, share in mozjpeg[1])
    return [*ratios, butteraugli(rgba(pixels), rgba(ours))[1] / theirs]


def at_score(
    encode: Callable[[int], bytes], scorer: colorquant.Scorer, aim: float
) -> tuple[float, list[tuple[bytes, float]]] | None:
    """The bytes between the whole qualities around `aim`, and both files with their shares. None if out of reach."""
    encode = cache(encode)
    score = cache(lambda quality: scorer.score(encode(quality)))
    low, high, quality = 1, 101, 88
    while high - low > 1:
        low, high = (low, quality) if score(quality) >= aim else (quality, high)
        guess = 102 - (102 - quality) * ((100 - aim) / max(100 - score(quality), 0.1)) ** 1.7
        quality = min(max(round(guess), low + 1), high - 1)
    if high == 101:
        return None
    share = (aim - score(low)) / (score(high) - score(low))
    size = len(encode(low)) ** (1 - share) * len(encode(high)) ** share
    return size, [(encode(low), 1 - share), (encode(high), share)]


def _mean(ratios: tuple[float | None, ...]) -> str:
    """Of the files on which the peer reached our score."""
    known = [ratio for ratio in ratios if ratio]
    if not known:
        return "-"
    return f"{geometric_mean(known):.3f}" + (f" ({len(known)} files)" if len(known) < len(ratios) else "")
