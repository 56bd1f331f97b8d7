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
_COMMENT = re.compile(r"//|;|#(?![0-9a-f,;|\t\"])", re.IGNORECASE)
_COMMENTED_HEADER = re.compile(r"#\s+((?:[a-z][\s,;]+){2,3}[a-z])", re.IGNORECASE)  # as in "# B G R"
_EMPTY_FIRST_CELL = re.compile(r";(?:[^;]*;)*\s*(?:\"?#\w{3}|\"?[0-9a-f]{6}|\d+;\d)|;[^;\s]*;", re.IGNORECASE)
_HASH_CODE = re.compile(r"#(?![0-9a-f]{6})\w*\d\w*$", re.IGNORECASE)
_WORD_AFTER_HASH = re.compile(r"#([a-z]+)\b(.*)", re.IGNORECASE)
_SPELLED_IN_HEX = {"ace", "add", "bad", "bed", "bee", "cab", "dab", "dad", "def", "fab", "fad", "fed", "fee"}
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

    def refusal(self, cause: str) -> ColorquantError:
        return ColorquantError(f"line {self.number}: {cause}: {self.line.strip()!r:.60}")


def split_rows(text: str) -> tuple[list[Row], bool]:
    """The rows that hold something, and whether a separator cut them, as opposed to spaces."""
    lines = _lines(text)
    has_short_colors = any(re.match(r"\s*#(?=\w?\w?\d)[0-9a-fA-F]{3}\b", row.line) for row in lines)
    separator = _separator([row.line for row in lines if _may_be_a_row(row.line.strip())])
    has_codes = any(_HASH_CODE.match(row.line.partition(separator or "\n")[0]) for row in lines)
    rows, size, remaining = [], 0, iter(lines)
    for row in remaining:
        line = row.line.strip()
        if letters := _COMMENTED_HEADER.fullmatch(line):
            row, line = row._replace(line=letters[1]), letters[1]
        elif _is_comment(line) and not _only_starts_like_a_comment(line, separator, has_codes):
            if has_short_colors and line[0] == "#" and line[1:].split(" ")[0].lower() in _SPELLED_IN_HEX:
                raise row.refusal("this may be a color or a comment; write six digits, or a space after the #")
            continue
        if separator and (separator in _ENCLOSED.sub("", row.line) or line.count('"') % 2):
            rows.append(row._replace(cells=_cells(row, separator, remaining)))
        else:
            rows.append(row._replace(cells=words(line)))
        size += len(rows[-1].cells)
        if size > _MOST_CELLS or len(rows) > _MOST_ROWS:
            raise _too_large()
    return rows, separator is not None


def _lines(text: str) -> list[Row]:
    if len(text) > _MOST_CHARACTERS:
        raise _too_large()
    lines = []
    for number, line in enumerate(io.StringIO(text.replace("\xa0", " "), newline=None), 1):
        if re.search(r"[^\W_]", line) or line.count('"') % 2:
            lines.append(Row(number, line.rstrip("\n"), []))
            if len(line) > _LONGEST_LINE or len(lines) > 4 * _MOST_ROWS:
                raise _too_large()
    return lines


def words(line: str) -> list[str]:
    """The cells of a typed line. A comment at its end is one cell."""
    body, *comment = _TRAILING_COMMENT.split(line, maxsplit=1)
    return [*_WORD.findall(body), *(text.strip() for text in comment)]


def _too_large() -> ColorquantError:
    return ColorquantError(f"the table is over the limit of {MAX_ENTRIES:,} colors, or has too much text for a palette")


def _is_comment(line: str) -> bool:
    """Both "#Colors: 8" and "#bad idea" are comments, but "#fff white" is a color and "#ff00zz" is a slip."""
    if not (match := _WORD_AFTER_HASH.match(line)):
        return bool(_COMMENT.match(line))
    word, rest = match[1].lower(), match[2]
    if word in _SPELLED_IN_HEX:
        return rest.startswith(" ")
    return not re.fullmatch(r"[a-f]{3}|[a-f]{6}|[a-f]{8}|([a-f])\1\w{2,6}", word)


def _may_be_a_row(line: str) -> bool:
    return not _is_comment(line) or any(_only_starts_like_a_comment(line, mark) for mark in _SEPARATORS)


def _only_starts_like_a_comment(line: str, separator: str | None, has_codes: bool = False) -> bool:
    """Its first cell is empty, or holds a code such as #P17, a spreadsheet's #REF!, or among such codes #ECRU."""
    if line[0] == ";":
        return separator == ";" and bool(_EMPTY_FIRST_CELL.match(line))
    first, cut, _ = line.partition(separator or "\n")
    return bool(cut and re.fullmatch(r"#\S+" if has_codes else r"#\S*[\d!?/]\S*", first[:40]))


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
