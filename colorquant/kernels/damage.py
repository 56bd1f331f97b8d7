"""Compare the errors of two choices of indices, over small square cells."""

import cython
from cython import Py_ssize_t, address, uchar, uint
from cython.cimports.colorquant.kernels.checks import (
    checked_space,
    has_pixels,
    indices_below,
    is_palette,
    require,
    same_shape,
)
from cython.cimports.colorquant.kernels.shared import BLOCK, BLOCK_FLOATS, convert_block


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _squared_gap(planes: cython.p_float, point: cython.p_const_float) -> cython.float:
    total: cython.float = 0
    c: cython.int
    for c in range(4):
        gap: cython.float = planes[c * BLOCK] - point[c]
        total += gap * gap
    return total


def added_errors(
    pixels: cython.const[uint][:, ::1],
    weights: cython.const[uchar][:, ::1],
    space: cython.const[cython.float][::1],
    points: cython.const[cython.float][:, ::1],
    allowance: cython.float,
    chosen: cython.const[uchar][:, ::1],
    nearest: cython.const[uchar][:, ::1],
    out: cython.float[:, ::1],
):
    """Write, for each 4×4 cell, the sum of (weight × error)² with `chosen`, less `allowance` times that with `nearest`.

    `pixels`, `weights` and the indices are H×W, and `points` is the K×4 palette in `space`. The sides of `out` are a
    quarter of H and W, rounded up. Checks the shapes, and that the indices < K ≤ 256.
    """
    color_space = checked_space(space)
    require(has_pixels(pixels.shape), "pixels is empty")
    require(same_shape(weights.shape, pixels.shape), "weights must have the shape of pixels")
    require(same_shape(chosen.shape, pixels.shape), "chosen must have the shape of pixels")
    require(same_shape(nearest.shape, pixels.shape), "nearest must have the shape of pixels")
    require(is_palette(points.shape), "points must be K x 4, with K from 1 to 256")
    require(indices_below(chosen, points.shape[0]) and indices_below(nearest, points.shape[0]), "an index has no point")
    height: Py_ssize_t = pixels.shape[0]
    width: Py_ssize_t = pixels.shape[1]
    require(out.shape[0] == (height + 3) // 4 and out.shape[1] == (width + 3) // 4, "out must have a value a cell")
    planes = cython.declare(cython.float[BLOCK_FLOATS])
    colors = cython.declare(uint[BLOCK])
    columns = cython.declare(Py_ssize_t[BLOCK])
    i: cython.int
    out[:, :] = 0
    with cython.nogil:
        for y in range(height):
            x: Py_ssize_t = 0
            while x < width:
                # Most of a graphic has no weight, so only the pixels that count are converted.
                count: cython.int = 0
                while x < width and count < BLOCK:
                    colors[count], columns[count] = pixels[y, x], x
                    count += weights[y, x] != 0
                    x += 1
                convert_block(color_space, colors, count, planes, BLOCK)
                for i in range(count):
                    at: Py_ssize_t = columns[i]
                    error = _squared_gap(planes + i, address(points[chosen[y, at], 0]))
                    error -= allowance * _squared_gap(planes + i, address(points[nearest[y, at], 0]))
                    out[y >> 2, at >> 2] += weights[y, at] * weights[y, at] * error
