"""Palettes as PNG: an indexed image's own table, or the colors of a swatch picture in reading order."""

from collections.abc import Sequence

import numpy as np

from colorquant.arrays import PackedRGBA, packed, unpacked
from colorquant.codecs.formats import PNG
from colorquant.codecs.frames import EncodeSettings, IndexedFrames
from colorquant.codecs.png import reader, writer
from colorquant.codecs.png.chunks import SIGNATURE, read_chunks
from colorquant.codecs.source import DecodeSettings
from colorquant.errors import ColorquantError
from colorquant.palette.entry import Entry, check_count

_MAX_PIXELS = 1 << 24
_STRIP_WIDTH = 4096


def read(data: bytes) -> list[Entry]:
    if not data.startswith(SIGNATURE):
        raise ColorquantError("not a PNG file")
    pixels = next(reader.read(data, PNG, DecodeSettings(_MAX_PIXELS)).frames())
    chunks = dict(read_chunks(data))
    if chunks[b"IHDR"][9] == 3:
        entries = reader.palette_entries(chunks[b"PLTE"], chunks.get(b"tRNS", memoryview(b"")))
    else:
        entries = unpacked(_cells(pixels))
    check_count(len(entries))
    return [Entry((red, green, blue, alpha)) for red, green, blue, alpha in entries.tolist()]


def _cells(pixels: PackedRGBA) -> PackedRGBA:
    strips: list[PackedRGBA] = [pixels, pixels.T]
    for strip in strips:
        cells: PackedRGBA = strip[0, :: len(strip)]
        if strip.shape[1] == len(cells) * len(strip) and (strip == cells.repeat(len(strip))).all():
            return cells  # a row of squares, in which a repeat is meant
    colors, first = np.unique(pixels, return_index=True)
    ordered: PackedRGBA = colors[np.argsort(first)]
    return np.delete(ordered, ordered == 0)  # a clear ground is no swatch


def write(entries: Sequence[Entry]) -> bytes:
    colors = packed(np.array([entry.color for entry in entries], np.uint8))
    side = min(32, _STRIP_WIDTH // len(colors))
    cells = np.tile(np.arange(len(colors)).repeat(side), (side, 1))
    if len(colors) > 256:
        return writer.encode_pixels(colors[cells], EncodeSettings())
    return writer.encode_indexed(IndexedFrames.still(cells.astype(np.uint8), colors), EncodeSettings())
