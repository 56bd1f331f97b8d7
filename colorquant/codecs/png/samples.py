"""A PNG's pixel data as the samples that it stores."""

import zlib
from typing import NamedTuple

import deflate
import numpy as np

from colorquant.arrays import Array, Bytes
from colorquant.codecs.png.chunks import corrupt
from colorquant.errors import ColorquantError
from colorquant.kernels import png_filters

# Color type: channels, and the bit depths allowed.
_LAYOUTS = {0: (1, (1, 2, 4, 8, 16)), 2: (3, (8, 16)), 3: (1, (1, 2, 4, 8)), 4: (2, (8, 16)), 6: (4, (8, 16))}
# First column, first row, and the steps across and down.
_ADAM7 = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))


class Layout(NamedTuple):
    depth: int
    kind: int  # the color type
    channels: int
    interlaced: bool

    @classmethod
    def of(cls, header: memoryview) -> "Layout":
        depth, kind, compression, filtering, interlace = header[8:]
        channels, depths = _LAYOUTS.get(kind, (0, ()))
        if depth not in depths or compression or filtering or interlace > 1:
            raise corrupt("its header is invalid")
        return cls(depth, kind, channels, bool(interlace))

    @property
    def step(self) -> int:
        """How many bytes a filter looks back."""
        return max(1, self.depth * self.channels // 8)

    def samples(self, parts: list[memoryview], width: int, height: int) -> Array:
        bits = self.depth * self.channels
        passes = [
            (np.s_[top::down, left::across], len(range(top, height, down)), len(range(left, width, across)))
            for left, top, across, down in (_ADAM7 if self.interlaced else [(0, 0, 1, 1)])
            if left < width and top < height
        ]
        sizes = [rows * (1 + (columns * bits + 7) // 8) for _, rows, columns in passes]
        stream = np.frombuffer(_inflate(parts, sum(sizes)), np.uint8)
        whole = np.empty((height if self.interlaced else 0, width, self.channels), ">u2" if self.depth == 16 else "u1")
        for (place, rows, columns), size in zip(passes, sizes, strict=True):
            lines, stream = stream[:size].reshape(rows, -1), stream[size:]
            if lines[:, 0].max() > 4:
                raise corrupt("a row has an unknown filter")
            png_filters.unfilter(lines, self.step)
            samples = self._unpacked(lines[:, 1:], columns).reshape(rows, columns, self.channels)
            if not self.interlaced:
                return samples
            whole[place] = samples
        return whole

    def _unpacked(self, lines: Bytes, columns: int) -> Array:
        if self.depth >= 8:
            return lines.view(">u2") if self.depth == 16 else lines
        shifts = np.arange(8 - self.depth, -1, -self.depth, dtype=np.uint8)
        values = np.empty((*lines.shape, len(shifts)), np.uint8)
        for place, shift in enumerate(shifts):
            values[..., place] = (lines >> shift) & (2**self.depth - 1)
        return values.reshape(len(lines), -1)[:, :columns]


def _inflate(parts: list[memoryview], size: int) -> bytearray:
    stream = parts[0] if len(parts) == 1 else b"".join(parts)
    if size > 1032 * len(stream):  # deflate's greatest ratio; spares allocating for a lying header
        raise ColorquantError("the PNG is truncated")
    try:
        raw = deflate.zlib_decompress(stream, size)
    except deflate.DeflateError:
        # Some encoders leave surplus data after the last row. Viewers ignore it; libdeflate cannot.
        try:
            raw = bytearray(zlib.decompressobj().decompress(stream, size + 1))
        except zlib.error:
            raise corrupt("its pixel data cannot be unpacked") from None
    if len(raw) < size:
        raise ColorquantError("the PNG is truncated")
    return raw
