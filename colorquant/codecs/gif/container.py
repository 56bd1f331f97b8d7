"""A GIF as its picture and its parts (GIF89a)."""

from collections.abc import Iterator

from colorquant.codecs.formats import GIF
from colorquant.codecs.metadata import CREDITS, MARKER, MAX_TEXT, SIGNATURE, Keep, Metadata, Part
from colorquant.errors import ColorquantError

EXTENSION, IMAGE, TRAILER = 0x21, 0x2C, 0x3B
PLAIN_TEXT, CONTROL, COMMENT, APPLICATION = 0x01, 0xF9, 0xFE, 0xFF
LOOPS = (b"\x0bNETSCAPE2.0\3\1", b"\x0bANIMEXTS1.0\3\1")
_XMP_HEADER = b"\x0bXMP DataXMP"
# XMP is stored raw. This ramp leads a reader that takes it for sub-blocks to the end of the block.
_XMP_TRAILER = bytes([1, *range(255, -1, -1), 0])


def table_bytes(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def header_of(data: bytes) -> bytes:
    """All that comes before the blocks."""
    return data[: 13 + table_bytes(int.from_bytes(data[10:11]))]


def blocks(data: bytes) -> Iterator[tuple[int, memoryview]]:
    """Yield the label and the bytes of each extension and image, and then TRAILER with what follows the end."""
    view = memoryview(data)
    try:
        at = len(header_of(data))
        while at != len(data):
            if data[at] == 0:
                at += 1
                continue
            if data[at] not in (IMAGE, EXTENSION):  # browsers take anything else for the end
                yield TRAILER, view[at + 1 if data[at] == TRAILER else at :]
                return
            label, start = (IMAGE, at + 1) if data[at] == IMAGE else (data[at + 1], at + 2)
            if data[at] == EXTENSION and label in (IMAGE, TRAILER):
                raise ColorquantError("the GIF is corrupt: it has an unknown block")
            at = start + 10 + table_bytes(data[start + 8]) if label == IMAGE else start
            while data[at]:
                at += data[at] + 1
            at += 1
            yield label, view[start:at]
    except IndexError:
        raise ColorquantError("the GIF is truncated") from None


def _joined(body: memoryview) -> bytes:
    parts, at = [], 0
    while body[at]:
        parts.append(body[at + 1 : at + 1 + body[at]])
        at += body[at] + 1
    return b"".join(parts)


def sub_blocks(data: bytes) -> bytes:
    parts = (data[start : start + 255] for start in range(0, len(data), 255))
    return b"".join(bytes([len(part)]) + part for part in parts) + b"\0"


def block(label: int, body: bytes | memoryview) -> bytes:
    return bytes([label] if label == IMAGE else [EXTENSION, label]) + body


def _is_picture(label: int, body: memoryview) -> bool:
    return label in (IMAGE, CONTROL) or (label == APPLICATION and bytes(body[:14]) in LOOPS)


def is_animated(data: bytes) -> bool:
    images = (label for label, _ in blocks(data) if label == IMAGE)
    try:
        return next(images, None) is not None and next(images, None) is not None
    except ColorquantError:
        return False  # reported when it is read


def marker_of(data: bytes) -> bytes:
    return next(filter(MARKER.fullmatch, (_joined(body) for label, body in blocks(data) if label == COMMENT)), b"")


def metadata_of(data: bytes) -> Metadata:
    parts, room, marker = [Part("header", b"", data[12:13])], MAX_TEXT, b""  # the pixels' aspect ratio
    for label, body in blocks(data):
        if not body or _is_picture(label, body):
            continue
        part = Part("other", block(label, body))
        if label == TRAILER:
            part = Part("trailer", bytes(body))
        elif label == PLAIN_TEXT:
            part = part._replace(uncopyable="text that is drawn over the picture")
        elif label == COMMENT and MARKER.fullmatch(comment := _joined(body)):
            marker = comment
            continue
        elif label == COMMENT:
            name, _, value = comment.partition(b": ")
            keyword, value = (name.decode(), value) if name.decode("latin-1") in CREDITS else ("Comment", comment)
            room -= len(value)
            part = Part("text", part.data, value if room >= 0 else None, keyword)
        elif body[:12] == _XMP_HEADER:
            part = Part("xmp", part.data, bytes(body[12:]).removesuffix(_XMP_TRAILER))
        elif part.data[3:11] == b"C2PA_GIF":
            part = part._replace(uncopyable=SIGNATURE)
        elif part.data[3:14] == b"ICCRGBG1012":
            part = part._replace(role="color")
        parts.append(part)
    return Metadata.of(GIF, parts, marker=marker)


def wrap(header: bytes, picture: list[bytes], metadata: Metadata) -> bytes:
    """A whole file around the blocks of a picture. Its loop count stays first, where old viewers look."""
    metadata = metadata.for_format(GIF)
    comments = [(text if keyword == "Comment" else f"{keyword}: {text}").encode() for keyword, text in metadata.text]
    made = [block(COMMENT, sub_blocks(comment)) for comment in (*comments, metadata.marker) if comment]
    if metadata.xmp:
        made.append(block(APPLICATION, _XMP_HEADER + metadata.xmp.replace(b"\0", b"") + _XMP_TRAILER))
    loops = int(any(first[2:].startswith(LOOPS) for first in picture[:1]))
    body = [*picture[:loops], *made, *metadata.stored("color", "text", "xmp", "other"), *picture[loops:]]
    aspect = next((part.content for part in metadata.parts if part.role == "header"), None) or b"\0"
    return b"".join([header[:12], aspect, header[13:], *body, b";", *metadata.stored("trailer")])


def stripped(data: bytes) -> bytes:
    picture, metadata = [block(*found) for found in blocks(data) if _is_picture(*found)], metadata_of(data)
    return data if metadata.is_bare else wrap(header_of(data), picture, metadata.kept(Keep.CREDITS))
