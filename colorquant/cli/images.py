"""`colorquant FILE...`: reduce or compress."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

from colorquant.batch.images import run_plan
from colorquant.batch.planning import plan
from colorquant.batch.runner import Runner
from colorquant.batch.walking import STREAM, as_paths
from colorquant.cli.report import report
from colorquant.errors import ColorquantError, UsageError
from colorquant.options import DEFINITIONS
from colorquant.settings import read_options

if TYPE_CHECKING:
    from concurrent.futures import Executor

_CONNECT_SECONDS = 10


@contextmanager
def _cluster(address: str | None) -> "Iterator[Executor | None]":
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
        yield client.get_executor(pure=False)


def command(given: dict[str, Any]) -> int:
    options = read_options({name: given.get(name) for name in DEFINITIONS})
    planned = plan(as_paths(given["inputs"]), given["output"], options)
    if any(task.output == STREAM for task in planned.tasks) and sys.stdout.isatty():
        raise UsageError("will not write an image to a terminal; redirect the output, or name a file with -o")
    with (
        _cluster(given["scheduler"]) as executor,
        closing(run_plan(planned, options, Runner(options.jobs, executor))) as outcomes,
    ):
        return report(outcomes, planned, options, given["json"], given["quiet"])
