"""Write PNG and APNG."""

import math
import struct
from collections.abc import Iterable

import numpy as np

from colorquant.arrays import PackedRGBA, is_gray, is_opaque, unpacked, without_hidden_color
from colorquant.codecs.frames import EncodeSettings, IndexedFrames, Timing
from colorquant.codecs.marker import Checksum
from colorquant.codecs.metadata import Metadata, Part
from colorquant.codecs.patches import patches, with_transparent
from colorquant.codecs.png import container, lossless, zlib_stream
from colorquant.codecs.png.chunks import chunk, inflated
from colorquant.codecs.png.lossless import GRAY_ALPHA, INDEXED, NO_FILTER, PAETH, RGB, UP, Form
from colorquant.color.indices import expanded

_ICON_BYTES, _HUGE_BYTES = 1 << 16, 1 << 22
# True color can win only where a palette image takes few bytes a color or in all, and a quick trial is nearly as small.
_BYTES_A_COLOR, _TINY_BYTES, _NEARLY = 12, 100, 1.08


def _level(size: int, depth: int, settings: EncodeSettings) -> int:
    """Levels from 10 take two or three times as long for some 5% fewer bytes. Flat graphics gain the most."""
    effort = settings.effort
    if effort.thorough or (settings.graphic and size > _ICON_BYTES):
        return effort.thorough_deflate
    if size <= _ICON_BYTES:
        return effort.quick_deflate + 1 if effort.by_size else effort.thorough_deflate
    # The bytes of a photo in many colors have few repeats for a longer search to find.
    return effort.quick_deflate - 2 if effort.by_size and depth == 8 else effort.quick_deflate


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


def encode_pixels(pixels: PackedRGBA, settings: EncodeSettings) -> bytes:
    """In whichever form is smallest and loses nothing, unless it is to stay gray."""
    forms: Iterable[Form] = lossless.forms_of(pixels, may_be_gray(settings.metadata))
    if settings.gray and is_gray(pixels):
        forms = [lossless.true_color_form(pixels, gray=True)]
    checksum = Checksum()
    checksum.add(pixels if is_opaque(pixels) else without_hidden_color(pixels))
    form, data = lossless.smallest(forms, settings.effort)
    return file_of(form, [chunk(b"IDAT", data)], settings.marked(checksum.value))


def encode_indexed(indexed: IndexedFrames, settings: EncodeSettings) -> bytes:
    """With `any_form`, a small or a gray still can be better off without its palette of up to 4 bytes a color."""
    checksum, colors = Checksum(), indexed.colors
    if indexed.timing:
        chunks, form = _animation(indexed, indexed.timing, checksum, settings)
        return file_of(form, chunks, settings.marked(checksum.value))
    form = lossless.indexed_form(indices := next(indexed.frames()), colors)
    checksum.add_indexed(indices, colors)
    gray = settings.any_form and is_gray(colors) and may_be_gray(settings.metadata)
    data = b"" if gray and settings.gray else _pixel_data(form, settings)
    to_beat = len(data) + form.table_bytes if data else math.inf
    if gray or (settings.any_form and to_beat < _BYTES_A_COLOR * len(colors) + _TINY_BYTES):
        plain = lossless.true_color_form(expanded(indices, colors), gray)
        if lossless.best_trial([(plain, NO_FILTER), (plain, PAETH)], lossless.QUICK)[2] < _NEARLY * to_beat:
            coded = lossless.smallest([plain], settings.effort)[1]
            form, data = (plain, coded) if len(coded) < to_beat else (form, data)
    return file_of(form, [chunk(b"IDAT", data)], settings.marked(checksum.value))


def _animation(
    indexed: IndexedFrames, timing: Timing, checksum: Checksum, settings: EncodeSettings
) -> tuple[list[bytes], Form]:
    """Its chunks, and the form of its first frame."""
    from fractions import Fraction

    colors, first = with_transparent(indexed.colors), None
    chunks = [chunk(b"acTL", struct.pack(">II", len(timing.durations), min(timing.loop, 2**31 - 1)))]
    for number, (patch, duration) in enumerate(zip(patches(indexed, colors, checksum), timing.durations, strict=True)):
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
    return chunks, first
