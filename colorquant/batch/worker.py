"""Do one planned task, wherever it runs: read, reduce or compress, and write by the overwriting rules."""

import os
import sys
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from colorquant import threads
from colorquant.batch.naming import Task, plot_paths
from colorquant.batch.walking import STREAM
from colorquant.errors import ColorquantError
from colorquant.formats import atomic, writing
from colorquant.formats.reading import cause, decode
from colorquant.formats.sniff import HEAD_BYTES, sniff
from colorquant.formats.sources import Request, Source
from colorquant.options import Options
from colorquant.pipeline import reduce
from colorquant.scheme import Scheme, Survey, prepared, settle, survey

Status = Literal["written", "unchanged", "kept", "failed"]


@dataclass(frozen=True)
class Outcome:
    """What became of one input. `message` says why it was kept or failed."""

    input: str
    output: str | None
    status: Status
    colors: int | None = None
    bytes_in: int | None = None
    bytes_out: int | None = None
    score: float | None = None
    message: str | None = None
    warnings: tuple[str, ...] = ()


def failed(name: str, error: BaseException) -> Outcome:
    if isinstance(error, MemoryError):
        return Outcome(name, None, "failed", message="not enough memory")
    expected = isinstance(error, ColorquantError | OSError)
    return Outcome(name, None, "failed", message=cause(error) if expected else f"{type(error).__name__}: {error}")


def read_input(path: str) -> bytes:
    if path == STREAM:
        return sys.stdin.buffer.read()
    with open(path, "rb", buffering=0) as file:
        return file.readall()


class Job(NamedTuple):
    """All that a worker needs besides its task. It holds no pixels, and pickles."""

    options: Options
    home: str  # what relative paths start from, since a remote worker has its own idea
    token: str
    shared: Scheme | None = None

    def _at(self, path: str) -> str:
        return path if path == STREAM else os.path.join(self.home, path)

    def _decode(self, task: Task, data: bytes) -> Source:
        gamut_matters = self.options.in_place and self.options.compressing
        return decode(data, Request(self.options.max_pixels, gamut_matters), task.input)

    def look(self, task: Task, number: int, total: int) -> Survey | None:
        """For a shared palette. A file that cannot be read is reported when its turn comes to be written."""
        options = replace(self.options, format=task.format)
        try:
            source = self._decode(task, read_input(self._at(task.input)))
            return survey(prepared(source, options), options, number, total)
        except (ColorquantError, OSError):
            return None

    def perform(self, task: Task) -> Outcome:
        if task.failure:
            return Outcome(task.input, None, "failed", message=task.failure)
        try:
            data = read_input(self._at(task.input))
            if not task.copy:
                return self._compress(task, data) if self.options.compressing else self._reduce(task, data)
            reason = (
                "--in-place never changes a format"
                if self.options.in_place
                else "its format stays without --format or --colors"
            )
            if sniff(data[:HEAD_BYTES]) == "jpeg":
                from colorquant.formats.pillow import check_jpeg

                check_jpeg(data)
            if len(data) > (self.options.max_size or len(data)):
                raise ColorquantError(f"over --max-size, but {reason}")
            return self._keep(task, data, reason)
        except BrokenPipeError:
            raise
        except Exception as error:  # one bad file never stops the rest
            return failed(task.input, error)

    def _reduce(self, task: Task, data: bytes) -> Outcome:
        assert task.output
        source = self._decode(task, data)
        format = task.format or (
            source.origin.format if source.timing and source.origin.format in ("gif", "webp") else "png"
        )
        options, size = replace(self.options, format=format), len(data)
        del data
        source = prepared(source, options)
        scheme = self.shared or settle(survey(source, options), options)
        result = reduce(source, scheme, options)
        encoded = result.encode(format)
        status = self._deliver(task, task.output, encoded)
        if options.plots:
            from colorquant import plots

            for kind, path in plot_paths(task.output, options).items():
                self._deliver(task, path, plots.rendered(kind, source, result, scheme.elbow))
        return Outcome(
            task.input, task.output, status, len(result.palette), size, len(encoded), warnings=result.warnings
        )

    def _compress(self, task: Task, data: bytes) -> Outcome:
        from colorquant.compression import shrink

        assert task.output
        result = shrink(self._decode(task, data), data, replace(self.options, format=task.format))
        if result.kept:
            return self._keep(task, data, result.message)
        status = self._deliver(task, task.output, result.data)
        return Outcome(
            task.input,
            task.output,
            status,
            result.colors,
            len(data),
            len(result.data),
            result.score,
            None,
            result.warnings,
        )

    def _keep(self, task: Task, data: bytes, reason: str) -> Outcome:
        if task.kept_at:
            self._deliver(task, task.kept_at, data)
        return Outcome(task.input, task.kept_at, "kept", None, len(data), len(data), message=reason)

    def _deliver(self, task: Task, path: str, data: bytes) -> Status:
        if path == STREAM:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
            return "written"
        target = self._at(path)
        try:
            if os.path.isfile(target):
                if (old := read_input(target)) == data:
                    return "unchanged"
                if not (self.options.in_place and path == task.input):
                    self._check_replaceable(task, path, old)
            else:
                os.makedirs(os.path.dirname(target), exist_ok=True)
            threads.check_cancelled()
            atomic.write(target, data, self.token)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise ColorquantError(f"cannot write {path}: {cause(error)}") from error
        return "written"

    def _check_replaceable(self, task: Task, path: str, old: bytes) -> None:
        if task.input != STREAM and os.path.samefile(self._at(task.input), self._at(path)):
            raise ColorquantError(f"{path} is the input, and only --in-place replaces that")
        if self.options.force or (task.input != STREAM and old == read_input(self._at(task.input))):
            return
        marker = writing.valid_marker(old, Request(self.options.max_pixels))
        if marker is None or marker.in_place:
            story = (
                "was written in place, so it may be the only copy"
                if marker
                else "is an original, a copy of one, or an edited result"
            )
            raise ColorquantError(f"{path} exists and {story}; --force replaces it")
