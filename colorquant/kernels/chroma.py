"""Model how libwebp halves chroma and enlarges it again, and move pixels so that what it shows is right.

Pictures have even sides. Every power is made of square roots, so that the loops vectorize.
"""

import cython
from cython import Py_ssize_t, address, cast, p_const_float, p_const_uint, p_float, uint
from cython.cimports.colorquant.kernels.checks import has_pixels, has_planes, require, same_shape
from cython.cimports.libc.math import sqrtf

Single = cython.typedef(cython.float)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sample(pixel: uint, channel: cython.int) -> Single:
    return cast(Single, cast(cython.int, pixel >> 8 * channel & 255))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _luma(red: Single, green: Single, blue: Single) -> Single:
    return cast(Single, 0.299) * red + cast(Single, 0.587) * green + cast(Single, 0.114) * blue


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _clipped(level: Single) -> Single:
    return min(max(level, cast(Single, 0)), cast(Single, 255))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _light(level: Single) -> Single:
    """Close to sRGB's curve, and scaled so that its root changes about as much as the level does."""
    raised: Single = level + 18
    return raised * raised * sqrtf(raised) * cast(Single, 0.06)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _gap(true: Single, shown: Single) -> Single:
    """Between two amounts of light, in levels."""
    return sqrtf(true) - sqrtf(shown)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _mean(a: uint, b: uint, c: uint, d: uint, channel: cython.int) -> Single:
    """By alpha, and at libwebp's power of 0.8, which lies between the plain mean and that of the roots."""
    first, second, third, fourth = _sample(a, channel), _sample(b, channel), _sample(c, channel), _sample(d, channel)
    scale: Single = 1 / max(_sample(a, 3) + _sample(b, 3) + _sample(c, 3) + _sample(d, 3), cast(Single, 1))
    plain: Single = _sample(a, 3) * first + _sample(b, 3) * second + _sample(c, 3) * third + _sample(d, 3) * fourth
    roots: Single = _sample(a, 3) * sqrtf(first) + _sample(b, 3) * sqrtf(second)
    roots = scale * (roots + _sample(c, 3) * sqrtf(third) + _sample(d, 3) * sqrtf(fourth))
    return cast(Single, 0.65) * scale * plain + cast(Single, 0.35) * roots * roots


def halve(pixels: cython.const[uint][:, ::1], out: cython.float[:, :, ::1]):
    """Write the chroma of each 2×2 block to the H/2×2×W/2 `out`: its red and its blue, less its luma.

    Checks the shapes.
    """
    require(has_pixels(pixels.shape) and pixels.shape[0] % 2 == 0 and pixels.shape[1] % 2 == 0, "sides must be even")
    require(has_planes(out.shape, pixels.shape[0] // 2, 2, pixels.shape[1] // 2), "out must be H/2 x 2 x W/2")
    blocks: Py_ssize_t = out.shape[2]
    x: Py_ssize_t
    with cython.nogil:
        for y in range(out.shape[0]):
            top: p_const_uint = address(pixels[2 * y, 0])
            bottom: p_const_uint = address(pixels[2 * y + 1, 0])
            reds, blues = address(out[y, 0, 0]), address(out[y, 1, 0])
            for x in range(blocks):
                red: Single = _mean(top[2 * x], top[2 * x + 1], bottom[2 * x], bottom[2 * x + 1], 0)
                green: Single = _mean(top[2 * x], top[2 * x + 1], bottom[2 * x], bottom[2 * x + 1], 1)
                blue: Single = _mean(top[2 * x], top[2 * x + 1], bottom[2 * x], bottom[2 * x + 1], 2)
                reds[x], blues[x] = red - _luma(red, green, blue), blue - _luma(red, green, blue)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _enlarge(own: p_const_float, near: p_const_float, blocks: Py_ssize_t, out: p_float) -> cython.void:
    """With weights of 3 to 1, down and across. Both rows start one block to the left."""
    x: Py_ssize_t
    for x in range(blocks):
        middle: Single = 9 * own[x + 1] + 3 * near[x + 1]
        out[2 * x] = (middle + 3 * own[x] + near[x]) / 16
        out[2 * x + 1] = (middle + 3 * own[x + 2] + near[x + 2]) / 16


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _compare(
    wanted: p_const_uint, pixels: p_const_uint, chroma: p_const_float, count: Py_ssize_t, lifts: p_float, sums: p_float
) -> cython.void:
    """Write the error of each pixel's luminance, and add its true light, its shown light and its alpha to `sums`."""
    x: Py_ssize_t
    for x in range(count):
        luma: Single = _luma(_sample(pixels[x], 0), _sample(pixels[x], 1), _sample(pixels[x], 2))
        red, blue = _light(_clipped(luma + chroma[x])), _light(_clipped(luma + chroma[256 + x]))
        green = _light(_clipped(luma - cast(Single, 0.50937) * chroma[x] - cast(Single, 0.19421) * chroma[256 + x]))
        true_red, true_green = _light(_sample(wanted[x], 0)), _light(_sample(wanted[x], 1))
        true_blue, alpha = _light(_sample(wanted[x], 2)), _sample(wanted[x], 3)
        lifts[x] = _gap(_luminance(true_red, true_green, true_blue), _luminance(red, green, blue))
        sums[x] += alpha * true_red
        sums[256 + x] += alpha * true_green
        sums[512 + x] += alpha * true_blue
        sums[768 + x] += alpha * red
        sums[1024 + x] += alpha * green
        sums[1280 + x] += alpha * blue
        sums[1536 + x] += alpha


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _luminance(red: Single, green: Single, blue: Single) -> Single:
    """As the long and medium cones see it, by JPEG XL's model."""
    return cast(Single, 0.265) * red + cast(Single, 0.657) * green + cast(Single, 0.078) * blue


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _block_gap(sums: p_const_float, scale: Single) -> Single:
    return _gap(scale * (sums[0] + sums[1]), scale * (sums[768] + sums[769]))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _moved(pixel: uint, channel: cython.int, change: Single) -> uint:
    return cast(uint, cast(cython.int, _clipped(_sample(pixel, channel) + change) + cast(Single, 0.5))) << 8 * channel


def correct(
    wanted: cython.const[uint][:, ::1],
    chroma: cython.const[cython.float][:, :, ::1],
    slack: cython.float,
    pixels: uint[:, ::1],
):
    """Add to each of `pixels` the error of its luminance, and to each block that of its color beyond `slack` levels.

    `chroma` is what `halve` made of them, with one more block on each side. Both errors are taken in linear light.
    Checks the shapes.
    """
    height, width = pixels.shape[0], pixels.shape[1]
    require(has_pixels(pixels.shape) and height % 2 == 0 and width % 2 == 0, "sides must be even")
    require(same_shape(wanted.shape, pixels.shape), "wanted must have the shape of pixels")
    require(has_planes(chroma.shape, height // 2 + 2, 2, width // 2 + 2), "chroma must have a margin")
    # Rows of 256 pixels at a time.
    enlarged, lifts = cython.declare(cython.float[512]), cython.declare(cython.float[512])
    sums, errors = cython.declare(cython.float[1792]), cython.declare(cython.float[768])
    x: Py_ssize_t
    side: Py_ssize_t
    with cython.nogil:
        for y in range(height // 2):
            for piece in range((width + 255) // 256):
                left: Py_ssize_t = 256 * piece
                count: Py_ssize_t = min(256, width - left)
                for x in range(1792):
                    sums[x] = 0
                for side in range(2):
                    for x in range(2):
                        own, near = address(chroma[y + 1, x, left // 2]), address(chroma[y + 2 * side, x, left // 2])
                        _enlarge(own, near, count // 2, address(enlarged[256 * x]))
                    row = address(pixels[2 * y + side, left])
                    _compare(
                        address(wanted[2 * y + side, left]), row, enlarged, count, address(lifts[256 * side]), sums
                    )
                for x in range(count // 2):
                    scale: Single = 1 / max(sums[1536 + 2 * x] + sums[1537 + 2 * x], cast(Single, 1))
                    red: Single = _block_gap(address(sums[2 * x]), scale)
                    green: Single = _block_gap(address(sums[256 + 2 * x]), scale)
                    blue: Single = _block_gap(address(sums[512 + 2 * x]), scale)
                    luma: Single = _luma(red, green, blue)
                    red, green, blue = red - luma, green - luma, blue - luma
                    share: Single = 1 - slack / max(sqrtf(red * red + green * green + blue * blue), slack)
                    errors[2 * x] = errors[2 * x + 1] = share * red
                    errors[256 + 2 * x] = errors[257 + 2 * x] = share * green
                    errors[512 + 2 * x] = errors[513 + 2 * x] = share * blue
                for side in range(2):
                    row = address(pixels[2 * y + side, left])
                    for x in range(count):
                        lift: Single = lifts[256 * side + x]
                        color: uint = _moved(row[x], 0, lift + errors[x]) | _moved(row[x], 1, lift + errors[256 + x])
                        color |= _moved(row[x], 2, lift + errors[512 + x]) | row[x] >> 24 << 24
                        row[x] = color if row[x] >> 24 else 0
