"""`colorquant palette FILE...`: print or save palettes."""

import json
import math
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from itertools import product
from typing import Any, TypeVar

from colorquant import extraction
from colorquant.batch.delivery import RunFiles
from colorquant.batch.runner import Failure, Runner
from colorquant.batch.walking import STREAM, Found, Walk, as_paths
from colorquant.cli.terminal import complain, is_terminal, obeys_escapes, printable, say
from colorquant.cluster.stats import ImageStats, merged_if_any
from colorquant.errors import ColorquantError, UsageError, naming
from colorquant.options import parse_options
from colorquant.palette import ImagePalette
from colorquant.palette.files import WRITERS
from colorquant.palette.files.web import as_document
from colorquant.palette.swatches import ImageSwatch
from colorquant.settings import settings_for
from colorquant.system.paths import extension

Result = TypeVar("Result")

# Codes 0 to 15 depend on the terminal's theme. A color cube and a ramp of grays follow them.
_XTERM_COLORS = dict(
    enumerate([*product((0, 95, 135, 175, 215, 255), repeat=3), *((gray,) * 3 for gray in range(8, 239, 10))], 16)
)


def command(given: dict[str, Any]) -> int:
    options = extraction.read_extraction_options({name: given[name] for name in extraction.OPTION_NAMES})
    paths, output = as_paths(given["inputs"]), None if given["output"] == STREAM else given["output"]
    files = RunFiles.here(parse_options({"force": given["force"], "exclude": given["exclude"]}))
    founds, settings = list(Walk(paths, exclude=files.options.exclude)), settings_for(options)
    if output is not None:
        _check_output(output, founds, options.shared_palette)
    failed = False

    def measure(found: Found) -> tuple[ImageStats, list[str]]:
        if found.failure:
            raise ColorquantError(found.failure)
        return extraction.measure(files.read(found.path), settings, options.ignore_background, name=found.path)

    def extract(found: Found) -> tuple[ImagePalette, list[str]]:
        stats, warnings = measure(found)
        return extraction.main_colors(stats, settings), warnings

    def warn(label: str, warnings: Iterable[str]) -> None:
        for warning in () if given["quiet"] else warnings:
            complain(label, "warning", message=warning)

    def each_input(work: Callable[[Found], tuple[Result, list[str]]]) -> Iterator[tuple[str, Result]]:
        """The path and the result of each input that does not fail."""
        nonlocal failed
        with closing(Runner(options.jobs).map(work, zip(founds), len(founds), options.shared_palette)) as results:
            for found, result in zip(founds, results, strict=True):
                if isinstance(result, Failure):
                    failed = True
                    complain(found.path, message=result.message)
                else:
                    warn(found.path, result[1])
                    yield found.path, result[0]

    def present(label: str, palette: ImagePalette) -> None:
        warn(label, palette.warnings)
        if output is not None:
            with naming(output):
                data = palette.encode(extension(output))
            files.deliver(data, output, None)
        if not given["quiet"]:
            _show(label, palette, given["json"], len(founds) > 1 and not options.shared_palette)

    if not options.shared_palette:
        for path, palette in each_input(extract):
            present(path, palette)
    elif total := merged_if_any(stats for _, stats in each_input(measure)):
        present(" ".join(paths), extraction.main_colors(total, settings))
    return int(failed)


def _check_output(output: str, founds: list[Found], shared: bool) -> None:
    if extension(output) not in WRITERS:
        raise UsageError(f"`output` must name a palette file: {', '.join(WRITERS)}")
    if len(founds) > 1 and not shared:
        raise UsageError("`output` saves one palette; add `shared_palette` to fit one to all the images")
    if any(os.path.realpath(found.path) == os.path.realpath(output) for found in founds):
        raise UsageError(f"`output` {output} is an input")


def _show(label: str, palette: ImagePalette, as_json: bool, several: bool) -> None:
    if as_json:
        say(json.dumps({"input": label, **as_document(palette._content())}), sys.stdout)
    elif is_terminal(sys.stdout):
        if several:
            say(printable(label), sys.stdout)
        swatches, roles = palette.swatches, {"dominant": palette.dominant, "accent": palette.accent}
        others = dict.fromkeys(swatch for swatch in roles.values() if swatch and swatch not in swatches)
        for swatch in (*swatches, *others) if swatches else ():
            line = f"{_patch(swatch)}{swatch.hex:9}{swatch.share:7.1%}{swatch.count:12,} px  {printable(swatch.name)}"
            marks = ", ".join(role for role, chosen in roles.items() if chosen == swatch)
            say(f"{line}  ({marks})" if marks else line, sys.stdout)
    else:
        for swatch in palette.swatches:
            cells = [swatch.hex, f"{swatch.share:.4f}", printable(swatch.name)]
            say("\t".join([*cells, printable(label)] if several else cells), sys.stdout)


def _patch(swatch: ImageSwatch) -> str:
    """In 24-bit color only where the terminal says that it has it. Others would garble it, so they get 256 colors."""
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not obeys_escapes(sys.stdout):
        return ""
    if swatch.name == "transparent":
        return " " * 8
    if os.environ.get("COLORTERM") in ("truecolor", "24bit") or "WT_SESSION" in os.environ:
        return "\x1b[48;2;{};{};{}m      \x1b[0m  ".format(*swatch.rgb)
    nearest = min(_XTERM_COLORS, key=lambda code: math.dist(_XTERM_COLORS[code], swatch.rgb))
    return f"\x1b[48;5;{nearest}m      \x1b[0m  "
