"""Write a file so that a reader, a full disk or a crash only ever finds it whole: old or new."""

import os
import stat
import zlib
from contextlib import suppress

TEMPORARY_SUFFIX = ".colorquant-tmp"


def write(path: str | os.PathLike[str], data: bytes, token: str | None = None) -> None:
    """Replace or create `path`, keeping its permissions. A link is written through.

    A retry with the same `token` takes over the temporary file that a killed attempt left behind.
    """
    target = os.path.realpath(path) if os.path.islink(path) else os.fspath(path)
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if old and not stat.S_ISREG(old.st_mode):
        with open(path, "wb") as device:
            device.write(data)
        return
    folder, name = os.path.split(target)
    label = f"{token or os.urandom(6).hex()}-{zlib.crc32(os.fsencode(name)):08x}"
    temporary = os.path.join(folder, f".{label}{TEMPORARY_SUFFIX}")
    with suppress(FileNotFoundError):
        os.unlink(temporary)
    try:
        mode = stat.S_IMODE(old.st_mode) if old else 0o666
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            if old:
                file.flush()
                os.fsync(file.fileno())  # or a power cut could leave neither version
        if old:
            if hasattr(os, "chown"):
                with suppress(PermissionError):
                    os.chown(temporary, old.st_uid, old.st_gid)
            os.chmod(temporary, mode)
            if hasattr(os, "listxattr"):  # access control lists are among these
                with suppress(OSError):
                    for attribute in os.listxattr(target):
                        with suppress(OSError):
                            os.setxattr(temporary, attribute, os.getxattr(target, attribute))
        os.replace(temporary, target)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
