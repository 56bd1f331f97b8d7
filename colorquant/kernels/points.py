"""The two steps of k-means for points of any dimension, by the Euclidean distance."""

import cython
from cython import Py_ssize_t, double
from cython.cimports.colorquant.kernels.checks import has_pixels, has_shape, require
from cython.cimports.libc.math import INFINITY, sqrt


@cython.cfunc
def _check_labels(
    points: cython.const[double][:, ::1], labels: cython.const[Py_ssize_t][::1], count: Py_ssize_t
) -> cython.int:
    require(has_pixels(points.shape) and labels.shape[0] == points.shape[0], "there must be a label for each point")
    outside: cython.bint = False
    for i in range(labels.shape[0]):
        outside |= cython.cast(cython.size_t, labels[i]) >= cython.cast(cython.size_t, count)
    return require(not outside, "labels must be under K")


def reassign(
    points: cython.const[double][:, ::1],
    planes: cython.const[double][:, ::1],
    drifts: cython.const[double][::1],
    margins: double[::1],
    labels: Py_ssize_t[::1],
):
    """Update the `labels` of N×D `points` to the nearest of the centers, which are given as D×K `planes`.

    A point's margin is how much farther its second nearest center is. It shrinks by its label's drift, and only a
    point with none left is measured again (Hamerly, 2010). Checks the shapes, and that labels < K.
    """
    count: Py_ssize_t = drifts.shape[0]
    _check_labels(points, labels, count)
    require(has_shape(planes.shape, points.shape[1], count), "planes must be D x K")
    require(margins.shape[0] == points.shape[0], "there must be a margin for each point")
    memory: cython.uchar[::1] = bytearray(cython.sizeof(double) * count)
    gaps = cython.cast(cython.p_double, cython.address(memory[0]))
    with cython.nogil:
        for i in range(points.shape[0]):
            margins[i] -= drifts[labels[i]]
            if margins[i] > 0:
                continue
            for axis in range(points.shape[1]):
                value, plane = points[i, axis], cython.address(planes[axis, 0])
                for center in range(count):
                    gaps[center] = (gaps[center] if axis else 0) + (value - plane[center]) * (value - plane[center])
            least: double = INFINITY
            second: double = INFINITY
            best: Py_ssize_t = 0
            for center in range(count):
                gap = gaps[center]
                best = center if gap < least else best
                second, least = min(second, max(gap, least)), min(least, gap)
            labels[i], margins[i] = best, sqrt(second) - sqrt(least)


def add_up(
    points: cython.const[double][:, ::1],
    weights: cython.const[double][::1],
    labels: cython.const[Py_ssize_t][::1],
    sums: double[:, ::1],
):
    """Add N×D `points` times their `weights` to their labels' rows of `sums`, and the weights to its last column.

    Checks the shapes, and that labels < K.
    """
    _check_labels(points, labels, sums.shape[0])
    require(weights.shape[0] == points.shape[0], "there must be a weight for each point")
    require(sums.shape[1] == points.shape[1] + 1, "sums must be K x (D + 1)")
    with cython.nogil:
        for i in range(points.shape[0]):
            weight, row = weights[i], cython.address(sums[labels[i], 0])
            for axis in range(points.shape[1]):
                row[axis] += points[i, axis] * weight
            row[points.shape[1]] += weight
