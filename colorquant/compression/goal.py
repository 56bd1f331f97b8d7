"""What the user asks of a compressed file."""

from typing import NamedTuple

from colorquant.compression.encoder import Candidate
from colorquant.options import DEFAULT_QUALITY, Options
from colorquant.settings.presets import SearchBudget


class Quality(NamedTuple):
    least: float  # for the worst frame
    aim: float  # for the mean
    tight: bool = False  # meet it closely, at the cost of more trials and of a looser guard on local damage

    def budget(self, usual: SearchBudget) -> SearchBudget:
        return usual._replace(trials=usual.trials + 3, tolerance=min(usual.tolerance, 0.4)) if self.tight else usual

    def standing(self, candidate: Candidate) -> float:
        """One number for both: it reaches `aim` if the mean does, and the worst frame reaches `least`."""
        return min(candidate.score, candidate.worst + self.aim - self.least)

    def reached_by(self, candidate: Candidate) -> bool:
        return self.standing(candidate) >= self.aim

    def best_of(self, candidates: list[Candidate]) -> Candidate:
        """The smallest that reaches the aim, or else the nearest."""
        passed = list(filter(self.reached_by, candidates))
        return min(passed, key=lambda one: one.size) if passed else max(candidates, key=self.standing)


def best_within(candidates: list[Candidate], max_size: int) -> Candidate:
    """The best-scoring that fits, or else the smallest."""
    fitting = [one for one in candidates if one.size <= max_size]
    return max(fitting, key=lambda one: one.score) if fitting else min(candidates, key=lambda one: one.size)


class Goal(NamedTuple):
    quality: Quality | None  # None asks for the best look within `max_size`
    max_size: int | None = None
    max_colors: int | None = None
    recompress: bool = False  # also compress what is spared by default
    needs_palette: bool = False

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
    quality = Quality(*scores) if scores else None
    return Goal(quality, options.max_size, max_colors, options.recompress, options.needs_palette)
