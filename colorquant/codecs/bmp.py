"""BMP. It is written indexed, which e-paper panels and other small devices read."""

import struct

import numpy as np

from colorquant.arrays import is_opaque, unpacked
from colorquant.codecs.formats import BMP, Format
from colorquant.codecs.frames import EncodeSettings, IndexedFrames
from colorquant.codecs.marker import Checksum
from colorquant.codecs.metadata import MARKER
from colorquant.codecs.source import DecodeSettings, Source
from colorquant.errors import ColorquantError, Unsupported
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
    marker = settings.marked(checksum.value).for_format(BMP).marker  # it goes after the pixels, where no reader looks
    start = _HEADERS.size + table.nbytes
    density = [min(round(dpi / _INCH), 2**31 - 1) for dpi in settings.metadata.dpi or (0, 0)]
    file_header = (b"BM", start + len(pixel_data) + len(marker), start)
    info_header = (_INFO_BYTES, width, height, 1, depth, 0, len(pixel_data), *density, count, 0)
    return b"".join([_HEADERS.pack(*file_header, *info_header), table.tobytes(), pixel_data, marker])


def marker_of(data: bytes) -> bytes:
    return found[0] if (found := MARKER.search(data[-32:])) else b""


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    from colorquant.codecs import pillow

    has_masks = int.from_bytes(data[14:18], "little") >= 56 and data[30:31] == b"\3"
    if has_masks and data[28:30] == b"\x10\0" and any(data[66:70]):  # 16 bits with alpha, which Pillow would drop
        raise pillow.unsupported(format.label)
    return pillow.read(data, format, settings)


def stripped(data: bytes) -> bytes:
    """Without what follows its pixels and its profile."""
    _, _, start, header, width, height, _, depth, coding, size, *_ = _HEADERS.unpack_from(data.ljust(_HEADERS.size))
    if header == 12:  # OS/2's, with shorter fields
        (width, height, depth), coding = struct.unpack_from("<2H2xH", data.ljust(26), 18), 0
    if coding not in (0, 1, 2, 3, 6):
        raise Unsupported("its pixels are a file of another format")
    end = start + ((size or len(data)) if coding in (1, 2) else abs(height) * ((width * depth + 31) // 32 * 4))
    if header == 124 and data[70:74] == b"DEBM":
        end = max(end, 14 + sum(struct.unpack_from("<II", data.ljust(134), 126)))
    copy = data[:end] + marker_of(data[end:])
    return data if copy == data else b"BM" + len(copy).to_bytes(4, "little") + copy[6:]
