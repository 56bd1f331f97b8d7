"""Paths as users give them."""

import os
from typing import TypeAlias

from colorquant.errors import ColorquantError

PathLike: TypeAlias = str | os.PathLike[str]


def path_text(path: object) -> str:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise ColorquantError(f"expected the path of a file, not {path!r:.60}")
    return os.fsdecode(path)


def extension(name: str) -> str:
    return os.path.splitext(name)[1].lower()
