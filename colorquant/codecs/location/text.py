"""Know a location in text, and erase one from IPTC."""

import re
import struct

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
_IPTC_PLACES = {26, 27, 90, 92, 95, 100, 101}  # datasets of record 2


def has_coordinates(text: bytes | bytearray) -> bool:
    return _COORDINATES.search(text.replace(b"\0", b"")) is not None  # zeros pad the letters of UTF-16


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
