"""Write WebP. Pillow's libwebp codes each picture; the container is made here, so that frames stream."""

import io
import struct
import zlib
from functools import partial

import numpy as np

from colorquant.arrays import PackedRGBA, is_opaque, without_hidden_color
from colorquant.codecs import pillow
from colorquant.codecs.formats import WEBP
from colorquant.codecs.frames import EncodeSettings, IndexedFrames
from colorquant.codecs.lossy import LossyCoder
from colorquant.codecs.marker import Checksum
from colorquant.codecs.patches import patches, with_transparent
from colorquant.codecs.source import SourceInfo
from colorquant.codecs.webp.container import ALPHA, ANIMATION, canvas, chunk, picture_of, triples, wrap
from colorquant.codecs.webp.precorrection import precorrected
from colorquant.color.indices import expanded

_WORST = 104  # the setting for a quality of 0
# Method 6 gives the same score in 3% fewer bytes. It takes 2.5 times as long, and far longer with alpha.
_DRAFT_METHOD, _BEST_METHOD, _LARGE_LOSSY_PIXELS = 4, 6, 5_000_000
_LARGE_PIXELS, _LARGE_METHOD = 1 << 22, 2  # past this, higher methods take three times as long for 3% of the bytes


def lossy_coders(info: SourceInfo) -> list[LossyCoder]:
    coder = LossyCoder(partial(_encode_lossy, _BEST_METHOD), _WORST - 100, 12, _WORST, power=0.55, prepare=precorrected)
    return [coder._replace(draft=partial(_encode_lossy, _DRAFT_METHOD), draft_factor=1.01)]


def _encode_lossy(method: int, pixels: PackedRGBA, setting: float, settings: EncodeSettings) -> bytes:
    """Alpha stays exact."""
    WEBP.check_size(pixels.shape)
    file, effort = io.BytesIO(), settings.effort
    is_slow = effort.by_size and (pixels.size > _LARGE_LOSSY_PIXELS or not is_opaque(pixels))
    method = min(method, _DRAFT_METHOD if is_slow else effort.lossy_webp_method)
    pillow.image_of(pixels).save(file, "WEBP", quality=_WORST - setting, method=method)
    picture = picture_of(file.getvalue())
    return _still(pixels, picture, zlib.crc32(b"".join(picture)), settings)


def _still(pixels: PackedRGBA, picture: list[bytes], checksum: int, settings: EncodeSettings) -> bytes:
    return wrap(canvas(pixels.shape, 0 if is_opaque(pixels) else ALPHA), picture, settings.marked(checksum))


def _bitstream(pixels: PackedRGBA, settings: EncodeSettings) -> bytes:
    WEBP.check_size(pixels.shape)
    file = io.BytesIO()
    image, effort = pillow.image_of(pixels, "RGBA"), settings.effort
    search = effort.webp_effort if settings.graphic else effort.photo_webp_effort
    large = effort.by_size and not settings.graphic and pixels.size > _LARGE_PIXELS
    method = _LARGE_METHOD if large else effort.webp_method
    # Without `exact`, libwebp gives transparent pixels colors of its own choice, which can overflow the palette.
    image.save(file, "WEBP", lossless=True, exact=True, method=method, quality=search)
    return picture_of(file.getvalue())[0]


def encode_pixels(pixels: PackedRGBA, settings: EncodeSettings) -> bytes:
    checksum = Checksum()
    checksum.add(without_hidden_color(pixels))
    return _still(pixels, [_bitstream(pixels, settings)], checksum.value, settings)


def encode_indexed(indexed: IndexedFrames, settings: EncodeSettings) -> bytes:
    colors = without_hidden_color(indexed.colors)
    if indexed.timing is None:
        return encode_pixels(expanded(next(indexed.frames()), colors), settings)
    colors, checksum = with_transparent(colors), Checksum()
    durations = np.diff(np.rint(np.cumsum(indexed.timing.durations)), prepend=0).astype(int).tolist()  # with no drift
    chunks = [chunk(b"ANIM", struct.pack("<IH", 0, min(indexed.timing.loop, 65535)))]
    shape: tuple[int, ...] = ()
    for patch, duration in zip(patches(indexed, colors, checksum, for_webp=True), durations, strict=True):
        height, width = patch.indices.shape
        place = triples(patch.left // 2, patch.top // 2, width - 1, height - 1, duration)
        picture = _bitstream(expanded(patch.indices, colors), settings)
        chunks.append(chunk(b"ANMF", place + bytes([2 * (not patch.blend) + patch.dispose]) + picture))
        shape = shape or (height, width)
    return wrap(canvas(shape, ANIMATION | (0 if is_opaque(colors) else ALPHA)), chunks, settings.marked(checksum.value))
