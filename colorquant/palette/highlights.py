"""A picture's dominant color and its accent.

Both are modes, found by mean shift (Comaniciu and Meer, 2002). The largest cluster is no steady answer: a small
change to the picture decides whether k-means cuts the sky in two.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from colorquant.arrays import Array, Doubles, Flags, Floats, PackedRGBA, packed, unpacked
from colorquant.color.css import to_oklch
from colorquant.color.spaces import VIVID
from colorquant.palette.entry import Entry

# Shades count toward each other less and less up to this distance, which is 28% of the way from black to white.
_REACH, _SHIFTS = 0.28, 8
_LEAST_CHROMA = 0.015  # in Oklch; under this a color reads as gray
_SAME_HUE = 0.866  # the cosine of 30°


class Shades(NamedTuple):
    """A few hundred colors that stand for a picture."""

    colors: PackedRGBA
    counts: Doubles
    exact: Flags  # the colors that are in the picture as they are, as opposed to means of similar ones

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "Shades":
        """Without shares, all visible entries count alike."""
        colors = packed(np.array([entry.color for entry in entries], np.uint8).reshape(-1, 4))
        counts = [(1 if entry.share is None else entry.share) * entry.color[3] for entry in entries]
        return cls(colors, np.array(counts, float), np.ones(len(colors), bool))


def dominant(shades: Shades, entries: Sequence[Entry]) -> Entry:
    """Transparent if nothing is visible."""
    if not shades.counts.any():
        return Entry((0, 0, 0, 0), share=0.0, pixels=0)
    return _mode(shades, shades.counts, entries)


def accent(shades: Shades, entries: Sequence[Entry]) -> Entry | None:
    """The mode within the hue that has the most pixels times chroma squared. None if all entries are gray."""
    _, a, b, _ = VIVID.planes(shades.colors)
    radii = np.sqrt(a * a + b * b)
    appeal = shades.counts * (radii / 2 - _LEAST_CHROMA).clip(0) ** 2  # VIVID doubles the chroma
    if not appeal.any() or all(to_oklch(entry.color)[1] < _LEAST_CHROMA for entry in entries):
        return None
    cosines = (np.outer(a, a) + np.outer(b, b)) / (np.outer(radii, radii) + np.float32(1e-12))
    by_hue = (cosines - _SAME_HUE).clip(0) * appeal
    return _mode(shades, by_hue[by_hue.sum(axis=1).argmax()], entries)


def _nearness(centers: Floats, points: Floats) -> Array:
    """The biweight kernel. Unlike a Gaussian, it takes no function whose rounding differs between machines."""
    gaps = sum((centers[:, axis, None] - points[:, axis]) ** 2 for axis in range(4))
    nearness: Array = np.maximum(1 - gaps / _REACH**2, 0) ** 2
    return nearness


def _mode(shades: Shades, weights: Doubles, entries: Sequence[Entry]) -> Entry:
    points = VIVID.points(shades.colors)
    pulls = _nearness(points, points) * weights
    pull = pulls[pulls.sum(axis=1).argmax()]
    for _ in range(_SHIFTS):
        center = ((pull[:, None] * points).sum(axis=0, keepdims=True) / pull.sum()).astype(np.float32)
        pull = _nearness(center, points)[0] * weights
    # The mean of two flat colors is nowhere in the picture.
    flat = 2 * pull[shades.exact].sum() > pull.sum()
    red, green, blue, alpha = unpacked(
        shades.colors[[(pull * shades.exact).argmax()]] if flat else VIVID.colors(center)
    )[0].tolist()
    near = ((points - center) ** 2).sum(axis=1) < (_REACH / 2) ** 2
    pixels = math.fsum(shades.counts[near])
    own = Entry((red, green, blue, alpha), "", pixels / math.fsum(shades.counts), round(pixels))
    return next((entry for entry in entries if entry.color == own.color), own)
