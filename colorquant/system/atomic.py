"""Write a file so that a reader, a full disk or a crash only ever finds it whole: old or new."""

import os
import stat
import sys
import time
import zlib
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from importlib import import_module

TEMPORARY_SUFFIX = ".colorquant-tmp"

_GROUP_AND_OTHERS = stat.S_IRWXG | stat.S_IRWXO
# Windows replaces no file that is open, and virus scanners open every new one for a moment.
_PAUSES_BEFORE_RETRY = (0.01, 0.05, 0.25, 1.0) if os.name == "nt" else ()


class OwnerNotKept(OSError):
    """The new file could not be given the owner and group of the old one."""


def write(
    path: str | os.PathLike[str],
    data: bytes,
    token: str | None = None,
    *,
    source: os.stat_result | None = None,
    in_place: bool = False,
    commit: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> None:
    """Replace or create `path`, keeping its permissions and, where allowed, its owner. A link is written through.

    A retry with the same `token` takes over the temporary file that a killed attempt left behind. The file is no
    more readable than `source`. It takes its name inside `commit`, which can raise to leave the old one.
    `in_place` also keeps the old file's modification time, and raises if it cannot keep its owner.
    """
    target = os.path.realpath(path) if os.path.islink(path) else os.fspath(path)
    old = status_of(path)
    if old and not stat.S_ISREG(old.st_mode):
        with open(path, "wb") as device:
            device.write(data)
        return
    folder, name = os.path.split(target)
    label = f"{token or os.urandom(6).hex()}-{zlib.crc32(os.fsencode(name)):08x}"
    temporary = os.path.join(folder, f".{label}{TEMPORARY_SUFFIX}")
    _remove(temporary)
    try:
        mode = (stat.S_IMODE(old.st_mode) if old else 0o666) & ~_withheld(source)
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            if old:
                if not _give(temporary, old.st_uid, old.st_gid) and in_place:
                    raise OwnerNotKept
                _copy_attributes(target, temporary)
                os.chmod(temporary, mode)
            if source and _is_for_its_group(source) and not _give(temporary, -1, source.st_gid):
                os.chmod(temporary, mode & ~_GROUP_AND_OTHERS)
            file.write(data)
            if old:
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave neither version
        if old and in_place:
            os.utime(temporary, ns=(old.st_atime_ns, old.st_mtime_ns))
        with commit():
            _replace(temporary, target)
    except BaseException:
        _remove(temporary)
        raise


def status_of(path: str | os.PathLike[str]) -> os.stat_result | None:
    try:
        return os.stat(path)
    except FileNotFoundError:
        return None


def _withheld(source: os.stat_result | None) -> int:
    """All permissions of those who may not read `source`."""
    if source is None or source.st_mode & stat.S_IROTH:
        return 0
    return stat.S_IRWXO if source.st_mode & stat.S_IRGRP else _GROUP_AND_OTHERS


def _is_for_its_group(source: os.stat_result) -> bool:
    return _withheld(source) == stat.S_IRWXO


def _give(path: str, owner: int, group: int) -> bool:
    """Whether the file now has that owner and group. -1 stands for any owner."""
    if sys.platform != "win32":
        with suppress(OSError):  # not only EPERM: a container answers EINVAL for a user that it does not know
            os.chown(path, owner, group)
    now = os.stat(path)
    return owner in (-1, now.st_uid) and group == now.st_gid


def _copy_attributes(old: str, new: str) -> None:
    """Extended attributes: among them are access control lists on Linux, and Finder's tags on macOS."""
    system = import_module("xattr" if sys.platform == "darwin" else "os")
    if hasattr(system, "listxattr"):
        with suppress(OSError):
            for attribute in system.listxattr(old):
                with suppress(OSError):
                    system.setxattr(new, attribute, system.getxattr(old, attribute))


def _remove(temporary: str) -> None:
    with suppress(OSError):
        if sys.platform == "win32":  # which deletes no read-only file
            os.chmod(temporary, stat.S_IWRITE)
        os.unlink(temporary)


def _replace(temporary: str, target: str) -> None:
    for pause in _PAUSES_BEFORE_RETRY:
        with suppress(PermissionError):
            return os.replace(temporary, target)
        time.sleep(pause)
    return os.replace(temporary, target)
