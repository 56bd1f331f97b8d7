"""Palettes as PNG: an indexed image's own table, or the colors of a swatch picture in reading order."""

from collections.abc import Sequence

import numpy as np

from colorquant.arrays import Words, packed, unpacked
from colorquant.errors import ColorquantError
from colorquant.formats import png_reader, png_writer
from colorquant.formats.png_chunks import SIGNATURE, read_chunks
from colorquant.formats.sources import Request
from colorquant.formats.swatches.entry import Swatch, check_count

_MAX_PIXELS = 1 << 24
_STRIP_WIDTH = 4096


def read(data: bytes) -> list[Swatch]:
    if not data.startswith(SIGNATURE):
        raise ColorquantError("not a PNG file")
    pixels = next(png_reader.read(data, Request(_MAX_PIXELS)).frames())
    chunks = dict(read_chunks(data))
    if chunks[b"IHDR"][9] == 3:
        entries = png_reader.palette_entries(chunks[b"PLTE"], chunks.get(b"tRNS", memoryview(b"")))
    else:
        entries = unpacked(_cells(pixels))
    check_count(len(entries))
    return [Swatch((red, green, blue, alpha)) for red, green, blue, alpha in entries.tolist()]


def _cells(pixels: Words) -> Words:
    strips: list[Words] = [pixels, pixels.T]
    for strip in strips:
        cells: Words = strip[0, :: len(strip)]
        if strip.shape[1] == len(cells) * len(strip) and (strip == cells.repeat(len(strip))).all():
            return cells  # a row of squares, in which a repeat is meant
    colors, first = np.unique(pixels, return_index=True)
    ordered: Words = colors[np.argsort(first)]
    return np.delete(ordered, ordered == 0)  # a clear ground is no swatch


def write(swatches: Sequence[Swatch]) -> bytes:
    colors = packed(np.array([swatch.color for swatch in swatches], np.uint8))
    side = min(32, _STRIP_WIDTH // len(colors))
    cells = np.tile(np.arange(len(colors)).repeat(side), (side, 1))
    if len(colors) > 256:
        return png_writer.encode_pixels(colors[cells], png_writer.Wrapping())
    return png_writer.encode_indexed(cells.astype(np.uint8), colors, png_writer.Wrapping())
