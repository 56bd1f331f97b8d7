"""Search among palette images."""

from functools import cached_property

from colorquant.compression import search, smooth_search
from colorquant.compression.encoder import Candidate
from colorquant.compression.goal import Quality
from colorquant.compression.original import Original
from colorquant.compression.palette_encoder import PaletteEncoder
from colorquant.compression.palettes import Palettes

# The seams between strips mask errors, so a sample scores about this much higher than its picture.
_ESTIMATE_PIXELS, _SAMPLE_OPTIMISM = 40_000, 3
_SAMPLE_BULK = 1.6  # and it has so many times the bytes for its pixels, since little repeats within it


class PaletteSearch:
    def __init__(self, original: Original, max_colors: int | None) -> None:
        self._original, self._max_colors = original, max_colors

    @cached_property
    def _palettes(self) -> Palettes:
        return Palettes(self._original, self._max_colors)

    def for_score(self, quality: Quality) -> Candidate:
        budget = self._original.budget
        sample = None if self._palettes.graphic else self._original.sample(budget.sample_pixels)
        rehearsal = PaletteEncoder(sample, self._palettes, quality.aim) if sample else None
        encoder = PaletteEncoder(self._original, self._palettes, quality.aim)
        return smooth_search.for_score(encoder, rehearsal, quality, budget)

    def for_size(self, max_size: int) -> Candidate:
        return search.for_size(PaletteEncoder(self._original, self._palettes), max_size, self._original.budget)

    def estimated_size(self, quality: Quality) -> float | None:
        original = self._original
        sample = original.sample(_ESTIMATE_PIXELS, rows=64, columns=128)
        if sample is None:
            return None
        # The palette has to serve the whole picture, or the sample would come out far too well.
        encoder = PaletteEncoder(sample, Palettes(original.thinned(), self._max_colors), quality.aim)
        raised = quality._replace(aim=min(quality.aim + _SAMPLE_OPTIMISM, 100))
        candidate = smooth_search.for_score(encoder, None, raised, sample.budget)
        return (candidate.size - 3 * (candidate.colors or 0)) * original.area / sample.area / _SAMPLE_BULK
