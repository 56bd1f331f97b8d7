"""Decode GIF.

Pillow unpacks each frame's LZW data, but the frames are put together here: Pillow fills a cleared area
with a background color where browsers show through it, and finds the frame count only by seeking.
"""

import struct
from collections.abc import Iterator
from functools import partial

import numpy as np

from colorquant.arrays import Bytes, PackedRGBA, packed, without_hidden_color
from colorquant.codecs.formats import GIF, Format
from colorquant.codecs.layers import Disposal, Layer, played
from colorquant.codecs.metadata import MAX_TEXT, Metadata, Part
from colorquant.codecs.source import DecodeSettings, Source, SourceInfo
from colorquant.codecs.tags import CREDITS, as_text
from colorquant.color.indices import expanded
from colorquant.errors import ColorquantError

EXTENSION, IMAGE, TRAILER = 0x21, 0x2C, 0x3B
PLAIN_TEXT, CONTROL, COMMENT, APPLICATION = 0x01, 0xF9, 0xFE, 0xFF
XMP_HEADER = b"\x0bXMP DataXMP"
# XMP is stored raw. This ramp leads a reader that takes it for sub-blocks to the end of the block.
XMP_TRAILER = bytes([1, *range(255, -1, -1), 0])

_LOOPS = (b"NETSCAPE2.0\3\1", b"ANIMEXTS1.0\3\1")
_DISPOSALS: dict[int, Disposal] = {2: "clear", 3: "restore", 4: "restore"}


def _table_bytes(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def header_of(data: bytes) -> bytes:
    """All that comes before the blocks."""
    return data[: 13 + _table_bytes(data[10])]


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
            at = start + 10 + _table_bytes(data[start + 8]) if label == IMAGE else start
            while data[at]:
                at += data[at] + 1
            at += 1
            yield label, view[start:at]
    except IndexError:
        raise ColorquantError("the GIF is truncated") from None


def joined(body: memoryview) -> bytes:
    parts, at = [], 0
    while body[at]:
        parts.append(body[at + 1 : at + 1 + body[at]])
        at += body[at] + 1
    return b"".join(parts)


def _table(body: memoryview, shared_table: bytes, transparent: int | None) -> PackedRGBA:
    """An image's colors. An index past them is opaque black."""
    table = np.frombuffer(bytes(body[9 : 9 + _table_bytes(body[8])]) or shared_table, np.uint8).reshape(-1, 3)
    colors = np.zeros((256, 4), np.uint8)
    colors[: len(table), :3], colors[:, 3] = table, 255
    if transparent is not None:
        colors[transparent, 3] = 0
    return packed(colors)


def _indices(body: memoryview) -> Bytes:
    from PIL import Image

    from colorquant.codecs.pillow import decoding

    width, height, flags = struct.unpack_from("<4xHHB", body)
    start = 9 + _table_bytes(flags)
    with decoding(GIF):
        image = Image.frombytes("L", (width, height), bytes(body[start + 1 :]), "gif", body[start], flags >> 6 & 1, -1)
    return np.asarray(image)


def _decode(body: memoryview, shared_table: bytes, transparent: int | None) -> PackedRGBA:
    if not all(struct.unpack_from("<4xHH", body)):
        return np.zeros((0, 0), np.uint32)
    return expanded(_indices(body), without_hidden_color(_table(body, shared_table, transparent)))


def _metadata(found: list[tuple[int, memoryview]]) -> Metadata:
    text, parts, oversized, xmp, room = [], [], [], b"", MAX_TEXT
    for label, body in found:
        if label in (IMAGE, CONTROL, PLAIN_TEXT) or not body or (label == APPLICATION and bytes(body[1:14]) in _LOOPS):
            continue
        stored = bytes([EXTENSION, label]) + body
        if label == TRAILER:
            parts.append(Part("trailer", bytes(body)))
        elif label == APPLICATION and body[:12] == XMP_HEADER:
            xmp = bytes(body[12:]).removesuffix(XMP_TRAILER)
            parts.append(Part("xmp", stored))
        elif label != COMMENT:
            parts.append(Part("other", stored))
        elif not (comment := as_text(joined(body)).replace("\0", " ")).startswith("colorquant "):
            keyword, _, value = comment.partition(": ")
            keyword, value = (keyword, value) if keyword in CREDITS else ("Comment", comment)
            parts.append(Part("text", stored, keyword=keyword))
            if len(body) <= room:
                text.append((keyword, value))
                room -= len(body)
            else:
                oversized.append(keyword)
    return Metadata(text=tuple(text), xmp=xmp, origin=GIF.name, parts=tuple(parts), oversized=tuple(oversized))


def is_animated(data: bytes) -> bool:
    images = (label for label, _ in blocks(data) if label == IMAGE)
    try:
        return next(images, None) is not None and next(images, None) is not None
    except ColorquantError:
        return False  # reported when it is read


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    if len(data) < 13:
        raise ColorquantError("the GIF is truncated")
    width, height = struct.unpack_from("<HH", data, 6)
    table, found = header_of(data)[13:], list(blocks(data))
    info = SourceInfo(format, _metadata(found))
    layers: list[Layer] = []
    loop, control = 1, (0, 0, 0)
    for label, body in found:
        if label == CONTROL and len(body) >= 6:
            control = struct.unpack_from("<xBHB", body)
        elif label == APPLICATION and bytes(body[1:14]) in _LOOPS:
            repeats = int.from_bytes(body[14:16], "little")
            loop = repeats + 1 if repeats else 0
        elif label == PLAIN_TEXT:
            info.stranded, control = "text that is drawn over the picture", (0, 0, 0)
        elif label == IMAGE:
            left, top, across, down = struct.unpack_from("<4H", body)
            if not layers and (across > width or down > height):  # browsers enlarge the screen only then
                width, height = max(width, left + across), max(height, top + down)
            settings.admit(max(width, across), max(height, down), len(layers) + 1)
            mode, delay, index = control
            transparent = index if mode & 1 else None
            if not layers:
                size = (_table_bytes(body[8]) or len(table)) // 3
                info.table = _table(body, table, transparent)[: max(size, (transparent or 0) + 1)]
                whole = (left, top, across, down) == (0, 0, width, height)
                alone = whole and sum(label == IMAGE for label, _ in found) == 1
                if alone and (indices := _indices(body)).max() < len(info.table):
                    info.indices = indices
            decode = partial(_decode, body, table, transparent)
            layers.append(Layer(left, top, decode, True, _DISPOSALS.get(mode >> 2 & 7, "keep"), 10.0 * delay))
            control = (0, 0, 0)
    if not layers:
        raise ColorquantError("the GIF is truncated: it holds no image")
    if found[-1][0] != TRAILER and (len(layers) > 1 or found[-1][0] != IMAGE or loop != 1):
        raise ColorquantError("the GIF is truncated: it stops between two frames")
    return played((height, width), layers, loop, info)
