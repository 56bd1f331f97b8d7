"""Run the tasks of a plan. The engine, and numpy with it, is loaded only if one of them is not done already."""

from collections.abc import Generator
from contextlib import closing
from typing import TYPE_CHECKING

from colorquant import threads
from colorquant.batch.history import History
from colorquant.batch.naming import Task
from colorquant.batch.outcome import Outcome
from colorquant.batch.planning import Plan
from colorquant.batch.runner import Failure, Runner
from colorquant.batch.walking import STREAM
from colorquant.errors import UsageError
from colorquant.options import Options

if TYPE_CHECKING:
    from colorquant.batch.job import Job
    from colorquant.cluster.fit import PaletteFit


def run_plan(planned: Plan, history: History, options: Options, runner: Runner) -> Generator[Outcome, None, None]:
    if runner.executor and any(STREAM in (task.input, task.output) for task in planned.tasks):
        raise UsageError("standard input and output cannot be used with other machines or processes")
    return _outcomes(planned.tasks, history, options, runner)


def _outcomes(tasks: list[Task], history: History, options: Options, runner: Runner) -> Generator[Outcome, None, None]:
    done = [history.unchanged(task) for task in tasks]
    remaining = [task for task, outcome in zip(tasks, done, strict=True) if outcome is None]
    try:
        with closing(_perform(remaining, tasks, history, options, runner)) as results:
            for task, outcome in zip(tasks, done, strict=True):
                result = outcome or next(results)
                if isinstance(result, Failure):
                    result = Outcome(task.input, None, "failed", message=result.message)
                yield result
    finally:
        if not options.dry_run:
            history.tidy(remaining)


def _perform(
    remaining: list[Task], tasks: list[Task], history: History, options: Options, runner: Runner
) -> Generator[Outcome | Failure, None, None]:
    from colorquant.batch.delivery import Files
    from colorquant.batch.job import Job
    from colorquant.settings import settings_for

    job = Job(options, settings_for(options), Files.here(options))
    if options.shared_palette and len(tasks) > 1:
        job = job._replace(shared=_shared_palette(tasks, job, runner))
    yield from runner.map(job.perform, ((task, history.provenance(task)) for task in remaining), len(remaining))


def _shared_palette(tasks: list[Task], job: "Job", runner: Runner) -> "PaletteFit | None":
    """A file that cannot be read is reported when its turn comes to be written."""
    from colorquant import pipeline
    from colorquant.cluster.stats import Turn, merged_if_any

    calls = ((task, Turn(number, len(tasks))) for number, task in enumerate(tasks) if not (task.failure or task.spared))
    results = runner.map(job.measure, calls, len(tasks), large_results=True)
    stats = merged_if_any(result for result in results if not isinstance(result, Failure))
    with threads.Cores(runner.jobs).working():
        return pipeline.choose_palette(stats, job.settings) if stats else None
