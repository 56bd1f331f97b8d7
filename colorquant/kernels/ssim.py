"""The per-pixel work of SSIMULACRA2, on tiles small enough to stay in the cache."""

import cython
from cython import Py_ssize_t, address, cast, double, uint
from cython.cimports.colorquant.kernels.checks import (
    has_pixels,
    has_planes,
    has_shape,
    is_contiguous,
    require,
    same_shape,
)
from cython.cimports.colorquant.kernels.constants import (
    FOUR_ROWS,
    OPSIN_FLOATS,
    PADDED_TILE,
    RADIUS,
    SIX_ROWS,
    THREE_ROWS,
    TILE,
)
from cython.cimports.colorquant.kernels.shared import cube_root
from cython.cimports.libc.math import fabsf
from cython.cimports.libc.string import memcmp, memset

Floats = cython.typedef(cython.p_float)


@cython.cfunc
@cython.exceptval(-1)
def _check_light(light: cython.const[cython.float][:, :, :]) -> cython.int:
    require(light.shape[0] == 3 and light.shape[1] > 0 and light.shape[2] > 0, "light must be 3 x H x W, not empty")
    require(is_contiguous(light.shape[2], light.strides[2], cython.sizeof(cython.float)), "rows must be contiguous")
    return 0


def same(first: cython.const[uint][:, :], second: cython.const[uint][:, :]):
    """Whether two H×W tiles are equal. Checks the shapes, and that each row is contiguous."""
    require(has_pixels(first.shape), "the tiles are empty")
    require(same_shape(second.shape, first.shape), "the tiles must have one shape")
    require(is_contiguous(first.shape[1], first.strides[1], cython.sizeof(uint)), "rows must be contiguous")
    require(is_contiguous(second.shape[1], second.strides[1], cython.sizeof(uint)), "rows must be contiguous")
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
    """Write the linear light of H×W `pixels` to the 3×H×W `out`. The 256×256 `decode` is indexed by alpha and level.

    Checks the shapes, and that each row of `pixels` is contiguous.
    """
    require(has_pixels(pixels.shape), "pixels is empty")
    require(is_contiguous(pixels.shape[1], pixels.strides[1], cython.sizeof(uint)), "rows must be contiguous")
    require(has_shape(decode.shape, 256, 256), "decode must be 256 x 256")
    require(has_planes(out.shape, 3, pixels.shape[0], pixels.shape[1]), "out must be 3 x H x W")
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
    """Average 2×2 blocks of the 3×H×W `planes` into the 3×⌈H/2⌉×⌈W/2⌉ `out`. An odd last row or column counts twice.

    Checks the shapes, and that each row is contiguous.
    """
    _check_light(planes)
    _check_light(out)
    require(
        has_planes(out.shape, 3, (planes.shape[1] + 1) // 2, (planes.shape[2] + 1) // 2),
        "out must be half the size of planes, rounded up",
    )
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
    cones = cython.declare(cython.float[THREE_ROWS])
    width: Py_ssize_t = light.shape[2]
    red, green, blue = address(light[0, y, 0]), address(light[1, y, 0]), address(light[2, y, 0])
    c: cython.int
    for c in range(3):
        r, g, b, bias = opsin[4 * c], opsin[4 * c + 1], opsin[4 * c + 2], opsin[4 * c + 3]
        if c < 2 or channels == 3:
            for x in range(width):
                cones[TILE * c + x] = cube_root(r * red[x] + g * green[x] + b * blue[x] + bias)
    for c in range(channels):
        r, g, b, bias = opsin[12 + 4 * c], opsin[13 + 4 * c], opsin[14 + 4 * c], opsin[15 + 4 * c]
        for x in range(width):
            out[c * stride + x] = r * cones[x] + g * cones[TILE + x] + bias
        if c == 2:
            for x in range(width):
                out[c * stride + x] += b * cones[2 * TILE + x]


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
    """Add the three error maps and their fourth powers to six rows of totals, all rows TILE apart."""
    errors = cython.declare(cython.float[THREE_ROWS])
    one: cython.float = 1
    zero: cython.float = 0
    steadying: cython.float = 0.0009
    rounding: cython.float = 5e-7
    tiny: cython.float = 1e-12
    kind: cython.int
    for x in range(count):
        mean, other, squares, gaps = blurs[x], blurs[TILE + x], blurs[2 * TILE + x], blurs[3 * TILE + x]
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
        errors[TILE + x], errors[2 * TILE + x] = max(change, zero), max(-change, zero)
    for kind in range(3):
        for x in range(count):
            square: cython.float = errors[TILE * kind + x] * errors[TILE * kind + x]
            totals[TILE * kind + x] += errors[TILE * kind + x]
            totals[TILE * (kind + 3) + x] += square * square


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
    """Add up the errors within `box` (top, bottom, left, right) of two 3×H×W tiles of light.

    For each of Y, X and B up to `channels`, a row of `sums` gains SSIM error, added edges and lost edges, then the
    same to the fourth power. `opsin` is 24 long (see `_opsin_row`), and the 5 `taps` go from the middle out.
    `scratch` is (channels + 1)×2×(H + 8)×W. Checks the shapes, that each row of the tiles is contiguous, that
    W ≤ 512, and that the box lies within the tiles.
    """
    top: Py_ssize_t
    bottom: Py_ssize_t
    left: Py_ssize_t
    right: Py_ssize_t
    top, bottom, left, right = box
    height: Py_ssize_t = original.shape[1]
    width: Py_ssize_t = original.shape[2]
    _check_light(original)
    _check_light(distorted)
    require(has_planes(distorted.shape, 3, height, width), "the tiles must have one shape")
    require(width <= TILE, "a tile must be at most 512 wide")
    require(0 <= top <= bottom <= height and 0 <= left <= right <= width, "box must lie within the tiles")
    require(1 <= channels <= 3, "channels must be 1 to 3")
    require(opsin.shape[0] == OPSIN_FLOATS, "opsin must be 24 long")
    require(taps.shape[0] == RADIUS + 1, "there must be 5 taps")
    require(
        has_planes(scratch.shape, channels + 1, 2, height + 2 * RADIUS) and scratch.shape[3] == width,
        "scratch must be (channels + 1) x 2 x (H + 8) x W",
    )
    require(sums.shape[0] >= channels and sums.shape[1] == 6, "sums must have a row of 6 for each channel")
    stride: Py_ssize_t = scratch.shape[3]
    plane: Py_ssize_t = scratch.shape[2] * stride
    padded = cython.declare(cython.float[PADDED_TILE])
    blurs = cython.declare(cython.float[FOUR_ROWS])
    totals = cython.declare(cython.float[SIX_ROWS])
    c: cython.int
    kind: cython.int
    with cython.nogil:
        # Planes have four rows of zeros above and below: that is how the reference treats the borders.
        for kind in range(2 * channels + 2):
            memset(address(scratch[kind >> 1, kind & 1, 0, 0]), 0, RADIUS * stride * cython.sizeof(cython.float))
            memset(
                address(scratch[kind >> 1, kind & 1, height + RADIUS, 0]),
                0,
                RADIUS * stride * cython.sizeof(cython.float),
            )
        memset(padded, 0, cython.sizeof(padded))
        for y in range(height):
            _opsin_row(original, y, address(opsin[0]), channels, address(scratch[0, 0, y + RADIUS, 0]), 2 * plane)
            _opsin_row(distorted, y, address(opsin[0]), channels, address(scratch[0, 1, y + RADIUS, 0]), 2 * plane)
        for c in range(channels):
            first, second = address(scratch[c, 0, RADIUS, 0]), address(scratch[c, 1, RADIUS, 0])
            squares, gaps = address(scratch[channels, 0, RADIUS, 0]), address(scratch[channels, 1, RADIUS, 0])
            for x in range(height * stride):
                squares[x] = first[x] * first[x] + second[x] * second[x]
                gaps[x] = (first[x] - second[x]) * (first[x] - second[x])
            memset(totals, 0, cython.sizeof(totals))
            for y in range(top, bottom):
                for kind in range(4):
                    source = address(scratch[c if kind < 2 else channels, kind & 1, y + RADIUS, 0])
                    _blur(source, stride, address(taps[0]), padded + RADIUS, width)
                    _blur(padded + RADIUS + left, 1, address(taps[0]), blurs + TILE * kind, right - left)
                _add_errors(first + y * stride + left, second + y * stride + left, blurs, right - left, totals)
            for kind in range(6):
                for x in range(right - left):
                    sums[c, kind] += cast(double, totals[TILE * kind + x])
