"""`colorquant palette FILE...`: print or save palettes."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import closing
from functools import cache
from itertools import chain
from typing import Any

import numpy as np

from colorquant.arrays import packed
from colorquant.batch.running import stream
from colorquant.batch.walking import STREAM, Found, Walk, as_paths
from colorquant.batch.worker import read_input
from colorquant.cli.terminal import complain, printable, say
from colorquant.cluster.finder import Finder
from colorquant.color import PERCEPTUAL
from colorquant.errors import ColorquantError, UsageError
from colorquant.extraction import look_at, palette_of, palette_options
from colorquant.formats import atomic, swatches
from colorquant.formats.css_colors import named_colors
from colorquant.formats.reading import cause, naming
from colorquant.formats.sniff import extension
from colorquant.formats.swatches.web import records
from colorquant.options import PALETTE_OPTIONS
from colorquant.palette import Palette
from colorquant.scheme import Survey, merged


@cache
def _color_names() -> tuple[list[str], Finder]:
    colors = {
        name: color for name, color in named_colors().items() if "grey" not in name and name not in ("aqua", "fuchsia")
    }
    return list(colors), Finder(packed(np.array(list(colors.values()), np.uint8)), PERCEPTUAL)


def _named(palette: Palette) -> Palette:
    """With the nearest CSS name for each color that has none."""
    if len(palette):
        names, finder = _color_names()
        nearest = finder(palette.words | np.uint32(255 << 24))
        palette.names = [name or names[index] for name, index in zip(palette.names, nearest, strict=True)]
    return palette


def _show(label: str, palette: Palette, as_json: bool, several: bool) -> None:
    if as_json:
        say(json.dumps({"input": label, "colors": records(palette.swatches())}), sys.stdout)
        return
    on_terminal = sys.stdout.isatty()
    if several and on_terminal:
        say(printable(label), sys.stdout)
    for code, (color, name, share) in zip(palette.hex, palette.swatches(), strict=True):
        if on_terminal:
            swatch = "" if os.environ.get("NO_COLOR") else "\x1b[48;2;{};{};{}m      \x1b[0m  ".format(*color)
            say(f"{swatch}{code:9}{share:7.1%}  {printable(name)}", sys.stdout)
        else:
            say("\t".join([code, f"{share:.4f}", printable(name), *[printable(label)] * several]), sys.stdout)


def _save(palette: Palette, path: str, force: bool) -> None:
    with naming(path):
        data = palette.encode(extension(path))
        if os.path.isfile(path):
            if read_input(path) == data:
                return
            if not force:
                raise ColorquantError("the file exists; --force replaces it")
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        atomic.write(path, data)


def _check_output(output: str, founds: list[Found], shared: bool) -> None:
    if extension(output) not in swatches.WRITERS:
        raise UsageError(f"-o must name a palette file: {', '.join(swatches.WRITERS)}")
    if len(founds) > 1 and not shared:
        raise UsageError("-o saves one palette; add --shared-palette to fit one to all the images")
    if any(os.path.realpath(found.path) == os.path.realpath(output) for found in founds):
        raise UsageError(f"-o {output} is an input")


def command(given: dict[str, Any]) -> int:
    options = palette_options({name: given[name] for name in PALETTE_OPTIONS | {"shared_palette"}})
    paths, output = as_paths(given["inputs"]), None if given["output"] == STREAM else given["output"]
    founds = list(Walk(paths))
    if output is not None:
        _check_output(output, founds, options.shared_palette)
    failures = 0

    def examine(found: Found) -> tuple[Survey | Palette | None, list[str]]:
        """The result, and its warnings or else the failure."""
        if found.failure:
            return None, [found.failure]
        try:
            seen, warnings = look_at(read_input(STREAM) if found.path == STREAM else found.path, options)
            if options.shared_palette:
                return seen, warnings
            palette = palette_of(seen, options, warnings)
            return palette, list(palette.warnings)
        except (ColorquantError, OSError) as error:
            return None, [cause(error)]

    def results() -> Iterator[tuple[str, Any]]:
        nonlocal failures
        with closing(stream(examine, zip(founds), len(founds), options.jobs, ahead=2)) as examined:
            for found, (result, notes) in zip(founds, examined, strict=True):
                failures += result is None
                for note in notes if result is None or not given["quiet"] else ():
                    complain(found.path, *["warning"] * (result is not None), note)
                if result is not None:
                    yield found.path, result

    palettes = results()
    if options.shared_palette and (first := next(palettes, None)):
        palettes = iter([(" ".join(paths), palette_of(merged(seen for _, seen in chain([first], palettes)), options))])
    for label, palette in palettes:
        _named(palette)
        if output is not None:
            _save(palette, output, given["force"])
        if not given["quiet"]:
            _show(label, palette, given["json"], len(founds) > 1 and not options.shared_palette)
    return int(failures > 0)
