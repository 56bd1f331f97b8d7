"""Huffman coding: of deflate's blocks (RFC 1951), and of JPEG's scans (ITU-T T.81, annex C)."""

import cython
from cython import Py_ssize_t, address, cast, uchar, uint, ulonglong
from cython.cimports.colorquant.kernels.checks import require
from cython.cimports.colorquant.kernels.constants import (
    ALL_CODES,
    DISTANCE_CODES,
    DYNAMIC_BLOCK,
    END_OF_BLOCK,
    FEW_ZEROS,
    FIXED_BLOCK,
    HEADER_CODES,
    JPEG_SYMBOLS,
    JPEG_TABLES,
    LITERAL_CODES,
    MANY_ZEROS,
    REPEAT_LAST,
)
from cython.cimports.colorquant.kernels.shared import distance_extra_bits, fixed_length, length_extra_bits, length_order
from cython.cimports.libc.string import memcpy, memset

# `at` counts bits. Without `data` it only counts.
Writer = cython.struct(data=cython.p_uchar, at=Py_ssize_t, waiting=ulonglong)
WriterP = cython.typedef(cython.pointer[Writer])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _put(writer: WriterP, value: ulonglong, count: cython.int) -> cython.void:
    """Up to 56 bits. It writes 8 bytes, of which the next call writes the unfinished ones again."""
    if writer.data:
        word: ulonglong = writer.waiting | value << (writer.at & 7)
        memcpy(writer.data + (writer.at >> 3), address(word), 8)
        writer.waiting = word >> (((writer.at & 7) + count) // 8 * 8)
    writer.at += count


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _by_count(counts: cython.p_int, size: cython.int, order: cython.p_int) -> cython.int:
    """Shell-sort the symbols that occur, rarest first, and return how many. A complete code needs at least two."""
    used: cython.int = 0
    i: cython.int
    shift: cython.int = 0  # a count shares a key with its symbol, so those of a huge picture are scaled down
    for i in range(size):
        while counts[i] >> shift > 0x3FFFFF:
            shift += 1
    for i in range(size):
        order[used] = max(counts[i] >> shift, 1) << 9 | i
        used += counts[i] > 0
    for i in range(2):
        if used < 2 and not counts[i]:
            order[used] = i
            used += 1
    gap: cython.int = 40
    while gap:
        for i in range(gap, used):
            key, place = order[i], i
            while place >= gap and order[place - gap] > key:
                order[place] = order[place - gap]
                place -= gap
            order[place] = key
        gap //= 3
    return used


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _code_lengths(counts: cython.p_int, size: cython.int, most: cython.int, lengths: cython.p_uchar) -> cython.void:
    """Huffman's algorithm with two queues. Codes over `most` bits are shortened at the expense of the next rarest."""
    order = cython.declare(cython.int[LITERAL_CODES])
    weights = cython.declare(cython.int[LITERAL_CODES])  # of the inner nodes; and then their depths
    parents = cython.declare(cython.int[LITERAL_CODES])
    leaves = cython.declare(cython.int[17])  # of each length
    used: cython.int = _by_count(counts, size, order)
    leaf: cython.int = 0
    inner: cython.int = 0
    node: cython.int
    for node in range(used - 1):
        weights[node] = 0
        for _ in range(2):
            if leaf < used and (inner == node or order[leaf] >> 9 <= weights[inner]):
                weights[node] += order[leaf] >> 9
                leaf += 1
            else:
                weights[node] += weights[inner]
                parents[inner] = node
                inner += 1
    # From the root down, each inner node turns one leaf into two that are a bit longer.
    memset(leaves, 0, cython.sizeof(leaves))
    leaves[1], weights[used - 2] = 2, 0
    length: cython.int
    for node in range(used - 3, -1, -1):
        weights[node] = weights[parents[node]] + 1
        length = min(weights[node], most - 1)
        while not leaves[length]:
            length -= 1
        leaves[length] -= 1
        leaves[length + 1] += 2
    memset(lengths, 0, size)
    length = most
    for leaf in range(used):
        while not leaves[length]:
            length -= 1
        leaves[length] -= 1
        lengths[order[leaf] & 511] = length


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _codes(lengths: cython.p_uchar, size: cython.int, codes: cython.p_uint) -> cython.void:
    """The canonical codes (section 3.2.2), bit-reversed, as they lie in the stream."""
    following = cython.declare(uint[17])
    i: cython.int
    memset(following, 0, cython.sizeof(following))
    for i in range(size):
        following[lengths[i] + 1] += 2
    following[1] = 0
    for i in range(2, 16):
        following[i] += 2 * following[i - 1]
    for i in range(size):
        code: uint = following[lengths[i]]
        following[lengths[i]] += 1
        code = (code & 0x5555) << 1 | code >> 1 & 0x5555
        code = (code & 0x3333) << 2 | code >> 2 & 0x3333
        code = (code & 0x0F0F) << 4 | code >> 4 & 0x0F0F
        codes[i] = ((code & 255) << 8 | code >> 8) >> (16 - lengths[i])


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _put_lengths(writer: WriterP, lengths: cython.p_uchar) -> cython.void:
    """The header of a dynamic block (section 3.2.7)."""
    listed = cython.declare(uchar[ALL_CODES])
    runs = cython.declare(cython.int[ALL_CODES])  # a symbol, and above it the value of its extra bits
    counts = cython.declare(cython.int[HEADER_CODES])
    widths = cython.declare(uchar[HEADER_CODES])
    codes = cython.declare(uint[HEADER_CODES])
    literals: cython.int = LITERAL_CODES
    distances: cython.int = DISTANCE_CODES
    while not lengths[literals - 1]:
        literals -= 1
    while not lengths[LITERAL_CODES + distances - 1]:
        distances -= 1
    memcpy(listed, lengths, literals)
    memcpy(listed + literals, lengths + LITERAL_CODES, distances)
    memset(counts, 0, cython.sizeof(counts))
    count: cython.int = 0
    i: cython.int = 0
    while i < literals + distances:
        run: cython.int = 1
        while run < (6 if listed[i] else 138) and i + run < literals + distances and listed[i + run] == listed[i]:
            run += 1
        if run >= 3 and not listed[i]:
            runs[count] = MANY_ZEROS | (run - 11) << 8 if run >= 11 else FEW_ZEROS | (run - 3) << 8
        elif run >= 3 and i and listed[i - 1] == listed[i]:
            runs[count] = REPEAT_LAST | (run - 3) << 8
        else:
            runs[count], run = listed[i], 1
        counts[runs[count] & 255] += 1
        count, i = count + 1, i + run
    _code_lengths(counts, HEADER_CODES, 7, widths)
    _codes(widths, HEADER_CODES, codes)
    stated: cython.int = HEADER_CODES
    while not widths[length_order(stated - 1)]:
        stated -= 1
    _put(writer, literals - 257 | (distances - 1) << 5 | (stated - 4) << 10, 14)
    for i in range(stated):
        _put(writer, widths[length_order(i)], 3)
    for i in range(count):
        symbol: cython.int = runs[i] & 255
        extra: cython.int = 7 if symbol == MANY_ZEROS else 3 if symbol == FEW_ZEROS else 2 * (symbol == REPEAT_LAST)
        _put(writer, codes[symbol] | runs[i] >> 8 << widths[symbol], widths[symbol] + extra)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _even_out(counts: cython.p_int, evened: cython.p_int) -> cython.void:
    """Give runs of like counts their mean. Equal lengths of code take fewer bits in the header."""
    first: cython.int = 0
    i: cython.int
    memcpy(evened, counts, ALL_CODES * cython.sizeof(cython.int))
    while first < END_OF_BLOCK:
        last: cython.int = first + 1
        total: cython.int = counts[first]
        while last < END_OF_BLOCK and total:
            # Chance moves a count by up to about twice its square root.
            mean: cython.float = total / cast(cython.float, last - first)
            if (counts[last] - mean) * (counts[last] - mean) > 5 * mean or not (counts[last] or counts[last + 1]):
                break
            total += counts[last]
            last += 1
        if last - first < 4:
            first += 1
            continue
        for i in range(first, last):
            evened[i] = max((2 * total // (last - first) + 1) // 2, 1)
        first = last


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _choose_lengths(counts: cython.p_int, lengths: cython.p_uchar) -> cython.int:
    """The fixed codes, or the block's own if they pay for their header. Returns which kind of block that is."""
    evened = cython.declare(cython.int[ALL_CODES])
    own = cython.declare(uchar[ALL_CODES])
    counter = cython.declare(Writer)  # of the bits beyond those with fixed codes
    least: Py_ssize_t = 0
    i: cython.int
    for i in range(ALL_CODES):
        lengths[i] = fixed_length(i)
    _even_out(counts, evened)
    _code_lengths(counts + LITERAL_CODES, DISTANCE_CODES, 15, own + LITERAL_CODES)
    for attempt in range(2):
        _code_lengths(address(evened[0]) if attempt else counts, LITERAL_CODES, 15, own)
        counter.data, counter.at = cython.NULL, 0
        _put_lengths(address(counter), own)
        for i in range(ALL_CODES):
            counter.at += counts[i] * (own[i] - fixed_length(i))
        if counter.at < least:
            least = counter.at
            memcpy(lengths, own, ALL_CODES)
    return DYNAMIC_BLOCK if least else FIXED_BLOCK


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _put_block(stream: WriterP, tokens: cython.p_const_uint, left: Py_ssize_t, final: cython.bint) -> Py_ssize_t:
    """The first block of so many tokens. Returns how many it has."""
    counts = cython.declare(cython.int[ALL_CODES])
    lengths = cython.declare(uchar[ALL_CODES])
    codes = cython.declare(uint[ALL_CODES])
    count: Py_ssize_t = 0
    symbol: cython.int = 0
    memset(counts, 0, cython.sizeof(counts))
    while symbol != END_OF_BLOCK:
        symbol = tokens[count] & 511
        counts[symbol] += 1
        counts[LITERAL_CODES + (tokens[count] >> 9 & 31)] += symbol > END_OF_BLOCK
        count += 1
    kind: cython.int = _choose_lengths(counts, lengths)
    _put(stream, (final and count == left) | kind << 1, 3)
    if kind == DYNAMIC_BLOCK:
        _put_lengths(stream, lengths)
    _codes(lengths, LITERAL_CODES, codes)
    _codes(lengths + LITERAL_CODES, DISTANCE_CODES, codes + LITERAL_CODES)
    writer: Writer = stream[0]  # a copy, which the stores into its data are known not to reach
    for i in range(count):
        token: uint = tokens[i]
        symbol = token & 511
        value: ulonglong = codes[symbol] | (token >> 14 & 31) << lengths[symbol]
        bits: cython.int = lengths[symbol] + length_extra_bits(symbol - END_OF_BLOCK - 1)
        code: cython.int = token >> 9 & 31
        is_copy: cython.int = -cast(cython.int, symbol > END_OF_BLOCK)
        distance: ulonglong = (codes[LITERAL_CODES + code] | token >> 19 << lengths[LITERAL_CODES + code]) & is_copy
        value |= distance << bits
        _put(address(writer), value, bits + ((lengths[LITERAL_CODES + code] + distance_extra_bits(code)) & is_copy))
    stream[0] = writer
    return count


def write_deflate(tokens: cython.const[uint][::1], final: cython.bint, out: uchar[::1]):
    """Write `tokens` to `out`, and return the bytes that they take. Unless `final`, another stream can follow them.

    A token has a literal or length code in its low 9 bits, a distance code in the next 5, and then the extra bits of
    each, in 5 and in 13. Checks the codes, that the last ends a block, and that `out` has 5 bytes a token and 16 more.
    """
    count: Py_ssize_t = tokens.shape[0]
    require(0 < count < 1 << 24 and tokens[count - 1] == END_OF_BLOCK, "tokens must end a block, and be under 2**24")
    require(out.shape[0] >= 5 * count + 16, "out is too short")
    valid: cython.bint = True
    for i in range(count):
        valid &= (tokens[i] & 511 < 286) & (tokens[i] >> 9 & 31 < 30)
    require(valid, "a token has an unknown code")
    writer = cython.declare(Writer)
    writer.data, writer.at, writer.waiting = address(out[0]), 0, 0
    done: Py_ssize_t = 0
    with cython.nogil:
        while done < count:
            done += _put_block(address(writer), address(tokens[done]), count - done, final)
        if not final:  # an empty stored block, which ends on a byte
            _put(address(writer), 0, 3 + (-(writer.at + 3) & 7))
            _put(address(writer), cast(ulonglong, 0xFFFF) << 16, 32)
    return (writer.at + 7) >> 3


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _jpeg_table(counts: cython.p_int, codes: cython.p_uint, lengths: cython.p_uchar, out: cython.p_uchar) -> cython.int:
    """Make codes for 256 symbols, and write how many have each length, then the symbols. Returns their number."""
    weights = cython.declare(cython.int[257])
    widths = cython.declare(uchar[257])
    code: uint = 0
    listed: cython.int = 0
    symbol: cython.int
    length: cython.int
    # A rare symbol that never occurs keeps the code incomplete, so that none is all ones, which is forbidden.
    for symbol in range(257):
        weights[symbol] = 1 if symbol == 256 else 2 * counts[symbol]
    _code_lengths(weights, 257, 16, widths)
    for length in range(1, 17):
        before: cython.int = listed
        for symbol in range(256):
            if counts[symbol] and widths[symbol] == length:
                codes[symbol], lengths[symbol], out[16 + listed] = code, length, symbol
                code, listed = code + 1, listed + 1
        out[length - 1], code = listed - before, 2 * code
    return listed


def write_jpeg(tokens: cython.const[uint][::1], table_class: uchar, out: uchar[::1]):
    """Write to `out` the tables for a scan's `tokens`, and then its bytes. Returns where each of the two ends.

    A token has a symbol in its low 8 bits, and above them the number of its table: 0, 1, or 2 for no code. Then come
    its extra bits, in 16, and how many there are, in 4. Checks that `out` has 8 bytes a token and 600 more.
    """
    require(tokens.shape[0] < 1 << 30, "there are too many tokens")
    require(out.shape[0] >= 8 * tokens.shape[0] + 600, "out is too short")
    counts = cython.declare(cython.int[JPEG_SYMBOLS])
    codes = cython.declare(uint[JPEG_SYMBOLS])
    lengths = cython.declare(uchar[JPEG_SYMBOLS])
    data: cython.p_uchar = address(out[0])
    at: cython.p_uchar = data
    waiting: ulonglong = 0
    bits: cython.int = 0
    table: cython.int
    with cython.nogil:
        memset(counts, 0, cython.sizeof(counts))
        memset(codes, 0, cython.sizeof(codes))
        memset(lengths, 0, cython.sizeof(lengths))
        for i in range(tokens.shape[0]):
            counts[tokens[i] & 1023] += 1
        for table in range(JPEG_TABLES):
            at[0] = table_class | table
            listed = _jpeg_table(counts + 256 * table, codes + 256 * table, lengths + 256 * table, at + 1)
            at += 17 + listed if listed else 0
        tables_end = at
        for i in range(tokens.shape[0] + 1):
            token: uint = tokens[i] if i < tokens.shape[0] else 0x3FFFFFF | 7 << 26  # ones fill the last byte
            extra: cython.int = token >> 26 & 15
            length: cython.int = lengths[token & 1023] + extra
            waiting = waiting << length | codes[token & 1023] << extra | token >> 10 & (1 << extra) - 1
            bits += length
            if bits >= 32 or i == tokens.shape[0]:
                while bits >= 8:
                    bits -= 8
                    at[0], at[1] = cast(uchar, waiting >> bits), 0
                    at += 1 + (at[0] == 255)  # a zero follows what would look like a marker
    return tables_end - data, at - data
