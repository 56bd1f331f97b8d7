"""Decode GIF.

Pillow unpacks each frame's LZW data, but the frames are put together here: Pillow fills a cleared area
with a background color where browsers show through it, and finds the frame count only by seeking.
"""

import struct
from collections.abc import Iterator
from functools import partial

import numpy as np

from colorquant.arrays import PackedRGBA, packed
from colorquant.codecs.formats import GIF, Format
from colorquant.codecs.layers import Disposal, Layer, played
from colorquant.codecs.metadata import CREDITS, Metadata
from colorquant.codecs.source import DecodeSettings, Source, SourceInfo
from colorquant.color.indices import expanded
from colorquant.errors import ColorquantError

IMAGE, CONTROL, COMMENT, APPLICATION = 0x2C, 0xF9, 0xFE, 0xFF
XMP_HEADER = b"\x0bXMP DataXMP"
# XMP is stored raw. This ramp leads a reader that takes it for sub-blocks to the end of the block.
XMP_TRAILER = bytes([1, *range(255, -1, -1), 0])

_DISPOSALS: dict[int, Disposal] = {2: "clear", 3: "restore", 4: "restore"}


def _table_bytes(flags: int) -> int:
    return 6 << (flags & 7) if flags & 0x80 else 0


def blocks(data: bytes) -> Iterator[tuple[int, memoryview]]:
    """Yield the label and the bytes of each extension and image."""
    view = memoryview(data)
    try:
        at = 13 + _table_bytes(data[10])
        while at != len(data) and data[at] != 0x3B:
            if data[at] not in (IMAGE, 0x21):
                if data[at]:
                    raise ColorquantError("the GIF is corrupt: it has an unknown block")
                at += 1
                continue
            label, start = (IMAGE, at + 1) if data[at] == IMAGE else (data[at + 1], at + 2)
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


def _decode(body: memoryview, shared_table: bytes, transparent: int | None) -> PackedRGBA:
    from PIL import Image

    from colorquant.codecs.pillow import decoding

    width, height, flags = struct.unpack_from("<4xHHB", body)
    start = 9 + _table_bytes(flags)
    table = np.frombuffer(bytes(body[9:start]) or shared_table, np.uint8).reshape(-1, 3)
    colors = np.zeros((256, 4), np.uint8)
    colors[: len(table), :3], colors[:, 3] = table, 255
    if transparent is not None:
        colors[transparent] = 0
    if not (width and height):
        return np.zeros((0, 0), np.uint32)
    with decoding(GIF):
        image = Image.frombytes("L", (width, height), bytes(body[start + 1 :]), "gif", body[start], flags >> 6 & 1, -1)
    return expanded(np.asarray(image), packed(colors))


def _text(comment: bytes) -> tuple[str, str]:
    text = comment.decode("utf-8", "replace").replace("\0", " ")
    keyword, _, value = text.partition(": ")
    if keyword in CREDITS:
        return keyword, value
    return "colorquant" if text.startswith("colorquant ") else "Comment", text


def is_animated(data: bytes) -> bool:
    images = (label for label, _ in blocks(data) if label == IMAGE)
    try:
        return next(images, None) is not None and next(images, None) is not None
    except ColorquantError:
        return False  # reported when it is read


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    if len(data) < 13:
        raise ColorquantError("the GIF is truncated")
    width, height, flags = struct.unpack_from("<HHB", data, 6)
    table = data[13 : 13 + _table_bytes(flags)]
    layers: list[Layer] = []
    text, xmp, loop, control = [], b"", 1, (0, 0, 0)
    for label, body in blocks(data):
        if label == CONTROL and len(body) >= 6:
            control = struct.unpack_from("<xBHB", body)
        elif label == COMMENT:
            text.append(_text(joined(body)))
        elif label == APPLICATION and body[:12] == XMP_HEADER:
            xmp = bytes(body[12:]).removesuffix(XMP_TRAILER)
        elif label == APPLICATION and bytes(body[1:14]) == b"NETSCAPE2.0\3\1":
            repeats = int.from_bytes(body[14:16], "little")
            loop = repeats + 1 if repeats else 0
        elif label == IMAGE:
            left, top, across, down = struct.unpack_from("<4H", body)
            if not layers:  # browsers enlarge a screen that is too small for the first frame
                width, height = max(width, left + across), max(height, top + down)
            settings.admit(max(width, across), max(height, down), len(layers) + 1)
            mode, delay, transparent = control
            decode = partial(_decode, body, table, transparent if mode & 1 else None)
            layers.append(Layer(left, top, decode, True, _DISPOSALS.get(mode >> 2 & 7, "keep"), 10.0 * delay))
            control = (0, 0, 0)
    if not layers:
        raise ColorquantError("the GIF is truncated: it holds no image")
    return played((height, width), layers, loop, SourceInfo(format, Metadata(text=tuple(text), xmp=xmp)))
