"""Choose indices for what they will cost in a deflate stream.

Deflate pays about the same for a copy of earlier pixels as for two or three new ones, so the bytes are in
finding earlier runs of pixels that are close enough. This is a Viterbi search along each row. Each lane
follows one copy in progress, with the error that it diffuses as it goes, and gives up as soon as starting
a new copy from the best path would be cheaper.
"""

import cython
from cython import address, cast, uchar, uint
from cython.cimports.colorquant.kernels.shared import (
    NEIGHBORS,
    Centers,
    Space,
    bits_float,
    convert_block,
    float_bits,
    nearest_neighbor,
    scatter,
)
from cython.cimports.libc.string import memcpy, memset

# Positions count bytes of the PNG stream. The ring holds the last 65,536 as colors, in two words of two
# 16-bit coordinates each, and after them the palette, so that a run of one color is a copy that stands still.
Search = cython.struct(
    ring=cython.int[131584],
    index=uchar[65792],
    source=cython.int[512],
    stride=cython.int[512],
    start=cython.int[512],
    cost=cython.float[512],
    error=cython.float[2048],
    offer=cython.int[512],
    offer_cost=cython.float[512],
    seen=cython.int[1024],
    lanes=cython.int,
    # The best path that ends at each pixel of the stretch being decided.
    node_start=cython.int[65],
    node_source=cython.int[65],
    node_stride=cython.int[65],
    best_cost=cython.float,
    best_error=cython.float[4],
    best_lane=cython.int,
    best_index=cython.int,
    center=uchar[512],
)
# What a pixel asks for, in the ring's units.
Goal = cython.struct(color=cython.float[4], carry=cython.float[4], weight=cython.float, alpha_weight=cython.float)
Prices = cython.struct(
    literal=cython.float, run=cython.float, above=cython.float, copy=cython.float, octave=cython.float
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _slot(source: cython.int, stride: cython.int) -> cython.int:
    return source & 65535 if stride else source


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _coordinate(search: cython.pointer[Search], slot: cython.int, c: cython.int) -> cython.float:
    word: cython.int = search.ring[2 * slot + (c >> 1)]
    return word >> 16 if c & 1 else cast(cython.short, word)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _adopt(
    search: cython.pointer[Search], x: cython.int, at: cython.int, prices: cython.pointer[Prices]
) -> cython.void:
    """Restart each lane whose offer is cheaper than going on."""
    j: cython.int
    best, base, octave = search.best_cost, prices.copy, prices.octave
    e0, e1, e2, e3 = search.best_error[0], search.best_error[1], search.best_error[2], search.best_error[3]
    never: cython.float = 1e30
    for j in range(8, search.lanes & -8):
        distance: cython.int = at - search.offer[j]
        octaves: cython.float = (float_bits(cast(cython.float, distance)) >> 23) - 127
        search.offer_cost[j] = base + octave * octaves + (never if distance > 32768 else 0)
    for j in range(search.lanes & -8):
        fresh: cython.float = best + search.offer_cost[j]
        take: cython.int = -cast(cython.int, fresh < search.cost[j])
        search.cost[j] = min(fresh, search.cost[j])
        search.source[j] += (search.offer[j] - search.source[j]) & take
        search.start[j] += (x - search.start[j]) & take
        search.error[j] = bits_float(float_bits(e0) & take | float_bits(search.error[j]) & ~take)
        search.error[512 + j] = bits_float(float_bits(e1) & take | float_bits(search.error[512 + j]) & ~take)
        search.error[1024 + j] = bits_float(float_bits(e2) & take | float_bits(search.error[1024 + j]) & ~take)
        search.error[1536 + j] = bits_float(float_bits(e3) & take | float_bits(search.error[1536 + j]) & ~take)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _advance(search: cython.pointer[Search], x: cython.int, goal: cython.pointer[Goal]) -> cython.int:
    """Take every lane over one pixel. Returns the cheapest that is long enough to end here, or -1."""
    j: cython.int
    g0, g1, g2, g3 = goal.color[0], goal.color[1], goal.color[2], goal.color[3]
    h0, h1, h2, h3 = goal.carry[0], goal.carry[1], goal.carry[2], goal.carry[3]
    weight, alpha_weight = goal.weight, goal.alpha_weight
    least: cython.int = 0x7FFFFFFF
    for j in range(4):
        memcpy(search.seen + 2 * j, search.ring + 2 * search.source[j], 8)
    for j in range(4, search.lanes & -8):
        memcpy(search.seen + 2 * j, search.ring + 2 * (search.source[j] & 65535), 8)
    for j in range(search.lanes & -8):
        low, high = search.seen[2 * j], search.seen[2 * j + 1]
        e0: cython.float = g0 + h0 * search.error[j] - cast(cython.float, cast(cython.int, cast(uint, low) << 16) >> 16)
        e1: cython.float = g1 + h1 * search.error[512 + j] - cast(cython.float, low >> 16)
        e2: cython.float = (
            g2 + h2 * search.error[1024 + j] - cast(cython.float, cast(cython.int, cast(uint, high) << 16) >> 16)
        )
        e3: cython.float = g3 + h3 * search.error[1536 + j] - cast(cython.float, high >> 16)
        search.error[j], search.error[512 + j], search.error[1024 + j], search.error[1536 + j] = (
            e0,
            e1,
            e2,
            e3,
        )
        cost: cython.float = search.cost[j] + (weight * (e0 * e0 + e1 * e1 + e2 * e2) + alpha_weight * e3 * e3)
        search.cost[j] = cost
        search.source[j] += search.stride[j]
        too_short: cython.int = (x - search.start[j] - 2) >> 31 & 0x7FFFFFFF
        least = min(least, float_bits(cost) & -512 | j | too_short)
    return -1 if least == 0x7FFFFFFF else least & 511


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _keys(near: cython.p_const_uchar, x: cython.int, width: cython.int, out: cython.p_int) -> cython.void:
    """Where pixels like these were seen before: by one color, and by four in a row."""
    last: cython.int = width - 1
    second: uint = near[min(x + 1, last)]
    out[0] = second
    out[1] = 256 + (
        scatter(near[x] | second << 8 | near[min(x + 2, last)] << 16 | cast(uint, near[min(x + 3, last)]) << 24) >> 20
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _enter(
    search: cython.pointer[Search], at: cython.int, indices: cython.p_const_uchar, count: cython.int
) -> cython.void:
    """Add decided pixels to the ring."""
    x: cython.int
    while count:
        at &= 65535
        part: cython.int = min(count, 65536 - at)
        ring = search.ring + 2 * at
        memcpy(search.index + at, indices, part)
        for x in range(part):
            memcpy(ring + 2 * x, search.ring + 2 * (65536 + indices[x]), 8)
        at, indices, count = at + part, indices + part, count - part


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _prepare(
    search: cython.pointer[Search],
    tables: cython.pointer[Centers],
    points: cython.const[cython.float][:, ::1],
) -> cython.void:
    i: cython.int
    c: cython.int
    for i in range(points.shape[0]):
        search.index[65536 + i] = i
        for c in range(4):
            level: cython.int = cast(cython.int, points[i, c] * 8192 + 16384.5) - 16384
            search.ring[2 * (65536 + i) + (c >> 1)] |= cast(uint, level & 65535) << 16 * (c & 1)
    for c in range(2):
        for i in range(tables[c].count):
            search.center[256 * c + tables[c].entry[i]] = i
    for i in range(search.lanes):
        search.source[i], search.stride[i] = 65536, i >= 4
    for i in range(65536):
        search.ring[2 * i] = 32767  # far from any color: nothing may be copied from here yet


def choose(
    pixels: cython.const[uint][:, ::1],
    space: cython.const[cython.float][::1],
    weights: cython.const[uchar][:, ::1],
    nearest: cython.const[uchar][:, ::1],
    finder: cython.const[cython.float][:, ::1],
    points: cython.const[cython.float][:, ::1],
    prices: Prices,
    feedback: cython.const[cython.float][:, ::1],
    limit: cython.float,
    loose_lanes: cython.int,
    exact_lanes: cython.int,
    indices: uchar[:, ::1],
):
    width: cython.int = pixels.shape[1]
    tables = cast(cython.pointer[Centers], address(finder[0, 0]))
    memory: uchar[::1] = bytearray(cython.sizeof(Search))
    search = cast(cython.pointer[Search], address(memory[0]))
    search.lanes = 8 + loose_lanes + exact_lanes
    buckets: cython.int[::1] = memoryview(bytearray(4 * (256 * loose_lanes + 4096 * exact_lanes))).cast("i")
    errors: cython.float[::1] = memoryview(bytearray(32 * (width + 2))).cast("f")
    turns = cython.declare(cython.int[4352])
    goals = cython.declare(Goal[64])
    keys = cython.declare(cython.int[128])
    planes = cython.declare(cython.float[256])
    aim = cython.declare(cython.float[4])
    carried = cython.declare(cython.float[4])
    never: cython.float = 1e30
    exact: cython.float = 1e9
    unit: cython.float = 8192
    x: cython.int
    y: cython.int
    j: cython.int
    c: cython.int
    with cython.nogil:
        _prepare(search, tables, points)
        memset(turns, 0, cython.sizeof(turns))
        for y in range(pixels.shape[0]):
            origin: cython.int = 65536 + y * (width + 1) + 1
            near, weight_row, out = address(nearest[y, 0]), address(weights[y, 0]), address(indices[y, 0])
            above = address(errors[4 * ((y & 1) * (width + 2) + 1)])
            below = address(errors[4 * ((~y & 1) * (width + 2) + 1)])
            memset(carried, 0, 16)
            search.best_lane, search.best_index = -1, near[0]
            first: cython.int = 0
            while first < width:
                last: cython.int = first
                while last < width and not weight_row[last]:
                    last += 1
                search.ring[2 * ((origin + first) & 65535)] = 32767
                if last - first >= 12 or last == width:
                    memcpy(out + first, near + first, last - first)
                    _enter(search, origin + first, near + first, last - first)
                    memset(below + 4 * first, 0, 16 * (last - first))
                    memset(carried, 0, 16)
                    search.best_lane, search.best_index, first = 4, near[last - 1], last
                    search.source[4], search.start[4] = origin + last - width - 1, last - 3
                    continue

                # A stretch ends a little way into the next long run of held pixels, which needs no search.
                held: cython.int = 0
                while last < min(first + 64, width) and held < 16:
                    held = 0 if weight_row[last] else held + 1
                    last += 1
                last -= 12 * (held == 16)
                convert_block(
                    cast(cython.pointer[Space], address(space[0])),
                    address(pixels[y, first]),
                    last - first,
                    planes,
                    64,
                )
                for x in range(first, last):
                    goal = goals + (x - first)
                    weight: cython.float = weight_row[x]
                    _keys(near, x, width, keys + 2 * (x - first))
                    if weight:
                        for c in range(4):
                            push: cython.float = feedback[1, c] * above[4 * x + c] + feedback[2, c] * (
                                above[4 * x + c - 4] + above[4 * x + c + 4]
                            )
                            goal.color[c] = planes[64 * c + x - first] * unit + min(max(push / weight, -limit), limit)
                            goal.carry[c] = feedback[0, c]
                        goal.weight = goal.alpha_weight = weight * weight
                        if pixels[y, x] >> 24 == 255:
                            goal.color[3], goal.carry[3], goal.alpha_weight = 0, 0, exact
                    else:
                        for c in range(4):
                            goal.color[c], goal.carry[c] = _coordinate(search, 65536 + near[x], c), 0
                        goal.weight = goal.alpha_weight = exact

                for j in range(search.lanes):
                    search.cost[j] = 0 if j == search.best_lane else never
                search.best_cost = 0
                for c in range(4):
                    search.best_error[c] = search.error[512 * c + max(search.best_lane, 0)] = carried[c]
                for x in range(first, last):
                    goal = goals + (x - first)
                    at: cython.int = origin + x
                    for c in range(4):
                        aim[c] = goal.color[c] + goal.carry[c] * search.best_error[c]
                    entry: cython.int = near[x]
                    cost: cython.float = prices.literal
                    if weight_row[x]:
                        c = pixels[y, x] >> 24 != 255
                        center: cython.int = search.center[256 * c + entry]
                        found: cython.int = nearest_neighbor(
                            tables + c, center, aim[0] / unit, aim[1] / unit, aim[2] / unit, aim[3] / unit
                        )
                        entry = tables[c].entry[tables[c].near_id[center][found & (NEIGHBORS - 1)]]
                        cost += goal.weight * unit * unit * bits_float(found)

                    search.offer[0], search.offer_cost[0] = 65536 + search.best_index, prices.run
                    for j in range(1, 4):
                        c = near[min(x + j * j - 1, width - 1)]
                        search.offer[j], search.offer_cost[j] = 65536 + c, prices.run + prices.literal
                    search.offer[4], search.offer[5] = at - width - 1, at - width - 2
                    search.offer[6], search.offer[7] = at - width, at - 2 * width - 2
                    for j in range(4, 8):
                        search.offer_cost[j] = (
                            prices.above + prices.octave * (j == 7) if at - search.offer[j] <= 32768 else never
                        )
                    memcpy(
                        search.offer + 8,
                        address(buckets[keys[2 * (x - first)] * loose_lanes]),
                        4 * loose_lanes,
                    )
                    bucket: cython.int = 256 * loose_lanes + (keys[2 * (x - first) + 1] - 256) * exact_lanes
                    memcpy(search.offer + 8 + loose_lanes, address(buckets[bucket]), 4 * exact_lanes)
                    _adopt(search, x, at, address(prices))
                    j = _advance(search, x, goal)

                    node: cython.int = x + 1 - first
                    if j >= 0 and search.cost[j] <= search.best_cost + cost:
                        search.best_cost, search.best_lane = search.cost[j], j
                        search.node_start[node] = max(search.start[j], first)
                        search.node_source[node], search.node_stride[node] = (
                            search.source[j],
                            search.stride[j],
                        )
                        search.best_index = search.index[_slot(search.source[j] - search.stride[j], search.stride[j])]
                        for c in range(4):
                            search.best_error[c] = search.error[512 * c + j]
                    else:
                        search.best_cost, search.best_lane, search.best_index = (
                            search.best_cost + cost,
                            -1,
                            entry,
                        )
                        search.node_start[node], search.node_source[node], search.node_stride[node] = (
                            x,
                            65536 + entry,
                            0,
                        )
                        for c in range(4):
                            search.best_error[c] = aim[c] - _coordinate(search, 65536 + entry, c)

                end: cython.int = last
                while end > first:
                    node = end - first
                    stride: cython.int = search.node_stride[node]
                    for x in range(search.node_start[node], end):
                        out[x] = search.index[_slot(search.node_source[node] - (end - x) * stride, stride)]
                    end = search.node_start[node]
                for x in range(first, last):
                    goal = goals + (x - first)
                    if not weight_row[x] or (pixels[y, x] >> 24 == 255 and points[out[x], 3] != 0):
                        out[x] = near[x]
                    for c in range(4):
                        carried[c] = goal.color[c] + goal.carry[c] * carried[c] - _coordinate(search, 65536 + out[x], c)
                        below[4 * x + c] = carried[c] * weight_row[x]
                    key: cython.int = keys[2 * (x - first)]
                    # In a flat area every position is like the last, and would only crowd others out.
                    if x == first or keys[2 * (x - first) + 1] != keys[2 * (x - first) - 1] or out[x] != out[x - 1]:
                        turns[key] = turns[key] + 1 if turns[key] + 1 < loose_lanes else 0
                        buckets[key * loose_lanes + turns[key]] = origin + x
                        key = keys[2 * (x - first) + 1]
                        turns[key] = turns[key] + 1 if turns[key] + 1 < exact_lanes else 0
                        buckets[256 * loose_lanes + (key - 256) * exact_lanes + turns[key]] = origin + x
                _enter(search, origin + first, out + first, last - first)
                first = last
            search.ring[2 * ((origin + width) & 65535)] = 32767
