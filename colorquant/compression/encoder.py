"""What the search needs of a way to code a picture: one dial that trades look for bytes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol


@dataclass(eq=False, repr=False)
class Candidate:
    """One result. Its file is made only when its size is asked for."""

    score: float  # the mean over the frames
    worst: float
    colors: int | None  # None without a palette
    encode: Callable[[], bytes]
    strain: float = 0  # local damage, where it is measured, as a share of what is allowed

    @classmethod
    def exact(cls, data: bytes) -> "Candidate":
        return cls(100.0, 100.0, None, lambda: data)

    @cached_property
    def data(self) -> bytes:
        return self.encode()

    @property
    def size(self) -> int:
        return len(self.data)


class Dial(NamedTuple):
    """The range of an encoder's setting. Higher is smaller and worse."""

    lowest: float
    typical: float  # where a search for a size starts
    highest: float
    power: float = 0.6  # 100 − the score grows as this power of the setting, until trials show this picture's
    steady: bool = False  # the power holds so well that a trial near the goal needs no other to confirm it

    def within(self, setting: float, cap: float | None = None) -> float:
        return min(max(setting, self.lowest), self.highest if cap is None else cap)


class Encoder(Protocol):
    """One original, coded one way."""

    @property
    def dial(self) -> Dial: ...

    def start(self, aim: float) -> float:
        """The setting to try first."""

    def at(self, setting: float) -> Candidate: ...


class SteppedEncoder(Encoder, Protocol):
    def cap(self, aim: float) -> float:
        """The highest setting to use for a score of `aim`. Past it, there is damage that the score does not see."""
