"""Find where the blocks of a deflate stream lie, so that streams can be joined (RFC 1951)."""

import cython
from cython import Py_ssize_t, address, uchar, ushort
from cython.cimports.libc.string import memcpy, memset

Reader = cython.struct(data=cython.p_const_uchar, at=Py_ssize_t)
_ORDER = cython.declare(cython.int[19], [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _peek(reader: cython.pointer[Reader], count: cython.int) -> cython.uint:
    word: cython.uint = 0
    memcpy(address(word), reader.data + (reader.at >> 3), 4)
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
    reader.at += entry & 15
    return entry >> 4


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _build(lengths: cython.p_uchar, count: cython.int, table: cython.p_ushort) -> cython.int:
    """Fill a table from the next bits to a symbol and its length. Returns how many bits index it."""
    longest: cython.int = 1
    code: cython.int = 0  # bit-reversed, as it lies in the stream
    length: cython.int
    symbol: cython.int
    for symbol in range(count):
        longest = max(longest, lengths[symbol])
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


def last_block(stream: cython.const[uchar][::1]):
    reader = cython.declare(Reader)
    reader.data, reader.at = address(stream[0]), 0
    bits = address(reader)
    lengths = cython.declare(uchar[460])
    symbols = cython.declare(ushort[32768])
    distances = cython.declare(ushort[32768])
    start: Py_ssize_t = 0
    final: cython.bint = False
    symbol: cython.int
    i: cython.int
    with cython.nogil:
        while not final:
            start = reader.at
            final = _take(bits, 1)
            kind: cython.int = _take(bits, 2)
            if kind == 0:
                reader.at = (reader.at + 7) & -8
                size: Py_ssize_t = _take(bits, 16)
                reader.at += 16 + 8 * size
                continue
            literal_count: cython.int = 288
            distance_count: cython.int = 32
            if kind == 1:
                for i in range(320):
                    lengths[i] = 5 if i >= 288 else 9 if 144 <= i < 256 else 7 if 256 <= i < 280 else 8
            else:
                literal_count = 257 + _take(bits, 5)
                distance_count = 1 + _take(bits, 5)
                listed: cython.int = 4 + _take(bits, 4)
                for i in range(19):
                    lengths[_ORDER[i]] = _take(bits, 3) if i < listed else 0
                width: cython.int = _build(lengths, 19, symbols)
                i = 0
                while i < literal_count + distance_count:
                    symbol = _symbol(bits, symbols, width)
                    repeat: cython.int = 1
                    if symbol > 15:
                        repeat = 11 + _take(bits, 7) if symbol == 18 else 3 + _take(bits, symbol - 14)
                        symbol = lengths[i - 1] if symbol == 16 else 0
                    memset(lengths + i, symbol, repeat)
                    i += repeat
            width = _build(lengths, literal_count, symbols)
            distance_width: cython.int = _build(lengths + literal_count, distance_count, distances)
            symbol = _symbol(bits, symbols, width)
            while symbol != 256:
                if symbol > 256:
                    reader.at += (symbol - 261) >> 2 if 265 <= symbol < 285 else 0
                    symbol = _symbol(bits, distances, distance_width)
                    reader.at += max((symbol >> 1) - 1, 0)
                symbol = _symbol(bits, symbols, width)
    return start, reader.at
