"""The command line's shape and help. Values are checked in `options`."""

import argparse
from typing import Any, NoReturn

from colorquant import __version__
from colorquant.errors import UsageError
from colorquant.options import DISTANCES, EFFORTS, FORMATS, METHODS, PALETTE_OPTIONS, PATTERNS, SPACES

_EXAMPLES = """\
  colorquant photo.jpg --colors 16            exactly 16 colors
  colorquant photo.jpg --colors 16 --dither   the best-looking 16 colors
  colorquant photos/ --colors 64 -o out/      a whole tree
  colorquant assets/ -o dist/                 the smallest files that look right
  colorquant palette logo.png --colors 5      print a palette (palette --help)"""
_PALETTE_EXAMPLES = """\
  colorquant palette logo.png --colors 5 -o brand.gpl
  colorquant palette photo.jpg --palette beads.gpl --colors 12
  colorquant palette photos/ --shared-palette --json"""

# For each group: flags, the value's name (None for a switch), and the help.
_GROUPS: dict[str, list[tuple[str, str | None, str]]] = {
    "reduce (you fix the colors)": [
        ("-c --colors", "N", "1 to 256, or auto; a ceiling when compressing"),
        ("--dither", None, "mix colors to hide banding"),
        ("--palette", "COLORS", "a file or list to map to; with -c, its best N"),
        ("--plots", None, "also write the color-space and comparison plots"),
    ],
    "compress (you fix the look; the default)": [
        ("--quality", "[MIN-]AIM", "SSIMULACRA2 scores; default 70-85"),
        ("--max-size", "SIZE", "the best look within a budget, such as 50k"),
    ],
    "output": [
        ("-o --output", "PATH", "a file, a folder, or - for standard output"),
        ("--in-place", None, "replace the inputs"),
        ("--format", "NAME", ", ".join(FORMATS)),
        ("-f --force", None, "replace other files in the way; compress again"),
        ("--keep-metadata", None, "keep EXIF, XMP and text, which can hold a location"),
    ],
    "colors in detail": [
        ("--effort", "LEVEL", ", ".join(EFFORTS) + "; default normal"),
        ("--dither-pattern", "NAME", ", ".join(PATTERNS)),
        ("--dither-strength", "X", "0 to 1"),
        ("--lock", "COLORS", "colors that stay exactly, such as 'white,#e10600'"),
        ("--shared-palette", None, "one palette for all inputs"),
        ("--method", "NAME", ", ".join(METHODS)),
        ("--space", "NAME", ", ".join(SPACES)),
        ("--distance", "NAME", ", ".join(DISTANCES)),
        ("--sample", "N", "cluster this many random pixels"),
        ("--seed", "N", "for the sampling; default 0"),
    ],
    "running": [
        ("-j --jobs", "N", "threads; default: the usable cores"),
        ("--scheduler", "ADDRESS", "run on a Dask cluster"),
        ("--max-pixels", "N", "refuse larger images; default 250000000"),
        ("--json", None, "report one JSON object a line"),
        ("-q --quiet", None, "print only errors"),
    ],
}
_PALETTE_HELP = {
    "colors": "1 to 256, or auto; default 8",
    "palette": "a file or list to choose from",
    "output": "save as .gpl .hex .pal .txt .act .ase .json .png .css",
    "force": "replace a file in the way",
}
_PALETTE_FLAGS = PALETTE_OPTIONS | {"shared_palette", "output", "force", "json", "quiet"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def parse(arguments: list[str], for_palette: bool) -> dict[str, Any]:
    """Options that were left out are None."""
    name = "colorquant palette" if for_palette else "colorquant"
    parser = _Parser(
        prog=name,
        usage=f"{name} FILE|FOLDER... [options]\n\n{_PALETTE_EXAMPLES if for_palette else _EXAMPLES}",
        formatter_class=lambda prog: argparse.HelpFormatter(prog, max_help_position=28, width=80),
        add_help=False,
        allow_abbrev=False,
    )
    parser.add_argument("inputs", nargs="*", help=argparse.SUPPRESS)
    for title, rows in _GROUPS.items():
        group = parser.add_argument_group("colors" if for_palette and title.startswith("reduce") else title)
        for flags, value, help in rows:
            option = flags.split("--")[1].replace("-", "_")
            if not for_palette or option in _PALETTE_FLAGS:
                kind: dict[str, Any] = {"metavar": value} if value else {"action": "store_true", "default": None}
                group.add_argument(
                    *flags.split(), help=_PALETTE_HELP.get(option, help) if for_palette else help, **kind
                )
    group.add_argument("--version", action="version", version=f"colorquant {__version__}", help="show the version")
    group.add_argument("-h", "--help", action="help", help="show this help")

    # argparse loses track of "--" when inputs and options are mixed.
    split = arguments.index("--") if "--" in arguments else len(arguments)
    given = vars(parser.parse_intermixed_args(arguments[:split]))
    given["inputs"] += arguments[split + 1 :]
    if not given["inputs"]:
        raise UsageError(f"name a file or folder; see {name} --help")
    if given["json"] and given["quiet"]:
        raise UsageError("--json and --quiet contradict each other")
    return given
