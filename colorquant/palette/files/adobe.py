"""Adobe's color table (.act) and swatch exchange (.ase)."""

import math
import struct
from collections.abc import Sequence

from colorquant.errors import ColorquantError
from colorquant.palette.entry import Entry, check_count

_NO_INDEX = 0xFFFF
_COLOR_BLOCK = 1
_MODEL_SIZES = {b"RGB ": 3, b"CMYK": 4, b"LAB ": 3, b"GRAY": 1}
_D50 = (0.96422, 1.0, 0.82521)
_D50_XYZ_TO_SRGB = (
    (3.1338561, -1.6168667, -0.4906146),
    (-0.9787684, 1.9161415, 0.033454),
    (0.0719453, -0.2289914, 1.4052427),
)


def read_act(data: bytes) -> list[Entry]:
    if len(data) not in (768, 772):
        raise ColorquantError(f"an .act file has 768 or 772 bytes, not {len(data)}")
    count, clear = struct.unpack(">HH", data[768:]) if data[768:] else (256, _NO_INDEX)
    count = count if 0 < count <= 256 else 256
    return [Entry((data[3 * i], data[3 * i + 1], data[3 * i + 2], 0 if i == clear else 255)) for i in range(count)]


def write_act(entries: Sequence[Entry]) -> bytes:
    clear = [index for index, entry in enumerate(entries) if not entry.opaque]
    if len(entries) > 256 or len(clear) > 1 or (clear and entries[clear[0]].color[3]):
        raise ColorquantError("an .act file holds up to 256 colors, all opaque but for one clear; use .gpl or .json")
    table = b"".join(bytes(entry.color[:3]) for entry in entries)
    return table.ljust(768, b"\0") + struct.pack(">HH", len(entries), clear[0] if clear else _NO_INDEX)


def read_ase(data: bytes) -> list[Entry]:
    if not data.startswith(b"ASEF"):
        raise ColorquantError("not an Adobe swatch exchange file (Aseprite's sprites also end in .ase)")
    entries, at = [], 12
    try:
        for _ in range(struct.unpack_from(">I", data, 8)[0]):
            kind, size = struct.unpack_from(">HI", data, at)
            if kind == _COLOR_BLOCK:  # the others open and close groups
                entries.append(_read_color(data[at + 6 : at + 6 + size]))
                check_count(len(entries))
            at += 6 + size
    except struct.error:
        raise ColorquantError(f"the file is truncated after {len(entries)} colors") from None
    return entries


def _read_color(block: bytes) -> Entry:
    end = 2 + 2 * struct.unpack_from(">H", block)[0]
    name = block[2:end].decode("utf-16-be", "replace").rstrip("\0")
    model = struct.unpack_from("4s", block, end)[0].upper()
    values = list(struct.unpack_from(f">{_MODEL_SIZES.get(model, 0)}f", block, end + 4))
    if not values or not all(math.isfinite(value) for value in values):
        raise ColorquantError(f"the color {name!r:.60} has an unknown color model or no valid value")
    if model == b"CMYK":
        values = [(1 - ink) * (1 - values[3]) for ink in values[:3]]
    elif model == b"LAB ":
        values = _from_lab(100 * values[0], values[1], values[2])
    red, green, blue = (round(255 * min(max(value, 0), 1)) for value in (values * 3)[:3])
    return Entry((red, green, blue, 255), name)


def _from_lab(lightness: float, a: float, b: float) -> list[float]:
    middle = (lightness + 16) / 116
    roots = (middle + a / 500, middle, middle - b / 200)
    xyz = [white * (t**3 if t > 6 / 29 else (t - 4 / 29) * 108 / 841) for t, white in zip(roots, _D50, strict=True)]
    light = [sum(weight * value for weight, value in zip(row, xyz, strict=True)) for row in _D50_XYZ_TO_SRGB]
    return [12.92 * value if value <= 0.0031308 else 1.055 * value ** (1 / 2.4) - 0.055 for value in light]


def write_ase(entries: Sequence[Entry]) -> bytes:
    if not all(entry.opaque for entry in entries):
        raise ColorquantError("an .ase file cannot hold translucent colors; use .gpl or .json")
    blocks = []
    for color, name, *_ in entries:
        text = (name[:4096] + "\0").encode("utf-16-be")
        values = struct.pack(">4s3fH", b"RGB ", *(level / 255 for level in color[:3]), 2)
        blocks.append(struct.pack(">HIH", _COLOR_BLOCK, 2 + len(text) + len(values), len(text) // 2) + text + values)
    return struct.pack(">4sHHI", b"ASEF", 1, 0, len(blocks)) + b"".join(blocks)
