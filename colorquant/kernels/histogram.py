"""Count colors."""

import cython
from cython import Py_ssize_t, address, cast, double, uint
from cython.cimports.colorquant.kernels.checks import has_pixels, has_shape, is_power_of_two, require, same_shape
from cython.cimports.colorquant.kernels.constants import AMOUNTS, CELLS, CELLS_AND_RUNS, MOST_SLOTS
from cython.cimports.colorquant.kernels.shared import OPAQUE, cube_root, luma, scatter
from cython.cimports.libc.string import memset

Table = cython.struct(
    slots=cython.p_int, keys=cython.pointer[uint], shift=cython.int, size=cython.int, limit=cython.int
)
# For each cell: the pixels passed and to pass, the row of the color last taken, and how many were taken.
Cells = cython.struct(
    passed=cython.int[CELLS], gaps=cython.int[CELLS], latest=cython.int[CELLS_AND_RUNS], taken=cython.uchar[CELLS]
)


@cython.cfunc
def _table(slots: cython.int[::1], keys: uint[::1]) -> Table:
    """An empty hash table. It always keeps a free slot, at which every probe ends."""
    require(keys.shape[0] > 0, "there must be room for a color")
    require(
        is_power_of_two(slots.shape[0]) and keys.shape[0] < slots.shape[0] <= MOST_SLOTS,
        "slots must be a power of two long, and longer than the list of colors",
    )
    memset(address(slots[0]), 0, slots.shape[0] * cython.sizeof(cython.int))
    table = cython.declare(Table)
    table.slots, table.keys = address(slots[0]), address(keys[0])
    table.shift, table.size, table.limit = 32, 0, keys.shape[0]
    while slots.shape[0] >> (32 - table.shift) > 1:
        table.shift -= 1
    return table


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _row_of(table: cython.pointer[Table], key: uint) -> cython.int:
    """The row of a key, which is added if it is new. -1 when the table is full."""
    slot: uint = scatter(key) >> table.shift
    while table.slots[slot]:
        if table.keys[table.slots[slot] - 1] == key:
            return table.slots[slot] - 1
        slot = (slot + 1) & (~cast(uint, 0) >> table.shift)
    if table.size == table.limit:
        return -1
    table.keys[table.size] = key
    table.size += 1
    table.slots[slot] = table.size
    return table.size - 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _roughness(own: uint, left: uint, right: uint, up: uint, down: uint) -> cython.float:
    """The mean squared step to the neighbors, which is 0 only among equal colors."""
    level = luma(own)
    a, b, c, d = luma(left) - level, luma(right) - level, luma(up) - level, luma(down) - level
    return (a * a + b * b + c * c + d * d + ((own ^ left) | (own ^ right) | (own ^ up) | (own ^ down) != 0)) / 4


def sample(
    pixels: cython.const[uint][:, ::1],
    stride: cython.int,
    seed: uint,
    masking: cython.float,
    slots: cython.int[::1],
    colors: uint[::1],
    sums: double[:, ::1],
    weights: cython.const[cython.uchar][:, ::1] = None,
):
    """List in `colors` those of about one in `stride` of H×W `pixels`, and of every run that long; 1 is exact.

    `sums` has a row for each place in `colors`, and comes in as zeros. Its three columns get the pixels that the
    color stands for, the same weighted down where the picture is busy, and those of them on a gentle slope.
    H×W `weights`, in 255ths, replace that weighting.
    `slots` is scratch for a hash table: a power of two long, and longer than `colors`.
    Returns how many colors it listed; it stops where `colors` is full. Checks the shapes and the stride.
    """
    require(has_pixels(pixels.shape), "pixels is empty")
    weighted: cython.bint = weights is not None
    require(not weighted or same_shape(weights.shape, pixels.shape), "weights must have the shape of pixels")
    require(stride >= 1, "stride must be at least 1")
    require(has_shape(sums.shape, colors.shape[0], AMOUNTS), "sums must have a row of 3 for each of colors")
    table: Table = _table(slots, colors)
    memory: cython.uchar[::1] = bytearray(cython.sizeof(Cells))
    cells = cast(cython.pointer[Cells], address(memory[0]))
    width: Py_ssize_t = pixels.shape[1]
    one: cython.float = 1
    count: cython.int
    entry: cython.int = 0
    cell: uint
    with cython.nogil:
        for y in range(pixels.shape[0]):
            row = address(pixels[y, 0])
            above, below = (
                address(pixels[max(y - 1, 0), 0]),
                address(pixels[min(y + 1, pixels.shape[0] - 1), 0]),
            )
            x: Py_ssize_t = 0
            while x < width:
                color: uint = row[x]
                start: Py_ssize_t = x
                x += 1
                while x < width and row[x] == color:
                    x += 1
                count = x - start
                cell = CELLS  # of whole runs
                if count < stride and color:
                    cell = (
                        (color >> 4 & 15)
                        | (color >> 8 & 0xF0)
                        | (color >> 12 & 0xF00)
                        | ((color >> 24) * 772 >> 4 & 0x3000)
                    )
                    count += cells.passed[cell]
                    cells.passed[cell] = count
                    if count < cells.gaps[cell]:
                        continue
                    # Gaps widen as a cell fills, so that rare colors are seen. Jitter avoids beats with patterns.
                    cells.taken[cell] = min(cells.taken[cell] + 1, 32)
                    seed = scatter(seed) + 1
                    widest: cython.ulonglong = min(stride, cast(cython.longlong, 1) << cells.taken[cell])
                    cells.passed[cell], cells.gaps[cell] = 0, (widest + (widest * (seed >> 16) >> 15) + 1) // 2
                entry = _row_of(address(table), color)
                if entry < 0:
                    break
                cells.latest[cell] = entry
                visibility: cython.float = 1
                at: Py_ssize_t = (start + x) // 2
                if masking:
                    rough = masking * _roughness(
                        color, row[max(at - 1, 0)], row[min(at + 1, width - 1)], above[at], below[at]
                    )
                    visibility = cube_root(one / (one + rough))
                    sums[entry, 2] += count * (0 < rough < 1)
                if weighted:
                    visibility = max(weights[y, at], 1) * cast(cython.float, 1.0 / 255)
                sums[entry, 0] += count
                sums[entry, 1] += count * visibility
            if entry < 0:
                break
        for cell in range(cast(uint, CELLS)):
            if entry >= 0 and cells.passed[cell]:
                growth: double = 1 + cells.passed[cell] / sums[cells.latest[cell], 0]
                for column in range(AMOUNTS):
                    sums[cells.latest[cell], column] *= growth
    return table.size


def merge(
    colors: cython.const[uint][::1],
    amounts: cython.const[double][:, ::1],
    mask: uint,
    slots: cython.int[::1],
    keys: uint[::1],
    sums: double[:, ::1],
):
    """Merge those of N `colors` that agree in the bits of `mask` into their mean, opaque ones apart from the rest.

    `amounts` is N×3, like the `sums` of `sample`. `keys` gets the means. `sums` has a row of seven zeros for each
    place in `keys`, and the first three get the merged amounts. `slots` and the result are as in `sample`.
    Checks the shapes.
    """
    require(has_shape(amounts.shape, colors.shape[0], AMOUNTS), "amounts must be N x 3 for N colors")
    require(has_shape(sums.shape, keys.shape[0], AMOUNTS + 4), "sums must have a row of 7 for each of keys")
    table: Table = _table(slots, keys)
    opaque: uint = cast(uint, OPAQUE) << 24
    entry: cython.int = 0
    channel: cython.int
    with cython.nogil:
        for i in range(colors.shape[0]):
            color: uint = colors[i]
            entry = _row_of(address(table), color & (mask | opaque if color >= opaque else mask))
            if entry < 0:
                break
            for channel in range(AMOUNTS):
                sums[entry, channel] += amounts[i, channel]
            for channel in range(4):
                sums[entry, AMOUNTS + channel] += amounts[i, 1] * (color >> 8 * channel & 255)
        for i in range(table.size):
            keys[i] = 0
            for channel in range(4):
                keys[i] |= cast(uint, sums[i, AMOUNTS + channel] / sums[i, 1] + 0.5) << 8 * channel
    return table.size


def find_spikes(
    colors: cython.const[uint][::1],
    counts: cython.const[double][::1],
    reach: cython.int,
    ratio: double,
    out: cython.uchar[::1],
):
    """Set `out` for those of N `colors` whose count is at least `ratio` times that of each other within `reach` levels.

    Checks the shapes.
    """
    require(colors.shape[0] == counts.shape[0] == out.shape[0], "colors, counts and out must have one length")
    channel: cython.int
    with cython.nogil:
        for i in range(colors.shape[0]):
            rivals: cython.int = 0
            for other in range(colors.shape[0]):
                gap: cython.int = 0
                for channel in range(4):
                    own: cython.int = colors[i] >> 8 * channel & 255
                    gap = max(gap, abs(own - cast(cython.int, colors[other] >> 8 * channel & 255)))
                rivals += (gap > 0) & (gap <= reach) & (counts[i] < ratio * counts[other])
            out[i] = not rivals
