"""Write lossless WebP. Pillow's libwebp codes each picture; the container is made here, so that frames stream."""

import io
import struct
from collections.abc import Iterator

import numpy as np

from colorquant.arrays import PackedRGBA, is_opaque, without_hidden_color
from colorquant.codecs.formats import WEBP
from colorquant.codecs.frames import CoderEffort, EncodeSettings, IndexedFrames
from colorquant.codecs.marker import Checksum
from colorquant.codecs.patches import patches, with_transparent
from colorquant.color.indices import expanded

_MARKER_CHUNK = b"cqnt"
_ANIMATION, _XMP, _EXIF, _ALPHA = 2, 4, 8, 16


def read_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 12
    while at + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, at)
        yield kind, data[at + 8 : at + 8 + size]
        at += 8 + size + size % 2


def is_animated(head: bytes) -> bool:
    return head[12:16] == b"VP8X" and bool(int.from_bytes(head[20:21]) & _ANIMATION)


def marker_payloads(data: bytes) -> Iterator[bytes]:
    return (body for kind, body in read_chunks(data) if kind == _MARKER_CHUNK)


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(body)) + body + bytes(len(body) % 2)


def _triples(*values: int) -> bytes:
    return b"".join(min(value, 2**24 - 1).to_bytes(3, "little") for value in values)


def _bitstream(pixels: PackedRGBA, effort: CoderEffort) -> bytes:
    from PIL import Image

    WEBP.check_size(pixels.shape)
    file = io.BytesIO()
    image = Image.frombuffer("RGBA", pixels.shape[::-1], pixels, "raw", "RGBA", 0, 1)
    # Without `exact`, libwebp gives transparent pixels colors of its own choice, which can overflow the palette.
    image.save(file, "WEBP", lossless=True, exact=True, method=effort.webp_method, quality=effort.webp_effort)
    return _chunk(b"VP8L", dict(read_chunks(file.getvalue()))[b"VP8L"])


def _file(
    shape: tuple[int, ...], flags: int, chunks: list[bytes], checksum: Checksum, settings: EncodeSettings
) -> bytes:
    for flag, kind, body in (
        (_EXIF, b"EXIF", settings.metadata.as_exif()),
        (_XMP, b"XMP ", settings.metadata.xmp),
    ):
        if body:
            flags |= flag
            chunks.append(_chunk(kind, body))
    header = _chunk(b"VP8X", struct.pack("<I", flags) + _triples(shape[1] - 1, shape[0] - 1))
    return _chunk(b"RIFF", b"".join([b"WEBP", header, *chunks, _chunk(_MARKER_CHUNK, checksum.marker(settings))]))


def encode_pixels(pixels: PackedRGBA, settings: EncodeSettings) -> bytes:
    checksum = Checksum()
    checksum.add(pixels)
    flags = 0 if is_opaque(pixels) else _ALPHA
    return _file(pixels.shape, flags, [_bitstream(pixels, settings.effort)], checksum, settings)


def encode_indexed(indexed: IndexedFrames, settings: EncodeSettings) -> bytes:
    colors = without_hidden_color(indexed.colors)
    if indexed.timing is None:
        return encode_pixels(expanded(next(indexed.frames()), colors), settings)
    colors, checksum = with_transparent(colors), Checksum()
    durations = np.diff(np.rint(np.cumsum(indexed.timing.durations)), prepend=0).astype(int).tolist()  # with no drift
    chunks = [_chunk(b"ANIM", struct.pack("<IH", 0, min(indexed.timing.loop, 65535)))]
    shape: tuple[int, ...] = ()
    for patch, duration in zip(patches(indexed, colors, checksum, for_webp=True), durations, strict=True):
        height, width = patch.indices.shape
        place = _triples(patch.left // 2, patch.top // 2, width - 1, height - 1, duration)
        picture = _bitstream(expanded(patch.indices, colors), settings.effort)
        chunks.append(_chunk(b"ANMF", place + bytes([2 * (not patch.blend) + patch.dispose]) + picture))
        shape = shape or (height, width)
    return _file(shape, _ANIMATION | (0 if is_opaque(colors) else _ALPHA), chunks, checksum, settings)
