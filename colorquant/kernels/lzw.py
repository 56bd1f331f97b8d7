"""GIF's LZW, choosing among the dictionary's strings where pixels leave a choice."""

import cython
from cython import Py_ssize_t, address, cast, short, uchar, uint
from cython.cimports.colorquant.kernels.shared import BLOCK, Centers, Space, convert_block, nearest
from cython.cimports.libc.string import memset

Dictionary = cython.struct(
    child=cython.p_short,  # by code and symbol
    first=short[4096],  # the same children as lists, for pixels that may take any of them
    sibling=short[4096],
    parent=short[4096],
    symbol=uchar[4096],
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
    weights=cython.p_const_uchar,
    count=Py_ssize_t,
    width=Py_ssize_t,
    keep=cython.int,
    clear=cython.int,
    points=cython.p_const_float,
    source=cython.p_float,  # rings of four planes: coordinates ahead, errors behind
    errors=cython.p_float,
    ring=Py_ssize_t,
    price=cython.float,
    feedback=cython.p_const_float,
    table=cython.pointer[Centers],
    guess=uchar,
)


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
def _link(words: cython.pointer[Dictionary], parent: cython.int, symbol: cython.int) -> cython.bint:
    """Enter the next code. A string that is there already still uses up a code, but is not entered."""
    code: cython.int = words.size
    if parent < 0 or code == 4096:
        return False
    words.parent[code], words.symbol[code], words.first[code] = parent, symbol, 0
    if words.child[parent << 8 | symbol]:
        return False
    words.sibling[code] = words.first[parent]
    words.child[parent << 8 | symbol] = words.first[parent] = code
    return True


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _reset(words: cython.pointer[Dictionary], bits: cython.int) -> cython.void:
    code: cython.int
    for code in range(words.roots + 2, words.size):
        words.child[words.parent[code] << 8 | words.symbol[code]] = 0
    memset(words.first, 0, 2 * words.roots)
    words.size, words.width = words.roots + 2, bits + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _aim(
    job: cython.pointer[Job], at: Py_ssize_t, settled: Py_ssize_t, error: cython.p_float, out: cython.p_float
) -> cython.void:
    """A pixel's color plus the errors on its left and, as far as they are settled, above it."""
    above: Py_ssize_t = at - job.width
    c: cython.int
    for c in range(4):
        push: cython.float = job.errors[c * job.ring + (above & (job.ring - 1))] if 0 <= above < settled else 0
        out[c] = job.source[c * job.ring + (at & (job.ring - 1))] + job.feedback[c] * (push + error[c])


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
def _extend(
    job: cython.pointer[Job],
    start: Py_ssize_t,
    at: Py_ssize_t,
    symbol: cython.int,
    level: cython.pointer[Level],
) -> cython.bint:
    """Work out the next level for a string that goes on with `symbol`. False if it may not."""
    aim = cython.declare(cython.float[4])
    weight: cython.float = job.weights[at]
    shown: cython.int = job.before[at] if symbol == job.keep else symbol
    level[1].gain = level.gain + job.price
    if weight == 0:
        memset(level[1].error, 0, 16)
        return shown == job.wanted[at]
    _aim(job, at, start, level.error, aim)
    usual = _miss(job, aim, job.wanted[at], level[1].error)
    level[1].gain -= weight * weight * (_miss(job, aim, shown, level[1].error) - usual)
    return shown != job.clear and level[1].gain >= level.gain - 3 * job.price


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _explore(
    job: cython.pointer[Job],
    words: cython.pointer[Dictionary],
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
        if at < job.count and job.weights[at]:
            if level.gain > best.gain - 12 * job.price:
                code = words.first[level.code] if level.option < 0 else words.sibling[level.option]
            level.option = code
        elif at < job.count:
            while not code and level.option < 1:
                level.option += 1
                if level.option == 0 and job.keep >= 0 and job.before[at] == job.wanted[at]:
                    code = words.child[level.code << 8 | job.keep]
                elif level.option == 1 and job.wanted[at] != job.keep:
                    code = words.child[level.code << 8 | job.wanted[at]]
        if not code:
            depth -= 1
        elif _extend(job, start, at, words.symbol[code], level):
            depth += 1
            level[1].code, level[1].option = code, -1


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _choose(
    job: cython.pointer[Job],
    words: cython.pointer[Dictionary],
    start: Py_ssize_t,
    previous: cython.int,
    levels: cython.pointer[Level],
) -> Level:
    """Find the best string at `start`, and enter the code that its first symbol completes."""
    roots = cython.declare(cython.int[8])
    aim = cython.declare(cython.float[4])
    wanted: cython.int = job.wanted[start]
    choices: cython.int = 0
    i: cython.int
    if job.keep >= 0:
        roots[0], choices = job.keep, 1
    if wanted != job.keep:
        roots[choices], choices = wanted, choices + 1
    if job.weights[start]:
        _aim(job, start, start, levels.error, aim)
        job.guess = nearest(job.table, address(job.guess), aim[0], aim[1], aim[2], aim[3])
        for i in range(min(6, job.table.count)):
            roots[choices] = job.table.entry[job.table.near_id[job.guess][i]]
            choices += roots[choices] != job.keep and roots[choices] != wanted

    best = cython.declare(Level)
    best.code, best.option, best.gain = wanted, 1, -1e30
    first: cython.int = wanted
    for i in range(choices):
        if _extend(job, start, start, roots[i], levels):
            # The code that this choice completes can already be part of the string.
            linked = _link(words, previous, roots[i])
            levels[1].code, gain = roots[i], best.gain
            _explore(job, words, start, levels, address(best))
            first = roots[i] if best.gain > gain else first
            if linked:
                words.child[previous << 8 | roots[i]], words.first[previous] = 0, words.sibling[words.size]
    _link(words, previous, first)
    return best


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _show(
    job: cython.pointer[Job],
    words: cython.pointer[Dictionary],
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
        symbol: cython.int = words.symbol[code] if i else code
        job.wanted[start + i], code = job.before[start + i] if symbol == job.keep else symbol, words.parent[code]
    if not job.table:
        return
    for at in range(start, start + chosen.option):
        memset(aim, 0, 16)
        if job.weights[at]:
            _aim(job, at, at, error, aim)
            _miss(job, aim, job.wanted[at], aim)
        for c in range(4):
            job.errors[c * job.ring + (at & (job.ring - 1))] = error[c] = aim[c]


def encode(
    wanted: uchar[:, ::1],
    before: cython.const[uchar][:, ::1],
    keep: cython.int,
    bits: cython.int,
    weights: cython.const[uchar][:, ::1],
    leeway: tuple,
    out: uchar[::1],
):
    pixels: cython.const[uint][:, ::1]
    space: cython.const[cython.float][::1]
    finder: cython.const[cython.float][:, ::1]
    points: cython.const[cython.float][:, ::1]
    feedback: cython.const[cython.float][::1]
    job = cython.declare(Job)
    memset(address(job), 0, cython.sizeof(Job))
    job.wanted, job.before, job.weights = address(wanted[0, 0]), address(before[0, 0]), address(weights[0, 0])
    job.count, job.width, job.keep, job.price = wanted.shape[0] * wanted.shape[1], wanted.shape[1], keep, 1
    job.ring = 1 << int(wanted.shape[1] + 8192).bit_length()
    rings: cython.float[::1] = memoryview(bytearray(32 * job.ring if leeway else 4)).cast("f")
    converted: Py_ssize_t = job.count
    if leeway:
        pixels, space, finder, points, job.clear, job.price, feedback = leeway
        job.source, job.errors = address(rings[0]), address(rings[4 * job.ring])
        job.points, job.feedback = address(points[0, 0]), address(feedback[0])
        job.table, converted = cast(cython.pointer[Centers], address(finder[0, 0])), 0
    children: short[::1] = memoryview(bytearray(2 * 256 * min(4096, job.count + 258))).cast("h")
    stack: uchar[::1] = bytearray(4098 * cython.sizeof(Level))
    levels = cast(cython.pointer[Level], address(stack[0]))
    words = cython.declare(Dictionary)
    memset(address(words), 0, cython.sizeof(Dictionary))
    words.child, words.roots = address(children[0]), 256 >> (8 - bits & 7)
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
        _reset(address(words), bits)
        _emit(address(stream), words.roots, words.width)
        while start < job.count:
            while converted < min(job.count, start + 4096):
                size: cython.int = min(job.count - converted, cast(Py_ssize_t, BLOCK))
                block = address(pixels[0, 0]) + converted
                convert_block(
                    cast(cython.pointer[Space], address(space[0])),
                    block,
                    size,
                    job.source + (converted & (job.ring - 1)),
                    job.ring,
                )
                converted += size
            best = _choose(address(job), address(words), start, previous, levels)
            _show(address(job), address(words), start, address(best), levels.error)
            if previous >= 0 and words.size < 4096:
                words.size += 1
            _emit(address(stream), best.code, words.width)
            if words.size == 1 << words.width and words.width < 12:
                words.width += 1
            previous, start = best.code, start + best.option
            if words.size < 4096:
                judged, judged_size = start, stream.size
            elif stream.size - judged_size >= 256:
                # A full dictionary stays for as long as it beats its own average, learning included.
                if (start - judged) * (stream.size - born_size) < (start - born) * (stream.size - judged_size):
                    _emit(address(stream), words.roots, words.width)
                    _reset(address(words), bits)
                    previous, born, born_size = -1, start, stream.size
                judged, judged_size = start, stream.size
        _emit(address(stream), words.roots + 1, words.width)
        _emit(address(stream), 0, 7)
    return stream.size
