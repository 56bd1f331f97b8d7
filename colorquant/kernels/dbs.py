"""Direct binary search: lower, pixel by pixel, the error e·(F∗e) under a visual filter F.

The field F∗e is kept with a border of 8 on every side, so that the 16×16 filter never needs clipping.
"""

import cython
from cython import Py_ssize_t, address, cast, double, uchar, uint
from cython.cimports.colorquant.kernels.checks import (
    bytes_below,
    checked_tables,
    has_pixels,
    has_shape,
    indices_below,
    palette_size,
    require,
    same_shape,
)
from cython.cimports.colorquant.kernels.constants import (
    BLUR_TAPS,
    BORDER,
    FILTER_AREA,
    FILTER_FLOATS,
    FILTER_SIDE,
    PADDED_SPAN,
    SPAN,
)
from cython.cimports.colorquant.kernels.shared import (
    MAX_COLORS,
    NEIGHBORS,
    OPAQUE,
    PALETTE_FLOATS,
    TABLE_PAIR_ENTRIES,
    nearest_neighbor,
)
from cython.cimports.libc.string import memset


@cython.cfunc
@cython.exceptval(-1)
def _check_mapping(
    indices: cython.const[uchar][:, ::1],
    weights: cython.const[uchar][:, ::1],
    field_rows: Py_ssize_t,
    field_columns: Py_ssize_t,
) -> cython.int:
    require(has_pixels(indices.shape), "indices is empty")
    require(same_shape(weights.shape, indices.shape), "weights must have the shape of indices")
    require(
        has_shape(indices.shape, field_rows - 2 * BORDER, field_columns - 2 * BORDER),
        "a field must be (H + 16) x (W + 16)",
    )
    return 0


def weighted_errors(
    source: cython.const[cython.float][:, ::1],
    share: cython.float,
    levels: cython.const[cython.float][::1],
    indices: cython.const[uchar][:, ::1],
    weights: cython.const[uchar][:, ::1],
    out: cython.float[:, ::1],
):
    """Write one channel's `weights * (levels[indices] - share * source)` inside the border of `out`.

    `out` is (H + 16)×(W + 16) and the other pictures H×W. Checks that, and that every index has a level.
    """
    _check_mapping(indices, weights, out.shape[0], out.shape[1])
    require(same_shape(source.shape, indices.shape), "source must have the shape of indices")
    require(indices_below(indices, levels.shape[0]), "an index has no level")
    width: Py_ssize_t = indices.shape[1]
    table = address(levels[0])
    with cython.nogil:
        for y in range(indices.shape[0]):
            row, index, weight = address(out[y + BORDER, BORDER]), address(indices[y, 0]), address(weights[y, 0])
            for x in range(width):
                row[x] = table[index[x]]
            wanted = address(source[y, 0])
            for x in range(width):
                row[x] = (row[x] - share * wanted[x]) * weight[x]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _blur(middle: cython.p_const_float, step: Py_ssize_t, t: cython.p_const_float, wide: cython.bint) -> cython.float:
    near: cython.float = (t[0] * middle[0] + t[1] * (middle[-step] + middle[step])) + (
        t[2] * (middle[-2 * step] + middle[2 * step]) + t[3] * (middle[-3 * step] + middle[3 * step])
    )
    if not wide:
        return near
    return near + (
        (t[4] * (middle[-4 * step] + middle[4 * step]) + t[5] * (middle[-5 * step] + middle[5 * step]))
        + (t[6] * (middle[-6 * step] + middle[6 * step]) + t[7] * (middle[-7 * step] + middle[7 * step]))
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_blurred(
    row: cython.p_const_float,
    step: Py_ssize_t,
    taps: cython.p_const_float,
    gain: cython.float,
    count: Py_ssize_t,
    wide: cython.bint,
    out: cython.p_float,
) -> cython.void:
    columns = cython.declare(cython.float[PADDED_SPAN])
    for x in range(count + 2 * BORDER):
        columns[x] = _blur(row + x - BORDER, step, taps, wide)
    for x in range(count):
        out[x] += gain * _blur(columns + x + BORDER, 1, taps, wide)


def spread(
    errors: cython.const[cython.float][:, ::1],
    blurs: cython.const[cython.float][:, ::1],
    gains: cython.const[cython.float][::1],
    out: cython.float[:, ::1],
):
    """Filter `errors` by an impulse plus separable blurs, into `out` inside its border. Both are (H + 16)×(W + 16).

    Each of the B×8 `blurs` is its taps from the middle out. The B + 1 `gains` start with the impulse's.
    Checks the shapes.
    """
    require(errors.shape[0] > 2 * BORDER and errors.shape[1] > 2 * BORDER, "errors is empty inside its border")
    require(same_shape(out.shape, errors.shape), "out must have the shape of errors")
    require(has_shape(blurs.shape, gains.shape[0] - 1, BLUR_TAPS), "blurs must be B x 8 for B + 1 gains")
    total = cython.declare(cython.float[SPAN])
    stride: Py_ssize_t = errors.shape[1]
    with cython.nogil:
        for y in range(BORDER, errors.shape[0] - BORDER):
            start: Py_ssize_t = BORDER
            while start < stride - BORDER:
                count: Py_ssize_t = min(cast(Py_ssize_t, SPAN), stride - BORDER - start)
                row, field = address(errors[y, start]), address(out[y, start])
                for x in range(count):
                    total[x] = gains[0] * row[x]
                for blur in range(blurs.shape[0]):
                    if blurs[blur, 4]:
                        _add_blurred(row, stride, address(blurs[blur, 0]), gains[blur + 1], count, True, total)
                    else:
                        _add_blurred(row, stride, address(blurs[blur, 0]), gains[blur + 1], count, False, total)
                for x in range(count):
                    field[x] = total[x]
                start += count


def gather(
    field: cython.const[cython.float][:, ::1],
    indices: cython.const[uchar][:, ::1],
    weights: cython.const[uchar][:, ::1],
    out: double[::1],
):
    """Write to `out`, of up to 256, the sums of `weights * field` by index.

    `field` is (H + 16)×(W + 16) and the other pictures H×W. Checks that, and that every index has a sum.
    """
    _check_mapping(indices, weights, field.shape[0], field.shape[1])
    require(out.shape[0] <= MAX_COLORS, "out must have at most 256 sums")
    require(indices_below(indices, out.shape[0]), "an index has no place in out")
    # Four sums an entry, so that a run of one index does not wait on a single one.
    sums = cython.declare(cython.float[PALETTE_FLOATS])
    with cython.nogil:
        memset(sums, 0, cython.sizeof(sums))
        for y in range(indices.shape[0]):
            row, index, weight = address(field[y + BORDER, BORDER]), address(indices[y, 0]), address(weights[y, 0])
            for x in range(indices.shape[1]):
                sums[4 * index[x] + (x & 3)] += weight[x] * row[x]
        for i in range(out.shape[0]):
            out[i] = sums[4 * i] + sums[4 * i + 1] + sums[4 * i + 2] + sums[4 * i + 3]


def descend(
    pixels: cython.const[uint][:, ::1],
    weights: cython.const[uchar][:, ::1],
    tables: cython.const[cython.float][:, ::1],
    filters: cython.const[cython.float][:, ::1],
    first: Py_ssize_t,
    last: Py_ssize_t,
    fields: cython.float[:, :, ::1],
    indices: uchar[:, ::1],
):
    """Improve the H×W `indices` in place, from row `first` to before `last`, and keep `fields` current.

    `fields` is C×(H + 16)×(W + 16), for 3 or 4 channels. `filters` has a row of 256 for each channel at least:
    a 16×16 visual filter that is 1 at [8, 8]. Checks the shapes, the rows, and that their indices are entries.
    """
    table_pair = checked_tables(tables)
    _check_mapping(indices, weights, fields.shape[1], fields.shape[2])
    require(same_shape(pixels.shape, indices.shape), "pixels must have the shape of indices")
    require(3 <= fields.shape[0] <= 4, "there must be 3 or 4 fields")
    require(filters.shape[0] >= fields.shape[0] and filters.shape[1] == FILTER_AREA, "each field needs a filter of 256")
    require(0 <= first <= last <= pixels.shape[0], "first and last must be rows, in order")
    if first == last:
        return
    require(
        bytes_below(address(indices[first, 0]), (last - first) * indices.shape[1], palette_size(table_pair)),
        "an index is past the palette",
    )
    centers = cython.declare(uchar[TABLE_PAIR_ENTRIES])
    target = cython.declare(cython.float[4])
    stamps = cython.declare(cython.float[FILTER_FLOATS])
    channels: cython.int = fields.shape[0]
    stride: Py_ssize_t = fields.shape[2]
    c: cython.int
    i: cython.int
    j: cython.int
    with cython.nogil:
        memset(centers, 0, TABLE_PAIR_ENTRIES)
        for c in range(2):
            for i in range(table_pair[c].count):
                centers[MAX_COLORS * c + table_pair[c].entry[i]] = i
        for c in range(channels):
            for i in range(FILTER_AREA):
                stamps[FILTER_AREA * c + i] = filters[c, i]
        target[3] = 0
        for y in range(first, last):
            for x in range(pixels.shape[1]):
                weight: cython.float = weights[y, x]
                if weight == 0:
                    continue
                translucent: cython.bint = pixels[y, x] >> 24 != OPAQUE
                table = table_pair + translucent
                old: cython.int = centers[MAX_COLORS * translucent + indices[y, x]]
                for c in range(channels):
                    target[c] = table.plane[c][old] - fields[c, y + BORDER, x + BORDER] / weight
                found: cython.int = nearest_neighbor(table, old, target[0], target[1], target[2], target[3])
                slot: cython.int = found & (NEIGHBORS - 1)
                if slot:
                    new: cython.int = table.near_id[old][slot]
                    indices[y, x] = table.entry[new]
                    for c in range(channels):
                        change: cython.float = weight * (table.plane[c][new] - table.plane[c][old])
                        corner = address(fields[c, y, x])
                        for j in range(1, FILTER_SIDE):
                            for i in range(FILTER_SIDE):
                                corner[j * stride + i] += change * stamps[FILTER_AREA * c + FILTER_SIDE * j + i]
