"""Palette files, chosen by extension."""

from collections.abc import Callable, Sequence
from functools import partial

from colorquant.errors import ColorquantError
from colorquant.palette.entry import Entry, PaletteFile, check_count
from colorquant.palette.files import adobe, lines, picture, table, web

MAX_FILE_BYTES = 1 << 24

# The formats that hold only entries are read to a list of them, and written from one.
READERS: dict[str, Callable[[bytes], list[Entry] | PaletteFile]] = {
    ".gpl": lines.read_gpl,
    ".hex": table.read,
    ".pal": lines.read_pal,
    ".txt": partial(table.read, alpha_first=True),  # Paint.NET
    ".csv": table.read,
    ".tsv": table.read,
    ".act": adobe.read_act,
    ".ase": adobe.read_ase,
    ".json": web.read_json,
    ".png": picture.read,
}
_ENTRY_WRITERS: dict[str, Callable[[Sequence[Entry]], bytes]] = {
    ".gpl": lines.write_gpl,
    ".hex": lines.write_hex,
    ".pal": lines.write_jasc,
    ".txt": lines.write_paint_net,
    ".csv": table.write_csv,
    ".act": adobe.write_act,
    ".ase": adobe.write_ase,
    ".png": picture.write,
    ".css": web.write_css,
}
WRITERS = (*_ENTRY_WRITERS, ".json")


def decode(data: bytes, extension: str) -> PaletteFile:
    if extension not in READERS:
        raise ColorquantError(f"a palette to read must end in {', '.join(READERS)}")
    if len(data) > MAX_FILE_BYTES:
        raise ColorquantError(f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB for a palette")
    found = READERS[extension](data)
    content = found if isinstance(found, PaletteFile) else PaletteFile(found)
    check_count(len(content.entries))
    entries = [entry._replace(name=entry.name.replace("\xa0", " ").strip("\0 ")) for entry in content.entries]
    return content._replace(entries=entries)


def encode(content: PaletteFile, extension: str) -> bytes:
    if extension not in WRITERS:
        raise ColorquantError(f"a palette to write must end in {', '.join(WRITERS)}")
    check_count(len(content.entries))
    return web.write_json(content) if extension == ".json" else _ENTRY_WRITERS[extension](content.entries)
