"""What became of one input."""

from dataclasses import dataclass
from typing import Literal

from colorquant.errors import KeepReason

Status = Literal["written", "unchanged", "kept", "failed"]


@dataclass(frozen=True)
class Outcome:
    """What became of one input. `message` says why it was kept or failed.

    `replaced` is true if an earlier file, other than the input, gave way to the output. `width` and `height`
    are those of the output, unless it was copied without being decoded.
    """

    input: str
    output: str | None
    status: Status
    colors: int | None = None
    bytes_in: int | None = None
    bytes_out: int | None = None
    score: float | None = None
    message: str | None = None
    warnings: tuple[str, ...] = ()
    replaced: bool = False
    width: int | None = None
    height: int | None = None
    dry_run: bool = False


def summary_of(reason: str) -> str:
    """What is the same for all files that were kept for a reason of this kind."""
    return reason.summary if isinstance(reason, KeepReason) else reason
