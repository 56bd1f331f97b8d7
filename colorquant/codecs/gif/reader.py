"""Decode GIF.

Pillow unpacks each frame's LZW data, but the frames are put together here: Pillow fills a cleared area
with a background color where browsers show through it, and finds the frame count only by seeking.
"""

import struct
from functools import partial

import numpy as np

from colorquant.arrays import Bytes, PackedRGBA, packed, without_hidden_color
from colorquant.codecs.formats import GIF, Format
from colorquant.codecs.gif import container
from colorquant.codecs.gif.container import APPLICATION, CONTROL, IMAGE, LOOPS, TRAILER, table_bytes
from colorquant.codecs.layers import Disposal, Layer, played
from colorquant.codecs.source import DecodeSettings, Source, SourceInfo
from colorquant.color.indices import expanded
from colorquant.errors import ColorquantError

_DISPOSALS: dict[int, Disposal] = {2: "clear", 3: "restore", 4: "restore"}


def _table(body: memoryview, shared_table: bytes, transparent: int | None) -> PackedRGBA:
    """An image's colors. An index past them is opaque black."""
    table = np.frombuffer(bytes(body[9 : 9 + table_bytes(body[8])]) or shared_table, np.uint8).reshape(-1, 3)
    colors = np.zeros((256, 4), np.uint8)
    colors[: len(table), :3], colors[:, 3] = table, 255
    if transparent is not None:
        colors[transparent, 3] = 0
    return packed(colors)


def _indices(body: memoryview) -> Bytes:
    from PIL import Image

    from colorquant.codecs.pillow import decoding

    width, height, flags = struct.unpack_from("<4xHHB", body)
    start = 9 + table_bytes(flags)
    with decoding(GIF):
        image = Image.frombytes("L", (width, height), bytes(body[start + 1 :]), "gif", body[start], flags >> 6 & 1, -1)
    return np.asarray(image)


def _decode(body: memoryview, shared_table: bytes, transparent: int | None) -> PackedRGBA:
    if not all(struct.unpack_from("<4xHH", body)):
        return np.zeros((0, 0), np.uint32)
    return expanded(_indices(body), without_hidden_color(_table(body, shared_table, transparent)))


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    if len(data) < 13:
        raise ColorquantError("the GIF is truncated")
    width, height = struct.unpack_from("<HH", data, 6)
    table, found = container.header_of(data)[13:], list(container.blocks(data))
    info = SourceInfo(format, container.metadata_of(data))
    layers: list[Layer] = []
    loop, control = 1, (0, 0, 0)
    for label, body in found:
        if label == CONTROL and len(body) >= 6:
            control = struct.unpack_from("<xBHB", body)
        elif label == APPLICATION and bytes(body[:14]) in LOOPS:
            repeats = int.from_bytes(body[14:16], "little")
            loop = repeats + 1 if repeats else 0
        elif label == IMAGE:
            left, top, across, down = struct.unpack_from("<4H", body)
            if not layers and (across > width or down > height):  # browsers enlarge the screen only then
                width, height = max(width, left + across), max(height, top + down)
            settings.admit(max(width, across), max(height, down), len(layers) + 1)
            mode, delay, index = control
            transparent = index if mode & 1 else None
            if not layers:
                size = (table_bytes(body[8]) or len(table)) // 3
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
