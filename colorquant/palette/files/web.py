"""Palettes as JSON, CSS and SVG. Names are users' text, and are escaped for each."""

import html
import json
import re
from collections.abc import Sequence
from typing import Any

from colorquant.color.css import Color, check_scale, parse_color, to_hex
from colorquant.errors import ColorquantError
from colorquant.palette.entry import Entry, PaletteFile, check_count
from colorquant.palette.files.lines import text_of
from colorquant.palette.swatches import swatch_of


def read_json(data: bytes) -> PaletteFile:
    try:
        document = json.loads(text_of(data))
    except json.JSONDecodeError as error:
        raise ColorquantError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise ColorquantError("not valid JSON for a palette") from None
    dominant = accent = None
    if isinstance(document, dict) and isinstance(document.get("colors"), list | dict):
        dominant, accent = _highlight(document.get("dominant")), _highlight(document.get("accent"))
        document = document["colors"]
    if isinstance(document, dict):
        document = [{"name": name, "hex": color} for name, color in document.items()]
    if not isinstance(document, list):
        raise ColorquantError('expected a list of colors, or an object with one under "colors"')
    check_count(len(document))
    entries = []
    for number, entry in enumerate(document, 1):
        try:
            entries.append(_entry_of(entry))
        except ColorquantError as error:
            raise ColorquantError(f"color {number}: {error}") from None
    if as_numbers := [written for written in map(_color_field, document) if isinstance(written, list)]:
        check_scale(as_numbers)
    return PaletteFile(entries, dominant, accent)


def _highlight(written: object) -> Entry | None:
    """Other programs use the same keys for other things."""
    return _entry_of(written) if isinstance(written, dict) and "oklch" in written else None


def _fields(entry: object) -> dict[str, object]:
    if not isinstance(entry, dict):
        return {"color": entry}
    return {str(key).strip().lower(): value for key, value in entry.items()}


def _color_field(entry: object) -> object:
    fields = _fields(entry)
    return fields.get("hex") or fields.get("rgb") or fields.get("color")


def _entry_of(entry: object) -> Entry:
    """From a color, or an object with `hex` or `rgb` and perhaps `name`, `share` and `count`."""
    name, share, count = map(_fields(entry).get, ("name", "share", "count"))
    return Entry(
        _color_of(_color_field(entry)),
        "" if name is None else str(name).encode(errors="replace").decode(),
        share if isinstance(share, int | float) and 0 <= share <= 1 else None,
        count if isinstance(count, int) and count >= 0 else None,
    )


def _color_of(written: object) -> Color:
    if isinstance(written, str):
        return parse_color(written)
    levels = written if isinstance(written, list) else []
    if len(levels) in (3, 4) and all(type(level) is int and 0 <= level <= 255 for level in levels):
        red, green, blue, alpha = [*levels, 255][:4]
        return red, green, blue, alpha
    raise ColorquantError("expected a CSS color, 3 or 4 whole numbers from 0 to 255, or an object with hex or rgb")


def as_document(content: PaletteFile) -> dict[str, Any]:
    dominant, accent = (entry and swatch_of(entry)._asdict() for entry in (content.dominant, content.accent))
    colors = [swatch_of(entry)._asdict() | {"name": entry.name} for entry in content.entries]
    return {"colors": colors, "dominant": dominant, "accent": accent}


def write_json(content: PaletteFile) -> bytes:
    document = as_document(content)
    rows = ",\n".join("  " + json.dumps(record) for record in document.pop("colors"))
    rest = ",\n".join(f'"{role}": {json.dumps(record)}' for role, record in document.items())
    return f'{{"colors": [\n{rows}\n],\n{rest}}}\n'.encode()


def write_css(entries: Sequence[Entry]) -> bytes:
    lines = []
    for number, (color, name, *_) in enumerate(entries, 1):
        # Nothing in a name may end the comment, or a <style> element around it.
        text = re.sub(r"[^\w .,()'-]", lambda match: f"\\{ord(match[0]):x} ", name)
        lines.append(f"  --color-{number}: {to_hex(color)};" + (f" /* {text} */\n" if name else "\n"))
    return (":root {\n" + "".join(lines) + "}\n").encode()


def to_svg(entries: Sequence[Entry]) -> str:
    side, columns = 40, 16
    cells = []
    for index, (color, name, share, _) in enumerate(entries):
        label = " ".join([to_hex(color), *([] if share is None else [f"{share:.1%}"]), name]).strip()
        label = html.escape("".join(letter for letter in label if letter.isprintable()))
        place = f'x="{index % columns * side}" y="{index // columns * side}" width="{side}" height="{side}"'
        cells.append(f'<rect {place} fill="{to_hex(color)}"><title>{label}</title></rect>')
    size = f'width="{min(len(cells), columns) * side}" height="{-(-len(cells) // columns) * side}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(cells)}</svg>'
