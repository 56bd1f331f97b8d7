"""Make the pictures of the README and the docs, in images/ or in the folder given. Needs pngquant."""

import runpy
import subprocess
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from PIL import Image, ImageDraw

import colorquant

SCRIPTS = Path(__file__).resolve().parent
IMAGES = SCRIPTS.parent / "images"
SHOWN = [
    "four-points",
    "cricket",
    "blobs",
    "blobs-elbow",
    "iris",
    "china-comparison",
    "flower-comparison",
    "flower-colorspace",
]
CROP, CAPTION = (170, 60, 600, 427), 30


def side_by_side() -> Image.Image:
    Image.open(IMAGES / "flower.jpg").save("original.png", icc_profile=None)
    subprocess.run(["pngquant", "--strip", "-o", "pngquant.png", "16", "original.png"], check=True)
    colorquant.quantize("original.png", 16, dither=True).save("colorquant.png")
    captions = {"original": "Original", "pngquant": "pngquant 16", "colorquant": "colorquant --colors 16 --dither"}
    width, height = CROP[2] - CROP[0], CROP[3] - CROP[1]
    sheet = Image.new("RGB", (3 * width + 16, height + CAPTION), "white")
    for place, (name, caption) in enumerate(captions.items()):
        sheet.paste(Image.open(f"{name}.png").convert("RGB").crop(CROP), (place * (width + 8), CAPTION))
        ImageDraw.Draw(sheet).text((place * (width + 8), 4), caption, "black", font_size=18)
    return sheet


def main(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        colorquant.compress(side_by_side(), quality=100).save(folder / "dithering.png")
        for example in sorted((SCRIPTS / "examples").glob("*.py")):
            runpy.run_path(str(example))
        for name in SHOWN:
            colorquant.compress(f"{name}.png", quality=(85, 90)).save(folder / f"{name}.png")


main(Path(sys.argv[1]).resolve() if sys.argv[1:] else IMAGES)
