"""Write PNG and APNG."""

import struct
from collections.abc import Iterable

import numpy as np

from colorquant.arrays import PackedRGBA, is_gray, is_opaque, unpacked, without_hidden_color
from colorquant.codecs.frames import EncodeSettings, IndexedFrames
from colorquant.codecs.marker import Checksum
from colorquant.codecs.metadata import Metadata, Part
from colorquant.codecs.patches import patches, with_transparent
from colorquant.codecs.png import container, lossless, zlib_stream
from colorquant.codecs.png.chunks import chunk, inflated
from colorquant.codecs.png.lossless import GRAY_ALPHA, INDEXED, NO_FILTER, PAETH, RGB, UP, Form
from colorquant.color.indices import expanded

_ICON_BYTES, _HUGE_BYTES = 1 << 16, 1 << 22


def _level(size: int, depth: int, settings: EncodeSettings) -> int:
    """From level 10 libdeflate parses optimally, which takes up to ten times as long for some 5% fewer bytes.

    Flat graphics gain the most from it, and icons the least.
    """
    effort = settings.effort
    if effort.by_size and size <= _ICON_BYTES and not effort.thorough:
        return effort.quick_deflate + 1
    if not (effort.thorough or settings.graphic or size <= _ICON_BYTES):
        # The bytes of a photo in many colors have few repeats for a longer search to find.
        return effort.quick_deflate - 2 if effort.by_size and depth == 8 else effort.quick_deflate
    if effort.by_size and effort.thorough and settings.graphic and size > _HUGE_BYTES:
        return effort.thorough_deflate - 1  # on so much flat area, nearly as small in a quarter of the time
    if effort.by_size and depth < 8:
        return effort.thorough_deflate + 1  # half the bytes or fewer leave time for one more level
    return effort.thorough_deflate


def _pixel_data(form: Form, settings: EncodeSettings) -> bytes:
    """Of indices. Only those of a large photo can gain from a filter."""
    size, filter = form.samples.size * form.depth // 8, NO_FILTER
    if settings.effort.try_filters and not settings.graphic and form.depth >= 4 and size > _ICON_BYTES:
        trial = lossless.THOROUGH if size > _HUGE_BYTES else lossless.QUICK
        filter = lossless.best_trial([(form, NO_FILTER), (form, UP if form.depth == 4 else PAETH)], trial)[1]
    return zlib_stream.compress(form.filtered(filter), _level(size, form.depth, settings))


def file_of(form: Form, body: list[bytes], metadata: Metadata) -> bytes:
    """With what the source said of its samples restated for this form."""
    table, background = form.table, metadata.background
    if background and table is not None:
        gaps = np.abs(unpacked(table)[:, :3] - np.array(background)).sum(axis=1)
        if gaps.min() and len(table) < 1 << form.depth:
            table, gaps = np.append(table, np.uint32(int.from_bytes([*background, 255], "little"))), np.append(gaps, 0)
        body = [chunk(b"bKGD", bytes([gaps.argmin()])), *body]
    elif background:
        levels = background if form.kind & RGB else [sum(background) // 3 >> (8 - form.depth)]
        body = [chunk(b"bKGD", struct.pack(f">{len(levels)}H", *levels)), *body]
    picture = [chunk(b"IHDR", struct.pack(">IIBB3x", *form.samples.shape[1::-1], form.depth, form.kind))]
    if table is not None:
        picture += lossless.table_chunks(table)
    parts = [_significant_bits(part.data[8:-4], form) for part in metadata.parts if part.data[4:8] == b"sBIT"]
    # A profile that is still there and does not suit the color type says sRGB.
    unsuited = b"GRAY" if form.kind & RGB else b"RGB "
    parts += [part for part in metadata.without("samples").parts if _profile_space(part.data) != unsuited]
    return container.wrap([*picture, *body], metadata._replace(parts=tuple(parts)))


def _significant_bits(stated: bytes, form: Form) -> Part:
    color, alpha = stated[:3] if len(stated) > 2 else stated[:1] * 3, stated[-1:] if len(stated) in (2, 4) else b"\x08"
    bits = (color if form.kind & RGB else color[:1]) + (alpha if form.kind & GRAY_ALPHA else b"")
    return Part("samples", chunk(b"sBIT", bytes(min(bit, 8 if form.kind == INDEXED else form.depth) for bit in bits)))


def _profile_space(stored: bytes) -> bytes:
    return inflated(stored[8:].partition(b"\0")[2][1:], 20)[16:] if stored[4:8] == b"iCCP" else b""


def may_be_gray(metadata: Metadata) -> bool:
    """An RGB profile needs a color type with three channels."""
    return not metadata.profile and b"RGB " not in map(_profile_space, metadata.stored("color"))


def _smallest_file(forms: Iterable[Form], pixels: PackedRGBA, settings: EncodeSettings) -> bytes:
    checksum = Checksum()
    checksum.add(pixels if is_opaque(pixels) else without_hidden_color(pixels))
    form, data = lossless.smallest(forms, settings.effort)
    return file_of(form, [chunk(b"IDAT", data)], settings.marked(checksum.value))


def encode_pixels(pixels: PackedRGBA, settings: EncodeSettings) -> bytes:
    """In whichever form is smallest and loses nothing, unless it is to stay gray."""
    if settings.gray and is_gray(pixels):
        return _smallest_file([lossless.true_color_form(pixels, gray=True)], pixels, settings)
    return _smallest_file(lossless.forms_of(pixels, may_be_gray(settings.metadata)), pixels, settings)


def encode_indexed(indexed: IndexedFrames, settings: EncodeSettings) -> bytes:
    checksum = Checksum()
    if indexed.timing is None:
        form = lossless.indexed_form(indices := next(indexed.frames()), indexed.colors)
        checksum.add_indexed(indices, indexed.colors)
        return file_of(form, [chunk(b"IDAT", _pixel_data(form, settings))], settings.marked(checksum.value))

    from fractions import Fraction

    colors, first = with_transparent(indexed.colors), None
    chunks = [chunk(b"acTL", struct.pack(">II", len(indexed.timing.durations), min(indexed.timing.loop, 2**31 - 1)))]
    for number, (patch, duration) in enumerate(
        zip(patches(indexed, colors, checksum), indexed.timing.durations, strict=True)
    ):
        seconds = Fraction(min(duration / 1000, 65535)).limit_denominator(
            int(65535 / max(1, min(duration / 1000, 65535)))
        )
        place = (*patch.indices.shape[::-1], patch.left, patch.top)
        control = struct.pack(">5I2H2B", max(0, 2 * number - 1), *place, *seconds.as_integer_ratio(), 0, patch.blend)
        form = Form(INDEXED, 8, patch.indices[..., None], colors)  # ffmpeg misplaces frames of fewer bits
        first, data = first or form, _pixel_data(form, settings)
        chunks += [
            chunk(b"fcTL", control),
            chunk(b"fdAT", (2 * number).to_bytes(4) + data) if number else chunk(b"IDAT", data),
        ]
    assert first
    return file_of(first, chunks, settings.marked(checksum.value))


def encode_smallest(indexed: IndexedFrames, settings: EncodeSettings) -> bytes:
    """A palette takes up to 4 bytes a color, which a small or a gray picture can be better off without."""
    if indexed.timing:
        return encode_indexed(indexed, settings)
    indices, gray = next(indexed.frames()), is_gray(indexed.colors) and may_be_gray(settings.metadata)
    data = None if gray and settings.gray else encode_indexed(indexed, settings)
    if data and not (gray or len(data) < 12 * len(indexed.colors) + 200):
        return data
    form = lossless.true_color_form(pixels := expanded(indices, indexed.colors), gray)
    if data and lossless.best_trial([(form, NO_FILTER), (form, PAETH)], lossless.QUICK)[2] > len(data):
        return data
    return min(filter(None, (data, _smallest_file([form], pixels, settings))), key=len)
