"""Write lossless WebP. Pillow's libwebp codes each picture; the container is made here, so that frames stream."""

import io
import struct
from collections.abc import Iterator

import numpy as np

from colorquant.arrays import Words, alphas
from colorquant.errors import ColorquantError
from colorquant.formats.marker import Checksum
from colorquant.formats.patches import patches, with_clear
from colorquant.formats.reel import Reel, Wrapping
from colorquant.formats.rgba import expanded

MAX_SIDE = 16383
MARKER_CHUNK = b"cqnt"
_SETTINGS = {
    "fast": (1, 20),
    "normal": (3, 60),
    "best": (5, 90),
}  # libwebp's method, and its effort ("quality")
_ANIMATION, _XMP, _EXIF, _ALPHA = 2, 4, 8, 16


def read_chunks(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    at = 12
    while at + 8 <= len(data):
        kind, size = struct.unpack_from("<4sI", data, at)
        yield kind, data[at + 8 : at + 8 + size]
        at += 8 + size + size % 2


def _chunk(kind: bytes, body: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(body)) + body + bytes(len(body) % 2)


def _triples(*values: int) -> bytes:
    return b"".join(min(value, 2**24 - 1).to_bytes(3, "little") for value in values)


def _bitstream(pixels: Words, effort: str) -> bytes:
    from PIL import Image

    if max(pixels.shape) > MAX_SIDE:
        raise ColorquantError(f"WebP holds at most {MAX_SIDE:,} pixels a side; use PNG")
    method, quality = _SETTINGS[effort]
    file = io.BytesIO()
    image = Image.frombuffer("RGBA", pixels.shape[::-1], pixels, "raw", "RGBA", 0, 1)
    # Without `exact`, libwebp gives clear pixels colors of its own choice, which can overflow the palette.
    image.save(file, "WEBP", lossless=True, exact=True, method=method, quality=quality)
    return _chunk(b"VP8L", dict(read_chunks(file.getvalue()))[b"VP8L"])


def _file(shape: tuple[int, ...], flags: int, chunks: list[bytes], checksum: Checksum, wrapping: Wrapping) -> bytes:
    for flag, kind, body in (
        (_EXIF, b"EXIF", wrapping.metadata.as_exif()),
        (_XMP, b"XMP ", wrapping.metadata.xmp),
    ):
        if body:
            flags |= flag
            chunks.append(_chunk(kind, body))
    header = _chunk(b"VP8X", struct.pack("<I", flags) + _triples(shape[1] - 1, shape[0] - 1))
    return _chunk(b"RIFF", b"".join([b"WEBP", header, *chunks, _chunk(MARKER_CHUNK, checksum.marker(wrapping))]))


def encode_pixels(pixels: Words, wrapping: Wrapping) -> bytes:
    checksum = Checksum()
    checksum.add(pixels)
    flags = _ALPHA if pixels.min() < 255 << 24 else 0
    return _file(pixels.shape, flags, [_bitstream(pixels, wrapping.effort)], checksum, wrapping)


def encode(reel: Reel, wrapping: Wrapping) -> bytes:
    colors = reel.colors * (alphas(reel.colors) > 0)
    if reel.timing is None:
        return encode_pixels(expanded(next(reel.frames()), colors), wrapping)
    colors, checksum = with_clear(colors), Checksum()
    durations = np.diff(np.rint(np.cumsum(reel.timing.durations)), prepend=0).astype(int).tolist()  # with no drift
    chunks = [_chunk(b"ANIM", struct.pack("<IH", 0, min(reel.timing.loop, 65535)))]
    shape: tuple[int, ...] = ()
    for patch, duration in zip(patches(reel, colors, checksum, for_webp=True), durations, strict=True):
        height, width = patch.indices.shape
        place = _triples(patch.left // 2, patch.top // 2, width - 1, height - 1, duration)
        picture = _bitstream(expanded(patch.indices, colors), wrapping.effort)
        chunks.append(_chunk(b"ANMF", place + bytes([2 * (not patch.blend) + patch.dispose]) + picture))
        shape = shape or (height, width)
    return _file(shape, _ANIMATION | (_ALPHA if alphas(colors).min() < 255 else 0), chunks, checksum, wrapping)
