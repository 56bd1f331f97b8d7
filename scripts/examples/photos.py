"""Two photos at 16 colors. Saves the comparison and color-space plots of each in the working folder."""

from pathlib import Path

import colorquant
from colorquant import plots

for name in ("china", "flower"):
    photo = Path(__file__).resolve().parents[2] / "images" / f"{name}.jpg"
    result = colorquant.quantize(photo, colors=16)
    print(f"{name}: {len(result.palette)} colors")
    plots.comparison(photo, result).savefig(f"{name}-comparison.png")
    plots.colorspace(photo, result).savefig(f"{name}-colorspace.png")
