"""Erase a location from blocks of metadata, keeping their length: EXIF, XMP, IPTC and the atoms of a video."""

import re
import struct
from contextlib import suppress

from colorquant.codecs.location.text import PLACE, erased_iptc, has_coordinates
from colorquant.codecs.location.tiff import Budget, Tiff

_XMP_START = re.compile(rb"<(x:x[am]pmeta|rdf:RDF)[\s>]")
_XMP_PLACE = re.compile(rb"<([\w.-]{1,40}:%s)(?=[\s/>])|\s[\w.-]{1,40}:%s\s*=\s*([\"'])" % (PLACE, PLACE))
_TIFF_START = re.compile(rb"II[*+]\0|MM\0[*+]")
_IPTC_RESOURCE = re.compile(rb"8BIM\x04\x04")
_VIDEO_PLACE = re.compile(rb"\0\0\0[\x0c-\xff](?:\xa9xyz|loci)")


def erased(block: bytes, thorough: bool) -> bytes:
    """Each kind is found by its signature, wherever it is nested. With `thorough`, maker notes go as well."""
    data = bytearray(block)
    budget = Budget(len(block))
    for start in _TIFF_START.finditer(block):
        with suppress(struct.error, OverflowError):
            Tiff(data, start.start(), budget).erase(thorough)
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
