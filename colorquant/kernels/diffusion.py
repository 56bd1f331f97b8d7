"""Dithering in one pass: error diffusion, and ordered mixing."""

import cython
from cython import Py_ssize_t, address, cast, uchar, uint
from cython.cimports.colorquant.kernels.checks import (
    checked_tables,
    has_pixels,
    has_planes,
    is_power_of_two,
    require,
    same_shape,
)
from cython.cimports.colorquant.kernels.constants import DIFFUSION_TAPS, MIXTURE_SIZE, ORDER_STEPS, PROJECT_STEPS
from cython.cimports.colorquant.kernels.shared import GUESSES, INT_LIMIT, OPAQUE, Centers, guess_cell, nearest
from cython.cimports.libc.string import memset

Mixture = cython.struct(
    count=cython.int, centers=cython.int[MIXTURE_SIZE], shares=cython.float[MIXTURE_SIZE], color=cython.float[4]
)


@cython.cfunc
@cython.exceptval(-1)
def _check_band(
    pixels: cython.const[uint][:, ::1],
    planes: cython.const[cython.float][:, :, ::1],
    weights: cython.const[uchar][:, ::1],
    indices: uchar[:, ::1],
    top: Py_ssize_t,
) -> cython.int:
    require(has_pixels(pixels.shape), "pixels is empty")
    require(has_planes(planes.shape, 4, pixels.shape[0], pixels.shape[1]), "planes must be 4 x H x W")
    require(same_shape(weights.shape, pixels.shape), "weights must have the shape of pixels")
    require(same_shape(indices.shape, pixels.shape), "indices must have the shape of pixels")
    require(0 <= top <= INT_LIMIT, "top must be the number of a row")
    return 0


def diffuse(
    pixels: cython.const[uint][:, ::1],
    planes: cython.const[cython.float][:, :, ::1],
    weights: cython.const[uchar][:, ::1],
    tables: cython.const[cython.float][:, ::1],
    taps: cython.const[cython.float][::1],
    strengths: cython.const[cython.float][::1],
    limits: cython.const[cython.float][::1],
    serpentine: cython.bint,
    top: Py_ssize_t,
    errors: cython.float[:, :, ::1],
    indices: uchar[:, ::1],
):
    """Write the `indices` of H×W `pixels`, whose coordinates are the 4×H×W `planes`, by error diffusion.

    A pixel whose entry in the H×W `weights` is 0 keeps its index, and swallows the error that reaches it.
    The six `taps` are the shares for the next pixel, the one after, the three below and the one two below.
    The four `strengths` and `limits` scale and cap what a pixel receives, by channel. `errors`, 3×(W + 2)×4, is
    zeros or what the rows before left in it, and is updated; `top` is the number of the first row.
    Checks the shapes, and that `top` is not negative.
    """
    table_pair = checked_tables(tables)
    _check_band(pixels, planes, weights, indices, top)
    require(taps.shape[0] == DIFFUSION_TAPS, "there must be 6 taps")
    require(strengths.shape[0] == 4 and limits.shape[0] == 4, "there must be 4 strengths and 4 limits")
    require(has_planes(errors.shape, 3, pixels.shape[1] + 2, 4), "errors must be 3 x (W + 2) x 4")
    guesses = cython.declare(uchar[GUESSES])
    target = cython.declare(cython.float[4])
    last = cython.declare(cython.float[4])
    before = cython.declare(cython.float[4])
    width: Py_ssize_t = pixels.shape[1]
    ahead, far_ahead, behind, under, beyond, far_under = taps[0], taps[1], taps[2], taps[3], taps[4], taps[5]
    c: cython.int
    with cython.nogil:
        memset(guesses, 0, GUESSES)
        for y in range(pixels.shape[0]):
            # Three rows of errors take turns. The oldest becomes this row's as it is used up.
            turn: Py_ssize_t = top + y
            row, above = address(errors[turn % 3, 1, 0]), address(errors[(turn + 2) % 3, 1, 0])
            older = address(errors[(turn + 1) % 3, 1, 0])
            step: Py_ssize_t = -1 if serpentine and turn & 1 else 1
            left, right = (behind, beyond) if serpentine and not turn & 1 else (beyond, behind)
            for x in range(4 * width):
                row[x] = left * above[x - 4] + under * above[x] + right * above[x + 4] + far_under * older[x]
            for c in range(4):
                last[c] = before[c] = 0
            for done in range(width):
                x = done if step > 0 else width - 1 - done
                weight: cython.float = weights[y, x]
                if weight == 0:
                    for c in range(4):
                        row[4 * x + c] = last[c] = before[c] = 0
                    continue
                # Errors travel weighted, so that what a busy area hides does not show up in a calm one.
                for c in range(4):
                    push: cython.float = (row[4 * x + c] + far_ahead * before[c] + ahead * last[c]) * (
                        strengths[c] / weight
                    )
                    target[c] = planes[c, y, x] + min(max(push, -limits[c]), limits[c])
                cell: uint = guess_cell(pixels[y, x])
                table = table_pair + (cell & 1)
                found: cython.int = nearest(table, guesses + cell, target[0], target[1], target[2], target[3])
                indices[y, x] = table.entry[found]
                for c in range(4):
                    before[c] = last[c]
                    row[4 * x + c] = last[c] = weight * (target[c] - table.plane[c][found])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _along(table: cython.pointer[Centers], center: cython.int, way: cython.p_float) -> cython.float:
    return (
        table.plane[0][center] * way[0]
        + table.plane[1][center] * way[1]
        + table.plane[2][center] * way[2]
        + table.plane[3][center] * way[3]
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _mix(
    table: cython.pointer[Centers],
    goal: cython.p_float,
    strength: cython.float,
    steps: cython.int,
    mix: cython.pointer[Mixture],
) -> cython.void:
    """Blend entries to come near to `goal`, by pairwise Frank-Wolfe steps that try near entries first."""
    miss = cython.declare(cython.float[4])
    trade = cython.declare(cython.float[4])
    guess: uchar = mix.centers[0] if mix.centers[0] < table.count else 0
    found: cython.int = nearest(table, address(guess), goal[0], goal[1], goal[2], goal[3])
    c: cython.int
    i: cython.int
    _step: cython.int
    # It stops when the miss is this share of the first one, or all but stops shrinking.
    patience: cython.float = cast(cython.float, 0.4) / (steps * steps)
    enough: cython.float = 0
    before: cython.float = 1e30
    mix.count, mix.centers[0], mix.shares[0] = 1, found, 1
    for c in range(4):
        mix.color[c] = table.plane[c][found]
        goal[c] = mix.color[c] + strength * (goal[c] - mix.color[c])
    for _step in range(steps):
        size: cython.float = 0
        level: cython.float = 0
        for c in range(4):
            miss[c] = goal[c] - mix.color[c]
            size += miss[c] * miss[c]
            level += mix.color[c] * miss[c]
        enough = size * patience if _step == 0 else enough
        if size < max(enough, cast(cython.float, 1e-7)) or size > (1 - 4 * patience) * before:
            return
        before = size
        reach: cython.float = 2
        gain: cython.float = 0
        while reach < 10000 and gain <= size / 64:
            p0, p1 = goal[0] + reach * miss[0], goal[1] + reach * miss[1]
            found = nearest(table, address(guess), p0, p1, goal[2] + reach * miss[2], goal[3] + reach * miss[3])
            gain, reach = _along(table, found, miss) - level, reach * 5
        if gain <= size / 1024:
            return
        giver: cython.int = 0
        taker: cython.int = mix.count
        for i in range(mix.count):
            giver = i if _along(table, mix.centers[i], miss) < _along(table, mix.centers[giver], miss) else giver
            taker = i if mix.centers[i] == found else taker
        if taker in (MIXTURE_SIZE, giver):
            return
        if taker == mix.count:
            mix.count, mix.centers[taker], mix.shares[taker] = taker + 1, found, 0
        size = gain = 0
        for c in range(4):
            trade[c] = table.plane[c][found] - table.plane[c][mix.centers[giver]]
            size += trade[c] * trade[c]
            gain += trade[c] * miss[c]
        share: cython.float = min(gain / size, mix.shares[giver]) if gain > 0 else 0
        mix.shares[taker] += share
        mix.shares[giver] -= share
        for c in range(4):
            mix.color[c] += share * trade[c]
        if mix.shares[giver] <= 0:
            mix.count -= 1
            mix.centers[giver], mix.shares[giver] = mix.centers[mix.count], mix.shares[mix.count]


def project(points: cython.float[:, ::1], tables: cython.const[cython.float][:, ::1]):
    """Move each of the N×4 `points`, in place, to the nearest mixture of the opaque entries. Checks the shapes."""
    opaque_table = checked_tables(tables)
    require(points.shape[1] == 4, "points must be N x 4")
    mix = cython.declare(Mixture)
    c: cython.int
    mix.centers[0] = 0
    with cython.nogil:
        for i in range(points.shape[0]):
            _mix(opaque_table, address(points[i, 0]), 1, PROJECT_STEPS, address(mix))
            for c in range(4):
                points[i, c] = mix.color[c]


def order(
    pixels: cython.const[uint][:, ::1],
    planes: cython.const[cython.float][:, :, ::1],
    weights: cython.const[uchar][:, ::1],
    tables: cython.const[cython.float][:, ::1],
    thresholds: cython.const[cython.float][:, ::1],
    top: Py_ssize_t,
    strength: cython.float,
    indices: uchar[:, ::1],
):
    """Write the `indices` of H×W `pixels` by picking from each one's mixture with the tiled `thresholds`.

    `planes`, `weights` and `top` are as in `diffuse`, and checked as there. Also checks that `thresholds` is a
    square, a power of two wide.
    """
    table_pair = checked_tables(tables)
    _check_band(pixels, planes, weights, indices, top)
    require(
        is_power_of_two(thresholds.shape[0]) and thresholds.shape[1] == thresholds.shape[0],
        "thresholds must be a square, a power of two wide",
    )
    table: cython.pointer[Centers] = table_pair
    goal = cython.declare(cython.float[4])
    mask: Py_ssize_t = thresholds.shape[0] - 1
    mix = cython.declare(Mixture)
    mixed: uint = 0
    c: cython.int
    i: cython.int
    j: cython.int
    mix.count, mix.centers[0], mix.shares[0] = 1, 0, 1
    with cython.nogil:
        for y in range(pixels.shape[0]):
            for x in range(pixels.shape[1]):
                if not weights[y, x]:
                    continue
                if pixels[y, x] != mixed:
                    mixed = pixels[y, x]
                    table = table_pair + (mixed >> 24 != OPAQUE)
                    for c in range(4):
                        goal[c] = planes[c, y, x]
                    _mix(table, goal, strength, ORDER_STEPS, address(mix))
                    # Dark to light, so that neighboring colors draw the same pattern.
                    for i in range(1, mix.count):
                        j = i
                        while j and table.plane[0][mix.centers[j]] < table.plane[0][mix.centers[j - 1]]:
                            mix.centers[j], mix.centers[j - 1] = mix.centers[j - 1], mix.centers[j]
                            mix.shares[j], mix.shares[j - 1] = mix.shares[j - 1], mix.shares[j]
                            j -= 1
                threshold: cython.float = thresholds[(top + y) & mask, x & mask]
                j = 0
                for i in range(mix.count - 1):
                    threshold -= mix.shares[i]
                    j += threshold >= 0
                indices[y, x] = table.entry[mix.centers[j]]
