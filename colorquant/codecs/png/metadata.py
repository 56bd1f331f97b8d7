"""PNG's ancillary chunks as `Metadata`, and back."""

import re
import struct
import zlib

from colorquant.codecs import tags
from colorquant.codecs.metadata import MAX_TEXT, Metadata, Part, Role
from colorquant.codecs.png.chunks import TEXT_CHUNKS, Chunk, chunk, inflated, raw_profile, split_text

XMP_KEYWORD = "XML:com.adobe.xmp"
_INCH = 0.0254
_ROLES: dict[bytes, Role] = {
    **dict.fromkeys((b"iCCP", b"sRGB", b"gAMA", b"cHRM", b"cICP", b"mDCV", b"cLLI"), "color"),
    **dict.fromkeys((b"sBIT", b"bKGD", b"hIST"), "samples"),
    **dict.fromkeys((b"tIME", b"sCAL", b"sPLT", b"sTER"), "other"),
    b"pHYs": "density",
    b"eXIf": "exif",
}
_TEXT_ROLES: dict[str, Role] = {
    **dict.fromkeys(("Raw profile type exif", "Raw profile type APP1"), "exif"),
    **dict.fromkeys(("Raw profile type xmp", XMP_KEYWORD), "xmp"),
    **dict.fromkeys(("Raw profile type icc", "Raw profile type icm"), "color"),
}
# The picture itself, and Apple's index into its compressed data.
_PICTURE = (b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"acTL", b"fcTL", b"fdAT", b"iDOT")


def unsafe_chunk(chunks: list[Chunk]) -> bytes | None:
    """An unknown chunk whose name says that it depends on the pixel data, as a signature does."""
    return next(
        (kind for kind, _ in chunks if kind not in _PICTURE and kind not in _ROLES and kind[3:].isupper()), None
    )


def read_metadata(chunks: list[Chunk], trailer: bytes = b"") -> Metadata:
    dpi, exif, xmp, orientation, late, room = None, b"", b"", 1, False, MAX_TEXT
    text, parts, oversized = [], [], []
    for kind, body in chunks:
        late = late or kind == b"IDAT"
        if kind in _PICTURE or (kind not in _ROLES and kind[3:].isupper()):
            continue
        role, keyword = _ROLES.get(kind, "other"), ""
        if kind == b"pHYs" and len(body) == 9 and body[8] == 1:
            across, down = struct.unpack_from(">II", body)
            dpi = (across * _INCH, down * _INCH)
        elif kind == b"eXIf":
            exif = tags.bare_exif(bytes(body))
            orientation = orientation if late else tags.orientation(exif)  # browsers heed no other
        elif kind in TEXT_CHUNKS:
            keyword, value, is_packed = split_text(kind, bytes(body))
            if keyword == "colorquant":
                continue
            role = _TEXT_ROLES.get(keyword, "text")
            value = inflated(value, room + 1) if is_packed else value
            if len(value) > room:
                oversized.append(keyword if role == "text" else role.upper())
            elif role == "xmp":
                xmp = value if keyword == XMP_KEYWORD else xmp or raw_profile(value)
            elif role == "exif":
                exif = exif or tags.bare_exif(raw_profile(value))
            elif value and re.fullmatch(r"[!-~\xa1-\xff]+( [!-~\xa1-\xff]+)*", keyword) and len(keyword) < 80:
                text.append((keyword, tags.as_text(value).replace("\0", "")))
            if is_packed or len(value) <= room:
                room = max(0, room - len(value))
        if not (late and role == "color"):  # where viewers ignore it
            parts.append(Part(role, chunk(kind, bytes(body)), late, keyword))
    if trailer:
        parts.append(Part("trailer", trailer))
    return Metadata(
        *(dpi, tuple(text), exif, xmp, orientation),
        background=_background(dict(chunks)),
        origin="png",
        parts=tuple(parts),
        oversized=tuple(oversized),
    )


def _background(chunks: dict[bytes, memoryview]) -> tuple[int, ...]:
    color = bytes(chunks.get(b"bKGD", b""))
    if len(color) == 1:
        entry = chunks.get(b"PLTE", b"")[3 * color[0] : 3 * color[0] + 3]
        return tuple(entry) if len(entry) == 3 else ()
    if len(color) not in (2, 6):
        return ()
    top = 2 ** chunks[b"IHDR"][8] - 1
    return tuple(min(level, top) * 255 // max(top, 1) for level in struct.unpack(">3H", (color * 3)[:6]))


def metadata_chunks(metadata: Metadata, gray: bool, same_samples: bool = False) -> tuple[list[bytes], ...]:
    """Those for before the palette, for after it, for after the pixels and for after the end."""
    metadata = metadata.for_format("png")
    first, second, last = _from_fields(metadata), [], []
    for part in metadata.parts:
        kind = part.data[4:8]
        if part.role == "trailer" or (part.role == "samples" and not same_samples):
            continue
        if kind == b"iCCP" and not same_samples and gray != _is_gray_profile(part.data):
            continue  # it says sRGB, in a form that this color type does not allow
        if part.late:
            last.append(part.data)
        elif kind in (b"bKGD", b"hIST"):
            second.append(part.data)
        else:
            first.append(part.data)
    return first, second, last, metadata.stored("trailer")


def _is_gray_profile(stored: bytes) -> bool:
    return inflated(stored[8:].partition(b"\0")[2][1:], 20)[16:] == b"GRAY"


def _from_fields(metadata: Metadata) -> list[bytes]:
    chunks = []
    if metadata.profile:
        chunks.append(chunk(b"iCCP", b"ICC\0\0" + zlib.compress(metadata.profile)))
    if metadata.dpi:
        density = [round(dpi / _INCH) for dpi in metadata.dpi]
        if all(0 < dots < 2**31 for dots in density):
            chunks.append(chunk(b"pHYs", struct.pack(">IIB", *density, 1)))
    if exif := tags.extended(metadata.exif, {}, None, metadata.orientation):
        chunks.append(chunk(b"eXIf", exif))
    for keyword, value in metadata.text:
        name, text = keyword.encode("latin-1"), value.encode()
        forms = [chunk(b"iTXt", name + b"\0\1\0\0\0" + zlib.compress(text))]
        forms.append(chunk(b"tEXt", name + b"\0" + text) if value.isascii() else chunk(b"iTXt", name + bytes(5) + text))
        chunks.append(min(forms, key=len))
    if metadata.xmp:
        chunks.append(xmp_chunk(metadata.xmp))
    return chunks


def xmp_chunk(xmp: bytes) -> bytes:
    return chunk(b"iTXt", XMP_KEYWORD.encode() + bytes(5) + xmp)
