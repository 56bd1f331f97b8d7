"""A WebP as its picture and its parts (RFC 9649)."""

import struct
import zlib
from collections.abc import Iterator

from colorquant.codecs.formats import WEBP
from colorquant.codecs.metadata import MARKER, SIGNATURE, Keep, Metadata, Part, Role
from colorquant.codecs.metadata.exif import PREFIX

ANIMATION, _XMP, _EXIF, ALPHA, _PROFILE = 2, 4, 8, 16, 32
_MARKER, _BITSTREAMS = b"cqnt", (b"ALPH", b"VP8 ", b"VP8L")
_PICTURE = (*_BITSTREAMS, b"ANIM", b"ANMF")
_ROLES: dict[bytes, Role] = {b"ICCP": "color", b"EXIF": "exif", b"XMP ": "xmp"}
_FRAME_HEADER = 16


def _end(data: bytes) -> int:
    return min(len(data), 8 + int.from_bytes(data[4:8], "little"))


def read_chunks(data: bytes, in_frame: bool = False) -> Iterator[tuple[bytes, bytes]]:
    at, end = (_FRAME_HEADER, len(data)) if in_frame else (12, _end(data))
    while at + 8 <= end:
        kind, size = struct.unpack_from("<4sI", data, at)
        yield kind, data[at + 8 : min(at + 8 + size, end)]
        at += 8 + size + size % 2


def chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(body)) + body + bytes(len(body) % 2)


def triples(*values: int) -> bytes:
    return b"".join(min(value, 2**24 - 1).to_bytes(3, "little") for value in values)


def _flags(data: bytes) -> int:
    return int.from_bytes(data[20:21]) if data[12:16] == b"VP8X" else 0


def is_animated(head: bytes) -> bool:
    return bool(_flags(head) & ANIMATION)


def picture_of(data: bytes) -> list[bytes]:
    """The chunks that code it. A frame can hold others too."""

    def bare(frame: bytes) -> bytes:
        inner = (chunk(*found) for found in read_chunks(frame, in_frame=True) if found[0] in _BITSTREAMS)
        return b"".join([frame[:_FRAME_HEADER], *inner])

    return [
        chunk(kind, bare(body) if kind == b"ANMF" else body) for kind, body in read_chunks(data) if kind in _PICTURE
    ]


def is_lossy(data: bytes) -> bool:
    """Of an animation, the first frame decides."""
    first = next((stored for stored in picture_of(data) if stored[:4] != b"ANIM"), b"VP8L")
    return b"VP8L" not in (first[:4], first[8 + _FRAME_HEADER :][:4])


def coded_checksum(data: bytes) -> int | None:
    """None unless it is a lossy still."""
    picture = [stored for stored in picture_of(data) if stored[:4] in (b"ALPH", b"VP8 ")]
    return zlib.crc32(b"".join(picture)) if picture else None


def marker_of(data: bytes) -> bytes:
    return next((body for kind, body in read_chunks(data) if kind == _MARKER and MARKER.fullmatch(body)), b"")


def metadata_of(data: bytes) -> Metadata:
    parts = []
    for kind, body in read_chunks(data):
        if kind == b"ANMF" and any(inner not in _BITSTREAMS for inner, _ in read_chunks(body, in_frame=True)):
            parts.append(Part("other", b"", uncopyable="chunks that belong to single frames"))
        elif kind not in (b"VP8X", *_PICTURE) and not (kind == _MARKER and MARKER.fullmatch(body)):
            role = "other" if kind == b"ICCP" and not _flags(data) & _PROFILE else _ROLES.get(kind, "other")
            signature = SIGNATURE if kind == b"C2PA" else ""
            parts.append(Part(role, chunk(kind, body), body.removeprefix(PREFIX), uncopyable=signature))
    parts += [Part("trailer", data[_end(data) :])] if _end(data) < len(data) else []
    return Metadata.of(WEBP, parts, marker=marker_of(data))


def canvas(shape: tuple[int, ...], flags: int) -> bytes:
    """The body of the header chunk, for a picture with the `flags` ALPHA and ANIMATION."""
    return struct.pack("<I", flags) + triples(shape[1] - 1, shape[0] - 1)


def wrap(header: bytes, picture: list[bytes], metadata: Metadata) -> bytes:
    """A whole file around the chunks of a picture."""
    metadata = metadata.for_format(WEBP)
    made = {b"ICCP": metadata.profile, b"EXIF": metadata.as_exif(), b"XMP ": metadata.xmp}
    profile, exif, xmp = ([chunk(kind, body)] if body else metadata.stored(_ROLES[kind]) for kind, body in made.items())
    flags = header[0] & (ALPHA | ANIMATION) | _PROFILE * bool(profile) | _EXIF * bool(exif) | _XMP * bool(xmp)
    body = [chunk(b"VP8X", bytes([flags]) + header[1:]), *profile, *picture, *exif, *xmp, *metadata.stored("other")]
    body += [chunk(_MARKER, metadata.marker)] if metadata.marker else []
    return b"".join([chunk(b"RIFF", b"".join([b"WEBP", *body])), *metadata.stored("trailer")])


def stripped(data: bytes) -> bytes:
    metadata = metadata_of(data)
    if data[12:16] != b"VP8X":  # the simple form, which has no place for metadata
        return chunk(b"RIFF", b"".join([b"WEBP", *picture_of(data)]))
    return data if metadata.is_bare else wrap(data[20:30], picture_of(data), metadata.kept(Keep.CREDITS))
