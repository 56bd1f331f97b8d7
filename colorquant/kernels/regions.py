"""Connected areas of a picture."""

import cython
from cython import Py_ssize_t, address, cast, uchar, uint, ushort
from cython.cimports.colorquant.kernels.checks import has_pixels, has_shape, indices_below, require, same_shape
from cython.cimports.colorquant.kernels.shared import MAX_COLORS, OPAQUE
from cython.cimports.libc.string import memcmp


def flood(passable: cython.const[uchar][:, ::1], reached: uchar[:, ::1], stack: cython.int[::1]):
    """Spread what is set in the H×W `reached` up, down, left and right, through all that is set in `passable`.

    `stack` is scratch, with a place for each pixel. Checks the shapes.
    """
    require(has_pixels(passable.shape), "passable is empty")
    require(same_shape(reached.shape, passable.shape), "reached must have the shape of passable")
    width: Py_ssize_t = passable.shape[1]
    size: Py_ssize_t = passable.shape[0] * width
    require(stack.shape[0] == size and size <= 0x7FFFFFFF, "stack must have a place for each pixel, of under 2**31")
    allowed, seen = address(passable[0, 0]), address(reached[0, 0])
    neighbors = cython.declare(Py_ssize_t[4])
    start: Py_ssize_t
    top: Py_ssize_t
    with cython.nogil:
        for start in range(size):
            if not seen[start]:
                continue
            # A pixel is marked as it is pushed, so none is on the stack twice.
            stack[0], top = start, 1
            while top:
                top -= 1
                at: Py_ssize_t = stack[top]
                x: Py_ssize_t = at % width
                neighbors[0] = at - width if at >= width else at
                neighbors[1] = at + width if at + width < size else at
                neighbors[2] = at - 1 if x > 0 else at
                neighbors[3] = at + 1 if x + 1 < width else at
                for side in range(4):
                    if allowed[neighbors[side]] and not seen[neighbors[side]]:
                        seen[neighbors[side]] = 1
                        stack[top] = neighbors[side]
                        top += 1


# A picture inside a frame of one pixel, with a union-find of its regions. A root holds minus its region's area in
# place of a parent, and `rings` links the pixels of each region in a circle.
Regions = cython.struct(width=cython.int, cells=cython.p_ushort, parents=cython.p_int, rings=cython.p_int)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _root(regions: Regions, at: cython.int) -> cython.int:
    while regions.parents[at] >= 0:
        at = regions.parents[at]
    return at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _unite(regions: Regions, first: cython.int, second: cython.int) -> cython.int:
    """Join two roots, and return the one that stays."""
    if first == second:
        return first
    if regions.parents[second] < regions.parents[first]:
        first, second = second, first
    regions.parents[first] += regions.parents[second]
    regions.parents[second] = first
    regions.rings[first], regions.rings[second] = regions.rings[second], regions.rings[first]
    return first


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _join_best_neighbor(
    regions: Regions, root: cython.int, ranks: cython.p_uchar, contacts: cython.p_int
) -> cython.int:
    """Returns the root of the union, or -1 if the region may join no neighbor."""
    best: cython.int = 255
    count: cython.int = 0
    at: cython.int = root
    side: cython.int
    for _ in range(-regions.parents[root]):
        for side in range(4):
            step: cython.int = (1 if side & 1 else regions.width) * ((side & 2) - 1)
            rank: cython.int = ranks[regions.cells[at + step]]
            count &= -cast(cython.int, rank >= best)
            best = min(best, rank)
            contacts[count] = at + step
            count += rank == best
        at = regions.rings[at]
    if best == 255:
        return -1
    for _ in range(-regions.parents[root]):
        regions.cells[at] = regions.cells[contacts[0]]
        at = regions.rings[at]
    for at in range(count):
        root = _unite(regions, root, _root(regions, contacts[at]))
    return root


def merge_small(indices: uchar[:, ::1], ranks: cython.const[uchar][:, ::1], least: cython.int):
    """Recolor, in the H×W `indices`, each 4-connected region of under `least` pixels, the smaller ones first.

    A region of entry i takes the neighboring entry j with the lowest of the K×K `ranks[i, j]`, but none of rank 255.
    Checks the shapes, and that indices < K ≤ 256.
    """
    require(has_pixels(indices.shape), "indices is empty")
    require(has_shape(ranks.shape, ranks.shape[0], ranks.shape[0]), "ranks must be square")
    require(ranks.shape[0] <= MAX_COLORS and indices_below(indices, ranks.shape[0]), "indices must be under K <= 256")
    size: Py_ssize_t = (indices.shape[0] + 2) * (indices.shape[1] + 2)
    require(size < 1 << 29, "the picture must have under 2**29 pixels")
    least = max(1, min(least, size))
    memory: uchar[::1] = bytearray(10 * size + 16 * cast(Py_ssize_t, least))
    rank_rows: uchar[::1] = bytearray(b"\xff") * ((MAX_COLORS + 1) * (MAX_COLORS + 1))
    contacts = cast(cython.p_int, address(memory[0]))
    regions = cython.declare(Regions)
    regions.width, regions.parents = indices.shape[1] + 2, contacts + 4 * least
    regions.rings = regions.parents + size
    regions.cells = cast(cython.p_ushort, regions.rings + size)
    at: cython.int
    root: cython.int = 0
    area: cython.int = 1
    with cython.nogil:
        for y in range(ranks.shape[0]):
            for x in range(ranks.shape[0]):
                rank_rows[y * (MAX_COLORS + 1) + x] = ranks[y, x] if x != y else 255
        for at in range(size):
            regions.cells[at] = MAX_COLORS  # the frame keeps that, and has no root
        for y in range(indices.shape[0]):
            for x in range(indices.shape[1]):
                at = (y + 1) * regions.width + x + 1
                cell: ushort = indices[y, x]
                regions.cells[at], regions.parents[at], regions.rings[at] = cell, -1, at
                root = _unite(regions, root, at) if cell == regions.cells[at - 1] else at
                if cell == regions.cells[at - regions.width]:
                    root = _unite(regions, _root(regions, at - regions.width), root)
        while area < least:
            area = min(2 * area, least)
            for at in range(size):
                root = at
                while root >= 0 and -area < regions.parents[root] < 0:
                    row = address(rank_rows[regions.cells[root] * (MAX_COLORS + 1)])
                    root = _join_best_neighbor(regions, root, row, contacts)
        for y in range(indices.shape[0]):
            for x in range(indices.shape[1]):
                indices[y, x] = regions.cells[(y + 1) * regions.width + x + 1]


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _dot(origin: uint, first: uint, second: uint) -> cython.int:
    """Of the ways from one color to two others, in 8-bit levels."""
    total: cython.int = 0
    shift: cython.int
    for shift in range(0, 24, 8):
        level: cython.int = origin >> shift & 255
        total += (cast(cython.int, first >> shift & 255) - level) * (cast(cython.int, second >> shift & 255) - level)
    return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _gap_to_blends(color: uint, start: uint, end: uint) -> cython.double:
    """The squared distance to the nearest blend of two colors."""
    along: cython.double = _dot(start, color, end)
    length: cython.double = _dot(start, end, end)
    if along >= length:
        return _dot(end, color, color)
    return _dot(start, color, color) - (along * along / length if along > 0 else 0)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _end_of_blend(
    pixel: uint, given: uint, start: uint, colors: cython.const[uint][::1], on_line: cython.int, off_line: cython.int
) -> cython.int:
    """The nearest entry that blends with `start` to `pixel`, but to nothing like `given`; or -1."""
    found: cython.int = -1
    shortest: cython.int = 1 << 30
    for entry in range(colors.shape[0]):
        end = colors[entry]
        if (
            end >> 24 == OPAQUE
            and _dot(start, end, end) < shortest
            and _gap_to_blends(pixel, start, end) <= on_line * on_line
            and _gap_to_blends(given, start, end) > off_line * off_line
        ):
            found, shortest = entry, _dot(start, end, end)
    return found


def mend_edges(
    pixels: cython.const[uint][:, ::1],
    colors: cython.const[uint][::1],
    indices: uchar[:, ::1],
    on_line: cython.int,
    off_line: cython.int,
    robbed: uchar[::1],
):
    """Where a pixel is a blend of two entries but has a third one in the H×W `indices`, give it the nearer of the two.

    One of the two must be the exact color of a pixel up to two steps away. A blend is within `on_line` levels of the
    line between them, and a third entry over `off_line` from it. All are opaque. Sets `robbed` for each third entry.
    Checks the shapes, and that indices < K ≤ 256.
    """
    require(has_pixels(pixels.shape) and same_shape(indices.shape, pixels.shape), "pixels and indices must be H x W")
    require(colors.shape[0] <= MAX_COLORS and indices_below(indices, colors.shape[0]), "indices must be under K <= 256")
    require(robbed.shape[0] == colors.shape[0], "robbed must have a place for each color")
    height, width = pixels.shape[0], pixels.shape[1]
    least_gap: cython.int = (off_line - on_line) * (off_line - on_line)
    x: Py_ssize_t
    with cython.nogil:
        for y in range(height):
            line, x = address(pixels[y, 0]), -1
            above, below = address(pixels[max(y - 1, 0), 0]), address(pixels[min(y + 1, height - 1), 0])
            while x + 1 < width:
                x += 1
                pixel, own = line[x], indices[y, x]
                given = colors[own]
                if pixel == given or pixel >> 24 != OPAQUE or _dot(pixel, given, given) <= least_gap:
                    while x + 8 < width and memcmp(line + x, line + x + 1, 32) == 0:  # a run of this color
                        x += 8
                    continue
                if line[max(x - 1, 0)] == pixel == line[min(x + 1, width - 1)] and above[x] == pixel == below[x]:
                    continue  # inside an area
                shortest: cython.int = 1 << 30
                tried: uint = given
                for row in range(max(y - 2, 0), min(y + 3, height)):
                    for column in range(max(x - 2, 0), min(x + 3, width)):
                        entry, start = indices[row, column], pixels[row, column]
                        if start != colors[entry] or start in (tried, given) or start >> 24 != OPAQUE:
                            continue
                        tried, other = start, _end_of_blend(pixel, given, start, colors, on_line, off_line)
                        if other >= 0 and _dot(start, colors[other], colors[other]) < shortest:
                            shortest, robbed[own] = _dot(start, colors[other], colors[other]), 1
                            indices[y, x] = other if 2 * _dot(start, pixel, colors[other]) > shortest else entry
