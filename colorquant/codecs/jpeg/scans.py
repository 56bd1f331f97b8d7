"""Code quantized coefficients as progressive scans, each with its own Huffman table (ITU-T T.81, annex G)."""

import numpy as np

from colorquant.arrays import Array, Ints
from colorquant.codecs.jpeg.container import HUFFMAN, SCAN, segment
from colorquant.kernels import dct, huffman

_AC_CLASS = 0x10
# Each scan's first and last place along the zigzag, and the low bits left out before it and after it.
_Script = tuple[tuple[int, int, int, int], ...]
_LUMA_SCANS, _CHROMA_SCANS = ((1, 2, 0, 0), (3, 9, 0, 0), (10, 63, 0, 0)), ((1, 2, 0, 0), (3, 63, 0, 0))
# From so many levels a block, a scan of their own for the lowest bits saves about 1.5%.
_DENSE_LEVELS, _DENSE_SCANS = 9, ((1, 8, 0, 1), (9, 63, 0, 1), (1, 63, 1, 0))
_FEW_LEVELS, _ONE_SCAN = 4096, ((1, 63, 0, 0),)  # so few do not pay for the header and table of another scan


def dc_scan(grids: list[Ints]) -> bytes:
    """Each grid has a row for each unit, with the DC levels of one channel's blocks in it."""
    columns = []
    for channel, grid in enumerate(grids):
        change = np.diff(grid.ravel(), prepend=0)
        size = np.frexp(change)[1]
        extra = (change - (change < 0)) & ((1 << size) - 1)
        columns.append((size << 26 | extra << 10 | min(channel, 1) << 8 | size).reshape(grid.shape))
    selectors = [byte for channel in range(len(grids)) for byte in (channel + 1, min(channel, 1) << 4)]
    return _scan(np.hstack(columns).astype(np.uint32).ravel(), 0, bytes([len(grids), *selectors, 0, 0, 0]))


def ac_scans(coefficients: Ints, channel: int, blocks: int) -> bytes:
    script: _Script = _CHROMA_SCANS if channel else _LUMA_SCANS
    if len(coefficients) < blocks + _FEW_LEVELS:
        script = _ONE_SCAN
    elif len(coefficients) >= _DENSE_LEVELS * blocks:
        script = _DENSE_SCANS
    room, scans = np.empty(5 * len(coefficients) + 1, np.uint32), []
    for first, last, high, low in script:
        tokens = room[: dct.tokenize(coefficients, first, last, low, high > 0, room)]
        scans.append(_scan(tokens, _AC_CLASS, bytes([1, channel + 1, 0, first, last, high << 4 | low])))
    return b"".join(scans)


def _scan(tokens: Array, table_class: int, header: bytes) -> bytes:
    out = np.empty(8 * len(tokens) + 600, np.uint8)
    middle, end = huffman.write_jpeg(tokens, table_class, out)
    return segment(HUFFMAN, out[:middle].tobytes()) + segment(SCAN, header) + out[middle:end].tobytes()
