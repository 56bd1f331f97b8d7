"""Run the tasks of a plan. The engine, and numpy with it, is loaded only if one of them is not done already."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import replace

from colorquant.batch.naming import Task
from colorquant.batch.outcome import Outcome
from colorquant.batch.planning import Plan
from colorquant.batch.runner import Failure, Runner
from colorquant.options import Options
from colorquant.system import threads


def outcomes(plan: Plan, options: Options, runner: Runner) -> Generator[Outcome, None, None]:
    """One for each task, in order. The work is done as they are drawn."""
    history = plan.history
    done = [history.unchanged(task) if history else None for task in plan.tasks]
    remaining = [task for task, outcome in zip(plan.tasks, done, strict=True) if outcome is None]
    try:
        with closing(_perform(remaining, plan, options, runner)) as results:
            for task, outcome in zip(plan.tasks, done, strict=True):
                result = outcome or next(results)
                if isinstance(result, Failure):
                    result = Outcome(task.input, None, "failed", message=result.message)
                yield replace(result, dry_run=options.dry_run)
    finally:
        if history and not options.dry_run:
            history.tidy(remaining)


def _perform(
    tasks: list[Task], plan: Plan, options: Options, runner: Runner
) -> Generator[Outcome | Failure, None, None]:
    from colorquant import pipeline
    from colorquant.batch.delivery import RunFiles
    from colorquant.batch.job import Job
    from colorquant.cluster.stats import PlaceInSet, merged_if_any
    from colorquant.settings import settings_for

    job, count = Job(options, settings_for(options), RunFiles.here(options)), len(plan.tasks)
    if options.shared_palette and count > 1:
        places = (
            (task, PlaceInSet(at, count)) for at, task in enumerate(plan.tasks) if not (task.failure or task.spared)
        )
        measured = runner.map(job.measure, places, count, large_results=True)
        # A file that cannot be read is reported when its turn comes to be written.
        if stats := merged_if_any(result for result in measured if not isinstance(result, Failure)):
            with threads.Cores(runner.jobs).working():
                job = job._replace(shared=pipeline.choose_palette(stats, job.settings))
    calls = ((task, plan.history.update_for(task) if plan.history else None) for task in tasks)
    yield from runner.map(job.perform, calls, len(tasks))
