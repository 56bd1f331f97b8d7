"""The container of AVIF and HEIC: ISO base media boxes, and the items that they index."""

import io
import struct
from collections.abc import Iterator
from typing import NamedTuple

from colorquant.errors import ColorquantError

_FULL_BOXES = {b"meta": 4}  # these have a version and flags before their children


class Box(NamedTuple):
    kind: bytes
    start: int  # of its body
    end: int


class Item(NamedTuple):
    kind: bytes  # such as av01, Exif or mime
    description: bytes  # its name and, for mime, its content type and encoding, each ended by a zero
    extents: list[slice]  # of the file


def box(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(body), kind) + body


def read_boxes(data: bytes, at: int = 0, end: int | None = None) -> Iterator[Box]:
    """A box that claims more than there is ends where it claims, so that a caller can tell."""
    end = len(data) if end is None else min(end, len(data))
    while at + 8 <= end:
        size, kind = struct.unpack_from(">I4s", data, at)
        start = at + 8
        if size == 1:
            size, start = int.from_bytes(data[start : start + 8]), start + 8
        stop = at + size if size else end
        if stop < start:
            return
        yield Box(kind, start, stop)
        at = stop


def find(data: bytes, *path: bytes) -> list[Box]:
    """The boxes at a path of kinds from the top."""
    found = [Box(b"", 0, len(data))]
    for kind in path:
        children = (read_boxes(data, start + _FULL_BOXES.get(parent, 0), end) for parent, start, end in found)
        found = [child for boxes in children for child in boxes if child.kind == kind]
    return found


def sizes(data: bytes) -> list[tuple[int, int]]:
    """The width and height of each picture and tile."""
    starts = (found.start for found in find(data, b"meta", b"iprp", b"ipco", b"ispe"))
    return [(int.from_bytes(data[at + 4 : at + 8]), int.from_bytes(data[at + 8 : at + 12])) for at in starts]


def items(data: bytes) -> list[Item]:
    """Raises if any lies past the end of the file."""
    places, found = _places(data), []
    for _, start, end in find(data, b"meta", b"iinf")[:1]:
        for entry in read_boxes(data, start + (8 if any(data[start : start + 1]) else 6), end):
            body = data[entry.start : entry.end]
            at = 8 if body[:1] == b"\3" else 6
            if body[:1] in (b"\2", b"\3"):
                found.append(Item(body[at + 2 : at + 6], body[at + 6 :], places.pop(int.from_bytes(body[4:at]), [])))
    return found


def _places(data: bytes) -> dict[int, list[slice]]:
    tables, inline = find(data, b"meta", b"iloc"), find(data, b"meta", b"idat")
    if not tables:
        return {}
    table = io.BytesIO(data[tables[0].start : tables[0].end])

    def number(size: int) -> int:
        if len(digits := table.read(size)) < size:
            raise ColorquantError("the file is truncated or corrupt: its index of items stops short")
        return int.from_bytes(digits)

    version = number(4) >> 24
    (offset_size, length_size), (base_size, index_size) = divmod(number(1), 16), divmod(number(1), 16)
    id_size = 4 if version == 2 else 2
    places = {}
    for _ in range(number(id_size)):
        item, method = number(id_size), number(2 if version else 0) & 15
        number(2)  # the file that holds it, which is this one
        base = number(base_size) + (inline[0].start if method == 1 and inline else 0)
        extents = []
        for _ in range(min(number(2), 65535 if offset_size or length_size else 1)):
            number(index_size if version else 0)
            start = base + number(offset_size)
            length = number(length_size)
            extents.append(slice(start, start + length if length else len(data)))
        if method < 2:
            if any(max(extent.start, extent.stop) > len(data) for extent in extents):
                raise ColorquantError("the file is truncated")
            places[item] = extents
    return places
