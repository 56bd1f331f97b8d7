"""`colorquant FILE...`: reduce or compress."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any

from colorquant.batch.images import outcomes
from colorquant.batch.planning import plan
from colorquant.batch.runner import Runner
from colorquant.batch.walking import STREAM, as_paths
from colorquant.cli.process import set_up
from colorquant.cli.report import Report
from colorquant.cli.terminal import complain, is_terminal
from colorquant.codecs.formats import GIF, JPEG, PNG, SVG
from colorquant.errors import ColorquantError, UsageError
from colorquant.options import DEFINITIONS, Options, parse_options

if TYPE_CHECKING:
    from concurrent.futures import Executor

_CONNECT_SECONDS = 10


@contextmanager
def _cluster(address: str | None, quiet: bool) -> "Iterator[Executor | None]":
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise UsageError("--scheduler needs the extra colorquant[cluster]: pip install distributed") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ColorquantError(f"cannot reach the scheduler at {address}: {error}") from error
    with client:
        if not (quiet or client.nthreads()):  # the tasks are sent anyway, since a cluster may start workers for them
            complain(message=f"waiting for workers: the scheduler at {address} has none yet")
        yield client.get_executor(pure=False)


def _options(given: dict[str, Any]) -> Options:
    """Loads numpy only if colors are given, so that a run with nothing to do stays quick."""
    values = {name: given.get(name) for name in DEFINITIONS}
    options = parse_options(values)
    if (options.palette, options.lock, options.recolor) == (None, None, None):
        return options

    from colorquant.settings import read_options

    return read_options(values)


def command(given: dict[str, Any]) -> int:
    options = _options(given)
    planned = plan(as_paths(given["inputs"]), given["output"], options, given["scheduler"] is not None)
    if any(task.output == STREAM for task in planned.tasks) and is_terminal(sys.stdout) and not options.dry_run:
        raise UsageError("will not write an image to a terminal; redirect the output, or name a file with -o")
    needs_pillow = not planned.formats <= {PNG, GIF, JPEG, SVG}
    report = Report(planned, options, given["json"], given["quiet"])
    with _cluster(given["scheduler"], given["quiet"]) as executor:
        runner = Runner(options.jobs, executor, planned.small, partial(set_up, needs_pillow))
        with closing(outcomes(planned, options, runner)) as results:
            report.follow(results)
    report.conclude(planned.history.orphans(planned.mirrors) if planned.history else {})
    return int(report.failed)
