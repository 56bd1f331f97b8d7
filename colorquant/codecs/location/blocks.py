"""Erase a location from blocks of metadata, keeping their length: EXIF, XMP, IPTC and the atoms of a video."""

import re
import struct
from contextlib import suppress

from colorquant.errors import ColorquantError

# The names of XMP properties and of PNG texts. A creator's own address is a credit, and has other names.
PLACE = (
    rb"(?i:GPS\w*|Geo(?:tag|loc|pos)\w*|\w*(?:Latitude|Longt?itude|Altitude)|Location\w*|Sub-?location|City|State"
    rb"|Province-?State|Country\w*|WorldRegion|Coordinates)"
)
_COORDINATES = re.compile(
    rb"(?i:gps[ _]?(?:latitude|position|coordinates))"
    rb"|(?i:\b(?:gps|geo|lat|latitude))\W{1,4}[NS]? ?\d{1,2}(?:[.,]\d\d|\xc2?\xb0)"
    rb"|[-+]\d\d\.\d{3,15}[-+]\d{3}\.\d{3}"  # ISO 6709
    rb"|\b\d{1,2}\.\d{3,15}(?:\xc2?\xb0)? ?[NS],? ?\d{1,3}\.\d{3}"
)
_XMP_START = re.compile(rb"<(x:x[am]pmeta|rdf:RDF)[\s>]")
_XMP_PLACE = re.compile(rb"<([\w.-]{1,40}:%s)(?=[\s/>])|\s[\w.-]{1,40}:%s\s*=\s*([\"'])" % (PLACE, PLACE))
_TIFF_START = re.compile(rb"II[*+]\0|MM\0[*+]")
_IPTC_RESOURCE = re.compile(rb"8BIM\x04\x04")
_VIDEO_PLACE = re.compile(rb"\0\0\0[\x0c-\xff](?:\xa9xyz|loci)")
_IPTC_PLACES = {26, 27, 90, 92, 95, 100, 101}  # datasets of record 2

_GPS, _MAKER_NOTE, _PRIVATE_DNG, _IPTC = 0x8825, 0x927C, 0xC634, 33723
_DIRECTORIES = (330, 0x8769)
_FREE_TEXT = (270, 0x9286, 0x9C9C, _MAKER_NOTE, _PRIVATE_DNG)
_GEO_TIFF = (33550, 33922, 34264, 34735, 34736, 34737)
_TYPE_SIZES = {1: 1, 2: 1, 3: 2, 4: 4, 5: 8, 6: 1, 7: 1, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8, 13: 4, 16: 8, 17: 8, 18: 8}
_MOST_GPS_BYTES = 1024  # a longer value is damaged, and may lie over pixels


def has_coordinates(text: bytes | bytearray) -> bool:
    return _COORDINATES.search(text.replace(b"\0", b"")) is not None  # zeros pad the letters of UTF-16


def erased(block: bytes, thorough: bool) -> bytes:
    """Each kind is found by its signature, wherever it is nested. With `thorough`, maker notes go as well."""
    data = bytearray(block)
    budget = _Budget(len(block))
    for start in _TIFF_START.finditer(block):
        with suppress(struct.error, OverflowError):
            _Tiff(data, start.start(), budget).erase(thorough)
    for resource in _IPTC_RESOURCE.finditer(block):
        at = resource.end() + (int.from_bytes(block[resource.end() : resource.end() + 1]) + 2 & ~1)  # past its name
        end = min(at + 4 + int.from_bytes(block[at : at + 4]), len(block))
        budget.spend(end - at)
        data[at + 4 : end] = erased_iptc(bytes(data[at + 4 : end]))
    at = 0
    while packet := _XMP_START.search(block, at):
        at = block.find(b"</" + packet[1], packet.end())
        at = len(block) if at < 0 else at
        data[packet.start() : at] = erased_xmp(bytes(data[packet.start() : at]))
    return bytes(data)


def hides_location(block: bytes) -> bool:
    """For data that cannot be read."""
    return has_coordinates(block) or _VIDEO_PLACE.search(block) is not None or erased(block, False) != block


def erased_xmp(xmp: bytes) -> bytes:
    data, at = bytearray(xmp), 0
    while found := _XMP_PLACE.search(xmp, at):
        closer = found[2] or b">"
        at = xmp.find(closer, found.end()) + 1
        if found[1] and at and xmp[at - 2 : at] != b"/>":
            closing = xmp.find(b"</" + found[1], at)
            at = xmp.find(b">", closing) + 1 if closing >= 0 else 0
        at = at or len(xmp)
        data[found.start() : at] = b" " * (at - found.start())
    for text in re.finditer(rb"(?<=>)[^<>]{8,2000}(?=<)", xmp):
        if has_coordinates(text[0]):
            data[text.start() : text.end()] = b" " * len(text[0])
    # Portrait modes put a whole second photo here.
    for photo in re.finditer(rb"(?<=[\"'>])/9j/[\w+/=\s&#;]+", xmp):
        if (inner := from_base64(photo[0][: 1 << 17])) and erased(inner, False) != inner:
            data[photo.start() : photo.end()] = b" " * len(photo[0])
    return bytes(data)


def from_base64(text: bytes) -> bytes:
    """As XML holds it, with line breaks in any spelling."""
    from binascii import a2b_base64

    digits = re.sub(
        rb"&#\w+;|%0[AD]|%20|[^\w+/]|_", b"", text.replace(b"%2B", b"+").replace(b"%2F", b"/").replace(b"%3D", b"")
    )
    return a2b_base64(digits[: len(digits) - (len(digits) % 4 == 1)] + b"==")


def erased_iptc(block: bytes) -> bytes:
    kept, at = [], 0
    while block[at : at + 1] == b"\x1c" and at + 5 <= len(block):
        record, dataset, size = struct.unpack_from(">BBH", block, at + 1)
        if size & 0x8000:  # the length of a longer length
            size = (size & 0x7FFF) + int.from_bytes(block[at + 5 : at + 5 + (size & 0x7FFF)])
        if not (record == 2 and dataset in _IPTC_PLACES):
            kept.append(block[at : at + 5 + size])
        at += 5 + size
    return b"".join([*kept, block[at:]]).ljust(len(block), b"\0")


class _Budget:
    """Offsets can point at the same bytes any number of times, and honest ones do not."""

    def __init__(self, size: int) -> None:
        self._left = 8 * size + (1 << 21)

    def spend(self, size: int) -> None:
        self._left -= max(size, 0)
        if self._left < 0:
            raise ColorquantError(
                "its metadata is too tangled to be searched for a location; `keep_metadata` copies it"
            )


class _Tiff:
    """A TIFF structure inside `data`. Pillow can only write one anew, which would move what follows it."""

    def __init__(self, data: bytearray, base: int, budget: _Budget) -> None:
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
