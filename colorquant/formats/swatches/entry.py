"""One color of a palette file."""

from typing import NamedTuple

from colorquant.errors import ColorquantError
from colorquant.formats.css_colors import Color

MAX_SWATCHES = 4096


class Swatch(NamedTuple):
    color: Color
    name: str = ""
    share: float | None = None

    @property
    def opaque(self) -> bool:
        return self.color[3] == 255


def check_count(count: int) -> None:
    if not count:
        raise ColorquantError("the palette has no colors")
    if count > MAX_SWATCHES:
        raise ColorquantError(f"the palette is over the limit of {MAX_SWATCHES:,} colors")
