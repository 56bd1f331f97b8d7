"""Palettes as lists and tables of text: .hex, Paint.NET's .txt, and what spreadsheets save.

Every row is a color, a header that names the colors' columns, a title above that header, or named in a warning.
"""

import csv
import io
import re
from collections.abc import Sequence

from colorquant.color.css import check_scale, named_colors, to_hex
from colorquant.errors import ColorquantError
from colorquant.palette.entry import Entry, PaletteFile
from colorquant.palette.files.cells import Row, split_rows, words
from colorquant.palette.files.columns import ColorColumns, clearest_layouts, color_in, headings, labeled_layouts
from colorquant.palette.files.lines import text_of

_EXPECTED = "expected a color as #rrggbb, or as R, G and B from 0 to 255"
_ADD_HEADER = "add a header that names the column hex, or the columns R, G and B"
_MOST_TITLES = 16
# Starts with a letter, and is not one short word that might be a mistyped color.
_TITLE = re.compile(r"(?!\w{0,8}\d\w{0,8}$|[a-f]{4}\w{2,4}$|(rgb|hsl)a?\()[^\W\d].*", re.IGNORECASE)
_MEASURES = ("share", "count", "oklch", "family", "text")


def read(data: bytes, alpha_first: bool = False) -> PaletteFile:
    rows, separated = split_rows(text_of(data))
    if entries := _only_colors(rows, alpha_first) or _by_header(rows, separated, alpha_first):
        return PaletteFile(entries)
    # In "ff0000 red, warm" the comma is no separator.
    for cut in (rows, [row._replace(cells=words(row.line)) for row in rows]):
        if content := _by_content(cut, alpha_first):
            return content
    if rows:
        raise rows[-1].refusal(_EXPECTED)
    return PaletteFile([])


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


def _by_header(rows: list[Row], separated: bool, alpha_first: bool) -> list[Entry]:
    """Nothing if no header names a column of colors."""
    for place, header in enumerate(rows[:_MOST_TITLES]):
        if any(color_in(cell) for cell in header.cells):
            break
        body = [row for row in rows[place + 1 :] if row.cells != header.cells]
        layouts = labeled_layouts(header, alpha_first)
        layouts += [] if separated else [layout.from_the_end_of(header) for layout in layouts]
        # A column that is headed "color" may hold names.
        if layouts := [each for each in layouts if len(each.columns) > 1 or any(map(each.color, body))]:
            for row in body if separated else ():
                if any(cell[:1].isdigit() for cell in row.cells[len(header.cells) :]):
                    raise row.refusal("the row has more cells than the header, so its numbers may be shifted")
            _check_alphas(body, headings(header), layouts)
            return _entries(body, layouts, headings(header))
    return []


def _by_content(rows: list[Row], alpha_first: bool) -> PaletteFile | None:
    """The first row with the clearest color says where all have theirs. None if no row has a color."""
    ranked = [(*clearest_layouts(row, alpha_first), row) for row in rows]
    clearest, layouts, model = min(ranked, key=lambda each: each[0], default=(0, [], None))
    if not (layouts and model):
        return None
    for rank, own_layouts, row in ranked:
        if rank == clearest:
            _check_agreement(row, own_layouts, _ADD_HEADER)
    first = next(place for place, (_, found, _) in enumerate(ranked) if found)
    titles, body = rows[:first], rows[first:]
    for title in titles:
        _check_title(title, layouts[0], body)
    entries = _entries(body, [*layouts, *(layout.from_the_end_of(model) for layout in layouts)], [])
    return PaletteFile(entries, warnings=tuple(title.remark("no color, so taken for a title") for title in titles))


def _check_title(title: Row, layout: ColorColumns, body: list[Row]) -> None:
    """A title has plain words where the other rows have their color, or ends before that."""
    # A spreadsheet pads a title with empty cells. One word before them is more likely a name that lacks its color.
    own = title.cells[:1] if " " in title.cell(0) and not any(title.cells[1:]) else title.cells
    cells = [own[column] for column in layout.columns if column < len(own)]
    if not all(_TITLE.fullmatch(cell) and cell.lower() not in named_colors() for cell in cells):
        raise title.refusal(f"{_EXPECTED}; if this is a title, put # and a space before it")
    # Any three numbers could be H, S and L, and six digits an article's number.
    only_digits = not re.search(r"[#a-z]", "".join(cell for row in body for cell in layout.cells(row)), re.IGNORECASE)
    if len(own) >= len(body[0].cells) and (only_digits or "bgr" in "".join(cells).lower()):
        raise title.refusal("the header names no column hex, nor the columns R, G and B")


def _check_agreement(row: Row, layouts: list[ColorColumns], advice: str) -> None:
    colors = {color[:3]: to_hex(color) for layout in layouts if (color := layout.color(row))}
    if len(colors) > 1:
        raise row.refusal(f"this could be {' or '.join(list(colors.values())[:2])}; {advice}")


def _entries(rows: list[Row], layouts: list[ColorColumns], names: list[str]) -> list[Entry]:
    """Some layout must read all the rows, and all that do must agree. `names` are the header's."""
    readings = {layout: [layout.color(row) for row in rows] for layout in layouts}
    whole = {layout: [color for color in colors if color] for layout, colors in readings.items() if all(colors)}
    if not whole:
        best = min(readings.values(), key=lambda colors: colors.count(None))
        raise rows[best.index(None)].refusal(_EXPECTED)
    for row in rows:
        _check_agreement(row, list(whole), "keep one of the columns" if names else _ADD_HEADER)
    chosen = max(whole, key=lambda layout: any(color[3] < 255 for color in whole[layout]))
    if rows and all(chosen.is_decimal(row) for row in rows):
        try:
            check_scale(whole[chosen])
        except ColorquantError as error:
            raise rows[0].refusal(str(error)) from None
    # A damaged column of colors is no name either, but one that was only counted from the wrong end is.
    same_end = [layout for layout in layouts if (layout.columns[0] < 0) == (chosen.columns[0] < 0)]
    unnamed = [column for column, name in enumerate(names) if name in _MEASURES]
    unnamed += [column for layout in same_end for column in layout.columns]
    return [Entry(color, _name(row, unnamed)) for row, color in zip(rows, whole[chosen], strict=True)]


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


def _name(row: Row, unnamed: list[int]) -> str:
    skipped = {column + len(row.cells) if column < 0 else column for column in unnamed}
    cells = [cell for column, cell in enumerate(row.cells) if cell and column not in skipped]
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
