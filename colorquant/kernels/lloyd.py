"""The passes of weighted k-means over points of four coordinates."""

import cython
from cython import Py_ssize_t, address, cast, double, sizeof, uchar
from cython.cimports.colorquant.kernels.checks import has_shape, is_palette, labels_below, require, same_shape
from cython.cimports.colorquant.kernels.constants import (
    AXIS,
    MASS,
    MEAN,
    SCATTER,
    SHAPE_FLOATS,
    SORT_COLUMNS,
)
from cython.cimports.colorquant.kernels.shared import (
    INT_LIMIT,
    MAX_COLORS,
    NEIGHBORS,
    PALETTE_FLOATS,
    Centers,
    bits_float,
    float_bits,
    gap_bits,
    nearest,
    nearest_neighbor,
    nearest_of_all,
)
from cython.cimports.libc.math import sqrt
from cython.cimports.libc.string import memcpy, memset

TABLE_FLOATS = sizeof(Centers) // 4

# A cluster's moments are taken about a member, so that a cluster of one color has exactly no spread.
Moments = cython.struct(anchor=cython.float[4], mass=double, sums=double[4], scatter=cython.float[16])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sort(keys: cython.p_int, count: cython.int, out: cython.p_int) -> cython.void:
    """Sort distinct keys by counting the smaller ones, which vectorizes. `keys` is readable to a multiple of 8."""
    ranks = cython.declare(cython.int[MAX_COLORS])
    i: cython.int
    j: cython.int
    memset(ranks, 0, 4 * ((count + 7) & -8))
    for j in range(count):
        key: cython.int = keys[j]
        for i in range((count + 7) & -8):
            ranks[i] += key < keys[i]
    for i in range(count):
        out[ranks[i]] = keys[i]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sort_least(keys: cython.p_int, count: cython.int, out: cython.p_int) -> cython.void:
    """Put at least the NEIGHBORS + 1 least of distinct keys in order. Overwrites `keys`."""
    least = cython.declare(cython.int[SORT_COLUMNS])
    kept: cython.int = count
    i: cython.int
    row: cython.int
    if count > SORT_COLUMNS:
        # Among the minima of the columns, enough are under the limit; and few other keys are.
        for i in range(SORT_COLUMNS):
            least[i] = keys[i]
        for row in range(1, count // SORT_COLUMNS):
            for i in range(SORT_COLUMNS):
                least[i] = min(least[i], keys[SORT_COLUMNS * row + i])
        _sort(least, SORT_COLUMNS, out)
        limit, kept = out[NEIGHBORS], 0
        for i in range(count):
            key: cython.int = keys[i]
            keys[kept] = key
            kept += key <= limit
    _sort(keys, kept, out)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _follow(table: cython.pointer[Centers], centers: cython.const[cython.float][:, ::1]) -> cython.void:
    """Bring the neighbors' coordinates up to date."""
    slot: cython.int
    for i in range(centers.shape[0]):
        for slot in range(min(table.count, cast(cython.int, NEIGHBORS))):
            for axis in range(4):
                table.near[i][axis][slot] = centers[table.near_id[i][slot], axis]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _lay_out(table: cython.pointer[Centers], centers: cython.const[cython.float][:, ::1]) -> cython.void:
    """Enough of the table for comparing a point with every center."""
    i: cython.int
    axis: cython.int
    table.count, table.width = centers.shape[0], NEIGHBORS
    for axis in range(4):
        for i in range((table.count + 7) & -8):
            table.plane[axis][i] = centers[i, axis] if i < table.count else 1e9


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _index(table: cython.pointer[Centers], centers: cython.const[cython.float][:, ::1]) -> cython.void:
    keys = cython.declare(cython.int[MAX_COLORS])
    ordered = cython.declare(cython.int[MAX_COLORS])
    far: cython.float = 1e9
    count: cython.int = centers.shape[0]
    padded: cython.int = (count + 7) & -8
    i: cython.int
    other: cython.int
    slot: cython.int
    axis: cython.int
    _lay_out(table, centers)
    for i in range(count):
        p0, p1, p2, p3 = centers[i, 0], centers[i, 1], centers[i, 2], centers[i, 3]
        for other in range(padded):
            keys[other] = gap_bits(address(table.plane[0][0]), MAX_COLORS, other, p0, p1, p2, p3) & -256 | other
        _sort_least(keys, padded, ordered)
        for slot in range(min(count, NEIGHBORS)):
            # Only the padding is past the count, and only centers that are NaN or absurdly far out find it near.
            table.near_id[i][slot] = min(ordered[slot] & 255, count - 1)
        table.reach[i] = bits_float(ordered[NEIGHBORS] & -256) / 4 if count > NEIGHBORS else far
        for slot in range(count, NEIGHBORS):
            table.near_id[i][slot] = i
            for axis in range(4):
                table.near[i][axis][slot] = far
    _follow(table, centers)


@cython.cfunc
@cython.exceptval(-1)
def _check_labels(
    points: cython.const[cython.float][:, ::1], labels: cython.const[uchar][::1], clusters: Py_ssize_t
) -> cython.int:
    require(has_shape(points.shape, labels.shape[0], 4), "points must be N x 4 for N labels")
    require(1 <= clusters <= MAX_COLORS, "there must be 1 to 256 clusters")
    require(labels_below(labels, clusters), "a label has no cluster")
    return 0


def index_centers(
    centers: cython.const[cython.float][:, ::1], colors: cython.const[cython.uint][::1], out: cython.float[:, ::1]
):
    """Build in the 2×TABLE_FLOATS `out` the search tables for K×4 `centers`, which stand for K `colors`.

    The first has the most opaque colors, and the second all. Of a repeated color, only the first counts. Returns how
    many are distinct. Checks the shapes, with K from 1 to 256.
    """
    require(is_palette(centers.shape), "centers must be K x 4, with K from 1 to 256")
    require(colors.shape[0] == centers.shape[0], "there must be a color for each center")
    require(has_shape(out.shape, 2, sizeof(Centers) // sizeof(cython.float)), "out must be 2 x TABLE_FLOATS")
    tables, listed = cast(cython.pointer[Centers], address(out[0, 0])), address(colors[0])
    chosen: cython.float[:, ::1] = centers.copy()
    highest: cython.uint = 0
    count: cython.int = 0
    kind: cython.int
    for i in range(colors.shape[0]):
        highest = max(highest, colors[i] >> 24)
    with cython.nogil:
        for kind in range(2):
            count = 0
            for i in range(colors.shape[0]):
                repeats: cython.int = 0
                for earlier in range(i):
                    repeats |= listed[earlier] == listed[i]
                if not repeats and (kind or listed[i] >> 24 == highest):
                    memcpy(address(chosen[count, 0]), address(centers[i, 0]), 4 * sizeof(cython.float))
                    tables[kind].entry[count] = i
                    count += 1
            if kind and count == tables[0].count:
                memcpy(tables + 1, tables, sizeof(Centers))
            else:
                _index(tables + kind, chosen[:count])
    return count


def assign(
    points: cython.const[cython.float][:, ::1],
    centers: cython.const[cython.float][:, ::1],
    labels: uchar[::1],
    gaps: cython.float[::1],
):
    """Write for each of N×4 `points` the nearest of K×4 `centers` to `labels`, and its squared distance to `gaps`.

    `labels` comes in as a guess; the result is exact. Checks the shapes, and that labels < K ≤ 256.
    """
    require(is_palette(centers.shape), "centers must be K x 4, with K from 1 to 256")
    _check_labels(points, labels, centers.shape[0])
    require(gaps.shape[0] == points.shape[0], "there must be a gap for each point")
    scratch: uchar[::1] = bytearray(sizeof(Centers))
    table = cast(cython.pointer[Centers], address(scratch[0]))
    with cython.nogil:
        # Finding every center's neighbors takes as long as comparing eight times as many points with all centers.
        few: cython.bint = points.shape[0] < 8 * centers.shape[0]
        if few:
            _lay_out(table, centers)
        else:
            _index(table, centers)
        for i in range(points.shape[0]):
            p = address(points[i, 0])
            if few:
                labels[i] = min(nearest_of_all(table, p[0], p[1], p[2], p[3]), table.count - 1)
            else:
                labels[i] = nearest(table, address(labels[i]), p[0], p[1], p[2], p[3])
            gaps[i] = bits_float(gap_bits(address(table.plane[0][0]), MAX_COLORS, labels[i], p[0], p[1], p[2], p[3]))


def iterate(
    points: cython.const[cython.float][:, ::1],
    weights: cython.const[cython.float][::1],
    centers: cython.float[:, ::1],
    free: cython.const[cython.float][:, ::1],
    labels: uchar[::1],
    passes: cython.int,
    tolerance: double,
    relaxation: double,
):
    """Run Lloyd passes over N×4 `points` with N `weights`, and return the weighted squared error.

    The K×4 `centers` and N `labels` change in place. The K×4 `free` is 1 for each coordinate that may move,
    else 0. Checks the shapes, and that labels < K ≤ 256.
    """
    require(is_palette(centers.shape), "centers must be K x 4, with K from 1 to 256")
    _check_labels(points, labels, centers.shape[0])
    require(weights.shape[0] == points.shape[0], "there must be a weight for each point")
    require(same_shape(free.shape, centers.shape), "free must have the shape of centers")
    scratch: uchar[::1] = bytearray(sizeof(Centers))
    table = cast(cython.pointer[Centers], address(scratch[0]))
    sums = cython.declare(double[PALETTE_FLOATS])
    masses = cython.declare(double[MAX_COLORS])
    error: double = 0
    previous: double = 0
    done: cython.int
    axis: cython.int
    label: cython.int
    with cython.nogil:
        for done in range(passes):
            # Centers move little from pass to pass, and finding their neighbors costs as much as a pass.
            if done % 4:
                _follow(table, centers)
            else:
                _index(table, centers)
            memset(sums, 0, sizeof(sums))
            memset(masses, 0, sizeof(masses))
            error = 0
            for i in range(points.shape[0]):
                p = address(points[i, 0])
                found: cython.int = nearest_neighbor(table, labels[i], p[0], p[1], p[2], p[3])
                labels[i] = table.near_id[labels[i]][found & (NEIGHBORS - 1)]
                error += weights[i] * bits_float(found)
            for i in range(points.shape[0]):
                label = labels[i]
                weight: double = weights[i]
                masses[label] += weight
                for axis in range(4):
                    sums[4 * label + axis] += weight * points[i, axis]
            settled: cython.bint = done == passes - 1 or (done > 0 and previous - error <= tolerance * error)
            previous = error
            for label in range(centers.shape[0]):
                if masses[label] > 0:
                    for axis in range(4):
                        mean: double = sums[4 * label + axis] / masses[label]
                        step: double = (mean - centers[label, axis]) * free[label, axis]
                        centers[label, axis] += step if settled else relaxation * step
                        error -= masses[label] * step * step
            if settled:
                break
    return error


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _principal_axis(scatter: cython.p_float, out: cython.pointer[cython.float]) -> double:
    """Power iteration on a 4×4 scatter matrix. Returns the scatter along the axis."""
    axis = cython.declare(double[4])
    product = cython.declare(double[4])
    widest: cython.int = 0
    length: double = 0
    i: cython.int
    _step: cython.int
    for i in range(4):
        widest = i if scatter[5 * i] > scatter[5 * widest] else widest
    for i in range(4):
        axis[i] = i == widest
    before: double = 0
    for _step in range(6):  # doubles have the range to do without scaling at each step
        before, length = length, 0
        for i in range(4):
            row = scatter + 4 * i
            product[i] = row[0] * axis[0] + row[1] * axis[1] + row[2] * axis[2] + row[3] * axis[3]
            length += product[i] * product[i]
        memcpy(axis, product, sizeof(axis))
    scale: double = 1 / sqrt(length) if length > 0 else 0
    for i in range(4):
        out[i] = axis[i] * scale
    return sqrt(length / before) if length > 0 else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _add_point(moments: cython.pointer[Moments], point: cython.p_const_float, weight: cython.float) -> cython.void:
    offset = cython.declare(cython.float[4])
    pulled = cython.declare(cython.float[4])
    a: cython.int
    b: cython.int
    if moments.mass == 0:
        memcpy(moments.anchor, point, sizeof(offset))
    moments.mass += weight
    for a in range(4):
        offset[a] = point[a] - moments.anchor[a]
        pulled[a] = weight * offset[a]
    for a in range(4):
        moments.sums[a] += pulled[a]
    for a in range(4):
        for b in range(4):
            moments.scatter[4 * a + b] += pulled[a] * offset[b]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _describe(moments: cython.pointer[Moments], shape: cython.p_float) -> cython.void:
    a: cython.int
    b: cython.int
    memset(shape, 0, SHAPE_FLOATS * sizeof(cython.float))
    if moments.mass > 0:
        for a in range(4):
            mean: double = moments.sums[a] / moments.mass
            shape[MEAN + a] = moments.anchor[a] + mean
            for b in range(4):
                moments.scatter[4 * a + b] -= mean * moments.sums[b]
        shape[MASS], shape[SCATTER] = moments.mass, _principal_axis(moments.scatter, shape + AXIS)


def measure(
    points: cython.const[cython.float][:, ::1],
    weights: cython.const[cython.float][::1],
    labels: cython.const[uchar][::1],
    shapes: cython.float[:, ::1],
):
    """Describe the K clusters of N×4 `points`, with N `weights` and `labels`.

    Each row of the K×10 `shapes` gets the mass, the scatter along the principal axis, the mean and that axis.
    Checks the shapes, and that labels < K ≤ 256.
    """
    _check_labels(points, labels, shapes.shape[0])
    require(weights.shape[0] == points.shape[0], "there must be a weight for each point")
    require(shapes.shape[1] == SHAPE_FLOATS, "shapes must be K x 10")
    memory: uchar[::1] = bytearray(shapes.shape[0] * sizeof(Moments))
    moments = cast(cython.pointer[Moments], address(memory[0]))
    with cython.nogil:
        for i in range(points.shape[0]):
            _add_point(moments + labels[i], address(points[i, 0]), weights[i])
        for label in range(shapes.shape[0]):
            _describe(moments + label, address(shapes[label, 0]))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _describe_members(
    points: cython.p_const_float,
    weights: cython.p_const_float,
    members: cython.p_int,
    count: cython.int,
    shape: cython.p_float,
) -> cython.void:
    moments = cython.declare(Moments)
    i: cython.int
    memset(address(moments), 0, sizeof(Moments))
    for i in range(count):
        _add_point(address(moments), points + 4 * cast(Py_ssize_t, members[i]), weights[members[i]])
    _describe(address(moments), shape)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _partition(
    points: cython.p_const_float,
    shape: cython.p_const_float,
    members: cython.p_int,
    count: cython.int,
    spare: cython.p_int,
) -> cython.int:
    """Move the members that lie beyond the mean, along the axis, to the end. Returns how many stay in front."""
    mean, axis = shape + MEAN, shape + AXIS
    staying: cython.int = 0
    i: cython.int
    for i in range(count):
        p = points + 4 * cast(Py_ssize_t, members[i])
        side: cython.float = ((p[0] - mean[0]) * axis[0] + (p[1] - mean[1]) * axis[1]) + (
            (p[2] - mean[2]) * axis[2] + (p[3] - mean[3]) * axis[3]
        )
        members[staying] = spare[i - staying] = members[i]
        staying += side <= 0
    memcpy(members + staying, spare, (count - staying) * sizeof(cython.int))
    return staying


def divide(
    points: cython.const[cython.float][:, ::1],
    weights: cython.const[cython.float][::1],
    least_scatter: cython.float,
    centers: cython.float[:, ::1],
    labels: uchar[::1],
):
    """Split the widest cluster of N×4 `points` at its mean, until there are K or none is over `least_scatter`.

    Writes the K×4 `centers` and N `labels`, and returns how many clusters it made.
    Checks the shapes, with N from 1 and K from 1 to 256.
    """
    require(is_palette(centers.shape), "centers must be K x 4, with K from 1 to 256")
    require(has_shape(points.shape, labels.shape[0], 4), "points must be N x 4 for N labels")
    require(0 < weights.shape[0] == points.shape[0] < INT_LIMIT, "there must be points, and a weight for each")
    count: cython.int = points.shape[0]
    lists: cython.int[::1] = memoryview(bytearray(2 * points.shape[0] * sizeof(cython.int))).cast("i")
    shapes: cython.float[::1] = memoryview(bytearray(MAX_COLORS * SHAPE_FLOATS * sizeof(cython.float))).cast("f")
    # Each cluster is a stretch of `members`.
    members, spare = address(lists[0]), address(lists[count])
    starts = cython.declare(cython.int[MAX_COLORS])
    sizes = cython.declare(cython.int[MAX_COLORS])
    scatters = cython.declare(cython.int[MAX_COLORS])  # as `float_bits`, so that the search for the widest vectorizes
    rows, masses, shape = address(points[0, 0]), address(weights[0]), address(shapes[0])
    made: cython.int = 1
    label: cython.int
    i: cython.int
    with cython.nogil:
        for i in range(count):
            members[i] = i
        starts[0], sizes[0] = 0, count
        _describe_members(rows, masses, members, count, shape)
        scatters[0] = float_bits(shape[SCATTER])
        while made < centers.shape[0]:
            largest: cython.int = 0
            widest: cython.int = MAX_COLORS
            for label in range(made):
                largest = max(largest, scatters[label])
            for label in range(made):
                widest = min(widest, label if scatters[label] == largest else cast(cython.int, MAX_COLORS))
            if widest == MAX_COLORS or not bits_float(largest) > least_scatter:
                break
            own, own_shape = members + starts[widest], shape + SHAPE_FLOATS * widest
            staying = _partition(rows, own_shape, own, sizes[widest], spare)
            if staying == 0 or staying == sizes[widest]:  # its scatter was only rounding
                scatters[widest] = -1
                continue
            starts[made], sizes[made], sizes[widest] = starts[widest] + staying, sizes[widest] - staying, staying
            _describe_members(rows, masses, own, staying, own_shape)
            _describe_members(rows, masses, own + staying, sizes[made], shape + SHAPE_FLOATS * made)
            scatters[widest] = float_bits(own_shape[SCATTER])
            scatters[made] = float_bits(shape[SHAPE_FLOATS * made + SCATTER])
            made += 1
        for label in range(made):
            memcpy(address(centers[label, 0]), shape + SHAPE_FLOATS * label + MEAN, 4 * sizeof(cython.float))
            for i in range(starts[label], starts[label] + sizes[label]):
                labels[members[i]] = label
    return made


def merge_costs(
    centers: cython.const[cython.float][:, ::1],
    masses: cython.const[cython.float][::1],
    movable: cython.const[uchar][::1],
    partners: uchar[::1],
    costs: cython.float[::1],
):
    """Lower each `movable` center's entry in `costs` to the error that merging into its cheapest partner would add.

    `partners` gets that partner. `centers` is K×4 and the rest K long. Checks that, with K from 1 to 256.
    """
    require(is_palette(centers.shape), "centers must be K x 4, with K from 1 to 256")
    require(
        centers.shape[0] == masses.shape[0] == movable.shape[0] == partners.shape[0] == costs.shape[0],
        "masses, movable, partners and costs must have an entry for each center",
    )
    scratch: uchar[::1] = bytearray(sizeof(Centers))
    table = cast(cython.pointer[Centers], address(scratch[0]))
    slot: cython.int
    with cython.nogil:
        _index(table, centers)
        for i in range(centers.shape[0]):
            if not movable[i]:
                continue
            p = address(centers[i, 0])
            for slot in range(NEIGHBORS):
                other: cython.int = table.near_id[i][slot]
                gap = bits_float(gap_bits(address(table.plane[0][0]), MAX_COLORS, other, p[0], p[1], p[2], p[3]))
                cost: cython.float = masses[i] * gap
                if movable[other] and cost > 0:
                    cost *= masses[other] / (masses[i] + masses[other])
                if other != i and cost < costs[i]:
                    partners[i], costs[i] = other, cost
