"""The command line's shape and help. Options are defined and checked in `options`."""

import argparse
import os
import sys
from glob import glob
from typing import Any, NoReturn

from colorquant import __version__
from colorquant.cli.terminal import flag
from colorquant.errors import UsageError
from colorquant.options import DEFINITIONS
from colorquant.system import machine

_EXAMPLES = """\
  colorquant assets/ -o dist/                 the smallest files that look right
  colorquant photo.jpg --colors 16            exactly 16 colors
  colorquant photo.jpg --colors 16 --dither   the best-looking 16 colors
  colorquant palette logo.png --colors 5      print a palette (palette -h)"""
_PALETTE_EXAMPLES = """\
  colorquant palette logo.png --colors 5 -o brand.gpl
  colorquant palette photo.jpg --palette beads.gpl --colors 12
  colorquant palette photos/ --shared-palette --json"""

_GROUPS = {
    "reduce (you fix the colors)": "colors dither palette plots",
    "compress (you fix the look; the default)": "quality max_size recompress",
    "output": "output in_place strip format resize dry_run exclude force keep_metadata",
    "colors in detail": "effort dither_pattern dither_strength lock recolor inks bits min_area shared_palette",
    "clustering": "method space distance sample seed",
    "running": "jobs scheduler max_pixels json quiet",
}
_PALETTE_GROUPS = {
    "colors": "colors palette ignore_background",
    "output": "output force resize exclude",
    "colors in detail": "effort lock bits shared_palette method space distance sample seed",
    "running": "jobs max_pixels json quiet",
}
# What -h shows, in 24 lines of 80.
_COMMON = "output in_place dry_run exclude force quality max_size format resize colors dither palette json"
_PALETTE_COMMON = "colors palette ignore_background shared_palette output force exclude json"
_SHORT_FLAGS = {"colors": "-c", "output": "-o", "force": "-f", "jobs": "-j", "quiet": "-q"}
# The value's name (None for a switch) and the help, for what only the command has or says otherwise.
_COMMAND_HELP = {
    "output": ("PATH", "a file, a folder, or - for standard output"),
    "scheduler": ("ADDRESS", "run on a Dask cluster"),
    "json": (None, "report one JSON object a line"),
    "quiet": (None, "print only errors"),
}
_PALETTE_HELP = {
    **_COMMAND_HELP,
    "colors": ("N", "1 to 256, or auto; default 8"),
    "palette": ("COLORS", "a file or list to choose from"),
    "output": ("PATH", "save as .gpl .hex .pal .txt .csv .act .ase .json .png .css"),
    "force": (None, "replace a file in the way"),
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(message)


def _parser(for_palette: bool, groups: dict[str, str]) -> _Parser:
    name = "colorquant palette" if for_palette else "colorquant"
    parser = _Parser(
        prog=name,
        usage=f"{name} FILE|FOLDER... [options]\n\n{_PALETTE_EXAMPLES if for_palette else _EXAMPLES}",
        formatter_class=lambda prog: argparse.HelpFormatter(prog, max_help_position=28, width=80),
        add_help=False,
        allow_abbrev=False,
    )
    parser.add_argument("inputs", nargs="*", help=argparse.SUPPRESS)
    own_help = _PALETTE_HELP if for_palette else _COMMAND_HELP
    for title, options in groups.items():
        group = parser.add_argument_group(title)
        for option in options.split():
            value_name, help = own_help.get(option) or DEFINITIONS[option][1:]
            flags = [_SHORT_FLAGS[option], flag(option)] if option in _SHORT_FLAGS else [flag(option)]
            kind: dict[str, Any] = {"metavar": value_name} if value_name else {"action": "store_true", "default": None}
            if option == "exclude":
                kind["action"] = "append"
            group.add_argument(*flags, help=help, **kind)
    return parser


def _expanded(path: str) -> list[str]:
    """The shells of Windows leave wildcards to the program. Brackets are not wildcards there."""
    if not machine.WINDOWS or not ("*" in path or "?" in path) or os.path.exists(path):
        return [path]
    return sorted(glob(path.replace("[", "[[]"), recursive=True)) or [path]


def parse(arguments: list[str], for_palette: bool) -> dict[str, Any]:
    """Options that were left out are None."""
    parser = _parser(for_palette, _PALETTE_GROUPS if for_palette else _GROUPS)
    group = parser.add_argument_group("help")
    group.add_argument("-h", action="store_true", dest="brief_help", help="show the common options")
    group.add_argument("--help", action="help", help="show all options")
    group.add_argument("--version", action="version", version=f"colorquant {__version__}", help="show the version")

    # argparse loses track of "--" when inputs and options are mixed.
    split = arguments.index("--") if "--" in arguments else len(arguments)
    if "-h" in arguments[:split]:
        common = _PALETTE_COMMON if for_palette else _COMMON
        _parser(for_palette, {"common options (--help shows all)": common}).print_help()
        sys.exit(0)
    given = vars(parser.parse_intermixed_args(arguments[:split]))
    given["inputs"] = [path for named in given["inputs"] + arguments[split + 1 :] for path in _expanded(named)]
    if not given["inputs"]:
        raise UsageError(f"name a file or folder; see {parser.prog} -h")
    if given["json"] and given["quiet"]:
        raise UsageError("--json and --quiet contradict each other")
    return given
