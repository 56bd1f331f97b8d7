"""Palette formats with one color a line, and the raw triples that share the extension .pal."""

import re
from collections.abc import Iterator, Sequence

from colorquant.errors import ColorquantError
from colorquant.palette.entry import Entry, check_count

_LEVEL = re.compile(r"(\d{1,3})(?:\s+|$)")


def text_of(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ColorquantError(f"line {line} is not UTF-8 text; save the file as UTF-8") from None


def _lines(data: bytes) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(re.split(r"\r\n?|\n", text_of(data)), 1):
        if (line := line.strip()) and not line.startswith(("#", ";", "//")):
            yield number, line


def _refusal(number: int, line: str, expected: str) -> ColorquantError:
    return ColorquantError(f"line {number}: expected {expected}, not {line!r:.60}")


def _header(lines: Iterator[tuple[int, str]], pattern: str, expected: str) -> str:
    number, line = next(lines, (1, ""))
    if not re.fullmatch(pattern, line, re.IGNORECASE):
        raise _refusal(number, line, expected)
    return line


def _levels(number: int, line: str, count: int) -> Entry:
    """Read `count` numbers, and a name from what follows them."""
    levels, at = [], 0
    for _ in range(count):
        if not (match := _LEVEL.match(line, at)) or int(match[1]) > 255:
            raise _refusal(number, line, f"{count} numbers from 0 to 255")
        levels.append(int(match[1]))
        at = match.end()
    red, green, blue, alpha = [*levels, 255][:4]
    return Entry((red, green, blue, alpha), line[at:])


def read_gpl(data: bytes) -> list[Entry]:
    lines = _lines(data)
    _header(lines, r"GIMP\s+Palette", "'GIMP Palette'")
    entries, channels = [], 3
    for number, line in lines:
        if re.fullmatch(r"channels\s*:\s*rgba", line, re.IGNORECASE):  # Aseprite's extension
            channels = 4
        elif not re.match(r"(name|columns|channels)\s*:", line, re.IGNORECASE):
            entry = _levels(number, line, channels)
            entries.append(entry._replace(name="") if entry.name == "Untitled" else entry)
            check_count(len(entries))
    return entries


def read_pal(data: bytes) -> list[Entry]:
    if data.startswith(b"RIFF"):
        raise ColorquantError("this is a Microsoft RIFF palette; only JASC and raw .pal files are supported")
    letters = data[:4096].replace(b"\0", b"")
    printable = len(re.findall(rb"[\t\n\r -~]", letters))
    if b"JASC" in letters.upper() or (printable >= 0.9 * len(letters) and b"\n" in letters.replace(b"\r", b"\n")):
        return _read_jasc(data)
    if printable == len(data[:4096]):
        raise ColorquantError("line 1: expected 'JASC-PAL', or bytes of R, G and B")
    if len(data) % 3:
        raise ColorquantError(f"a raw .pal file has three bytes a color, not {len(data):,} in all")
    check_count(len(data) // 3)
    if 0 < max(data) < 64:
        raise ColorquantError("no level is over 63, so this may be a 6-bit VGA palette; save it as JASC or .gpl")
    return [Entry((data[at], data[at + 1], data[at + 2], 255)) for at in range(0, len(data), 3)]


def _read_jasc(data: bytes) -> list[Entry]:
    lines = _lines(data)
    _header(lines, "JASC-PAL", "'JASC-PAL'")
    _header(lines, "0?100", "the version, 0100")
    count = int(_header(lines, r"\d{1,9}", "the number of colors"))
    check_count(count)
    entries: list[Entry] = []
    for number, line in lines:
        if len(entries) == count:
            raise _refusal(number, line, f"the end of the file after {count} colors")
        entries.append(_levels(number, line, 4 if re.fullmatch(r"(\d+\s+){3}\d+", line) else 3))
    if len(entries) < count:
        raise ColorquantError(f"the file announces {count} colors but has {len(entries)}")
    return entries


def _file(lines: list[str], ending: str = "\n") -> bytes:
    return "".join(line + ending for line in lines).encode()


def _channels(entries: Sequence[Entry]) -> int:
    return 3 if all(entry.opaque for entry in entries) else 4


def write_gpl(entries: Sequence[Entry]) -> bytes:
    channels = _channels(entries)
    lines = ["GIMP Palette", *["Channels: RGBA"] * (channels == 4), "#"]
    for color, name, *_ in entries:
        lines.append(
            " ".join(f"{level:3}" for level in color[:channels]) + "\t" + (" ".join(name.split()) or "Untitled")
        )
    return _file(lines)


def write_jasc(entries: Sequence[Entry]) -> bytes:
    channels = _channels(entries)
    rows = [" ".join(map(str, entry.color[:channels])) for entry in entries]
    return _file(["JASC-PAL", "0100", str(len(rows)), *rows], "\r\n")


def write_hex(entries: Sequence[Entry]) -> bytes:
    channels = _channels(entries)
    return _file([bytes(entry.color[:channels]).hex() for entry in entries])


def write_paint_net(entries: Sequence[Entry]) -> bytes:
    rows = [bytes([entry.color[3], *entry.color[:3]]).hex().upper() for entry in entries]
    return _file(["; paint.net Palette File", *rows], "\r\n")
