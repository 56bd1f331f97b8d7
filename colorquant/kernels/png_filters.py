"""PNG's row filters, in both directions."""

import cython
from cython import Py_ssize_t, address, short, uchar
from cython.cimports.libc.string import memcpy

Row = cython.typedef(cython.p_const_uchar)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _paeth(left: cython.int, up: cython.int, corner: cython.int) -> cython.int:
    """The predictor of the specification, rearranged into two selections that need no branch."""
    threshold: cython.int = 3 * corner - left - up
    low: cython.int = min(left, up)
    high: cython.int = max(left, up)
    inner: cython.int = low + ((corner - low) & (threshold - high) >> 31)
    return high + ((inner - high) & (low - threshold) >> 31)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _undo_paeth(row: cython.pointer[uchar], above: Row, size: Py_ssize_t, step: cython.int) -> cython.void:
    left = cython.declare(cython.int[8])
    corner = cython.declare(cython.int[8])
    channel: cython.int
    x: Py_ssize_t = 0
    for channel in range(step):
        left[channel] = corner[channel] = 0
    while x < size:
        for channel in range(step):
            up: cython.int = above[x + channel]
            left[channel] = (row[x + channel] + _paeth(left[channel], up, corner[channel])) & 255
            corner[channel] = up
            row[x + channel] = left[channel]
        x += step


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _undo(kind: cython.int, row: cython.pointer[uchar], above: Row, size: Py_ssize_t, step: cython.int) -> cython.void:
    x: Py_ssize_t
    if kind == 1:
        for x in range(step, size):
            row[x] += row[x - step]
    elif kind == 2:
        for x in range(size):
            row[x] += above[x]
    elif kind == 3:
        for x in range(step):
            row[x] += above[x] >> 1
        for x in range(step, size):
            row[x] += (row[x - step] + above[x]) >> 1
    elif kind == 4:
        _undo_paeth(row, above, size, step)


def unfilter(rows: uchar[:, ::1], step: cython.int):
    size: Py_ssize_t = rows.shape[1] - 1
    zeros: cython.const[uchar][::1] = bytes(size)
    above: Row = address(zeros[0])
    with cython.nogil:
        for y in range(rows.shape[0]):
            row = address(rows[y, 1])
            # A constant step lets the compiler keep each channel in a register.
            if step == 3:
                _undo(rows[y, 0], row, above, size, 3)
            elif step == 4:
                _undo(rows[y, 0], row, above, size, 4)
            else:
                _undo(rows[y, 0], row, above, size, step)
            above = row


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _apply(
    kind: cython.int, row: Row, above: Row, out: cython.pointer[uchar], size: Py_ssize_t, step: cython.int
) -> cython.void:
    x: Py_ssize_t
    memcpy(out, row, size)
    if kind == 1:
        for x in range(step, size):
            out[x] -= row[x - step]
    elif kind == 2:
        for x in range(size):
            out[x] -= above[x]
    elif kind == 3:
        for x in range(step):
            out[x] -= above[x] >> 1
        for x in range(step, size):
            out[x] -= (row[x - step] + above[x]) >> 1
    elif kind == 4:
        for x in range(step):
            out[x] -= above[x]
        for x in range(step, size):
            out[x] -= _paeth(row[x - step], above[x], above[x - step])


def filter_rows(rows: cython.const[uchar][:, ::1], kind: cython.int, step: cython.int, out: uchar[:, ::1]):
    size: Py_ssize_t = rows.shape[1]
    zeros: cython.const[uchar][::1] = bytes(size)
    above: Row = address(zeros[0])
    best: cython.int = kind
    trial: cython.int
    least: Py_ssize_t = 0
    with cython.nogil:
        for y in range(rows.shape[0]):
            row: Row = address(rows[y, 0])
            filtered = address(out[y, 1])
            if kind == 5:
                for trial in range(5):
                    _apply(trial, row, above, filtered, size, step)
                    total: Py_ssize_t = 0
                    for x in range(size):
                        residual: short = filtered[x]
                        total += min(residual, 256 - residual)
                    if trial == 0 or total < least:
                        best, least = trial, total
            out[y, 0] = best
            _apply(best, row, above, filtered, size, step)
            above = row


def pack_bits(indices: cython.const[uchar][:, ::1], depth: cython.int, out: uchar[:, ::1]):
    width: Py_ssize_t = indices.shape[1]
    group: cython.int = 8 // depth
    with cython.nogil:
        for y in range(indices.shape[0]):
            row: Row = address(indices[y, 0])
            packed = address(out[y, 0])
            done: Py_ssize_t = 0
            if depth == 4:
                done = width // 2
                for x in range(done):
                    packed[x] = row[2 * x] << 4 | row[2 * x + 1]
            for x in range(done, out.shape[1]):
                byte: cython.int = 0
                for at in range(x * group, (x + 1) * group):
                    byte = byte << depth | (row[at] if at < width else 0)
                packed[x] = byte
