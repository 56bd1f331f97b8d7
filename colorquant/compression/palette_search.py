"""Search among palette images."""

from functools import cached_property

from colorquant.compression import search, smooth_search
from colorquant.compression.encoder import Candidate
from colorquant.compression.goal import Quality
from colorquant.compression.original import Original
from colorquant.compression.palette_encoder import PaletteEncoder
from colorquant.compression.palettes import Palettes

_LOOSE_AIM = 75  # whose bound on local damage lets the score decide


class PaletteSearch:
    def __init__(self, original: Original, max_colors: int | None) -> None:
        self._original, self._max_colors = original, max_colors

    @cached_property
    def _palettes(self) -> Palettes:
        return Palettes(self._original, self._max_colors)

    def for_score(self, quality: Quality) -> Candidate:
        budget, aim = quality.budget(self._original.budget), min(quality.aim, _LOOSE_AIM if quality.tight else 100)
        sample = None if self._palettes.graphic else self._original.sample(budget.sample_pixels)
        rehearsal = PaletteEncoder(sample, self._palettes, aim) if sample else None
        encoder = PaletteEncoder(self._original, self._palettes, aim)
        return smooth_search.for_score(encoder, rehearsal, quality, budget)

    def for_size(self, max_size: int) -> Candidate:
        return search.for_size(PaletteEncoder(self._original, self._palettes), max_size, self._original.budget)
