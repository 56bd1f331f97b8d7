"""GIF's LZW, choosing among the dictionary's strings where pixels leave a choice."""

import cython
from cython import Py_ssize_t, address, cast, short, uchar, uint
from cython.cimports.colorquant.kernels.checks import (
    are_apart,
    checked_space,
    checked_tables,
    has_pixels,
    indices_below,
    is_palette,
    palette_size,
    require,
    same_shape,
)
from cython.cimports.colorquant.kernels.constants import MAX_CODE_BITS, MAX_CODES, MAX_ROOTS, NEAR_ROOTS, REVIEW_BYTES
from cython.cimports.colorquant.kernels.shared import BLOCK, MAX_COLORS, Centers, Space, convert_block, nearest
from cython.cimports.libc.string import memset

Dictionary = cython.struct(
    child=cython.p_short,  # by code and symbol
    first=short[MAX_CODES],  # the same children as lists, for pixels that may take any of them
    sibling=short[MAX_CODES],
    parent=short[MAX_CODES],
    symbol=uchar[MAX_CODES],
    roots=cython.int,
    size=cython.int,
    width=cython.int,
)
Stream = cython.struct(out=cython.p_uchar, size=Py_ssize_t, pending=uint, filled=cython.int)
# One depth of the search: the string so far, the options left for its next pixel, and its worth.
Level = cython.struct(code=cython.int, option=cython.int, gain=cython.float, error=cython.float[4])
Job = cython.struct(
    wanted=cython.p_uchar,
    before=cython.p_const_uchar,
    weights=cython.p_const_uchar,  # null when lossless, like the pointers below
    count=Py_ssize_t,
    width=Py_ssize_t,
    keep=cython.int,
    transparent=cython.int,
    points=cython.p_const_float,
    source=cython.p_float,  # rings of four planes: coordinates ahead, errors behind
    errors=cython.p_float,
    ring=Py_ssize_t,
    pixel_worth=cython.float,
    feedback=cython.p_const_float,
    table=cython.pointer[Centers],
    guess=uchar,
    pixels=cython.p_const_uint,
    colors=cython.p_const_uint,  # null for no limit on a pixel's error
    reach=cython.int,
)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _weight(job: cython.pointer[Job], at: Py_ssize_t) -> uchar:
    return job.weights[at] if job.weights else 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _emit(stream: cython.pointer[Stream], code: uint, width: cython.int) -> cython.void:
    stream.pending |= code << stream.filled
    stream.filled += width
    while stream.filled >= 8:
        stream.out[stream.size] = stream.pending & 255
        stream.size, stream.pending, stream.filled = stream.size + 1, stream.pending >> 8, stream.filled - 8


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _link(dictionary: cython.pointer[Dictionary], parent: cython.int, symbol: cython.int) -> cython.bint:
    """Enter the next code. A string that is there already still uses up a code, but is not entered."""
    code: cython.int = dictionary.size
    if parent < 0 or code == MAX_CODES:
        return False
    dictionary.parent[code], dictionary.symbol[code], dictionary.first[code] = parent, symbol, 0
    if dictionary.child[parent << 8 | symbol]:
        return False
    dictionary.sibling[code] = dictionary.first[parent]
    dictionary.child[parent << 8 | symbol] = dictionary.first[parent] = code
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _reset(dictionary: cython.pointer[Dictionary], bits: cython.int) -> cython.void:
    code: cython.int
    for code in range(dictionary.roots + 2, dictionary.size):
        dictionary.child[dictionary.parent[code] << 8 | dictionary.symbol[code]] = 0
    memset(dictionary.first, 0, 2 * dictionary.roots)
    dictionary.size, dictionary.width = dictionary.roots + 2, bits + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _aim(
    job: cython.pointer[Job], at: Py_ssize_t, settled: Py_ssize_t, error: cython.p_float, out: cython.p_float
) -> cython.void:
    """A pixel's color plus the errors on its left and, as far as they are settled, above it.

    Where no mixture of entries reaches a color, errors would pile up until a far entry made a dot. So they are cut off.
    """
    limit: cython.float = 0.025
    above: Py_ssize_t = at - job.width
    c: cython.int
    for c in range(4):
        push: cython.float = job.errors[c * job.ring + (above & (job.ring - 1))] if 0 <= above < settled else 0
        push = min(max(job.feedback[c] * (push + error[c]), -limit), limit)
        out[c] = job.source[c * job.ring + (at & (job.ring - 1))] + push


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _miss(job: cython.pointer[Job], aim: cython.p_float, index: cython.int, error: cython.p_float) -> cython.float:
    total: cython.float = 0
    c: cython.int
    for c in range(4):
        error[c] = aim[c] - job.points[4 * index + c]
        total += error[c] * error[c]
    return total


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_in_reach(job: cython.pointer[Job], at: Py_ssize_t, index: cython.int) -> cython.bint:
    if not job.colors or index == job.wanted[at]:
        return True
    c: cython.int
    for c in range(3):
        gap = cast(cython.int, job.pixels[at] >> 8 * c & 255) - cast(cython.int, job.colors[index] >> 8 * c & 255)
        if gap > job.reach or gap < -job.reach:
            return False
    return True


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _extend(
    job: cython.pointer[Job],
    start: Py_ssize_t,
    at: Py_ssize_t,
    symbol: cython.int,
    level: cython.pointer[Level],
) -> cython.bint:
    """Work out the next level for a string that goes on with `symbol`. False if it may not."""
    aim = cython.declare(cython.float[4])
    weight: cython.float = _weight(job, at)
    shown: cython.int = job.before[at] if symbol == job.keep else symbol
    level[1].gain = level.gain + job.pixel_worth
    if weight == 0:
        memset(level[1].error, 0, cython.sizeof(level.error))
        return shown == job.wanted[at]
    _aim(job, at, start, level.error, aim)
    usual = _miss(job, aim, job.wanted[at], level[1].error)
    level[1].gain -= weight * weight * (_miss(job, aim, shown, level[1].error) - usual)
    return (
        shown != job.transparent and level[1].gain >= level.gain - 3 * job.pixel_worth and _is_in_reach(job, at, shown)
    )


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _explore(
    job: cython.pointer[Job],
    dictionary: cython.pointer[Dictionary],
    start: Py_ssize_t,
    levels: cython.pointer[Level],
    best: cython.pointer[Level],
) -> cython.void:
    """Search depth first below `levels[1]`. `best` gets the most gainful string, with its length as `option`."""
    depth: cython.int = 1
    levels[1].option = -1
    while depth:
        level = levels + depth
        at: Py_ssize_t = start + depth
        if level.option < 0 and level.gain > best.gain:
            best.code, best.option, best.gain = level.code, depth, level.gain
        code: cython.int = 0
        if at < job.count and _weight(job, at):
            if level.gain > best.gain - 12 * job.pixel_worth:
                code = dictionary.first[level.code] if level.option < 0 else dictionary.sibling[level.option]
            level.option = code
        elif at < job.count:
            while not code and level.option < 1:
                level.option += 1
                if level.option == 0 and job.keep >= 0 and job.before[at] == job.wanted[at]:
                    code = dictionary.child[level.code << 8 | job.keep]
                elif level.option == 1 and job.wanted[at] != job.keep:
                    code = dictionary.child[level.code << 8 | job.wanted[at]]
        if not code:
            depth -= 1
        elif _extend(job, start, at, dictionary.symbol[code], level):
            depth += 1
            level[1].code, level[1].option = code, -1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _choose(
    job: cython.pointer[Job],
    dictionary: cython.pointer[Dictionary],
    start: Py_ssize_t,
    previous: cython.int,
    levels: cython.pointer[Level],
) -> Level:
    """Find the best string at `start`, and enter the code that its first symbol completes."""
    roots = cython.declare(cython.int[MAX_ROOTS])
    aim = cython.declare(cython.float[4])
    wanted: cython.int = job.wanted[start]
    choices: cython.int = 0
    i: cython.int
    if job.keep >= 0:
        roots[0], choices = job.keep, 1
    if wanted != job.keep:
        roots[choices], choices = wanted, choices + 1
    if _weight(job, start):
        _aim(job, start, start, levels.error, aim)
        job.guess = nearest(job.table, address(job.guess), aim[0], aim[1], aim[2], aim[3])
        for i in range(min(cast(cython.int, NEAR_ROOTS), job.table.count)):
            roots[choices] = job.table.entry[job.table.near_id[job.guess][i]]
            choices += roots[choices] != job.keep and roots[choices] != wanted

    best = cython.declare(Level)
    memset(address(best), 0, cython.sizeof(Level))
    best.code, best.option, best.gain = wanted, 1, -1e30
    first: cython.int = wanted
    for i in range(choices):
        if _extend(job, start, start, roots[i], levels):
            # The code that this choice completes can already be part of the string.
            linked = _link(dictionary, previous, roots[i])
            levels[1].code, gain = roots[i], best.gain
            _explore(job, dictionary, start, levels, address(best))
            first = roots[i] if best.gain > gain else first
            if linked:
                dictionary.child[previous << 8 | roots[i]] = 0
                dictionary.first[previous] = dictionary.sibling[dictionary.size]
    _link(dictionary, previous, first)
    return best


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _show(
    job: cython.pointer[Job],
    dictionary: cython.pointer[Dictionary],
    start: Py_ssize_t,
    chosen: cython.pointer[Level],
    error: cython.p_float,
) -> cython.void:
    """Write what a string shows over the wanted pixels, and record the errors that it leaves."""
    aim = cython.declare(cython.float[4])
    code: cython.int = chosen.code
    at: Py_ssize_t
    i: cython.int
    c: cython.int
    for i in range(chosen.option - 1, -1, -1):
        symbol: cython.int = dictionary.symbol[code] if i else code
        job.wanted[start + i] = job.before[start + i] if symbol == job.keep else symbol
        code = dictionary.parent[code]
    if not job.table:
        return
    for at in range(start, start + chosen.option):
        memset(aim, 0, cython.sizeof(aim))
        if _weight(job, at):
            _aim(job, at, at, error, aim)
            _miss(job, aim, job.wanted[at], aim)
        for c in range(4):
            job.errors[c * job.ring + (at & (job.ring - 1))] = error[c] = aim[c]


def encode(
    wanted: uchar[:, ::1],
    before: cython.const[uchar][:, ::1],
    keep: cython.int,
    bits: cython.int,
    out: uchar[::1],
    lossy=None,
    colors: cython.const[uint][::1] = None,
    reach: cython.int = 255,
):
    """Write the code stream of the H×W indices `wanted` to `out`, and return its size.

    Symbols have `bits` bits. The symbol `keep`, unless -1, leaves a pixel as it is in the H×W `before`.
    `wanted` ends up as what is shown, which differs only with `lossy`. That has these attributes:

    - `pixels` and `weights`, both H×W: the source. Pixels of weight 0 come out as wanted.
    - `space`, `tables` and `points`: the palette, as K×4 coordinates with K up to 256.
    - `transparent`: the entry that no pixel with a weight may get, or -1.
    - `pixel_worth`: the weighted error that is worth one pixel's bits.
    - `feedback`: the share of error that is passed on, for each of the four channels.

    With the K `colors` of the palette, no pixel strays to one that is over `reach` levels away in any channel.

    Checks the shapes, that `bits` is 2 to 8 and every index fits in it and has a point, and that `out` is
    apart from the indices and has two bytes a pixel plus 8.
    """
    count: Py_ssize_t = wanted.shape[0] * wanted.shape[1]
    require(has_pixels(wanted.shape), "wanted is empty")
    require(same_shape(before.shape, wanted.shape), "before must have the shape of wanted")
    require(2 <= bits <= 8, "bits must be 2 to 8")
    roots: cython.int = 1 << bits
    require(-1 <= keep < roots, "keep must be -1 or fit in bits")
    require(indices_below(wanted, roots) and indices_below(before, roots), "an index does not fit in bits")
    require(out.shape[0] >= 2 * count + 8, "out must have two bytes a pixel plus 8")
    require(are_apart(address(out[0]), out.shape[0], address(wanted[0, 0]), count), "out overlaps wanted")
    require(are_apart(address(out[0]), out.shape[0], address(before[0, 0]), count), "out overlaps before")

    job = cython.declare(Job)
    memset(address(job), 0, cython.sizeof(Job))
    job.wanted, job.before = address(wanted[0, 0]), address(before[0, 0])
    job.count, job.width, job.keep, job.pixel_worth = count, wanted.shape[1], keep, 1
    color_space: cython.pointer[Space] = cython.NULL
    converted: Py_ssize_t = count
    if lossy is not None:
        pixels: cython.const[uint][:, ::1] = lossy.pixels
        weights: cython.const[uchar][:, ::1] = lossy.weights
        space: cython.const[cython.float][::1] = lossy.space
        tables: cython.const[cython.float][:, ::1] = lossy.tables
        points: cython.const[cython.float][:, ::1] = lossy.points
        feedback: cython.const[cython.float][::1] = lossy.feedback
        job.transparent, job.pixel_worth = lossy.transparent, lossy.pixel_worth
        color_space, job.table = checked_space(space), checked_tables(tables)
        require(same_shape(pixels.shape, wanted.shape), "pixels must have the shape of wanted")
        require(same_shape(weights.shape, wanted.shape), "weights must have the shape of wanted")
        require(is_palette(points.shape), "points must be K x 4, with K from 1 to 256")
        require(palette_size(job.table) <= roots, "an entry of tables does not fit in bits")
        require(palette_size(job.table) <= points.shape[0], "an entry of tables has no point")
        require(
            indices_below(wanted, points.shape[0]) and indices_below(before, points.shape[0]), "an index has no point"
        )
        require(-1 <= job.transparent < points.shape[0], "transparent must be -1 or an entry")
        require(feedback.shape[0] == 4, "feedback must be 4 long")
        if colors is not None:
            require(colors.shape[0] == points.shape[0], "colors must have one for each point")
            job.colors, job.reach = address(colors[0]), reach
        # A ring holds the row above and the longest string, with as much again to spare.
        job.ring = 1 << int(job.width + 2 * MAX_CODES).bit_length()
        rings: cython.float[::1] = memoryview(bytearray(2 * 4 * job.ring * cython.sizeof(cython.float))).cast("f")
        job.source, job.errors = address(rings[0]), address(rings[4 * job.ring])
        job.weights, job.points, job.feedback = address(weights[0, 0]), address(points[0, 0]), address(feedback[0])
        job.pixels, converted = address(pixels[0, 0]), 0

    # Each pixel adds at most one code to the roots and the two control codes.
    codes: Py_ssize_t = min(cast(Py_ssize_t, MAX_CODES), count + MAX_COLORS + 2)
    children: short[::1] = memoryview(bytearray(codes * MAX_COLORS * cython.sizeof(short))).cast("h")
    stack: uchar[::1] = bytearray((MAX_CODES + 2) * cython.sizeof(Level))
    levels = cast(cython.pointer[Level], address(stack[0]))
    dictionary = cython.declare(Dictionary)
    memset(address(dictionary), 0, cython.sizeof(Dictionary))
    dictionary.child, dictionary.roots, dictionary.size = address(children[0]), roots, roots + 2
    clear_code: cython.int = roots
    end_code: cython.int = roots + 1
    stream = cython.declare(Stream)
    stream.out, stream.size, stream.pending, stream.filled = address(out[0]), 0, 0, 0
    previous: cython.int = -1
    start: Py_ssize_t = 0
    # Pixels and bytes done when the dictionary was last cleared, and when it was last judged.
    born: Py_ssize_t = 0
    born_size: Py_ssize_t = 0
    judged: Py_ssize_t = 0
    judged_size: Py_ssize_t = 0
    with cython.nogil:
        _reset(address(dictionary), bits)
        _emit(address(stream), clear_code, dictionary.width)
        while start < job.count:
            while converted < min(job.count, start + MAX_CODES):
                size: cython.int = min(job.count - converted, cast(Py_ssize_t, BLOCK))
                planes = job.source + (converted & (job.ring - 1))
                convert_block(color_space, job.pixels + converted, size, planes, job.ring)
                converted += size
            best = _choose(address(job), address(dictionary), start, previous, levels)
            _show(address(job), address(dictionary), start, address(best), levels.error)
            if previous >= 0 and dictionary.size < MAX_CODES:
                dictionary.size += 1
            _emit(address(stream), best.code, dictionary.width)
            if dictionary.size == 1 << dictionary.width and dictionary.width < MAX_CODE_BITS:
                dictionary.width += 1
            previous, start = best.code, start + best.option
            if dictionary.size < MAX_CODES:
                judged, judged_size = start, stream.size
            elif stream.size - judged_size >= REVIEW_BYTES:
                # A full dictionary stays for as long as it beats its own average, learning included.
                if (start - judged) * (stream.size - born_size) < (start - born) * (stream.size - judged_size):
                    _emit(address(stream), clear_code, dictionary.width)
                    _reset(address(dictionary), bits)
                    previous, born, born_size = -1, start, stream.size
                judged, judged_size = start, stream.size
        _emit(address(stream), end_code, dictionary.width)
        _emit(address(stream), 0, 7)  # flush the last byte
    return stream.size
