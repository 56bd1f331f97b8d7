"""Name every output before anything is written, and see that none lands on another or on an input."""

import os
from collections import Counter
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from colorquant.batch.naming import Namer, Task, destination, output_paths
from colorquant.batch.walking import STREAM, Walk
from colorquant.codecs.formats import Format
from colorquant.errors import ColorquantError, UsageError
from colorquant.options import Options
from colorquant.system.paths import folded

if TYPE_CHECKING:
    from colorquant.batch.history import History

_SMALL_FILE_BYTES = 1_000_000


class Plan(NamedTuple):
    tasks: list[Task]
    mirrors: dict[str, str]  # the output folder of each named one
    small: int  # files that are likely to have few pixels
    formats: set[Format | None]  # of the inputs; None where it is unknown
    others: int  # files that are not images
    excluded: int  # files and folders
    skipped: int  # inputs that are outputs of the others
    history: "History | None"  # if some output goes into a folder


class _Identity(NamedTuple):
    """Equal for two names of one file. These are hashes, so that a large plan stays small."""

    exact: int
    folded: int  # also equal for names that some file system takes as the same


_Identify = Callable[[str], _Identity]


def _identifier() -> _Identify:
    """It resolves each folder and each file once."""
    real_folder = cache(lambda folder: os.path.join(os.path.realpath(folder), ""))

    @cache
    def identify(path: str) -> _Identity:
        folder, name = os.path.split(path)
        real = os.path.realpath(path) if os.path.islink(path) else real_folder(folder) + name
        return _Identity(hash(os.path.normcase(real)), hash(folded(real)))

    return identify


def plan(paths: list[str], output: str | None, options: Options, remote: bool) -> Plan:
    """`remote` says that an executor will run the tasks."""
    target = destination(paths, output, options)
    if remote and STREAM in (*paths, target.file):
        raise UsageError("standard input and output cannot be used with other machines or processes")
    walk = Walk(paths, target.folder, exclude=options.exclude, drawings=options.compressing)
    namer, identify = Namer(target, options), _identifier()
    tasks, small, formats, any_pipe = [], 0, set(), False
    for found in walk:
        tasks.append(namer.task(found))
        small += found.size <= _SMALL_FILE_BYTES
        any_pipe |= found.is_pipe
        formats.add(found.format)
    if any_pipe:  # it could not be read again, if a worker process handed it back
        small = 0
    tasks = _once_each(tasks, identify)
    total = len(tasks)
    for root in walk.roots if options.compressing and target.format else ():
        from colorquant.batch.history import conversions_in

        conversions = conversions_in(root, [task.input for task in tasks if task.input.startswith(root)])
        tasks = [task for task in tasks if task.input not in conversions]
    if total > 1 and not options.in_place:
        tasks = _without_earlier_outputs(tasks, options, identify)
    uses = Counter(identify(task.output).folded for task in tasks if task.output)
    tasks = [
        task.with_long_name() if task.output and uses[identify(task.output).folded] > 1 else task for task in tasks
    ]
    _refuse_clashes(tasks, options, identify)
    mirrors = {} if options.in_place else {root: namer.mirror(root) for root in walk.roots}
    history = None
    if record_folders := {*mirrors.values(), *(task.record_folder for task in tasks if task.record_folder)}:
        from colorquant.batch.history import History

        history = History(record_folders, tasks, options)
    return Plan(tasks, mirrors, small, formats, walk.others, walk.excluded, total - len(tasks), history)


def _once_each(tasks: list[Task], identify: _Identify) -> list[Task]:
    """Drop repeated tasks. Of a spared link and the file that it leads to, the file's task stays."""
    chosen: dict[tuple[int, int], Task] = {}
    for task in tasks:
        key = identify(task.input).exact, identify(task.output or task.input).exact
        if key not in chosen or (chosen[key].spared and not task.spared):
            chosen[key] = task
    return list(chosen.values())


def _without_earlier_outputs(tasks: list[Task], options: Options, identify: _Identify) -> list[Task]:
    """Drop the inputs that an earlier run made from the others, as `colorquant *` names them the second time."""
    inputs = {identify(task.input).exact for task in tasks}
    earlier: set[int] = set()
    for task in tasks:
        paths = output_paths(task, options)
        if task.long_output:
            paths += output_paths(task.with_long_name(), options)
        for path in paths:
            identity = identify(path).exact
            if identity in inputs and identity != identify(task.input).exact and _is_made_from(path, task, options):
                earlier.add(identity)
    return [task for task in tasks if identify(task.input).exact not in earlier]


def _is_made_from(output: str, task: Task, options: Options) -> bool:
    from colorquant.batch.delivery import RunFiles
    from colorquant.batch.history import is_marked

    files = RunFiles.here(options)
    try:
        return os.path.isfile(output) and (is_marked(output) or files.is_copy(files.read(output), task.input))
    except (OSError, ColorquantError):
        return False


def _refuse_clashes(tasks: list[Task], options: Options, identify: _Identify) -> None:
    read = [] if options.in_place else [task.input for task in tasks if task.input != STREAM and not task.spared]
    inputs = {identify(path).exact for path in read}
    writers: dict[int, str] = {}
    for task in tasks:
        for path in output_paths(task, options):
            if identify(path).exact in inputs:
                raise UsageError(f"{path} is an input, and only `in_place` replaces those")
            key = identify(path).exact if options.in_place else identify(path).folded
            if (other := writers.setdefault(key, task.input)) is not task.input:
                raise UsageError(f"{other} and {task.input} would both be written to {path}")
