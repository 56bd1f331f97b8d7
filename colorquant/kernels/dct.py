"""JPEG's inner loops: pixels to quantized coefficients, those to symbols, and symbols to bits.

A coefficient is one integer: 64 times its level, plus its place along the zigzag. Each block has its DC, at place 0,
and then those that are not zero. A token is a symbol in the low ten bits, under the extra bits that follow its code.
"""

import cython
from cython import Py_ssize_t, address, cast, uchar, uint
from cython.cimports.colorquant.kernels.checks import bytes_below, has_pixels, has_shape, require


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
    return size << 4 | (count - (1 << size)) << 10


def tokenize(coefficients: cython.const[cython.int][::1], first: cython.int, last: cython.int, tokens: uint[::1]):
    """The tokens of a progressive scan over the places from `first` to `last`. Returns their number.

    Checks the places, and that there is room.
    """
    require(1 <= first <= last <= 63, "the places must lie from 1 to 63")
    require(tokens.shape[0] > 5 * coefficients.shape[0], "tokens must have over five places for each coefficient")
    sizes = cython.declare(uchar[1024])
    i: Py_ssize_t
    sizes[0] = 0
    for i in range(1, 1024):
        sizes[i] = sizes[i >> 1] + 1
    total: Py_ssize_t = 0
    ended: uint = 0  # the blocks whose remaining zeros are still to be coded
    previous: cython.int = last
    with cython.nogil:
        for i in range(coefficients.shape[0]):
            place: cython.int = coefficients[i] & 63
            if place == 0:
                ended += previous != last
                previous = first - 1
            if ended == 0x7FFF or (ended and first <= place <= last):
                tokens[total] = _end_of_blocks(ended)
                total, ended = total + 1, 0
            if first <= place <= last:
                run: cython.int = place - previous - 1
                while run > 15:
                    tokens[total] = 0xF0
                    total, run = total + 1, run - 16
                level: cython.int = coefficients[i] >> 6
                size: cython.int = sizes[abs(level) & 1023]
                tokens[total] = (run & 15) << 4 | size | ((level - (level < 0)) & ((1 << size) - 1)) << 10
                total, previous = total + 1, place
        ended += previous != last
        if ended:
            tokens[total] = _end_of_blocks(ended)
            total += 1
    return total


def pack(
    tokens: cython.const[uint][::1],
    codes: cython.const[uint][::1],
    lengths: cython.const[uchar][::1],
    out: uchar[::1],
):
    """Write the tokens, fill the last byte with ones, and return the number of bytes.

    For each symbol, `codes` has its code with room for the extra bits under it, and `lengths` the bits of both.
    Checks the shapes and the lengths.
    """
    require(codes.shape[0] == 1024 and lengths.shape[0] == 1024, "codes and lengths must have 1024 entries")
    require(bytes_below(address(lengths[0]), 1024, 33), "lengths must be at most 32")
    require(out.shape[0] >= 4 * tokens.shape[0] + 4, "out must have four bytes for each token, and four more")
    waiting: cython.ulonglong = 0
    count: cython.int = 0
    total: Py_ssize_t = 0
    i: Py_ssize_t
    with cython.nogil:
        for i in range(tokens.shape[0]):
            symbol: uint = tokens[i] & 1023
            waiting = waiting << lengths[symbol] | codes[symbol] | tokens[i] >> 10
            count += lengths[symbol]
            if count >= 32:
                count -= 32
                for byte in range(4):
                    out[total + byte] = cast(uchar, waiting >> (count + 24 - 8 * byte))
                total += 4
        waiting, count = waiting << 7 | 0x7F, count + 7
        while count >= 8:
            count -= 8
            out[total] = cast(uchar, waiting >> count)
            total += 1
    return total
