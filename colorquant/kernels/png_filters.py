"""PNG's row filters, in both directions."""

import cython
from cython import Py_ssize_t, address, short, uchar
from cython.cimports.colorquant.kernels.checks import has_pixels, has_shape, indices_below, require
from cython.cimports.colorquant.kernels.constants import AVERAGE, FEWEST_PAIRS, MAX_STEP, NONE, PAETH, SMALLEST, SUB, UP
from cython.cimports.libc.string import memcmp, memcpy, memset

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
    left = cython.declare(cython.int[MAX_STEP])
    corner = cython.declare(cython.int[MAX_STEP])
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
    if kind == SUB:
        for x in range(step, size):
            row[x] += row[x - step]
    elif kind == UP:
        for x in range(size):
            row[x] += above[x]
    elif kind == AVERAGE:
        for x in range(step):
            row[x] += above[x] >> 1
        for x in range(step, size):
            row[x] += (row[x - step] + above[x]) >> 1
    elif kind == PAETH:
        _undo_paeth(row, above, size, step)


@cython.cfunc
@cython.exceptval(-1)
def _check_rows(count: Py_ssize_t, size: Py_ssize_t, step: cython.int) -> cython.int:
    require(count > 0 and size > 0, "rows is empty")
    require(1 <= step <= MAX_STEP, "step must be 1 to 8")
    require(size % step == 0, "rows must hold whole pixels")
    return 0


def unfilter(rows: uchar[:, ::1], step: cython.int):
    """Undo the filters in place. Each of `rows` is its filter type and then whole pixels of `step` bytes.

    Checks that, with 1 to 8 bytes a pixel and types from 0 to 4.
    """
    _check_rows(rows.shape[0], rows.shape[1] - 1, step)
    for y in range(rows.shape[0]):
        require(rows[y, 0] <= PAETH, "a row has an unknown filter type")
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
    if kind == SUB:
        for x in range(step, size):
            out[x] -= row[x - step]
    elif kind == UP:
        for x in range(size):
            out[x] -= above[x]
    elif kind == AVERAGE:
        for x in range(step):
            out[x] -= above[x] >> 1
        for x in range(step, size):
            out[x] -= (row[x - step] + above[x]) >> 1
    elif kind == PAETH:
        for x in range(step):
            out[x] -= above[x]
        for x in range(step, size):
            out[x] -= _paeth(row[x - step], above[x], above[x - step])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _magnitude(filtered: Row, size: Py_ssize_t) -> Py_ssize_t:
    total: Py_ssize_t = 0
    x: Py_ssize_t
    for x in range(size):
        residual: short = filtered[x]
        total += min(residual, 256 - residual)
    return total


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _distinct_pairs(filtered: Row, size: Py_ssize_t, seen: cython.pointer[uchar], stamp: uchar) -> Py_ssize_t:
    """`seen` has a byte for each pair, and none of them is `stamp` yet."""
    total: Py_ssize_t = 0
    x: Py_ssize_t
    for x in range(1, size):
        pair: cython.int = filtered[x - 1] | filtered[x] << 8
        total += seen[pair] != stamp
        seen[pair] = stamp
    return total


def filter_rows(rows: cython.const[uchar][:, ::1], kind: cython.int, step: cython.int, out: uchar[:, ::1]):
    """Write each of the H×N `rows`, filtered and behind its filter type, to the H×(N + 1) `out`.

    `kind` is a type from 0 to 4, or the rule that picks one for each row: 5 for the smallest residuals, and 6 for the
    fewest distinct pairs of them. Checks that, the shapes, and that rows are whole pixels of `step` bytes, from 1 to 8.
    """
    _check_rows(rows.shape[0], rows.shape[1], step)
    require(NONE <= kind <= FEWEST_PAIRS, "kind must be 0 to 6")
    require(has_shape(out.shape, rows.shape[0], rows.shape[1] + 1), "out must be H x (N + 1)")
    size: Py_ssize_t = rows.shape[1]
    zeros: cython.const[uchar][::1] = bytes(size)
    above: Row = address(zeros[0])
    seen = cython.declare(uchar[65536])
    stamp: uchar = 255
    best: cython.int = kind
    trial: cython.int
    least: Py_ssize_t = 0
    with cython.nogil:
        for y in range(rows.shape[0]):
            row: Row = address(rows[y, 0])
            filtered = address(out[y, 1])
            if kind > PAETH and y > 0 and memcmp(row, above, size) == 0:
                best = UP
            elif kind > PAETH:
                for trial in range(PAETH + 1):
                    _apply(trial, row, above, filtered, size, step)
                    if kind == SMALLEST:
                        total: Py_ssize_t = _magnitude(filtered, size)
                    else:
                        if stamp == 255:
                            memset(seen, 0, 65536)
                            stamp = 0
                        stamp += 1
                        total = _distinct_pairs(filtered, size, seen, stamp)
                    if trial == NONE or total < least:
                        best, least = trial, total
            out[y, 0] = best
            _apply(best, row, above, filtered, size, step)
            above = row


def pack_bits(indices: cython.const[uchar][:, ::1], depth: cython.int, out: uchar[:, ::1]):
    """Pack H×W `indices` into `out` at `depth` bits a pixel, leftmost first, each row padded to a whole byte.

    Checks the shapes, that the depth is 1, 2 or 4, and that every index fits in it.
    """
    require(depth in (1, 2, 4), "depth must be 1, 2 or 4")
    require(has_pixels(indices.shape), "indices is empty")
    require(has_shape(out.shape, indices.shape[0], (indices.shape[1] * depth + 7) // 8), "out must fit the packed rows")
    require(indices_below(indices, 1 << depth), "an index does not fit in depth bits")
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
