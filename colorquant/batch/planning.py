"""Name every output before anything is written, and see that none lands on another or on an input."""

import os
from collections import Counter
from typing import NamedTuple

from colorquant.batch.naming import Namer, Task, destination, output_paths
from colorquant.batch.walking import STREAM, Walk
from colorquant.codecs.formats import Format
from colorquant.errors import ColorquantError, UsageError
from colorquant.options import Options
from colorquant.system.paths import folded

_SMALL_FILE_BYTES = 1_000_000


class Plan(NamedTuple):
    tasks: list[Task]
    mirrors: dict[str, str]  # the output folder of each named one
    small: int  # files that are likely to have few pixels
    formats: set[Format | None]  # of the inputs; None where it is unknown
    others: int  # files that are not images
    excluded: int  # files and folders
    skipped: int  # inputs that are outputs of the others

    def record_folders(self) -> set[str]:
        return {*self.mirrors.values(), *(task.record_folder for task in self.tasks if task.record_folder)}


class _Identities:
    """Numbers that are equal for two names of one file. Hashes, so that a large plan stays small."""

    def __init__(self) -> None:
        self._folders: dict[str, str] = {}
        self._known: dict[str, tuple[int, int]] = {}

    def exact(self, path: str) -> int:
        return (self._known.get(path) or self._resolve(path))[0]

    def folded(self, path: str) -> int:
        """Also equal for names that some file system takes as the same."""
        return (self._known.get(path) or self._resolve(path))[1]

    def _resolve(self, path: str) -> tuple[int, int]:
        real = os.path.realpath(path) if os.path.islink(path) else self._in_real_folder(path)
        self._known[path] = hash(os.path.normcase(real)), hash(folded(real))
        return self._known[path]

    def _in_real_folder(self, path: str) -> str:
        folder, name = os.path.split(path)
        if folder not in self._folders:
            self._folders[folder] = os.path.join(os.path.realpath(folder), "")
        return self._folders[folder] + name


def plan(paths: list[str], output: str | None, options: Options) -> Plan:
    target = destination(paths, output, options)
    walk = Walk(paths, target.folder, exclude=options.exclude, drawings=options.compressing)
    namer, identities = Namer(target, options), _Identities()
    tasks, small, formats, any_pipe = [], 0, set(), False
    for found in walk:
        tasks.append(namer.task(found))
        small += found.size <= _SMALL_FILE_BYTES
        any_pipe |= found.is_pipe
        formats.add(found.format)
    if any_pipe:  # it could not be read again, if a worker process handed it back
        small = 0
    tasks = _once_each(tasks, identities)
    total = len(tasks)
    for root in walk.roots if options.compressing and target.format else ():
        from colorquant.batch.history import conversions_in

        conversions = conversions_in(root, [task.input for task in tasks if task.input.startswith(root)])
        tasks = [task for task in tasks if task.input not in conversions]
    if total > 1 and not options.in_place:
        tasks = _without_earlier_outputs(tasks, options, identities)
    _lengthen_colliding_names(tasks, identities)
    _refuse_clashes(tasks, options, identities)
    mirrors = {} if options.in_place else {root: namer.mirror(root) for root in walk.roots}
    return Plan(tasks, mirrors, small, formats, walk.others, walk.excluded, total - len(tasks))


def _once_each(tasks: list[Task], identities: _Identities) -> list[Task]:
    """A link that is spared gives way to the file that it leads to."""
    chosen: dict[tuple[int, int], Task] = {}
    for task in tasks:
        key = identities.exact(task.input), identities.exact(task.output or task.input)
        if key not in chosen or (chosen[key].spared and not task.spared):
            chosen[key] = task
    return list(chosen.values())


def _lengthen_colliding_names(tasks: list[Task], identities: _Identities) -> None:
    uses = Counter(identities.folded(task.output) for task in tasks if task.output)
    for number, task in enumerate(tasks):
        if task.output and task.long_output and uses[identities.folded(task.output)] > 1:
            tasks[number] = task.with_long_name()


def _without_earlier_outputs(tasks: list[Task], options: Options, identities: _Identities) -> list[Task]:
    """Drop the inputs that an earlier run made from the others, as `colorquant *` names them the second time."""
    inputs = {identities.exact(task.input) for task in tasks}
    earlier: set[int] = set()
    for task in tasks:
        paths = output_paths(task, options)
        if task.long_output:
            paths += output_paths(task.with_long_name(), options)
        for path in paths:
            identity = identities.exact(path)
            if identity in inputs and identity != identities.exact(task.input) and _is_made_from(path, task, options):
                earlier.add(identity)
    return [task for task in tasks if identities.exact(task.input) not in earlier]


def _is_made_from(output: str, task: Task, options: Options) -> bool:
    from colorquant.batch.delivery import RunFiles
    from colorquant.codecs.encoding import claimed_marker

    files = RunFiles.here(options)
    try:
        data = files.read(output)
        claim = claimed_marker(data)
        return (claim is not None and not claim.in_place) or files.is_copy(data, task.input)
    except (OSError, ColorquantError):
        return False


def _refuse_clashes(tasks: list[Task], options: Options, identities: _Identities) -> None:
    read = (task.input for task in tasks if task.input != STREAM and not task.spared)
    inputs = set() if options.in_place else set(map(identities.exact, read))
    writers: dict[int, str] = {}
    for task in tasks:
        for path in output_paths(task, options):
            if identities.exact(path) in inputs:
                raise UsageError(f"{path} is an input, and only `in_place` replaces those")
            key = identities.exact(path) if options.in_place else identities.folded(path)
            if (other := writers.setdefault(key, task.input)) is not task.input:
                raise UsageError(f"{other} and {task.input} would both be written to {path}")
