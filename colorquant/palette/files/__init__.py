"""Palette files, chosen by extension."""

from collections.abc import Callable, Sequence

from colorquant.errors import ColorquantError
from colorquant.palette.entry import Entry, check_count
from colorquant.palette.files import adobe, lines, picture, table, web

MAX_FILE_BYTES = 1 << 24

READERS: dict[str, Callable[[bytes], list[Entry]]] = {
    ".gpl": lines.read_gpl,
    ".hex": table.read,
    ".pal": lines.read_pal,
    ".txt": table.read_paint_net,
    ".csv": table.read,
    ".tsv": table.read,
    ".act": adobe.read_act,
    ".ase": adobe.read_ase,
    ".json": web.read_json,
    ".png": picture.read,
}
WRITERS: dict[str, Callable[[Sequence[Entry]], bytes]] = {
    ".gpl": lines.write_gpl,
    ".hex": lines.write_hex,
    ".pal": lines.write_jasc,
    ".txt": lines.write_paint_net,
    ".csv": table.write_csv,
    ".act": adobe.write_act,
    ".ase": adobe.write_ase,
    ".json": web.write_json,
    ".png": picture.write,
    ".css": web.write_css,
}


def decode(data: bytes, extension: str) -> list[Entry]:
    if extension not in READERS:
        raise ColorquantError(f"a palette to read must end in {', '.join(READERS)}")
    if len(data) > MAX_FILE_BYTES:
        raise ColorquantError(f"the file is over the limit of {MAX_FILE_BYTES >> 20} MiB for a palette")
    entries = READERS[extension](data)
    check_count(len(entries))
    return [entry._replace(name=entry.name.replace("\xa0", " ").strip("\0 ")) for entry in entries]


def encode(entries: Sequence[Entry], extension: str) -> bytes:
    if extension not in WRITERS:
        raise ColorquantError(f"a palette to write must end in {', '.join(WRITERS)}")
    check_count(len(entries))
    return WRITERS[extension](entries)
