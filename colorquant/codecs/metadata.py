"""What a file holds besides its picture, and which of that an output gets.

The fields can be written in any format. The parts are the file's own chunks or segments. A writer of the same format
copies those byte for byte, and makes from the fields only what no part holds.
"""

import re
from enum import Enum
from typing import Literal, NamedTuple

from colorquant.codecs import tags
from colorquant.codecs.tags import CREDITS, MAX_EXIF

MAX_TEXT = 1_000_000  # bytes, for all of a file's text, and for its XMP
MAX_CREDIT = 2_000  # characters
_STALE_TEXT = re.compile(r"colorquant$|Raw profile type ic[cm]$|icc:|exif:(Orientation|ColorSpace)$")

# "samples" is for what is true only of the stored samples, and "other" for what is not understood.
Role = Literal["text", "exif", "xmp", "density", "color", "samples", "other", "trailer"]


class Keep(Enum):
    CREDITS = 1  # and DPI, since all the rest can hold a location
    METADATA = 2  # also EXIF, XMP and text
    EVERYTHING = 3  # that is still true


class Part(NamedTuple):
    role: Role
    data: bytes
    late: bool = False  # came after the pixels
    keyword: str = ""  # of a text


class Metadata(NamedTuple):
    dpi: tuple[float, float] | None = None
    text: tuple[tuple[str, str], ...] = ()
    exif: bytes = b""  # a TIFF structure, with no "Exif" prefix
    xmp: bytes = b""
    orientation: int = 1  # the turn that browsers still have to give the pixels
    profile: bytes = b""  # ICC, if the pixels are not sRGB
    background: tuple[int, ...] = ()  # R, G and B, which a viewer may show behind the picture
    origin: str = ""  # the name of the format that the parts are in
    parts: tuple[Part, ...] = ()
    oversized: tuple[str, ...] = ()  # the names of what was over a limit

    def kept(self, keep: Keep) -> "Metadata":
        """What an output gets."""
        text = [entry for entry in self.text if not _STALE_TEXT.match(entry[0])]
        exif, xmp = (b"", b"") if keep is Keep.CREDITS else (tags.fresh_exif(self.exif), tags.fresh_xmp(self.xmp))
        if keep is not Keep.EVERYTHING:
            stated, credits = dict(text), {**tags.xmp_credits(self.xmp), **tags.exif_credits(self.exif)}
            text = [entry for entry in credits.items() if entry[0] not in stated] + text
        oversized = {keyword for keyword, value in text if keyword in CREDITS and len(value) > MAX_CREDIT}
        oversized.update(self.oversized)
        if len(exif) > MAX_EXIF:
            exif, oversized = b"", oversized | {"EXIF"}
        if len(xmp) > MAX_TEXT:
            xmp, oversized = b"", oversized | {"XMP"}
        if keep is Keep.CREDITS:
            text = [entry for entry in text if entry[0] in CREDITS]
            oversized &= set(CREDITS)

        def stays(part: Part) -> bool:
            if keep is Keep.EVERYTHING:
                return True
            if part.role != "text":
                return part.role == "color" and bool(self.profile)
            if part.keyword in CREDITS:
                return part.keyword not in oversized
            return keep is Keep.METADATA and not _STALE_TEXT.match(part.keyword)

        return self._replace(
            text=tuple(entry for entry in text if entry[0] not in oversized),
            exif=exif,
            xmp=xmp,
            background=self.background if keep is Keep.EVERYTHING else (),
            parts=tuple(filter(stays, self.parts)),
            oversized=tuple(sorted(oversized)),
        )

    def upright(self) -> "Metadata":
        """For the picture once it is turned."""
        if self.orientation < 5:
            return self._without("exif", "xmp")._replace(orientation=1)
        dpi = self.dpi and (self.dpi[1], self.dpi[0])
        return self._without("exif", "xmp", "density")._replace(orientation=1, dpi=dpi)

    def in_srgb(self) -> "Metadata":
        """For the picture once its colors are converted."""
        return self._without("color")._replace(profile=b"")

    def _without(self, *roles: Role) -> "Metadata":
        return self._replace(parts=tuple(part for part in self.parts if part.role not in roles))

    def for_format(self, name: str) -> "Metadata":
        """With the parts that this format takes, and without the fields that they hold."""
        if name != self.origin or not self.parts:
            return self._replace(parts=())
        roles, keywords = {part.role for part in self.parts}, {part.keyword for part in self.parts}
        return self._replace(
            dpi=None if "density" in roles else self.dpi,
            text=tuple(entry for entry in self.text if entry[0] not in keywords),
            exif=b"" if "exif" in roles else self.exif,
            xmp=b"" if "xmp" in roles else self.xmp,
            orientation=1 if "exif" in roles else self.orientation,
            profile=b"" if "color" in roles else self.profile,
            oversized=tuple(name for name in self.oversized if name not in keywords and name.lower() not in roles),
        )

    def stored(self, *roles: Role) -> list[bytes]:
        return [part.data for part in self.parts if part.role in roles]

    def as_exif(self) -> bytes:
        """EXIF with the DPI and credits added, for a format that has no other place for them."""
        if self.stored("exif"):
            return b""
        credits = {keyword: value for keyword, value in self.text if keyword in CREDITS}
        return tags.extended(self.exif, credits, self.dpi, self.orientation)
