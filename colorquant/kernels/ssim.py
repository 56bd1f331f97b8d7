"""The per-pixel work of SSIMULACRA2, on tiles small enough to stay in the cache."""

import cython
from cython import Py_ssize_t, address, cast, double, uint
from cython.cimports.colorquant.kernels.checks import (
    has_pixels,
    has_planes,
    has_shape,
    is_contiguous,
    labels_below,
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
from cython.cimports.cpython.bytes import PyBytes_AS_STRING, PyBytes_FromStringAndSize
from cython.cimports.libc.math import fabsf
from cython.cimports.libc.string import memcmp, memcpy, memset

Floats = cython.typedef(cython.p_float)
# Three planes of linear light, with the distances between planes and between rows.
Light = cython.struct(first=Floats, plane=Py_ssize_t, row=Py_ssize_t, height=Py_ssize_t, width=Py_ssize_t)
Box = cython.struct(top=Py_ssize_t, bottom=Py_ssize_t, left=Py_ssize_t, right=Py_ssize_t)


@cython.cfunc
def _light_of(light: cython.const[cython.float][:, :, :]) -> Light:
    size: Py_ssize_t = cython.sizeof(cython.float)
    require(light.shape[0] == 3 and light.shape[1] > 0 and light.shape[2] > 0, "light must be 3 x H x W, not empty")
    require(is_contiguous(light.shape[2], light.strides[2], size), "rows must be contiguous")
    first = cast(Floats, address(light[0, 0, 0]))
    return Light(first, light.strides[0] // size, light.strides[1] // size, light.shape[1], light.shape[2])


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


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _halved(light: Light, out: Floats) -> Light:
    """Average blocks of 2×2 into `out`. An odd last row or column counts twice."""
    half = cython.declare(Light)
    half.first, half.height, half.width = out, (light.height + 1) // 2, (light.width + 1) // 2
    half.plane, half.row = half.height * half.width, half.width
    pairs: Py_ssize_t = light.width // 2
    channel: Py_ssize_t
    for channel in range(3):
        for y in range(half.height):
            upper = light.first + channel * light.plane + 2 * y * light.row
            lower = upper + (light.row if 2 * y + 1 < light.height else 0)
            row = out + channel * half.plane + y * half.row
            for x in range(pairs):
                row[x] = ((upper[2 * x] + upper[2 * x + 1]) + (lower[2 * x] + lower[2 * x + 1])) / 4
            if pairs < half.width:
                row[pairs] = (upper[2 * pairs] + lower[2 * pairs]) / 2
    return half


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _opsin_row(
    light: Light,
    y: Py_ssize_t,
    opsin: cython.p_const_float,
    channels: cython.int,
    out: Floats,
    stride: Py_ssize_t,
) -> cython.void:
    """Write Y, X and B, as many as `channels`. `opsin` is three rows of cone mix and bias, then of axis and offset."""
    cones = cython.declare(cython.float[THREE_ROWS])
    width, red = light.width, light.first + y * light.row
    green, blue = red + light.plane, red + 2 * light.plane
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
        inverse: cython.float = one / (squares - mean * mean - other * other + steadying)
        unlike: cython.float = (gaps - shift) * inverse
        error: cython.float = max(unlike + shift - unlike * shift, zero)
        # The reference's recursive blur leaves rounding noise, which clipping at zero turns into a bias
        # of up to half a point near 93. This is that bias, which fades where the error is larger.
        noise: cython.float = min(rounding * squares, 16 * gaps) * inverse
        errors[x] = error + noise * noise / (noise + 4 * error + tiny)
        edge: cython.float = fabsf(first[x] - mean)
        change: cython.float = (fabsf(second[x] - other) - edge) / (one + edge)
        errors[TILE + x], errors[2 * TILE + x] = max(change, zero), max(-change, zero)
    for kind in range(3):
        for x in range(count):
            square: cython.float = errors[TILE * kind + x] * errors[TILE * kind + x]
            totals[TILE * kind + x] += errors[TILE * kind + x]
            totals[TILE * (kind + 3) + x] += square * square


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _compare_scale(
    pair: cython.pointer[Light],
    box: Box,
    channels: cython.int,
    opsin: cython.p_const_float,
    taps: cython.p_const_float,
    scratch: Floats,
    sums: cython.p_double,
) -> cython.void:
    """`scratch` has two planes for each channel, and two more."""
    height, width, count = pair[0].height, pair[0].width, box.right - box.left
    plane: Py_ssize_t = (height + 2 * RADIUS) * width
    planes = scratch + RADIUS * width
    padded = cython.declare(cython.float[PADDED_TILE])
    blurs = cython.declare(cython.float[FOUR_ROWS])
    totals = cython.declare(cython.float[SIX_ROWS])
    c: cython.int
    kind: cython.int
    # Planes have four rows of zeros above and below: that is how the reference treats the borders.
    for kind in range(2 * channels + 2):
        memset(scratch + kind * plane, 0, RADIUS * width * cython.sizeof(cython.float))
        memset(planes + kind * plane + height * width, 0, RADIUS * width * cython.sizeof(cython.float))
    memset(padded, 0, (width + 2 * RADIUS) * cython.sizeof(cython.float))
    for kind in range(2):
        for y in range(height):
            _opsin_row(pair[kind], y, opsin, channels, planes + kind * plane + y * width, 2 * plane)
    for c in range(channels):
        first, squares = planes + 2 * c * plane, planes + 2 * channels * plane
        second, gaps = first + plane, squares + plane
        for x in range(height * width):
            squares[x] = first[x] * first[x] + second[x] * second[x]
            gaps[x] = (first[x] - second[x]) * (first[x] - second[x])
        for kind in range(6):
            memset(totals + TILE * kind, 0, count * cython.sizeof(cython.float))
        for y in range(box.top, box.bottom):
            for kind in range(4):
                source = (first if kind < 2 else squares) + (kind & 1) * plane + y * width
                _blur(source, width, taps, padded + RADIUS, width)
                _blur(padded + RADIUS + box.left, 1, taps, blurs + TILE * kind, count)
            _add_errors(first + y * width + box.left, second + y * width + box.left, blurs, count, totals)
        for kind in range(6):
            for x in range(count):
                sums[6 * c + kind] += cast(double, totals[TILE * kind + x])


def compare(
    original: cython.const[cython.float][:, :, :],
    distorted: cython.const[cython.float][:, :, :],
    box: tuple,
    channels: cython.const[cython.uchar][::1],
    opsin: cython.const[cython.float][::1],
    taps: cython.const[cython.float][::1],
    sums: double[:, :, ::1],
    reduced: cython.float[:, :, :, :],
):
    """Add up the errors within `box` (top, bottom, left, right) of two 3×H×W tiles of light, at S scales.

    At each scale, for each of Y, X and B up to its number of `channels`, a row of the S×3×6 `sums` gains SSIM error,
    added edges and lost edges, then the same to the fourth power; and then the tiles and the box are halved, rounding
    up. `reduced` gets what is left of the box in both. `opsin` is 24 long (see `_opsin_row`), and the 5 `taps` go from
    the middle out. Checks the shapes, that rows are contiguous, that W ≤ 512, and that the box lies within the tiles.
    """
    pair = cython.declare(Light[2])
    own = cython.declare(Box)
    pair[0], pair[1] = _light_of(original), _light_of(distorted)
    own.top, own.bottom, own.left, own.right = box
    height, width, scales = pair[0].height, pair[0].width, channels.shape[0]
    require(has_planes(distorted.shape, 3, height, width), "the tiles must have one shape")
    require(width <= TILE, "a tile must be at most 512 wide")
    require(0 <= own.top < own.bottom <= height and 0 <= own.left < own.right <= width, "box must lie within the tiles")
    require(1 <= scales <= 6 and labels_below(channels, 4), "there must be 1 to 6 scales, of up to 3 channels")
    require(opsin.shape[0] == OPSIN_FLOATS, "opsin must be 24 long")
    require(taps.shape[0] == RADIUS + 1, "there must be 5 taps")
    require(has_planes(sums.shape, scales, 3, 6), "sums must be S x 3 x 6")
    rows: Py_ssize_t = ((own.bottom - 1) >> scales) - ((own.top - 1) >> scales)
    columns: Py_ssize_t = ((own.right - 1) >> scales) - ((own.left - 1) >> scales)
    require(reduced.shape[0] == 2 and has_planes(reduced.shape + 1, 3, rows, columns), "reduced must hold both boxes")
    require(is_contiguous(columns, reduced.strides[3], cython.sizeof(cython.float)), "rows must be contiguous")
    # The scratch of one scale, and then the halved tiles of all, which take under half as much again.
    area: Py_ssize_t = (height + 2 * RADIUS + 4) * (width + 4)
    memory = PyBytes_FromStringAndSize(cython.NULL, 12 * area * cython.sizeof(cython.float))
    scratch = cast(Floats, PyBytes_AS_STRING(memory))
    free = scratch + 8 * area
    image: cython.int
    channel: Py_ssize_t
    with cython.nogil:
        for scale in range(scales):
            if channels[scale]:
                totals = address(sums[scale, 0, 0])
                _compare_scale(pair, own, channels[scale], address(opsin[0]), address(taps[0]), scratch, totals)
            for image in range(2):
                pair[image] = _halved(pair[image], free)
                free += 3 * pair[image].plane
            own.top, own.bottom = (own.top + 1) // 2, (own.bottom + 1) // 2
            own.left, own.right = (own.left + 1) // 2, (own.right + 1) // 2
        for image in range(2):
            for channel in range(3):
                for y in range(rows if columns else 0):
                    row = pair[image].first + channel * pair[image].plane + (own.top + y) * pair[image].row + own.left
                    memcpy(address(reduced[image, channel, y, 0]), row, columns * cython.sizeof(cython.float))
