"""The record in an output folder: what made each output, and what was reported of it.

It is a journal. An entry is added just before its output takes its name, under one lock, so that neither a kill nor
another run can leave an output without one. An entry counts only for a file that has the bytes that it describes.
"""

import json
import os
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, BinaryIO, NamedTuple

from colorquant.batch.entries import RecordEntry, file_digest
from colorquant.batch.walking import RECORD_NAME
from colorquant.system.locking import locked
from colorquant.system.paths import with_slashes

HEADER = b"colorquant record 1"


def _line(entry: RecordEntry) -> bytes:
    text = json.dumps(entry, separators=(",", ":")).encode()
    return b"%08x %s\n" % (zlib.crc32(text), text)


def serialized(entries: Iterable[RecordEntry]) -> bytes:
    return HEADER + b"\n" + b"".join(map(_line, entries))


def parse(data: bytes) -> list[RecordEntry]:
    """The entries, oldest first. A damaged line is left out, and under another header all are."""
    header, *lines = data.splitlines() or [b""]
    return list(filter(None, map(_entry, lines))) if header == HEADER else []


def _entry(line: bytes) -> RecordEntry | None:
    checksum, _, text = line.partition(b" ")
    if checksum != b"%08x" % zlib.crc32(text):
        return None
    try:
        fields = json.loads(text.decode())
    except (ValueError, RecursionError):
        return None
    match fields:
        case [str(name), str(), str(), str(), str(), str(), colors, score, list(kept), list(warnings), *sides] if (
            _is_inside(name)
            and _is_number(colors, int, 256)
            and _is_number(score, float, 1e6)
            and len(kept) in (0, 2)
            and all(isinstance(words, str) for words in kept + warnings)
            and len(sides) in (0, 2)
            and all(_is_number(side, int, 2**32) for side in sides)
        ):
            return RecordEntry._make([*fields[:8], tuple(kept), tuple(warnings), *(sides or [None, None])])
    return None


def _is_inside(name: str) -> bool:
    try:
        os.fsencode(name)
    except UnicodeError:
        return False
    parts = with_slashes(name).split("/")
    return "\0" not in name and parts[0] != "" and not os.path.splitdrive(name)[0] and os.pardir not in parts


def _is_number(value: Any, kind: type[float], limit: float) -> bool:
    return value is None or (type(value) is kind and abs(value) <= limit)


class Record(NamedTuple):
    """A record that cannot be read or written stops nothing: without one, the marker decides."""

    folder: str

    @property
    def path(self) -> str:
        return os.path.join(self.folder, RECORD_NAME)

    def read(self) -> bytes:
        try:
            with locked(self.path, writing=False) as file:
                return file.read()
        except OSError:
            return b""

    def entries_named(self, name: str) -> list[RecordEntry]:
        start = b" [" + json.dumps(name).encode()
        header, *lines = self.read().splitlines() or [b""]
        return parse(b"\n".join([header, *(line for line in lines if start in line)]))

    @contextmanager
    def locked(self) -> Iterator["LockedRecord | None"]:
        """Keep every other writer of this folder waiting."""
        with ExitStack() as stack:
            held = None
            with suppress(OSError):
                held = LockedRecord(stack.enter_context(locked(self.path, writing=True)))
            yield held

    def tidy(self) -> None:
        """Leave one entry for each output that exists, sorted, so that the order of the work leaves no trace."""
        if not os.path.isfile(self.path):
            return
        with suppress(OSError), locked(self.path, writing=True) as file:
            old = file.read()
            new = serialized(self._current(parse(old)))
            if new != old:
                # Written twice, at the end and then over the start, so that a kill always finds one copy whole.
                # A rename would take the file from under those who wait for its lock, and Windows refuses that.
                file.write(b"\n" + new)
                file.seek(0)
                file.write(new)
                file.truncate()

    def _current(self, entries: list[RecordEntry]) -> Iterator[RecordEntry]:
        by_name: dict[str, list[RecordEntry]] = {}
        for entry in entries:
            by_name.setdefault(entry.name, []).append(entry)
        for name, versions in sorted(by_name.items()):
            path = os.path.join(self.folder, name)
            if len(versions) > 1 and (actual := file_digest(path)):
                versions = [entry for entry in versions if entry.output == actual[0]] or versions
            if os.path.isfile(path):
                yield versions[-1]


class LockedRecord(NamedTuple):
    file: BinaryIO

    def add(self, entry: RecordEntry) -> None:
        with suppress(OSError):
            if self.file.readline(len(HEADER) + 2).rstrip(b"\r\n") != HEADER:
                self.file.seek(0)
                self.file.truncate()
                self.file.write(HEADER)
            self.file.seek(0, os.SEEK_END)
            self.file.write(b"\n" + _line(entry))  # a kill may have left half a line
            self.file.flush()
