"""Colors as CSS writes them."""

import colorsys
import math
import re
from collections.abc import Sequence
from functools import cache, lru_cache

import numpy as np

from colorquant.color.spaces import OKLAB_AXES, OKLAB_CONES, to_linear
from colorquant.errors import ColorquantError

Color = tuple[int, int, int, int]
Oklch = tuple[float, float, float]  # lightness from 0 to 1, chroma, and hue in degrees, which is 0 for a gray

_LIGHT: list[float] = to_linear(np.arange(256) / 255).tolist()  # of each 8-bit level
_HEX = re.compile(r"(?:#|0x)?([0-9a-f]{3,4}|[0-9a-f]{6}|[0-9a-f]{8})")
_FUNCTION = re.compile(r"(rgb|hsl)a?\((.*)\)")
_NUMBER = re.compile(r"(-?(?:\d{1,9}(?:\.\d*)?|\.\d+))(%|deg)?")
# Decimal numbers with commas between them, or with spaces.
_DECIMALS = re.compile(r"(?:\d{1,3}(?:\s*,\s*\d{1,3}(?![\w.]))+|\d{1,3}(?:\s+\d{1,3}(?![\w.]))+)")


def from_hex(text: str) -> Color | None:
    if not (match := _HEX.fullmatch(text.lower())):
        return None
    digits = match[1] if len(match[1]) > 4 else "".join(digit * 2 for digit in match[1])
    red, green, blue, alpha = bytes.fromhex(digits.ljust(8, "f"))
    return red, green, blue, alpha


def is_hex_not_decimal(digits: str) -> bool:
    """Without a `#`, "255" is a level or a catalog number, and not #225555. Only grays such as "333" are written so."""
    return not (digits.isdigit() and len(digits) < 6) or (len(digits) == 3 and len(set(digits)) == 1)


def check_scale(colors: Sequence[Sequence[int]]) -> None:
    """Refuse colors, given as whole numbers, that may be meant on a scale of 0 to 1."""
    if max(max(color[:3]) for color in colors) == 1:
        raise ColorquantError("no level is over 1, so the scale may be 0 to 1 or 0 to 255; write the colors as #rrggbb")
    if max((color[3] for color in colors if len(color) == 4), default=0) == 1:
        raise ColorquantError("no alpha is over 1, so its scale may be 0 to 1 or 0 to 255; write 255 for opaque")


def _mixed(weights: Sequence[float], values: Sequence[float]) -> float:
    return weights[0] * values[0] + weights[1] * values[1] + weights[2] * values[2]


def luminance(color: Color) -> float:
    return _mixed((0.2126, 0.7152, 0.0722), [_LIGHT[level] for level in color])


@lru_cache(maxsize=512)  # a swatch needs it for its name too
def to_oklch(color: Color) -> Oklch:
    light = [_LIGHT[level] for level in color]
    cones = [math.cbrt(_mixed(row, light)) for row in OKLAB_CONES.tolist()]
    lightness, a, b = (_mixed(row, cones) for row in OKLAB_AXES.tolist())
    chroma = round(math.hypot(a, b), 4)
    return round(lightness, 4), chroma, round(math.degrees(math.atan2(b, a)) % 360, 2) if chroma else 0.0


def to_hex(color: Color) -> str:
    return "#" + bytes(color[:3] if color[3] == 255 else color).hex()


@cache
def named_colors() -> dict[str, Color]:
    from PIL import ImageColor

    return {name: (*ImageColor.getrgb(name)[:3], 255) for name in list(ImageColor.colormap)}


def parse_color(text: str) -> Color:
    """A name, hex digits with or without `#`, `rgb()`, `hsl()`, or decimal R, G and B."""
    lowered = text.strip().lower()
    if _DECIMALS.fullmatch(lowered.strip("()")) or not is_hex_not_decimal(lowered):
        return _from_decimals(lowered)
    color = (0, 0, 0, 0) if lowered == "transparent" else from_hex(lowered) or from_function(lowered)
    if color := color or named_colors().get(lowered):
        return color
    raise ColorquantError(f"{text!r:.60} is not a color; write a CSS color such as red, #ff8800 or rgb(255 136 0)")


def _from_decimals(text: str) -> Color:
    numbers = re.findall(r"\d+", text)
    levels = [int(number) for number in numbers]
    may_be_grays = len(set(numbers)) == 3 and all(map(is_hex_not_decimal, numbers))
    if len(levels) != 3 or max(levels) > 255 or may_be_grays:
        raise ColorquantError(
            f"{text!r:.60} is not clearly a color; write R,G,B from 0 to 255 with ; between colors, or hex with a #"
        )
    color = (levels[0], levels[1], levels[2], 255)
    check_scale([color])
    return color


def split_colors(text: str) -> list[str]:
    """Cut a list at commas, semicolons and spaces, except within parentheses and between decimal levels."""
    colors = []
    for item in re.findall(rf"{_DECIMALS.pattern}|[^\s,;(]*\([^)]*\)?|[^\s,;(]+", text):
        numbers = re.findall(r"\d+", item) if _DECIMALS.fullmatch(item) else []
        are_grays = numbers and all(map(is_hex_not_decimal, numbers)) and (len(numbers) != 3 or max(numbers) > "255")
        colors += numbers if are_grays else [item]
    return colors


def from_function(text: str) -> Color | None:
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
