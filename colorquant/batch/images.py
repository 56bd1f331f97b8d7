"""Reduce or compress the files of a plan."""

from collections.abc import Generator
from contextlib import closing
from typing import NamedTuple

from colorquant import pipeline, threads
from colorquant.batch.delivery import Files
from colorquant.batch.naming import Task, plot_paths
from colorquant.batch.outcome import Outcome
from colorquant.batch.planning import Plan
from colorquant.batch.runner import Failure, Runner
from colorquant.batch.walking import STREAM
from colorquant.cluster.fit import PaletteFit
from colorquant.cluster.stats import ImageStats, Turn, merged_if_any
from colorquant.codecs.copying import safe_copy
from colorquant.codecs.decoding import decode
from colorquant.codecs.formats import PNG, default_output
from colorquant.errors import ColorquantError, UsageError
from colorquant.options import Options
from colorquant.settings import Settings, settings_for


def run_plan(planned: Plan, options: Options, runner: Runner) -> Generator[Outcome, None, None]:
    if runner.executor and any(STREAM in (task.input, task.output) for task in planned.tasks):
        raise UsageError("standard input and output cannot be used with other machines or processes")
    return _outcomes(planned.tasks, Job(options, settings_for(options), Files.here(options)), runner)


def _outcomes(tasks: list[Task], job: "Job", runner: Runner) -> Generator[Outcome, None, None]:
    if job.options.shared_palette and len(tasks) > 1:
        job = job._replace(shared=_shared_palette(tasks, job, runner))
    with closing(runner.map(job.perform, zip(tasks), len(tasks))) as results:
        for task, result in zip(tasks, results, strict=True):
            yield Outcome(task.input, None, "failed", message=result.message) if isinstance(result, Failure) else result


def _shared_palette(tasks: list[Task], job: "Job", runner: Runner) -> PaletteFit | None:
    """A file that cannot be read is reported when its turn comes to be written."""
    calls = ((task, Turn(number, len(tasks))) for number, task in enumerate(tasks) if not task.failure)
    results = runner.map(job.measure, calls, len(tasks), large_results=True)
    stats = merged_if_any(result for result in results if not isinstance(result, Failure))
    with threads.Cores(runner.jobs).working():
        return pipeline.choose_palette(stats, job.settings) if stats else None


class Job(NamedTuple):
    """All that a worker needs besides its task. It holds no pixels, and pickles."""

    options: Options
    settings: Settings
    files: Files
    shared: PaletteFit | None = None

    def measure(self, task: Task, turn: Turn) -> ImageStats:
        source = decode(self.files.read(task.input), self.settings.decode, task.input)
        return pipeline.measure(pipeline.prepare(source, self.settings, task.format or PNG), self.settings, turn)

    def perform(self, task: Task) -> Outcome:
        if task.failure:
            raise ColorquantError(task.failure)
        if task.copy:
            return self._copy(task)
        return self._compress(task) if self.options.compressing else self._reduce(task)

    def _reduce(self, task: Task) -> Outcome:
        assert task.output
        data = self.files.read(task.input)
        source, size = decode(data, self.settings.decode, task.input), len(data)
        del data
        format = task.format or default_output(source.info.format, bool(source.timing), compressing=False)
        source, fit, result = pipeline.reduce_colors(source, self.settings, format, self.shared)
        encoded = result._encode(format)
        status = self.files.deliver(encoded, task.output, task.input)
        for kind, path in plot_paths(task.output, self.options).items():
            from colorquant import plots

            self.files.deliver(plots._rendered(kind, source, result, fit.elbow), path, task.input)
        colors = len(result.palette)
        return Outcome(task.input, task.output, status, colors, size, len(encoded), warnings=result.warnings)

    def _compress(self, task: Task) -> Outcome:
        from colorquant.compression.compressor import compress_source
        from colorquant.compression.goal import goal_for

        assert task.output
        data = self.files.read(task.input)
        source = decode(data, self.settings.decode, task.input)
        result = compress_source(source, data, task.format, goal_for(self.options), self.settings)
        if result.kept:
            return self._keep(task, result.data, result.message)
        status = self.files.deliver(result.data, task.output, task.input)
        sizes = len(data), len(result.data)
        return Outcome(task.input, task.output, status, result.colors, *sizes, result.score, warnings=result.warnings)

    def _copy(self, task: Task) -> Outcome:
        data = self.files.read(task.input)
        data = safe_copy(data, task.input, self.settings.decode, self.options.keep_metadata)
        reason = "its format stays without `format` or `colors`"
        if self.options.in_place:
            reason = "`in_place` never changes a format"
        if self.options.max_size and len(data) > self.options.max_size:
            raise ColorquantError(f"over `max_size`, but {reason}")
        return self._keep(task, data, reason)

    def _keep(self, task: Task, data: bytes, reason: str) -> Outcome:
        if task.kept_at:
            self.files.deliver(data, task.kept_at, task.input)
        return Outcome(task.input, task.kept_at, "kept", None, len(data), len(data), message=reason)
