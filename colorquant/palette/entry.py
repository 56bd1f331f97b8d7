"""A palette and its colors, as files hold them."""

from typing import NamedTuple

from colorquant.color.css import Color
from colorquant.errors import ColorquantError

MAX_ENTRIES = 4096


class Entry(NamedTuple):
    color: Color
    name: str = ""
    share: float | None = None
    pixels: int | None = None

    @property
    def opaque(self) -> bool:
        return self.color[3] == 255


class PaletteFile(NamedTuple):
    entries: list[Entry]
    dominant: Entry | None = None
    accent: Entry | None = None
    warnings: tuple[str, ...] = ()


def check_count(count: int) -> None:
    if not count:
        raise ColorquantError("the palette has no colors")
    if count > MAX_ENTRIES:
        raise ColorquantError(f"the palette is over the limit of {MAX_ENTRIES:,} colors")
