"""PNG's container: chunks, and the metadata that they hold."""

import re
import struct
import zlib
from collections.abc import Iterator

import deflate

from colorquant.codecs.metadata import Metadata, bare_exif
from colorquant.errors import ColorquantError

SIGNATURE = b"\x89PNG\r\n\x1a\n"

_XMP_KEYWORD = "XML:com.adobe.xmp"
_MAX_INFLATED = 1 << 26  # for all of a file's text, and for its profile
_INCH = 0.0254

Chunk = tuple[bytes, memoryview]


def read_chunks(data: bytes | memoryview) -> Iterator[Chunk]:
    """Yield each chunk's type and body. As in libpng, a damaged chunk that the picture can spare is dropped."""
    view, at = memoryview(data), len(SIGNATURE)
    while at + 12 <= len(view):
        size, kind = struct.unpack_from(">I4s", view, at)
        end = at + 8 + size
        if end + 4 > len(view):
            break
        if kind == b"IEND":
            return
        if deflate.crc32(view[at + 4 : end]) == int.from_bytes(view[end : end + 4]):
            yield kind, view[at + 8 : end]
        elif kind[:1].isupper() or kind in (b"tRNS", b"acTL", b"fcTL", b"fdAT"):
            raise ColorquantError(f"the PNG is corrupt: its {kind.decode('latin-1')!a} chunk has a wrong checksum")
        at = end + 4
    if at != len(view):
        raise ColorquantError("the PNG is truncated")


def chunk(kind: bytes, body: bytes | bytearray = b"") -> bytes:
    checksum = deflate.crc32(body, deflate.crc32(kind))
    return b"".join([struct.pack(">I4s", len(body), kind), body, checksum.to_bytes(4)])


def inflated(packed: bytes, limit: int = _MAX_INFLATED) -> bytes:
    """Unpack a profile or a text. Empty where it is broken or too large."""
    stream = zlib.decompressobj()
    try:
        body = stream.decompress(packed, max(limit, 1))
    except zlib.error:
        return b""
    return body if stream.eof else b""


def read_metadata(chunks: list[Chunk]) -> Metadata:
    dpi, exif, xmp, room = None, b"", b"", _MAX_INFLATED
    text = []
    for kind, body in chunks:
        if kind == b"pHYs" and len(body) == 9 and body[8] == 1:
            across, down = struct.unpack_from(">II", body)
            dpi = (across * _INCH, down * _INCH)
        elif kind == b"eXIf":
            exif = bare_exif(bytes(body))
        elif kind in (b"tEXt", b"zTXt", b"iTXt") and room > 0:
            keyword, value, spent = _read_text(kind, bytes(body), room)
            room -= spent
            if keyword == _XMP_KEYWORD:
                xmp = value.encode()
            elif match := re.fullmatch(r"Raw profile type (exif|APP1|xmp)", keyword):
                raw = _raw_profile(value)
                exif, xmp = (exif, xmp or raw) if match[1] == "xmp" else (exif or bare_exif(raw), xmp)
            elif value and re.fullmatch(r"[!-~\xa1-\xff]+( [!-~\xa1-\xff]+)*", keyword) and len(keyword) < 80:
                text.append((keyword, value))
    return Metadata(dpi, tuple(text), exif, xmp)


def _read_text(kind: bytes, body: bytes, room: int) -> tuple[str, str, int]:
    """The keyword, the text, and how much of `room` unpacking it may have used."""
    keyword, _, rest = body.partition(b"\0")
    is_packed = kind == b"zTXt" or (kind == b"iTXt" and rest[:1] == b"\1")
    if kind != b"tEXt":
        rest = rest[1:] if kind == b"zTXt" else rest[2:].split(b"\0", 2)[-1]
    value = inflated(rest, room) if is_packed else rest
    spent = len(value) or min(room, 1032 * len(rest))  # deflate's greatest ratio
    text = value.decode("utf-8" if kind == b"iTXt" else "latin-1", "replace").replace("\0", "")
    return keyword.decode("latin-1"), text, spent


def _raw_profile(text: str) -> bytes:
    """ImageMagick's and GIMP's way to store EXIF and XMP: a name, a length and hex digits."""
    try:
        return bytes.fromhex("".join(text.split()[2:]))
    except ValueError:
        return b""


def metadata_chunks(metadata: Metadata) -> list[bytes]:
    chunks = []
    if metadata.dpi:
        density = [round(dpi / _INCH) for dpi in metadata.dpi]
        if all(0 < dots < 2**31 for dots in density):
            chunks.append(chunk(b"pHYs", struct.pack(">IIB", *density, 1)))
    if metadata.exif:
        chunks.append(chunk(b"eXIf", metadata.exif))
    for keyword, value in metadata.text:
        name, text = keyword.encode("latin-1"), value.encode()
        forms = [chunk(b"iTXt", name + b"\0\1\0\0\0" + zlib.compress(text))]
        forms.append(chunk(b"tEXt", name + b"\0" + text) if value.isascii() else chunk(b"iTXt", name + bytes(5) + text))
        chunks.append(min(forms, key=len))
    if metadata.xmp:
        chunks.append(chunk(b"iTXt", _XMP_KEYWORD.encode() + bytes(5) + metadata.xmp))
    return chunks
