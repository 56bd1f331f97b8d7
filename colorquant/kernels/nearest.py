"""Map pixels to their nearest palette entries."""

import cython
from cython import Py_ssize_t, address, cast, uchar, uint
from cython.cimports.colorquant.kernels.checks import checked_space, checked_tables, palette_size, require
from cython.cimports.colorquant.kernels.constants import COSINE, EUCLIDEAN, FEW, KNOWN_COLORS, MANHATTAN
from cython.cimports.colorquant.kernels.shared import (
    BLOCK,
    BLOCK_FLOATS,
    GUESSES,
    OPAQUE,
    Centers,
    Space,
    convert_block,
    guess_cell,
    nearest,
    scatter,
)
from cython.cimports.libc.math import fabsf, sqrtf
from cython.cimports.libc.string import memset


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compare_all(
    table: cython.pointer[Centers],
    planes: cython.pointer[cython.float],
    count: cython.int,
    manhattan: cython.bint,
    translucent: cython.bint,
    out: cython.p_int,
) -> cython.void:
    least = cython.declare(cython.float[BLOCK])
    best = cython.declare(cython.int[BLOCK])
    center: cython.int
    x: cython.int
    gap: cython.float
    for x in range(count):
        least[x], best[x] = 1e30, 0
    for center in range(table.count):
        c0, c1, c2, c3 = (
            table.plane[0][center],
            table.plane[1][center],
            table.plane[2][center],
            table.plane[3][center],
        )
        entry: cython.int = table.entry[center]
        for x in range(count):
            d0, d1, d2 = planes[x] - c0, planes[BLOCK + x] - c1, planes[2 * BLOCK + x] - c2
            d3 = planes[3 * BLOCK + x] - c3
            if manhattan:
                gap = fabsf(d0) + fabsf(d1) + fabsf(d2) + fabsf(d3)
            elif translucent:
                gap = (d0 * d0 + d1 * d1) + (d2 * d2 + d3 * d3)
            else:
                gap = (d0 * d0 + d1 * d1) + d2 * d2
            nearer: cython.int = -cast(cython.int, gap < least[x])
            best[x] = (entry & nearer) | (best[x] & ~nearer)
            least[x] = min(least[x], gap)
    for x in range(count):
        out[x] = best[x]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _keep_direction(planes: cython.pointer[cython.float], count: cython.int) -> cython.void:
    x: cython.int
    for x in range(count):
        p0, p1, p2 = planes[x], planes[BLOCK + x], planes[2 * BLOCK + x]
        length: cython.float = sqrtf(p0 * p0 + p1 * p1 + p2 * p2)
        length = length if length > cast(cython.float, 1e-4) else cast(cython.float, 1e9)  # black has none
        planes[x], planes[BLOCK + x], planes[2 * BLOCK + x] = p0 / length, p1 / length, p2 / length


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _searches_neighbors(tables: cython.pointer[Centers], distance: cython.int) -> cython.bint:
    return distance != MANHATTAN and tables[1].count > FEW


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _search(
    space: cython.pointer[Space],
    tables: cython.pointer[Centers],
    distance: cython.int,
    colors: cython.pointer[uint],
    count: cython.int,
    guesses: cython.pointer[uchar],
    out: cython.p_int,
) -> cython.void:
    planes = cython.declare(cython.float[BLOCK_FLOATS])
    others = cython.declare(cython.int[BLOCK])
    cells = cython.declare(uint[BLOCK])
    common: uint = ~cast(uint, 0)
    x: cython.int
    convert_block(space, colors, count, planes, BLOCK)
    for x in range(count):
        common &= colors[x]
    if distance == COSINE:
        _keep_direction(planes, count)
    if not _searches_neighbors(tables, distance):
        if distance == MANHATTAN:
            _compare_all(tables, planes, count, True, True, out)
        else:
            _compare_all(tables, planes, count, False, False, out)
        if common >> 24 != OPAQUE:
            if distance == MANHATTAN:
                _compare_all(tables + 1, planes, count, True, True, others)
            else:
                _compare_all(tables + 1, planes, count, False, True, others)
            for x in range(count):
                out[x] = out[x] if colors[x] >> 24 == OPAQUE else others[x]
        return
    for x in range(count):
        cells[x] = guess_cell(colors[x])
    for x in range(count):
        table = tables + (cells[x] & 1)
        found: cython.int = nearest(
            table,
            guesses + cells[x],
            planes[x],
            planes[BLOCK + x],
            planes[2 * BLOCK + x],
            planes[3 * BLOCK + x],
        )
        out[x] = table.entry[found]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _recall(
    space: cython.pointer[Space],
    tables: cython.pointer[Centers],
    distance: cython.int,
    colors: cython.pointer[uint],
    count: cython.int,
    guesses: cython.pointer[uchar],
    known: cython.pointer[uint],
    out: cython.p_int,
) -> cython.void:
    """`_search`, but only for the colors that are not `known`. Most of a photo's have been seen before.

    A color's hash is unique to it. The high half is its slot, which holds the low half, a 1 and the entry.
    """
    new = cython.declare(uint[BLOCK])
    places = cython.declare(uchar[BLOCK])
    found = cython.declare(cython.int[BLOCK])
    missed: cython.int = 0
    x: cython.int
    for x in range(count):
        key: uint = scatter(colors[x])
        slot: uint = known[key >> 16]
        out[x], new[missed], places[missed] = slot & 255, colors[x], x
        missed += slot >> 8 != (key & 0xFFFF) << 8 | 1
    _search(space, tables, distance, new, missed, guesses, found)
    for x in range(missed):
        key = scatter(new[x])
        out[places[x]], known[key >> 16] = found[x], key << 16 | 256 | found[x]


def map_nearest(
    pixels: cython.const[uint][::1],
    space: cython.const[cython.float][::1],
    tables: cython.const[cython.float][:, ::1],
    transparent: cython.int,
    distance: cython.int,
    out: uchar[::1],
):
    """Write to `out` the nearest entry of each of N `pixels`. Those that are 0 get `transparent`, unless it is -1.

    `distance` is 0 for Euclidean, 1 for Manhattan and 2 for cosine. Checks the shapes and both numbers.
    """
    color_space, table_pair = checked_space(space), checked_tables(tables)
    require(out.shape[0] == pixels.shape[0], "out must be as long as pixels")
    require(-1 <= transparent < palette_size(table_pair), "transparent must be -1 or an entry")
    require(EUCLIDEAN <= distance <= COSINE, "distance must be 0, 1 or 2")
    colors = cython.declare(uint[BLOCK])
    found = cython.declare(cython.int[BLOCK])
    runs = cython.declare(uchar[BLOCK])
    guesses = cython.declare(uchar[GUESSES])
    recalls: cython.bint = pixels.shape[0] > KNOWN_COLORS // 4 and _searches_neighbors(table_pair, distance)
    memory: uchar[::1] = bytearray(cython.sizeof(uint) * (KNOWN_COLORS if recalls else 1))
    known = cast(cython.pointer[uint], address(memory[0]))
    start: Py_ssize_t = 0
    x: cython.int
    with cython.nogil:
        memset(guesses, 0, GUESSES)
        while start < pixels.shape[0]:
            size: cython.int = min(pixels.shape[0] - start, cast(Py_ssize_t, BLOCK))
            block = address(pixels[start])
            indices = address(out[start])
            changes: cython.int = 0
            for x in range(1, size):
                changes += block[x] != block[x - 1]
            # Search once for each run of one color, where that saves enough.
            by_runs: cython.bint = changes < size // 2
            count: cython.int = changes + 1 if by_runs else size
            if by_runs and changes:
                colors[0], runs[0], changes = block[0], 0, 0
                for x in range(1, size):
                    changes += block[x] != block[x - 1]
                    colors[changes], runs[x] = block[x], changes
            else:
                for x in range(count):
                    colors[x] = block[x]
            if recalls:
                _recall(color_space, table_pair, distance, colors, count, guesses, known, found)
            else:
                _search(color_space, table_pair, distance, colors, count, guesses, found)
            if transparent >= 0:
                for x in range(count):
                    found[x] = found[x] if colors[x] else transparent
            if count == 1:
                memset(indices, found[0], size)
            elif by_runs:
                for x in range(size):
                    indices[x] = found[runs[x]]
            else:
                for x in range(size):
                    indices[x] = found[x]
            start += size
