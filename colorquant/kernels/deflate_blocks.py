"""Find where the blocks of a deflate stream lie, so that streams can be joined (RFC 1951)."""

import cython
from cython import Py_ssize_t, address, uchar, ushort
from cython.cimports.colorquant.kernels.checks import require
from cython.cimports.colorquant.kernels.constants import (
    ALL_CODES,
    DISTANCE_CODES,
    DYNAMIC_BLOCK,
    END_OF_BLOCK,
    FEW_ZEROS,
    FIXED_BLOCK,
    HEADER_CODES,
    HUFFMAN_ENTRIES,
    LITERAL_CODES,
    MANY_ZEROS,
    REPEAT_LAST,
    STORED_BLOCK,
)
from cython.cimports.colorquant.kernels.shared import distance_extra_bits, fixed_length, length_extra_bits, length_order
from cython.cimports.libc.string import memcpy, memset

# `at` and `end` count bits. Past the end it reads zeros, and a fault moves it there: one test catches both.
Reader = cython.struct(data=cython.p_const_uchar, at=Py_ssize_t, end=Py_ssize_t)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _fail(reader: cython.pointer[Reader]) -> cython.void:
    reader.at = reader.end + 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _peek(reader: cython.pointer[Reader], count: cython.int) -> cython.uint:
    word: cython.uint = 0
    if reader.at + 32 <= reader.end:
        memcpy(address(word), reader.data + (reader.at >> 3), 4)
    elif reader.at < reader.end:
        memcpy(address(word), reader.data + (reader.at >> 3), (reader.end >> 3) - (reader.at >> 3))
    return word >> (reader.at & 7) & (1 << count) - 1


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _take(reader: cython.pointer[Reader], count: cython.int) -> cython.int:
    value: cython.int = _peek(reader, count)
    reader.at += count
    return value


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _symbol(reader: cython.pointer[Reader], table: cython.p_ushort, bits: cython.int) -> cython.int:
    entry: cython.int = table[_peek(reader, bits)]
    if not entry:
        _fail(reader)
    reader.at += entry & 15
    return entry >> 4


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _build(lengths: cython.p_uchar, count: cython.int, table: cython.p_ushort) -> cython.int:
    """Fill a table from the next bits to a symbol and its length, or to 0. Returns how many bits index it."""
    longest: cython.int = 1
    code: cython.int = 0  # bit-reversed, as it lies in the stream
    length: cython.int
    symbol: cython.int
    for symbol in range(count):
        longest = max(longest, lengths[symbol])
    table[0] = 0
    for length in range(1, longest + 1):
        memcpy(table + (1 << length - 1), table, 1 << length)
        for symbol in range(count):
            if lengths[symbol] == length:
                table[code] = symbol << 4 | length
                bit: cython.int = 1 << length - 1
                while code & bit:
                    code, bit = code ^ bit, bit >> 1
                code |= bit
    return longest


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _read_lengths(
    reader: cython.pointer[Reader], count: cython.int, table: cython.p_ushort, lengths: cython.p_uchar
) -> cython.void:
    """Read the `count` code lengths of a dynamic block (section 3.2.7). `table` is scratch."""
    listed: cython.int = 4 + _take(reader, 4)
    i: cython.int
    for i in range(HEADER_CODES):
        lengths[length_order(i)] = _take(reader, 3) if i < listed else 0
    width: cython.int = _build(lengths, HEADER_CODES, table)
    i = 0
    while i < count:
        symbol: cython.int = _symbol(reader, table, width)
        length: cython.int = 0
        repeat: cython.int = 1
        if symbol == MANY_ZEROS:
            repeat = 11 + _take(reader, 7)
        elif symbol == FEW_ZEROS:
            repeat = 3 + _take(reader, 3)
        elif symbol == REPEAT_LAST:
            if i == 0:
                _fail(reader)
                return
            length, repeat = lengths[i - 1], 3 + _take(reader, 2)
        else:
            length = symbol
        if i + repeat > count:
            _fail(reader)
            return
        memset(lengths + i, length, repeat)
        i += repeat


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _skip_coded(reader: cython.pointer[Reader], dynamic: cython.bint, tables: cython.p_ushort) -> cython.void:
    """Pass over a block of Huffman codes. `tables` is scratch for two tables."""
    lengths = cython.declare(uchar[ALL_CODES])
    literals, distances = tables, tables + HUFFMAN_ENTRIES
    literal_count: cython.int = LITERAL_CODES
    distance_count: cython.int = DISTANCE_CODES
    if dynamic:
        literal_count = 257 + _take(reader, 5)
        distance_count = 1 + _take(reader, 5)
        _read_lengths(reader, literal_count + distance_count, literals, lengths)
    else:
        for i in range(cython.cast(cython.int, ALL_CODES)):
            lengths[i] = fixed_length(i)
    if reader.at > reader.end:
        return
    literal_width: cython.int = _build(lengths, literal_count, literals)
    distance_width: cython.int = _build(lengths + literal_count, distance_count, distances)
    symbol: cython.int = _symbol(reader, literals, literal_width)
    while symbol != END_OF_BLOCK and reader.at <= reader.end:
        if symbol > END_OF_BLOCK:
            # A copy: its length and its distance each have extra bits (section 3.2.5).
            reader.at += length_extra_bits(symbol - END_OF_BLOCK - 1)
            symbol = _symbol(reader, distances, distance_width)
            reader.at += distance_extra_bits(symbol)
        symbol = _symbol(reader, literals, literal_width)


def last_block(stream: cython.const[uchar][::1]):
    """The bits at which the final block of `stream` starts and ends. Any bytes may follow it.

    Checks as it reads that the blocks can be parsed and that the stream does not end early.
    """
    require(stream.shape[0] > 0, "stream is empty")
    reader = cython.declare(Reader)
    reader.data, reader.at, reader.end = address(stream[0]), 0, 8 * stream.shape[0]
    memory: uchar[::1] = bytearray(2 * HUFFMAN_ENTRIES * cython.sizeof(ushort))
    tables = cython.cast(cython.p_ushort, address(memory[0]))
    start: Py_ssize_t = 0
    final: cython.bint = False
    with cython.nogil:
        while not final and reader.at <= reader.end:
            start = reader.at
            final = _take(address(reader), 1)
            kind: cython.int = _take(address(reader), 2)
            if kind == STORED_BLOCK:
                reader.at = (reader.at + 7) & -8
                size: Py_ssize_t = _take(address(reader), 16)
                reader.at += 16 + 8 * size
            elif kind in (FIXED_BLOCK, DYNAMIC_BLOCK):
                _skip_coded(address(reader), kind == DYNAMIC_BLOCK, tables)
            else:
                _fail(address(reader))
    require(reader.at <= reader.end, "the deflate stream is invalid or ends early")
    return start, reader.at
