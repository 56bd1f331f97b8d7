"""Rate-distortion optimization for LZ77: choose indices for what they will cost in a deflate stream.

Deflate pays about the same for a copy of earlier pixels as for two or three new ones, so the bytes are in
finding earlier runs of pixels that are close enough. This is a Viterbi search along each row. Each lane
follows one copy in progress, with the error that it diffuses as it goes, and gives up as soon as starting
a new copy from the best path would be cheaper. The constants and structs are in lz77_rdo_state.pxd.
"""

import cython
from cython import address, cast, uchar, uint
from cython.cimports.colorquant.kernels.checks import (
    checked_space,
    checked_tables,
    has_pixels,
    has_shape,
    indices_below,
    is_palette,
    palette_size,
    require,
    same_shape,
)
from cython.cimports.colorquant.kernels.lz77_rdo_state import (
    COST_BITS,
    EXACT_BUCKETS,
    FIXED_LANES,
    HOLD_LEAD,
    LANE_GROUP,
    LANES,
    LONG_HOLD,
    LOOSE_BUCKETS,
    MOST_POSITIONS,
    RING,
    RUN_LANES,
    STRETCH,
    STRETCH_FLOATS,
    TWO_ROWS_UP,
    UNDECIDED,
    UNIT,
    WINDOW,
    BitCosts,
    Goal,
    Row,
    Search,
)
from cython.cimports.colorquant.kernels.shared import (
    INT_LIMIT,
    NEIGHBORS,
    OPAQUE,
    Centers,
    Space,
    bits_float,
    convert_block,
    float_bits,
    nearest_neighbor,
    scatter,
)
from cython.cimports.libc.string import memcpy, memset

SearchP = cython.typedef(cython.pointer[Search])
RowP = cython.typedef(cython.pointer[Row])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _index_at(search: SearchP, source: cython.int, stride: cython.int) -> cython.int:
    return search.index[source & (RING - 1) if stride else source]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _coordinate(search: SearchP, entry: cython.int, c: cython.int) -> cython.float:
    word: cython.int = search.ring[2 * (RING + entry) + (c >> 1)]
    return word >> 16 if c & 1 else cast(cython.short, word)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _places(search: SearchP, kind: cython.int, bucket: cython.int) -> cython.p_int:
    return search.places + kind * LOOSE_BUCKETS * search.depth[0] + bucket * search.depth[kind]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _prepare(
    search: SearchP, tables: cython.pointer[Centers], points: cython.const[cython.float][:, ::1]
) -> cython.void:
    i: cython.int
    c: cython.int
    for i in range(points.shape[0]):
        search.index[RING + i] = i
        for c in range(4):
            level: cython.int = cast(cython.int, points[i, c] * cast(cython.int, UNIT) + 16384.5) - 16384
            search.ring[2 * (RING + i) + (c >> 1)] |= cast(uint, level & 0xFFFF) << 16 * (c & 1)
    for c in range(2):
        for i in range(tables[c].count):
            search.center[c][tables[c].entry[i]] = i
    for i in range(search.lanes):
        search.source[i], search.stride[i] = RING, i >= RUN_LANES
    for i in range(RING):
        search.ring[2 * i] = UNDECIDED


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _set_goals(
    search: SearchP,
    row: RowP,
    first: cython.int,
    last: cython.int,
    space: cython.pointer[Space],
    feedback: cython.p_const_float,
    limit: cython.float,
) -> cython.void:
    planes = cython.declare(cython.float[STRETCH_FLOATS])
    near, end = row.nearest, row.width - 1
    exact: cython.float = 1e9
    x: cython.int
    c: cython.int
    convert_block(space, row.pixels + first, last - first, planes, STRETCH)
    for x in range(first, last):
        goal = search.goals + (x - first)
        second: uint = near[min(x + 1, end)]
        four: uint = near[x] | second << 8 | near[min(x + 2, end)] << 16 | cast(uint, near[min(x + 3, end)]) << 24
        goal.buckets[0], goal.buckets[1] = second, scatter(four) >> 20
        weight: cython.float = row.weights[x]
        if not weight:
            for c in range(4):
                goal.color[c], goal.carry[c] = _coordinate(search, near[x], c), 0
            goal.weight = goal.alpha_weight = exact
            continue
        for c in range(4):
            above = row.above + 4 * x + c
            push: cython.float = (feedback[4 + c] * above[0] + feedback[8 + c] * ((above - 4)[0] + above[4])) / weight
            goal.color[c] = planes[STRETCH * c + x - first] * cast(cython.int, UNIT) + min(max(push, -limit), limit)
            goal.carry[c] = feedback[c]
        goal.weight = goal.alpha_weight = weight * weight
        if row.pixels[x] >> 24 == OPAQUE:
            goal.color[3], goal.carry[3], goal.alpha_weight = 0, 0, exact


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _make_offers(search: SearchP, row: RowP, x: cython.int, goal: cython.pointer[Goal]) -> cython.void:
    """Give each lane a copy that could start here: a run, the rows above, or a place from the pixel's buckets."""
    at: cython.int = row.origin + x
    above: cython.int = at - row.width - 1
    bit_costs: BitCosts = search.bit_costs
    never: cython.float = 1e30
    j: cython.int
    search.offer[0], search.offer_cost[0] = RING + search.best_index, bit_costs.run
    for j in range(1, RUN_LANES):
        search.offer[j] = RING + row.nearest[min(x + j * j - 1, row.width - 1)]
        search.offer_cost[j] = bit_costs.run + bit_costs.literal
    search.offer[4], search.offer[5], search.offer[6], search.offer[7] = above, above - 1, above + 1, 2 * above - at
    for j in range(RUN_LANES, FIXED_LANES):
        cost: cython.float = bit_costs.above + bit_costs.octave * (j == TWO_ROWS_UP)
        search.offer_cost[j] = cost if at - search.offer[j] <= WINDOW else never
    for j in range(2):
        memcpy(
            search.offer + FIXED_LANES + j * search.depth[0], _places(search, j, goal.buckets[j]), 4 * search.depth[j]
        )
    for j in range(FIXED_LANES, search.lanes & -LANE_GROUP):
        distance: cython.int = at - search.offer[j]
        octaves: cython.float = (float_bits(cast(cython.float, distance)) >> 23) - 127
        search.offer_cost[j] = bit_costs.copy + bit_costs.octave * octaves + (never if distance > WINDOW else 0)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _either(take: cython.int, new: cython.float, old: cython.float) -> cython.float:
    return bits_float(float_bits(new) & take | float_bits(old) & ~take)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _adopt(search: SearchP, x: cython.int) -> cython.void:
    """Restart each lane whose offer is cheaper than going on."""
    j: cython.int
    best = search.best_cost
    e0, e1, e2, e3 = search.best_error[0], search.best_error[1], search.best_error[2], search.best_error[3]
    for j in range(search.lanes & -LANE_GROUP):
        fresh: cython.float = best + search.offer_cost[j]
        take: cython.int = -cast(cython.int, fresh < search.cost[j])
        search.cost[j] = min(fresh, search.cost[j])
        search.source[j] += (search.offer[j] - search.source[j]) & take
        search.start[j] += (x - search.start[j]) & take
        search.error[0][j] = _either(take, e0, search.error[0][j])
        search.error[1][j] = _either(take, e1, search.error[1][j])
        search.error[2][j] = _either(take, e2, search.error[2][j])
        search.error[3][j] = _either(take, e3, search.error[3][j])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _advance(search: SearchP, x: cython.int, goal: cython.pointer[Goal]) -> cython.int:
    """Take every lane over one pixel. Returns the cheapest that is long enough to end here, or -1."""
    j: cython.int
    g0, g1, g2, g3 = goal.color[0], goal.color[1], goal.color[2], goal.color[3]
    h0, h1, h2, h3 = goal.carry[0], goal.carry[1], goal.carry[2], goal.carry[3]
    weight, alpha_weight = goal.weight, goal.alpha_weight
    least: cython.int = INT_LIMIT
    for j in range(RUN_LANES):
        memcpy(search.seen + 2 * j, search.ring + 2 * search.source[j], 8)
    for j in range(RUN_LANES, search.lanes & -LANE_GROUP):
        memcpy(search.seen + 2 * j, search.ring + 2 * (search.source[j] & (RING - 1)), 8)
    for j in range(search.lanes & -LANE_GROUP):
        low, high = search.seen[2 * j], search.seen[2 * j + 1]
        c0: cython.float = cast(cython.int, cast(uint, low) << 16) >> 16
        c2: cython.float = cast(cython.int, cast(uint, high) << 16) >> 16
        e0: cython.float = g0 + h0 * search.error[0][j] - c0
        e1: cython.float = g1 + h1 * search.error[1][j] - cast(cython.float, low >> 16)
        e2: cython.float = g2 + h2 * search.error[2][j] - c2
        e3: cython.float = g3 + h3 * search.error[3][j] - cast(cython.float, high >> 16)
        search.error[0][j], search.error[1][j], search.error[2][j], search.error[3][j] = e0, e1, e2, e3
        cost: cython.float = search.cost[j] + (weight * (e0 * e0 + e1 * e1 + e2 * e2) + alpha_weight * e3 * e3)
        search.cost[j] = cost
        search.source[j] += search.stride[j]
        too_short: cython.int = (x - search.start[j] - 2) >> 31 & INT_LIMIT
        least = min(least, float_bits(cost) & COST_BITS | j | too_short)
    return -1 if least == INT_LIMIT else least & (LANES - 1)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _step(search: SearchP, row: RowP, tables: cython.pointer[Centers], first: cython.int, x: cython.int) -> cython.void:
    """Extend the best path over one pixel, by a new pixel or by the best lane."""
    goal, node = search.goals + (x - first), search.nodes + (x + 1 - first)
    aim = cython.declare(cython.float[4])
    unit: cython.float = UNIT
    c: cython.int
    for c in range(4):
        aim[c] = goal.color[c] + goal.carry[c] * search.best_error[c]
    entry: cython.int = row.nearest[x]
    cost: cython.float = search.bit_costs.literal
    if row.weights[x]:
        translucent: cython.bint = row.pixels[x] >> 24 != OPAQUE
        table, center = tables + translucent, search.center[translucent][entry]
        found: cython.int = nearest_neighbor(table, center, aim[0] / unit, aim[1] / unit, aim[2] / unit, aim[3] / unit)
        entry = table.entry[table.near_id[center][found & (NEIGHBORS - 1)]]
        cost += goal.weight * unit * unit * bits_float(found)

    _make_offers(search, row, x, goal)
    _adopt(search, x)
    lane: cython.int = _advance(search, x, goal)
    if lane >= 0 and search.cost[lane] <= search.best_cost + cost:
        node.start, node.source, node.stride = max(search.start[lane], first), search.source[lane], search.stride[lane]
        search.best_cost, search.best_lane = search.cost[lane], lane
        search.best_index = _index_at(search, node.source - node.stride, node.stride)
        for c in range(4):
            search.best_error[c] = search.error[c][lane]
    else:
        node.start, node.source, node.stride = x, RING + entry, 0
        search.best_cost, search.best_lane, search.best_index = search.best_cost + cost, -1, entry
        for c in range(4):
            search.best_error[c] = aim[c] - _coordinate(search, entry, c)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _enter(search: SearchP, row: RowP, first: cython.int, last: cython.int) -> cython.void:
    """Add decided pixels to the ring."""
    x: cython.int
    while first < last:
        at: cython.int = (row.origin + first) & (RING - 1)
        count: cython.int = min(last - first, RING - at)
        ring, indices = search.ring + 2 * at, row.out + first
        memcpy(search.index + at, indices, count)
        for x in range(count):
            memcpy(ring + 2 * x, search.ring + 2 * (RING + indices[x]), 8)
        first += count
    search.ring[2 * ((row.origin + last) & (RING - 1))] = UNDECIDED


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _decide(search: SearchP, row: RowP, first: cython.int, last: cython.int) -> cython.void:
    """Write out the best path, pass its errors down, and remember its places."""
    out, end = row.out, last
    x: cython.int
    c: cython.int
    while end > first:
        node = search.nodes[end - first]
        for x in range(node.start, end):
            out[x] = _index_at(search, node.source - (end - x) * node.stride, node.stride)
        end = node.start
    for x in range(first, last):
        goal = search.goals + (x - first)
        if not row.weights[x] or (row.pixels[x] >> 24 == OPAQUE and _coordinate(search, out[x], 3) != 0):
            out[x] = row.nearest[x]
        for c in range(4):
            search.carried[c] = goal.color[c] + goal.carry[c] * search.carried[c] - _coordinate(search, out[x], c)
            row.below[4 * x + c] = search.carried[c] * row.weights[x]
        # In a flat area every place is like the last, and would only crowd others out.
        if x == first or goal.buckets[1] != (goal - 1).buckets[1] or out[x] != out[x - 1]:
            for c in range(2):
                turn = search.turns + LOOSE_BUCKETS * c + goal.buckets[c]
                turn[0] = turn[0] + 1 if turn[0] + 1 < search.depth[c] else 0
                _places(search, c, goal.buckets[c])[turn[0]] = row.origin + x
    _enter(search, row, first, last)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _pass_held(search: SearchP, row: RowP, first: cython.int) -> cython.int:
    """Decide a long run of held pixels, which needs no search. Returns where it ends, or `first` if there is none."""
    last: cython.int = first
    while last < row.width and not row.weights[last]:
        last += 1
    if last - first < LONG_HOLD and last < row.width:
        return first
    memcpy(row.out + first, row.nearest + first, last - first)
    _enter(search, row, first, last)
    memset(row.below + 4 * first, 0, 4 * cython.sizeof(cython.float) * (last - first))
    memset(search.carried, 0, cython.sizeof(search.carried))
    # Such a run is most likely part of a copy from the row above, which can then go on for nothing.
    search.best_lane, search.best_index = RUN_LANES, row.nearest[last - 1]
    search.source[RUN_LANES], search.start[RUN_LANES] = row.origin + last - row.width - 1, last - 3
    return last


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _begin_stretch(search: SearchP, row: RowP, first: cython.int) -> cython.int:
    """Keep only the winning lane. Returns where the stretch ends, which is a little way into any long held run."""
    last: cython.int = first
    held: cython.int = 0
    j: cython.int
    for j in range(search.lanes):
        search.cost[j] = 0 if j == search.best_lane else 1e30
    search.best_cost = 0
    for j in range(4):
        search.best_error[j] = search.error[j][max(search.best_lane, 0)] = search.carried[j]
    while last < min(first + STRETCH, row.width) and held < HOLD_LEAD + LONG_HOLD:
        held = 0 if row.weights[last] else held + 1
        last += 1
    return last - LONG_HOLD if held == HOLD_LEAD + LONG_HOLD else last


def choose(
    pixels: cython.const[uint][:, ::1],
    space: cython.const[cython.float][::1],
    weights: cython.const[uchar][:, ::1],
    nearest: cython.const[uchar][:, ::1],
    tables: cython.const[cython.float][:, ::1],
    points: cython.const[cython.float][:, ::1],
    bit_costs: BitCosts,
    feedback: cython.const[cython.float][:, ::1],
    limit: cython.float,
    loose_lanes: cython.int,
    exact_lanes: cython.int,
    indices: uchar[:, ::1],
):
    """Write the `indices` of H×W `pixels` that have the least weighted error plus `bit_costs`.

    `weights` and `nearest` are H×W; pixels of weight 0 get their `nearest`. `points` is the K×4 palette in `space`.
    `bit_costs` has the keys literal, run, above, copy and octave. Errors, and so the `limit` on what a pixel
    receives, are in 8192ths of the space's unit. The 3×4 `feedback` has the shares of error, by channel, from the
    left, from above and from each upper diagonal. The lanes are how many earlier places to try at each pixel: with
    the same color, and with the same four.

    Checks the shapes, that `nearest` and the entries of `tables` < K ≤ 256, that no cost is negative, that the
    lanes are positive multiples of 8 and at most 504 in all, and that H·(W + 1) < 2**29.
    """
    color_space, table_pair = checked_space(space), checked_tables(tables)
    require(has_pixels(pixels.shape), "pixels is empty")
    require(pixels.shape[0] * (pixels.shape[1] + 1) < MOST_POSITIONS, "there are too many pixels for one call")
    require(same_shape(weights.shape, pixels.shape), "weights must have the shape of pixels")
    require(same_shape(nearest.shape, pixels.shape), "nearest must have the shape of pixels")
    require(same_shape(indices.shape, pixels.shape), "indices must have the shape of pixels")
    require(is_palette(points.shape), "points must be K x 4, with K from 1 to 256")
    require(palette_size(table_pair) <= points.shape[0], "an entry of tables has no point")
    require(indices_below(nearest, points.shape[0]), "an index of nearest has no point")
    require(has_shape(feedback.shape, 3, 4), "feedback must be 3 x 4")
    require(
        min(bit_costs.literal, bit_costs.run, bit_costs.above, bit_costs.copy, bit_costs.octave) >= 0,
        "bit_costs must not be negative",
    )
    require(
        loose_lanes > 0 and exact_lanes > 0 and loose_lanes % LANE_GROUP == 0 and exact_lanes % LANE_GROUP == 0,
        "the lanes must be positive multiples of 8",
    )
    require(loose_lanes <= LANES - FIXED_LANES - exact_lanes, "there must be at most 504 lanes")
    width: cython.Py_ssize_t = pixels.shape[1]
    memory: uchar[::1] = bytearray(cython.sizeof(Search))
    place_count: cython.int = LOOSE_BUCKETS * loose_lanes + EXACT_BUCKETS * exact_lanes
    places: cython.int[::1] = memoryview(bytearray(place_count * cython.sizeof(cython.int))).cast("i")
    # Two rows of errors take turns, with a pixel of padding at each end.
    errors: cython.float[::1] = memoryview(bytearray(2 * (width + 2) * 4 * cython.sizeof(cython.float))).cast("f")
    search = cast(SearchP, address(memory[0]))
    search.lanes = FIXED_LANES + loose_lanes + exact_lanes
    search.bit_costs, search.places = bit_costs, address(places[0])
    search.depth[0], search.depth[1] = loose_lanes, exact_lanes
    row = cython.declare(Row)
    x: cython.int
    with cython.nogil:
        _prepare(search, table_pair, points)
        for y in range(pixels.shape[0]):
            row.width, row.origin = width, RING + y * (width + 1) + 1
            row.pixels, row.weights = address(pixels[y, 0]), address(weights[y, 0])
            row.nearest, row.out = address(nearest[y, 0]), address(indices[y, 0])
            row.above = address(errors[4 * ((y & 1) * (width + 2) + 1)])
            row.below = address(errors[4 * ((~y & 1) * (width + 2) + 1)])
            memset(search.carried, 0, cython.sizeof(search.carried))
            search.best_lane, search.best_index = -1, row.nearest[0]
            _enter(search, address(row), 0, 0)
            first: cython.int = _pass_held(search, address(row), 0)
            while first < width:
                last: cython.int = _begin_stretch(search, address(row), first)
                _set_goals(search, address(row), first, last, color_space, address(feedback[0, 0]), limit)
                for x in range(first, last):
                    _step(search, address(row), table_pair, first, x)
                _decide(search, address(row), first, last)
                first = _pass_held(search, address(row), last)
