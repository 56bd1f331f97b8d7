"""Where the result for one input goes, and in which format."""

import os
from typing import NamedTuple

from colorquant.batch.walking import STREAM, Found
from colorquant.codecs.formats import (
    FORMATS,
    Format,
    check_output,
    default_output,
    format_named,
    has_image_name,
    output_named,
)
from colorquant.errors import UsageError
from colorquant.options import Options
from colorquant.system.paths import SEPARATORS, extension


class Task(NamedTuple):
    input: str
    output: str | None = None
    format: Format | None = None  # None leaves it to the content
    kept_at: str | None = None  # where a copy goes if the original is kept
    copy: bool = False  # keep it without trying: its format could not stay
    in_folder: bool = False  # so it is kept if it cannot be converted
    failure: str | None = None
    spared: str | None = None  # why it is left alone in place
    record_folder: str | None = None  # the output folder, if there is one
    long_output: str | None = None  # with the old extension before the new one, for when names collide

    def with_long_name(self) -> "Task":
        if self.long_output is None:
            return self
        kept_at = self.long_output if self.kept_at == self.output else self.kept_at
        return self._replace(output=self.long_output, kept_at=kept_at)


def plot_paths(output: str, options: Options) -> dict[str, str]:
    if not options.plots:
        return {}
    kinds = ["colorspace", "comparison", "elbow"] if options.colors == "auto" else ["colorspace", "comparison"]
    return {kind: f"{os.path.splitext(output)[0]}-{kind}.png" for kind in kinds}


def output_paths(task: Task, options: Options) -> list[str]:
    """Every file that the task may write."""
    paths = []
    if task.output and task.output != STREAM:
        paths += [task.output, *plot_paths(task.output, options).values()]
    if task.kept_at not in (None, task.output):
        paths.append(task.kept_at)
    return paths


class Destination(NamedTuple):
    """What `-o` and `--format` ask for."""

    file: str | None = None
    folder: str | None = None
    format: Format | None = None


def destination(paths: list[str], output: str | None, options: Options) -> Destination:
    format = FORMATS[options.format] if options.format else None
    if format:
        check_output(format, options.compressing, options.needs_palette)
    if options.in_place and (output is not None or paths == [STREAM]):
        raise UsageError("`in_place` cannot be used with `output` or with standard input")
    if (paths == [STREAM] and output is None) or output == "/dev/stdout":
        output = STREAM
    if output == STREAM and options.plots:
        raise UsageError("`plots` needs an output file to be named after")
    if output is None:
        return Destination(format=format)
    if not output or "\0" in output:
        raise UsageError("`output` needs a path")
    single = len(paths) == 1 and (paths[0] == STREAM or not os.path.isdir(paths[0]))
    named_as_file = bool(extension(output)) if single else has_image_name(output)
    if output != STREAM and (os.path.isdir(output) or not (named_as_file or os.path.exists(output))):
        if paths == [STREAM]:
            raise UsageError("with standard input, `output` must name a file")
        return Destination(folder=output, format=format)
    named = output_named(output, options.compressing) if extension(output) else format
    if named:
        check_output(named, options.compressing, options.needs_palette)
    if not single:
        raise UsageError(f"`output` {output} is a single file, but several images need a folder")
    if format not in (None, named):
        raise UsageError(f"`format` {options.format} contradicts `output` {output}")
    return Destination(file=output, format=named)


class Namer:
    def __init__(self, destination: Destination, options: Options) -> None:
        self._destination, self._options = destination, options
        count = options.colors or len(options.palette or ())
        self._suffix = "-min" if options.compressing else f"-{count}colors"

    def task(self, found: Found) -> Task:
        if found.failure:
            return Task(found.path, failure=found.failure)
        if self._options.in_place:
            return self._in_place(found)
        if self._destination.file:
            return Task(found.path, self._destination.file, self._destination.format, self._destination.file)
        if self._keeps_its_name(found):
            path = os.path.join(self._folder(found), os.path.basename(found.path))
            task = Task(found.path, path, kept_at=path, copy=not self._can_stay(found.format))
        else:
            task = self._renamed(found)
        # Beside its source, a file that is kept stays as it is.
        if self._converts_in(found.root or os.path.dirname(found.path) or os.curdir):
            if found.format and (found.format.vector or found.format == self._destination.format):
                return Task(found.path, spared="it needs no conversion")
            task = task._replace(kept_at=None)
        return task._replace(record_folder=self.mirror(found.root) if found.root else self._destination.folder)

    def mirror(self, root: str) -> str:
        """The output folder for a named one."""
        home = root.rstrip(SEPARATORS) or os.sep
        if os.path.basename(home) in ("", os.curdir, os.pardir):
            home = os.path.abspath(root)
        return self._destination.folder or home + self._suffix

    def _converts_in(self, source: str) -> bool:
        """Whether the results for a folder go beside their sources."""
        folder, converting = self._destination.folder, self._options.compressing and self._destination.format
        return bool(converting and folder and os.path.isdir(folder) and os.path.samefile(source, folder))

    def _keeps_its_name(self, found: Found) -> bool:
        """A folder's file does, so that links to it keep working. So does a drawing, which cannot be converted."""
        if not self._options.compressing:
            return False
        if found.format and found.format.vector:
            return bool(found.root or self._destination.folder)
        return found.root is not None and self._destination.format is None

    def _can_stay(self, format: Format | None) -> bool:
        return format is None or format.writes(self._options.compressing, self._options.needs_palette)

    def _in_place(self, found: Found) -> Task:
        if found.is_link:
            return Task(found.path, spared="it is a link to a file that was not named")
        kept_at = found.path if self._options.strip else None
        if found.format is None or self._can_stay(found.format):
            return Task(found.path, found.path, found.format, kept_at)
        if self._options.compressing:
            return Task(found.path, found.path, kept_at=kept_at, copy=True)
        reason = f"`in_place` never changes a format, and {found.format.label} cannot hold a palette"
        return Task(found.path, failure=reason)

    def _renamed(self, found: Found) -> Task:
        """With the extension of the format that it gets, and with a suffix if it stays beside its input."""
        asked, compressing = self._destination.format, self._options.compressing
        if found.format and found.format.vector:
            asked = None
        format = asked or _default_format(found, self._options)
        folder, name = self._folder(found), os.path.basename(found.path)
        beside = found.root is None and self._destination.folder is None
        suffix = self._suffix if beside else ""
        stem, ending = os.path.splitext(name) if has_image_name(name) else (name, "")
        long_output = None
        if format_named(name) != format:
            ending = format.extensions[0]
            long_output = os.path.join(folder, name + suffix + ending)
        output = os.path.join(folder, stem + suffix + ending)
        if not compressing:
            return Task(found.path, output, format, long_output=long_output)
        kept_at = output if asked and (asked == found.format or not found.root) else os.path.join(folder, name)
        task = Task(found.path, output, asked, None if beside else kept_at, long_output=long_output)
        return task._replace(in_folder=found.root is not None)

    def _folder(self, found: Found) -> str:
        folder = os.path.dirname(found.path)
        if found.root is None:
            return self._destination.folder or folder
        return os.path.join(self.mirror(found.root), folder[len(found.root) :].lstrip(SEPARATORS))


def _default_format(found: Found, options: Options) -> Format:
    """The file is opened again only where it matters whether it is animated."""
    still, animation = (
        default_output(found.format, animated, options.compressing, options.needs_palette) for animated in (False, True)
    )
    if still == animation:
        return still

    from colorquant.codecs.decoding import identify

    try:
        return animation if identify(found.path)[1] else still
    except OSError:  # which is reported when the file is read
        return still
