"""Which cells of a table hold the color. Where that could be read in two ways, the table is refused."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from colorquant.color.css import Color, from_function, from_hex, is_hex_not_decimal
from colorquant.palette.files.cells import Row

_MOST_COLUMNS = 40
_NUMBER = re.compile(r"[-+]?\d{0,20}[.,]?\d{1,20}%?")
_LEVEL = re.compile(r"(\d{1,3})(?:[.,]0{1,2})?")
_TRIPLE = re.compile(r"[(\[]?\s*(\d{1,3})[\s,;]+(\d{1,3})[\s,;]+(\d{1,3})\s*[)\]]?")
_COLOR_HEADING = re.compile(r".*hex.*|(html|web|css|s?rgb|argb|rgba)(colou?r)?(code|value)?|colou?r")
_LEVEL_HEADINGS = [re.compile(rf"(s?rgba?)?({name[0]}|{name})(value|0255)?") for name in ("red", "green", "blue")]
_OTHER_HEADING = re.compile(r".*(bgr|hs[lvb]|cmy|lch|xyz|sku).*|(cie|ok)?lab|id|no|number|article|item")


class ColorColumns(NamedTuple):
    """One column with whole colors, or those of R, G, B and perhaps alpha. Negative ones count from the end."""

    columns: tuple[int, ...]
    alpha_first: bool = False  # in eight digits without a #

    def color(self, row: Row) -> Color | None:
        cells = [row.cell(column) for column in self.columns]
        if len(cells) == 1:
            return color_in(cells[0], self.alpha_first)
        return _from_levels([match[1] if (match := _LEVEL.fullmatch(cell)) else "" for cell in cells])

    def is_decimal(self, row: Row) -> bool:
        return len(self.columns) > 1 or bool(_TRIPLE.fullmatch(row.cell(self.columns[0])))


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
    # Four digits are far more often a slip than CSS's #rgba.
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


def is_ruled_out(layout: ColorColumns, header: Row) -> bool:
    """Whether a header calls these columns something else. Any three numbers could be H, S and L."""
    if len(layout.columns) > 1:
        return all(header.cell(column) for column in layout.columns)
    heading = re.sub(r"[\W_]", "", header.cell(layout.columns[0]).lower())
    return bool(_OTHER_HEADING.fullmatch(heading))


def unlabeled_layouts(rows: list[Row], alpha_first: bool) -> list[ColorColumns]:
    """Those that fit the most rows. Names of several words shift the cells, so both ends are counted from."""
    votes: dict[ColorColumns, int] = {}
    for row in rows:
        for columns in _color_cells(row):
            for shift in (0, len(row.cells)):
                layout = ColorColumns(tuple(column - shift for column in columns), alpha_first)
                votes[layout] = votes.get(layout, 0) + 1
    most = max(votes.values(), default=0)
    layouts = sorted((layout for layout in votes if 2 * votes[layout] >= most), key=lambda layout: -votes[layout])

    def any_cell(layout: ColorColumns, pattern: str) -> bool:
        return any(re.fullmatch(pattern, row.cell(layout.columns[0]), re.I) and layout.color(row) for row in rows)

    # Catalog numbers look like colors too: 100234, #310, and bead codes such as A01.
    certain = [layout for layout in layouts[:8] if any_cell(layout, r"(#|0x)(?=.*[a-f])\w{6,8}|(rgb|hsl).*")]
    likely = [layout for layout in layouts[:8] if len(layout.columns) > 1 or any_cell(layout, r"\W*\w{6,}|.*[ ,;].*")]
    marked = [layout for layout in layouts[:8] if any_cell(layout, r"#\w{3}")]
    return certain or likely or marked or [layout for layout in layouts if layout.columns == (0,) and _is_list(rows)]


def _is_list(rows: list[Row]) -> bool:
    """Of short colors without a #, as opposed to a catalog's codes with their names."""
    return not all(
        len(row.cells) > 1 and re.fullmatch(r"\w\d\d", row.cells[0]) for row in rows if color_in(row.cell(0))
    )


def _color_cells(row: Row) -> Iterator[tuple[int, ...]]:
    """Every three numbers in a row count, even those out of range, so that "7 255 0 0" is seen to be ambiguous."""
    numbers = 0
    for column, cell in enumerate(row.cells[:_MOST_COLUMNS]):
        numbers = numbers + 1 if _NUMBER.fullmatch(cell) and not re.fullmatch(r"\d{6,}", cell) else 0
        if numbers >= 3:
            yield column - 2, column - 1, column
        if color_in(cell):
            yield (column,)
