"""A picture's dominant color and its accent.

Both are modes, found by mean shift (Comaniciu and Meer, 2002). The largest cluster is no steady answer: a small
change to the picture decides whether k-means cuts the sky in two.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from colorquant.arrays import Array, Doubles, Floats, PackedRGBA, packed, unpacked
from colorquant.color.css import to_oklch
from colorquant.color.spaces import VIVID
from colorquant.palette.entry import Entry

# Shades count toward each other less and less up to this distance, which is 28% of the way from black to white.
_REACH, _SHIFTS = 0.28, 5
_STARTS = 32  # of the heaviest shades, the one with the most around it is where the search starts
_LEAST_CHROMA = 0.015  # in Oklch; under this a color reads as gray
_COLORED_SHARE = 0.02  # of the pixels; under this, color may be noise unless it has an entry
_SAME_HUE = 0.866  # the cosine of 30°


class Shades(NamedTuple):
    """A few hundred colors that stand for a picture."""

    colors: PackedRGBA
    counts: Doubles
    exact_colors: PackedRGBA  # its flat colors, which `colors` may hold only within means
    exact_counts: Doubles

    @classmethod
    def of(cls, entries: Sequence[Entry]) -> "Shades":
        """Without shares, all visible entries count alike."""
        colors = packed(np.array([entry.color for entry in entries], np.uint8).reshape(-1, 4))
        counts = np.array([(1 if entry.share is None else entry.share) * entry.color[3] for entry in entries], float)
        counts[~(np.isfinite(counts) & (counts > 0))] = 0
        return cls(colors, counts, colors, counts)


def dominant(entries: Sequence[Entry], shades: Shades | None) -> Entry:
    """Transparent if nothing is visible. Without the picture's `shades`, this and the accent are entries."""
    shades = shades or Shades.of(entries)
    if not shades.counts.any():
        return Entry((0, 0, 0, 0), share=0.0, pixels=0)
    return _mode(shades, lambda planes: 1, entries)


def accent(entries: Sequence[Entry], shades: Shades | None) -> Entry | None:
    """The mode within the hue that has the most pixels times chroma squared. None for a gray picture."""
    shades = shades or Shades.of(entries)
    planes = VIVID.planes(shades.colors)
    appeal = shades.counts * _vividness(planes)
    is_colored = shades.counts[appeal > 0].sum() > _COLORED_SHARE * shades.counts.sum()
    if not appeal.any() or not (is_colored or any(to_oklch(entry.color)[1] >= _LEAST_CHROMA for entry in entries)):
        return None
    starts = planes[:, _heaviest(appeal)]
    hue = starts[:, [(_kinship(starts, planes) * appeal).sum(axis=1).argmax()]]
    return _mode(shades, lambda planes: _kinship(hue, planes)[0] * _vividness(planes), entries)


def _radii(planes: Floats) -> Any:
    return np.sqrt(planes[1] * planes[1] + planes[2] * planes[2]) + np.float32(1e-9)


def _vividness(planes: Floats) -> Any:
    return np.maximum(_radii(planes) / 2 - _LEAST_CHROMA, 0) ** 2  # VIVID doubles the chroma


def _kinship(hues: Floats, planes: Floats) -> Any:
    """From each of some colors to all: how far they are of one hue."""
    a, b = hues[1:3, :, None] / _radii(hues)[:, None]
    return np.maximum((a * planes[1] + b * planes[2]) / _radii(planes) - _SAME_HUE, 0)


def _heaviest(weights: Doubles) -> Array:
    return np.argsort(-weights, kind="stable")[:_STARTS]


def _nearness(centers: Floats, planes: Floats) -> Array:
    """The biweight kernel. Unlike a Gaussian, it takes no function whose rounding differs between machines."""
    gaps = np.square(centers[:, :, None] - planes[:, None]).sum(axis=0)
    nearness: Array = np.maximum(1 - gaps / _REACH**2, 0) ** 2
    return nearness


def _mode(shades: Shades, weigh: Callable[[Floats], Any], entries: Sequence[Entry]) -> Entry:
    """`weigh` says how much a pixel of each of 4×N colors counts."""
    planes, exact = VIVID.planes(shades.colors), VIVID.planes(shades.exact_colors)
    weights = shades.counts * weigh(planes)
    pulls = _nearness(planes[:, _heaviest(weights)], planes) * weights
    pull = pulls[pulls.sum(axis=1).argmax()]
    for _ in range(_SHIFTS):
        center = ((pull * planes).sum(axis=1, keepdims=True) / pull.sum()).astype(np.float32)
        pull = _nearness(center, planes)[0] * weights
    # The mean of two flat colors is nowhere in the picture.
    exact_pull = _nearness(center, exact)[0] * shades.exact_counts * weigh(exact)
    color = shades.exact_colors[[exact_pull.argmax()]] if 2 * exact_pull.sum() > pull.sum() else VIVID.colors(center.T)
    red, green, blue, alpha = unpacked(color)[0].tolist()
    pixels = float(shades.counts[np.square(planes - center).sum(axis=0) < (_REACH / 2) ** 2].sum())
    own = Entry((red, green, blue, alpha), "", pixels / float(shades.counts.sum()), round(pixels))
    return next((entry for entry in entries if entry.color == own.color), own)
