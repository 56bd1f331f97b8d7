"""Cut a text file into rows of cells, whether a spreadsheet saved it or someone typed it."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

from colorquant.errors import ColorquantError
from colorquant.palette.entry import MAX_ENTRIES

_MOST_CHARACTERS = 1 << 21
_SEPARATORS = "\t;|,"
_MOST_ROWS, _MOST_CELLS, _LONGEST_LINE = MAX_ENTRIES + 64, 32 * MAX_ENTRIES, 1 << 16
# After a #, a comment starts with a space or a plain word. "#fff", "#ff00zz", "#P17", "#REF!" and "#ECRU," start rows.
# Excel's "sep=;" is skipped too.
_COMMENT = re.compile(r"//|sep=.$|#(?![a-f]{3}\b|[a-f]{4}|\S*[\d,;|\t\"!?/])", re.IGNORECASE)
_COMMENTED_HEADER = re.compile(r"^#\s+((?:[a-z][\s,;]+){2,3}[a-z])\s*$", re.IGNORECASE)  # as in "# B G R"
_SPELLED_IN_HEX = re.compile(r"#(ace|add|bad|bed|bee|cab|dab|dad|def|fab|fad|fed|fee) +\w", re.IGNORECASE)
_TRAILING_COMMENT = re.compile(r"\s(?:;|//|#\s)")
_WORD = re.compile(r"(?:rgb|hsl)a?\([^()]{0,80}\)|\([\d\s,]{5,20}\)|[^\s,;|\"]+", re.IGNORECASE)
# Quoted text and the inside of rgb() separate nothing.
_ENCLOSED = re.compile(r'"[^"]*"|\([\d\s,.%/]*\)')


class Row(NamedTuple):
    number: int
    line: str
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if -len(self.cells) <= column < len(self.cells) else ""

    def remark(self, cause: str) -> str:
        return f"line {self.number}: {cause}: {self.line.strip()!r:.60}"

    def refusal(self, cause: str) -> ColorquantError:
        return ColorquantError(self.remark(cause))


def split_rows(text: str) -> tuple[list[Row], bool]:
    """The rows that hold something, and whether a separator cut them, as opposed to spaces."""
    lines = _lines(text)
    separator = _separator([row.line for row in lines if not re.fullmatch(r"\s*;[^;]*", row.line)])
    # Between semicolons, a line that starts with one has an empty first cell, unless it reads "; like this".
    comment = re.compile(r"\s*;\s[^;]*$" if separator == ";" else r"\s*;")
    rows, size, remaining = [], 0, iter(lines)
    for row in remaining:
        if comment.match(row.line):
            continue
        if _SPELLED_IN_HEX.match(row.line.strip()):
            raise row.refusal("this may be a color or a comment; write six digits, or a space after the #")
        cut = separator and (separator in _ENCLOSED.sub("", row.line) or row.line.count('"') % 2)
        rows.append(row._replace(cells=_cells(row, separator, remaining) if separator and cut else words(row.line)))
        size += len(rows[-1].cells)
        if size > _MOST_CELLS or len(rows) > _MOST_ROWS:
            raise _too_large()
    return rows, separator is not None


def _lines(text: str) -> list[Row]:
    if len(text) > _MOST_CHARACTERS:
        raise _too_large()
    lines: list[Row] = []
    for number, line in enumerate(io.StringIO(text.replace("\xa0", " "), newline=None), 1):
        if len(line) > _LONGEST_LINE or len(lines) > 4 * _MOST_ROWS:
            raise _too_large()
        line = _COMMENTED_HEADER.sub(r"\1", line.rstrip("\n"))
        if (re.search(r"[^\W_]", line) or line.count('"') % 2) and not _COMMENT.match(line.strip()):
            lines.append(Row(number, line, []))
    return lines


def words(line: str) -> list[str]:
    """The cells of a typed line. A comment at its end is one cell."""
    body, *comment = _TRAILING_COMMENT.split(line.strip(), maxsplit=1)
    return [*_WORD.findall(body), *(text.strip() for text in comment)]


def _too_large() -> ColorquantError:
    return ColorquantError(f"the table is over the limit of {MAX_ENTRIES:,} colors, or has too much text for a palette")


def _separator(lines: list[str]) -> str | None:
    """The one that most of the last lines have; the first ones may be titles."""
    bare = _ENCLOSED.sub("", "\n".join(lines)).split("\n")  # a quoted cell can span lines
    last = [line.strip(" ") for line in bare[len(bare) // 2 :]]
    found = Counter(mark for mark in _SEPARATORS for line in last if mark in line)
    return next((mark for mark, count in found.most_common(1) if 2 * count > len(last)), None)


def _cells(row: Row, separator: str, following: Iterator[Row]) -> list[str]:
    """A quoted cell may go on in the `following` lines."""
    line = row.line
    if '"' not in line:
        line = _ENCLOSED.sub(lambda match: match[0].replace(separator, " "), line)
    lines = chain([line], (" " + later.line for later in following))
    try:
        cells = next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=line.count('"') % 2 == 1))
    except csv.Error as error:
        raise row.refusal(f"its quotes do not pair up ({error})") from None
    # Spreadsheets mark a cell as text with ="…" or a leading apostrophe.
    return [re.sub(r"""^="(.*)"$|^'(?=[-+=@\d#])""", r"\1", cell.strip()) for cell in cells]
