"""Palettes as lists and tables of text: .hex, Paint.NET's .txt, and what spreadsheets save."""

import csv
import io
import re
from collections.abc import Sequence

from colorquant.color.css import check_scale, named_colors, to_hex
from colorquant.errors import ColorquantError
from colorquant.palette.entry import Entry
from colorquant.palette.files.cells import Row, split_rows, words
from colorquant.palette.files.columns import (
    ColorColumns,
    color_in,
    headings,
    is_ruled_out,
    labeled_layouts,
    unlabeled_layouts,
)
from colorquant.palette.files.lines import text_of

_EXPECTED = "expected a color as #rrggbb, or as R, G and B from 0 to 255"
_ADD_HEADER = "add a header that names the column hex, or the columns R, G and B"
_MOST_TITLES = 16
# A row above the first color that looks like this is no title, but a color with a slip in it.
_SLIP = re.compile(r"#\w+|(?=.*\d)[\w.%+-]{1,9}|[a-f]{4}\w{1,3}|(rgb|hsl)a?\(.*|\W*\d+([\s,;]+[\d.]+)+\W*", re.I)
_MEASURES = ("share", "count", "oklch")


def read(data: bytes, alpha_first: bool = False) -> list[Entry]:
    rows, separated = split_rows(text_of(data))
    if not rows:
        return []
    if entries := _only_colors(rows, alpha_first) or _table(rows, alpha_first):
        return entries
    # In "ff0000 red, warm" the comma is no separator.
    if separated and (entries := _table([row._replace(cells=words(row.line)) for row in rows], alpha_first)):
        return entries
    raise rows[-1].refusal(_EXPECTED)


def read_paint_net(data: bytes) -> list[Entry]:
    return read(data, alpha_first=True)


def _only_colors(rows: list[Row], alpha_first: bool) -> list[Entry]:
    """Several colors to a line, or CSS names, with nothing else."""
    lines = [[cell for cell in row.cells if cell] for row in rows]
    cells = [cell for line in lines for cell in line]
    if all(cell.isalpha() and not color_in(cell) for cell in cells):
        names = named_colors()
        is_list = len(lines) in (1, len(cells)) and all(cell.lower() in names for cell in cells)
        return [Entry(names[cell.lower()], cell) for cell in cells] if is_list else []
    has_numbers = len(lines) > 1 and any(
        all(cell.strip("#").isdigit() for cell in each) for each in zip(*lines, strict=False)
    )
    if len(cells) == len(lines) or has_numbers:
        return []
    if not any(all(re.fullmatch(kind, cell, re.I) for cell in cells) for kind in (r"(#|0x|rgb|hsl).*", r"\w{6,8}")):
        return []
    colors = [color for cell in cells if (color := color_in(cell, alpha_first))]
    return list(map(Entry, colors)) if len(colors) == len(cells) else []


def _table(rows: list[Row], alpha_first: bool) -> list[Entry]:
    return _by_header(rows, alpha_first) or _by_content(rows, alpha_first)


def _by_header(rows: list[Row], alpha_first: bool) -> list[Entry]:
    """Nothing if no header names a column of colors."""
    for place, header in enumerate(rows[:_MOST_TITLES]):
        if any(color_in(cell) for cell in header.cells):
            break
        body = [row for row in rows[place + 1 :] if row.cells != header.cells]
        # A column that is headed "color" may hold names.
        layouts = [
            layout
            for layout in labeled_layouts(header, alpha_first)
            if body and (len(layout.columns) > 1 or 2 * sum(bool(layout.color(row)) for row in body) >= len(body))
        ]
        if layouts and not _is_typed_loosely(header, body):
            for row in body:
                if any(cell[:1].isdigit() for cell in row.cells[len(header.cells) :]):
                    raise row.refusal("the row has more cells than the header, so its numbers may be shifted")
            return _entries(body, layouts, header)
    return []


def _by_content(rows: list[Row], alpha_first: bool) -> list[Entry]:
    """Nothing if no column holds colors. The rows above the first color are titles."""
    if not (layouts := unlabeled_layouts(rows, alpha_first)):
        return []
    first = next((place for place, row in enumerate(rows) if any(layout.color(row) for layout in layouts)), 0)
    titles, body = rows[:first], rows[first:]
    for title in titles:
        cells = [title.cell(column) for column in layouts[0].columns]
        if any(_SLIP.fullmatch(cell[:80]) for cell in cells) or " ".join(title.cells).lower() in named_colors():
            raise title.refusal(_EXPECTED)
    has_header = titles and len(titles[-1].cells) >= min(len(row.cells) for row in body)
    if has_header and not _names_colors(titles[-1]):
        layouts = [layout for layout in layouts if not is_ruled_out(layout, titles[-1])]
        if not layouts:
            raise titles[-1].refusal("the header names no column hex, nor the columns R, G and B")
    return _entries(body, layouts, None)


def _names_colors(header: Row) -> bool:
    return bool(re.search(r"\br(ed)? g(reen)? b(lue)?\b|hex", " ".join(headings(header))))


def _is_typed_loosely(header: Row, body: list[Row]) -> bool:
    """Whether spaces cut names into several cells, so that the header's columns are not those of the rows."""
    uneven = (row.cells == row.line.split() and len(row.cells) != len(header.cells) for row in body)
    return _names_colors(header) and any(uneven)


def _entries(rows: list[Row], layouts: list[ColorColumns], header: Row | None) -> list[Entry]:
    """Every layout that reads all the rows must give the same colors."""
    readings = {layout: [layout.color(row) for row in rows] for layout in layouts}
    whole = {layout: [color for color in colors if color] for layout, colors in readings.items() if all(colors)}
    if not whole:
        best = min(readings.values(), key=lambda colors: colors.count(None))
        raise rows[best.index(None)].refusal(_EXPECTED)
    chosen = max(whole, key=lambda layout: any(color[3] < 255 for color in whole[layout]))
    for layout, colors in readings.items():
        # A slip in one row must not hand the table to its other reading. A header says which columns are colors.
        if layout in whole or (not header and _is_rival(layout, chosen, rows, colors.count(None))):
            for row, ours, theirs in zip(rows, whole[chosen], colors, strict=True):
                if theirs and ours[:3] != theirs[:3]:
                    advice = "keep one of the columns" if header else _ADD_HEADER
                    raise row.refusal(f"this could be {to_hex(ours)} or {to_hex(theirs)}; {advice}")
    if all(chosen.is_decimal(row) for row in rows):
        try:
            check_scale(whole[chosen])
        except ColorquantError as error:
            raise rows[0].refusal(str(error)) from None
    names = headings(header) if header else []
    _check_alphas(rows, names, layouts)
    measures = [column for column, name in enumerate(names) if name in _MEASURES]
    unnamed = [*measures, *(column for layout in (layouts if header else whole) for column in layout.columns)]
    return [Entry(color, _name(row, unnamed, "name" in names)) for row, color in zip(rows, whole[chosen], strict=True)]


def _check_alphas(rows: list[Row], names: list[str], layouts: list[ColorColumns]) -> None:
    """Refuse a column of alphas that would be passed over, or read on the wrong scale."""
    for column, name in enumerate(names):
        numbers = [float(cell) for row in rows if re.fullmatch(r"\d*\.?\d+", cell := row.cell(column).rstrip("%"))]
        if name not in ("alpha", "opacity") or not numbers:
            continue
        if not any(column in layout.columns for layout in layouts):
            if set(numbers) not in ({1}, {100}, {255}):
                raise rows[0].refusal(f"beside hex, the scale of {name} is not known; write the colors as #rrggbbaa")
        elif max(numbers) == 100:
            raise rows[0].refusal(f"{name} may be in percent; write the colors as #rrggbbaa")


def _is_rival(layout: ColorColumns, chosen: ColorColumns, rows: list[Row], misses: int) -> bool:
    """As opposed to the same columns counted from the other end, or ones that only fit here and there."""
    return (
        (layout.columns[0] < 0) == (chosen.columns[0] < 0) and misses <= max(1, len(rows) // 10) and misses < len(rows)
    )


def _name(row: Row, unnamed: list[int], labeled: bool) -> str:
    skipped = {column + len(row.cells) if column < 0 else column for column in unnamed}
    cells = [cell for column, cell in enumerate(row.cells) if cell and column not in skipped]
    if not labeled and any(re.fullmatch(r"#[0-9a-f]{6}", cell, re.I) for cell in cells):
        raise row.refusal("expected one color on the line")
    return re.sub(r"^(#\s|//)\s*", "", " ".join(cells))


def write_csv(entries: Sequence[Entry]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["hex", "name", "share", "count"])
    for entry in entries:
        # The apostrophe keeps a spreadsheet from running a name as a formula.
        name = re.sub(r"^(?=[-+=@])", "'", " ".join(entry.name.split()))
        writer.writerow([to_hex(entry.color), name, entry.share, entry.pixels])
    return text.getvalue().encode("utf-8-sig")
