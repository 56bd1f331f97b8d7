"""What the search needs of a way to code a picture: one dial that trades look for bytes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from colorquant.compression.goal import Quality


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
    stepped: bool = False  # the error has plateaus and cliffs, so its slope says little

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


class Search(Protocol):
    """The search among one kind of result, with however many encoders that takes."""

    def for_score(self, quality: "Quality") -> Candidate:
        """The smallest candidate that reaches the aim, or else the best."""

    def for_size(self, max_size: int) -> Candidate:
        """The best-scoring candidate within `max_size`, or else the smallest."""

    def estimated_size(self, quality: "Quality") -> float | None:
        """About what `for_score` would come to. None for a picture too small to be worth sampling."""
