"""Reduce, compress or copy one file, wherever it is run."""

from dataclasses import replace
from typing import NamedTuple

from colorquant import pipeline
from colorquant.batch.delivery import Delivery, RecordUpdate, RunFiles, Spared
from colorquant.batch.entries import Provenance, RecordEntry, digest, entry_name
from colorquant.batch.naming import Task, plot_paths
from colorquant.batch.outcome import Outcome, summary_of
from colorquant.cluster.fit import PaletteFit
from colorquant.cluster.stats import ImageStats, PlaceInSet
from colorquant.codecs.copying import safe_copy
from colorquant.codecs.decoding import decode
from colorquant.codecs.formats import PNG, default_output, sniff
from colorquant.errors import ColorquantError, KeepReason, Misfit, Unsupported
from colorquant.options import Options
from colorquant.settings import Settings
from colorquant.sources.resize import fitted_shape


class _Input(NamedTuple):
    """A task, and what must be remembered of the bytes that were read for it."""

    task: Task
    provenance: Provenance | None
    size: int
    digest: str  # only for a record
    original: bytes | None  # only in place


class Job(NamedTuple):
    """All that a worker needs besides its task. It holds no pixels, and pickles."""

    options: Options
    settings: Settings
    files: RunFiles
    shared: PaletteFit | None = None

    def measure(self, task: Task, place: PlaceInSet) -> ImageStats:
        source = decode(self.files.read(task.input), self.settings.decode, task.input)
        return pipeline.measure(pipeline.prepare(source, self.settings, task.format or PNG), self.settings, place)

    def perform(self, task: Task, provenance: Provenance | None) -> Outcome:
        if task.failure:
            raise ColorquantError(task.failure)
        if task.spared:
            return self._leave(task, self.files.read(task.input), task.spared)
        if task.copy:
            data, input = self._read(task, provenance)
            format = sniff(data, task.input)
            label = format.label if format else "its format"
            return self._copy(input, data, KeepReason.of(f"{label} is not a format that colorquant compresses"))
        return self._compress(task, provenance) if self.options.compressing else self._reduce(task, provenance)

    def _read(self, task: Task, provenance: Provenance | None) -> tuple[bytes, _Input]:
        data = self.files.read(task.input)
        original = data if self.options.in_place else None
        return data, _Input(task, provenance, len(data), digest(data) if provenance else "", original)

    def _reduce(self, task: Task, provenance: Provenance | None) -> Outcome:
        assert task.output
        data, input = self._read(task, provenance)
        source = decode(data, self.settings.decode, task.input)
        del data
        format = task.format or default_output(source.info.format, bool(source.timing), compressing=False)
        source, fit, result = pipeline.reduce_colors(source, self.settings, format, self.shared)
        encoded = result._encode(format)
        outcome = Outcome(task.input, task.output, "written", len(result.palette), warnings=result.warnings)
        outcome = self._deliver(input, encoded, _sized(outcome, source.shape))
        for kind, path in plot_paths(task.output, self.options).items():
            from colorquant import plots

            plot = plots._rendered(kind, source, result, fit.elbow)
            self._deliver(input._replace(original=None), plot, Outcome(task.input, path, "written"))
        return outcome

    def _compress(self, task: Task, provenance: Provenance | None) -> Outcome:
        from colorquant.compression.compressor import compress_file
        from colorquant.compression.goal import goal_for

        data, input = self._read(task, provenance)
        try:
            result = compress_file(data, task.input, task.format, goal_for(self.options), self.settings)
        except (Misfit, Unsupported) as error:
            if not (task.in_folder and task.format):
                raise
            if task.kept_at and self._is_oversize(task, data):
                return self._compress(task._replace(output=task.kept_at, format=None), provenance)
            return self._copy(input, data, KeepReason.of(f"cannot be {task.format.label}", str(error)))
        if result.kept:
            return self._keep(input, result.data, result.message, result._shape)
        outcome = _sized(Outcome(task.input, task.output, "written", result.colors, score=result.score), result._shape)
        try:
            return self._deliver(input, result.data, replace(outcome, warnings=result.warnings))
        except Spared as reason:
            return self._leave(task, data, str(reason))

    def _copy(self, input: _Input, data: bytes, reason: str) -> Outcome:
        task = input.task
        data = safe_copy(data, task.input, self.settings.decode, self.options.keep_metadata or not task.kept_at)
        self._check_may_stay(task, data, reason)
        return self._keep(input, data, reason)

    def _leave(self, task: Task, data: bytes, reason: str) -> Outcome:
        self._check_may_stay(task, data, reason)
        return Outcome(task.input, None, "kept", None, len(data), len(data), message=KeepReason.of(reason))

    def _check_may_stay(self, task: Task, data: bytes, reason: str) -> None:
        """A file that stays as it is fails if it does not meet what was asked."""
        if not self.options.compressing:
            raise ColorquantError(reason)
        if self.options.max_size and len(data) > self.options.max_size:
            raise ColorquantError(f"over `max_size`, but {reason}")
        if self._is_oversize(task, data):
            remedy = "" if self.options.in_place or self.options.format else "; `format` converts it"
            raise ColorquantError(f"larger than `resize`, but {reason}{remedy}")

    def _is_oversize(self, task: Task, data: bytes) -> bool:
        format = sniff(data, task.input)
        if not self.options.resize or format is None or format.vector:
            return False
        shape = decode(data, self.settings.decode, task.input).shape
        return fitted_shape(shape, self.options.resize) != shape

    def _keep(self, input: _Input, data: bytes, reason: str, shape: tuple[int, ...] = ()) -> Outcome:
        outcome = Outcome(input.task.input, input.task.kept_at, "kept", None, input.size, input.size, message=reason)
        outcome = _sized(outcome, shape)
        return self._deliver(input, data, outcome) if outcome.output else outcome

    def _deliver(self, input: _Input, data: bytes, outcome: Outcome) -> Outcome:
        """Write `data` where `outcome` says, and complete that."""
        assert outcome.output
        delivery: Delivery
        if input.original is None:
            delivery = self.files.deliver(data, outcome.output, outcome.input, _record_update(input, data, outcome))
        else:
            delivery = self.files.replace_input(data, outcome.output, input.original)
        status = "unchanged" if delivery == "unchanged" and outcome.status == "written" else outcome.status
        return replace(
            outcome, status=status, bytes_in=input.size, bytes_out=len(data), replaced=delivery == "replaced"
        )


def _sized(outcome: Outcome, shape: tuple[int, ...]) -> Outcome:
    return replace(outcome, width=shape[1], height=shape[0]) if shape else outcome


def _record_update(input: _Input, data: bytes, outcome: Outcome) -> RecordUpdate | None:
    provenance = input.provenance
    if provenance is None or outcome.output is None:
        return None
    entry = RecordEntry(
        name=entry_name(outcome.output, provenance.record_folder),
        output=digest(data),
        folder=provenance.folder,
        source=provenance.source,
        content=input.digest,
        recipe=provenance.recipe,
        colors=outcome.colors,
        score=None if outcome.score is None else float(outcome.score),
        kept=(summary_of(outcome.message), outcome.message) if outcome.message else (),
        warnings=outcome.warnings,
        width=outcome.width,
        height=outcome.height,
    )
    return RecordUpdate(provenance.record_folder, entry, provenance.earlier)
