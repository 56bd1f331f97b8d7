"""What the user asks of a compressed file."""

from typing import NamedTuple

from colorquant.compression.encoder import Candidate
from colorquant.options import DEFAULT_QUALITY, Options


class Quality(NamedTuple):
    least: float  # for the worst frame
    aim: float  # for the mean

    def standing(self, candidate: Candidate) -> float:
        """One number for both: it reaches `aim` if the mean does, and the worst frame reaches `least`."""
        return min(candidate.score, candidate.worst + self.aim - self.least)

    def reached_by(self, candidate: Candidate) -> bool:
        return self.standing(candidate) >= self.aim


class Goal(NamedTuple):
    quality: Quality | None  # None asks for the best look within `max_size`
    max_size: int | None = None
    max_colors: int | None = None
    recompress: bool = False  # also compress what is spared by default

    def fits(self, size: int) -> bool:
        return self.max_size is None or size <= self.max_size

    def accepts(self, candidate: Candidate) -> bool:
        return (self.quality is None or candidate.worst >= self.quality.least) and self.fits(candidate.size)

    @property
    def exact(self) -> bool:
        return self.quality is not None and self.quality.least == 100

    @property
    def wants_best_look(self) -> bool:
        return self.quality is None or self.quality.aim == 100


def goal_for(options: Options) -> Goal:
    scores = options.quality or (None if options.max_size else DEFAULT_QUALITY)
    max_colors = options.colors if isinstance(options.colors, int) else None
    return Goal(Quality(*scores) if scores else None, options.max_size, max_colors, options.recompress)
