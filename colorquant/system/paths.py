"""Paths as users give them."""

import os
import unicodedata
from typing import TypeAlias

from colorquant.errors import ColorquantError

PathLike: TypeAlias = str | os.PathLike[str]

SEPARATORS = os.sep + (os.altsep or "")
BINARY: int = getattr(os, "O_BINARY", 0)  # without which `os.open` on Windows changes line ends


def path_text(path: object) -> str:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise ColorquantError(f"expected the path of a file, not {path!r:.60}")
    return os.fsdecode(path)


def extension(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def with_slashes(path: str) -> str:
    """As every system but Windows spells it."""
    return path.replace(os.sep, "/")


def folded(path: str) -> str:
    """Equal for names that some file system takes as the same."""
    return unicodedata.normalize("NFC", path).casefold()
