"""Code quantized coefficients as progressive scans, each with its own Huffman table (ITU-T T.81, annex G)."""

import heapq
from collections import Counter
from itertools import pairwise

import numpy as np

from colorquant.arrays import Array, Ints
from colorquant.codecs.jpeg.container import HUFFMAN, SCAN, segment
from colorquant.kernels import dct

_LONGEST_CODE = 16
_AC_CLASS = 0x10
_SYMBOLS = np.arange(1024)  # 256 for each table
# An end of blocks has its number of extra bits in the high half, and other symbols in the low one.
_EXTRA_BITS = np.where(_SYMBOLS & 15, _SYMBOLS & 15, (_SYMBOLS >> 4 & 15) % 15)


def dc_scan(grids: list[Ints]) -> bytes:
    """Each grid has a row for each unit, with the DC levels of one channel's blocks in it."""
    columns = []
    for channel, grid in enumerate(grids):
        change = np.diff(grid.ravel(), prepend=0)
        size = np.frexp(change)[1]
        extra = (change - (change < 0)) & ((1 << size) - 1)
        columns.append((extra << 10 | min(channel, 1) << 8 | size).reshape(grid.shape))
    selectors = [byte for channel in range(len(grids)) for byte in (channel + 1, min(channel, 1) << 4)]
    return _scan(np.hstack(columns).astype(np.uint32).ravel(), 0, bytes([len(grids), *selectors, 0, 0, 0]))


def ac_scans(coefficients: Ints, channel: int, starts: tuple[int, ...]) -> bytes:
    """A scan from each of `starts` along the zigzag."""
    room, scans = np.empty(5 * len(coefficients) + 1, np.uint32), []
    for first, stop in pairwise([*starts, 64]):
        tokens = room[: dct.tokenize(coefficients, first, stop - 1, room)]
        scans.append(_scan(tokens, _AC_CLASS, bytes([1, channel + 1, 0, first, stop - 1, 0])))
    return b"".join(scans)


def _scan(tokens: Array, table_class: int, header: bytes) -> bytes:
    counts = np.bincount(tokens & 1023, minlength=1024).reshape(4, 256)
    codes, lengths, tables = np.zeros((4, 256), np.uint32), np.zeros((4, 256), np.uint8), b""
    for table in np.flatnonzero(counts.any(axis=1)):
        entries = _code_lengths({symbol: count for symbol, count in enumerate(counts[table].tolist()) if count})
        position = 0
        for length, symbol in entries:
            codes[table, symbol], lengths[table, symbol] = position >> (_LONGEST_CODE - length), length
            position += 1 << (_LONGEST_CODE - length)
        per_length = np.bincount(lengths[table], minlength=_LONGEST_CODE + 1)[1:]
        tables += bytes([table_class | table, *per_length, *(symbol for _, symbol in entries)])
    out = np.empty(4 * len(tokens) + 4, np.uint8)
    shifted, total = (codes.ravel() << _EXTRA_BITS).astype(np.uint32), (lengths.ravel() + _EXTRA_BITS).astype(np.uint8)
    coded = out[: dct.pack(tokens, shifted, total, out)].tobytes()
    return segment(HUFFMAN, tables) + segment(SCAN, header) + coded.replace(b"\xff", b"\xff\0")


def _code_lengths(counts: dict[int, int]) -> list[tuple[int, int]]:
    """Each length with its symbol, shortest first. A symbol that never occurs takes the forbidden code of all ones."""
    unused = 256
    # Each tree is its count, its age, which breaks ties, and its symbols.
    trees = sorted((counts.get(symbol, 0), age, [symbol]) for age, symbol in enumerate([unused, *counts]))
    lengths = Counter[int]()
    for age in range(len(trees), 2 * len(trees) - 1):
        (first, _, left), (second, _, right) = heapq.heappop(trees), heapq.heappop(trees)
        lengths.update(left + right)
        heapq.heappush(trees, (first + second, age, left + right))
    if lengths.pop(unused) > _LONGEST_CODE:
        floor = max(2 * min(counts.values()), sum(counts.values()) >> _LONGEST_CODE)
        return _code_lengths({symbol: max(count, floor) for symbol, count in counts.items()})
    return sorted((length, symbol) for symbol, length in lengths.items())
