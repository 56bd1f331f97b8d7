"""Reduce, compress or copy one file, wherever it is run."""

from dataclasses import replace
from typing import Any, NamedTuple

from colorquant import pipeline
from colorquant.batch.delivery import RunFiles, Spared
from colorquant.batch.entries import RecordUpdate, digest, entry_name
from colorquant.batch.naming import Task, plot_paths
from colorquant.batch.outcome import Outcome, Status, summary_of
from colorquant.cluster.fit import PaletteFit
from colorquant.cluster.stats import ImageStats, PlaceInSet
from colorquant.codecs.copying import safe_copy
from colorquant.codecs.decoding import decode
from colorquant.codecs.formats import PNG, default_output, sniff
from colorquant.errors import ColorquantError, KeepReason, Misfit, Unsupported
from colorquant.options import Options
from colorquant.settings import Settings
from colorquant.sources.resize import fitted_shape


class Job(NamedTuple):
    """All that a worker needs besides its task. It holds no pixels, and pickles."""

    options: Options
    settings: Settings
    files: RunFiles
    shared: PaletteFit | None = None

    def measure(self, task: Task, place: PlaceInSet) -> ImageStats:
        source = decode(self.files.read(task.input), self.settings.decode, task.input)
        return pipeline.measure(pipeline.prepare(source, self.settings, task.format or PNG), self.settings, place)

    def perform(self, task: Task, update: RecordUpdate | None) -> Outcome:
        if task.failure:
            raise ColorquantError(task.failure)
        file = _InputFile(self, task, update)
        if task.spared:
            return file.leave(task.spared)
        if task.copy:
            format = sniff(file.data, task.input)
            if format and format.compresses:
                return file.copy(f"{format.label} has no palette, which `colors` and `lock` need")
            return file.copy(f"{format.label if format else 'its format'} is not a format that colorquant compresses")
        return file.compress() if self.options.compressing else file.reduce()


class _InputFile:
    """The bytes that were read for a task, and what can be done with them."""

    def __init__(self, job: Job, task: Task, update: RecordUpdate | None) -> None:
        self.options, self.settings, self.files, self.shared = job
        self.task, self.data = task, job.files.read(task.input)
        self.size = len(self.data)
        self.update = update and update._replace(entry=update.entry._replace(content=digest(self.data)))

    def reduce(self) -> Outcome:
        task = self.task
        assert task.output
        source = decode(self.data, self.settings.decode, task.input)
        if not self.options.in_place:
            del self.data  # to free its memory
        format = task.format or default_output(source.info.format, bool(source.timing), compressing=False)
        source, fit, result = pipeline.reduce_colors(source, self.settings, format, self.shared)
        encoded = result._encode(format)
        outcome = self._write(encoded, task.output, source.shape, colors=len(result.palette), warnings=result.warnings)
        for kind, path in plot_paths(task.output, self.options).items():
            from colorquant import plots

            self._write(plots._rendered(kind, source, result, fit.elbow), path)
        return outcome

    def compress(self) -> Outcome:
        from colorquant.compression.compressor import compress_file
        from colorquant.compression.goal import goal_for

        task = self.task
        try:
            result = compress_file(self.data, task.input, task.format, goal_for(self.options), self.settings)
        except (Misfit, Unsupported) as error:
            if not (task.in_folder and task.format):
                raise
            if task.kept_at and self._is_oversize(self.data):
                self.task = task._replace(output=task.kept_at, format=None)
                return self.compress()
            return self.copy(f"cannot be {task.format.label}", str(error))
        if result.kept:
            return self._write(result.data, task.kept_at, result._shape, "kept", message=result.message)
        try:
            facts: dict[str, Any] = {"colors": result.colors, "score": result.score, "warnings": result.warnings}
            return self._write(result.data, task.output, result._shape, **facts)
        except Spared as reason:
            return self.leave(str(reason))

    def copy(self, summary: str, detail: str = "") -> Outcome:
        task, reason = self.task, KeepReason.of(summary, detail)
        data = safe_copy(self.data, task.input, self.settings.decode, self.options.keep_metadata or not task.kept_at)
        return self._keep(data, task.kept_at, reason)

    def leave(self, reason: str) -> Outcome:
        return self._keep(self.data, None, KeepReason.of(reason))

    def _keep(self, data: bytes, path: str | None, reason: str) -> Outcome:
        """A file that stays as it is fails if it does not meet what was asked."""
        if not self.options.compressing:
            raise ColorquantError(reason)
        if self.options.max_size and len(data) > self.options.max_size:
            raise ColorquantError(f"over `max_size`, but {reason}")
        if self._is_oversize(data):
            remedy = "" if self.options.in_place or self.options.format else "; `format` converts it"
            raise ColorquantError(f"larger than `resize`, but {reason}{remedy}")
        return self._write(data, path, status="kept", message=reason)

    def _is_oversize(self, data: bytes) -> bool:
        format = sniff(data, self.task.input)
        if not self.options.resize or format is None or format.vector:
            return False
        shape = decode(data, self.settings.decode, self.task.input).shape
        return fitted_shape(shape, self.options.resize) != shape

    def _write(
        self, data: bytes, path: str | None, shape: tuple[int, ...] = (), status: Status = "written", **facts: Any
    ) -> Outcome:
        """Without a `path`, the input stays as it is. `facts` are further fields of the outcome."""
        height, width = shape[:2] or (None, None)
        size = len(data) if path else self.size
        outcome = Outcome(
            self.task.input, path, status, bytes_in=self.size, bytes_out=size, width=width, height=height, **facts
        )
        if path is None:
            return outcome
        if self.options.in_place and path == self.task.input:
            delivery = self.files.replace_input(data, path, self.data)
        else:
            update = self.update and _completed(self.update, data, path, outcome)
            delivery = self.files.deliver(data, path, self.task.input, update)
        if delivery == "unchanged" and status == "written":
            return replace(outcome, status="unchanged")
        return replace(outcome, replaced=True) if delivery == "replaced" else outcome


def _completed(update: RecordUpdate, data: bytes, path: str, outcome: Outcome) -> RecordUpdate:
    entry = update.entry._replace(
        name=entry_name(path, update.record_folder),
        output=digest(data),
        colors=outcome.colors,
        score=None if outcome.score is None else float(outcome.score),
        kept=(summary_of(outcome.message), outcome.message) if outcome.message else (),
        warnings=outcome.warnings,
        width=outcome.width,
        height=outcome.height,
    )
    return update._replace(entry=entry)
