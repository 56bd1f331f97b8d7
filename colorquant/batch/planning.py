"""Name every output before anything is written."""

import os
import unicodedata
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from colorquant.batch.walking import STREAM, Found, Walk
from colorquant.errors import UsageError
from colorquant.formats.sniff import extension, is_image
from colorquant.formats.writing import format_named, output_format
from colorquant.options import FORMATS, Options

PLOTS = ("colorspace", "comparison", "elbow")


class Task(NamedTuple):
    input: str
    output: str | None = None
    format: str | None = None  # None leaves it to the content
    kept_at: str | None = None  # where a copy goes if the original is kept
    copy: bool = False  # keep it without trying: its format could not stay
    failure: str | None = None


class Plan(NamedTuple):
    tasks: list[Task]
    others: int  # files that are not images
    skipped: int  # inputs that are outputs of the others


def plot_paths(output: str, options: Options) -> dict[str, str]:
    kinds = PLOTS[: 2 + (options.colors == "auto")] if options.plots else ()
    return {kind: f"{os.path.splitext(output)[0]}-{kind}.png" for kind in kinds}


class _Namer:
    def __init__(self, paths: list[str], output: str | None, options: Options) -> None:
        self._options, self._format = options, options.format
        count = options.colors or len(options.palette or ())
        self._suffix = "-min" if options.compressing else f"-{count}colors"
        if options.in_place and (output is not None or paths == [STREAM]):
            raise UsageError("--in-place cannot be used with -o or with standard input")
        if paths == [STREAM] and output is None:
            output = STREAM
        if output == STREAM and options.plots:
            raise UsageError("--plots needs an output file to be named after")
        self.folder = self._file = None
        if output is None:
            return
        if not output or "\0" in output:
            raise UsageError("-o needs a path")
        single = len(paths) == 1 and (paths[0] == STREAM or not os.path.isdir(paths[0]))
        named_as_file = bool(extension(output)) if single else is_image(b"", output)
        if output != STREAM and (os.path.isdir(output) or not (named_as_file or os.path.exists(output))):
            if paths == [STREAM]:
                raise UsageError("with standard input, -o must name a file")
            self.folder = output
            return
        if extension(output):
            self._format = output_format(output)
        if not single:
            raise UsageError(f"-o {output} is a single file, but several images need a folder")
        if options.format not in (None, self._format):
            raise UsageError(f"--format {options.format} contradicts -o {output}")
        self._file = output

    def task(self, found: Found, keep_extension: bool = False) -> Task:
        options, format = self._options, self._format
        writable = found.format in FORMATS
        if found.failure:
            return Task(found.path, failure=found.failure)
        stays = options.in_place or (options.compressing and not format and found.root is not None)
        if stays and not writable and found.format and not options.compressing:
            return Task(
                found.path,
                failure=f"--in-place never changes a format, and {found.format.upper()} cannot hold a palette",
            )
        copy = stays and not writable and found.format is not None
        if options.in_place:
            return Task(found.path, found.path, found.format if writable else None, copy=copy)
        if self._file:
            return Task(found.path, self._file, format, self._file)

        if not format and (not options.compressing or writable):
            format = found.format if options.compressing or found.animated else "png"
        folder, name = os.path.split(found.path)
        beside = found.root is None and self.folder is None
        if found.root is not None:
            root = found.root.rstrip(os.sep) or os.sep
            home = os.path.abspath(root) if os.path.basename(root) in (".", "..") else root
            folder = os.path.join(self.folder or home + self._suffix, folder[len(root) :].lstrip(os.sep))
        elif self.folder:
            folder = self.folder
        stem, ending = os.path.splitext(name)
        if not stays and format_named(name) != (format or "png"):
            stem, ending = name if keep_extension else stem, f".{format or 'png'}"
        output = os.path.join(folder, stem + self._suffix * beside + ending)
        if beside or not options.compressing:
            return Task(found.path, output, format)
        return Task(
            found.path,
            output,
            format,
            output if stem + ending == name or self._format else os.path.join(folder, name),
            copy,
        )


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
    namer = _Namer(paths, output, options)
    walk = Walk(paths, namer.folder)
    founds: list[Found] = []
    seen: set[int] = set()
    uses: Counter[int] = Counter()
    for found in walk:
        target = _folded(namer.task(found).output or found.path)
        if (key := hash((_identity(found.path), target))) not in seen:  # or it was named twice
            seen.add(key)
            founds.append(found)
            uses[target] += not found.failure
    seen.clear()

    # Each entry is replaced as it is used, so that the two lists never take twice the memory.
    tasks: list[Task] = []
    founds.reverse()
    while founds:
        task = namer.task(found := founds.pop())
        tasks.append(namer.task(found, keep_extension=True) if task.output and uses[_folded(task.output)] > 1 else task)
    uses.clear()

    for task in tasks:
        own = _identity(task.input)
        seen.update(identity for path in _outputs(task, options) if (identity := _identity(path)) != own)
    wanted = [task for task in tasks if _identity(task.input) not in seen]
    seen.clear()
    _refuse_clashes(wanted, tasks, options)
    return Plan(wanted, walk.others, len(tasks) - len(wanted))


def _refuse_clashes(tasks: list[Task], inputs: list[Task], options: Options) -> None:
    writers: dict[int, str] = {}
    for task in tasks:
        for path in _outputs(task, options):
            through_link = os.path.islink(path) and any(_real(other.input) == _real(path) for other in inputs)
            if not options.in_place and task.input != STREAM and (through_link or _real(path) == _real(task.input)):
                raise UsageError(f"{path} is an input, and only --in-place replaces those")
            key = _identity(path) if options.in_place else _folded(path)
            if (other := writers.setdefault(key, task.input)) is not task.input:
                raise UsageError(f"{other} and {task.input} would both be written to {path}")
