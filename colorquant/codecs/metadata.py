"""Metadata that can carry over to an output. Orientation and color tags never do: pixels are upright sRGB."""

import re
import struct
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from PIL.Image import Exif

_ORIENTATION, _DETAILS, _INTEROP, _TITLE = 0x0112, 0x8769, 0xA005, 0x9C9B
CREDITS = {"Title": _TITLE, "Author": 0x013B, "Copyright": 0x8298}
# Color descriptions, and the tags with which a TIFF lays out its own pixels and attachments.
_STALE_TAGS = {
    *range(254, 267),
    273,
    274,
    *range(277, 282),
    284,
    301,
    *range(317, 348),
    *range(529, 533),
    700,
    34675,
}
_STALE_DETAILS = {0xA001, 0xA002, 0xA003, _INTEROP, 0xA500}
_STALE_XMP = re.compile(
    rb"\s(?:tiff:Orientation|exif:ColorSpace|photoshop:ICCProfile)=(\"[^\"]*\"|'[^']*')"
    rb"|<(tiff:Orientation|exif:ColorSpace|photoshop:ICCProfile)>[^<]*</\2>"
)
_STALE_TEXT = re.compile(r"colorquant$|Raw profile type ic[cm]$|icc:|exif:(Orientation|ColorSpace)$")
_EXIF_FAULTS = (SyntaxError, ValueError, TypeError, KeyError, OSError, ZeroDivisionError, struct.error)


class Metadata(NamedTuple):
    dpi: tuple[float, float] | None = None
    text: tuple[tuple[str, str], ...] = ()
    exif: bytes = b""  # a TIFF structure, with no "Exif" prefix
    xmp: bytes = b""

    def kept(self, everything: bool) -> "Metadata":
        """What an output gets. By default that is DPI and credits, since the rest can hold a location."""
        text = dict(_credits(self.exif))
        for keyword, _ in self.text:
            text.pop(keyword, None)
        entries = (*text.items(), *self.text)
        if not everything:
            return Metadata(self.dpi, tuple(entry for entry in entries if entry[0] in CREDITS))
        entries = tuple(entry for entry in entries if not _STALE_TEXT.match(entry[0]))
        return Metadata(self.dpi, entries, _without_stale_tags(self.exif), _STALE_XMP.sub(b"", self.xmp))

    def turned(self) -> "Metadata":
        """For a picture whose rows became its columns."""
        return self._replace(dpi=self.dpi and (self.dpi[1], self.dpi[0]))

    def as_exif(self) -> bytes:
        """EXIF with the DPI and credits added, for a format that has no other place for them."""
        tags = _parsed(self.exif)
        for keyword, value in self.text:
            if tag := CREDITS.get(keyword):
                tags[tag] = (value + "\0").encode("utf-16-le") if tag == _TITLE else value.encode()
        if self.dpi:
            tags.update({282: self.dpi[0], 283: self.dpi[1], 296: 2})
        return serialized(tags)


def orientation(exif: bytes) -> int:
    value = _parsed(exif).get(_ORIENTATION) if exif else 1
    return value if isinstance(value, int) and 1 <= value <= 8 else 1


def bare_exif(exif: bytes) -> bytes:
    return exif.removeprefix(b"Exif\0\0")


def _parsed(exif: bytes) -> "Exif":
    from PIL.Image import Exif

    tags = Exif()
    try:
        tags.load(exif)
        dict(tags)
    except _EXIF_FAULTS:
        return Exif()  # damaged EXIF is no reason to refuse a good picture
    return tags


def serialized(tags: "Exif") -> bytes:
    with suppress(*_EXIF_FAULTS, AttributeError):
        return bare_exif(tags.tobytes()) if len(tags) else b""
    return b""


def _credits(exif: bytes) -> list[tuple[str, str]]:
    if not exif:
        return []
    tags = _parsed(exif)
    found = []
    for keyword, tag in CREDITS.items():
        value = tags.get(tag)
        if isinstance(value, bytes) and tag == _TITLE:
            value = value.decode("utf-16-le", "replace")
        elif isinstance(value, str):
            value = value.encode("latin-1", "replace").decode("utf-8", "replace")  # Pillow assumes Latin-1
        if isinstance(value, str) and (value := value.replace("\0", " ").strip()):
            found.append((keyword, value))
    return found


def _without_stale_tags(exif: bytes) -> bytes:
    if not exif:
        return b""
    tags = _parsed(exif)
    for tag in _STALE_TAGS & set(tags):
        del tags[tag]
    for tag, value in tags.items():
        if isinstance(value, str):
            tags[tag] = value.encode("latin-1", "replace")  # as text, Pillow would write "?" for non-ASCII
    if _DETAILS in tags:
        with suppress(*_EXIF_FAULTS):
            details = tags.get_ifd(_DETAILS)
            for tag in _STALE_DETAILS & set(details):
                del details[tag]
    return serialized(tags)
