"""PNG's chunks."""

import struct
import zlib
from collections.abc import Iterator

import deflate

from colorquant.errors import ColorquantError

SIGNATURE = b"\x89PNG\r\n\x1a\n"

Chunk = tuple[bytes, memoryview]


def corrupt(cause: str) -> ColorquantError:
    return ColorquantError(f"the PNG is corrupt: {cause}")


def read_chunks(data: bytes | memoryview) -> Iterator[Chunk]:
    """Yield each chunk's type and body. As in libpng, a damaged chunk that the picture can spare is dropped."""
    view = memoryview(data)
    for kind, start, end in spans(data):
        if kind == b"IEND":
            return
        if deflate.crc32(view[start + 4 : end - 4]) == int.from_bytes(view[end - 4 : end]):
            yield kind, view[start + 8 : end - 4]
        elif is_picture(kind):
            raise corrupt(f"its {kind.decode('latin-1')!a} chunk has a wrong checksum")


def spans(data: bytes | memoryview) -> Iterator[tuple[bytes, int, int]]:
    """Yield the type of each chunk up to IEND, and where the whole of it starts and ends."""
    at = len(SIGNATURE)
    while at + 12 <= len(data):
        size, kind = struct.unpack_from(">I4s", data, at)
        if at + 12 + size > len(data):
            break
        yield kind, at, at + 12 + size
        if kind == b"IEND":
            return
        at += 12 + size
    if at != len(data):
        raise ColorquantError("the PNG is truncated")


def is_picture(kind: bytes) -> bool:
    return kind[:1].isupper() or kind in (b"tRNS", b"acTL", b"fcTL", b"fdAT")


def chunk(kind: bytes, body: bytes | bytearray = b"") -> bytes:
    checksum = deflate.crc32(body, deflate.crc32(kind))
    return b"".join([struct.pack(">I4s", len(body), kind), body, checksum.to_bytes(4)])


def inflated(packed: bytes, limit: int) -> bytes:
    """The first `limit` bytes of a profile or a text. Empty where it is broken."""
    has_header = packed[:1] and packed[0] & 15 == 8 and int.from_bytes(packed[:2]) % 31 == 0
    stream = zlib.decompressobj(15 if has_header else -15)  # old draw.io files have raw deflate where zlib belongs
    try:
        body = stream.decompress(packed, limit)
    except zlib.error:
        return b""
    return body if stream.eof or len(body) == limit else b""
