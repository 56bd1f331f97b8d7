"""Files and folders: plan the outputs, run the tasks, and report what became of each."""

import os
from collections.abc import Generator, Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, Any

from colorquant import threads
from colorquant.batch.planning import Plan, plan
from colorquant.batch.running import stream
from colorquant.batch.walking import STREAM, as_paths
from colorquant.batch.worker import Job, failed
from colorquant.batch.worker import Outcome as Outcome
from colorquant.errors import UsageError
from colorquant.formats.reading import PathLike
from colorquant.options import Options, parse_options
from colorquant.scheme import merged, settle, with_palettes

if TYPE_CHECKING:
    from concurrent.futures import Executor


def process(
    inputs: PathLike | Iterable[PathLike],
    output: PathLike | None = None,
    *,
    executor: "Executor | None" = None,
    **options: Any,
) -> Iterator[Outcome]:
    """Do what the command does, and yield an Outcome for each image, in order. Keyword arguments are its options.

    Wrong usage raises at once. The work is done as the result is iterated, on threads, or on `executor`,
    whose workers must see the same paths.
    """
    settings = with_palettes(parse_options(options))
    return run(plan(as_paths(inputs), None if output is None else os.fsdecode(output), settings), settings, executor)


def run(planned: Plan, options: Options, executor: "Executor | None" = None) -> Generator[Outcome, None, None]:
    if executor and any(STREAM in (task.input, task.output) for task in planned.tasks):
        raise UsageError("standard input and output cannot be used with other machines or processes")
    return _outcomes(planned, Job(options, os.getcwd(), os.urandom(6).hex()), executor)


def _outcomes(planned: Plan, job: Job, executor: "Executor | None") -> Generator[Outcome, None, None]:
    tasks, jobs = planned.tasks, job.options.jobs
    if job.options.shared_palette and len(tasks) > 1:
        calls = ((task, number, len(tasks)) for number, task in enumerate(tasks) if not task.failure)
        surveys = filter(None, stream(job.look, calls, len(tasks), jobs, executor, lambda *_: None, ahead=2))
        if first := next(surveys, None):
            seen = merged(chain([first], surveys))
            with threads.Cores(jobs).working():
                job = job._replace(shared=settle(seen, job.options))
    yield from stream(
        job.perform, zip(tasks), len(tasks), jobs, executor, lambda call, error: failed(call[0].input, error)
    )
