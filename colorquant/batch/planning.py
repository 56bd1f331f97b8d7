"""Name every output before anything is written, and see that none lands on another or on an input."""

import filecmp
import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from colorquant.batch.naming import Namer, Task, plot_paths
from colorquant.batch.walking import STREAM, Found, Walk
from colorquant.errors import UsageError
from colorquant.formats.reading import file_bytes
from colorquant.formats.writing import claimed_marker
from colorquant.options import Options


class Plan(NamedTuple):
    tasks: list[Task]
    others: int  # files that are not images
    skipped: int  # inputs that are outputs of the others


@lru_cache(maxsize=256)
def _real_folder(folder: str) -> str:
    return os.path.realpath(folder)


def _real(path: str) -> str:
    folder, name = os.path.split(path)
    return os.path.realpath(path) if os.path.islink(path) else os.path.join(_real_folder(folder), name)


def _identity(path: str) -> int:
    """Equal for two names of one file. A hash, so that a large plan stays small."""
    return hash(_real(path))


def _folded(path: str) -> int:
    """Also equal for names that some file system takes as the same."""
    return hash(unicodedata.normalize("NFC", _real(path)).casefold())


def _outputs(task: Task, options: Options) -> Iterator[str]:
    if task.output and task.output != STREAM:
        yield task.output
        yield from plot_paths(task.output, options).values()
    if task.kept_at not in (None, task.output):
        yield task.kept_at


def plan(paths: list[str], output: str | None, options: Options) -> Plan:
    _real_folder.cache_clear()
    namer = Namer(paths, output, options)
    walk = Walk(paths, namer.folder)
    founds = list(_once_each(walk, namer))
    total = len(founds)
    if total > 1 and not options.in_place:
        founds = _without_earlier_outputs(founds, namer, options)
    uses = Counter(_folded(target) for found in founds if (target := namer.task(found).output))

    # Each entry is replaced as it is used, so that the two lists never take twice the memory.
    tasks: list[Task] = []
    founds.reverse()
    while founds:
        task = namer.task(found := founds.pop())
        tasks.append(namer.task(found, keep_extension=True) if task.output and uses[_folded(task.output)] > 1 else task)
    uses.clear()
    _refuse_clashes(tasks, options)
    return Plan(tasks, walk.others, total - len(tasks))


def _once_each(walk: Walk, namer: Namer) -> Iterator[Found]:
    seen: set[int] = set()
    for found in walk:
        key = hash((_identity(found.path), _identity(namer.task(found).output or found.path)))
        if key not in seen:
            seen.add(key)
            yield found


def _without_earlier_outputs(founds: list[Found], namer: Namer, options: Options) -> list[Found]:
    """Drop the inputs that an earlier run made from the others, as `colorquant *` names them the second time."""
    inputs = {_identity(found.path) for found in founds}
    earlier: set[int] = set()
    for found in founds:
        for path in {path for keep in (False, True) for path in _outputs(namer.task(found, keep), options)}:
            if (
                (identity := _identity(path)) in inputs
                and identity != _identity(found.path)
                and _is_made_from(path, found.path)
            ):
                earlier.add(identity)
    return [found for found in founds if _identity(found.path) not in earlier]


def _is_made_from(output: str, source: str) -> bool:
    try:
        claim = claimed_marker(file_bytes(output) or b"")
        return (claim is not None and not claim[1].in_place) or filecmp.cmp(output, source, shallow=False)
    except OSError:
        return False


def _refuse_clashes(tasks: list[Task], options: Options) -> None:
    inputs = set() if options.in_place else {_identity(task.input) for task in tasks if task.input != STREAM}
    writers: dict[int, str] = {}
    for task in tasks:
        for path in _outputs(task, options):
            if _identity(path) in inputs:
                raise UsageError(f"{path} is an input, and only --in-place replaces those")
            key = _identity(path) if options.in_place else _folded(path)
            if (other := writers.setdefault(key, task.input)) is not task.input:
                raise UsageError(f"{other} and {task.input} would both be written to {path}")
