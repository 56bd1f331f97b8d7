"""The passes of weighted k-means over points of four coordinates."""

import cython
from cython import Py_ssize_t, address, cast, double, sizeof, uchar
from cython.cimports.colorquant.kernels.shared import (
    NEIGHBORS,
    Centers,
    bits_float,
    gap_bits,
    nearest,
    nearest_neighbor,
)
from cython.cimports.libc.math import sqrt
from cython.cimports.libc.string import memset

TABLE_FLOATS = sizeof(Centers) // 4


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _sort(keys: cython.p_int, count: cython.int, out: cython.p_int) -> cython.void:
    """Sort distinct keys by counting the smaller ones, which vectorizes. `keys` is readable to a multiple of 8."""
    ranks = cython.declare(cython.int[256])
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
    least = cython.declare(cython.int[32])
    kept: cython.int = count
    i: cython.int
    row: cython.int
    if count > 32:
        # Among the minima of 32 columns, enough are under the limit; and few other keys are.
        for i in range(32):
            least[i] = keys[i]
        for row in range(1, count >> 5):
            for i in range(32):
                least[i] = min(least[i], keys[32 * row + i])
        _sort(least, 32, out)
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
def _index(table: cython.pointer[Centers], centers: cython.const[cython.float][:, ::1]) -> cython.void:
    keys = cython.declare(cython.int[256])
    ordered = cython.declare(cython.int[256])
    far: cython.float = 1e9
    count: cython.int = centers.shape[0]
    padded: cython.int = (count + 7) & -8
    i: cython.int
    other: cython.int
    slot: cython.int
    axis: cython.int
    table.count, table.width = count, NEIGHBORS
    for axis in range(4):
        for i in range(padded):
            table.plane[axis][i] = centers[i, axis] if i < count else far
    for i in range(count):
        p0, p1, p2, p3 = centers[i, 0], centers[i, 1], centers[i, 2], centers[i, 3]
        for other in range(padded):
            keys[other] = gap_bits(address(table.plane[0][0]), 256, other, p0, p1, p2, p3) & -256 | other
        _sort_least(keys, padded, ordered)
        for slot in range(min(count, NEIGHBORS)):
            table.near_id[i][slot] = ordered[slot] & 255
        table.reach[i] = bits_float(ordered[NEIGHBORS] & -256) / 4 if count > NEIGHBORS else far
        for slot in range(count, NEIGHBORS):
            table.near_id[i][slot] = i
            for axis in range(4):
                table.near[i][axis][slot] = far
    _follow(table, centers)


def index_centers(
    centers: cython.const[cython.float][:, ::1], entries: cython.const[uchar][::1], out: cython.float[::1]
):
    table = cast(cython.pointer[Centers], address(out[0]))
    with cython.nogil:
        _index(table, centers)
        for i in range(entries.shape[0]):
            table.entry[i] = entries[i]


def assign(
    points: cython.const[cython.float][:, ::1],
    centers: cython.const[cython.float][:, ::1],
    labels: uchar[::1],
    gaps: cython.float[::1],
):
    scratch: uchar[::1] = bytearray(sizeof(Centers))
    table = cast(cython.pointer[Centers], address(scratch[0]))
    with cython.nogil:
        _index(table, centers)
        for i in range(points.shape[0]):
            p = address(points[i, 0])
            labels[i] = nearest(table, address(labels[i]), p[0], p[1], p[2], p[3])
            gaps[i] = bits_float(gap_bits(address(table.plane[0][0]), 256, labels[i], p[0], p[1], p[2], p[3]))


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
    scratch: uchar[::1] = bytearray(sizeof(Centers))
    table = cast(cython.pointer[Centers], address(scratch[0]))
    sums = cython.declare(double[1024])
    masses = cython.declare(double[256])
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
                        step: double = (sums[4 * label + axis] / masses[label] - centers[label, axis]) * free[
                            label, axis
                        ]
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
    for _step in range(6):
        length = 0
        for i in range(4):
            row = scatter + 4 * i
            product[i] = row[0] * axis[0] + row[1] * axis[1] + row[2] * axis[2] + row[3] * axis[3]
            length += product[i] * product[i]
        length = sqrt(length)
        for i in range(4):
            axis[i] = product[i] / length if length > 0 else 0
    for i in range(4):
        out[i] = axis[i]
    return length


def measure(
    points: cython.const[cython.float][:, ::1],
    weights: cython.const[cython.float][::1],
    labels: cython.const[uchar][::1],
    stale: cython.const[uchar][::1],
    shapes: cython.float[:, ::1],
):
    # Moments are taken about a member, so that a cluster of one color has exactly no spread.
    anchors = cython.declare(cython.float[1024])
    sums = cython.declare(double[1024])
    scatters = cython.declare(cython.float[4096])
    masses = cython.declare(double[256])
    offset = cython.declare(cython.float[4])
    pulled = cython.declare(cython.float[4])
    label: cython.int
    a: cython.int
    b: cython.int
    with cython.nogil:
        memset(sums, 0, sizeof(sums))
        memset(scatters, 0, sizeof(scatters))
        memset(masses, 0, sizeof(masses))
        for i in range(points.shape[0]):
            label = labels[i]
            if not stale[label]:
                continue
            if masses[label] == 0:
                for a in range(4):
                    anchors[4 * label + a] = points[i, a]
            weight: cython.float = weights[i]
            masses[label] += weight
            for a in range(4):
                offset[a] = points[i, a] - anchors[4 * label + a]
                pulled[a] = weight * offset[a]
                sums[4 * label + a] += pulled[a]
            scatter = scatters + 16 * label
            for a in range(4):
                for b in range(4):
                    scatter[4 * a + b] += pulled[a] * offset[b]
        for label in range(stale.shape[0]):
            if stale[label]:
                shapes[label, 0], shapes[label, 1] = masses[label], 0
            if stale[label] and masses[label] > 0:
                for a in range(4):
                    shapes[label, 2 + a] = anchors[4 * label + a] + sums[4 * label + a] / masses[label]
                    for b in range(4):
                        scatters[16 * label + 4 * a + b] -= sums[4 * label + a] * sums[4 * label + b] / masses[label]
                shapes[label, 1] = _principal_axis(scatters + 16 * label, address(shapes[label, 6]))


def bisect(
    points: cython.const[cython.float][:, ::1],
    shapes: cython.const[cython.float][:, ::1],
    twins: cython.const[uchar][::1],
    labels: uchar[::1],
):
    i: Py_ssize_t
    with cython.nogil:
        for i in range(points.shape[0]):
            label: cython.int = labels[i]
            p = address(points[i, 0])
            mean = address(shapes[label, 2])
            axis = address(shapes[label, 6])
            side: cython.float = ((p[0] - mean[0]) * axis[0] + (p[1] - mean[1]) * axis[1]) + (
                (p[2] - mean[2]) * axis[2] + (p[3] - mean[3]) * axis[3]
            )
            labels[i] = label + (twins[label] - label) * (side > 0)


def merge_costs(
    centers: cython.const[cython.float][:, ::1],
    masses: cython.const[cython.float][::1],
    movable: cython.const[uchar][::1],
    partners: uchar[::1],
    costs: cython.float[::1],
):
    scratch: uchar[::1] = bytearray(sizeof(Centers))
    table = cast(cython.pointer[Centers], address(scratch[0]))
    slot: cython.int
    with cython.nogil:
        _index(table, centers)
        for i in range(centers.shape[0]):
            p = address(centers[i, 0])
            for slot in range(NEIGHBORS * movable[i]):
                other: cython.int = table.near_id[i][slot]
                gap = bits_float(gap_bits(address(table.plane[0][0]), 256, other, p[0], p[1], p[2], p[3]))
                cost: cython.float = masses[i] * gap
                if movable[other] and cost > 0:
                    cost *= masses[other] / (masses[i] + masses[other])
                if other != i and cost < costs[i]:
                    partners[i], costs[i] = other, cost
