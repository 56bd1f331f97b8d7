"""Read one value, given as text or as a Python object. Each reader raises ValueError with what it expected."""

import os
import re
from collections.abc import Callable, Collection
from numbers import Integral, Real
from typing import Any, NamedTuple, TypeAlias, TypeVar

from colorquant.errors import UsageError

Value = TypeVar("Value")
Bits: TypeAlias = tuple[int, int, int]  # of red, green and blue

_DECIMAL = r"(\d{1,15}(?:\.\d*)?|\.\d+)"
_SIZE_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def checked(name: str, value: object, reader: Callable[[Any], Value]) -> Value:
    """Return `reader(value)`, or raise a UsageError that says what `name` takes."""
    try:
        return reader(value)
    except ValueError as expected:
        raise UsageError(f"`{name}` takes {expected}, not {_shown(value)}") from None


def _shown(value: object) -> str:
    if isinstance(value, int) and value.bit_length() > 200:
        return "a number so large"  # Python refuses to print the largest
    return " ".join(f"{value!r:.60}".splitlines())


def whole_number(low: int, high: int | None = None) -> Callable[[object], int]:
    def read(value: object) -> int:
        if isinstance(value, str) and re.fullmatch(r"\d{1,18}", value.strip()):
            value = int(value)
        if isinstance(value, Integral) and not isinstance(value, bool):
            whole = int(value)
            if low <= whole and (high is None or whole <= high):
                return whole
        raise ValueError(f"a whole number from {low}" + (" up" if high is None else f" to {high}"))

    return read


def number(high: int) -> Callable[[object], float]:
    def read(value: object) -> float:
        if isinstance(value, str) and re.fullmatch(_DECIMAL, value.strip()):
            value = float(value)
        if isinstance(value, Real) and not isinstance(value, bool) and value <= high and not value < 0:
            return float(value)
        raise ValueError(f"a number from 0 to {high}")

    return read


def one_of(choices: Collection[str]) -> Callable[[object], str]:
    def read(value: object) -> str:
        if isinstance(value, str) and value.lower() in choices:
            return value.lower()
        raise ValueError("one of " + ", ".join(choices))

    return read


def switch(value: object) -> bool:
    if getattr(value, "ndim", 0) == 0 and value in (True, False):
        return bool(value)
    raise ValueError("True or False")


def _each(read: Callable[[object], Value], value: object, separator: str) -> list[Value]:
    """The parts of a text or a list, or one value. Empty if `read` refuses any."""
    parts = re.split(separator, value) if isinstance(value, str) else value
    try:
        return [read(part) for part in (parts if isinstance(parts, list | tuple) else [parts])]
    except ValueError:
        return []


def score_range(value: object) -> tuple[float, float]:
    scores = _each(number(100), value, "-")
    if len(scores) not in (1, 2) or scores[0] > scores[-1]:
        raise ValueError("a score from 0 to 100, or MIN-AIM such as 70-85")
    return scores[0], scores[-1]


class Bounds(NamedTuple):
    width: int
    height: int | None = None


def width_or_box(value: object) -> Bounds:
    sides = _each(whole_number(1), value, "[xX×]")
    if len(sides) not in (1, 2):
        raise ValueError("a width such as 1600, or a box such as 800x480")
    return Bounds(*sides)


def channel_bits(value: object) -> Bits:
    depths = _each(whole_number(1, 8), value, ",")
    if len(depths) not in (1, 3):
        raise ValueError("a number from 1 to 8, or one for each of R, G and B, such as 5,6,5")
    red, green, blue = (depths * 3)[:3]
    return red, green, blue


def patterns(value: object) -> tuple[str, ...]:
    listed = value if isinstance(value, list | tuple | set | frozenset) else [value]
    if not all(isinstance(pattern, str | os.PathLike) and pattern for pattern in listed):
        raise ValueError("a pattern such as *.9.png, or a list of them")
    return tuple(map(str, listed))


def byte_count(value: object) -> int:
    if isinstance(value, str) and (match := re.fullmatch(_DECIMAL + r" *([kmg]i?)?b?", value.strip().lower())):
        value = round(float(match[1]) * _SIZE_UNITS.get(match[2] or "", 0))
    try:
        return whole_number(1)(value)
    except ValueError:
        raise ValueError("a number of bytes such as 50000, 50k or 1.5M") from None
