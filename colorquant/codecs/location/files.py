"""Where each format keeps the blocks that can hold a location."""

import re
from collections.abc import Callable, Iterable

from colorquant.codecs import isobmff
from colorquant.codecs.formats import AVIF, GIF, HEIF, JPEG, PNG, SVG, WEBP, Format, sniff
from colorquant.codecs.jpeg import segments
from colorquant.codecs.location.blocks import erased, erased_xmp, from_base64, hides_location
from colorquant.codecs.location.text import PLACE, erased_iptc, has_coordinates
from colorquant.codecs.metadata import MAX_TEXT
from colorquant.codecs.png import chunks as png
from colorquant.codecs.png.metadata import XMP_KEYWORD, xmp_chunk
from colorquant.codecs.tags import CREDITS
from colorquant.codecs.webp import chunks as webp
from colorquant.errors import ColorquantError

_MOST_NESTING = 4
_MOST_PADDING = 1 << 16  # between the pictures of one JPEG
_PLAIN_PNG = (b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"acTL", b"fcTL", b"fdAT", b"iCCP")
_EXTENSION_HEAD = len(segments.EXTENDED_XMP) + 40  # a digest, the whole length and this piece's offset


def without_location(data: bytes, format: Format | None, depth: int = 0) -> bytes:
    if depth > _MOST_NESTING:
        raise ColorquantError("its pictures are nested too deeply to be searched for a location")
    cleaners: dict[Format | None, Callable[[bytes, bool], bytes]] = {
        JPEG: _jpeg,
        PNG: _png,
        GIF: _gif,
        WEBP: _webp,
        AVIF: _boxes,
        HEIF: _boxes,
        SVG: lambda text, _: _svg(text, depth),
    }
    clean = cleaners.get(format, _other)
    return data if clean(data, False) == data else clean(data, True)


def _unread(block: bytes, thorough: bool) -> bytes:
    """A block that cannot be read, or nothing."""
    return b"" if thorough or hides_location(block) else block


def _change_joined(data: bytearray, pieces: Iterable[slice], change: Callable[[bytes], bytes]) -> None:
    """Change one block that lies in several pieces."""
    pieces = [piece for piece in pieces if piece.start < piece.stop]
    block, at = change(b"".join(data[piece] for piece in pieces)), 0
    for piece in pieces:
        data[piece] = block[at : (at := at + piece.stop - piece.start)]


def _jpeg(file: bytes, thorough: bool) -> bytes:
    """Gain maps and other further pictures follow the first. After those may come a video, or anything."""
    data = bytearray(file)
    end = _jpeg_picture(file, data, 0, thorough)
    indexed = segments.PICTURES in file[:end]
    while indexed and (start := file.find(segments.START + b"\xff", end, end + _MOST_PADDING)) >= 0:
        data[end:start] = _unread(file[end:start], thorough).ljust(start - end, b"\0")
        end = _jpeg_picture(file, data, start, thorough)
    return bytes(data[:end]) + _unread(file[end:], thorough)


def _jpeg_picture(file: bytes, data: bytearray, start: int, thorough: bool) -> int:
    """Returns where it ends."""
    found = list(segments.read_segments(file, start))
    exif, extended, photoshop = [], [], []
    for segment in found:
        if not segment.is_metadata:
            continue
        body = file[segment.start : segment.end]
        if body.startswith(segments.EXIF):
            exif.append(slice(segment.start + len(segments.EXIF), segment.end))
        elif body.startswith(segments.EXTENDED_XMP):
            extended.append((body[:_EXTENSION_HEAD], slice(segment.start + _EXTENSION_HEAD, segment.end)))
        elif body.startswith(segments.PHOTOSHOP):
            photoshop.append(slice(segment.start + len(segments.PHOTOSHOP), segment.end))
        elif body.startswith(segments.XMP):
            data[segment.start : segment.end] = erased_xmp(body)
        elif segment.code not in (segments.APP0, segments.APP2):  # those say how to show it
            is_read = segment.code == segments.COMMENT or body.startswith(b"AROT")  # Apple's HDR curve
            data[segment.start : segment.end] = _unread(body, thorough and not is_read).ljust(len(body), b"\0")
    for pieces in (exif, photoshop):
        _change_joined(data, pieces, lambda block: erased(block, thorough))
    _change_joined(data, (piece for _, piece in sorted(extended, key=lambda entry: entry[0])), erased_xmp)
    return found[-1].end if found and found[-1].code == segments.EOI else len(file)


def _png(file: bytes, thorough: bool) -> bytes:
    kept, end, room = [png.SIGNATURE], len(file), MAX_TEXT
    for kind, start, end in png.spans(file):
        stored, body = file[start:end], file[start + 8 : end - 4]
        if kind == b"eXIf" and (clean := erased(body, thorough)) != body:
            stored = png.chunk(kind, clean)
        elif kind in png.TEXT_CHUNKS:
            keyword, text, is_packed = png.split_text(kind, body)
            if is_packed:
                text = png.inflated(text, max(room, 0) + 1)
                room -= len(text)
            is_searchable = not is_packed or room >= 0
            stored = _png_text(stored, keyword, text, thorough) if is_searchable else b""
        elif kind not in _PLAIN_PNG and kind != b"eXIf" and not _unread(stored, thorough and kind[1:2].islower()):
            stored = b""  # only a private chunk cannot be read
        kept.append(stored)
    return b"".join([*kept, _unread(file[end:], thorough)])


def _png_text(stored: bytes, keyword: str, text: bytes, thorough: bool) -> bytes:
    if keyword == XMP_KEYWORD:
        return stored if (clean := erased_xmp(text)) == text else xmp_chunk(clean)
    if keyword.startswith("Raw profile type "):
        raw, name = png.raw_profile(text), keyword.split()[-1]
        if not raw:
            return _unread(stored, thorough or hides_location(text))
        clean = erased_xmp(raw) if name == "xmp" else erased_iptc(erased(raw, thorough))
        digits = f"{keyword}\0\n{name}\n{len(clean):8}\n{clean.hex()}\n"
        return stored if clean == raw else png.chunk(b"tEXt", digits.encode("latin-1"))
    names_place = re.fullmatch(rb"(?:.*[:.])?" + PLACE, keyword.replace(" ", "").encode("latin-1"))
    unreadable = thorough and keyword.endswith("MakerNote")
    return b"" if names_place or unreadable or (keyword not in CREDITS and has_coordinates(text)) else stored


def _gif(file: bytes, thorough: bool) -> bytes:
    from colorquant.codecs.gif import reader as gif

    kept, changed = [], False
    for label, view in gif.blocks(file):
        body = clean = bytes(view)
        if label == gif.TRAILER:
            clean = _unread(body, thorough)
        elif label == gif.APPLICATION and body.startswith(gif.XMP_HEADER):
            xmp = body.removesuffix(gif.XMP_TRAILER)
            clean = erased_xmp(xmp) + body[len(xmp) :]
        elif label in (gif.APPLICATION, gif.COMMENT):
            content = gif.joined(view)
            if hides_location(content) or erased_iptc(content[11:]) != content[11:]:  # past the application's name
                changed = True
                continue
        changed = changed or clean != body
        kept.append(bytes([label] if label in (gif.IMAGE, gif.TRAILER) else [gif.EXTENSION, label]) + clean)
    return b"".join([gif.header_of(file), *kept]) if changed else file


def _webp(file: bytes, thorough: bool) -> bytes:
    data, at = bytearray(file), 12
    for kind, body in webp.read_chunks(file):
        clean = body
        if kind == b"EXIF":
            clean = erased(body, thorough)
        elif kind == b"XMP ":
            clean = erased_xmp(body)
        elif kind not in (*webp.PICTURE, b"VP8X", b"ICCP", webp.MARKER):
            clean = _unread(body, thorough).ljust(len(body), b"\0")
        data[at + 8 : at + 8 + len(body)] = clean
        at += 8 + len(body) + len(body) % 2
    trailer = webp.trailer(file)
    return bytes(data[: len(file) - len(trailer)]) + _unread(trailer, thorough)


def _boxes(file: bytes, thorough: bool) -> bytes:
    data = bytearray(file)
    items = [item for item in isobmff.items(file) if item.kind in (b"Exif", b"mime", b"uri ", b"iptc")]
    if sum(extent.stop - extent.start for item in items for extent in item.extents) > len(file):
        raise ColorquantError("the file is corrupt: its items overlap")
    for kind, description, extents in items:
        if kind == b"Exif":
            _change_joined(data, extents, lambda block: erased(block, thorough))
        elif description.rstrip(b"\0").endswith((b"\0deflate", b"\0gzip", b"\0compress")):
            raise ColorquantError("its compressed metadata may hold a location; `keep_metadata` copies it as it is")
        elif b"rdf+xml" in description:
            _change_joined(data, extents, erased_xmp)
        else:
            _change_joined(data, extents, lambda block: _unread(erased_iptc(block), False).ljust(len(block), b"\0"))
    known = (b"ftyp", b"meta", b"mdat", b"moov")
    others = [found for found in isobmff.read_boxes(file) if found.kind not in known]
    for _, start, end in (*others, *isobmff.find(file, b"moov", b"udta"), *isobmff.find(file, b"moov", b"meta")):
        body = file[start:end]
        data[start:end] = _unread(body, thorough).ljust(len(body), b"\0")
    return bytes(data)


def _svg(file: bytes, depth: int) -> bytes:
    def photo(found: re.Match[bytes]) -> bytes:
        from base64 import b64encode

        embedded = from_base64(found[2])
        format = sniff(embedded)
        clean = without_location(embedded, format, depth + 1) if format else embedded
        return found[0] if clean == embedded else found[1] + b64encode(clean)

    def metadata(found: re.Match[bytes]) -> bytes:
        return erased_xmp(found[0])

    text = re.sub(rb"(?s)<(metadata|x:xmpmeta|rdf:RDF)[\s>].*?(?:</\1|\Z)", metadata, file)
    return re.sub(rb"(;base64,)((?:[\w+/=\s%]|&#\w+;)++)", photo, text)


def _other(file: bytes, thorough: bool) -> bytes:
    """A TIFF is its own EXIF, and the rest hold such blocks whole. An icon file holds whole PNGs."""
    data, end = bytearray(file), 0
    while (start := file.find(png.SIGNATURE, end)) >= 0 and file.startswith(b"\0\0\1\0"):
        end = start + max((stop for _, _, stop in png.spans(memoryview(file)[start:])), default=len(png.SIGNATURE))
        clean = _png(file[start:end], thorough)
        if len(clean) > end - start:
            raise ColorquantError("it has a location that cannot be removed; `keep_metadata` copies it as it is")
        data[start:end] = clean.ljust(end - start, b"\0")
    return erased(bytes(data), thorough)
