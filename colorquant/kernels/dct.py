"""JPEG's inner loops: pixels to quantized coefficients, and those to the tokens that `huffman.write_jpeg` takes.

A coefficient is one integer: 64 times its level, plus its place along the zigzag. Each block has its DC, at place 0,
and then those that are not zero.
"""

import cython
from cython import Py_ssize_t, address, cast, uchar, uint
from cython.cimports.colorquant.kernels.checks import bytes_below, has_pixels, has_shape, require
from cython.cimports.colorquant.kernels.constants import RAW_BITS
from cython.cimports.colorquant.kernels.shared import float_bits


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _product(left: cython.p_const_float, right: cython.p_const_float, out: cython.p_float) -> cython.void:
    """Of two 8×8 matrices."""
    i: Py_ssize_t
    j: Py_ssize_t
    for i in range(8):
        row: cython.p_const_float = left + 8 * i
        for j in range(8):
            out[8 * i + j] = (
                (row[0] * right[j] + row[1] * right[8 + j]) + (row[2] * right[16 + j] + row[3] * right[24 + j])
            ) + ((row[4] * right[32 + j] + row[5] * right[40 + j]) + (row[6] * right[48 + j] + row[7] * right[56 + j]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _gather(
    corner: cython.p_const_uint, width: Py_ssize_t, span: cython.int, mix: cython.p_const_float, block: cython.p_float
) -> cython.void:
    """One channel of a block. Red and blue are summed side by side in one word."""
    red_blue, green = cython.declare(uint[64]), cython.declare(uint[64])
    lanes: uint = 0xFF00FF
    i: Py_ssize_t
    j: Py_ssize_t
    for i in range(8):
        row: cython.p_const_uint = corner + span * i * width
        if span == 1:
            for j in range(8):
                red_blue[8 * i + j], green[8 * i + j] = row[j] & lanes, row[j] >> 8 & lanes
        else:
            for j in range(8):
                a, b, c, d = row[2 * j], row[2 * j + 1], row[width + 2 * j], row[width + 2 * j + 1]
                red_blue[8 * i + j] = (a & lanes) + (b & lanes) + (c & lanes) + (d & lanes)
                green[8 * i + j] = (a >> 8 & lanes) + (b >> 8 & lanes) + (c >> 8 & lanes) + (d >> 8 & lanes)
    for i in range(64):
        block[i] = (mix[0] * cast(cython.int, red_blue[i] & 0xFFFF) + mix[1] * cast(cython.int, green[i] & 0xFFFF)) + (
            mix[2] * cast(cython.int, red_blue[i] >> 16) + mix[3]
        )


def quantize(
    pixels: cython.const[uint][:, ::1],
    span: cython.int,
    mix: cython.const[cython.float][::1],
    zigzag: cython.const[uchar][::1],
    factors: cython.const[cython.float][:, ::1],
    coefficients: cython.int[::1],
) -> Py_ssize_t:
    """Transform one channel of whole blocks, round it with an eye on the bits, and return the number of coefficients.

    A sample is the sum of `span`×`span` pixels, weighed by `mix`: red, green, blue and an offset. The rows of
    `factors` are the DCT's basis; for each frequency, the scale that gives levels, what to add before rounding down,
    and the squared error that a bit is worth; and the bits of a level of 1 after each number of zeros.
    Checks the shapes and `zigzag`.
    """
    require(span == 1 or span == 2, "span must be 1 or 2")
    side: Py_ssize_t = 8 * span
    height, width = pixels.shape[0], pixels.shape[1]
    require(has_pixels(pixels.shape) and height % side == 0 and width % side == 0, "pixels must be whole blocks")
    require(mix.shape[0] == 4 and has_shape(factors.shape, 5, 64), "mix must have 4 entries, and factors 5 x 64")
    require(zigzag.shape[0] == 64 and bytes_below(address(zigzag[0]), 64, 64), "zigzag must have 64 places")
    require(coefficients.shape[0] * span * span >= height * width, "coefficients must have a place for each sample")
    block, half = cython.declare(cython.float[64]), cython.declare(cython.float[64])
    basis, transposed = cython.declare(cython.float[64]), cython.declare(cython.float[64])
    exact = cython.declare(cython.float[64])
    levels, places = cython.declare(cython.int[64]), cython.declare(cython.int[65])
    scales, rounding = address(factors[1, 0]), address(factors[2, 0])
    prices, run_bits = address(factors[3, 0]), address(factors[4, 0])
    most: cython.float = 1023
    total: Py_ssize_t = 0
    i: Py_ssize_t
    at: Py_ssize_t
    for i in range(64):
        basis[i], transposed[i] = factors[0, i], factors[0, i % 8 * 8 + i // 8]
    with cython.nogil:
        for down in range(height // side):
            for across in range(width // side):
                _gather(address(pixels[side * down, side * across]), width, span, address(mix[0]), block)
                _product(basis, block, half)
                _product(half, transposed, block)
                remaining: cython.int = 0
                for i in range(64):
                    exact[i] = abs(block[i] * scales[i])
                    levels[i] = cast(cython.int, min(exact[i] + rounding[i], most))
                    remaining += levels[i] != 0
                remaining -= levels[0] != 0

                count: cython.int = 1
                places[0] = 0
                for i in range(1, 64):
                    if count > remaining:
                        break
                    places[count] = i
                    count += levels[zigzag[i]] != 0

                # From the end, drop each level of 1 that is not worth its bits.
                following: cython.int = 0
                for i in range(count - 1, 0, -1):
                    at = zigzag[places[i]]
                    bits: cython.float = run_bits[places[i] - places[i - 1] - 1]
                    if following:
                        bits += run_bits[following - places[i] - 1] - run_bits[following - places[i - 1] - 1]
                    if (levels[at] == 1) & (2 * exact[at] - 1 < prices[at] * bits):
                        levels[at] = 0
                    else:
                        following = places[i]

                for i in range(count):
                    at = zigzag[places[i]]
                    coefficients[total] = 64 * (-levels[at] if block[at] < 0 else levels[at]) + places[i]
                    total += (levels[at] != 0) | (i == 0)
    return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _end_of_blocks(count: uint) -> uint:
    size: uint = 0
    while count >> (size + 1):
        size += 1
    return size << 4 | (count - (1 << size)) << 10 | size << 26


def tokenize(
    coefficients: cython.const[cython.int][::1],
    first: cython.int,
    last: cython.int,
    shift: cython.int,
    refining: cython.bint,
    tokens: uint[::1],
):
    """The tokens of a progressive scan over the places from `first` to `last`. Returns their number.

    It codes the levels without their lowest `shift` bits or, if `refining`, only the lowest bit of that (ITU-T T.81,
    G.1.2). Checks the places, the shift, and that there is room.
    """
    require(1 <= first <= last <= 63 and 0 <= shift <= 10, "the places must lie from 1 to 63, and shift from 0 to 10")
    count: Py_ssize_t = coefficients.shape[0]
    require(tokens.shape[0] > 5 * count, "tokens must have over five places for each coefficient")
    levels, places = cython.declare(cython.int[65]), cython.declare(cython.int[65])
    largest_new: cython.int = 1 if refining else 1023  # larger levels have had their symbol in an earlier scan
    # When refining, a symbol comes before the bits of the larger levels that its run passes. So `slot` is kept open
    # for the next symbol, while those bits go to the end, at `total`.
    slot: Py_ssize_t = 0
    total: Py_ssize_t = 1
    ended: uint = 0  # the blocks whose remaining zeros are still to be coded
    at: Py_ssize_t = 0
    i: cython.int
    with cython.nogil:
        while at < count:
            used: cython.int = 0
            last_new: cython.int = 0
            at += 1
            while at < count and coefficients[at] & 63 > coefficients[at - 1] & 63:
                places[used], levels[used] = coefficients[at] & 63, coefficients[at] >> 6
                level: cython.int = (abs(levels[used]) & 1023) >> shift
                in_scan: cython.bint = (first <= places[used]) & (places[used] <= last) & (level != 0)
                last_new = max(last_new, places[used] * (in_scan & (level <= largest_new)))
                used, at = used + in_scan, at + 1
            if ended == 0x7FFF or (ended and last_new):
                tokens[slot], slot, total, ended = _end_of_blocks(ended), total, total + 1, 0
            ended += last_new != last
            run: cython.int = 0
            previous: cython.int = first - 1
            for i in range(used):
                level = (abs(levels[i]) & 1023) >> shift
                run, previous = run + places[i] - previous - 1, places[i]
                while run > 15 and previous <= last_new:
                    tokens[slot], slot, total, run = 0xF0, total, total + 1, run - 16
                size: cython.int = (float_bits(level) >> 23) - 126
                extra: uint = (level ^ levels[i] >> 31) & ((1 << size) - 1)
                is_new: cython.int = -cast(cython.int, level <= largest_new)  # a mask, since a branch would be a guess
                tokens[total] = RAW_BITS | (level & 1) << 10 | 1 << 26
                tokens[slot] = (run & 15) << 4 | size | extra << 10 | size << 26
                slot, run, total = slot + ((total - slot) & is_new), run & ~is_new, total + 1
        tokens[slot] = _end_of_blocks(ended) if ended else RAW_BITS
    return total
