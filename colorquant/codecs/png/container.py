"""A PNG as its picture and its parts (W3C PNG, third edition)."""

import re
import struct
import zlib

from colorquant.codecs.formats import PNG
from colorquant.codecs.metadata import MARKER, MAX_TEXT, SIGNATURE, Keep, Metadata, Part, Role
from colorquant.codecs.metadata.exif import PREFIX, Exif
from colorquant.codecs.png import chunks
from colorquant.codecs.png.chunks import chunk, inflated, spans

_XMP_KEYWORD = "XML:com.adobe.xmp"
_INCH = 0.0254
_ROLES: dict[bytes, Role] = {
    **dict.fromkeys((b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"mDCV", b"cLLI"), "color"),
    **dict.fromkeys((b"sBIT", b"bKGD", b"hIST", b"iDOT"), "samples"),
    **dict.fromkeys((b"tIME", b"sCAL", b"sPLT", b"sTER"), "other"),
    b"pHYs": "density",
    b"eXIf": "exif",
}
_TEXT_ROLES: dict[str, Role] = {
    **dict.fromkeys(("Raw profile type exif", "Raw profile type APP1"), "exif"),
    **dict.fromkeys(("Raw profile type xmp", _XMP_KEYWORD), "xmp"),
    "Raw profile type iptc": "iptc",
}


def marker_of(data: bytes) -> bytes:
    bodies = (data[start + 8 : end - 4] for kind, start, end in spans(data) if kind == b"tEXt")
    return next(filter(MARKER.fullmatch, bodies), b"")


def metadata_of(data: bytes) -> Metadata:
    parts, dpi, orientation, late, room, end = [], None, 1, False, MAX_TEXT, len(data)
    marker = b""
    for kind, start, end in spans(data):
        late = late or kind == b"IDAT"
        if chunks.is_picture(kind):
            continue
        stored, body = data[start:end], data[start + 8 : end - 4]
        part = Part(_ROLES.get(kind, "other"), stored, late=late)
        if chunk(kind, body) != stored or (late and part.role in ("color", "density")):  # viewers ignore these
            part = part._replace(role="other")
        elif kind == b"pHYs" and body[8:] == b"\1":
            dpi = tuple(dots * _INCH for dots in struct.unpack_from(">II", body))
        elif kind == b"eXIf":
            part = part._replace(content=body.removeprefix(PREFIX))
            orientation = orientation if late else Exif(body.removeprefix(PREFIX)).orientation
        elif kind == b"iDOT":  # Apple's index into the compressed data
            part = part._replace(data=b"")
        elif kind in (b"tEXt", b"zTXt", b"iTXt"):
            if kind == b"tEXt" and MARKER.fullmatch(body):
                marker = marker or body
                continue
            part, room = _text(part, kind, body, room)
        elif kind not in _ROLES and kind[3:].isupper():  # its name says that it is not safe to copy
            name = f"a {kind.decode('latin-1')!a} chunk that is tied to its pixel data"
            part = part._replace(uncopyable=SIGNATURE if kind == b"caBX" else name)
        parts.append(part)
    parts += [Part("trailer", data[end:])] if end < len(data) else []
    return Metadata.of(PNG, parts, dpi=dpi, orientation=orientation, marker=marker)


def _text(part: Part, kind: bytes, body: bytes, room: int) -> tuple[Part, int]:
    """With its keyword and content, and the room that is left for more text."""
    name, _, text = body.partition(b"\0")
    keyword, is_packed = name.decode("latin-1"), kind == b"zTXt" or (kind == b"iTXt" and text[:1] == b"\1")
    if not re.fullmatch(r"[!-~\xa1-\xff]+( [!-~\xa1-\xff]+)*", keyword) or len(keyword) > 79:
        return part, room
    if kind != b"tEXt":
        text = text[1:] if kind == b"zTXt" else text[2:].split(b"\0", 2)[-1]
    text = inflated(text, room + 1) if is_packed else text
    part = part._replace(role=_TEXT_ROLES.get(keyword, "text"), keyword=keyword, content=text)
    if len(text) > room:
        return part._replace(content=None), 0 if is_packed else room
    if part.role != "text" and keyword != _XMP_KEYWORD:  # ImageMagick's form: a name, a length and hex digits
        digits = re.sub(rb"\A\s*\S+\s+\d+|[^0-9a-fA-F]", b"", text)
        part = part._replace(content=bytes.fromhex(digits[: len(digits) & ~1].decode()).removeprefix(PREFIX))
    return part, room - len(text)


def wrap(picture: list[bytes], metadata: Metadata) -> bytes:
    """A whole file. `picture` is its chunks from the header to the last pixel data."""
    metadata = metadata.for_format(PNG)
    kinds = [stored[4:8] for stored in picture]
    header, pixels = kinds.index(b"IHDR") + 1, kinds.index(b"IDAT")
    first, second, last = _from_fields(metadata), list[bytes](), list[bytes]()
    for part in metadata.without("trailer").parts:
        (last if part.late else second if part.data[4:8] in (b"bKGD", b"hIST") else first).append(part.data)
    body = [*picture[:header], *first, *picture[header:pixels], *second, *picture[pixels:], *last, chunk(b"IEND")]
    return b"".join([chunks.SIGNATURE, *body, *metadata.stored("trailer")])


def _from_fields(metadata: Metadata) -> list[bytes]:
    made = [chunk(b"tEXt", metadata.marker.replace(b" ", b"\0"))] if metadata.marker else []
    if metadata.profile:
        made.append(chunk(b"iCCP", b"ICC\0\0" + zlib.compress(metadata.profile)))
    if metadata.dpi:
        made.append(chunk(b"pHYs", struct.pack(">IIB", *(round(dpi / _INCH) for dpi in metadata.dpi), 1)))
    if exif := Exif(metadata.exif).stating(metadata.orientation):
        made.append(chunk(b"eXIf", exif))
    for keyword, value in metadata.text:
        name, text = keyword.encode("latin-1"), value.encode()
        plain = chunk(b"tEXt", name + b"\0" + text) if value.isascii() else chunk(b"iTXt", name + bytes(5) + text)
        made.append(min(chunk(b"iTXt", name + b"\0\1\0\0\0" + zlib.compress(text)), plain, key=len))
    return [*made, chunk(b"iTXt", _XMP_KEYWORD.encode() + bytes(5) + metadata.xmp)] if metadata.xmp else made


def stripped(data: bytes) -> bytes:
    picture = [data[start:end] for kind, start, end in spans(data) if chunks.is_picture(kind) and kind != b"IEND"]
    if not {b"IHDR", b"IDAT"} <= {stored[4:8] for stored in picture}:
        raise chunks.corrupt("it has no header or no pixel data")
    metadata = metadata_of(data)
    return data if metadata.is_bare else wrap(picture, metadata.kept(Keep.CREDITS))
