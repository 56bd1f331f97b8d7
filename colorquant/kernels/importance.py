"""Where in a picture errors show, and which pixels must be left alone."""

import cython
from cython import Py_ssize_t, address, cast, short, uchar, uint
from cython.cimports.colorquant.kernels.checks import has_pixels, has_shape, require, same_shape
from cython.cimports.colorquant.kernels.constants import TEXTURE_REACH, TEXTURE_ROWS
from cython.cimports.colorquant.kernels.shared import cube_root, luma, scatter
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
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _detail_row(
    above: cython.p_short, row: cython.p_short, below: cython.p_short, width: Py_ssize_t, out: cython.p_short
) -> cython.void:
    """How far each luma is from the mean of its 3×3, in 36ths of a level. A gradient has none."""
    most: short = 1000
    for x in range(1, width - 1):
        around: short = above[x - 1] + above[x] + above[x + 1] + row[x - 1] + row[x + 1]
        around += below[x - 1] + below[x] + below[x + 1]
        gap: short = 8 * row[x] - around
        out[x] = min(max(gap, cast(short, -gap)), most)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _either(first: short, second: short, least: cython.bint) -> short:
    return min(first, second) if least else first + second


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _over_five(rows: cython.p_short, width: Py_ssize_t, least: cython.bint, out: cython.p_short) -> cython.void:
    """The sum or the least of each 5×5 in five rows. The row after them is scratch."""
    columns = rows + 5 * width
    for x in range(width):
        pair = _either(rows[x], rows[width + x], least)
        other = _either(rows[2 * width + x], rows[3 * width + x], least)
        columns[x] = _either(_either(pair, other, least), rows[4 * width + x], least)
    for x in range(2, width - 2):
        pair, other = _either(columns[x - 2], columns[x - 1], least), _either(columns[x + 1], columns[x + 2], least)
        out[x] = _either(_either(pair, other, least), columns[x], least)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _weigh_lines(
    pixels: cython.const[uint][:, ::1], y: Py_ssize_t, weight: uchar, weights: cython.p_uchar
) -> cython.void:
    """Raise to `weight` the pixels of a row that equal the two on each side, or the two above and the two below."""
    last: Py_ssize_t = pixels.shape[0] - 1
    row = address(pixels[y, 0])
    top, above = address(pixels[max(y - 2, 0), 0]), address(pixels[max(y - 1, 0), 0])
    below, bottom = address(pixels[min(y + 1, last), 0]), address(pixels[min(y + 2, last), 0])
    for x in range(2, pixels.shape[1] - 2):
        color: uint = row[x]
        across: uint = (row[x - 2] ^ color) | (row[x - 1] ^ color) | (row[x + 1] ^ color) | (row[x + 2] ^ color)
        down: uint = (top[x] ^ color) | (above[x] ^ color) | (below[x] ^ color) | (bottom[x] ^ color)
        least: uchar = 0 if min(across, down) else weight
        weights[x] = max(weights[x], least)


def weigh_by_texture(
    pixels: cython.const[uint][:, ::1],
    by_texture: cython.const[uchar][::1],
    by_alpha: cython.const[uchar][::1],
    out: uchar[:, ::1],
):
    """Write to the H×W `out` the greater of each pixel's weight `by_alpha` and `by_texture`, which are 256 long.

    Texture is the mean detail in the calmest 5×5 that a pixel is part of, in fourteenths of a level. So an edge
    does not count as texture for the smooth area beside it. A pixel in a straight line of one color has none, since
    noise would fray the line. Checks the shapes.
    """
    require(has_pixels(pixels.shape), "pixels is empty")
    require(same_shape(out.shape, pixels.shape), "out must have the shape of pixels")
    require(by_texture.shape[0] == 256 and by_alpha.shape[0] == 256, "the tables must be 256 long")
    height: Py_ssize_t = pixels.shape[0]
    width: Py_ssize_t = pixels.shape[1]
    padded: Py_ssize_t = width + 2 * TEXTURE_REACH
    memory: short[::1] = memoryview(bytearray(TEXTURE_ROWS * padded * cython.sizeof(short))).cast("h")
    # Rows take turns: three of lumas, five of details and five of their sums.
    lumas = address(memory[0])
    details, sums, calmest = lumas + 3 * padded, lumas + 9 * padded, lumas + 15 * padded
    turn: Py_ssize_t
    with cython.nogil:
        for turn in range(height + 2 * TEXTURE_REACH):
            row, latest = address(pixels[min(max(turn - TEXTURE_REACH, 0), height - 1), 0]), lumas + turn % 3 * padded
            for x in range(width):
                latest[TEXTURE_REACH + x] = cast(cython.int, 4 * luma(row[x]))
            for x in range(cast(Py_ssize_t, TEXTURE_REACH)):
                latest[x], latest[padded - 1 - x] = latest[TEXTURE_REACH], latest[TEXTURE_REACH + width - 1]
            above, middle = lumas + (turn + 1) % 3 * padded, lumas + (turn + 2) % 3 * padded
            _detail_row(above, middle, latest, padded, details + turn % 5 * padded)
            _over_five(details, padded, False, sums + turn % 5 * padded)
            _over_five(sums, padded, True, calmest)
            if turn >= 2 * TEXTURE_REACH:
                row, weights = address(pixels[turn - 2 * TEXTURE_REACH, 0]), address(out[turn - 2 * TEXTURE_REACH, 0])
                for x in range(width):
                    texture: cython.int = min(calmest[TEXTURE_REACH + x] >> 6, 255)
                    weights[x] = max(by_texture[texture], by_alpha[row[x] >> 24])
                _weigh_lines(pixels, turn - 2 * TEXTURE_REACH, by_texture[0], weights)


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
    maybe = cython.declare(uchar[4096])  # by hash, which spares nearly every pixel of a photo the search
    with cython.nogil:
        memset(maybe, 0, 4096)
        for flat in range(flats.shape[0]):
            maybe[scatter(flats[flat]) >> 20] = 1
        for y in range(height):
            row = address(pixels[y, 0])
            x: Py_ssize_t = 0
            while x < width:
                start: Py_ssize_t = x
                while x < width and row[x] == row[start]:
                    x += 1
                if areas_only and row[start] and x - start < 4:
                    continue
                if maybe[scatter(row[start]) >> 20] and _contains(address(flats[0]), flats.shape[0], row[start]):
                    memset(address(weights[y, start]), 0, x - start)
        if contrast:
            # Edge pixels are marked 1 at first, so that the mark does not spread from one to the next.
            for y in range(height):
                own = address(weights[y, 0])
                above, below = address(weights[max(y - 1, 0), 0]), address(weights[min(y + 1, height - 1), 0])
                for x in range(width):
                    if not own[x] or (above[x] and below[x] and own[max(x - 1, 0)] and own[min(x + 1, width - 1)]):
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
