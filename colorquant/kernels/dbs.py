"""The error as the eye sees it, e·(F∗e), and the search that lowers it pixel by pixel.

The field F∗e is kept with a border of 8 on every side, so that the 16×16 filter never needs clipping.
"""

import cython
from cython import Py_ssize_t, address, cast, double, uchar, uint
from cython.cimports.colorquant.kernels.shared import NEIGHBORS, Centers, nearest_neighbor
from cython.cimports.libc.string import memset


def weighted_errors(
    source: cython.const[cython.float][:, ::1],
    share: cython.float,
    levels: cython.const[cython.float][::1],
    indices: cython.const[uchar][:, ::1],
    weights: cython.const[uchar][:, ::1],
    out: cython.float[:, ::1],
):
    width: Py_ssize_t = indices.shape[1]
    table = address(levels[0])
    with cython.nogil:
        for y in range(indices.shape[0]):
            row, index, weight = address(out[y + 8, 8]), address(indices[y, 0]), address(weights[y, 0])
            for x in range(width):
                row[x] = table[index[x]]
            wanted = address(source[y, 0])
            for x in range(width):
                row[x] = (row[x] - share * wanted[x]) * weight[x]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _blur(middle: cython.p_const_float, step: Py_ssize_t, t: cython.p_const_float, wide: cython.bint) -> cython.float:
    near: cython.float = (t[0] * middle[0] + t[1] * (middle[-step] + middle[step])) + (
        t[2] * (middle[-2 * step] + middle[2 * step]) + t[3] * (middle[-3 * step] + middle[3 * step])
    )
    if not wide:
        return near
    return near + (
        (t[4] * (middle[-4 * step] + middle[4 * step]) + t[5] * (middle[-5 * step] + middle[5 * step]))
        + (t[6] * (middle[-6 * step] + middle[6 * step]) + t[7] * (middle[-7 * step] + middle[7 * step]))
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_blurred(
    row: cython.p_const_float,
    step: Py_ssize_t,
    taps: cython.p_const_float,
    gain: cython.float,
    count: Py_ssize_t,
    wide: cython.bint,
    out: cython.p_float,
) -> cython.void:
    columns = cython.declare(cython.float[528])
    for x in range(count + 16):
        columns[x] = _blur(row + x - 8, step, taps, wide)
    for x in range(count):
        out[x] += gain * _blur(columns + x + 8, 1, taps, wide)


def spread(
    errors: cython.const[cython.float][:, ::1],
    blurs: cython.const[cython.float][:, ::1],
    gains: cython.const[cython.float][::1],
    out: cython.float[:, ::1],
):
    total = cython.declare(cython.float[512])
    stride: Py_ssize_t = errors.shape[1]
    with cython.nogil:
        for y in range(8, errors.shape[0] - 8):
            start: Py_ssize_t = 8
            while start < stride - 8:
                count: Py_ssize_t = min(512, stride - 8 - start)
                row, field = address(errors[y, start]), address(out[y, start])
                for x in range(count):
                    total[x] = gains[0] * row[x]
                for blur in range(blurs.shape[0]):
                    if blurs[blur, 4]:
                        _add_blurred(row, stride, address(blurs[blur, 0]), gains[blur + 1], count, True, total)
                    else:
                        _add_blurred(row, stride, address(blurs[blur, 0]), gains[blur + 1], count, False, total)
                for x in range(count):
                    field[x] = total[x]
                start += count


def gather(
    field: cython.const[cython.float][:, ::1],
    indices: cython.const[uchar][:, ::1],
    weights: cython.const[uchar][:, ::1],
    out: double[::1],
):
    sums = cython.declare(cython.float[1024])
    with cython.nogil:
        memset(sums, 0, 4096)
        for y in range(indices.shape[0]):
            row, index, weight = address(field[y + 8, 8]), address(indices[y, 0]), address(weights[y, 0])
            for x in range(indices.shape[1]):
                sums[4 * index[x] + (x & 3)] += weight[x] * row[x]
        for i in range(out.shape[0]):
            out[i] = sums[4 * i] + sums[4 * i + 1] + sums[4 * i + 2] + sums[4 * i + 3]


def descend(
    pixels: cython.const[uint][:, ::1],
    weights: cython.const[uchar][:, ::1],
    finder: cython.const[cython.float][:, ::1],
    filters: cython.const[cython.float][:, ::1],
    first: Py_ssize_t,
    last: Py_ssize_t,
    fields: cython.float[:, :, ::1],
    indices: uchar[:, ::1],
):
    tables = cast(cython.pointer[Centers], address(finder[0, 0]))
    centers = cython.declare(uchar[512])
    target = cython.declare(cython.float[4])
    stamps = cython.declare(cython.float[1024])
    channels: cython.int = fields.shape[0]
    stride: Py_ssize_t = fields.shape[2]
    c: cython.int
    i: cython.int
    j: cython.int
    with cython.nogil:
        memset(centers, 0, 512)
        for c in range(2):
            for i in range(tables[c].count):
                centers[256 * c + tables[c].entry[i]] = i
        for c in range(channels):
            for i in range(256):
                stamps[256 * c + i] = filters[c, i]
        target[3] = 0
        for y in range(first, last):
            for x in range(pixels.shape[1]):
                weight: cython.float = weights[y, x]
                if weight == 0:
                    continue
                translucent: cython.bint = pixels[y, x] >> 24 != 255
                table = tables + translucent
                old: cython.int = centers[256 * translucent + indices[y, x]]
                for c in range(channels):
                    target[c] = table.plane[c][old] - fields[c, y + 8, x + 8] / weight
                slot: cython.int = nearest_neighbor(table, old, target[0], target[1], target[2], target[3]) & (
                    NEIGHBORS - 1
                )
                if slot:
                    new: cython.int = table.near_id[old][slot]
                    indices[y, x] = table.entry[new]
                    for c in range(channels):
                        change: cython.float = weight * (table.plane[c][new] - table.plane[c][old])
                        corner = address(fields[c, y, x])
                        for j in range(1, 16):
                            for i in range(16):
                                corner[j * stride + i] += change * stamps[256 * c + 16 * j + i]
