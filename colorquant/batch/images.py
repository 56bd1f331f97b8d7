"""Run the tasks of a plan. The engine, and numpy with it, is loaded only if one of them is not done already."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from colorquant.batch.naming import Task
from colorquant.batch.outcome import Outcome
from colorquant.batch.planning import Plan
from colorquant.batch.runner import Failure, Runner
from colorquant.batch.walking import STREAM
from colorquant.errors import UsageError
from colorquant.options import Options
from colorquant.system import threads

if TYPE_CHECKING:
    from colorquant.batch.history import History
    from colorquant.batch.job import Job
    from colorquant.cluster.fit import PaletteFit


class Run:
    def __init__(self, plan: Plan, options: Options) -> None:
        self._tasks, self._options = plan.tasks, options
        self._history: History | None = None
        if plan.record_folders():
            from colorquant.batch import history

            self._history = history.History(plan, options)

    def outcomes(self, runner: Runner) -> Generator[Outcome, None, None]:
        """One for each task, in order. The work is done as they are drawn."""
        if runner.executor and any(STREAM in (task.input, task.output) for task in self._tasks):
            raise UsageError("standard input and output cannot be used with other machines or processes")
        return self._outcomes(runner)

    def orphans(self) -> dict[str, str]:
        return self._history.orphans() if self._history else {}

    def _outcomes(self, runner: Runner) -> Generator[Outcome, None, None]:
        history = self._history
        done = [history.unchanged(task) if history else None for task in self._tasks]
        remaining = [task for task, outcome in zip(self._tasks, done, strict=True) if outcome is None]
        try:
            with closing(self._perform(remaining, runner)) as results:
                for task, outcome in zip(self._tasks, done, strict=True):
                    result = outcome or next(results)
                    if isinstance(result, Failure):
                        result = Outcome(task.input, None, "failed", message=result.message)
                    yield replace(result, dry_run=self._options.dry_run)
        finally:
            if history and not self._options.dry_run:
                history.tidy(remaining)

    def _perform(self, remaining: list[Task], runner: Runner) -> Generator[Outcome | Failure, None, None]:
        from colorquant.batch.delivery import RunFiles
        from colorquant.batch.job import Job
        from colorquant.settings import settings_for

        options, history = self._options, self._history
        job = Job(options, settings_for(options), RunFiles.here(options))
        if options.shared_palette and len(self._tasks) > 1:
            job = job._replace(shared=_shared_palette(self._tasks, job, runner))
        calls = ((task, history.provenance(task) if history else None) for task in remaining)
        yield from runner.map(job.perform, calls, len(remaining))


def _shared_palette(tasks: list[Task], job: "Job", runner: Runner) -> "PaletteFit | None":
    """A file that cannot be read is reported when its turn comes to be written."""
    from colorquant import pipeline
    from colorquant.cluster.stats import PlaceInSet, merged_if_any

    calls = (
        (task, PlaceInSet(number, len(tasks))) for number, task in enumerate(tasks) if not (task.failure or task.spared)
    )
    results = runner.map(job.measure, calls, len(tasks), large_results=True)
    stats = merged_if_any(result for result in results if not isinstance(result, Failure))
    with threads.Cores(runner.jobs).working():
        return pipeline.choose_palette(stats, job.settings) if stats else None
