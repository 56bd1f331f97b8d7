"""`colorquant palette FILE...`: print or save palettes."""

import json
import os
import sys
from contextlib import closing
from typing import Any

from colorquant import extraction
from colorquant.batch.delivery import Files
from colorquant.batch.palettes import PaletteJob, each_palette, shared_palette
from colorquant.batch.runner import Runner
from colorquant.batch.walking import STREAM, Found, Walk, as_paths
from colorquant.cli.terminal import complain, printable, say
from colorquant.errors import UsageError, naming
from colorquant.options import parse_options
from colorquant.palette import Palette
from colorquant.palette.files import WRITERS
from colorquant.palette.files.web import records
from colorquant.palette.names import with_css_names
from colorquant.paths import extension
from colorquant.settings import settings_for


def command(given: dict[str, Any]) -> int:
    options = extraction.read_extraction_options({name: given[name] for name in extraction.OPTION_NAMES})
    paths, output = as_paths(given["inputs"]), None if given["output"] == STREAM else given["output"]
    founds = list(Walk(paths))
    if output is not None:
        _check_output(output, founds, options.shared_palette)
    files = Files.here(parse_options({"force": given["force"]}))
    job, runner = PaletteJob(settings_for(options), files), Runner(options.jobs)
    if options.shared_palette:
        results, several = shared_palette(founds, " ".join(paths), job, runner), False
    else:
        results, several = each_palette(founds, job, runner), len(founds) > 1
    failed = False
    with closing(results):
        for label, palette, warnings, failure in results:
            if failure:
                failed = True
                complain(label, message=failure)
            for warning in () if given["quiet"] else warnings:
                complain(label, "warning", message=warning)
            if palette is None:
                continue
            with_css_names(palette)
            if output is not None:
                with naming(output):
                    data = palette.encode(extension(output))
                files.deliver(data, output, None)
            if not given["quiet"]:
                _show(label, palette, given["json"], several)
    return int(failed)


def _check_output(output: str, founds: list[Found], shared: bool) -> None:
    if extension(output) not in WRITERS:
        raise UsageError(f"`output` must name a palette file: {', '.join(WRITERS)}")
    if len(founds) > 1 and not shared:
        raise UsageError("`output` saves one palette; add `shared_palette` to fit one to all the images")
    if any(os.path.realpath(found.path) == os.path.realpath(output) for found in founds):
        raise UsageError(f"`output` {output} is an input")


def _show(label: str, palette: Palette, as_json: bool, several: bool) -> None:
    if as_json:
        say(json.dumps({"input": label, "colors": records(palette._entries())}), sys.stdout)
        return
    on_terminal = sys.stdout.isatty()
    if several and on_terminal:
        say(printable(label), sys.stdout)
    for code, (color, name, share) in zip(palette.hex, palette._entries(), strict=True):
        if on_terminal:
            swatch = "" if os.environ.get("NO_COLOR") else "\x1b[48;2;{};{};{}m      \x1b[0m  ".format(*color)
            say(f"{swatch}{code:9}{share:7.1%}  {printable(name)}", sys.stdout)
        else:
            cells = [code, f"{share:.4f}", printable(name)]
            say("\t".join([*cells, printable(label)] if several else cells), sys.stdout)
