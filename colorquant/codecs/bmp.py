"""Write indexed BMP, which e-paper panels and other small devices read."""

import struct
from collections.abc import Iterator

import numpy as np

from colorquant.arrays import is_opaque, unpacked
from colorquant.codecs.frames import EncodeSettings, IndexedFrames
from colorquant.codecs.marker import Checksum
from colorquant.errors import ColorquantError
from colorquant.kernels import png_filters

_HEADERS = struct.Struct("<2sI4xI I2i2H2I2i2I")
_INFO_BYTES, _INCH = 40, 0.0254


def encode_indexed(indexed: IndexedFrames, settings: EncodeSettings) -> bytes:
    if indexed.timing:
        raise ColorquantError("BMP cannot hold an animation; use GIF, PNG or WebP")
    if not is_opaque(indexed.colors):
        raise ColorquantError("an indexed BMP cannot hold transparency; use PNG, or flatten the picture first")
    indices, count = np.ascontiguousarray(next(indexed.frames())), len(indexed.colors)
    height, width = indices.shape
    depth = next(bits for bits in (1, 4, 8) if count <= 1 << bits)
    rows = indices
    if depth < 8:
        rows = np.empty((height, (width * depth + 7) // 8), np.uint8)
        png_filters.pack_bits(indices, depth, rows)
    pixel_data = np.pad(rows[::-1], ((0, 0), (0, -rows.shape[1] % 4))).tobytes()
    table = np.zeros((count, 4), np.uint8)
    table[:, :3] = unpacked(indexed.colors)[:, 2::-1]

    checksum = Checksum()
    checksum.add_indexed(indices, indexed.colors)
    marker = checksum.marker(settings)  # BMP has no place for it but after the pixels, where no reader looks
    start = _HEADERS.size + table.nbytes
    density = [min(round(dpi / _INCH), 2**31 - 1) for dpi in settings.metadata.dpi or (0, 0)]
    file_header = (b"BM", start + len(pixel_data) + len(marker), start)
    info_header = (_INFO_BYTES, width, height, 1, depth, 0, len(pixel_data), *density, count, 0)
    return b"".join([_HEADERS.pack(*file_header, *info_header), table.tobytes(), pixel_data, marker])


def marker_payloads(data: bytes) -> Iterator[bytes]:
    _, name, rest = data[-32:].rpartition(b"colorquant ")
    yield name + rest
