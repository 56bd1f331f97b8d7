"""What a record knows of one output. A run without a record loads only this."""

import os
from contextlib import suppress
from io import FileIO
from typing import NamedTuple

from colorquant.system.paths import with_slashes


class RecordEntry(NamedTuple):
    name: str  # of the output, from the record's folder
    # Digests:
    output: str  # of its bytes
    folder: str  # of the path of the source's folder, from the record's folder
    source: str  # of the source's path
    content: str  # of the source's bytes
    recipe: str  # of the options and the program's version
    # For the report of a later run:
    colors: int | None = None
    score: float | None = None
    kept: tuple[str, ...] = ()  # why it is a copy: in short, and in full
    warnings: tuple[str, ...] = ()
    width: int | None = None
    height: int | None = None


class RecordUpdate(NamedTuple):
    """What a worker needs to record one task. It completes `entry` for each output."""

    record_folder: str
    entry: RecordEntry
    earlier: tuple[RecordEntry, ...]  # under the names of the task's outputs, when the run began


def entry_name(output: str, record_folder: str) -> str:
    return with_slashes(output[len(record_folder) :]).lstrip("/")


def digest(data: bytes) -> str:
    import hashlib

    return hashlib.sha256(data).hexdigest()[:24]


def file_digest(path: str) -> tuple[str, int] | None:
    """The digest and the size of a regular file, if it can be read."""
    if os.path.isfile(path):
        with suppress(OSError), FileIO(path) as file:
            return digest(data := file.readall()), len(data)
    return None
