"""Colors as CSS writes them."""

import colorsys
import re

from colorquant.errors import ColorquantError

Color = tuple[int, int, int, int]

_HEX = re.compile(r"(?:#|0x)?([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})")
_FUNCTION = re.compile(r"(rgb|hsl)a?\((.*)\)")
_NUMBER = re.compile(r"(-?(?:\d{1,9}(?:\.\d*)?|\.\d+))(%|deg)?")


def from_hex(text: str) -> Color | None:
    if not (match := _HEX.fullmatch(text.lower())):
        return None
    digits = match[1] if len(match[1]) > 4 else "".join(digit * 2 for digit in match[1])
    red, green, blue, alpha = bytes.fromhex(digits.ljust(8, "f"))
    return red, green, blue, alpha


def to_hex(color: Color) -> str:
    return "#" + bytes(color[:3] if color[3] == 255 else color).hex()


def named_colors() -> dict[str, Color]:
    from PIL import ImageColor

    return {name: (*ImageColor.getrgb(name)[:3], 255) for name in list(ImageColor.colormap)}


def parse_color(text: str) -> Color:
    """A name, hex digits with or without `#`, `rgb()` or `hsl()`."""
    lowered = text.strip().lower()
    color = (0, 0, 0, 0) if lowered == "transparent" else from_hex(lowered) or _from_function(lowered)
    if color := color or named_colors().get(lowered):
        return color
    raise ColorquantError(f"{text!r:.60} is not a color; write a CSS color such as red, #ff8800 or rgb(255 136 0)")


def split_colors(text: str) -> list[str]:
    """Cut a list at commas, semicolons and spaces, except within parentheses."""
    return re.findall(r"[^\s,;(]*\([^)]*\)?|[^\s,;(]+", text)


def _from_function(text: str) -> Color | None:
    if not (function := _FUNCTION.fullmatch(text)):
        return None
    words = re.findall(r"[^\s,/]+", function[2])
    numbers = [number for word in words if (number := _NUMBER.fullmatch(word))]
    if len(numbers) != len(words) or len(words) not in (3, 4):
        return None
    ranges = (255, 255, 255, 1) if function[1] == "rgb" else (360, 100, 100, 1)
    parts = [
        float(number[1]) / (100 if number[2] == "%" else top) for number, top in zip(numbers, ranges, strict=False)
    ]
    if not all(0 <= part <= 1 for part in parts[function[1] == "hsl" :]):
        return None
    if function[1] == "hsl":
        parts[:3] = colorsys.hls_to_rgb(parts[0] % 1, parts[2], parts[1])
    red, green, blue, alpha = (int(255 * part + 0.5) for part in [*parts, 1][:4])
    return red, green, blue, alpha
