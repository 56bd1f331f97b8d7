"""A JPEG as its picture and its parts (ITU-T T.81 annex B, and T.871)."""

import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from colorquant.codecs.formats import JPEG
from colorquant.codecs.metadata import MARKER, SIGNATURE, Metadata, Part, Role
from colorquant.codecs.metadata.exif import PREFIX as EXIF
from colorquant.codecs.metadata.exif import Exif

START, END = b"\xff\xd8", b"\xff\xd9"
APP0, APP1, APP2, APP11, APP13, APP14, APP15, COMMENT = 0xE0, 0xE1, 0xE2, 0xEB, 0xED, 0xEE, 0xEF, 0xFE
BASELINE, EXTENDED, PROGRESSIVE, LOSSLESS, HUFFMAN, EOI, SCAN, QUANT_TABLES = *range(0xC0, 0xC5), 0xD9, 0xDA, 0xDB
FRAMES = {*range(0xC0, 0xD0), 0xF7} - {HUFFMAN, 0xC8, 0xCC}
JFIF, PROFILE, PICTURES, PHOTOSHOP = b"JFIF\0", b"ICC_PROFILE\0", b"MPF\0", b"Photoshop 3.0\0"
XMP = b"http://ns.adobe.com/xap/1.0/\0"
_MAX_BODY = 65533
# Coded data holds stuffed zeros and restart markers, which have no body.
_CODE = re.compile(rb"\xff[^\0\x01\xd0-\xd8\xff]")
_ROLES: dict[tuple[int, bytes], Role] = {
    (APP1, EXIF): "exif",
    (APP1, b"Exif\0\xff"): "exif",
    (APP1, XMP): "xmp",
    (APP2, PROFILE): "color",
    (APP13, PHOTOSHOP): "iptc",
}


class Segment(NamedTuple):
    code: int
    start: int  # of its marker
    body: bytes  # what its length covers
    end: int  # where the next one starts; a scan's coded data comes before that

    @property
    def is_picture(self) -> bool:
        """Adobe's segment counts as picture, since it says how the samples are coded."""
        is_metadata = self.code == COMMENT or APP0 <= self.code <= APP15
        return not is_metadata or (self.code == APP14 and self.body.startswith(b"Adobe"))

    @property
    def body_end(self) -> int:
        return self.start + 4 + len(self.body)


def read_segments(data: bytes, at: int = 0) -> Iterator[Segment]:
    """Those of the picture that starts at `at`, up to and with its EOI, if it has one."""
    found = _CODE.search(data, at)
    while found:
        code, start = data[found.end() - 1], found.start()
        if code == EOI:
            yield Segment(code, start, b"", start + 2)
            return
        body = data[start + 4 : start + 2 + int.from_bytes(data[start + 2 : start + 4])]
        found = _CODE.search(data, start + 4 + len(body))
        yield Segment(code, start, body, found.start() if found else len(data))


def segment(code: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, code, len(body) + 2) + body


def picture_of(data: bytes) -> list[bytes]:
    """The segments that code it, each scan with its data, and no stray bytes between the others."""
    picture = (found for found in read_segments(data) if found.is_picture and found.code != EOI)
    return [data[found.start : found.end if found.code == SCAN else found.body_end] for found in picture]


def coded_checksum(data: bytes) -> int:
    """The CRC-32 of the file up to its end marker, without comments and application segments other than APP14."""
    pieces, at, end = [], 0, len(data)
    for found in read_segments(data):
        end = found.end
        if not found.is_picture and found.code != APP14:
            pieces.append(data[at : found.start])
            at = found.body_end
    return zlib.crc32(b"".join([*pieces, data[at:end].removesuffix(END), END]))


def marker_of(data: bytes) -> bytes:
    return next((one.body for one in read_segments(data) if one.code == COMMENT and MARKER.fullmatch(one.body)), b"")


def part_of(found: Segment) -> Part:
    code, body = found.code, found.body
    part = Part("other", segment(code, body))
    if code == COMMENT:
        return Part("text", part.data, body, "Comment")
    if code == APP0 and body.startswith(JFIF):  # a longer one has a thumbnail
        return part._replace(role="other" if len(body) > 14 else "density" if any(body[7:8]) else "header")
    if code == APP2 and body.startswith(PICTURES):
        return part._replace(uncopyable="an index of further pictures (MPF)")
    if code == APP11 and body.startswith(b"JP"):
        return part._replace(uncopyable=SIGNATURE if b"c2pa" in body else "boxes that describe its coded data (JUMBF)")
    known = ((role, prefix) for (home, prefix), role in _ROLES.items() if code == home and body.startswith(prefix))
    return next((Part(role, part.data, body[len(prefix) :]) for role, prefix in known), part)


def joined(parts: Iterable[Part], role: Role) -> bytes:
    """A block that lies in several segments. The pieces of a profile are numbered."""
    pieces = [part.content for part in parts if part.role == role and part.content]
    return b"".join([piece[2:] for piece in sorted(pieces)] if role == "color" else pieces)


def metadata_of(data: bytes) -> Metadata:
    parts, marker, dpi, size, end = [], b"", None, (0, 0), len(data)
    late = False
    for found in read_segments(data):
        end = found.end
        if found.code == COMMENT and MARKER.fullmatch(found.body):
            marker = found.body
        elif not found.is_picture:
            part = part_of(found)
            is_ignored = late and part.role in ("exif", "color")  # viewers read these only before the pixels
            parts.append(part._replace(role="other") if is_ignored else part)
        late |= found.code == SCAN
        if found.code in FRAMES:
            size = int.from_bytes(found.body[3:5]), int.from_bytes(found.body[1:3])
        if found.code == APP0 and found.body.startswith(JFIF):
            scale = {b"\1": 1.0, b"\2": 2.54}.get(found.body[7:8], 0)
            dpi = scale * int.from_bytes(found.body[8:10]), scale * int.from_bytes(found.body[10:12])
        if found.code != SCAN and found.body_end < found.end:
            parts.append(Part("other", b""))  # stray bytes
    exif = Exif(joined(parts, "exif"))
    if trailer := data[end:]:
        # Cameras put a preview here, whose offset is in the maker note. AFCP has its own offset at its end.
        is_pointed_at = (exif.has_maker_note and START + b"\xff" in trailer) or trailer[-12:-9] == b"AXS"
        parts.append(Part("trailer", trailer, uncopyable="data after its end that is found by offset" * is_pointed_at))
    page_size, adobe_rgb = exif.page_size(*size), exif.is_adobe_rgb and not joined(parts, "color")
    fields = {"exif": exif.block, "iptc": joined(parts, "iptc"), "dpi": exif.dpi if page_size else dpi}
    return Metadata.of(JPEG, parts, page_size=page_size, adobe_rgb=adobe_rgb, marker=marker, **fields)


def jfif(dpi: tuple[float, float] | None) -> Part:
    dots = [round(dots) for dots in dpi or () if dots < 65535]
    data = segment(APP0, JFIF + struct.pack(">3B2H2x", 1, 1, *((1, *dots) if len(dots) == 2 else (0, 1, 1))))
    return Part("density" if len(dots) == 2 else "header", data)


def wrap(picture: list[bytes], metadata: Metadata) -> bytes:
    """A whole file around the segments of a picture. Its parts keep their order."""

    def pieces(block: bytes, room: int) -> list[bytes]:
        return [block[start : start + room] for start in range(0, len(block), room)]

    metadata = metadata.for_format(JPEG)
    made = [segment(APP1, EXIF + piece) for piece in pieces(metadata.as_exif(), _MAX_BODY - len(EXIF))]
    made += [segment(APP1, XMP + metadata.xmp)] if metadata.xmp else []
    profile = pieces(metadata.profile, _MAX_BODY - len(PROFILE) - 2)
    made += [segment(APP2, PROFILE + bytes([at, len(profile)]) + piece) for at, piece in enumerate(profile, 1)]
    carried = [part.data for part in metadata.without("trailer").parts]
    first = int(any(stored[4:9] == JFIF for stored in carried[:1]))
    marker = [segment(COMMENT, metadata.marker)] if metadata.marker else []
    head = [START, *carried[:first], *made, *carried[first:], *marker]
    return b"".join([*head, *picture, END, *metadata.stored("trailer")])
