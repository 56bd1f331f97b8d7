"""Write PNG and APNG."""

import struct

import deflate
import numpy as np

from colorquant import threads
from colorquant.arrays import Bytes, PackedRGBA, is_opaque, unpacked, without_hidden_color
from colorquant.codecs.frames import EncodeSettings, IndexedFrames
from colorquant.codecs.marker import Checksum
from colorquant.codecs.patches import patches, with_transparent
from colorquant.codecs.png import container, zlib_stream
from colorquant.codecs.png.chunks import chunk, inflated
from colorquant.color.indices import expanded
from colorquant.kernels import png_filters

GRAY, RGB, INDEXED, GRAY_ALPHA, RGBA = 0, 2, 3, 4, 6
_NONE, _SUB, _UP, _PAETH, _ADAPTIVE = 0, 1, 2, 4, 5
_ICON_BYTES, _HUGE_BYTES = 1 << 16, 1 << 22
_TRIAL_STRIPS, _TRIAL_BYTES = 4, 1 << 13


def bit_depth(count: int) -> int:
    return next(depth for depth in (1, 2, 4, 8) if count <= 1 << depth)


def _filtered(rows: Bytes, kind: int, step: int) -> Bytes:
    out = np.empty((len(rows), rows.shape[1] + 1), np.uint8)
    png_filters.filter_rows(rows, kind, step, out)
    return out


def _best_filter(rows: Bytes, kinds: tuple[int, ...], step: int) -> int:
    """Try each on a few strips. Filters hide repeats that strips are too short to show, so they must win clearly."""
    height = max(4, _TRIAL_BYTES // rows.shape[1])
    starts = range(0, len(rows), max(height, -(-len(rows) // _TRIAL_STRIPS)))
    strips = np.concatenate([rows[start : start + height] for start in starts])
    sizes = [len(deflate.deflate_compress(_filtered(strips, kind, step).data, 4)) for kind in kinds]
    return min(zip([sizes[0] * 0.95, *sizes[1:]], kinds, strict=True))[1]


def _level(size: int, depth: int, settings: EncodeSettings, smooth: bool) -> int:
    """From level 10 libdeflate parses optimally, which takes up to ten times as long for some 5% fewer bytes.

    Flat graphics gain the most from it, and icons the least.
    """
    effort = settings.effort
    if effort.by_size and size <= _ICON_BYTES and not settings.compressed:
        return effort.quick_deflate + 1
    if smooth:
        return effort.quick_deflate
    if not (settings.compressed or settings.graphic or size <= _ICON_BYTES):
        # The bytes of a photo in many colors have few repeats for a longer search to find.
        return effort.quick_deflate - 2 if effort.by_size and depth == 8 else effort.quick_deflate
    if effort.by_size and settings.compressed and settings.graphic and size > _HUGE_BYTES:
        return effort.thorough_deflate - 1  # on so much flat area, nearly as small in a quarter of the time
    if effort.by_size and depth < 8:
        return effort.thorough_deflate + 1  # half the bytes or fewer leave time for one more level
    return effort.thorough_deflate


def _rows(samples: Bytes, depth: int) -> Bytes:
    rows = np.ascontiguousarray(samples).reshape(len(samples), -1)
    if depth >= 8:
        return rows
    narrow = np.empty((len(rows), (rows.shape[1] * depth + 7) // 8), np.uint8)
    png_filters.pack_bits(rows, depth, narrow)
    return narrow


def _pixel_data(samples: Bytes, depth: int, step: int, settings: EncodeSettings, smooth: bool = False) -> bytes:
    rows = _rows(samples, depth)
    kind = _NONE
    if smooth:
        kind = _best_filter(rows, (_NONE, _SUB, _UP, _PAETH, _ADAPTIVE), step)
    elif (
        settings.effort.try_filters
        and not settings.graphic
        and depth >= 4
        and rows.size > 2 * _TRIAL_STRIPS * _TRIAL_BYTES
    ):
        kind = _best_filter(rows, (_NONE, _UP if depth == 4 else _PAETH), step)
    return zlib_stream.compress(_filtered(rows, kind, step), _level(rows.size, depth, settings, smooth))


def smallest_pixel_data(samples: Bytes, depth: int, step: int, settings: EncodeSettings) -> bytes:
    """For samples of any kind, with the filter that suits them, at the thorough level."""
    rows = _rows(samples, depth)
    kinds = (_NONE, _best_filter(rows, (_SUB, _UP, _PAETH, _ADAPTIVE), step))
    filtered = min(
        (_filtered(rows, kind, step) for kind in kinds), key=lambda lines: len(zlib_stream.compress(lines, 4))
    )
    return zlib_stream.compress(filtered, _level(rows.size, depth, settings._replace(graphic=True), smooth=False))


def _palette_chunks(colors: PackedRGBA) -> list[bytes]:
    entries = unpacked(colors)
    transparency = entries[:, 3].tobytes().rstrip(b"\xff")
    return [
        chunk(b"PLTE", entries[:, :3].tobytes()),
        *([chunk(b"tRNS", transparency)] if transparency else []),
    ]


def _file(
    shape: tuple[int, ...],
    depth: int,
    kind: int,
    colors: PackedRGBA | None,
    body: list[bytes],
    checksum: Checksum,
    settings: EncodeSettings,
) -> bytes:
    background = settings.metadata.background
    if background and colors is not None:
        gaps = np.abs(unpacked(colors)[:, :3] - np.array(background)).sum(axis=1)
        if gaps.min() and len(colors) < 1 << depth:
            colors, gaps = (
                np.append(colors, np.uint32(int.from_bytes([*background, 255], "little"))),
                np.append(gaps, 0),
            )
        body = [chunk(b"bKGD", bytes([gaps.argmin()])), *body]
    elif background:
        levels = background if kind & RGB else [sum(background) // 3 >> (8 - depth)]
        body = [chunk(b"bKGD", struct.pack(f">{len(levels)}H", *levels)), *body]
    header = chunk(b"IHDR", struct.pack(">IIBB3x", shape[1], shape[0], depth, kind))
    metadata = settings.marked(checksum.value).without("samples")
    # A profile that is still there and does not suit the color type says sRGB.
    parts = (part for part in metadata.parts if _profile_space(part.data) != (b"GRAY" if kind & RGB else b"RGB "))
    picture = [header, *(() if colors is None else _palette_chunks(colors)), *body]
    return container.wrap(picture, metadata._replace(parts=tuple(parts)))


def _profile_space(stored: bytes) -> bytes:
    return inflated(stored[8:].partition(b"\0")[2][1:], 20)[16:] if stored[4:8] == b"iCCP" else b""


def _encode_still(indices: Bytes, colors: PackedRGBA, settings: EncodeSettings) -> bytes:
    depth, checksum = bit_depth(len(colors)), Checksum()
    checksum.add_indexed(indices, colors)
    body = [chunk(b"IDAT", _pixel_data(indices, depth, 1, settings))]
    return _file(indices.shape, depth, INDEXED, colors, body, checksum, settings)


def _is_gray(colors: PackedRGBA) -> bool:
    return not ((colors ^ colors >> 8) & 0xFFFF).any()


def encode_pixels(pixels: PackedRGBA, settings: EncodeSettings) -> bytes:
    """Without a palette, in the narrowest color type that loses nothing."""
    gray = not settings.metadata.profile and all(_is_gray(pixels[rows]) for rows in threads.bands(pixels.shape))
    translucent = not is_opaque(pixels)
    kind = (GRAY if gray else RGB) | (GRAY_ALPHA if translucent else 0)
    channels = {GRAY: np.s_[:1], GRAY_ALPHA: np.s_[::3], RGB: np.s_[:3], RGBA: np.s_[:]}[kind]
    samples, depth = unpacked(pixels)[..., channels], 8
    if kind == GRAY and not settings.gray:
        depth = next((bits for bits in (1, 2, 4) if not (samples % (255 // (2**bits - 1))).any()), 8)
        samples = samples >> np.uint8(8 - depth)
    checksum = Checksum()
    checksum.add(without_hidden_color(pixels) if translucent else pixels)
    data = _pixel_data(samples, depth, samples.shape[2], settings, smooth=True)
    return _file(pixels.shape, depth, kind, None, [chunk(b"IDAT", data)], checksum, settings)


def encode_indexed(indexed: IndexedFrames, settings: EncodeSettings) -> bytes:
    if indexed.timing is None:
        return _encode_still(next(indexed.frames()), indexed.colors, settings)

    from fractions import Fraction

    colors, checksum = with_transparent(indexed.colors), Checksum()
    depth = 8  # ffmpeg misplaces frames of fewer bits
    chunks = [chunk(b"acTL", struct.pack(">II", len(indexed.timing.durations), min(indexed.timing.loop, 2**31 - 1)))]
    shape: tuple[int, ...] = ()
    for number, (patch, duration) in enumerate(
        zip(patches(indexed, colors, checksum), indexed.timing.durations, strict=True)
    ):
        seconds = Fraction(min(duration / 1000, 65535)).limit_denominator(
            int(65535 / max(1, min(duration / 1000, 65535)))
        )
        place = (*patch.indices.shape[::-1], patch.left, patch.top)
        control = struct.pack(">5I2H2B", max(0, 2 * number - 1), *place, *seconds.as_integer_ratio(), 0, patch.blend)
        data = _pixel_data(patch.indices, depth, 1, settings)
        chunks += [
            chunk(b"fcTL", control),
            chunk(b"fdAT", (2 * number).to_bytes(4) + data) if number else chunk(b"IDAT", data),
        ]
        shape = shape or patch.indices.shape
    return _file(shape, depth, INDEXED, colors, chunks, checksum, settings)


def _encode_gray(pixels: PackedRGBA, settings: EncodeSettings) -> bytes:
    """Levels that were chosen as indices are, so that they repeat, which a filter is likely to hide."""
    checksum = Checksum()
    checksum.add(pixels)
    data = smallest_pixel_data(unpacked(pixels)[..., 0], 8, 1, settings)
    return _file(pixels.shape, 8, GRAY, None, [chunk(b"IDAT", data)], checksum, settings)


def encode_smallest(indexed: IndexedFrames, settings: EncodeSettings) -> bytes:
    """A palette takes up to 4 bytes a color, which a small or a gray picture can be better off without."""
    if settings.gray and not indexed.timing and _is_gray(indexed.colors) and is_opaque(indexed.colors):
        return _encode_gray(expanded(next(indexed.frames()), indexed.colors), settings)
    data = encode_indexed(indexed, settings)
    if indexed.timing or not (_is_gray(indexed.colors) or len(data) < 12 * len(indexed.colors) + 200):
        return data
    return min(data, encode_pixels(expanded(next(indexed.frames()), indexed.colors), settings), key=len)
