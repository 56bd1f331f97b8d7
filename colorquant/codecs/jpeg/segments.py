"""JPEG's container: segments, and the metadata that they hold."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

import deflate

from colorquant.codecs.metadata import Metadata, Part, Role

START, END = b"\xff\xd8", b"\xff\xd9"
APP0, APP1, APP2, APP13, APP14, COMMENT, SCAN, EOI = 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xFE, 0xDA, 0xD9
BASELINE, EXTENDED, PROGRESSIVE, HUFFMAN, STEPS = 0xC0, 0xC1, 0xC2, 0xC4, 0xDB
JFIF, EXIF, PROFILE, PICTURES = b"JFIF\0", b"Exif\0\0", b"ICC_PROFILE\0", b"MPF\0"
XMP, EXTENDED_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
PHOTOSHOP = b"Photoshop 3.0\0"
MAX_BODY = 65533
_PROFILE_PIECE = MAX_BODY - len(PROFILE) - 2
# Coded data holds stuffed zeros and restart markers, which have no body.
_MARKER = re.compile(rb"\xff[^\0\x01\xd0-\xd8\xff]")
_ROLES: dict[bytes, Role] = {JFIF: "density", EXIF: "exif", XMP: "xmp", EXTENDED_XMP: "xmp", PROFILE: "color"}


class Segment(NamedTuple):
    code: int
    start: int  # of its body, after the marker and the length
    end: int

    @property
    def is_metadata(self) -> bool:
        """Adobe's segment is not: it says how the samples are coded."""
        return self.code == COMMENT or (APP0 <= self.code <= APP0 + 15 and self.code != APP14)


def read_segments(data: bytes, at: int = 0) -> Iterator[Segment]:
    """Those of the picture that starts at `at`, up to and with its EOI, if it has one."""
    while marker := _MARKER.search(data, at):
        code, at = data[marker.end() - 1], marker.end()
        if code == EOI:
            yield Segment(code, at, at)
            return
        end = at + max(2, int.from_bytes(data[at : at + 2]))
        yield Segment(code, min(at + 2, len(data)), min(end, len(data)))
        at = end


def segment(code: int, body: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, code, len(body) + 2) + body


def is_plain(segments: list[Segment]) -> bool:
    """Whether it has the usual Huffman-coded blocks, as opposed to being lossless, hierarchical or arithmetic."""
    codes = {found.code for found in segments if 0xC0 <= found.code <= 0xCF}
    return codes <= {BASELINE, EXTENDED, PROGRESSIVE, HUFFMAN}


def picture_of(data: bytes) -> bytes:
    """A JPEG without its metadata, and without what follows its end."""
    pieces, at, end = [], 0, len(data)
    for found in read_segments(data):
        if found.is_metadata:
            pieces.append(data[at : found.start - 4])
            at = found.end
        elif found.code == EOI:
            end = found.end
    return b"".join([*pieces, data[at:end].removesuffix(END), END])


def coded_checksum(data: bytes) -> int:
    return deflate.crc32(picture_of(data))


def marker_payloads(data: bytes) -> Iterator[bytes]:
    for code, start, end in read_segments(data):
        if code == SCAN:
            return
        if code == COMMENT:
            yield data[start:end]


def parts_of(data: bytes, segments: list[Segment]) -> tuple[Part, ...]:
    """An index of further pictures, and those pictures, are no parts: its offsets would be wrong in another file."""
    parts, indexed = [], False
    for found in segments:
        body = data[found.start : found.end] if found.is_metadata else b""
        if body.startswith(PICTURES):
            indexed = True
        elif found.code == COMMENT and not body.startswith(b"colorquant "):
            parts.append(Part("text", segment(COMMENT, body), keyword="Comment"))
        elif body and found.code != COMMENT:
            role: Role = next((role for prefix, role in _ROLES.items() if body.startswith(prefix)), "other")
            parts.append(Part(role, segment(found.code, body)))
    if segments and segments[-1].code == EOI and not indexed and (rest := data[segments[-1].end :]):
        parts.append(Part("trailer", rest))
    return tuple(parts)


def wrap(coded: bytes, metadata: Metadata, marker: bytes) -> bytes:
    """A whole file around the picture of the JPEG `coded`, whose own metadata is left out."""
    metadata = metadata.for_format("jpeg")
    picture, head = picture_of(coded), metadata.stored("density")
    # JFIF means gray or YCbCr, and would overrule what Adobe's segment says.
    if not head and not metadata.stored("exif") and all(found.code != APP14 for found in read_segments(picture)):
        dots = [round(dots) for dots in metadata.dpi or () if 1 <= round(dots) < 1 << 16]
        density = (1, *dots) if len(dots) == 2 else (0, 1, 1)
        head.append(segment(APP0, JFIF + struct.pack(">3B2H2x", 1, 1, *density)))
        metadata = metadata._replace(dpi=None)
    for prefix, body in ((EXIF, metadata.as_exif()), (XMP, metadata.xmp)):
        if 0 < len(body) <= MAX_BODY - len(prefix):
            head.append(segment(APP1, prefix + body))
    starts = range(0, len(metadata.profile), _PROFILE_PIECE)
    for number, start in enumerate(starts, 1):
        piece = metadata.profile[start : start + _PROFILE_PIECE]
        head.append(segment(APP2, PROFILE + bytes([number, len(starts)]) + piece))
    head += [*metadata.stored("exif", "xmp", "color", "text", "other"), segment(COMMENT, marker)]
    return b"".join([START, *head, picture[len(START) :], *metadata.stored("trailer")])
