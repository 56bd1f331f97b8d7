"""Decode TIFF through Pillow, and copy it (TIFF 6.0). Most camera RAW files look like it, and are refused."""

from collections.abc import Iterator
from typing import Any, NoReturn

from colorquant.codecs import pillow
from colorquant.codecs.formats import Format
from colorquant.codecs.metadata import xmp
from colorquant.codecs.metadata.exif import CREDIT_TAGS
from colorquant.codecs.metadata.text import stripped_iptc
from colorquant.codecs.metadata.tiff import Entry, Tiff
from colorquant.codecs.source import DecodeSettings, Source, SourceInfo
from colorquant.errors import ColorquantError, Unsupported

_SUBFILE_TYPE, _WIDTH, _HEIGHT, _BITS_PER_SAMPLE, _PLANAR, _SUB_IFDS, _DNG_VERSION = 254, 256, 257, 258, 284, 330, 50706
_XMP, _IPTC, _PROFILE, _OLD_JPEG_TABLES = 700, 33723, 34675, 519
_DATA = {273: 279, 324: 325, 513: 514}  # the tags of the offsets and the lengths of strips, tiles and a JPEG stream
# How the samples are laid out and coded, and how they are shown.
_LAYOUT = {*range(254, 267), 273, *range(277, 282), 284, 292, 293, 301, *range(317, 326), 330, 332, 334, 336}
_LAYOUT |= {*range(338, 343), 346, 347, *range(512, 519), *range(529, 533), 32997, 32998, 42113, 50674}
_ALLOWED = _LAYOUT | {274, 282, 283, 296, 297, _PROFILE, *CREDIT_TAGS.values()}


def refuse_raw(*_: object) -> NoReturn:
    raise Unsupported("camera RAW files are not supported; export it as JPEG, PNG or TIFF first")


def _directories(tiff: Tiff) -> Iterator[tuple[int, dict[int, Entry], int]]:
    """The offset, the entries and the next offset of each."""
    waiting, seen = [tiff.first], {0}
    while waiting:
        if (at := waiting.pop()) not in seen:
            seen.add(at)
            entries, following = tiff.directory(at)
            is_preview = at == tiff.first and tiff.numbers(entries.get(_SUBFILE_TYPE)) == [1]
            if _DNG_VERSION in entries or (is_preview and _SUB_IFDS in entries):
                refuse_raw()
            waiting += [following, *tiff.offsets(entries.get(_SUB_IFDS))]
            yield at, entries, following


def _data_spans(tiff: Tiff, entries: dict[int, Entry]) -> list[tuple[int, int]]:
    pairs = ((tiff.offsets(entries.get(starts)), tiff.offsets(entries.get(sizes))) for starts, sizes in _DATA.items())
    return [(start, start + size) for pair in pairs for start, size in zip(*pair, strict=False)]


def check(data: bytes, settings: DecodeSettings) -> None:
    tiff = Tiff(data)
    for _, entries, _ in list(_directories(tiff)) or [(0, {}, 0)]:
        lost_value = any(not entry.value.stop for tag, entry in entries.items() if tag in _LAYOUT)
        if not entries or lost_value or any(end > len(data) for _, end in _data_spans(tiff, entries)):
            raise ColorquantError("the TIFF is truncated")
        width, height = (next(iter(tiff.offsets(entries.get(side))), 1) for side in (_WIDTH, _HEIGHT))
        settings.admit(width, height)


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    check(data, settings)
    image: Any = pillow.opened(data, format, settings)
    with pillow.decoding(format):
        # A thumbnail or a level of a pyramid is no page.
        pages = [at for at in range(image.n_frames) if image.seek(at) or not image.tag_v2.get(_SUBFILE_TYPE, 0) & 1]
        image.seek(pages[0] if pages else 0)
        deep_color = image.tag_v2.get(_BITS_PER_SAMPLE, ())[1:2] == (16,)
        if image.tag_v2.get(_PLANAR) == 2 and deep_color and image.info["compression"] == "raw":
            raise Unsupported("uncompressed 16-bit TIFF in separate planes is not supported; export it interleaved")
    tiff = Tiff(data)
    iptc = tiff.directory(tiff.first)[0].get(_IPTC)
    metadata = pillow.metadata_of(image)._replace(iptc=tiff.read(iptc.value) if iptc else b"")
    return pillow.adopt(image, settings, SourceInfo(format, metadata, pages=max(1, len(pages))))


def stripped(data: bytes) -> bytes:
    """Its parts are found by offset, so what is allowed stays where it lies, and all else is zeros."""
    tiff = Tiff(data)
    spans, made = {(0, tiff.header.stop)}, {}
    for at, entries, following in _directories(tiff):
        coded = _data_spans(tiff, entries)
        if not coded or _OLD_JPEG_TABLES in entries:
            raise Unsupported("it does not say where its pixels end")
        kept = {tag: entry for tag, entry in entries.items() if tag in _ALLOWED}
        spans |= {*coded, *((entry.value.start, entry.value.stop) for entry in kept.values() if entry.is_apart)}
        for tag, strip, filler in ((_XMP, xmp.stripped, b" "), (_IPTC, stripped_iptc, b"\0")):
            if tag in entries and (credits := strip(block := tiff.read(entries[tag].value))):
                kept[tag], made[entries[tag].value.start] = entries[tag], credits.ljust(len(block), filler)
        made[at] = tiff.table([entry.row for tag, entry in entries.items() if tag in kept], following)
    copy, done = bytearray(len(data)), 0
    for start, end in sorted(spans):
        copy[max(start, done) : end], done = data[max(start, done) : end], max(done, end)
    for at, block in made.items():
        copy[at : at + len(block)], done = block, max(done, at + len(block))
    return bytes(copy[:done])
