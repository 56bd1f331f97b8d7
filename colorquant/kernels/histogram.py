"""Count colors."""

import cython
from cython import Py_ssize_t, address, cast, double, uint
from cython.cimports.colorquant.kernels.shared import cube_root, luma, scatter

Table = cython.struct(
    slots=cython.p_int, keys=cython.pointer[uint], shift=cython.int, size=cython.int, limit=cython.int
)


@cython.cfunc
def _table(slots: cython.int[::1], keys: uint[::1]) -> Table:
    table = cython.declare(Table)
    table.slots, table.keys = address(slots[0]), address(keys[0])
    table.shift, table.size, table.limit = 33 - int(slots.shape[0]).bit_length(), 0, keys.shape[0]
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
):
    table: Table = _table(slots, colors)
    # For each cell of 16×16×16 colors and 4 ranges of alpha (the last is 255 alone): pixels passed, and to pass.
    passed = cython.declare(cython.int[16384])
    gaps = cython.declare(cython.int[16384])
    latest = cython.declare(cython.int[16385])
    taken = cython.declare(cython.uchar[16384])
    width: Py_ssize_t = pixels.shape[1]
    one: cython.float = 1
    count: cython.int
    entry: cython.int = 0
    cell: uint
    with cython.nogil:
        for cell in range(16384):
            passed[cell] = gaps[cell] = taken[cell] = 0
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
                cell = 16384  # of whole runs
                if count < stride and color:
                    cell = (
                        (color >> 4 & 15)
                        | (color >> 8 & 0xF0)
                        | (color >> 12 & 0xF00)
                        | ((color >> 24) * 772 >> 4 & 0x3000)
                    )
                    count += passed[cell]
                    passed[cell] = count
                    if count < gaps[cell]:
                        continue
                    # Gaps widen as a cell fills, so that rare colors are seen. Jitter avoids beats with patterns.
                    taken[cell] = min(taken[cell] + 1, 32)
                    seed = scatter(seed) + 1
                    widest: cython.ulonglong = min(stride, cast(cython.longlong, 1) << taken[cell])
                    passed[cell], gaps[cell] = 0, (widest + (widest * (seed >> 16) >> 15) + 1) // 2
                entry = _row_of(address(table), color)
                if entry < 0:
                    break
                latest[cell] = entry
                visibility: cython.float = 1
                if masking:
                    at: Py_ssize_t = (start + x) // 2
                    rough = masking * _roughness(
                        color, row[max(at - 1, 0)], row[min(at + 1, width - 1)], above[at], below[at]
                    )
                    visibility = cube_root(one / (one + rough))
                    sums[entry, 2] += count * (0 < rough < 1)
                sums[entry, 0] += count
                sums[entry, 1] += count * visibility
            if entry < 0:
                break
        for cell in range(16384 * (entry >= 0)):
            if passed[cell]:
                growth: double = 1 + passed[cell] / sums[latest[cell], 0]
                for column in range(3):
                    sums[latest[cell], column] *= growth
    return table.size


def merge(
    colors: cython.const[uint][::1],
    amounts: cython.const[double][:, ::1],
    mask: uint,
    slots: cython.int[::1],
    keys: uint[::1],
    sums: double[:, ::1],
):
    table: Table = _table(slots, keys)
    opaque: uint = cast(uint, 255) << 24
    entry: cython.int = 0
    channel: cython.int
    with cython.nogil:
        for i in range(colors.shape[0]):
            color: uint = colors[i]
            entry = _row_of(address(table), color & (mask | opaque if color >= opaque else mask))
            if entry < 0:
                break
            for channel in range(3):
                sums[entry, channel] += amounts[i, channel]
            for channel in range(4):
                sums[entry, 3 + channel] += amounts[i, 1] * (color >> 8 * channel & 255)
        for i in range(table.size):
            keys[i] = 0
            for channel in range(4):
                keys[i] |= cast(uint, sums[i, 3 + channel] / sums[i, 1] + 0.5) << 8 * channel
    return table.size
