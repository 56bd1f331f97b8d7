"""What became of one input."""

from dataclasses import dataclass
from typing import Literal

Status = Literal["written", "unchanged", "kept", "failed"]


@dataclass(frozen=True)
class Outcome:
    """What became of one input. `message` says why it was kept or failed."""

    input: str
    output: str | None
    status: Status
    colors: int | None = None
    bytes_in: int | None = None
    bytes_out: int | None = None
    score: float | None = None
    message: str | None = None
    warnings: tuple[str, ...] = ()
