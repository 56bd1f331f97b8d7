"""A copy of an AVIF or a HEIC. Its parts are found by offset, so what is not allowed is blanked where it lies."""

from colorquant.codecs.heif import boxes
from colorquant.codecs.heif.boxes import Box, Item
from colorquant.codecs.metadata import MARKER, Metadata, xmp
from colorquant.errors import Unsupported

_ALLOWED = {
    b"": (b"ftyp", b"meta", b"mdat", b"moov"),
    b"meta": (*boxes.PLAIN_META, b"grpl"),
    b"iprp": (b"ipco", b"ipma"),
    b"ipco": (*boxes.PLAIN_PROPERTIES, b"hvcC", b"avcC", b"vvcC", b"clli", b"mdcv", b"amve", b"iscl", b"rloc", b"oinf"),
    b"moov": (b"mvhd", b"trak"),
    b"trak": (b"tkhd", b"tref", b"edts", b"mdia", b"meta"),
    b"mdia": (b"mdhd", b"hdlr", b"minf"),
}


def stripped(data: bytes) -> bytes:
    copy, root = bytearray(data), boxes.whole(data)
    handlers = {found.body[8:12] for found in root.find(b"moov", b"trak", b"mdia", b"hdlr")}
    if handlers - {b"pict", b"auxv", b"vide"}:
        raise Unsupported("it has a track that is no picture")
    metas = root.find(b"meta") + root.find(b"moov", b"trak", b"meta")
    items = [item for meta in metas for item in boxes.items(meta).values()]
    pictures = [item for item in items if item.kind in boxes.PICTURE_ITEMS]
    if not (pictures or handlers):
        raise Unsupported("its picture is of an unknown kind")
    needed = {found.at for item in pictures for found, essential in item.properties if essential}
    end = _blank_boxes(copy, root, needed)
    if not handlers:  # without tracks, any data outside the items is stray
        for found in root.find(b"mdat") + root.find(b"meta", b"idat"):
            _fill(copy, [slice(found.start, found.end)], b"")
    for item in items:
        content = item.content if item.kind in boxes.PICTURE_ITEMS else _allowed(item)
        _fill(copy, item.extents, content)
        if not content:
            copy[item.kind_at : item.kind_at + 4] = b"free"
    return bytes(copy[: max(end, *(extent.stop for item in pictures for extent in item.extents), 0)])


def _blank_boxes(copy: bytearray, parent: Box, needed: set[int]) -> int:
    """Returns where the last allowed child ends."""
    end = parent.start
    for found in parent.children():
        is_marker = MARKER.fullmatch(found.file, found.start, found.end)
        if not (found.kind in _ALLOWED[parent.kind] or found.at in needed or is_marker):
            copy[found.at + 4 : found.at + 8] = b"free"
            _fill(copy, [slice(found.start, min(found.end, parent.end))], b"")
            continue
        end = found.end
        if found.kind in _ALLOWED:
            _blank_boxes(copy, found, needed)
        elif found.kind in (b"mvhd", b"tkhd", b"mdhd"):  # two dates
            _fill(copy, [slice(found.start + 4, found.start + (20 if any(found.body[:1]) else 12))], b"")
        elif found.kind == b"hdlr":  # a name
            _fill(copy, [slice(found.start + 24, found.end)], b"")
    return end


def _allowed(item: Item) -> bytes:
    content = item.content
    if item.kind == b"Exif" and len(content) > 4:
        exif = content[4 + int.from_bytes(content[:4]) :]
        return bytes(4) + Metadata.of(None, (), exif=exif).blanked_exif(len(content) - 4)
    return packet.ljust(len(content)) if item.is_xmp and (packet := xmp.stripped(content)) else b""


def _fill(copy: bytearray, extents: list[slice], content: bytes) -> None:
    """Past the end of `content`, with zeros."""
    at = 0
    for extent in extents:
        size = len(range(len(copy))[extent])
        copy[extent] = content[at : (at := at + size)].ljust(size, b"\0")
