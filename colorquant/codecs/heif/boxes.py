"""ISO base media boxes (ISO/IEC 14496-12), and the items that HEIF keeps in them (ISO/IEC 23008-12)."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from colorquant.codecs.source import DecodeSettings
from colorquant.errors import ColorquantError

PICTURE_ITEMS = (b"av01", b"hvc1", b"avc1", b"vvc1", b"grid", b"iovl", b"iden", b"tmap")
_PRESENTATION = {b"colr", b"irot", b"imir", b"clap", b"pasp"}
# The properties, and the boxes in `meta`, that a new file of ours states anew or has no need of.
PLAIN_PROPERTIES = {b"ispe", b"pixi", b"av1C", b"auxC", b"a1op", b"lsel", b"a1lx", *_PRESENTATION}
PLAIN_META = {b"hdlr", b"pitm", b"iloc", b"iinf", b"iref", b"iprp", b"idat", b"dinf"}


class Box(NamedTuple):
    file: bytes
    kind: bytes
    at: int  # where its header starts
    start: int  # of its body
    end: int

    @property
    def body(self) -> bytes:
        return self.file[self.start : self.end]

    def children(self, skipped: int = 0) -> "Iterator[Box]":
        """A box that claims more than there is ends past the data, so that a caller can tell."""
        data, end = self.file, min(self.end, len(self.file))
        at = self.start + skipped + 4 * (self.kind in (b"meta", b"iref"))  # these two start with a version
        while at + 8 <= end:
            size, kind = struct.unpack_from(">I4s", data, at)
            size, start = (int.from_bytes(data[at + 8 : at + 16]), at + 16) if size == 1 else (size or end - at, at + 8)
            if at + size < start:
                return
            yield Box(data, kind, at, start, min(at + size, len(data) + 8))
            at += size

    def find(self, *path: bytes) -> "list[Box]":
        found = [self]
        for kind in path:
            found = [child for parent in found for child in parent.children() if child.kind == kind]
        return found


def whole(data: bytes) -> Box:
    return Box(data, b"", 0, 0, len(data))


def box(kind: bytes, body: bytes) -> bytes:
    return struct.pack(">I4s", 8 + len(body), kind) + body


class Fields:
    """Reads numbers of any width, one after another."""

    def __init__(self, data: bytes) -> None:
        self._data, self._bit = data, 0

    def __call__(self, bits: int) -> int:
        start, self._bit = self._bit // 8, self._bit + bits
        if self._bit > 8 * len(self._data):
            raise ColorquantError("the file is truncated or corrupt: a header stops short")
        return int.from_bytes(self._data[start : (self._bit + 7) // 8]) >> (-self._bit % 8) & ((1 << bits) - 1)


class Item(NamedTuple):
    file: bytes
    kind: bytes  # such as av01, Exif or mime
    kind_at: int
    is_xmp: bool
    extents: list[slice]  # of the file
    properties: list[tuple[Box, bool]]  # each with whether the picture cannot be shown without it

    @property
    def content(self) -> bytes:
        return b"".join(self.file[extent] for extent in self.extents)


def items(meta: Box) -> dict[int, Item]:
    """By their numbers. Raises if any lies past the end of the file."""
    places, properties, found = _places(meta), _properties(meta), {}
    for listing in meta.find(b"iinf")[:1]:
        for entry in listing.children(8 if any(listing.body[:1]) else 6):
            body = entry.body
            at = 8 if body[:1] == b"\3" else 6
            if body[:1] in (b"\2", b"\3") and len(body) >= at + 6:
                number, is_xmp = int.from_bytes(body[4:at]), body.rstrip(b"\0").endswith(b"\0application/rdf+xml")
                where, what = places.get(number, []), properties.get(number, [])
                found[number] = Item(meta.file, body[at + 2 : at + 6], entry.start + at + 2, is_xmp, where, what)
    return found


def _properties(meta: Box) -> dict[int, list[tuple[Box, bool]]]:
    listed = [child for parent in meta.find(b"iprp", b"ipco") for child in parent.children()]
    found: dict[int, list[tuple[Box, bool]]] = {}
    for table in meta.find(b"iprp", b"ipma"):
        take = Fields(table.body)
        version, wide = take(8), take(24) & 1
        for _ in range(take(32)):
            number, links = take(32 if version else 16), [(take(1), take(15 if wide else 7)) for _ in range(take(8))]
            found[number] = [(listed[at - 1], bool(essential)) for essential, at in links if 0 < at <= len(listed)]
    return found


def _places(meta: Box) -> dict[int, list[slice]]:
    places, total, inline, size = {}, 0, meta.find(b"idat"), len(meta.file)
    for table in meta.find(b"iloc")[:1]:
        take = Fields(table.body)
        version = take(32) >> 24
        offset_bits, length_bits, base_bits, index_bits = (8 * take(4) for _ in range(4))
        for _ in range(take(32 if version == 2 else 16)):
            number, method = take(32 if version == 2 else 16), take(16 if version else 0) & 15
            take(16)  # the file that holds it, which is this one
            base, extents = take(base_bits) + (inline[0].start if method == 1 and inline else 0), []
            for _ in range(min(take(16), 65535 if offset_bits or length_bits else 1)):
                take(index_bits if version else 0)
                start, length = base + take(offset_bits), take(length_bits)
                extents.append(slice(start, start + length if length else size))
            places[number] = extents if method < 2 else []
            total += sum(abs(extent.stop - extent.start) for extent in extents)
            if total > 64 * size or any(max(extent.start, extent.stop) > size for extent in places[number]):
                raise ColorquantError("the file is truncated or corrupt: an item lies past its end")
    return places


def main_items(data: bytes) -> dict[int, Item]:
    return next((items(meta) for meta in whole(data).find(b"meta")), {})


def check(data: bytes, settings: DecodeSettings) -> None:
    for size in whole(data).find(b"meta", b"iprp", b"ipco", b"ispe"):
        settings.admit(int.from_bytes(size.body[4:8]), int.from_bytes(size.body[8:12]))
    needed = [found for found in whole(data).children() if found.kind in (b"meta", b"moov", b"mdat")]
    if not needed or any(found.end > len(data) for found in needed):
        raise ColorquantError("the file is truncated")
    main_items(data)
