"""Where the result for one input goes, and in which format."""

import os
from typing import NamedTuple

from colorquant.batch.walking import STREAM, Found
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


def plot_paths(output: str, options: Options) -> dict[str, str]:
    kinds = PLOTS[: 2 + (options.colors == "auto")] if options.plots else ()
    return {kind: f"{os.path.splitext(output)[0]}-{kind}.png" for kind in kinds}


class Namer:
    def __init__(self, paths: list[str], output: str | None, options: Options) -> None:
        self._options, self._format = options, options.format
        count = options.colors or len(options.palette or ())
        self._suffix = "-min" if options.compressing else f"-{count}colors"
        if options.in_place and (output is not None or paths == [STREAM]):
            raise UsageError("--in-place cannot be used with -o or with standard input")
        if (paths == [STREAM] and output is None) or output == "/dev/stdout":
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
        stem, ending = os.path.splitext(name) if is_image(b"", name) else (name, "")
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
