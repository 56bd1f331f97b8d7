"""Pixels from one layout to another."""

import cython
from cython import Py_ssize_t, address, cast, double, uchar, uint
from cython.cimports.colorquant.kernels.checks import (
    checked_space,
    has_pixels,
    has_shape,
    is_contiguous,
    labels_below,
    require,
    same_shape,
)
from cython.cimports.colorquant.kernels.shared import MAX_COLORS, OPAQUE, Space, convert_row


def to_planes(space: cython.const[cython.float][::1], colors: cython.const[uint][::1], out: cython.float[:, ::1]):
    """Fill the 4×N `out` with the coordinates of N `colors`. Checks the shapes."""
    table = checked_space(space)
    require(has_shape(out.shape, 4, colors.shape[0]), "out must be 4 x N for N colors")
    if colors.shape[0] == 0:
        return
    with cython.nogil:
        convert_row(table, address(colors[0]), colors.shape[0], address(out[0, 0]), out.shape[1])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _times(matrix: cython.p_const_double, vector: cython.p_double) -> cython.void:
    first, second, third = vector[0], vector[1], vector[2]
    c: cython.int
    for c in range(3):
        vector[c] = first * matrix[3 * c] + second * matrix[3 * c + 1] + third * matrix[3 * c + 2]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _color_at(space: cython.pointer[Space], way_back: cython.p_const_double, point: cython.p_const_float) -> uint:
    light = cython.declare(double[3])
    midpoints = way_back + 18
    cover: double = 1 - point[3] / cast(double, space.transparent[3])
    cover = min(cover, 1) if cover > 1.0 / 255 else 1.0 / 255
    c: cython.int
    for c in range(3):
        light[c] = (point[c] - (1 - cover) * space.transparent[c]) / cover + space.origin[c]
    _times(way_back, light)
    for c in range(3):
        light[c] = (light[c] * light[c] * light[c] if space.cube_root else light[c]) - space.bias
    _times(way_back + 9, light)
    # Rounding must not tint a gray that falls between two levels.
    if max(light[0], light[1], light[2]) - min(light[0], light[1], light[2]) < 1e-5 + 1e-4 * light[1]:
        light[0] = light[2] = light[1]
    color: uint = cast(uint, cover * 255 + 0.5) << 24
    for c in range(3):
        level: uint = 0
        step: uint = 128
        while step:
            level += step * (midpoints[level + step - 1] < light[c])
            step >>= 1
        color |= level << 8 * c
    return color


def to_colors(
    space: cython.const[cython.float][::1],
    way_back: cython.const[double][::1],
    points: cython.const[cython.float][:, ::1],
    out: uint[::1],
):
    """Write to `out` the nearest color, with an alpha of at least 1, of each of N×4 `points`.

    `way_back` is the inverse of the space's axes, that of its mix, and the 255 midpoints between decoded levels.
    Checks the shapes.
    """
    color_space = checked_space(space)
    require(way_back.shape[0] == 9 + 9 + 255, "way_back must be two matrices and 255 midpoints")
    require(has_shape(points.shape, out.shape[0], 4), "points must be N x 4 for N colors")
    with cython.nogil:
        for i in range(out.shape[0]):
            out[i] = _color_at(color_space, address(way_back[0]), address(points[i, 0]))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _widen_row(
    row: cython.p_const_uchar, channels: cython.int, out: cython.pointer[uint], width: Py_ssize_t
) -> cython.void:
    opaque: uint = cast(uint, OPAQUE) << 24
    gray: uint = 0x010101
    word: uint
    x: Py_ssize_t
    if channels == 1:
        for x in range(width):
            out[x] = row[x] * gray | opaque
    elif channels == 2:
        for x in range(width):
            word = row[2 * x] * gray | cast(uint, row[2 * x + 1]) << 24
            out[x] = word if word >> 24 else 0
    elif channels == 3:
        for x in range(width):
            out[x] = row[3 * x] | row[3 * x + 1] << 8 | row[3 * x + 2] << 16 | opaque
    else:
        for x in range(width):
            word = row[4 * x] | row[4 * x + 1] << 8 | row[4 * x + 2] << 16 | cast(uint, row[4 * x + 3]) << 24
            out[x] = word if word >> 24 else 0


def to_rgba(samples: cython.const[uchar][:, :], channels: cython.int, out: uint[:, ::1]):
    """Widen H×(W·channels) interleaved `samples` into the H×W `out`. Color hidden under alpha 0 becomes 0.

    Checks the shapes, that there are 1 to 4 channels, and that each row of `samples` is contiguous.
    """
    require(1 <= channels <= 4, "channels must be 1 to 4")
    require(has_pixels(out.shape), "out is empty")
    require(has_shape(samples.shape, out.shape[0], out.shape[1] * channels), "samples must be H x (W * channels)")
    require(is_contiguous(samples.shape[1], samples.strides[1], 1), "the rows of samples must be contiguous")
    with cython.nogil:
        for y in range(out.shape[0]):
            _widen_row(address(samples[y, 0]), channels, address(out[y, 0]), out.shape[1])


def look_up(indices: cython.const[uchar][:, :], colors: cython.const[uint][::1], out: uint[:, ::1]):
    """Set the H×W `out` to `colors[indices]`. `indices` may have any strides.

    Checks the shapes, and that every index has a color, which costs nothing with 256 colors.
    """
    require(has_pixels(indices.shape), "indices is empty")
    require(same_shape(out.shape, indices.shape), "out must have the shape of indices")
    if colors.shape[0] < MAX_COLORS:
        largest: uchar = 0
        with cython.nogil:
            for y in range(indices.shape[0]):
                for x in range(indices.shape[1]):
                    largest = max(largest, indices[y, x])
        require(largest < colors.shape[0], "an index has no color")
    with cython.nogil:
        for y in range(out.shape[0]):
            for x in range(out.shape[1]):
                out[y, x] = colors[indices[y, x]]


def renumber(indices: uchar[::1], numbers: cython.const[uchar][::1]):
    """Set the N `indices` to `numbers[indices]`, in place. Checks that every index has a number."""
    require(labels_below(indices, numbers.shape[0]), "an index has no number")
    with cython.nogil:
        for i in range(indices.shape[0]):
            indices[i] = numbers[indices[i]]


def count_indices(indices: cython.const[uchar][::1], counts: cython.longlong[:, ::1]):
    """Count each of N `indices` in one of the rows of the 4×256 `counts`, adding to it. Checks its shape."""
    require(has_shape(counts.shape, 4, MAX_COLORS), "counts must be 4 x 256")
    with cython.nogil:
        # Four tallies, so that a run of one index does not wait on a single counter.
        for i in range(indices.shape[0]):
            counts[i & 3, indices[i]] += 1


def index_colors(
    pixels: cython.const[cython.uint][::1], table: cython.uint[::1], count: cython.int, out: cython.uchar[::1]
) -> int:
    """Write the place of each pixel's color among the first `count` of `table`, adding the colors that are new.

    Returns the new count, or -1 as soon as it would pass 256. Checks that `table` has 256 entries, and the lengths.
    """
    require(table.shape[0] == 256 and 0 <= count <= 256, "table must have 256 entries")
    require(out.shape[0] == pixels.shape[0], "out must have the length of pixels")
    slots = cython.declare(cython.short[1024])  # places in the table, by hash
    i: cython.Py_ssize_t
    slot: cython.uint
    known: cython.int = count
    with cython.nogil:
        for i in range(1024):
            slots[i] = -1
        for i in range(-known, pixels.shape[0]):  # the table's own colors come first
            color: cython.uint = table[i + known] if i < 0 else pixels[i]
            if i > 0 and color == pixels[i - 1]:
                out[i] = out[i - 1]
                continue
            slot = cython.cast(cython.uint, color * cython.cast(cython.uint, 0x1E3779B1)) >> 22
            while slots[slot] >= 0 and table[slots[slot]] != color:
                slot = (slot + 1) & 1023
            if slots[slot] < 0 and i < 0:
                slots[slot] = i + known
            elif slots[slot] < 0:
                if count == 256:
                    count = -1
                    break
                slots[slot], table[count] = count, color
                count += 1
            if i >= 0:
                out[i] = slots[slot]
    return count
