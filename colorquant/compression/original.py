"""What is to be compressed, with the work that all its candidates share."""

from dataclasses import replace
from functools import cached_property
from itertools import compress, pairwise

import numpy as np

from colorquant.arrays import Bytes, PackedRGBA
from colorquant.codecs.formats import Format
from colorquant.codecs.frames import Timing
from colorquant.codecs.source import Picture, Source
from colorquant.remap.rate_distortion import visibility
from colorquant.settings import Settings
from colorquant.settings.presets import PRESETS

_LARGE_PIXELS = 1 << 21  # from here one trial fewer is worth the percent that it might have saved
_STRIP_ROWS, _STRIP_COLUMNS = 32, 384
_GOLDEN_STEP = 0.618034  # spreads points the most evenly


class Original:
    def __init__(self, source: Source, format: Format, settings: Settings) -> None:
        self.source, self.repeats = _without_repeats(source)
        self.format, self.settings = format, settings  # `format` is the one to write
        self.encode_settings = settings.encode_for(source.info)
        self.area = source.shape[0] * source.shape[1] * self.source.frame_count
        self.budget = settings.preset.search
        if self.area > _LARGE_PIXELS:
            self.budget = self.budget._replace(trials=max(1, self.budget.trials - 1))

    def visibility(self, pixels: PackedRGBA) -> Bytes:
        """How much the error of each pixel of a frame counts. For a still that is worked out once."""
        return visibility(pixels) if self.source.timing else self._still_visibility

    @cached_property
    def _still_visibility(self) -> Bytes:
        return visibility(next(self.source.frames()))

    def sample(self, pixels: int) -> "Original | None":
        """Strips from all over a still, stacked, on which a setting can be tried cheaply. None if it is small."""
        height, width = self.source.shape
        rows, columns = _STRIP_ROWS, min(width, _STRIP_COLUMNS)
        count = max(4, pixels // (rows * columns))
        if self.source.timing or min(height, width) < 4 * rows or 3 * count * rows * columns > self.area:
            return None
        whole, turns = next(self.source.frames()), np.arange(count) + 0.5
        tops = (turns / count * (height - rows)).astype(int)
        lefts = (turns * _GOLDEN_STEP % 1 * (width - columns)).astype(int)
        strips = [whole[top : top + rows, left : left + columns] for top, left in zip(tops, lefts, strict=True)]
        return Original(Picture(np.concatenate(strips)), self.format, self.settings.with_preset(PRESETS["fast"]))


def _without_repeats(source: Source) -> tuple[Source, list[int]]:
    """With each run of equal frames as one longer frame, and how many frames each stands for."""
    if source.timing is None:
        return source, [1]
    given = source.timing.durations
    # Browsers stretch a delay of 10 ms or less, so adding those up would change the pace.
    fresh = [True] + [
        min(given[number : number + 2]) <= 10 or not np.array_equal(*pair)
        for number, pair in enumerate(pairwise(source.frames()))
    ]
    starts = np.flatnonzero(fresh)
    timing = Timing(tuple(np.add.reduceat(given, starts).tolist()), source.timing.loop)
    merged = replace(source, frames=lambda: compress(source.frames(), fresh), timing=timing)
    return merged, np.diff(starts, append=len(given)).tolist()
