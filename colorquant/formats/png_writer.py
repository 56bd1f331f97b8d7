"""Write PNG and APNG."""

import struct

import deflate
import numpy as np

from colorquant import threads
from colorquant.arrays import Bytes, Words, unpacked
from colorquant.formats import zlib_stream
from colorquant.formats.marker import Checksum
from colorquant.formats.patches import patches, with_clear
from colorquant.formats.png_chunks import SIGNATURE, chunk, metadata_chunks
from colorquant.formats.reel import Reel
from colorquant.formats.reel import Wrapping as Wrapping
from colorquant.kernels import filters

GRAY, RGB, INDEXED, GRAY_ALPHA, RGBA = 0, 2, 3, 4, 6
_NONE, _SUB, _UP, _PAETH, _ADAPTIVE = 0, 1, 2, 4, 5
# From level 10 libdeflate parses optimally, which takes up to ten times as long for some 5% fewer bytes.
# Flat graphics gain the most from it, and small pictures hardly notice the time.
_LEVELS = {"fast": (6, 7), "normal": (7, 10), "best": (10, 12)}
_SMALL_BYTES, _HUGE_BYTES = 1 << 14, 1 << 24
_TRIAL_STRIPS, _TRIAL_BYTES = 4, 1 << 13


def bit_depth(count: int) -> int:
    return next(depth for depth in (1, 2, 4, 8) if count <= 1 << depth)


def _filtered(rows: Bytes, kind: int, step: int) -> Bytes:
    out = np.empty((len(rows), rows.shape[1] + 1), np.uint8)
    filters.filter_rows(rows, kind, step, out)
    return out


def _best_filter(rows: Bytes, kinds: tuple[int, ...], step: int) -> int:
    """Try each on a few strips. Filters hide repeats that strips are too short to show, so they must win clearly."""
    height = max(4, _TRIAL_BYTES // rows.shape[1])
    starts = range(0, len(rows), max(height, -(-len(rows) // _TRIAL_STRIPS)))
    strips = np.concatenate([rows[start : start + height] for start in starts])
    sizes = [len(deflate.deflate_compress(_filtered(strips, kind, step).data, 4)) for kind in kinds]
    return min(zip([sizes[0] * 0.95, *sizes[1:]], kinds, strict=True))[1]


def _level(size: int, depth: int, wrapping: Wrapping, smooth: bool) -> int:
    quick, thorough = _LEVELS[wrapping.effort]
    if smooth or not (wrapping.compressed or wrapping.flat or size <= _SMALL_BYTES):
        return quick
    if wrapping.effort != "normal":
        return thorough
    if wrapping.compressed and wrapping.flat and size > _HUGE_BYTES:
        return 9  # on so much flat area, nearly as small in a fifth of the time
    return thorough + 1 if depth < 8 else thorough  # half the bytes or fewer leave time for one more level


def _pixel_data(samples: Bytes, depth: int, step: int, wrapping: Wrapping, smooth: bool = False) -> bytes:
    rows = np.ascontiguousarray(samples).reshape(len(samples), -1)
    if depth < 8:
        narrow = np.empty((len(rows), (rows.shape[1] * depth + 7) // 8), np.uint8)
        filters.pack_bits(rows, depth, narrow)
        rows = narrow
    kind = _NONE
    if smooth:
        kind = _best_filter(rows, (_NONE, _SUB, _UP, _PAETH, _ADAPTIVE), step)
    elif (
        wrapping.effort != "fast" and not wrapping.flat and depth >= 4 and rows.size > 2 * _TRIAL_STRIPS * _TRIAL_BYTES
    ):
        kind = _best_filter(rows, (_NONE, _UP if depth == 4 else _PAETH), step)
    return zlib_stream.compress(_filtered(rows, kind, step), _level(rows.size, depth, wrapping, smooth))


def _palette_chunks(colors: Words) -> list[bytes]:
    entries = unpacked(colors)
    transparency = entries[:, 3].tobytes().rstrip(b"\xff")
    return [
        chunk(b"PLTE", entries[:, :3].tobytes()),
        *([chunk(b"tRNS", transparency)] if transparency else []),
    ]


def _file(
    shape: tuple[int, ...], depth: int, kind: int, chunks: list[bytes], checksum: Checksum, wrapping: Wrapping
) -> bytes:
    header = chunk(b"IHDR", struct.pack(">IIBB3x", shape[1], shape[0], depth, kind))
    marker = chunk(b"tEXt", checksum.marker(wrapping, b"\0"))
    return b"".join([SIGNATURE, header, marker, *metadata_chunks(wrapping.metadata), *chunks, chunk(b"IEND")])


def encode_indexed(indices: Bytes, colors: Words, wrapping: Wrapping) -> bytes:
    """Entry i of the file's palette is `colors[i]`."""
    depth, checksum = bit_depth(len(colors)), Checksum()
    checksum.add_indexed(indices, colors)
    chunks = [*_palette_chunks(colors), chunk(b"IDAT", _pixel_data(indices, depth, 1, wrapping))]
    return _file(indices.shape, depth, INDEXED, chunks, checksum, wrapping)


def is_gray(colors: Words) -> bool:
    return not ((colors ^ colors >> 8) & 0xFFFF).any()


def encode_pixels(pixels: Words, wrapping: Wrapping) -> bytes:
    """Without a palette, in the narrowest color type that loses nothing."""
    gray = all(is_gray(pixels[rows]) for rows in threads.bands(pixels.shape))
    translucent = bool(pixels.min() < 255 << 24)
    kind = (GRAY if gray else RGB) | (GRAY_ALPHA if translucent else 0)
    channels = {GRAY: np.s_[:1], GRAY_ALPHA: np.s_[::3], RGB: np.s_[:3], RGBA: np.s_[:]}[kind]
    samples, depth = unpacked(pixels)[..., channels], 8
    if kind == GRAY:
        depth = next((bits for bits in (1, 2, 4) if not (samples % (255 // (2**bits - 1))).any()), 8)
        samples = samples >> np.uint8(8 - depth)
    checksum = Checksum()
    checksum.add(pixels)
    data = _pixel_data(samples, depth, samples.shape[2], wrapping, smooth=True)
    return _file(pixels.shape, depth, kind, [chunk(b"IDAT", data)], checksum, wrapping)


def encode(reel: Reel, wrapping: Wrapping) -> bytes:
    if reel.timing is None:
        return encode_indexed(next(reel.frames()), reel.colors, wrapping)

    from fractions import Fraction

    colors, checksum = with_clear(reel.colors), Checksum()
    depth = 8  # ffmpeg misplaces frames of fewer bits
    chunks = [chunk(b"acTL", struct.pack(">II", len(reel.timing.durations), min(reel.timing.loop, 2**31 - 1)))]
    chunks += _palette_chunks(colors)
    shape: tuple[int, ...] = ()
    for number, (patch, duration) in enumerate(
        zip(patches(reel, colors, checksum), reel.timing.durations, strict=True)
    ):
        seconds = Fraction(min(duration / 1000, 65535)).limit_denominator(
            int(65535 / max(1, min(duration / 1000, 65535)))
        )
        place = (*patch.indices.shape[::-1], patch.left, patch.top)
        control = struct.pack(">5I2H2B", max(0, 2 * number - 1), *place, *seconds.as_integer_ratio(), 0, patch.blend)
        data = _pixel_data(patch.indices, depth, 1, wrapping)
        chunks += [
            chunk(b"fcTL", control),
            chunk(b"fdAT", (2 * number).to_bytes(4) + data) if number else chunk(b"IDAT", data),
        ]
        shape = shape or patch.indices.shape
    return _file(shape, depth, INDEXED, chunks, checksum, wrapping)
