"""Choose indices for what they will cost in a deflate stream.

Deflate pays about the same for a copy of earlier pixels as for two or three new ones, so the bytes are in
finding earlier runs of pixels that are close enough. This is a Viterbi search along each row. Each lane
follows one copy in progress, with the error that it diffuses as it goes, and gives up as soon as starting
a new copy from the best path would be cheaper. The constants and structs are in lz77_rdo_state.pxd.
"""

import cython
from cython import Py_ssize_t, address, cast, short, uchar, uint, ushort
from cython.cimports.colorquant.kernels.checks import (
    checked_space,
    checked_tables,
    has_pixels,
    indices_below,
    is_palette,
    palette_size,
    require,
    same_shape,
)
from cython.cimports.colorquant.kernels.constants import WINDOW
from cython.cimports.colorquant.kernels.lz77_rdo_state import (
    ABOVE_LANE,
    BIT,
    DROPPED,
    EXACT_BUCKETS,
    FAR,
    FIXED_LANES,
    HOLD_LEAD,
    LANE_GROUP,
    LANE_SHORTS,
    LANES,
    LITERAL_LANES,
    LONG_HOLD,
    LOOSE_BUCKETS,
    MOST_BEST,
    MOST_BITS,
    MOST_CARRY,
    MOST_MISS,
    MOST_SCALED,
    STILL_LANES,
    STRETCH,
    STRETCH_FLOATS,
    UNDECIDED,
    UNIT,
    BitCosts,
    Feedback,
    Goal,
    Row,
    Search,
)
from cython.cimports.colorquant.kernels.shared import (
    NEIGHBORS,
    OPAQUE,
    Centers,
    Space,
    bits_float,
    convert_block,
    nearest_neighbor,
    scatter,
)
from cython.cimports.libc.math import sqrtf
from cython.cimports.libc.string import memcpy, memset

SearchP = cython.typedef(cython.pointer[Search])
RowP = cython.typedef(cython.pointer[Row])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _rounded(value: cython.float, low: cython.float, high: cython.float) -> cython.int:
    """Within bounds, also for NaN."""
    value = value if value > low else low
    value = value if value < high else high
    return cast(cython.int, value + cast(cython.float, 32768.5)) - 32768


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _coordinate(value: cython.float) -> short:
    return _rounded(value * cast(cython.int, UNIT), -1.5 * UNIT, 1.5 * UNIT)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _places(search: SearchP, kind: cython.int, bucket: cython.int) -> cython.p_ushort:
    return search.places + kind * LOOSE_BUCKETS * search.depth[0] + bucket * search.depth[kind]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _prepare_palette(
    search: SearchP, tables: cython.pointer[Centers], points: cython.const[cython.float][:, ::1]
) -> cython.void:
    i: cython.int
    c: cython.int
    for i in range(WINDOW):
        search.ring[i] = UNDECIDED
    search.palette[4 * UNDECIDED] = FAR
    for i in range(points.shape[0]):
        search.ring[WINDOW + i] = i
        search.translucent |= points[i, 3] != 0
        for c in range(4):
            search.points[4 * i + c], search.palette[4 * i + c] = points[i, c], _coordinate(points[i, c])
    for c in range(2):
        for i in range(tables[c].count):
            search.center[c][tables[c].entry[i]] = i


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _prepare_lanes(search: SearchP, bits: BitCosts, rd_lambda: cython.float) -> cython.void:
    j: cython.int
    for j in range(search.lanes):
        cost: cython.float = bits.copy
        if j < LITERAL_LANES:
            cost, search.expiry[j] = bits.literal, DROPPED
        elif j < STILL_LANES:
            cost = bits.run
        elif j < FIXED_LANES:
            cost = bits.above
        search.start_cost[j] = _rounded(cost * cast(cython.int, BIT), 0, MOST_BITS * BIT)
        search.shortest[j] = 1 if j < LITERAL_LANES else 3
        search.stride[j] = j >= STILL_LANES
        search.wrap[j] = WINDOW - 1 if search.stride[j] else 2 * WINDOW - 1
        search.number[j] = j
    while search.lane_mask < search.lanes - 1:
        search.lane_mask = 2 * search.lane_mask + 1
    search.scales[0], search.reaches[0] = MOST_SCALED, 1  # a held pixel allows no gap at all
    for j in range(1, 256):
        search.scales[j] = _rounded(j * (16 * 256 / (255.0 * UNIT)) / rd_lambda, 1, MOST_SCALED)
        search.reaches[j] = MOST_SCALED // search.scales[j]
        search.inverses[j] = 1.0 / j


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_wanted(
    search: SearchP, row: RowP, first: Py_ssize_t, count: cython.int, space: cython.pointer[Space]
) -> cython.void:
    """Each pixel's color, pushed by the errors of the row above."""
    planes = cython.declare(cython.float[STRETCH_FLOATS])
    inverses = cython.declare(cython.float[STRETCH_FLOATS])
    wanted, above = search.wanted, row.above + 4 * first
    straight, diagonal, limit = search.feedback.above, search.feedback.diagonal, search.feedback.limit
    i: cython.int
    c: cython.int
    convert_block(space, row.pixels + first, count, planes, STRETCH)
    for i in range(count):
        inverse: cython.float = search.inverses[row.weights[first + i]]
        for c in range(4):
            inverses[4 * i + c] = inverse
    for i in range(count):
        for c in range(4):
            wanted[4 * i + c] = planes[STRETCH * c + i]
    for i in range(4 * count):
        push: cython.float = (straight * above[i] + diagonal * ((above - 4)[i] + (above + 4)[i])) * inverses[i]
        wanted[i] += min(max(push, -limit), limit)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _set_goal(search: SearchP, row: RowP, tables: cython.pointer[Centers], x: Py_ssize_t, i: cython.int) -> cython.int:
    """Set all but the color of a stretch's goal `i`. Returns the best entry for a new pixel."""
    goal, wanted = search.goals + i, search.wanted + 4 * i
    weight: cython.int = row.weights[x]
    entry: cython.int = row.nearest[x]
    before: cython.int = row.weights[x - 1] if x else 0
    goal.scale, goal.reach = search.scales[weight], search.reaches[weight]
    goal.alpha_scale, goal.alpha_reach = search.scales[0], search.reaches[0]
    # An error from a calmer pixel arrives at its true size, and one from a busier pixel as small as it looked there.
    share: cython.float = min(weight, before) * search.inverses[before]
    goal.carry = cast(cython.int, share * search.feedback.left * 256)
    if not weight:
        memcpy(wanted, search.points + 4 * entry, 4 * cython.sizeof(cython.float))
        return entry
    translucent: cython.bint = row.pixels[x] >> 24 != OPAQUE
    if not translucent:
        wanted[3] = 0
    table, center = tables + translucent, search.center[translucent][entry]
    found: cython.int = nearest_neighbor(table, center, wanted[0], wanted[1], wanted[2], wanted[3])
    # Where the palette has nothing near, costs are scaled down until the best entry's is in range.
    widest: cython.float = MOST_MISS * 256 / (2.0 * UNIT)
    if bits_float(found) * goal.scale * goal.scale > widest * widest:
        goal.scale = _rounded(widest / sqrtf(bits_float(found)), 1, MOST_SCALED)
        goal.reach = MOST_SCALED // goal.scale
    if translucent:
        goal.alpha_scale, goal.alpha_reach = goal.scale, goal.reach
    return table.entry[table.near_id[center][found & (NEIGHBORS - 1)]]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _make_offers(search: SearchP, row: RowP, x: Py_ssize_t, i: cython.int, entry: cython.int) -> cython.void:
    """Give each lane something that could start at a pixel."""
    goal, offers = search.goals + i, search.offers + i * search.lanes
    near, end = row.nearest, row.width - 1
    second: uint = near[min(x + 1, end)]
    fourth: uint = near[min(x + 3, end)]
    above: Py_ssize_t = row.origin + x - row.width - 1
    kind: cython.int
    j: cython.int
    offers[0], offers[1], offers[2], offers[3] = WINDOW + entry, WINDOW + near[x], WINDOW + near[x], WINDOW + fourth
    offers[4], offers[5], offers[6] = above & (WINDOW - 1), (above - 1) & (WINDOW - 1), (above + 1) & (WINDOW - 1)
    offers[7] = (above - row.width - 1) & (WINDOW - 1)
    goal.buckets[0] = second
    goal.buckets[1] = scatter(near[x] | second << 8 | near[min(x + 2, end)] << 16 | fourth << 24) >> 20
    offers += FIXED_LANES
    for kind in range(2):
        places = _places(search, kind, goal.buckets[kind])
        for j in range(search.depth[kind] >> 2):
            memcpy(offers + 4 * j, places + 4 * j, 4 * cython.sizeof(ushort))
        offers += search.depth[kind]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _plan_stretch(
    search: SearchP,
    row: RowP,
    first: Py_ssize_t,
    count: cython.int,
    space: cython.pointer[Space],
    tables: cython.pointer[Centers],
) -> cython.void:
    """All that does not depend on the path, so that the search need not wait for it."""
    colors = cython.declare(short[STRETCH_FLOATS])
    i: cython.int
    _set_wanted(search, row, first, count, space)
    for i in range(count):
        _make_offers(search, row, first + i, i, _set_goal(search, row, tables, first + i, i))
    for i in range(4 * count):
        colors[i] = _coordinate(search.wanted[i])
    for i in range(count):
        memcpy(search.goals[i].color, colors + 4 * i, 4 * cython.sizeof(short))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _adopt(search: SearchP, i: cython.int, translucent: cython.bint) -> cython.void:
    """Restart each lane whose offer is cheaper than going on. Costs count from that of the best path."""
    j: cython.int
    best = search.best_cost
    offers = cython.declare(ushort[LANES])  # a copy, which the stores below are known not to reach
    for j in range(search.lanes & -LANE_GROUP):
        offers[j] = search.offers[i * search.lanes + j]
    m0, m1, m2, m3 = search.best_miss[0], search.best_miss[1], search.best_miss[2], search.best_miss[3]
    for j in range(search.lanes & -LANE_GROUP):
        going_on: short = max(search.cost[j], best) - best
        take: short = -cast(short, search.start_cost[j] < going_on)
        search.cost[j] = min(search.start_cost[j], going_on)
        search.source[j] = offers[j] & take | search.source[j] & ~take
        search.length[j] = (search.length[j] & ~take) + 1
        search.miss[0][j] = m0 & take | search.miss[0][j] & ~take
        search.miss[1][j] = m1 & take | search.miss[1][j] & ~take
        search.miss[2][j] = m2 & take | search.miss[2][j] & ~take
        if translucent:
            search.miss[3][j] = m3 & take | search.miss[3][j] & ~take


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _miss(wanted: short, seen: short, reach: short, scale: short, last: short, carry: short) -> short:
    gap: short = wanted - seen
    least: short = -reach
    gap = min(gap, reach)
    gap = max(gap, least)
    total: short = gap * scale + last * carry + 128
    return total >> 8


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _advance(search: SearchP, goal: cython.pointer[Goal], translucent: cython.bint) -> cython.int:
    """Take every lane over one pixel. Returns the cheapest that is long enough to end here; the first if none is."""
    j: cython.int
    k: cython.int
    g0, g1, g2, g3 = goal.color[0], goal.color[1], goal.color[2], goal.color[3]
    scale, reach, carry = goal.scale, goal.reach, goal.carry
    alpha_scale, alpha_reach = goal.alpha_scale, goal.alpha_reach
    lane_mask = search.lane_mask
    dropped: ushort = DROPPED
    least: ushort = 0xFFFF
    seen = cython.declare(short[LANE_SHORTS])  # not in `search`, where the stores below might reach it
    for j in range(search.lanes >> 3):
        for k in range(8):
            memcpy(seen + 32 * j + 4 * k, search.palette + 4 * search.ring[search.source[8 * j + k]], 8)
    for j in range(search.lanes & -LANE_GROUP):
        m0 = _miss(g0, seen[4 * j], reach, scale, search.miss[0][j], carry)
        m1 = _miss(g1, seen[4 * j + 1], reach, scale, search.miss[1][j], carry)
        m2 = _miss(g2, seen[4 * j + 2], reach, scale, search.miss[2][j], carry)
        search.miss[0][j], search.miss[1][j], search.miss[2][j] = m0, m1, m2
        added: ushort = m0 * m0 + m1 * m1 + m2 * m2
        if translucent:
            m3 = _miss(g3, seen[4 * j + 3], alpha_reach, alpha_scale, search.miss[3][j], carry)
            search.miss[3][j] = m3
            added += m3 * m3
        else:
            added += seen[4 * j + 3]  # zero, but a gap in the loads would leave the last vector to scalar code
        near: ushort = -cast(ushort, added < MOST_MISS * MOST_MISS)  # a mask: clang would make a choice a branch
        cost: ushort = (search.cost[j] + added) & near | dropped & ~near
        search.cost[j] = cost | search.expiry[j]
        search.source[j] = (search.source[j] + search.stride[j]) & search.wrap[j]
        cost = cost if search.length[j] >= search.shortest[j] else dropped
        key: ushort = cost << 2 & ~lane_mask | search.number[j]
        least = min(least, key)
    search.best_cost = min((least & ~lane_mask) + (lane_mask >> 1) >> 2, cast(cython.int, MOST_BEST))
    return least & lane_mask


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _search_stretch(search: SearchP, count: cython.int, translucent: cython.bint) -> cython.void:
    i: cython.int
    c: cython.int
    most: short = MOST_MISS
    for i in range(count):
        _adopt(search, i, translucent)
        lane: cython.int = _advance(search, search.goals + i, translucent)
        node = search.nodes + i + 1
        node.start, node.source, node.lane = max(i + 1 - search.length[lane], 0), search.source[lane], lane
        search.best_lane = lane
        for c in range(4):
            search.best_miss[c] = max(min(search.miss[c][lane], most), -most)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _begin_stretch(search: SearchP, row: RowP, first: Py_ssize_t) -> cython.int:
    """Keep only the winning lane. Returns the stretch's length, which goes a little way into any long held run."""
    count: cython.int = 0
    held: cython.int = 0
    j: cython.int
    for j in range(search.lanes & -LANE_GROUP):
        search.cost[j] = DROPPED
    search.cost[search.best_lane], search.length[search.best_lane] = search.expiry[search.best_lane], 3
    search.best_cost = 0
    for j in range(4):
        search.miss[j][search.best_lane] = search.best_miss[j]
    while count < min(cast(Py_ssize_t, STRETCH), row.width - first) and held < HOLD_LEAD + LONG_HOLD:
        held = 0 if row.weights[first + count] else held + 1
        count += 1
    return count - LONG_HOLD if held == HOLD_LEAD + LONG_HOLD else count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _enter(search: SearchP, row: RowP, first: Py_ssize_t, last: Py_ssize_t) -> cython.void:
    """Add decided pixels to the ring."""
    x: Py_ssize_t
    while first < last:
        at: Py_ssize_t = (row.origin + first) & (WINDOW - 1)
        count: Py_ssize_t = min(last - first, WINDOW - at)
        ring, indices = search.ring + at, row.out + first
        for x in range(count):
            ring[x] = indices[x]
        first += count
    search.ring[(row.origin + last) & (WINDOW - 1)] = UNDECIDED


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _trace(search: SearchP, row: RowP, first: Py_ssize_t, count: cython.int) -> cython.void:
    """Write out the best path."""
    out, nearest = row.out + first, row.nearest + first
    end: cython.int = count
    i: cython.int
    while end:
        node = search.nodes[end]
        stride, wrap = search.stride[node.lane], search.wrap[node.lane]
        for i in range(node.start, end):
            index: cython.int = search.ring[(node.source - (end - i) * stride) & wrap]
            out[i] = nearest[i] if index == UNDECIDED else index
        end = node.start
    # Costs all but rule these out, but two entries can round to one color.
    for i in range(count):
        lost_opacity: cython.bint = (row.pixels[first + i] >> 24 == OPAQUE) & (search.points[4 * out[i] + 3] != 0)
        out[i] = nearest[i] if lost_opacity | (row.weights[first + i] == 0) else out[i]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _decide(search: SearchP, row: RowP, first: Py_ssize_t, count: cython.int) -> cython.void:
    """Write out the best path, pass its errors down, and remember its places."""
    carried = cython.declare(cython.float[4])
    out = row.out + first
    i: cython.int
    c: cython.int
    _trace(search, row, first, count)
    memcpy(carried, search.carried, cython.sizeof(carried))
    for i in range(count):
        weight: cython.float = row.weights[first + i]
        carry: cython.float = search.goals[i].carry * cast(cython.float, 1.0 / 256)
        wanted, point = search.wanted + 4 * i, search.points + 4 * out[i]
        for c in range(4):
            carried[c] = weight * (wanted[c] - point[c]) + carry * carried[c]
        memcpy(row.below + 4 * (first + i), carried, cython.sizeof(carried))
    memcpy(search.carried, carried, cython.sizeof(carried))
    for i in range(count):
        goal = search.goals + i
        # In a flat area every place is like the last, and would only crowd others out.
        if i == 0 or goal.buckets[1] != (goal - 1).buckets[1] or out[i] != out[i - 1]:
            for c in range(2):
                turn = search.turns + LOOSE_BUCKETS * c + goal.buckets[c]
                place: cython.int = turn[0] + 1 if turn[0] + 1 < search.depth[c] else 0
                _places(search, c, goal.buckets[c])[place] = (row.origin + first + i) & (WINDOW - 1)
                turn[0] = place
    _enter(search, row, first, first + count)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _forget_errors(search: SearchP) -> cython.void:
    memset(search.carried, 0, cython.sizeof(search.carried))
    memset(search.best_miss, 0, cython.sizeof(search.best_miss))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _pass_held(search: SearchP, row: RowP, first: Py_ssize_t) -> Py_ssize_t:
    """Decide a long run of held pixels, which needs no search. Returns where it ends, or `first` if there is none."""
    last: Py_ssize_t = first
    while last < row.width and not row.weights[last]:
        last += 1
    if last - first < LONG_HOLD and last < row.width:
        return first
    memcpy(row.out + first, row.nearest + first, last - first)
    _enter(search, row, first, last)
    memset(row.below + 4 * first, 0, 4 * cython.sizeof(cython.float) * (last - first))
    _forget_errors(search)
    # Such a run is most likely part of a copy from the row above, which can then go on for nothing.
    search.best_lane, search.source[ABOVE_LANE] = ABOVE_LANE, (row.origin + last - row.width - 1) & (WINDOW - 1)
    return last


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _choose_row(
    search: SearchP, row: RowP, space: cython.pointer[Space], tables: cython.pointer[Centers]
) -> cython.void:
    _forget_errors(search)
    search.best_lane = 0
    search.ring[(row.origin - 1) & (WINDOW - 1)] = search.ring[row.origin & (WINDOW - 1)] = UNDECIDED
    first: Py_ssize_t = _pass_held(search, row, 0)
    while first < row.width:
        count: cython.int = _begin_stretch(search, row, first)
        _plan_stretch(search, row, first, count, space, tables)
        if search.translucent:  # as a constant, so that an opaque palette's loops have three channels
            _search_stretch(search, count, True)
        else:
            _search_stretch(search, count, False)
        _decide(search, row, first, count)
        first = _pass_held(search, row, first + count)


def choose(
    pixels: cython.const[uint][:, ::1],
    space: cython.const[cython.float][::1],
    weights: cython.const[uchar][:, ::1],
    nearest: cython.const[uchar][:, ::1],
    tables: cython.const[cython.float][:, ::1],
    points: cython.const[cython.float][:, ::1],
    rd_lambda: cython.float,
    bit_costs: BitCosts,
    feedback: Feedback,
    loose_lanes: cython.int,
    exact_lanes: cython.int,
    indices: uchar[:, ::1],
):
    """Write the `indices` of H×W `pixels` that have the least sum of bits and of (error / `rd_lambda`)².

    Errors count in full at a weight of 255. `weights` and `nearest` are H×W; pixels of weight 0 get their
    `nearest`. `points` is the K×4 palette in `space`. `bit_costs` has the keys literal, run, above and copy, and
    `feedback` left, above, diagonal and limit. The lanes are how many earlier places to try at each pixel: with the
    same color, and with the same four.

    Checks the shapes, that `nearest` and the entries of `tables` < K ≤ 256, that the feedback from the left is 0 to
    0.3, and that the lanes are positive multiples of 4 which come, with 8 more, to a multiple of 16 up to 256.
    """
    color_space, table_pair = checked_space(space), checked_tables(tables)
    require(has_pixels(pixels.shape), "pixels is empty")
    require(same_shape(weights.shape, pixels.shape), "weights must have the shape of pixels")
    require(same_shape(nearest.shape, pixels.shape), "nearest must have the shape of pixels")
    require(same_shape(indices.shape, pixels.shape), "indices must have the shape of pixels")
    require(is_palette(points.shape), "points must be K x 4, with K from 1 to 256")
    require(palette_size(table_pair) <= points.shape[0], "an entry of tables has no point")
    require(indices_below(nearest, points.shape[0]), "an index of nearest has no point")
    require(rd_lambda > 0, "rd_lambda must be positive")
    require(0 <= 256 * feedback.left <= cast(cython.int, MOST_CARRY), "the feedback from the left must be 0 to 0.3")
    require(0 < loose_lanes < LANES and 0 < exact_lanes < LANES, "the lanes must be 4 to 244")
    lanes: cython.int = FIXED_LANES + loose_lanes + exact_lanes
    require(loose_lanes % 4 == 0 and lanes % LANE_GROUP == 0 and lanes <= LANES, "the lanes must fill whole vectors")
    width: Py_ssize_t = pixels.shape[1]
    memory: uchar[::1] = bytearray(cython.sizeof(Search))
    places: uchar[::1] = bytearray((LOOSE_BUCKETS * loose_lanes + EXACT_BUCKETS * exact_lanes) * cython.sizeof(ushort))
    # Two rows of errors take turns, with a pixel of padding at each end.
    errors: cython.float[::1] = memoryview(bytearray(2 * (width + 2) * 4 * cython.sizeof(cython.float))).cast("f")
    search = cast(SearchP, address(memory[0]))
    search.lanes, search.feedback, search.places = lanes, feedback, cast(cython.p_ushort, address(places[0]))
    search.depth[0], search.depth[1] = loose_lanes, exact_lanes
    row = cython.declare(Row)
    with cython.nogil:
        _prepare_palette(search, table_pair, points)
        _prepare_lanes(search, bit_costs, rd_lambda)
        for y in range(pixels.shape[0]):
            row.width, row.origin = width, y * (width + 1) + 1
            row.pixels, row.weights = address(pixels[y, 0]), address(weights[y, 0])
            row.nearest, row.out = address(nearest[y, 0]), address(indices[y, 0])
            row.above = address(errors[4 * ((y & 1) * (width + 2) + 1)])
            row.below = address(errors[4 * ((~y & 1) * (width + 2) + 1)])
            _choose_row(search, address(row), color_space, table_pair)
