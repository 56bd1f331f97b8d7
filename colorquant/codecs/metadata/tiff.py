"""TIFF's directories of tags, which EXIF uses too. Pillow can only write them anew, which moves a maker note."""

import struct
from collections.abc import Collection, Mapping
from typing import NamedTuple, TypeAlias

from colorquant.errors import ColorquantError

# A dict is a directory below. A tuple is the number of a type, and the bytes of a value of it.
Value: TypeAlias = "int | float | tuple[int, bytes] | Mapping[int, Value]"
BYTES, TEXT, SHORT, _LONG, _RATIONAL = 1, 2, 3, 4, 5
_TYPES = dict(enumerate(["B", "B", "H", "I", "2I", "b", "B", "h", "i", "2i", "f", "d", "I"], 1))
_TYPES |= {16: "Q", 17: "q", 18: "Q", 129: "B"}


class Entry(NamedTuple):
    row: bytes  # as it stands in its directory
    type: int
    value: slice  # empty if it lies outside the data
    is_apart: bool  # the value is too long to stand in the row


class Tiff:
    def __init__(self, data: bytes) -> None:
        self.data, self.order = data, "<" if data[:1] == b"I" else ">"
        big = b"+" in data[2:4]
        self._offset, self._count = (struct.Struct(self.order + code) for code in ("QQ" if big else "IH"))
        self._row = struct.Struct(f"{self.order}HH{'QQ' if big else 'II'}")
        self.header = slice(0, 2 * self._offset.size)
        self.first = self._number(self._offset, self._offset.size) if data[:2] in (b"II", b"MM") else 0
        self._unread = 8 * len(data) + (1 << 16)  # offsets can point at the same bytes any number of times

    def read(self, span: slice) -> bytes:
        self._unread -= len(found := self.data[span])
        if self._unread < 0:
            raise ColorquantError("the file is corrupt: its tags overlap")
        return found

    def _number(self, form: struct.Struct, at: int) -> int:
        return int(form.unpack_from(self.data, at)[0]) if 0 < at <= len(self.data) - form.size else 0

    def directory(self, at: int) -> tuple[dict[int, Entry], int]:
        """Its entries by tag, and the offset of the next one. What is damaged is left out."""
        start, size, inline = at + self._count.size, self._row.size, self._offset.size
        rows = self.read(slice(start, start + self._number(self._count, at) * size))
        entries = {}
        for place in range(0, len(rows) - size + 1, size):
            tag, kind, count, offset = self._row.unpack_from(rows, place)
            length = count * struct.calcsize("=" + _TYPES.get(kind, ""))
            offset = offset if length > inline else start + place + size - inline
            value = slice(offset, offset + length) if offset + length <= len(self.data) else slice(0, 0)
            entries[tag] = Entry(rows[place : place + size], kind, value, length > inline)
        return entries, self._number(self._offset, start + len(rows)) if rows else 0

    def numbers(self, entry: Entry | None) -> list[float]:
        if entry is None or entry.type not in _TYPES:
            return []
        values = struct.iter_unpack(self.order + _TYPES[entry.type], self.read(entry.value))
        return [value[0] / (value[1] or float("inf")) if len(value) == 2 else value[0] for value in values]

    def offsets(self, entry: Entry | None) -> list[int]:
        return [number for number in self.numbers(entry) if isinstance(number, int) and number >= 0]

    def table(self, rows: Collection[bytes], following: int) -> bytes:
        return b"".join([self._count.pack(len(rows)), *rows, self._offset.pack(following)])

    def updated(self, changes: Mapping[int, Value]) -> bytes:
        """With values set in and below the first directory. What needs more room is appended, so nothing moves."""
        data = bytearray(self.data)

        def append(block: bytes) -> int:
            data.extend(bytes(len(data) % 2) + block)
            return len(data) - len(block)

        def update(at: int, changes: Mapping[int, Value]) -> int:
            entries, following = self.directory(at)
            rows = {tag: entry.row for tag, entry in entries.items()}
            for tag, value in changes.items():
                if isinstance(value, Mapping):
                    value = _LONG, self._offset.pack(update(next(iter(self.offsets(entries.get(tag))), 0), value))
                kind, body = value if isinstance(value, tuple) else self._packed(value)
                head = self._row.pack(tag, kind, len(body) // struct.calcsize("=" + _TYPES[kind]), 0)
                field = self._offset.pack(append(body)) if len(body) > self._offset.size else body
                rows[tag] = head[: -self._offset.size] + field.ljust(self._offset.size, b"\0")
            if len(rows) > len(entries) or not entries:
                return append(self.table([rows[tag] for tag in sorted(rows)], following))
            table = self.table(rows.values(), following)
            data[at : at + len(table)] = table
            return at

        data[self._offset.size : self.header.stop] = self._offset.pack(update(self.first, changes))
        return bytes(data)

    def _packed(self, number: float) -> tuple[int, bytes]:
        if isinstance(number, float):
            scale = 1 if number.is_integer() else 4000
            return _RATIONAL, struct.pack(self.order + "2I", round(number * scale), scale)
        kind = SHORT if number < 1 << 16 else _LONG
        return kind, struct.pack(self.order + _TYPES[kind], number)
