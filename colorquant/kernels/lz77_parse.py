"""Parse rows of pixels into deflate's literals and copies, by what each would cost (RFC 1951).

An optimal parser looks for copies at every byte. Most bytes of a picture lie inside a copy that is cheaper than any
other way to them, so this one looks only at the rest, its nodes, and then finds the cheapest path through those. The
constants and structs are in lz77_parse_state.pxd, and `huffman` writes the tokens out.
"""

import cython
from cython import address, cast, uchar, uint, ulonglong, ushort
from cython.cimports.colorquant.kernels.checks import require
from cython.cimports.colorquant.kernels.constants import ALL_CODES, DISTANCE_CODES, END_OF_BLOCK, LITERAL_CODES, WINDOW
from cython.cimports.colorquant.kernels.lz77_parse_state import (
    BIT,
    CATCH_UP,
    CHAINS,
    COPIES_A_NODE,
    HEADER_BITS,
    LONGEST,
    LOOKAHEAD,
    MOST_TABLE_BITS,
    PADDING,
    PENDING,
    SHORTEST,
    STRETCH,
    SYMBOL_BITS,
    UNREACHED,
    Copy,
    Node,
    Parser,
)
from cython.cimports.colorquant.kernels.shared import bits_float, distance_extra_bits, float_bits, length_extra_bits
from cython.cimports.libc.string import memcpy, memset

ParserP = cython.typedef(cython.pointer[Parser])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _word(data: cython.p_const_uchar) -> ulonglong:
    word: ulonglong = 0
    memcpy(address(word), data, 8)
    return word


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _equal_bytes(here: cython.p_const_uchar, distance: cython.int, most: cython.int) -> cython.int:
    length: cython.int = 0
    ones: ulonglong = 0x0101010101010101
    differing: ulonglong = _word(here) ^ _word(here - distance)
    while not differing and length < most:
        length += 8
        differing = _word(here + length) ^ _word(here + length - distance)
    # The bytes under the lowest bit that differs, each as a 1, added up by the multiplication.
    return min(length + cast(cython.int, ((~differing & (differing - 1)) >> 7 & ones) * ones >> 56), most)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _distance_code(distance: cython.int) -> cython.int:
    """Twice its exponent, plus its second bit. A float has those side by side, with 127 added to the exponent."""
    return distance - 1 if distance < 3 else (float_bits(cast(cython.float, distance - 1)) >> 22) - 2 * 127


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _log2(value: cython.float) -> cython.float:
    """Within 0.01, and without libm, so that it is the same everywhere."""
    bits: cython.int = float_bits(value)
    fraction: cython.float = bits_float(bits & 0x7FFFFF | 0x3F800000) - 1
    return (bits >> 23) - 127 + fraction + cast(cython.float, 0.346) * fraction * (1 - fraction)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _link(parser: ParserP, last: cython.int) -> cython.void:
    """Add the positions up to `last` to the chains."""
    data, heads, links, bits = parser.data, parser.heads, parser.links, parser.table_bits
    multiplier: ulonglong = 0x1E3779B97F4A7C15  # Fibonacci hashing's, without the sign bit
    keys = cython.declare(ulonglong[CHAINS])
    at: cython.int = parser.linked
    chain: cython.int
    while at < last:
        word: ulonglong = _word(data + at)
        mixed: ulonglong = word + 126705 * _word(data + at + 8) + 253409 * _word(data + at + 16)
        keys[0], keys[1], keys[2], keys[3] = word << 40, word << 32, word, mixed ^ mixed >> 32
        for chain in range(CHAINS):
            head = heads + CHAINS * (keys[chain] * multiplier >> (64 - bits)) + chain
            links[chain << bits | at & (1 << bits) - 1] = min(at + WINDOW + 1 - head[0], cast(cython.int, WINDOW + 1))
            head[0] = at + WINDOW + 1
        at += 1
    parser.linked = at


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _find_copies(parser: ParserP, at: cython.int, copies: cython.pointer[Copy]) -> cython.int:
    """Ever longer copies that start at a position, each as near as it can be. Returns how many.

    A longer one must have the string that ends just past the longest so far, so that string's chain is followed.
    """
    here = parser.data + at
    most: cython.int = min(parser.size - at, cast(cython.int, LONGEST))
    reach: cython.int = min(at, cast(cython.int, WINDOW))
    mask: cython.int = (1 << parser.table_bits) - 1
    longest: cython.int = SHORTEST - 1
    count: cython.int = 0
    distance: cython.int
    length: cython.int
    first: ulonglong = _word(here)
    while longest < most:
        chain: cython.int = (longest >= 3) + (longest >= 7) + (longest >= 23)
        links = parser.links + (chain << parser.table_bits)
        start: cython.int = at + longest + 1 - (24 if chain == 3 else 8 if chain == 2 else 3 + chain)
        tries: cython.int = parser.depth
        needed: ulonglong = ~cast(ulonglong, 0) >> 8 * max(7 - longest, 0)  # of the first eight bytes
        distance, length = links[start & mask], 0
        while distance <= reach and tries:
            tries -= 1
            if not (_word(here - distance) ^ first) & needed:
                length = _equal_bytes(here, distance, most)
                if length > longest:
                    break
            distance += links[(start - distance) & mask]
        if length <= longest:
            break
        count = min(count, COPIES_A_NODE - 2)  # once the list is full, the last gives way
        copies[count].length, copies[count].distance = length, distance
        longest, count = length, count + 1
    if parser.stride <= reach and longest >= SHORTEST:  # the row above, which a chain may be too crowded to reach
        length = _equal_bytes(here, parser.stride, most)
        if length > longest:
            copies[count].length, copies[count].distance = length, parser.stride
            count += 1
    return count


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _distance_cost(parser: ParserP, distance: cython.int) -> cython.int:
    return parser.symbol_costs[LITERAL_CODES + _distance_code(distance)]


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_nodes(parser: ParserP, at: cython.int) -> cython.int:
    """The nodes of a stretch, and their copies. Returns how many there are before the one that ends it.

    A position is a node if a token ends there, at a lower cost than the farthest position that any has reached.
    """
    pending = parser.pending
    count: cython.int = 0
    listed: cython.int = 0
    farthest: cython.int = at
    cost: cython.int = 0
    i: cython.int
    for i in range(PENDING):
        pending[i] = UNREACHED
    while count < STRETCH and at < parser.size:
        if at + LONGEST >= parser.linked:
            _link(parser, min(at + LOOKAHEAD, parser.size))
        parser.nodes[count].at, parser.nodes[count].copies = at, listed
        count += 1
        found: cython.int = _find_copies(parser, at, parser.copies + listed)
        end: cython.int = at + 1
        total: cython.int = min(pending[end & (PENDING - 1)], cost + parser.symbol_costs[parser.data[at]])
        pending[end & (PENDING - 1)] = total
        for i in range(listed, listed + found):
            copy = parser.copies[i]
            end = at + copy.length
            total = cost + parser.length_costs[copy.length] + _distance_cost(parser, copy.distance)
            total = min(pending[end & (PENDING - 1)], total)
            pending[end & (PENDING - 1)] = total
        # The next copy may have to start in this one's last bytes to be long enough. A bit off makes those nodes.
        if found:
            for i in range(max(end - SHORTEST + 1, at + SHORTEST), end):
                pending[i & (PENDING - 1)] = min(pending[i & (PENDING - 1)], total - BIT)
        listed += found
        farthest = max(farthest, end)
        # Next is the first position whose cost, with that of catching up, is under the farthest's. A copy of the
        # greatest length is passed over whole, since starting it later would only make a node of each byte of a run.
        to_beat: cython.int = 0 if farthest - at == LONGEST else pending[farthest & (PENDING - 1)] + parser.margin
        cost = UNREACHED
        while cost + CATCH_UP * min(farthest - at, 32) >= to_beat and at < farthest:
            at += 1
            cost = pending[at & (PENDING - 1)]
            pending[at & (PENDING - 1)] = UNREACHED
    parser.nodes[count].at, parser.nodes[count].copies, parser.nodes[count].cost = farthest, listed, 0
    parser.nodes[count + 1].at = farthest + LONGEST + 1  # out of any copy's reach
    return count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_path(parser: ParserP, count: cython.int) -> cython.void:
    """The cheapest token from each node, last node first. A copy may stop at any node that it passes."""
    number: cython.int
    i: cython.int
    for number in range(count - 1, -1, -1):
        node = parser.nodes + number
        at: cython.int = node.at
        best: cython.longlong = cast(cython.longlong, UNREACHED) << 32
        if node[1].at == at + 1:
            best = min(best, cast(cython.longlong, node[1].cost + parser.symbol_costs[parser.data[at]]) << 32 | 1 << 16)
        steps: cython.int = 1 + (node[1].at < at + SHORTEST)
        steps += node[steps].at < at + SHORTEST
        for i in range(node.copies, node[1].copies):
            copy = parser.copies[i]
            cost: cython.int = _distance_cost(parser, copy.distance)
            while node[steps].at <= at + copy.length:
                total: cython.longlong = cost + parser.length_costs[node[steps].at - at] + node[steps].cost
                best = min(best, total << 32 | steps << 16 | copy.distance)
                steps += 1
        node.cost, node.steps, node.distance = best >> 32, best >> 16 & 0xFFFF, best & 0xFFFF


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _follow_path(parser: ParserP, count: cython.int, tokens: cython.p_uint, counts: cython.p_int) -> cython.int:
    """Write the tokens, and count their symbols. Returns how many there are."""
    node = cast(cython.pointer[Node], parser.nodes)
    written: cython.int = 0
    memset(counts, 0, ALL_CODES * cython.sizeof(cython.int))
    while node != parser.nodes + count:
        token: uint = parser.data[node.at]
        if node.distance:
            length: cython.int = node[node.steps].at - node.at
            length_code: cython.int = parser.length_codes[length]
            code: cython.int = _distance_code(node.distance)
            counts[LITERAL_CODES + code] += 1
            token = END_OF_BLOCK + 1 + length_code | code << 9
            token |= ((length - SHORTEST) & (1 << length_extra_bits(length_code)) - 1) << 14
            token |= cast(uint, (node.distance - 1) & (1 << distance_extra_bits(code)) - 1) << 19
        counts[token & 511] += 1
        tokens[written] = token
        written += 1
        node += node.steps
    return written


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _price(counts: cython.p_int, costs: cython.p_int) -> cython.longlong:
    """Set the cost of each symbol from how often it occurs. Returns about what a block of them would cost."""
    whole: cython.longlong = HEADER_BITS * BIT
    alphabet: cython.int
    symbol: cython.int
    for alphabet in range(2):
        first: cython.int = LITERAL_CODES * alphabet
        last: cython.int = ALL_CODES if alphabet else LITERAL_CODES
        total: cython.int = 0
        commonest: cython.int = first
        for symbol in range(first, last):
            total += counts[symbol]
            commonest = symbol if counts[symbol] > counts[commonest] else commonest
        rarest: cython.float = _log2(max(total, 1))
        for symbol in range(first, last):
            bits: cython.float = rarest - _log2(counts[symbol]) if counts[symbol] else max(rarest + 2, 6)
            shortest: cython.int = BIT if symbol == commonest else 2 * BIT  # only one code can be a single bit
            costs[symbol] = max(cast(cython.int, bits * BIT + cast(cython.float, 0.5)), shortest)
        for symbol in range(first, last):
            whole += cast(cython.longlong, counts[symbol]) * costs[symbol] + (counts[symbol] > 0) * SYMBOL_BITS * BIT
    return whole


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _set_costs(parser: ParserP, counts: cython.p_int) -> cython.longlong:
    """As `_price`, and with the extra bits of lengths and distances."""
    whole = _price(counts, parser.symbol_costs)
    i: cython.int
    for i in range(SHORTEST, LONGEST + 1):
        code: cython.int = parser.length_codes[i]
        parser.length_costs[i] = parser.symbol_costs[END_OF_BLOCK + 1 + code] + BIT * length_extra_bits(code)
    for i in range(DISTANCE_CODES):
        parser.symbol_costs[LITERAL_CODES + i] += BIT * distance_extra_bits(i)
    return whole


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _list_length_codes(parser: ParserP) -> cython.void:
    i: cython.int
    for i in range(SHORTEST, LONGEST + 1):
        # As in `_distance_code`, but with four codes to each power of two.
        code: cython.int = i - 3 if i < 11 else (float_bits(cast(cython.float, i - 3)) >> 21) - 4 * (127 + 1)
        parser.length_codes[i] = code + (i == LONGEST)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _guess_costs(parser: ParserP, start: cython.int) -> cython.void:
    """To start from: the literals are the bytes that differ from the one before, and short copies are the commonest."""
    counts = cython.declare(cython.int[ALL_CODES])
    total: cython.int = 0
    i: cython.int
    memset(counts, 0, cython.sizeof(counts))
    for i in range(start + 1, min(parser.size, start + 4 * STRETCH)):
        differs: cython.int = parser.data[i] != parser.data[i - 1]
        counts[parser.data[i]] += differs
        total += differs
    for i in range(END_OF_BLOCK + 1, ALL_CODES):
        counts[i] = 1 + total // (4 * (i - END_OF_BLOCK + 1)) if i < LITERAL_CODES else 1
    _set_costs(parser, counts)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _parse(parser: ParserP, at: cython.int, passes: cython.int, tokens: cython.p_uint) -> cython.int:
    """Each stretch joins the block before it, or starts a new one if codes of its own would pay."""
    block = cython.declare(cython.int[ALL_CODES])
    own = cython.declare(cython.int[ALL_CODES])
    joined = cython.declare(cython.int[ALL_CODES])
    own_costs = cython.declare(cython.int[ALL_CODES])
    block_cost: cython.longlong = 0
    written: cython.int = 0
    added: cython.int = 0
    i: cython.int
    memset(block, 0, cython.sizeof(block))
    _list_length_codes(parser)
    _guess_costs(parser, at)
    while at < parser.size:
        count: cython.int = _find_nodes(parser, at)
        left: cython.int = passes if written else passes + 1
        while left:
            left -= 1
            _find_path(parser, count)
            added = _follow_path(parser, count, tokens + written, own)
            for i in range(ALL_CODES):
                joined[i] = block[i] + own[i]
            joined_cost = _set_costs(parser, joined)
            if block_cost and block_cost + _price(own, own_costs) < joined_cost:
                tokens[written], block_cost, left = END_OF_BLOCK, 0, passes
                written += 1
                memset(block, 0, cython.sizeof(block))
                _set_costs(parser, own)
        memcpy(block, joined, cython.sizeof(block))
        block_cost, written, at = joined_cost, written + added, parser.nodes[count].at
    tokens[written] = END_OF_BLOCK
    return written + 1


def parse(
    data: cython.const[uchar][::1],
    start: cython.int,
    stride: cython.Py_ssize_t,
    depth: cython.int,
    passes: cython.int,
    margin: cython.uchar,
    tokens: uint[::1],
):
    """Write the tokens of `data` from `start` on, and return how many there are. Copies may reach back before `start`.

    `stride` is the length of a row, `depth` how many earlier places to try for each copy, `passes` how often to find
    the path with the costs of the last, and `margin` the bits by which a node may seem too dear. Checks these, and
    that `tokens` has room for each byte and each block's end.
    """
    require(0 <= start < data.shape[0] < 1 << 24, "start must lie in data, which must be under 16 MB")
    require(stride > 0 and depth > 0 and passes > 0, "stride, depth and passes must be positive")
    size: cython.int = data.shape[0]
    require(tokens.shape[0] > size - start + size // STRETCH, "tokens is too short")
    bits: cython.int = 8
    while bits < MOST_TABLE_BITS and 1 << bits < 2 * size:
        bits += 1
    memory: uchar[::1] = bytearray(cython.sizeof(Parser))
    padded: uchar[::1] = bytearray(size + PADDING)
    heads: uchar[::1] = bytearray((CHAINS << bits) * cython.sizeof(cython.int))
    links: uchar[::1] = bytearray((CHAINS << bits) * cython.sizeof(ushort))
    parser = cast(ParserP, address(memory[0]))
    parser.data, parser.size, parser.table_bits = address(padded[0]), size, bits
    parser.stride, parser.depth, parser.margin = min(stride, WINDOW + 1), depth, BIT * margin
    parser.heads, parser.links = cast(cython.p_int, address(heads[0])), cast(cython.p_ushort, address(links[0]))
    with cython.nogil:
        memcpy(address(padded[0]), address(data[0]), size)
        count: cython.int = _parse(parser, start, passes, address(tokens[0]))
    return count
