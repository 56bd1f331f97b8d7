"""What colorquant raises and warns of.

A message names an option by its keyword in backquotes, as in `max_pixels`. The command shows that as a flag.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager


class ColorquantError(Exception):
    """Bad input, or a result that cannot be written. The message is one line that names the cause."""


class UsageError(ColorquantError):
    """An option has a wrong value or contradicts another."""


class Unsupported(ColorquantError):
    """A valid file of a kind that cannot be decoded. It can still be copied."""


class Misfit(ColorquantError):
    """The image cannot be written in the format that was asked for, as it was asked for."""


class FormatWarning(str):
    """A warning about what a format cannot hold. It is the same for every file, so a report gives it once."""


class KeepReason(str):
    """Why a file was kept. Its `summary` is the same for every such file, so that a report can count them."""

    summary: str

    @classmethod
    def of(cls, summary: str, detail: str = "") -> "KeepReason":
        reason = cls(f"{summary}: {detail}" if detail else summary)
        reason.summary = summary
        return reason


def cause(error: BaseException) -> str:
    """What went wrong, as the end of a sentence."""
    if isinstance(error, OSError) and error.strerror:
        return error.strerror[0].lower() + error.strerror[1:]
    return str(error)


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put a path in front of whatever goes wrong with its file."""
    prefix = f"{os.fsdecode(subject)}: " if isinstance(subject, str | os.PathLike) else ""
    try:
        yield
    except UsageError:
        raise
    except (ColorquantError, OSError) as error:
        raise ColorquantError(prefix + cause(error)) from error
