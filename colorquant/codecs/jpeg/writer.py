"""Write progressive JPEG. It is coded here, because compressing chooses each coefficient by what it costs."""

import struct
from functools import partial

import numpy as np

from colorquant import threads
from colorquant.arrays import Floats, Ints, PackedRGBA
from colorquant.codecs.formats import JPEG
from colorquant.codecs.frames import EncodeSettings
from colorquant.codecs.jpeg import scans, steps
from colorquant.codecs.jpeg.repack import optimized
from colorquant.codecs.jpeg.segments import END, PROGRESSIVE, START, STEPS, picture_of, segment, wrap
from colorquant.codecs.jpeg.segments import coded_checksum as coded_checksum
from colorquant.codecs.jpeg.segments import marker_payloads as marker_payloads
from colorquant.codecs.lossy import Blocks, LossyCoder
from colorquant.codecs.marker import marker_for
from colorquant.codecs.rgba import turned_back
from colorquant.codecs.source import SourceInfo
from colorquant.kernels import dct

_LUMA_SCANS, _CHROMA_SCANS = (1, 3, 10), (1, 3)


def lossy_coders(info: SourceInfo) -> list[LossyCoder]:
    """Chroma that has been halved has nothing to gain from its full size."""
    layouts = [steps.FULL_CHROMA, steps.HALF_CHROMA]
    if info.gray:
        layouts = [steps.GRAY]
    elif info.blocks and info.blocks.chroma_span == (2, 2):
        layouts = [steps.HALF_CHROMA]
    encoders = (partial(_encode, channels, info.blocks) for channels in layouts)
    return [LossyCoder(encode, 0.05, 4.8, 250, power=0.6, tighten=_tightened) for encode in encoders]


def _tightened(file: bytes, settings: EncodeSettings) -> bytes:
    return _marked(optimized(picture_of(file)), settings)


def _marked(coded: bytes, settings: EncodeSettings) -> bytes:
    return wrap(coded, settings.metadata, marker_for(coded_checksum(coded), settings))


def _encode(
    channels: tuple[steps.Channel, ...],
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
        same_grid = source and source.steps and (number == 0 or source.chroma_span == (unit, unit))
        table, factors = steps.tables_for(channel, setting, source.steps[number] if source and same_grid else None)
        tables += bytes([number, *table[steps.ZIGZAG]])
        coefficients = _quantized(pixels, channel, factors)
        levels = (coefficients[coefficients & 63 == 0] >> 6).reshape(-1, -(-pixels.shape[1] // (8 * channel.span)))
        grids.append(_in_units(levels, unit // channel.span))
        details.append(scans.ac_scans(coefficients, number, _CHROMA_SCANS if number else _LUMA_SCANS))
    frame = struct.pack(">BHHB", 8, *pixels.shape, len(channels))
    for number, channel in enumerate(channels):
        frame += bytes([number + 1, 0x11 * (unit // channel.span), number])
    coded = b"".join([START, segment(STEPS, tables), segment(PROGRESSIVE, frame), scans.dc_scan(grids), *details, END])
    return _marked(coded, settings)


def _quantized(pixels: PackedRGBA, channel: steps.Channel, tables: Floats) -> Ints:
    side, area = 8 * channel.span, channel.span**2
    height, width = pixels.shape
    mix = (np.array(channel.mix) / [area, area, area, 1]).astype(np.float32)

    def of_band(rows: slice) -> Ints:
        band = pixels[side * rows.start : side * rows.stop]
        if len(band) % side or width % side:
            band = np.pad(band, [(0, -len(band) % side), (0, -width % side)], "edge")
        room = np.empty(band.size // area, np.int32)
        return room[: dct.quantize(np.ascontiguousarray(band), channel.span, mix, steps.ZIGZAG, tables, room)].copy()

    return np.concatenate(threads.each(of_band, threads.bands((-(-height // side), side * width))))


def _in_units(levels: Ints, side: int) -> Ints:
    """A row for each square of `side` blocks. Those past the edge repeat their neighbors."""
    padded = np.pad(levels, [(0, -length % side) for length in levels.shape], "edge")
    return padded.reshape(len(padded) // side, side, -1, side).swapaxes(1, 2).reshape(-1, side * side)
