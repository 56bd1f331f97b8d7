"""The tags of EXIF that say how to show a picture and whose it is (CIPA DC-008)."""

from collections.abc import Mapping

from colorquant.codecs.metadata.text import as_text
from colorquant.codecs.metadata.tiff import BYTES, SHORT, TEXT, Tiff, Value

PREFIX = b"Exif\0\0"
EMPTY = b"MM\0*\0\0\0\x08" + bytes(6)
CREDIT_TAGS = {"Title": 0x9C9B, "Author": 0x013B, "Copyright": 0x8298}
_ORIENTATION, _ACROSS, _DOWN, _UNIT, _INCHES, _CENTIMETERS = 274, 282, 283, 296, 2, 3
_DETAILS, _MAKER_NOTE, _COLOR_SPACE, _WIDTH, _HEIGHT, _INTEROP = 0x8769, 0x927C, 0xA001, 0xA002, 0xA003, 0xA005
_SRGB, _UNCALIBRATED, _RULE = 1, 0xFFFF, 1
_NO_TAGS = Tiff(EMPTY[:4] + bytes(4))  # a header without a directory


class Exif:
    """A block of EXIF. Damage is no reason to refuse a good picture, so a tag that cannot be read is absent."""

    def __init__(self, block: bytes) -> None:
        self.block, self._tiff = block, Tiff(block) if block else _NO_TAGS
        self._tags = self._tiff.directory(self._tiff.first)[0] if self._tiff.first else {}
        for pointer in (_DETAILS, _INTEROP):
            if pointer in self._tags:
                self._tags = self._tiff.directory(int(self._number(pointer)))[0] | self._tags

    def _number(self, tag: int, default: float = 0) -> float:
        if tag not in self._tags:
            return default
        return next((number for number in self._tiff.numbers(self._tags[tag]) if 0 <= number < 1 << 32), default)

    def _bytes(self, tag: int) -> bytes:
        return self.block[self._tags[tag].value] if tag in self._tags else b""

    @property
    def orientation(self) -> int:
        """Browsers use the tag only if its type is SHORT."""
        turn = int(self._number(_ORIENTATION))
        return turn if 1 <= turn <= 8 and self._tags[_ORIENTATION].type == SHORT else 1

    @property
    def dpi(self) -> tuple[float, float]:
        scale = {_INCHES: 1.0, _CENTIMETERS: 2.54}.get(int(self._number(_UNIT, _INCHES)), 0)
        return scale * self._number(_ACROSS), scale * self._number(_DOWN)

    @property
    def is_adobe_rgb(self) -> bool:
        """Cameras say so without a profile, by the "option file" rule of DCF."""
        return self._number(_COLOR_SPACE) == _UNCALIBRATED and self._bytes(_RULE).startswith(b"R03")

    @property
    def has_maker_note(self) -> bool:
        return _MAKER_NOTE in self._tags

    def page_size(self, width: int, height: int) -> tuple[int, int] | None:
        """What HTML calls the density-corrected size: a stated size counts if it is the real one at 72 dpi."""
        stated = int(self._number(_WIDTH)), int(self._number(_HEIGHT))
        if self._number(_UNIT) != _INCHES or not all((*self.dpi, *stated)) or stated == (width, height):
            return None
        return stated if stated == (int(width * 72 / self.dpi[0] + 0.5), int(height * 72 / self.dpi[1] + 0.5)) else None

    @property
    def credits(self) -> dict[str, str]:
        found = {}
        for keyword, tag in CREDIT_TAGS.items():
            if raw := self._bytes(tag):
                text = raw.decode("utf-16-le", "replace") if keyword == "Title" else as_text(raw)
                found[keyword] = text.replace("\0", " ").strip()
        return {keyword: text for keyword, text in found.items() if text}

    def _updated(self, changes: Mapping[int, Value]) -> bytes:
        return (self._tiff if self._tiff.first else _NO_TAGS).updated(changes) if changes else self.block

    def with_size(self, width: int, height: int) -> bytes:
        return self._updated({_DETAILS: {_WIDTH: width, _HEIGHT: height}} if self._number(_WIDTH) else {})

    def in_srgb(self) -> bytes:
        rule = {_INTEROP: {_RULE: (TEXT, b"R98\0")}} if self.is_adobe_rgb else {}
        return self._updated({_DETAILS: {_COLOR_SPACE: _SRGB, **rule}} if self._number(_COLOR_SPACE) > _SRGB else {})

    def stating(
        self,
        orientation: int,
        dpi: tuple[float, float] | None = None,
        credits: Mapping[str, str] | None = None,
        page_size: tuple[int, int] | None = None,
        adobe_rgb: bool = False,
    ) -> bytes:
        """The block with these values set. A credit that it has already stays as it is."""
        changes: dict[int, Value] = {_ORIENTATION: orientation} if orientation != self.orientation else {}
        if dpi and dpi != self.dpi:
            changes |= {_ACROSS: float(dpi[0]), _DOWN: float(dpi[1]), _UNIT: _INCHES}
        for keyword, text in (credits or {}).items():
            if keyword not in self.credits:
                kind, encoding = (BYTES, "utf-16-le") if keyword == "Title" else (TEXT, "utf-8")
                changes[CREDIT_TAGS[keyword]] = kind, (text + "\0").encode(encoding)
        details: dict[int, Value] = {_WIDTH: page_size[0], _HEIGHT: page_size[1]} if page_size else {}
        if adobe_rgb:
            details |= {_COLOR_SPACE: _UNCALIBRATED, _INTEROP: {_RULE: (TEXT, b"R03\0")}}
        return self._updated(changes | {_DETAILS: details} if details else changes)
