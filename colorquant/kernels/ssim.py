"""The per-pixel work of SSIMULACRA2, on tiles small enough to stay in the cache."""

import cython
from cython import Py_ssize_t, address, cast, double, uint
from cython.cimports.colorquant.kernels.shared import cube_root
from cython.cimports.libc.math import fabsf
from cython.cimports.libc.string import memcmp, memset

Floats = cython.typedef(cython.p_float)


def same(first: cython.const[uint][:, :], second: cython.const[uint][:, :]):
    differs: cython.int = 0
    with cython.nogil:
        for y in range(first.shape[0]):
            differs = memcmp(address(first[y, 0]), address(second[y, 0]), 4 * first.shape[1])
            if differs:
                break
    return not differs


def to_light(
    pixels: cython.const[uint][:, :], decode: cython.const[cython.float][:, ::1], out: cython.float[:, :, ::1]
):
    table = address(decode[0, 0])
    with cython.nogil:
        for y in range(pixels.shape[0]):
            row = address(pixels[y, 0])
            red, green, blue = address(out[0, y, 0]), address(out[1, y, 0]), address(out[2, y, 0])
            for x in range(pixels.shape[1]):
                pixel: uint = row[x]
                levels = table + (pixel >> 24 << 8)
                red[x], green[x], blue[x] = (
                    levels[pixel & 255],
                    levels[pixel >> 8 & 255],
                    levels[pixel >> 16 & 255],
                )


def halve(planes: cython.const[cython.float][:, :, :], out: cython.float[:, :, :]):
    pairs: Py_ssize_t = planes.shape[2] // 2
    with cython.nogil:
        for channel in range(3):
            for y in range(out.shape[1]):
                upper = address(planes[channel, 2 * y, 0])
                lower = address(planes[channel, min(2 * y + 1, planes.shape[1] - 1), 0])
                row = address(out[channel, y, 0])
                for x in range(pairs):
                    row[x] = ((upper[2 * x] + upper[2 * x + 1]) + (lower[2 * x] + lower[2 * x + 1])) / 4
                if pairs < out.shape[2]:
                    row[pairs] = (upper[2 * pairs] + lower[2 * pairs]) / 2


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _opsin_row(
    light: cython.const[cython.float][:, :, :],
    y: Py_ssize_t,
    opsin: cython.p_const_float,
    channels: cython.int,
    out: Floats,
    stride: Py_ssize_t,
) -> cython.void:
    """Write Y, X and B, as many as `channels`. `opsin` is three rows of cone mix and bias, then of axis and offset."""
    cones = cython.declare(cython.float[1536])
    width: Py_ssize_t = light.shape[2]
    red, green, blue = address(light[0, y, 0]), address(light[1, y, 0]), address(light[2, y, 0])
    c: cython.int
    for c in range(3):
        r, g, b, bias = opsin[4 * c], opsin[4 * c + 1], opsin[4 * c + 2], opsin[4 * c + 3]
        if c < 2 or channels == 3:
            for x in range(width):
                cones[512 * c + x] = cube_root(r * red[x] + g * green[x] + b * blue[x] + bias)
    for c in range(channels):
        r, g, b, bias = opsin[12 + 4 * c], opsin[13 + 4 * c], opsin[14 + 4 * c], opsin[15 + 4 * c]
        for x in range(width):
            out[c * stride + x] = r * cones[x] + g * cones[512 + x] + bias
        if c == 2:
            for x in range(width):
                out[c * stride + x] += b * cones[1024 + x]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _blur(middle: Floats, step: Py_ssize_t, taps: cython.p_const_float, out: Floats, count: Py_ssize_t) -> cython.void:
    t0, t1, t2, t3, t4 = taps[0], taps[1], taps[2], taps[3], taps[4]
    for x in range(count):
        at = middle + x
        out[x] = (t0 * at[0] + t1 * (at[-step] + at[step]) + t2 * (at[-2 * step] + at[2 * step])) + (
            t3 * (at[-3 * step] + at[3 * step]) + t4 * (at[-4 * step] + at[4 * step])
        )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _add_errors(first: Floats, second: Floats, blurs: Floats, count: Py_ssize_t, totals: Floats) -> cython.void:
    """Add the three error maps and their fourth powers to six rows of totals, all rows 512 apart."""
    errors = cython.declare(cython.float[1536])
    one: cython.float = 1
    zero: cython.float = 0
    steadying: cython.float = 0.0009
    rounding: cython.float = 5e-7
    tiny: cython.float = 1e-12
    kind: cython.int
    for x in range(count):
        mean, other, squares, gaps = blurs[x], blurs[512 + x], blurs[1024 + x], blurs[1536 + x]
        shift: cython.float = (mean - other) * (mean - other)
        # SSIM by way of the difference's variance, which needs one blur fewer than the covariance.
        scale: cython.float = one / (squares - mean * mean - other * other + steadying)
        unlike: cython.float = (gaps - shift) * scale
        error: cython.float = max(unlike + shift - unlike * shift, zero)
        # The reference's recursive blur leaves rounding noise, which clipping at zero turns into a bias
        # of up to half a point near 93. This is that bias, which fades where the error is larger.
        noise: cython.float = min(rounding * squares, 16 * gaps) * scale
        errors[x] = error + noise * noise / (noise + 4 * error + tiny)
        edge: cython.float = fabsf(first[x] - mean)
        change: cython.float = (fabsf(second[x] - other) - edge) / (one + edge)
        errors[512 + x], errors[1024 + x] = max(change, zero), max(-change, zero)
    for kind in range(3):
        for x in range(count):
            square: cython.float = errors[512 * kind + x] * errors[512 * kind + x]
            totals[512 * kind + x] += errors[512 * kind + x]
            totals[512 * (kind + 3) + x] += square * square


def compare(
    original: cython.const[cython.float][:, :, :],
    distorted: cython.const[cython.float][:, :, :],
    box: tuple,
    channels: cython.int,
    opsin: cython.const[cython.float][::1],
    taps: cython.const[cython.float][::1],
    scratch: cython.float[:, :, :, ::1],
    sums: double[:, ::1],
):
    top: Py_ssize_t
    bottom: Py_ssize_t
    left: Py_ssize_t
    right: Py_ssize_t
    top, bottom, left, right = box
    height: Py_ssize_t = original.shape[1]
    width: Py_ssize_t = original.shape[2]
    stride: Py_ssize_t = scratch.shape[3]
    plane: Py_ssize_t = scratch.shape[2] * stride
    padded = cython.declare(cython.float[520])
    blurs = cython.declare(cython.float[2048])
    totals = cython.declare(cython.float[3072])
    c: cython.int
    kind: cython.int
    with cython.nogil:
        # Planes have four rows of zeros above and below: that is how the reference treats the borders.
        for kind in range(2 * channels + 2):
            memset(address(scratch[kind >> 1, kind & 1, 0, 0]), 0, 16 * stride)
            memset(address(scratch[kind >> 1, kind & 1, height + 4, 0]), 0, 16 * stride)
        memset(padded, 0, 4 * 520)
        for y in range(height):
            _opsin_row(original, y, address(opsin[0]), channels, address(scratch[0, 0, y + 4, 0]), 2 * plane)
            _opsin_row(distorted, y, address(opsin[0]), channels, address(scratch[0, 1, y + 4, 0]), 2 * plane)
        for c in range(channels):
            first, second = address(scratch[c, 0, 4, 0]), address(scratch[c, 1, 4, 0])
            squares, gaps = address(scratch[channels, 0, 4, 0]), address(scratch[channels, 1, 4, 0])
            for x in range(height * stride):
                squares[x] = first[x] * first[x] + second[x] * second[x]
                gaps[x] = (first[x] - second[x]) * (first[x] - second[x])
            memset(totals, 0, 4 * 3072)
            for y in range(top, bottom):
                for kind in range(4):
                    source = address(scratch[c if kind < 2 else channels, kind & 1, y + 4, 0])
                    _blur(source, stride, address(taps[0]), padded + 4, width)
                    _blur(padded + 4 + left, 1, address(taps[0]), blurs + 512 * kind, right - left)
                _add_errors(first + y * stride + left, second + y * stride + left, blurs, right - left, totals)
            for kind in range(6):
                for x in range(right - left):
                    sums[c, kind] += cast(double, totals[512 * kind + x])
