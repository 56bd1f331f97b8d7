"""Pixels from one layout to another."""

import cython
from cython import address, cast, uchar, uint
from cython.cimports.colorquant.kernels.shared import Space, convert_row


def to_planes(space: cython.const[cython.float][::1], colors: cython.const[uint][::1], out: cython.float[:, ::1]):
    table = cast(cython.pointer[Space], address(space[0]))
    with cython.nogil:
        convert_row(table, address(colors[0]), colors.shape[0], address(out[0, 0]), out.shape[1])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _widen_row(
    row: cython.p_const_uchar, channels: cython.int, out: cython.pointer[uint], width: cython.int
) -> cython.void:
    opaque: uint = cast(uint, 255) << 24
    gray: uint = 0x010101
    word: uint
    x: cython.Py_ssize_t
    if channels == 1:
        for x in range(width):
            out[x] = row[x] * gray | opaque
    elif channels == 2:
        for x in range(width):
            word = row[2 * x] * gray | cast(uint, row[2 * x + 1]) << 24
            out[x] = word if word >> 24 else 0
    elif channels == 3:
        for x in range(width):
            out[x] = row[3 * x] | row[3 * x + 1] << 8 | row[3 * x + 2] << 16 | opaque
    else:
        for x in range(width):
            word = row[4 * x] | row[4 * x + 1] << 8 | row[4 * x + 2] << 16 | cast(uint, row[4 * x + 3]) << 24
            out[x] = word if word >> 24 else 0


def to_rgba(samples: cython.const[uchar][:, :], channels: cython.int, out: uint[:, ::1]):
    with cython.nogil:
        for y in range(out.shape[0]):
            _widen_row(address(samples[y, 0]), channels, address(out[y, 0]), out.shape[1])


def look_up(indices: cython.const[uchar][:, :], colors: cython.const[uint][::1], out: uint[:, ::1]):
    with cython.nogil:
        for y in range(out.shape[0]):
            for x in range(out.shape[1]):
                out[y, x] = colors[indices[y, x]]


def renumber(indices: uchar[::1], numbers: cython.const[uchar][::1]):
    with cython.nogil:
        for i in range(indices.shape[0]):
            indices[i] = numbers[indices[i]]


def count_indices(indices: cython.const[uchar][::1], counts: cython.longlong[:, ::1]):
    with cython.nogil:
        # Four tallies, so that a run of one index does not wait on a single counter.
        for i in range(indices.shape[0]):
            counts[i & 3, indices[i]] += 1
