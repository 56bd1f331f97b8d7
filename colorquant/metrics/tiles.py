"""Cut an image into tiles with margins, and follow a tile as the image is halved."""

import math
from itertools import product
from typing import NamedTuple

from colorquant.arrays import Box

# All three are multiples of four, so that two halvings leave every tile on whole pixels.
_ROWS, _COLUMNS, _MARGIN = 128, 256, 8


def halved(length: int, times: int) -> int:
    """An odd last pixel is kept."""
    return math.ceil(length / (1 << times))


def halved_shape(shape: tuple[int, ...], times: int) -> tuple[int, int]:
    return halved(shape[-2], times), halved(shape[-1], times)


class Span(NamedTuple):
    """A tile along one axis."""

    start: int
    stop: int

    @property
    def with_margin(self) -> slice:
        return slice(max(0, self.start - _MARGIN), self.stop + _MARGIN)

    def seen_from(self, origin: int, halvings: int) -> slice:
        return slice(halved(self.start - origin, halvings), halved(self.stop - origin, halvings))


class Tile(NamedTuple):
    rows: Span
    columns: Span

    @property
    def with_margin(self) -> Box:
        """What to cut from the image, so that a blur has its surroundings."""
        return self.rows.with_margin, self.columns.with_margin

    def within_cut(self, halvings: int) -> Box:
        """Where the tile's own pixels lie in that cut."""
        rows, columns = self.with_margin
        return self.rows.seen_from(rows.start, halvings), self.columns.seen_from(columns.start, halvings)

    def within_image(self, halvings: int) -> Box:
        return self.rows.seen_from(0, halvings), self.columns.seen_from(0, halvings)


def tiles(height: int, width: int) -> list[Tile]:
    return [
        Tile(Span(top, min(top + _ROWS, height)), Span(left, min(left + _COLUMNS, width)))
        for top, left in product(range(0, height, _ROWS), range(0, width, _COLUMNS))
    ]
