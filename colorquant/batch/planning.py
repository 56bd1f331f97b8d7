"""Name every output before anything is written, and see that none lands on another or on an input."""

import filecmp
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from colorquant.batch.naming import Namer, Task, destination, plot_paths
from colorquant.batch.walking import STREAM, Walk
from colorquant.codecs.decoding import file_bytes
from colorquant.codecs.encoding import claimed_marker
from colorquant.errors import UsageError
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
    target = destination(paths, output, options)
    walk = Walk(paths, target.folder, exclude=options.exclude)
    tasks = list(_once_each(map(Namer(target, options).task, walk)))
    total = len(tasks)
    if total > 1 and not options.in_place:
        tasks = _without_earlier_outputs(tasks, options)
    _lengthen_colliding_names(tasks)
    _refuse_clashes(tasks, options)
    return Plan(tasks, walk.others, total - len(tasks))


def _once_each(tasks: Iterable[Task]) -> Iterator[Task]:
    seen: set[int] = set()
    for task in tasks:
        key = hash((_identity(task.input), _identity(task.output or task.input)))
        if key not in seen:
            seen.add(key)
            yield task


def _lengthen_colliding_names(tasks: list[Task]) -> None:
    uses = Counter(_folded(task.output) for task in tasks if task.output)
    for number, task in enumerate(tasks):
        if task.output and task.long_output and uses[_folded(task.output)] > 1:
            tasks[number] = task.with_long_name()


def _without_earlier_outputs(tasks: list[Task], options: Options) -> list[Task]:
    """Drop the inputs that an earlier run made from the others, as `colorquant *` names them the second time."""
    inputs = {_identity(task.input) for task in tasks}
    earlier: set[int] = set()
    for task in tasks:
        for path in {*_outputs(task, options), *_outputs(task.with_long_name(), options)}:
            identity = _identity(path)
            if identity in inputs and identity != _identity(task.input) and _is_made_from(path, task.input):
                earlier.add(identity)
    return [task for task in tasks if _identity(task.input) not in earlier]


def _is_made_from(output: str, source: str) -> bool:
    try:
        claim = claimed_marker(file_bytes(output) or b"")
        return (claim is not None and not claim.in_place) or filecmp.cmp(output, source, shallow=False)
    except OSError:
        return False


def _refuse_clashes(tasks: list[Task], options: Options) -> None:
    inputs = set() if options.in_place else {_identity(task.input) for task in tasks if task.input != STREAM}
    writers: dict[int, str] = {}
    for task in tasks:
        for path in _outputs(task, options):
            if _identity(path) in inputs:
                raise UsageError(f"{path} is an input, and only `in_place` replaces those")
            key = _identity(path) if options.in_place else _folded(path)
            if (other := writers.setdefault(key, task.input)) is not task.input:
                raise UsageError(f"{other} and {task.input} would both be written to {path}")
