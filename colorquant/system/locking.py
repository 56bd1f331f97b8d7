"""Open a file that other threads, processes and machines use too."""

import errno
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from colorquant.system.paths import BINARY

# A checkout can hold a link or a pipe under any name.
_ONLY_A_FILE = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


@contextmanager
def locked(path: str, writing: bool) -> Iterator[BinaryIO]:
    """Wait for sole use of a file, which writing creates. Where the file system has no locks, go on without."""
    access = os.O_RDWR | os.O_CREAT if writing else os.O_RDONLY
    flags = access | BINARY | _ONLY_A_FILE
    with open(path, "r+b" if writing else "rb", opener=lambda name, _: os.open(name, flags, 0o666)) as file:
        if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
            raise OSError(f"{path} is not a regular file")
        with _lock(file):
            yield file


if sys.platform == "win32":
    import msvcrt

    @contextmanager
    def _lock(file: BinaryIO) -> Iterator[None]:
        while True:  # the blocking call sleeps a whole second between its tries
            try:
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            except OSError as error:
                if error.errno == errno.EACCES:
                    time.sleep(0.001)
                    continue
            break
        try:
            yield
        finally:
            with suppress(OSError):  # closing unlocks too, but not at once
                file.flush()
                os.lseek(file.fileno(), 0, os.SEEK_SET)
                msvcrt.locking(file.fileno(), msvcrt.LK_UNLCK, 1)

else:
    import fcntl

    @contextmanager
    def _lock(file: BinaryIO) -> Iterator[None]:
        with suppress(OSError):
            fcntl.flock(file, fcntl.LOCK_EX if file.writable() else fcntl.LOCK_SH)
        yield
