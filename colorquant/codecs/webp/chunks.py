"""WebP's container: chunks, and the metadata that they hold."""

import struct
from collections.abc import Iterator

from colorquant.codecs.metadata import Metadata, Part, Role

MARKER = b"cqnt"
ANIMATION, XMP, EXIF, ALPHA, PROFILE = 2, 4, 8, 16, 32
PICTURE = (b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF")
_ROLES: dict[bytes, Role] = {b"ICCP": "color", b"EXIF": "exif", b"XMP ": "xmp"}


def _end(data: bytes) -> int:
    return min(len(data), 8 + int.from_bytes(data[4:8], "little"))


def read_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at, end = 12, _end(data)
    while at + 8 <= end:
        kind, size = struct.unpack_from("<4sI", data, at)
        yield kind, data[at + 8 : min(at + 8 + size, end)]
        at += 8 + size + size % 2


def trailer(data: bytes) -> bytes:
    return data[_end(data) :]


def chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(body)) + body + bytes(len(body) % 2)


def triples(*values: int) -> bytes:
    return b"".join(min(value, 2**24 - 1).to_bytes(3, "little") for value in values)


def is_animated(head: bytes) -> bool:
    return head[12:16] == b"VP8X" and bool(int.from_bytes(head[20:21]) & ANIMATION)


def is_lossy(data: bytes) -> bool:
    """Of an animation, the first frame decides. Its own chunks follow 16 bytes."""
    for kind, body in read_chunks(data):
        if kind in PICTURE and kind != b"ANIM":
            return (body[16:20] if kind == b"ANMF" else kind) != b"VP8L"
    return False


def parts_of(data: bytes) -> tuple[Part, ...]:
    others = ((kind, body) for kind, body in read_chunks(data) if kind not in (b"VP8X", MARKER, *PICTURE))
    parts = [Part(_ROLES.get(kind, "other"), chunk(kind, body)) for kind, body in others]
    return (*parts, Part("trailer", rest)) if (rest := trailer(data)) else tuple(parts)


def wrap(shape: tuple[int, ...], flags: int, picture: list[bytes], metadata: Metadata, marker: bytes) -> bytes:
    """A whole file around the chunks of a picture. `flags` are those of its ALPHA and ANIMATION."""
    metadata = metadata.for_format("webp")

    def chunks_for(kind: bytes, body: bytes) -> list[bytes]:
        return [chunk(kind, body)] if body else metadata.stored(_ROLES[kind])

    profile = chunks_for(b"ICCP", metadata.profile)
    exif, xmp = chunks_for(b"EXIF", metadata.as_exif()), chunks_for(b"XMP ", metadata.xmp)
    flags |= sum(flag for flag, chunks in ((PROFILE, profile), (EXIF, exif), (XMP, xmp)) if chunks)
    header = chunk(b"VP8X", struct.pack("<I", flags) + triples(shape[1] - 1, shape[0] - 1))
    body = [b"WEBP", header, *profile, *picture, *exif, *xmp, *metadata.stored("other"), chunk(MARKER, marker)]
    return b"".join([chunk(b"RIFF", b"".join(body)), *metadata.stored("trailer")])
