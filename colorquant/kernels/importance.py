"""Where in a picture errors show, and which pixels must be left alone."""

import cython
from cython import Py_ssize_t, address, cast, uchar, uint
from cython.cimports.colorquant.kernels.checks import has_pixels, has_shape, require, same_shape
from cython.cimports.colorquant.kernels.shared import cube_root, luma
from cython.cimports.libc.math import fabsf
from cython.cimports.libc.string import memset


def weigh(
    pixels: cython.const[uint][:, ::1],
    masking: cython.float,
    scratch: cython.float[:, ::1],
    out: uchar[:, ::1],
):
    """Write to the H×W `out` weights from 2 to 255, which fall with the variance of the 5×5 `pixels` around.

    `scratch` is 7×(W + 4). Checks the shapes.
    """
    require(has_pixels(pixels.shape), "pixels is empty")
    require(same_shape(out.shape, pixels.shape), "out must have the shape of pixels")
    require(has_shape(scratch.shape, 7, pixels.shape[1] + 4), "scratch must be 7 x (W + 4)")
    height: Py_ssize_t = pixels.shape[0]
    width: Py_ssize_t = pixels.shape[1]
    padded: Py_ssize_t = width + 4
    # Five rows of lumas take turns, with two pixels of padding at each end; then come their column sums.
    sums, squares = address(scratch[5, 0]), address(scratch[6, 0])
    r0, r1, r2 = address(scratch[0, 0]), address(scratch[1, 0]), address(scratch[2, 0])
    r3, r4 = address(scratch[3, 0]), address(scratch[4, 0])
    one: cython.float = 1
    zero: cython.float = 0
    share: cython.float = 1.0 / 25
    y: Py_ssize_t
    with cython.nogil:
        for y in range(-2, height + 2):
            row = address(pixels[min(max(y, 0), height - 1), 0])
            lumas = address(scratch[(y + 2) % 5, 0])
            for x in range(width):
                lumas[x + 2] = luma(row[x]) - 128
            lumas[0] = lumas[1] = lumas[2]
            lumas[width + 2] = lumas[width + 3] = lumas[width + 1]
            if y < 2:
                continue
            for x in range(padded):
                sums[x] = r0[x] + r1[x] + r2[x] + r3[x] + r4[x]
            for x in range(padded):
                squares[x] = r0[x] * r0[x] + r1[x] * r1[x] + r2[x] * r2[x] + r3[x] * r3[x] + r4[x] * r4[x]
            weights = address(out[y - 2, 0])
            for x in range(width):
                mean: cython.float = (sums[x] + sums[x + 1] + sums[x + 2] + sums[x + 3] + sums[x + 4]) * share
                power: cython.float = (
                    squares[x] + squares[x + 1] + squares[x + 2] + squares[x + 3] + squares[x + 4]
                ) * share
                weights[x] = 2 + cast(
                    cython.int, 253 * cube_root(one / (one + masking * max(power - mean * mean, zero)))
                )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _contains(ordered: cython.p_const_uint, count: Py_ssize_t, color: uint) -> cython.bint:
    while count > 1:
        half: Py_ssize_t = count // 2
        ordered += half * (ordered[half] <= color)
        count -= half
    return ordered[0] == color


def hold(
    pixels: cython.const[uint][:, ::1],
    flats: cython.const[uint][::1],
    contrast: cython.float,
    areas_only: cython.bint,
    weights: uchar[:, ::1],
):
    """Zero the H×W `weights` of `pixels` among the sorted `flats`, and of their neighbors past a nonzero `contrast`.

    With `areas_only`, only runs of four or more count, unless they are transparent.
    Checks the shapes, and that there is a flat color.
    """
    require(has_pixels(pixels.shape), "pixels is empty")
    require(same_shape(weights.shape, pixels.shape), "weights must have the shape of pixels")
    require(flats.shape[0] > 0, "flats is empty")
    height: Py_ssize_t = pixels.shape[0]
    width: Py_ssize_t = pixels.shape[1]
    side: cython.int
    with cython.nogil:
        for y in range(height):
            row = address(pixels[y, 0])
            x: Py_ssize_t = 0
            while x < width:
                start: Py_ssize_t = x
                while x < width and row[x] == row[start]:
                    x += 1
                if areas_only and row[start] and x - start < 4:
                    continue
                if _contains(address(flats[0]), flats.shape[0], row[start]):
                    memset(address(weights[y, start]), 0, x - start)
        if contrast:
            # Edge pixels are marked 1 at first, so that the mark does not spread from one to the next.
            for y in range(height):
                for x in range(width):
                    if not weights[y, x]:
                        continue
                    for side in range(4):
                        j: Py_ssize_t = min(max(y + (side == 0) - (side == 1), 0), height - 1)
                        i: Py_ssize_t = min(max(x + (side == 2) - (side == 3), 0), width - 1)
                        if (
                            not weights[j, i]
                            and pixels[j, i]
                            and fabsf(luma(pixels[j, i]) - luma(pixels[y, x])) > contrast
                        ):
                            weights[y, x] = 1
            for y in range(height):
                marks = address(weights[y, 0])
                for x in range(width):
                    marks[x] = marks[x] if marks[x] > 1 else 0
