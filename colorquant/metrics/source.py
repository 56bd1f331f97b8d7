"""Score a whole source, still or animated, against another."""

from collections.abc import Iterator

import numpy as np

from colorquant.arrays import PackedRGBA, is_opaque
from colorquant.codecs.source import Source
from colorquant.errors import ColorquantError
from colorquant.metrics.ssimulacra2 import Reference


class SourceReference:
    """An original. The work on a still is done once, and serves every candidate."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._still = None if source.timing else Reference(next(source.frames()))

    def of_frame(self, pixels: PackedRGBA) -> Reference:
        return self._still or Reference(pixels)

    def score(self, candidate: Source) -> float:
        """The mean over the original's frames."""
        if candidate.shape != self._source.shape or bool(candidate.timing) != bool(self._source.timing):
            raise ColorquantError(f"cannot score {_size(candidate)} against an original of {_size(self._source)}")
        scores = [
            self.of_frame(original).score(pixels.__getitem__, not is_opaque(pixels))
            for original, pixels in zip(self._source.frames(), _in_step(candidate, self._source), strict=True)
        ]
        return sum(scores) / len(scores)


def _in_step(candidate: Source, original: Source) -> Iterator[PackedRGBA]:
    """What the candidate shows in the middle of each of the original's frames, since it may have merged some."""
    if not (candidate.timing and original.timing) or candidate.frame_count == original.frame_count:
        yield from candidate.frames()
        return
    middles = np.cumsum(original.timing.durations) - np.array(original.timing.durations) / 2
    shown = np.searchsorted(np.cumsum(candidate.timing.durations)[:-1], middles, "right")
    for number, pixels in enumerate(candidate.frames()):
        yield from [pixels] * int((shown == number).sum())


def _size(source: Source) -> str:
    frames = f" in {source.frame_count} frames" if source.timing else ""
    return f"{source.shape[1]}×{source.shape[0]}{frames}"
