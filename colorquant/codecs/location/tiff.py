"""Erase a location from a TIFF structure, which is what EXIF is, without moving anything in it."""

import struct

from colorquant.codecs.location.text import erased_iptc, has_coordinates
from colorquant.errors import ColorquantError

_GPS, _MAKER_NOTE, _PRIVATE_DNG, _IPTC = 0x8825, 0x927C, 0xC634, 33723
_DIRECTORIES = (330, 0x8769)
_FREE_TEXT = (270, 0x9286, 0x9C9C, _MAKER_NOTE, _PRIVATE_DNG)
_GEO_TIFF = (33550, 33922, 34264, 34735, 34736, 34737)
_TYPE_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}
_MOST_GPS_BYTES = 1024  # a longer value is damaged, and may lie over pixels


class Budget:
    """Offsets can point at the same bytes any number of times, and honest ones do not."""

    def __init__(self, size: int) -> None:
        self._left = 8 * size + (1 << 16)

    def spend(self, size: int) -> None:
        self._left -= max(size, 0)
        if self._left < 0:
            raise ColorquantError(
                "its metadata is too tangled to be searched for a location; `keep_metadata` copies it"
            )


class Tiff:
    """A TIFF structure inside `data`. Pillow can only write one anew, which would move what follows it."""

    def __init__(self, data: bytearray, base: int, budget: Budget) -> None:
        self._data, self._base, self._budget = data, base, budget
        self._order = "<" if data[base] == ord("I") else ">"
        big = ord("+") in data[base + 2 : base + 4]
        self._word, self._count = ("Q", "Q") if big else ("I", "H")
        self._word_size, self._count_size = (8, 8) if big else (4, 2)
        self._entry_size = 4 + 2 * self._word_size

    def _number(self, code: str, at: int) -> int:
        return int(struct.unpack_from(self._order + code, self._data, at)[0])

    def _entries(self, directory: int) -> range:
        first = directory + self._count_size
        size = self._number(self._count, directory) * self._entry_size
        if first + size > len(self._data) or (size and self._number("H", first + 2) not in _TYPE_SIZES):
            return range(first, first)  # not a directory
        self._budget.spend(size)
        return range(first, first + size, self._entry_size)

    def _value(self, entry: int) -> slice:
        size = _TYPE_SIZES.get(self._number("H", entry + 2), 0) * self._number(self._word, entry + 4)
        at = entry + 4 + self._word_size
        if size > self._word_size:
            at = self._base + self._number(self._word, at)
        return slice(at, at + size) if at + size <= len(self._data) else slice(0, 0)

    def _read(self, value: slice) -> bytes:
        self._budget.spend(value.stop - value.start)
        return bytes(self._data[value])

    def _zero(self, span: slice) -> None:
        self._data[span] = bytes(len(self._read(span)))

    def _targets(self, entry: int) -> list[int]:
        code = "Q" if self._number("H", entry + 2) in (16, 18) else "I"
        offsets = self._read(self._value(entry))
        whole = offsets[: len(offsets) - len(offsets) % struct.calcsize(self._order + code)]
        return [self._base + offset for (offset,) in struct.iter_unpack(self._order + code, whole)]

    def erase(self, thorough: bool) -> None:
        waiting, seen = [self._base + self._number(self._word, self._base + self._word_size)], {self._base}
        while waiting:
            if (directory := waiting.pop()) in seen or directory + self._count_size > len(self._data):
                continue
            seen.add(directory)
            entries = self._entries(directory)
            if entries and entries.stop + self._word_size <= len(self._data):
                waiting.append(self._base + self._number(self._word, entries.stop))
            for entry in entries:
                if self._number("H", entry) in _DIRECTORIES:
                    waiting += self._targets(entry)
            kept = [
                self._data[entry : entry + self._entry_size] for entry in entries if not self._erase(entry, thorough)
            ]
            if len(kept) < len(entries):
                end = min(entries.stop + self._word_size, len(self._data))
                table = b"".join(
                    [struct.pack(self._order + self._count, len(kept)), *kept, self._data[entries.stop : end]]
                )
                self._data[directory:end] = table.ljust(end - directory, b"\0")

    def _erase(self, entry: int, thorough: bool) -> bool:
        """Whether the entry held a location, and has to go."""
        tag = self._number("H", entry)
        if tag == _GPS:
            return any(self._erase_gps(directory) for directory in self._targets(entry)[:1])
        if tag == _IPTC:
            self._data[self._value(entry)] = erased_iptc(self._read(self._value(entry)))
        if tag not in _FREE_TEXT and tag not in _GEO_TIFF:
            return False
        value = self._read(self._value(entry))
        # Apple's note has no location, and says how bright a gain map is. Panasonic's names the town.
        private = tag in (_MAKER_NOTE, _PRIVATE_DNG) and not value.startswith(b"Apple iOS")
        if (
            tag in _GEO_TIFF
            or has_coordinates(value)
            or (private and (thorough or value.startswith((b"Panasonic", b"LEICA"))))
        ):
            self._zero(self._value(entry))
            return True
        return False

    def _erase_gps(self, directory: int) -> bool:
        if directory + self._count_size > len(self._data):
            return False
        entries = self._entries(directory)
        if not any(self._number("H", entry) for entry in entries):
            return False  # cameras without a fix write the version alone
        for value in map(self._value, entries):
            if value.stop - value.start <= _MOST_GPS_BYTES:
                self._zero(value)
        self._zero(slice(directory, entries.stop))
        return True
