"""The further pictures of a JPEG, such as a gain map (CIPA DC-007), and a copy that keeps them."""

import struct

from colorquant.codecs.jpeg import container
from colorquant.codecs.jpeg.container import APP2, APP15, PHOTOSHOP, PICTURES, START, XMP, Segment, read_segments
from colorquant.codecs.metadata import MARKER, Keep, Metadata
from colorquant.codecs.metadata.exif import PREFIX as EXIF
from colorquant.codecs.metadata.text import IPTC_RESOURCE, resource, stripped_iptc
from colorquant.codecs.metadata.tiff import Tiff

_ENTRIES, _PREVIEW = 0xB002, 1
# The index, and the numbers of a gain map by ISO 21496-1 and by Apple.
_PICTURE_TAGS = (PICTURES, b"urn:iso:std:iso:ts:21496:-1\0", b"AROT")


def further_pictures(data: bytes) -> dict[int, bool]:
    """Where each starts, and whether it is more than a preview."""
    for found in read_segments(data):
        if found.code == APP2 and found.body.startswith(PICTURES):
            index = Tiff(found.body[len(PICTURES) :])
            entry = index.directory(index.first)[0].get(_ENTRIES)
            table = index.read(entry.value) if entry else b""
            rows = struct.iter_unpack(index.order + "I4xI4x", table[: len(table) & ~15])
            starts = {found.start + 8 + offset: kind >> 16 & 255 != _PREVIEW for kind, offset in rows if offset}
            return {start: counts for start, counts in starts.items() if data.startswith(START, start)}
    return {}


def stripped(data: bytes) -> bytes:
    """Further pictures are found by offset, so there what is not allowed is blanked where it lies."""
    pictures, metadata = further_pictures(data), container.metadata_of(data)
    if not any(pictures.values()):
        return data if metadata.is_bare else container.wrap(container.picture_of(data), metadata.kept(Keep.CREDITS))
    copy = bytearray()
    for start in sorted({0, *pictures}):
        if start >= len(copy) and (segments := list(read_segments(data, start))):
            metadata = container.metadata_of(data[start : segments[-1].end])
            copy += bytes(start - len(copy)) + START
            for found in segments:
                copy += b"\xff" * (found.start - len(copy))  # fill bytes, in place of stray ones
                copy += data[found.start : found.end] if found.is_picture else _blanked(found, metadata)
    return bytes(copy)


def _blanked(found: Segment, metadata: Metadata) -> bytes:
    from colorquant.codecs.metadata import xmp

    part, room = container.part_of(found), len(found.body)
    if part.is_allowed or found.body.startswith(_PICTURE_TAGS) or MARKER.fullmatch(found.body):
        return part.data
    if part.role == "exif" and metadata.exif.startswith(part.content or b""):
        return container.segment(found.code, EXIF + metadata.blanked_exif(room - len(EXIF)))
    if part.role == "xmp" and (packet := xmp.stripped(part.content or b"")):
        return container.segment(found.code, (XMP + packet).ljust(room))
    if part.role == "iptc" and 0 < len(credits := stripped_iptc(metadata.iptc)) <= (left := room - 26 & ~1):
        return container.segment(found.code, PHOTOSHOP + resource(IPTC_RESOURCE, credits.ljust(left, b"\0")))
    return container.segment(APP15, bytes(room))
