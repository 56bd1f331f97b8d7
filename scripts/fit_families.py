"""Fit the borders in colorquant/color/families.py to half of the xkcd survey's names, and test on the other half.

python scripts/fit_families.py
"""

from typing import get_args

import numpy as np
from matplotlib.colors import XKCD_COLORS

from colorquant.color.css import parse_color, to_oklch
from colorquant.color.families import Borders, Family, family_of

# Where the search starts, by eye, and for each kind of border its step.
START = Borders(40, 80, 115, 185, 290, 330, 360, 0.6, 0.75, 0.6, 0.66, 105, 0.12, 0.09)
STEPS = {"hue": 1, "lightness": 0.005, "chroma": 0.001}


def labeled() -> list:
    """Matplotlib also lists each "grey" as "gray", which would put one color in both halves."""
    words = {name: name.removeprefix("xkcd:").split()[-1].replace("grey", "gray") for name in sorted(XKCD_COLORS)}
    return [
        (to_oklch(parse_color(XKCD_COLORS[name])), word)
        for name, word in words.items()
        if word in get_args(Family) and "gray" not in name
    ]


def hits(borders: Borders, examples: list) -> int:
    return sum(family_of(oklch, borders) == word for oklch, word in examples)


def fitted(examples: list) -> Borders:
    """Move one border at a time, by the least that gains the most."""
    borders = START
    for name in Borders._fields * 3:
        moves = STEPS[name.rpartition("_")[2]] * np.array(sorted(range(-20, 21), key=abs))
        trials = [borders._replace(**{name: round(getattr(borders, name) + move, 3)}) for move in moves.tolist()]
        borders = max(trials, key=lambda trial: hits(trial, examples))
    return borders


if __name__ == "__main__":
    training, held_out = labeled()[::2], labeled()[1::2]
    borders = fitted(training)
    print(borders)
    for label, examples in (("fitted", training), ("held out", held_out)):
        print(f"{label}: {hits(borders, examples)} of {len(examples)}, {hits(borders, examples) / len(examples):.1%}")
