"""Which cells of a table hold the color: those that its header names, or else those that look most like one."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from colorquant.color.css import Color, from_function, from_hex, is_hex_not_decimal
from colorquant.palette.files.cells import Row

_MOST_COLUMNS = 40
_NUMBER = re.compile(r"(?!\d{6})[-+]?\d{0,20}[.,]?\d{1,20}%?")
_LEVEL = re.compile(r"(\d{1,3})(?:[.,]0{1,2})?")
_TRIPLE = re.compile(r"[(\[]?\s*(\d{1,3})[\s,;]+(\d{1,3})[\s,;]+(\d{1,3})\s*[)\]]?")
_COLOR_HEADING = re.compile(r".*hex.*|(html|web|css|s?rgb|argb|rgba)(colou?r)?(code|value)?|colou?r")
_LEVEL_HEADINGS = [re.compile(rf"(s?rgba?)?({name[0]}|{name})(value|0255)?") for name in ("red", "green", "blue")]
# Ways to write a color, the clearest first. Catalog numbers look like the later ones: 100234, #310, A01.
_NOTATIONS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (r"(#|0x)\w{6,8}|(rgb|hsl).*", r"\w{6,8}|.*[\s,;].*", r"(#|0x)\w{3}", r"\w{3}")
]


class ColorColumns(NamedTuple):
    """One column with whole colors, or those of R, G, B and perhaps alpha. Negative ones count from the end."""

    columns: tuple[int, ...]
    alpha_first: bool = False  # in eight digits without a #

    def cells(self, row: Row) -> list[str]:
        return [row.cell(column) for column in self.columns]

    def color(self, row: Row) -> Color | None:
        cells = self.cells(row)
        if len(cells) == 1:
            return color_in(cells[0], self.alpha_first)
        return _from_levels([match[1] if (match := _LEVEL.fullmatch(cell)) else "" for cell in cells])

    def is_decimal(self, row: Row) -> bool:
        return len(self.columns) > 1 or bool(_TRIPLE.fullmatch(row.cell(self.columns[0])))

    def from_the_end_of(self, row: Row) -> "ColorColumns":
        """Where spaces separate the cells, a name of several words shifts those after it."""
        return self._replace(columns=tuple(column - len(row.cells) for column in self.columns))


def _from_levels(digits: list[str]) -> Color | None:
    if not all(level and int(level) <= 255 for level in digits):
        return None
    red, green, blue, alpha = [*map(int, digits), 255][:4]
    return red, green, blue, alpha


@lru_cache(maxsize=256)
def color_in(cell: str, alpha_first: bool = False) -> Color | None:
    if triple := _TRIPLE.fullmatch(cell):
        return _from_levels(list(triple.groups()))
    digits = cell.lower().removeprefix("#").removeprefix("0x")
    # Four digits are far more often a typo than CSS's #rgba.
    if len(digits) == 4 or not (color := from_hex(cell)) or not is_hex_not_decimal(cell):
        return from_function(cell.lower())
    return (*color[1:], color[0]) if alpha_first and len(digits) == 8 and cell[0] != "#" else color


def headings(row: Row) -> list[str]:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in row.cells[:_MOST_COLUMNS]]


def labeled_layouts(header: Row, alpha_first: bool) -> list[ColorColumns]:
    """Those that a row names, if it is a header."""
    names = headings(header)
    layouts = [
        ColorColumns((column,), "argb" in name or (alpha_first and "rgba" not in name))
        for column, name in enumerate(names)
        if _COLOR_HEADING.fullmatch(name)
    ]
    red, green, blue = ([at for at, name in enumerate(names) if each.fullmatch(name)] for each in _LEVEL_HEADINGS)
    if red and green and blue:
        # L, a and b may be there too.
        alpha = [
            at for at, name in enumerate(names) if name in ("alpha", "opacity") or (name == "a" and "l" not in names)
        ]
        layouts.append(ColorColumns((red[0], green[0], min(blue, key=lambda at: abs(at - green[0])), *alpha[:1])))
    return layouts


def clearest_layouts(row: Row, alpha_first: bool) -> tuple[int, list[ColorColumns]]:
    """How far down the notations a row's clearest colors are, and where in the row."""
    found = list(_color_cells(row))
    clearest = min((rank for rank, _ in found), default=len(_NOTATIONS))
    return clearest, [ColorColumns(columns, alpha_first) for rank, columns in found if rank == clearest]


def _color_cells(row: Row) -> Iterator[tuple[int, tuple[int, ...]]]:
    """Any three numbers in a row count, so that "7 255 0 0" is seen to be ambiguous. "A01 White" has only a code."""
    numbers = 0
    for column, cell in enumerate(row.cells[:_MOST_COLUMNS]):
        numbers = numbers + 1 if _NUMBER.fullmatch(cell) else 0
        if numbers >= 3:
            yield 1, (column - 2, column - 1, column)
        if color_in(cell) and not (len(row.cells) > 1 and re.fullmatch(r"[A-F]\d\d", cell)):
            yield next(rank for rank, notation in enumerate(_NOTATIONS) if notation.fullmatch(cell)), (column,)
