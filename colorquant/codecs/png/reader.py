"""Decode PNG and APNG.

Pillow is passed over for this one format. It misreads the tRNS key of 2-bit and 16-bit files, drops the
low byte of 16-bit color and blends APNG frames wrongly, and libdeflate is about twice as fast.
"""

import struct
import zlib
from functools import partial

import deflate
import numpy as np

from colorquant.arrays import Array, Bytes, PackedRGBA
from colorquant.codecs.formats import Format
from colorquant.codecs.layers import Disposal, Layer, played
from colorquant.codecs.png.chunks import Chunk, inflated, read_chunks, read_metadata
from colorquant.codecs.rgba import Assembler, upright
from colorquant.codecs.source import DecodeSettings, Picture, Source, SourceInfo
from colorquant.color import profiles
from colorquant.color.indices import expanded
from colorquant.errors import ColorquantError
from colorquant.kernels import png_filters

# Color type: channels, and the bit depths allowed.
_LAYOUTS = {0: (1, (1, 2, 4, 8, 16)), 2: (3, (8, 16)), 3: (1, (1, 2, 4, 8)), 4: (2, (8, 16)), 6: (4, (8, 16))}
# First column, first row, and the steps across and down.
_ADAM7 = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2))
_DISPOSALS: dict[int, Disposal] = {0: "keep", 1: "clear", 2: "restore"}


def _corrupt(cause: str) -> ColorquantError:
    return ColorquantError(f"the PNG is corrupt: {cause}")


class _Decoder:
    """Decodes the pixel data of one file: its picture, or any of its frames."""

    def __init__(
        self, header: memoryview, tags: dict[bytes, memoryview], info: SourceInfo, settings: DecodeSettings
    ) -> None:
        self.depth, self.kind, compression, filtering, self.interlaced = header[8:]
        self.channels, depths = _LAYOUTS.get(self.kind, (0, ()))
        if self.depth not in depths or compression or filtering or self.interlaced > 1:
            raise _corrupt("its header is invalid")
        info.deep = self.depth == 16
        self.assemble = Assembler(info, settings, _profile(tags), "RGB" if self.kind & 2 else "L")
        transparency = tags.get(b"tRNS", memoryview(b""))
        self.key = None
        if self.kind in (0, 2) and len(transparency) == 2 * self.channels:
            self.key = np.frombuffer(transparency, ">u2") & (2**self.depth - 1)
        self.table = None
        if self.kind == 3:
            entries = palette_entries(tags.get(b"PLTE"), transparency)
            self.table = self.assemble(1, len(entries), lambda _: entries[None])[0]
        elif self.kind == 0 and self.depth <= 8:
            levels = np.arange(2**self.depth)
            alpha = np.where(levels == (-1 if self.key is None else self.key), 0, 255)
            grays = np.dstack([levels * 255 // levels[-1], alpha]).astype(np.uint8)
            self.table = self.assemble(1, len(levels), lambda _: grays)[0]

    def __call__(self, parts: list[memoryview], width: int, height: int) -> PackedRGBA:
        samples = self._samples(parts, width, height)
        if self.table is None:
            return self.assemble(height, width, lambda rows: self._keyed(samples[rows]))
        if samples.max() >= len(self.table):
            raise _corrupt("a pixel refers to a color that its palette lacks")
        return expanded(samples[..., 0], self.table)

    def _keyed(self, samples: Array) -> Array:
        if self.key is None:
            return samples
        alpha = (samples != self.key).any(axis=2) * (2**self.depth - 1)
        return np.dstack([samples, alpha.astype(samples.dtype)])

    def _samples(self, parts: list[memoryview], width: int, height: int) -> Array:
        bits = self.depth * self.channels
        passes = [
            (np.s_[top::down, left::across], len(range(top, height, down)), len(range(left, width, across)))
            for left, top, across, down in (_ADAM7 if self.interlaced else [(0, 0, 1, 1)])
            if left < width and top < height
        ]
        sizes = [rows * (1 + (columns * bits + 7) // 8) for _, rows, columns in passes]
        stream = np.frombuffer(_inflate(parts, sum(sizes)), np.uint8)
        whole = np.empty((height * self.interlaced, width, self.channels), ">u2" if self.depth == 16 else "u1")
        for (place, rows, columns), size in zip(passes, sizes, strict=True):
            lines, stream = stream[:size].reshape(rows, -1), stream[size:]
            if lines[:, 0].max() > 4:
                raise _corrupt("a row has an unknown filter")
            png_filters.unfilter(lines, max(1, bits // 8))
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
            raise _corrupt("its pixel data cannot be unpacked") from None
    if len(raw) < size:
        raise ColorquantError("the PNG is truncated")
    return raw


def palette_entries(colors: memoryview | None, transparency: memoryview) -> Bytes:
    if not colors or len(colors) % 3 or len(colors) > 768:
        raise _corrupt("its palette is missing or has a wrong size")
    entries = np.full((len(colors) // 3, 4), 255, np.uint8)
    entries[:, :3] = np.frombuffer(colors, np.uint8).reshape(-1, 3)
    entries[: len(transparency), 3] = np.frombuffer(transparency, np.uint8)[: len(entries)]
    return entries


def _profile(tags: dict[bytes, memoryview]) -> bytes | None:
    """The color chunks, in the specification's order of precedence."""
    if len(code_points := tags.get(b"cICP", b"")) == 4:
        return profiles.from_code_points(code_points[0], code_points[1])
    if b"iCCP" in tags:
        return inflated(bytes(tags[b"iCCP"]).partition(b"\0")[2][1:]) or profiles.BROKEN
    if b"sRGB" in tags:
        return None
    gamma, primaries = tags.get(b"gAMA", b""), tags.get(b"cHRM", b"")
    return profiles.from_numbers(
        int.from_bytes(gamma) / 1e5 if len(gamma) == 4 else None,
        [value / 1e5 for value in struct.unpack(">8I", primaries)] if len(primaries) == 32 else None,
    )


def _layers(chunks: list[Chunk], decoder: _Decoder, width: int, height: int) -> list[Layer]:
    layers: list[Layer] = []
    parts: list[memoryview] = []  # pixel data before the first fcTL is a stand-in for still viewers
    for kind, body in chunks:
        if kind == b"fcTL":
            if len(body) != 26:
                raise _corrupt("a frame's header has a wrong size")
            across, down, left, top, delay, rate, disposal, blend = struct.unpack(">4x4I2H2B", body)
            if not (0 < across <= width - left and 0 < down <= height - top) or disposal > 2:
                raise _corrupt("a frame's header is invalid")
            parts = []
            decode = partial(decoder, parts, across, down)
            layers.append(Layer(left, top, decode, bool(blend), _DISPOSALS[disposal], 1000 * delay / (rate or 100)))
        elif kind in (b"IDAT", b"fdAT"):
            parts.append(body if kind == b"IDAT" else body[4:])
    return layers


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    walk = read_chunks(data)
    kind, header = next(walk, (b"", memoryview(b"")))
    if kind != b"IHDR" or len(header) != 13:
        raise _corrupt("it does not start with a header")
    width, height = struct.unpack_from(">II", header)
    settings.admit(width, height)
    chunks = list(walk)
    kinds = [kind for kind, _ in chunks]
    if b"IDAT" not in kinds:
        raise ColorquantError("the PNG is truncated")
    if any(kind[:1].isupper() and kind not in (b"PLTE", b"IDAT") for kind in kinds):
        raise _corrupt("it has a critical chunk that is unknown or out of place")
    tags = dict(reversed(chunks[: kinds.index(b"IDAT")]))
    info = SourceInfo(format, read_metadata(chunks))
    decoder = _Decoder(header, tags, info, settings)
    if len(tags.get(b"acTL", b"")) != 8:
        return upright(Picture(decoder([body for kind, body in chunks if kind == b"IDAT"], width, height), info))
    count, loop = struct.unpack(">II", tags[b"acTL"])
    settings.admit(width, height, count)
    if not 0 < count == kinds.count(b"fcTL"):
        raise ColorquantError(f"the PNG is truncated or corrupt: it has {kinds.count(b'fcTL')} of {count} frames")
    return upright(played((height, width), _layers(chunks, decoder, width, height), loop, info))
