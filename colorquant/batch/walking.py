"""Find the images among files and folders."""

import errno
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from colorquant.codecs.formats import HEAD_BYTES, Format, has_image_name, is_image, sniff
from colorquant.errors import UsageError, cause
from colorquant.system.atomic import TEMPORARY_SUFFIX
from colorquant.system.machine import WINDOWS
from colorquant.system.paths import BINARY, PathLike, with_slashes

STREAM = "-"
RECORD_NAME = ".colorquant"

# The images in these belong to other projects, or are compared byte for byte.
_NOT_ENTERED = ("node_modules", "__snapshots__")
_SIGNS_OF_AN_ENVIRONMENT = ("pyvenv.cfg", "conda-meta")


class Found(NamedTuple):
    path: str
    root: str | None = None  # the folder that it was found in, or None if it was named
    format: Format | None = None
    size: int = 0
    is_link: bool = False  # known in a folder
    is_pipe: bool = False  # so it can be read only once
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
    """Hidden folders, links to folders, other projects' folders and the `avoided` one are entered only if named."""

    def __init__(
        self, paths: list[str], avoided: str | None = None, *, exclude: Iterable[str] = (), drawings: bool = False
    ) -> None:
        """`drawings` says whether a vector file in a folder counts as an image."""
        self._paths, self._drawings = paths, drawings
        self._avoided = os.stat(avoided) if avoided and os.path.isdir(avoided) else None
        self._patterns = [with_slashes(pattern).removeprefix("./").rstrip("/") for pattern in exclude]
        self.others = 0  # entries that are not images
        self.excluded = 0  # files and folders that match a pattern
        self.roots: list[str] = []  # the named folders

    def __iter__(self) -> Iterator[Found]:
        for path in self._paths:
            if path == STREAM:
                yield Found(path, is_pipe=True)
            elif self._excludes_named(path):
                self.excluded += 1
            elif os.path.isdir(path):
                self.roots.append(path)
                yield from self._images_in(path)
            elif os.path.exists(path) and not os.path.isfile(path):
                yield Found(path, is_pipe=True)
            else:
                yield self._look(path, None) or Found(path)

    def _excludes(self, relative: str) -> bool:
        """The leading slash lets `/name` mean the top level alone, and `**/name` include it."""
        spellings = relative.rpartition("/")[2], relative, f"/{relative}"
        return any(fnmatchcase(spelling, pattern) for pattern in self._patterns for spelling in spellings)

    def _excludes_named(self, path: str) -> bool:
        """A shell or a hook may name what a walk of the working folder would have excluded."""
        if not self._patterns:
            return False
        parts = with_slashes(os.path.normpath(path)).split("/")
        if os.path.isabs(path) or parts[0] in (os.curdir, os.pardir):
            return not os.path.isdir(path) and self._excludes(parts[-1])
        return any(self._excludes("/".join(parts[: depth + 1])) for depth in range(len(parts)))

    def _images_in(self, root: str) -> Iterator[Found]:
        empty, excluded = True, self.excluded
        for found in self._enter(root):
            empty = False
            yield found
        if empty and self.excluded == excluded:
            yield Found(root, failure="the folder holds no images")

    def _enter(self, root: str) -> Iterator[Found]:
        folders = [(root, "")]
        while folders:
            folder, relative = folders.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                yield Found(folder, failure=cause(error))
                continue
            inner = []
            for entry in entries:
                if entry.name == RECORD_NAME or entry.name.endswith(TEMPORARY_SUFFIX):
                    continue
                if self._patterns and self._excludes(relative + entry.name):
                    self.excluded += 1
                elif entry.is_dir(follow_symlinks=False):
                    if self._enters(entry):
                        inner.append((entry.path, f"{relative}{entry.name}/"))
                elif _is_file(entry) and (found := self._look(entry.path, root, entry.is_symlink())):
                    yield found
                else:
                    self.others += 1
            folders += reversed(inner)

    def _enters(self, folder: os.DirEntry[str]) -> bool:
        if folder.name.startswith(".") or folder.name in _NOT_ENTERED or _is_junction(folder):
            return False
        if any(os.path.exists(os.path.join(folder, sign)) for sign in _SIGNS_OF_AN_ENVIRONMENT):
            return False
        return not (self._avoided and os.path.samestat(os.stat(folder), self._avoided))

    def _look(self, path: str, root: str | None, is_link: bool = False) -> Found | None:
        try:
            file = os.open(path, os.O_RDONLY | BINARY)
            try:
                format, size = sniff(os.read(file, HEAD_BYTES), path), os.fstat(file).st_size
            finally:
                os.close(file)
        except OSError as error:
            if WINDOWS and error.errno == errno.EINVAL:  # a name that no file can have, as with a wildcard in it
                error = OSError(errno.ENOENT, os.strerror(errno.ENOENT))
            return Found(path, root, failure=cause(error)) if root is None or has_image_name(path) else None
        if root and format and format.vector and not self._drawings:
            return None
        return Found(path, root, format, size, is_link) if is_image(format, path) else None


def _is_junction(folder: os.DirEntry[str]) -> bool:
    """The usual link to a folder on Windows, which Python takes for a plain folder."""
    if sys.platform == "win32":
        return folder.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT
    return False


def _is_file(entry: os.DirEntry[str]) -> bool:
    """A link that loops makes `entry.is_file` raise."""
    return os.path.isfile(entry) if entry.is_symlink() else entry.is_file()
