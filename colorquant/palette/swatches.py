"""A palette's colors as rows of a table."""

from typing import NamedTuple

from colorquant.color.css import Oklch, luminance, to_hex, to_oklch
from colorquant.color.families import Family, family_of
from colorquant.palette.entry import Entry
from colorquant.palette.names import css_name


class Swatch(NamedTuple):
    """One color of a palette. `share` and `count` are None unless the palette comes from an image."""

    hex: str
    rgb: tuple[int, int, int]
    share: float | None
    count: int | None  # type: ignore[assignment]  # in pixels; it hides tuple.count
    name: str
    oklch: Oklch
    family: Family
    text: str  # black or white, whichever has the higher WCAG contrast on it


class ImageSwatch(Swatch):
    """One color of an image's palette."""

    __slots__ = ()
    share: float
    count: int


def swatch_of(entry: Entry) -> Swatch:
    color, name, share, pixels = entry
    oklch = to_oklch(color)
    light = luminance(color) + 0.05  # WCAG's contrast is the ratio of two such sums
    text = "#000000" if light / 0.05 >= 1.05 / light else "#ffffff"
    kind = Swatch if share is None or pixels is None else ImageSwatch
    return kind(to_hex(color), color[:3], share, pixels, name or css_name(color), oklch, family_of(oklch), text)
