"""What the writers take: indexed frames, and what to wrap them in."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from colorquant.arrays import Bytes, Flags, Words
from colorquant.formats.metadata import Metadata
from colorquant.formats.sources import Timing

Box = tuple[slice, slice]


class Reel(NamedTuple):
    """One palette and whole frames of indices into it. A still has one frame and no timing."""

    colors: Words
    frames: Callable[[], Iterator[Bytes]]
    timing: Timing | None = None

    @classmethod
    def still(cls, indices: Bytes, colors: Words) -> "Reel":
        return cls(colors, lambda: iter([indices]))


class Wrapping(NamedTuple):
    metadata: Metadata = Metadata()
    effort: str = "normal"
    compressed: bool = False
    in_place: bool = False
    flat: bool = False  # a graphic with flat areas, as opposed to a photo


def bounds(mask: Flags, align: int = 1) -> Box:
    """The smallest box around all that is set, or one pixel. Its corner is a multiple of `align`."""
    rows = np.flatnonzero(mask.any(axis=1))
    if not len(rows):
        return np.s_[0:1, 0:1]
    columns = np.flatnonzero(mask[rows[0] : rows[-1] + 1].any(axis=0))
    down, across = (slice(int(set[0]) // align * align, int(set[-1]) + 1) for set in (rows, columns))
    return down, across
