"""Extracted palettes: against other extractors, against Material's theme colors, and without a background."""

import io
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from harness import Setup, header, race, rgba, row
from PIL import Image, ImageFilter

import colorquant

GROUNDS = ["white", "#f2f2f2", "#202020", "#f5e9d0", "#3a7bd5"]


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


def _nearest_ciede2000(colors: np.ndarray, entries: object) -> np.ndarray:
    from skimage.color import deltaE_ciede2000, rgb2lab

    lab = rgb2lab(colors / 255)
    gaps = [deltaE_ciede2000(lab, np.broadcast_to(entry, lab.shape)) for entry in rgb2lab(np.array(entries) / 255)]
    return np.min(gaps, axis=0)


def palette(setup: Setup) -> None:
    """From JPEG files, which are made at quality 90 from any other image."""
    paths = [image if image.suffix == ".jpg" else setup.scratch / f"{image.stem}.jpg" for image in setup.images]
    for image, path in zip(setup.images, paths, strict=True):
        if path != image:
            Image.open(image).convert("RGB").save(path, quality=90)
    samples = [np.random.default_rng(0).choice(rgba(path)[..., :3].reshape(-1, 3), 20_000) for path in paths]
    for count in setup.counts:
        header("Tool", "Colors", "Mean ms", "Mean CIEDE2000")
        for tool, extract in _extractors(count).items():
            seconds, errors = [], []
            for path, sample in zip(paths, samples, strict=True):
                errors.append(_nearest_ciede2000(sample, extract(path)).mean())
                seconds += race(partial(extract, path), rounds=9, patience=0.3)
            row(tool, count, 1000 * np.mean(seconds), np.mean(errors))
        slips = []
        for path in paths:
            found = colorquant.extract_palette(path, count)
            slips.append(np.abs(colorquant.quantize(path, palette=found).palette.shares - found.shares).max())
        print(f"\nLargest error of a share against a full count: {max(slips):.4f}")


def material_hues(image: Path) -> list[float]:
    """Of Material's first two theme colors, in its own space, HCT. None for a gray picture."""
    from materialyoucolor.hct import Hct
    from materialyoucolor.quantize import QuantizeCelebi
    from materialyoucolor.score.score import Score, ScoreOptions

    small = Image.fromarray(rgba(image)[..., :3])
    small.thumbnail((128, 128))
    fallback = 0xFF000000
    options = ScoreOptions(desired=4, fallback_color_argb=fallback, filter=True)
    picks = Score.score(QuantizeCelebi(np.asarray(small).reshape(-1, 3).tolist(), 128), options)
    return [Hct.from_int(pick).hue for pick in picks[:2] if pick != fallback]


def agrees_with_material(rgb: tuple[int, int, int] | None, hues: list[float]) -> bool:
    from materialyoucolor.hct import Hct

    if rgb is None or not hues:
        return rgb is None and not hues
    ours = Hct.from_int(int.from_bytes(bytes([255, *rgb]))).hue
    return any(abs((ours - hue + 180) % 360 - 180) <= 30 for hue in hues)


def accent(setup: Setup) -> None:
    header("Image", "Accent", "Within 30° of one of Material's first two")
    hits = []
    for image in setup.images:
        swatch = colorquant.extract_palette(image).accent
        hits.append(agrees_with_material(swatch.rgb if swatch else None, material_hues(image)))
        if setup.each:
            row(image.stem, swatch.hex if swatch else "none", hits[-1])
    row("all", "", f"{sum(hits)} of {len(hits)}")


def _moved(first: colorquant.Swatch | None, second: colorquant.Swatch | None) -> bool:
    from skimage.color import deltaE_cie76, rgb2lab

    if first is None or second is None:
        return first is not second
    return bool(deltaE_cie76(*rgb2lab(np.array([first.rgb, second.rgb]) / 255)) > 15)


def steady(setup: Setup) -> None:
    """Each photo against itself at half the size, saved as a JPEG of quality 85."""
    moves = []
    for image in setup.images:
        whole, half = Image.fromarray(rgba(image)[..., :3]), io.BytesIO()
        whole.resize((whole.width // 2, whole.height // 2), Image.Resampling.LANCZOS).save(half, "JPEG", quality=85)
        palettes = [colorquant.extract_palette(each) for each in (image, half.getvalue())]
        picks = [(each.swatches[0], each.dominant, each.accent) for each in palettes]
        moves.append(list(map(_moved, *picks)))
    header("Photos", "Largest entry moves by over 15 CIELAB units", "`dominant` does", "`accent` does")
    row(len(moves), *np.sum(moves, axis=0))


def on_plain_ground(cutout: Image.Image, ground: str, shadow: bool) -> bytes:
    """On a plain ground with a margin, as a JPEG of quality 85."""
    side = max(cutout.size)
    canvas = Image.new("RGBA", (cutout.width + side // 2, cutout.height + side // 2), ground)
    if shadow:
        cover = Image.new("L", canvas.size)
        cover.paste(cutout.getchannel("A").point(lambda alpha: 0.4 * alpha), (side // 4 + side // 40, side * 3 // 10))
        canvas.paste("black", mask=cover.filter(ImageFilter.GaussianBlur(side / 32)))
    canvas.alpha_composite(cutout, (side // 4, side // 4))
    file = io.BytesIO()
    canvas.convert("RGB").save(file, "JPEG", quality=85)
    return file.getvalue()


def background(setup: Setup) -> None:
    """Cut-outs on each ground in turn. In a hit, the first color is within CIEDE2000 5 of one of their first two."""
    hits = defaultdict(list)
    for number, image in enumerate(setup.images):
        cutout, ground = Image.fromarray(rgba(image)), GROUNDS[number % len(GROUNDS)]
        own = colorquant.extract_palette(cutout).colors[:2]
        for shadow in (False, True):
            for ignoring in (False, True):
                found = colorquant.extract_palette(on_plain_ground(cutout, ground, shadow), ignore_background=ignoring)
                hits[shadow, ignoring].append(_nearest_ciede2000(found.colors[:1], own)[0] <= 5)
    header("Ground", "Images", "Hits", "Hits with ignore_background")
    for shadow, label in ((False, "plain"), (True, "with a soft shadow")):
        row(label, len(setup.images), *(f"{np.mean(hits[shadow, ignoring]):.1%}" for ignoring in (False, True)))
