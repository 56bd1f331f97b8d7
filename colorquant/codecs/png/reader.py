"""Decode PNG and APNG.

Pillow is passed over for this one format. It misreads the tRNS key of 2-bit and 16-bit files, drops the
low byte of 16-bit color and blends APNG frames wrongly, and libdeflate is about twice as fast.
"""

import struct
from functools import partial

import numpy as np

from colorquant.arrays import OPAQUE, Array, Bytes, PackedRGBA
from colorquant.codecs.formats import Format
from colorquant.codecs.layers import Disposal, Layer, played
from colorquant.codecs.png.chunks import Chunk, corrupt, inflated, read_chunks
from colorquant.codecs.png.container import metadata_of
from colorquant.codecs.png.samples import Layout
from colorquant.codecs.rgba import Assembler, upright
from colorquant.codecs.source import DecodeSettings, Picture, Source, SourceInfo
from colorquant.color import profiles
from colorquant.color.indices import expanded
from colorquant.errors import ColorquantError, Unsupported

_MAX_PROFILE = 4_000_000
_VIDEO_GAMMA = 1 / 2.4  # of a display by ITU-R BT.1886, which Chromium takes a PNG with the curve of video to mean
_UNCOUNTED = 0xFFFFFFFF  # the frame count that ffmpeg leaves when it writes to a pipe
_DISPOSALS: dict[int, Disposal] = {0: "keep", 1: "clear", 2: "restore"}


class _Decoder:
    """Decodes the pixel data of one file: its picture, or any of its frames."""

    def __init__(
        self, header: memoryview, tags: dict[bytes, memoryview], info: SourceInfo, settings: DecodeSettings
    ) -> None:
        self._layout = depth, kind, channels, _ = Layout.of(header)
        self._info = info
        self._assemble = Assembler(info, settings, _profile(tags), "RGB" if kind & 2 else "L")
        transparency = tags.get(b"tRNS", memoryview(b""))
        self._key = None
        if kind in (0, 2) and len(transparency) == 2 * channels:
            self._key = np.frombuffer(transparency, ">u2") & (2**depth - 1)
        info.deep, info.gray = depth == 16, kind == 0 and self._key is None
        self._table = None
        if kind == 3:
            colors = self._assemble.table(palette_entries(tags.get(b"PLTE"), transparency))
            self._table = np.concatenate([colors, np.full(256 - len(colors), OPAQUE)])  # black, by the specification
        elif info.gray and depth <= 8:
            grays = np.linspace(0, 255, 2**depth, dtype=np.uint8)[None, :, None]
            self._table = self._assemble(1, 2**depth, lambda _: grays)[0]

    def __call__(self, parts: list[memoryview], width: int, height: int, still: bool = False) -> PackedRGBA:
        samples = self._layout.samples(parts, width, height)
        if self._table is None:
            assemble = self._assemble.still if still else self._assemble
            return assemble(height, width, lambda rows: self._keyed(samples[rows]))
        if still and self._info.table is not None and samples.max() < len(self._info.table):
            self._info.indices = samples[..., 0]
        return expanded(samples[..., 0], self._table)

    def _keyed(self, samples: Array) -> Array:
        if self._key is None:
            return samples
        top = 2**self._layout.depth - 1
        keyed: Array = np.dstack([samples, ((samples != self._key).any(axis=2) * top).astype(samples.dtype)])
        return keyed * (255 // top) if top < 255 else keyed


def palette_entries(colors: memoryview | None, transparency: memoryview) -> Bytes:
    if not colors or len(colors) % 3 or len(colors) > 768:
        raise corrupt("its palette is missing or has a wrong size")
    entries = np.full((len(colors) // 3, 4), 255, np.uint8)
    entries[:, :3] = np.frombuffer(colors, np.uint8).reshape(-1, 3)
    entries[: len(transparency), 3] = np.frombuffer(transparency, np.uint8)[: len(entries)]
    return entries


def _profile(tags: dict[bytes, memoryview]) -> bytes | None:
    """The color chunks, in the specification's order of precedence."""
    if len(code_points := tags.get(b"cICP", b"")) == 4:
        primaries_code, transfer, matrix, full_range = code_points
        profiles.refuse_hdr(transfer)
        if profiles.UNSPECIFIED not in (primaries_code, transfer):
            if matrix or not full_range:
                raise Unsupported("a PNG with the narrow range of video (cICP) is not supported; export it as sRGB")
            return profiles.from_code_points(primaries_code, transfer, video_gamma=_VIDEO_GAMMA)
    if b"iCCP" in tags:
        return inflated(bytes(tags[b"iCCP"]).partition(b"\0")[2][1:], _MAX_PROFILE) or profiles.BROKEN
    if b"sRGB" in tags:
        return None
    gamma, primaries = tags.get(b"gAMA", b""), tags.get(b"cHRM", b"")
    return profiles.from_numbers(
        int.from_bytes(gamma) / 1e5 if len(gamma) == 4 else None,
        [value / 1e5 for value in struct.unpack(">8I", primaries)] if len(primaries) == 32 else None,
    )


def _background(tags: dict[bytes, memoryview], depth: int) -> tuple[int, ...]:
    color = bytes(tags.get(b"bKGD", b""))
    if len(color) == 1:
        return tuple(entry) if len(entry := tags.get(b"PLTE", b"")[3 * color[0] : 3 * color[0] + 3]) == 3 else ()
    levels, top = struct.unpack(">3H", (color * 3)[:6]) if len(color) in (2, 6) else (), max(2**depth - 1, 1)
    return tuple(min(level, top) * 255 // top for level in levels)


def _layers(chunks: list[Chunk], decoder: _Decoder, width: int, height: int) -> list[Layer]:
    layers: list[Layer] = []
    parts: list[memoryview] = []  # pixel data before the first fcTL is a stand-in for still viewers
    for kind, body in chunks:
        if kind == b"fcTL":
            if len(body) != 26:
                raise corrupt("a frame's header has a wrong size")
            across, down, left, top, delay, rate, disposal, blend = struct.unpack(">4x4I2H2B", body)
            if not (0 < across <= width - left and 0 < down <= height - top) or disposal > 2:
                raise corrupt("a frame's header is invalid")
            parts = []
            decode = partial(decoder, parts, across, down)
            layers.append(Layer(left, top, decode, bool(blend), _DISPOSALS[disposal], 1000 * delay / (rate or 100)))
        elif kind in (b"IDAT", b"fdAT"):
            parts.append(body if kind == b"IDAT" else body[4:])
    return layers


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    kind, header = next(read_chunks(data), (b"", memoryview(b"")))
    if kind == b"CgBI":
        raise Unsupported("this is Apple's CgBI variant of PNG, as Xcode writes it; use the file that it was made from")
    if kind != b"IHDR" or len(header) != 13:
        raise corrupt("it does not start with a header")
    width, height = struct.unpack_from(">II", header)
    settings.admit(width, height)
    chunks = list(read_chunks(data))
    kinds = [kind for kind, _ in chunks]
    if b"IDAT" not in kinds:
        raise ColorquantError("the PNG is truncated")
    if any(kind[:1].isupper() and kind not in (b"PLTE", b"IDAT") for kind in kinds[1:]):
        raise Unsupported("this PNG has a critical chunk that is unknown or out of place")
    tags = dict(reversed(chunks[: kinds.index(b"IDAT")]))
    stored = metadata_of(data)._replace(background=_background(tags, header[8]))
    info = SourceInfo(format, stored)
    decoder = _Decoder(header, tags, info, settings)
    if tags.keys() & {b"cICP", b"iCCP", b"sRGB", b"gAMA", b"cHRM"} == {b"gAMA", b"cHRM"}:
        # Most writers mean sRGB by these two, but Chromium takes them at their word, so they are always carried.
        info.metadata = info.metadata._replace(plain_srgb=False)
    info.stored = stored._replace(plain_srgb=info.metadata.plain_srgb and not info.profile)
    if len(tags.get(b"acTL", b"")) != 8:
        parts = [body for kind, body in chunks if kind == b"IDAT"]
        return upright(Picture(decoder(parts, width, height, still=True), info))
    count, loop = struct.unpack(">II", tags[b"acTL"])
    if count == _UNCOUNTED:
        count = kinds.count(b"fcTL")
    settings.admit(width, height, count)
    if b"fcTL" not in tags:
        info.leave_out("a separate picture for viewers without animation")
    if not 0 < count == kinds.count(b"fcTL"):
        raise ColorquantError(f"the PNG is truncated or corrupt: it has {kinds.count(b'fcTL')} of {count} frames")
    return upright(played((height, width), _layers(chunks, decoder, width, height), loop, info))
