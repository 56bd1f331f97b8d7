"""Palettes as JSON, CSS and SVG. Names are users' text, and are escaped for each."""

import html
import json
import re
from collections.abc import Sequence

from colorquant.color.css import parse_color, to_hex
from colorquant.errors import ColorquantError
from colorquant.palette.files.entry import Entry, check_count
from colorquant.palette.files.lines import text_of


def read_json(data: bytes) -> list[Entry]:
    try:
        document = json.loads(text_of(data))
    except json.JSONDecodeError as error:
        raise ColorquantError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise ColorquantError("not valid JSON for a palette") from None
    if isinstance(document, dict) and isinstance(document.get("colors"), list | dict):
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
    return entries


def _entry_of(entry: object) -> Entry:
    """From a CSS color, 3 or 4 levels, or an object with `hex` or `rgb` and perhaps `name` and `share`."""
    if isinstance(entry, str):
        return Entry(parse_color(entry))
    if isinstance(entry, list | tuple) and len(entry) in (3, 4):
        if all(isinstance(level, int) and not isinstance(level, bool) and 0 <= level <= 255 for level in entry):
            red, green, blue, alpha = [*entry, 255][:4]
            return Entry((red, green, blue, alpha))
    elif isinstance(entry, dict):
        fields = {str(key).strip().lower(): value for key, value in entry.items()}
        color, name, share = (
            fields.get("hex") or fields.get("rgb") or fields.get("color"),
            fields.get("name"),
            fields.get("share"),
        )
        if not isinstance(color, dict):
            text = "" if name is None else str(name).encode(errors="replace").decode()
            return Entry(
                _entry_of(color).color,
                text,
                share if isinstance(share, int | float) and 0 <= share <= 1 else None,
            )
    raise ColorquantError("expected a CSS color, 3 or 4 whole numbers from 0 to 255, or an object with hex or rgb")


def records(entries: Sequence[Entry]) -> list[dict[str, object]]:
    return [
        {"hex": to_hex(color), "rgb": list(color[:3]), "share": share, "name": name} for color, name, share in entries
    ]


def write_json(entries: Sequence[Entry]) -> bytes:
    rows = ",\n".join("  " + json.dumps(record) for record in records(entries))
    return f'{{"colors": [\n{rows}\n]}}\n'.encode()


def write_css(entries: Sequence[Entry]) -> bytes:
    lines = []
    for number, (color, name, _) in enumerate(entries, 1):
        # Nothing in a name may end the comment, or a <style> element around it.
        text = re.sub(r"[^\w .,()'-]", lambda match: f"\\{ord(match[0]):x} ", name)
        lines.append(f"  --color-{number}: {to_hex(color)};" + (f" /* {text} */\n" if name else "\n"))
    return (":root {\n" + "".join(lines) + "}\n").encode()


def to_svg(entries: Sequence[Entry]) -> str:
    side, columns = 40, 16
    cells = []
    for index, (color, name, share) in enumerate(entries):
        label = " ".join([to_hex(color), *([] if share is None else [f"{share:.1%}"]), name]).strip()
        label = html.escape("".join(letter for letter in label if letter.isprintable()))
        place = f'x="{index % columns * side}" y="{index // columns * side}" width="{side}" height="{side}"'
        cells.append(f'<rect {place} fill="{to_hex(color)}"><title>{label}</title></rect>')
    size = f'width="{min(len(cells), columns) * side}" height="{-(-len(cells) // columns) * side}"'
    return f'<svg xmlns="http://www.w3.org/2000/svg" {size}>{"".join(cells)}</svg>'
