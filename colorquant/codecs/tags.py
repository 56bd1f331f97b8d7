"""What EXIF and XMP say, and both without the tags that a new file makes untrue."""

import re
import struct
from contextlib import suppress
from numbers import Real
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Exif

MAX_EXIF = 65_000  # what one JPEG segment holds
_ORIENTATION, _DETAILS, _INTEROP, _TITLE = 0x0112, 0x8769, 0xA005, 0x9C9B
_ACROSS, _DOWN, _UNIT, _INCHES, _CENTIMETERS = 282, 283, 296, 2, 3
CREDITS = {"Title": _TITLE, "Author": 0x013B, "Copyright": 0x8298}
_XMP_CREDITS = {"Title": b"dc:title", "Author": b"dc:creator", "Copyright": b"dc:rights"}
# Color descriptions, and the tags with which a TIFF lays out its own pixels and attachments, such as layers.
_STALE_TAGS = {*range(254, 267), 273, 274, *range(277, 282), 284, 301, *range(317, 348), *range(529, 533)}
_STALE_TAGS |= {700, 33723, 34377, 34675, 37724}
_STALE_DETAILS = {0xA001, 0xA002, 0xA003, _INTEROP, 0xA500}
_STALE_XMP = re.compile(
    rb"\s(?:tiff:Orientation|exif:ColorSpace|photoshop:ICCProfile)=(\"[^\"]*\"|'[^']*')"
    rb"|<(tiff:Orientation|exif:ColorSpace|photoshop:ICCProfile)>[^<]*</\2>"
)
_FAULTS = (SyntaxError, ValueError, TypeError, KeyError, OSError, ArithmeticError, AttributeError, struct.error)


def bare_exif(exif: bytes) -> bytes:
    return exif.removeprefix(b"Exif\0\0")


def as_text(raw: bytes) -> str:
    """For fields that name no encoding. Latin-1 is hardly ever valid UTF-8."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp1252", "replace")


def orientation(exif: bytes) -> int:
    value = _parsed(exif).get(_ORIENTATION) if exif else 1
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def density(exif: bytes) -> list[float]:
    """Dots an inch, across and down."""
    tags = _parsed(exif)
    unit = tags.get(_UNIT, _INCHES)
    if unit not in (_INCHES, _CENTIMETERS):
        return []
    scale = 2.54 if unit == _CENTIMETERS else 1
    return [float(dots) * scale for dots in (tags.get(_ACROSS), tags.get(_DOWN)) if isinstance(dots, Real)]


def exif_credits(exif: bytes) -> dict[str, str]:
    if not exif:
        return {}
    tags, found = _parsed(exif), {}
    for keyword, tag in CREDITS.items():
        value = tags.get(tag)
        if isinstance(value, str):
            value = value.encode("latin-1", "replace")  # as it was before Pillow assumed Latin-1
        if isinstance(value, bytes):
            text = value.decode("utf-16-le", "replace") if tag == _TITLE else as_text(value)
            found[keyword] = text.replace("\0", " ").strip()
    return {keyword: text for keyword, text in found.items() if text}


def xmp_credits(xmp: bytes) -> dict[str, str]:
    """All authors, and the first language of the rest."""
    found = {}
    for keyword, name in _XMP_CREDITS.items():
        element = xmp.partition(b"<" + name)[2].partition(b"</" + name)[0]
        attribute = re.search(rb"\s%s=([\"'])(.{1,4096}?)\1" % name, xmp)
        values = [attribute[2]] if attribute else re.findall(rb">([^<>]+)", element)
        if texts := [as_text(value).replace("\0", "").strip() for value in values if value.strip()]:
            from html import unescape

            found[keyword] = unescape("; ".join(texts) if keyword == "Author" else texts[0])
    return found


def fresh_xmp(xmp: bytes) -> bytes:
    return _STALE_XMP.sub(b"", xmp)


def fresh_exif(exif: bytes) -> bytes:
    return rewritten(_parsed(exif)) if exif else b""


def rewritten(tags: "Exif") -> bytes:
    """As a TIFF structure, without the stale tags."""
    for tag in _STALE_TAGS & set(tags):
        del tags[tag]
    if _DETAILS in tags:
        with suppress(*_FAULTS):
            details = tags.get_ifd(_DETAILS)
            for tag in _STALE_DETAILS & set(details):
                del details[tag]
    return _serialized(tags)


def extended(exif: bytes, credits: dict[str, str], dpi: tuple[float, float] | None, turn: int) -> bytes:
    if not (credits or dpi or turn != 1):
        return exif
    tags = _parsed(exif)
    for keyword, value in credits.items():
        tags[CREDITS[keyword]] = (value + "\0").encode("utf-16-le") if keyword == "Title" else value.encode()
    if dpi:
        tags.update({_ACROSS: dpi[0], _DOWN: dpi[1], _UNIT: _INCHES})
    if turn != 1:
        tags[_ORIENTATION] = turn
    return _serialized(tags)


def _parsed(exif: bytes) -> "Exif":
    from PIL.Image import Exif

    tags = Exif()
    try:
        tags.load(exif)
        dict(tags)
    except _FAULTS:
        return Exif()  # damaged EXIF is no reason to refuse a good picture
    return tags


def _serialized(tags: "Exif") -> bytes:
    with suppress(*_FAULTS):
        for tag, value in tags.items():
            if isinstance(value, str):
                tags[tag] = value.encode("latin-1", "replace")  # as text, Pillow would write "?" for non-ASCII
        return bare_exif(tags.tobytes()) if len(tags) else b""
    return b""
