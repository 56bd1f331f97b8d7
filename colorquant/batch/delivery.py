"""Read inputs, and write outputs by the rules for files that are in the way."""

import errno
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Literal, NamedTuple

from colorquant.batch.entries import RecordUpdate, digest
from colorquant.batch.walking import STREAM
from colorquant.codecs.copying import safe_copy
from colorquant.codecs.encoding import valid_marker
from colorquant.codecs.source import DecodeSettings
from colorquant.errors import ColorquantError, cause
from colorquant.options import Options
from colorquant.system import atomic, threads
from colorquant.system.machine import is_closed_pipe

if TYPE_CHECKING:
    from colorquant.batch.record import Record

Delivery = Literal["written", "replaced", "unchanged"]

_COARSEST_FILE_CLOCK = 2.0  # seconds, on FAT
_ATTEMPTS = 5
_CHANGED = "it was changed or moved during the run"
_OWNER_NOT_KEPT = "it would lose its owner or group"


class Spared(ColorquantError):
    """An input is left as it is, in place."""


class ConcurrentModification(Exception):
    """Someone else wrote the file after it was looked at."""


class RunFiles(NamedTuple):
    """The file system as one run sees it, from any machine."""

    options: Options
    home: str  # what relative paths start from, since a remote worker has another working folder
    token: str  # names the run's temporary files
    began: float

    @classmethod
    def here(cls, options: Options) -> "RunFiles":
        return cls(options, os.getcwd(), os.urandom(6).hex(), time.time())

    def _at(self, path: str) -> str:
        return os.path.join(self.home, path)

    def read(self, path: str) -> bytes:
        if path == STREAM:
            return sys.stdin.buffer.read()
        with open(self._at(path), "rb", buffering=0) as file:
            return file.readall()

    def is_copy(self, data: bytes, source: str) -> bool:
        """Whether `data` is what keeping `source` gives, with or without its metadata."""
        if not self._status_of_source(source):
            return False
        original = self.read(source)
        with suppress(ColorquantError):
            decoding = DecodeSettings(self.options.max_pixels)
            return data == original or data == safe_copy(original, source, decoding, keep_metadata=False)
        return False

    def _status_of_source(self, source: str | None) -> os.stat_result | None:
        status = None if source in (None, STREAM) else atomic.status_of(self._at(source))
        return status if status and stat.S_ISREG(status.st_mode) else None

    def replace_input(self, data: bytes, path: str, original: bytes) -> Delivery:
        """Only if it is still the `original` that was read, and ours to write."""
        target = self._at(path)
        with _writing(path):
            seen = atomic.status_of(target)
            if seen is None or not stat.S_ISREG(seen.st_mode) or self.read(path) != original:
                raise Spared(_CHANGED)
            if data == original:
                return "unchanged"
            if sys.platform != "win32" and os.geteuid() not in (0, seen.st_uid):
                raise Spared(_OWNER_NOT_KEPT)
            if not (seen.st_mode & stat.S_IWUSR and os.access(target, os.W_OK)):
                raise Spared("it is read-only")
            try:
                self._write(data, target, seen, in_place=True)
            except ConcurrentModification:
                raise Spared(_CHANGED) from None
            except atomic.OwnerNotKept:
                raise Spared(_OWNER_NOT_KEPT) from None
        return "written"

    def deliver(self, data: bytes, path: str, source: str | None, update: RecordUpdate | None = None) -> Delivery:
        """Write what was made from the image `source`. Without one, any other file in the way needs `force`."""
        with _writing(path):
            if path == STREAM:
                if not self.options.dry_run:
                    sys.stdout.buffer.write(data)
                    sys.stdout.buffer.flush()
                return "written"
            for _ in range(_ATTEMPTS):
                with suppress(ConcurrentModification):
                    return self._deliver(data, path, source, update)
        raise ColorquantError(f"cannot write {path}: something else keeps writing it")

    def _deliver(self, data: bytes, path: str, source: str | None, update: RecordUpdate | None) -> Delivery:
        target = self._at(path)
        seen, origin = atomic.status_of(target), self._status_of_source(source)
        in_the_way = seen is not None and stat.S_ISREG(seen.st_mode)
        if seen and in_the_way:
            old = self.read(path)
            if old == data:
                if update and not self.options.dry_run:
                    with self._committing(target, seen, update):
                        pass
                return "unchanged"
            if origin and os.path.samestat(origin, seen):
                raise ColorquantError(f"{path} is the input, and only `in_place` replaces that")
            if not self.options.force and (objection := self._objection(old, seen, source, update)):
                raise ColorquantError(f"{path} {objection}; `force` replaces it")
        self._write(data, target, seen, origin, update)
        return "replaced" if in_the_way else "written"

    def _objection(
        self, old: bytes, seen: os.stat_result, source: str | None, update: RecordUpdate | None
    ) -> str | None:
        """Why a file in the way may not be replaced. The record decides, and without one the marker."""
        if source is None:
            return "exists"
        edited = False
        if update:
            new, entries = update.entry, update.earlier
            if seen.st_mtime > self.began - _COARSEST_FILE_CLOCK:  # perhaps another run's, unknown when this began
                entries += tuple(self._record(update).entries_named(new.name))
            old_digest = digest(old)
            if sources := [entry.source for entry in entries if entry.output == old_digest]:
                return None if sources[-1] == new.source else "exists and was made from another source"
            edited = any(entry.name == new.name for entry in entries)
        if self.is_copy(old, source):
            return None
        if edited:
            return "exists and was edited after it was made"
        marker = valid_marker(old, DecodeSettings(self.options.max_pixels))
        if marker is None:
            return "exists and is an original, a copy of one, or an edited result"
        return "exists and was written in place, so it may be the only copy" if marker.in_place else None

    def _write(
        self,
        data: bytes,
        target: str,
        seen: os.stat_result | None,
        origin: os.stat_result | None = None,
        update: RecordUpdate | None = None,
        in_place: bool = False,
    ) -> None:
        threads.check_cancelled()
        if self.options.dry_run:
            _check_writable(target, seen)
            return
        if seen is None and not os.path.isdir(folder := os.path.dirname(target)):
            _nearest_folder(target)
            os.makedirs(folder, exist_ok=True)
        commit = partial(self._committing, target, seen, update)
        atomic.write(target, data, self.token, source=origin, in_place=in_place, commit=commit)

    @contextmanager
    def _committing(self, target: str, seen: os.stat_result | None, update: RecordUpdate | None) -> Iterator[None]:
        with self._record(update).locked() if update else nullcontext() as locked:
            if _version(atomic.status_of(target)) != _version(seen):
                raise ConcurrentModification
            if locked and update:
                locked.add(update.entry)
            yield

    def _record(self, update: RecordUpdate) -> "Record":
        from colorquant.batch.record import Record

        return Record(self._at(update.record_folder))


def _version(status: os.stat_result | None) -> tuple[int, ...] | None:
    return None if status is None else (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _check_writable(target: str, seen: os.stat_result | None) -> None:
    """Fail as writing would, where that can be told without trying."""
    if seen and stat.S_ISDIR(seen.st_mode):
        raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
    if seen and not stat.S_ISREG(seen.st_mode):
        return
    if not os.access(_nearest_folder(target), os.W_OK):
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))


def _nearest_folder(target: str) -> str:
    """The first above it that exists. Windows would report a file in its place only as a path not found."""
    folder = os.path.dirname(os.path.realpath(target))
    while not os.path.exists(folder) and folder != os.path.dirname(folder):
        folder = os.path.dirname(folder)
    if not stat.S_ISDIR(os.stat(folder).st_mode):
        raise OSError(errno.ENOTDIR, os.strerror(errno.ENOTDIR))
    return folder


@contextmanager
def _writing(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if isinstance(error, BrokenPipeError) or (path == STREAM and is_closed_pipe(error)):
            raise BrokenPipeError from error
        raise ColorquantError(f"cannot write {path}: {cause(error)}") from error
