"""Write progressive JPEG. It is coded here, because compressing chooses each coefficient by what it costs."""

import struct
import zlib
from contextlib import suppress
from functools import partial

import numpy as np

from colorquant.arrays import Floats, Ints, PackedRGBA
from colorquant.codecs.formats import JPEG
from colorquant.codecs.frames import EncodeSettings
from colorquant.codecs.jpeg import container, quant_tables, scans
from colorquant.codecs.jpeg.container import END, PROGRESSIVE, QUANT_TABLES, START, segment
from colorquant.codecs.jpeg.reader import Bitstream
from colorquant.codecs.lossy import Blocks, LossyCoder
from colorquant.codecs.rgba import turned_back
from colorquant.codecs.source import DecodeSettings, Source, SourceInfo
from colorquant.errors import ColorquantError
from colorquant.kernels import dct
from colorquant.system import threads


def lossy_coders(info: SourceInfo) -> list[LossyCoder]:
    """Chroma that has been halved has nothing to gain from its full size."""

    power = 0.8 if info.blocks else 0.6  # the error rises faster as the steps leave those of a JPEG source

    def coder(channels: tuple[quant_tables.Channel, ...]) -> LossyCoder:
        return LossyCoder(partial(_encode, channels, info.blocks), 0.05, 4.8, 250, power)

    if info.gray:
        return [coder(quant_tables.GRAY)]
    if info.blocks and info.blocks.chroma_span == (2, 2):
        return [coder(quant_tables.HALF_CHROMA)]
    return [coder(quant_tables.FULL_CHROMA), coder(quant_tables.HALF_CHROMA)]


def repack(file: bytes, source: Source, settings: EncodeSettings) -> bytes | None:
    """The same coefficients, or `file` itself. It must be known to decode: mozjpeg makes up what is missing."""
    from colorquant.codecs.jpeg.mozjpeg import optimized

    if source.info.unread:
        return None
    stream = Bitstream.of(file, DecodeSettings(JPEG.max_side**2))
    if stream.frame.code > PROGRESSIVE:
        return file
    picture = container.picture_of(optimized(stream.data))
    repacked = container.wrap(picture, settings.marked(zlib.crc32(_bare(picture))))
    with suppress(ColorquantError):
        again = Bitstream.of(repacked, DecodeSettings(JPEG.max_side**2))
        if len({zlib.crc32(one.samples(stream.mode)[0].data) for one in (stream, again)}) == 1:
            return repacked
    return file


def _bare(picture: list[bytes]) -> bytes:
    return b"".join([START, *picture, END])


def _wrapped(picture: list[bytes], settings: EncodeSettings) -> bytes:
    """Some programs know a JPEG only by its JFIF or EXIF segment, so it gets one."""
    metadata = settings.marked(zlib.crc32(_bare(picture))).for_format(JPEG)
    if not (metadata.exif or metadata.stored("exif", "density", "other")):
        parts = container.jfif(metadata.dpi), *metadata.without("header").parts
        metadata = metadata._replace(origin=JPEG, parts=parts)
    return container.wrap(picture, metadata)


def _encode(
    channels: tuple[quant_tables.Channel, ...],
    source: Blocks | None,
    pixels: PackedRGBA,
    setting: float,
    settings: EncodeSettings,
) -> bytes:
    JPEG.check_size(pixels.shape)
    pixels = turned_back(pixels, settings.metadata.orientation)
    unit = channels[-1].span  # in luma blocks, across and down
    tables, grids, details = b"", [], []
    for number, channel in enumerate(channels):
        same_grid = source and source.quant_tables and (number == 0 or source.chroma_span == (unit, unit))
        table, factors = quant_tables.tables_for(
            channel, setting, source.quant_tables[number] if source and same_grid else None
        )
        tables += bytes([number, *table[quant_tables.ZIGZAG]])
        coefficients = _quantized(pixels, channel, factors)
        levels = (coefficients[coefficients & 63 == 0] >> 6).reshape(-1, -(-pixels.shape[1] // (8 * channel.span)))
        grids.append(_in_units(levels, unit // channel.span))
        details.append(scans.ac_scans(coefficients, number, levels.size))
    frame = struct.pack(">BHHB", 8, *pixels.shape, len(channels))
    for number, channel in enumerate(channels):
        frame += bytes([number + 1, 0x11 * (unit // channel.span), number])
    return _wrapped(
        [segment(QUANT_TABLES, tables), segment(PROGRESSIVE, frame), scans.dc_scan(grids), *details], settings
    )


def _quantized(pixels: PackedRGBA, channel: quant_tables.Channel, tables: Floats) -> Ints:
    side, area = 8 * channel.span, channel.span**2
    height, width = pixels.shape
    mix = (np.array(channel.mix) / [area, area, area, 1]).astype(np.float32)

    def of_band(rows: slice) -> Ints:
        band = pixels[side * rows.start : side * rows.stop]
        if len(band) % side or width % side:
            band = np.pad(band, [(0, -len(band) % side), (0, -width % side)], "edge")
        room = np.empty(band.size // area, np.int32)
        return room[
            : dct.quantize(np.ascontiguousarray(band), channel.span, mix, quant_tables.ZIGZAG, tables, room)
        ].copy()

    return np.concatenate(threads.each(of_band, threads.bands((-(-height // side), side * width))))


def _in_units(levels: Ints, side: int) -> Ints:
    """A row for each square of `side` blocks. Those past the edge repeat their neighbors."""
    padded = np.pad(levels, [(0, -length % side) for length in levels.shape], "edge")
    return padded.reshape(len(padded) // side, side, -1, side).swapaxes(1, 2).reshape(-1, side * side)
