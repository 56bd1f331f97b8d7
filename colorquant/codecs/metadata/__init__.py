"""What a file holds besides its picture, and which of that an output gets.

A container splits a file into its picture and its parts. A copy, new or kept, gets the parts that are presentation or
credit, and no other, known or not. With `keep_metadata` and in place, the others are carried byte for byte.

Parts go only into a file of their own format. The fields say the same in any format, and a container writes from them
whatever no part holds.
"""

import re
from collections.abc import Iterable
from enum import Enum
from typing import Any, Literal, NamedTuple

from colorquant.codecs.formats import JPEG, Format
from colorquant.codecs.metadata.exif import CREDIT_TAGS, EMPTY, Exif
from colorquant.codecs.metadata.text import as_text, iptc_credits
from colorquant.errors import ColorquantError

CREDITS = tuple(CREDIT_TAGS)
MAX_TEXT = 1_000_000  # bytes, for all of a file's text, for its EXIF and for its XMP
MAX_CREDIT = 2_000  # characters
MARKER = re.compile(rb"colorquant[\0 ]([0-9a-f]{8})(c?)(i?)")
SIGNATURE = "a signature of its content (C2PA)"
_STALE_TEXT = re.compile(r"Raw profile type ic[cm]$|icc:|exif:(Orientation|ColorSpace)$")
_XMP_TURN, _XMP_COLOR = b"tiff:Orientation", b"exif:ColorSpace|photoshop:ICCProfile"

# "samples" is for what is true only of the stored samples, and "trailer" for what follows the end.
Role = Literal["header", "color", "density", "text", "exif", "xmp", "iptc", "samples", "other", "trailer"]


class Keep(Enum):
    CREDITS = 1  # and presentation
    METADATA = 2  # all but a trailer
    EVERYTHING = 3


class Part(NamedTuple):
    role: Role
    data: bytes  # as stored; empty for bytes that mean nothing in another file
    content: bytes | None = b""  # of EXIF, XMP, IPTC or a text, unwrapped; None if it is over the limit
    keyword: str = ""  # of a text
    late: bool = False  # came after the pixels
    uncopyable: str = ""  # its description, if it holds a hash of the file or offsets into it

    @property
    def is_allowed(self) -> bool:
        """Whether it is presentation or credit."""
        return self.role in ("header", "color", "density") or (self.role == "text" and self.keyword in CREDITS)


class Metadata(NamedTuple):
    # Presentation:
    dpi: tuple[float, float] | None = None
    orientation: int = 1  # the turn that browsers still have to give the pixels
    page_size: tuple[int, int] | None = None  # at which browsers show a JPEG, if not at that of its pixels
    profile: bytes = b""  # ICC, if the pixels are not sRGB
    adobe_rgb: bool = False  # `profile` stands for a mark in a JPEG's EXIF
    plain_srgb: bool = False  # the color parts say only what viewers assume anyway
    # Credits, and all else:
    text: tuple[tuple[str, str], ...] = ()
    exif: bytes = b""  # a TIFF structure, with no prefix
    xmp: bytes = b""
    iptc: bytes = b""
    background: tuple[int, ...] = ()  # R, G and B, which a viewer may show behind the picture
    origin: Format | None = None  # of the parts
    parts: tuple[Part, ...] = ()
    marker: bytes = b""
    left_out: tuple[str, ...] = ()  # warnings about what `kept` was to keep, and could not

    @classmethod
    def of(cls, origin: Format | None, parts: Iterable[Part], **fields: Any) -> "Metadata":
        """With the fields that the parts give, unless `fields` has them."""
        parts = tuple(parts)
        texts = ((part.keyword, as_text(part.content)) for part in parts if part.role == "text" and part.content)
        fields.setdefault("text", tuple((keyword, text.replace("\0", " ")) for keyword, text in texts))
        for role in ("exif", "xmp", "iptc"):
            fields.setdefault(role, next((part.content for part in parts if part.role == role and part.content), b""))
        exif = Exif(fields["exif"])
        fields.setdefault("orientation", exif.orientation)
        densities = (fields.get("dpi") or (0, 0), exif.dpi)
        fields["dpi"] = next((dpi for dpi in densities if all(1 < dots < 1e6 for dots in dpi)), None)
        return cls(origin=origin, parts=parts, **fields)

    @property
    def is_bare(self) -> bool:
        """Whether a copy would remove nothing."""
        return all(part.is_allowed for part in self.parts)

    @property
    def uncopyable(self) -> str:
        """The description of a part that would be untrue or broken in a file with other coded pixels, if any."""
        signed_elsewhere = b"dcterms:provenance" in self.xmp
        return next((part.uncopyable for part in self.parts if part.uncopyable), SIGNATURE if signed_elsewhere else "")

    def _credits(self) -> dict[str, str]:
        credits = iptc_credits(self.iptc) if self.iptc else {}
        if self.xmp and len(self.xmp) <= MAX_TEXT:
            from colorquant.codecs.metadata import xmp

            credits |= xmp.credits(self.xmp)
        return credits | Exif(self.exif).credits if self.exif else credits

    def kept(self, keep: Keep) -> "Metadata":
        """What an output gets."""
        parts = [part for part in self.parts if not part.uncopyable]
        if keep is Keep.EVERYTHING:
            return self._replace(parts=tuple(parts))
        stated = dict(self.text)
        text = [entry for entry in self._credits().items() if entry[0] not in stated] + list(self.text)
        too_long = {keyword for keyword, value in text if keyword in CREDITS and len(value) > MAX_CREDIT}
        too_long.update(part.keyword for part in parts if part.content is None and part.is_allowed)
        text = [entry for entry in text if entry[0] not in too_long and not _STALE_TEXT.match(entry[0])]
        parts = [part for part in parts if part.keyword not in too_long and not _STALE_TEXT.match(part.keyword)]
        left_out = ["a credit was over the limit on its size, so that was left out"] if too_long else []
        if keep is Keep.METADATA:
            lost = self.uncopyable or ("data after its end" if self.stored("trailer") else "")
            left_out += [f"it holds {lost}, which was left out"] if lost else []
            kept = self._replace(text=tuple(text), parts=tuple(parts), left_out=tuple(left_out))
            return kept.without("trailer")._without_in_xmp(_XMP_TURN)
        return Metadata(
            *(self.dpi, self.orientation, self.page_size, self.profile, self.adobe_rgb),
            text=tuple(entry for entry in text if entry[0] in CREDITS),
            origin=self.origin,
            parts=tuple(part for part in parts if part.is_allowed and not (self.plain_srgb and part.role == "color")),
            marker=self.marker,
            left_out=tuple(left_out),
        )

    def without(self, *roles: Role) -> "Metadata":
        return self._replace(parts=tuple(part for part in self.parts if part.role not in roles))

    def resized(self, shape: tuple[int, ...]) -> "Metadata":
        """For the picture once it has another size."""
        return self._with_exif(Exif(self.exif).with_size(shape[1], shape[0]))._replace(page_size=None)

    def upright(self, shape: tuple[int, ...]) -> "Metadata":
        """For the picture once it is turned, and has `shape`."""
        turned = self._with_exif(Exif(self.exif).stating(orientation=1))._replace(orientation=1)
        turned = turned._without_in_xmp(_XMP_TURN)
        if self.orientation < 5:
            return turned
        dpi, page_size = self.dpi and self.dpi[::-1], self.page_size and self.page_size[::-1]
        return turned.resized(shape).without("density")._replace(dpi=dpi, page_size=page_size)

    def in_srgb(self) -> "Metadata":
        """For the picture once its colors are converted."""
        converted = self._with_exif(Exif(self.exif).in_srgb())._without_in_xmp(_XMP_COLOR)
        return converted.without("color")._replace(profile=b"", adobe_rgb=False)

    def _without_in_xmp(self, names: bytes) -> "Metadata":
        xmp = self.xmp and re.sub(rb"\s(?:%s)=(\"[^\"]*\"|'[^']*')|<(%s)>[^<]*</\2>" % (names, names), b"", self.xmp)
        return self if xmp == self.xmp else self.without("xmp")._replace(xmp=xmp)

    def _with_exif(self, exif: bytes) -> "Metadata":
        return self if exif == self.exif else self.without("exif")._replace(exif=exif)

    def misfit(self, format: Format) -> str | None:
        """The presentation that `format` cannot hold."""
        if self.page_size is None or format == JPEG:
            return None
        width, height = self.page_size
        return f"its EXIF has browsers show it at {width}×{height}, which only JPEG can say; `resize` it to convert it"

    def for_format(self, format: Format) -> "Metadata":
        """With the parts that this format takes, and with only the fields that those do not hold."""
        if misfit := self.misfit(format):
            raise ColorquantError(misfit)
        parts = self.parts if format == self.origin else ()
        roles, keywords = {part.role for part in parts}, {part.keyword for part in parts}
        return self._replace(
            parts=parts,
            dpi=None if roles & {"density", "exif"} and not self.page_size else self.dpi,
            text=tuple(entry for entry in self.text if entry[0] not in keywords),
            exif=b"" if "exif" in roles or len(self.exif) > MAX_TEXT else self.exif,
            xmp=b"" if "xmp" in roles or len(self.xmp) > format.max_xmp else self.xmp,
            orientation=1 if "exif" in roles else self.orientation,
            profile=b"" if "color" in roles or (self.adobe_rgb and format == JPEG) else self.profile,
        )

    def losses(self, format: Format) -> list[str]:
        """Warnings about what `format` cannot hold of this."""
        held, same = self.for_format(format), format == self.origin
        lost = {
            "EXIF": self.exif and not (format.exif and (held.exif or held.stored("exif"))),
            "so much XMP": self.xmp and not (held.xmp or held.stored("xmp")),
            "text other than credits": not format.free_text and any(key not in CREDITS for key, _ in held.text),
            "so much text": not same and any(part.content is None for part in self.parts),
            "IPTC or another format's own metadata": not same and (self.iptc or any(self.stored("other"))),
        }
        return [f"{format.label} has no place for {name}, so that was left out" for name in lost if lost[name]]

    def stored(self, *roles: Role) -> list[bytes]:
        return [part.data for part in self.parts if part.role in roles]

    def as_exif(self) -> bytes:
        """EXIF with the presentation and the credits, for a format that has no other place for them."""
        if self.stored("exif"):
            return b""
        credits = {keyword: value for keyword, value in self.text if keyword in CREDITS}
        marked = self.adobe_rgb and not self.profile
        return Exif(self.exif).stating(self.orientation, self.dpi, credits, self.page_size, marked)

    def blanked_exif(self, room: int) -> bytes:
        """A copy's EXIF at the length of the original, for a file in which nothing may move."""
        own = self._replace(dpi=Metadata.of(None, (), exif=self.exif).dpi, xmp=b"", iptc=b"", text=(), parts=())
        return (own.kept(Keep.CREDITS).as_exif() or EMPTY)[:room].ljust(room, b"\0")
