"""Cut an image into tiles with margins, and follow a tile as the image is halved."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from colorquant.arrays import Box

# All three are multiples of four, so that two halvings leave every tile on whole pixels.
_ROWS, _COLUMNS, _MARGIN = 128, 256, 8


def halved(length: int, times: int) -> int:
    """An odd last pixel is kept."""
    return (length + (1 << times) - 1) >> times


def halved_shape(shape: tuple[int, ...], times: int) -> tuple[int, int]:
    return halved(shape[-2], times), halved(shape[-1], times)


class Tile(NamedTuple):
    with_margin: Box  # what to cut from the image, so that a blur has its surroundings
    within_cut: tuple[Box, ...]  # where the tile's own pixels lie in that cut, after 0, 1 and 2 halvings
    quartered: Box  # where they lie in the image after two halvings


def _spans(length: int, side: int) -> Iterator[tuple[slice, list[slice], slice]]:
    """The three fields of each tile, along one axis."""
    for start in range(0, length, side):
        stop, origin = min(start + side, length), max(0, start - _MARGIN)
        own = [slice(halved(start - origin, times), halved(stop - origin, times)) for times in range(3)]
        yield slice(origin, stop + _MARGIN), own, slice(halved(start, 2), halved(stop, 2))


@lru_cache(maxsize=32)
def tiles(height: int, width: int) -> list[Tile]:
    return [
        Tile((rows[0], columns[0]), tuple(zip(rows[1], columns[1], strict=True)), (rows[2], columns[2]))
        for rows, columns in product(_spans(height, _ROWS), _spans(width, _COLUMNS))
    ]
