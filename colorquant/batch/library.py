"""The command's work on files and folders, as a function."""

import os
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from typing import Unpack

from colorquant.batch.images import outcomes
from colorquant.batch.outcome import Outcome
from colorquant.batch.planning import plan
from colorquant.batch.runner import Runner
from colorquant.batch.walking import as_paths
from colorquant.options.keywords import ProcessKeywords, spelled_out
from colorquant.settings import read_options
from colorquant.system.paths import PathLike


@spelled_out(ProcessKeywords)
def process(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    executor: Executor | None = None,
    **options: Unpack[ProcessKeywords],
) -> Iterator[Outcome]:
    """Do what the command does, and yield an Outcome for each image, in order.

    Wrong usage raises at once. The work is done as the result is iterated.

    Parameters
    ----------
    inputs
        Files and folders.
    output
        A file or a folder. Without it, results are named after their inputs.
    executor
        Runs the files in place of this process's threads. Its workers must see the same paths.
    """
    checked = read_options(options, ProcessKeywords.__annotations__)
    planned = plan(as_paths(inputs), None if output is None else os.fsdecode(output), checked, executor is not None)
    return outcomes(planned, checked, Runner(checked.jobs, executor, planned.small))
