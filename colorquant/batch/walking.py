"""Find the images among files and folders."""

import os
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from colorquant.atomic import TEMPORARY_SUFFIX
from colorquant.codecs.decoding import identify
from colorquant.codecs.formats import Format, has_image_name, is_image
from colorquant.errors import UsageError, cause
from colorquant.paths import PathLike

STREAM = "-"


class Found(NamedTuple):
    path: str
    root: str | None = None  # the folder that it was found in, or None if it was named
    format: Format | None = None
    animated: bool = False  # known where the output format depends on it
    failure: str | None = None


def as_paths(inputs: PathLike | Iterable[PathLike]) -> list[str]:
    try:
        paths = [os.fsdecode(path) for path in ([inputs] if isinstance(inputs, str | bytes | os.PathLike) else inputs)]
    except TypeError:
        raise UsageError("inputs must be paths of files or folders") from None
    if not paths or not all(path and "\0" not in path for path in paths):
        raise UsageError("name at least one file or folder, and no empty path")
    if STREAM in paths and len(paths) > 1:
        raise UsageError("standard input (-) must be the only input")
    return paths


class Walk:
    """Hidden folders, links to folders and the `avoided` folder are not entered."""

    def __init__(self, paths: list[str], avoided: str | None = None) -> None:
        self._paths = paths
        self._avoided = os.stat(avoided) if avoided and os.path.isdir(avoided) else None
        self.others = 0  # entries that are not images

    def __iter__(self) -> Iterator[Found]:
        for path in self._paths:
            if path == STREAM or not os.path.isdir(path):
                is_pipe = path == STREAM or (os.path.exists(path) and not os.path.isfile(path))
                yield Found(path) if is_pipe else self._look(path, None) or Found(path)  # a pipe can be read only once
                continue
            empty = True
            for found in self._enter(path):
                empty = False
                yield found
            if empty:
                yield Found(path, failure="the folder holds no images")

    def _enter(self, root: str) -> Iterator[Found]:
        folders = [root]
        while folders:
            folder = folders.pop()
            try:
                with os.scandir(folder) as entries:
                    listing = sorted((entry.name, entry.is_dir(follow_symlinks=False)) for entry in entries)
            except OSError as error:
                yield Found(folder, failure=cause(error))
                continue
            inner = []
            for name, is_folder in listing:
                path = os.path.join(folder, name)
                if is_folder:
                    if not name.startswith(".") and not (
                        self._avoided and os.path.samestat(os.stat(path), self._avoided)
                    ):
                        inner.append(path)
                elif not name.endswith(TEMPORARY_SUFFIX) and os.path.isfile(path) and (found := self._look(path, root)):
                    yield found
                else:
                    self.others += 1
            folders += reversed(inner)

    @staticmethod
    def _look(path: str, root: str | None) -> Found | None:
        try:
            format, animated = identify(path)
        except OSError as error:
            return Found(path, root, failure=cause(error)) if root is None or has_image_name(path) else None
        return Found(path, root, format, animated) if is_image(format, path) else None
