"""Code a JPEG's own coefficients in fewer bytes, with mozjpeg where it is installed.

Its binding catches the errors of reading a file, but at an error in writing it calls `exit`, and a file that decodes
well can cause one. So it runs in a child process, which serves one file after another until its input closes.
"""

import atexit
import marshal
import os
import subprocess
import sys
from contextlib import suppress
from importlib.util import find_spec

_SERVER = """
import marshal, sys
sys.path[:] = sys.argv[1:]
from mozjpeg_lossless_optimization import optimize
while True:
    marshal.dump(optimize(marshal.load(sys.stdin.buffer)), sys.stdout.buffer)
    sys.stdout.flush()
"""
_idle: dict[int, list[subprocess.Popen[bytes]]] = {}  # by process, since a forked one must not use its parent's


def optimized(coded: bytes) -> bytes:
    """`coded` itself if mozjpeg is missing, fails or gains nothing."""
    if not find_spec("mozjpeg_lossless_optimization"):
        return coded
    idle, child = _idle.setdefault(os.getpid(), []), None
    with suppress(IndexError):
        child = idle.pop()
    try:
        child = child if child and child.poll() is None else _started()
        assert child.stdin and child.stdout
        marshal.dump(coded, child.stdin)
        child.stdin.flush()
        result: bytes = marshal.load(child.stdout)
    except (OSError, EOFError, ValueError):
        _stop(child)
        return coded
    idle.append(child)
    return min(coded, result, key=len)


def _started() -> subprocess.Popen[bytes]:
    words, pipe = [sys.executable, "-I", "-S", "-c", _SERVER, *map(os.path.abspath, sys.path)], subprocess.PIPE
    return subprocess.Popen(words, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, cwd=sys.base_prefix)


def _stop(child: subprocess.Popen[bytes] | None) -> None:
    if child:
        with suppress(OSError), child:
            child.kill()


@atexit.register
def _stop_all() -> None:
    for child in _idle.pop(os.getpid(), []):
        _stop(child)
