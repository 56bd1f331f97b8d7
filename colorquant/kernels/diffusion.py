"""Dithering in one pass: error diffusion, and ordered mixing."""

import cython
from cython import Py_ssize_t, address, cast, uchar, uint, ushort
from cython.cimports.colorquant.kernels.checks import (
    checked_space,
    checked_tables,
    has_pixels,
    has_planes,
    has_shape,
    is_power_of_two,
    require,
    same_shape,
)
from cython.cimports.colorquant.kernels.constants import (
    DIFFUSION_TAPS,
    MIXTURE_SIZE,
    NOISE_AREA,
    NOISE_REACH,
    NOISE_SIDE,
    PROJECT_STEPS,
    RECIPE_BITS,
    RECIPE_SIZE,
    TAKEN,
)
from cython.cimports.colorquant.kernels.shared import (
    GUESSES,
    INT_LIMIT,
    OPAQUE,
    Centers,
    Space,
    convert_block,
    guess_cell,
    nearest,
    scatter,
)
from cython.cimports.libc.string import memcpy, memset

Mixture = cython.struct(
    count=cython.int, centers=cython.int[MIXTURE_SIZE], shares=cython.float[MIXTURE_SIZE], color=cython.float[4]
)
# A color's mixture: the entries, and the threshold at which each one's share ends.
Recipe = cython.struct(color=uint, entries=uchar[RECIPE_SIZE], ends=ushort[RECIPE_SIZE])


@cython.cfunc
@cython.exceptval(-1)
def _check_band(
    pixels: cython.const[uint][:, ::1],
    weights: cython.const[uchar][:, ::1],
    indices: uchar[:, ::1],
    top: Py_ssize_t,
) -> cython.int:
    require(has_pixels(pixels.shape), "pixels is empty")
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
    _check_band(pixels, weights, indices, top)
    require(has_planes(planes.shape, 4, pixels.shape[0], pixels.shape[1]), "planes must be 4 x H x W")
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


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _work_out(
    space: cython.pointer[Space],
    tables: cython.pointer[Centers],
    color: uint,
    strength: cython.float,
    steps: cython.int,
    mix: cython.pointer[Mixture],
    recipe: cython.pointer[Recipe],
) -> cython.void:
    goal = cython.declare(cython.float[4])
    translucent: cython.bint = color >> 24 != OPAQUE
    table = tables + translucent
    reached: cython.float = 0
    i: cython.int
    j: cython.int
    convert_block(space, address(color), 1, goal, 1)
    _mix(table, goal, strength, steps, mix)
    # Dark to light, so that neighboring colors draw the same pattern.
    for i in range(1, mix.count):
        j = i
        while j and table.plane[0][mix.centers[j]] < table.plane[0][mix.centers[j - 1]]:
            mix.centers[j], mix.centers[j - 1] = mix.centers[j - 1], mix.centers[j]
            mix.shares[j], mix.shares[j - 1] = mix.shares[j - 1], mix.shares[j]
            j -= 1
    recipe.color = color
    for i in range(RECIPE_SIZE):
        recipe.entries[i] = table.entry[mix.centers[min(i, mix.count - 1)]]
        reached += mix.shares[i] if i < mix.count else 0
        is_last: cython.bint = i >= min(mix.count, cast(cython.int, RECIPE_SIZE)) - 1 or not 0 <= reached < 1
        recipe.ends[i] = 0xFFFF if is_last else cast(cython.int, reached * 0xFFFF)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _on_lattice(color: uint, threshold: uint, spacing: uint) -> uint:
    """Red, green and blue rounded up or down to multiples of `spacing`, in a share that keeps their mean."""
    nudge: uint = threshold * spacing >> 16
    result: uint = color >> 24 << 24
    c: cython.int
    for c in range(3):
        level: uint = color >> 8 * c & 255
        result |= (level if level > 256 - spacing else (level + nudge) & (256 - spacing)) << 8 * c
    return result


def order(
    pixels: cython.const[uint][:, ::1],
    space: cython.const[cython.float][::1],
    weights: cython.const[uchar][:, ::1],
    tables: cython.const[cython.float][:, ::1],
    thresholds: cython.const[ushort][:, ::1],
    top: Py_ssize_t,
    strength: cython.float,
    spacing: cython.int,
    steps: cython.int,
    indices: uchar[:, ::1],
):
    """Write the `indices` of H×W `pixels` by picking from each one's mixture with the tiled `thresholds`.

    Those are in 65,536ths. A mixture is improved in up to `steps` steps, and remembered. So that there are few, a
    pixel unlike its neighbors is first dithered to a lattice of colors, `spacing` levels apart. `weights` and `top`
    are as in `diffuse`, and checked as there. Also checks that `thresholds` is a square, that its side and `spacing`
    are powers of two, and that `steps` is 1 to 64.
    """
    color_space, table_pair = checked_space(space), checked_tables(tables)
    _check_band(pixels, weights, indices, top)
    require(
        is_power_of_two(thresholds.shape[0]) and thresholds.shape[1] == thresholds.shape[0],
        "thresholds must be a square, a power of two wide",
    )
    require(is_power_of_two(spacing) and spacing < 256, "spacing must be a power of two under 256")
    require(1 <= steps <= PROJECT_STEPS, "steps must be 1 to 64")
    memory: uchar[::1] = bytearray(cython.sizeof(Recipe) << RECIPE_BITS)
    recipes = cast(cython.pointer[Recipe], address(memory[0]))
    width: Py_ssize_t = pixels.shape[1]
    mask: Py_ssize_t = thresholds.shape[0] - 1
    mix = cython.declare(Mixture)
    i: cython.int
    mix.count, mix.centers[0], mix.shares[0] = 1, 0, 1
    with cython.nogil:
        for y in range(pixels.shape[0]):
            row = address(pixels[y, 0])
            beside = address(pixels[y - 1 if y else min(1, pixels.shape[0] - 1), 0])
            for x in range(width):
                if not weights[y, x]:
                    continue
                color: uint = row[x]
                # Another place in the pattern, so that the two choices do not go together.
                rounded = _on_lattice(color, thresholds[(x + 1) & mask, (top + y + 2) & mask], spacing)
                color = color if (color == row[x - 1 if x else width - 1]) | (color == beside[x]) else rounded
                recipe = recipes + (scatter(color) >> (32 - RECIPE_BITS))
                if recipe.color != color or not color:
                    _work_out(color_space, table_pair, color, strength, steps, address(mix), recipe)
                threshold: ushort = min(thresholds[(top + y) & mask, x & mask], 0xFFFE)
                passed: cython.int = 0
                for i in range(RECIPE_SIZE):
                    passed += threshold >= recipe.ends[i]
                indices[y, x] = recipe.entries[passed]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _toggle(crowding: cython.p_int, bell: cython.p_const_int, spot: cython.int, sign: cython.int) -> cython.int:
    down: cython.int
    across: cython.int
    for down in range(-NOISE_REACH, NOISE_REACH + 1):
        row = crowding + ((spot // NOISE_SIDE + down) & (NOISE_SIDE - 1)) * NOISE_SIDE
        for across in range(-NOISE_REACH, NOISE_REACH + 1):
            row[(spot + across) & (NOISE_SIDE - 1)] += sign * bell[abs(down)] * bell[abs(across)]
    crowding[spot] += sign * TAKEN
    return spot


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _extreme(crowding: cython.p_const_int, sign: cython.int) -> cython.int:
    """The most crowded spot for a sign of 1, and the least for -1."""
    most: cython.int = -INT_LIMIT
    first: cython.int = NOISE_AREA
    spot: cython.int
    for spot in range(NOISE_AREA):
        most = max(most, sign * crowding[spot])
    for spot in range(NOISE_AREA):
        first = min(first, spot if sign * crowding[spot] == most else NOISE_AREA)
    return first


def blue_noise(ranks: ushort[:, ::1]):
    """Fill the 64×64 `ranks` with 0 to 4,095, by void and cluster (Ulichney, 1993). Checks the shape."""
    require(has_shape(ranks.shape, NOISE_SIDE, NOISE_SIDE), "ranks must be 64 x 64")
    bell = cython.declare(cython.int[8], [4096, 3280, 1684, 554, 117, 16, 1, 0])  # a Gaussian with σ = 1.5
    crowding = cython.declare(cython.int[NOISE_AREA])
    relaxed = cython.declare(cython.int[NOISE_AREA])
    out = address(ranks[0, 0])
    seeds: cython.int = NOISE_AREA // 10
    state: uint = 0
    rank: cython.int = 0
    _move: cython.int
    with cython.nogil:
        memset(crowding, 0, cython.sizeof(crowding))
        while rank < seeds:
            state = scatter(state) + 1
            if crowding[state >> 20] < TAKEN:
                _toggle(crowding, bell, state >> 20, 1)
                rank += 1
        for _move in range(seeds):
            _toggle(crowding, bell, _extreme(crowding, 1), -1)
            _toggle(crowding, bell, _extreme(crowding, -1), 1)
        memcpy(relaxed, crowding, cython.sizeof(crowding))
        for rank in range(seeds - 1, -1, -1):
            out[_toggle(crowding, bell, _extreme(crowding, 1), -1)] = rank
        for rank in range(seeds, NOISE_AREA):
            out[_toggle(relaxed, bell, _extreme(relaxed, -1), 1)] = rank
