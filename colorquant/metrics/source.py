"""Score a whole source, still or animated, against another."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from colorquant.arrays import PackedRGBA, is_opaque
from colorquant.codecs.source import Source, as_stored
from colorquant.errors import ColorquantError
from colorquant.metrics.ssimulacra2 import Reference


class SourceReference:
    """An original. The work on a still is done once, and serves every candidate."""

    def __init__(self, source: Source) -> None:
        self._source = source

    @cached_property
    def _still(self) -> Reference | None:
        return None if self._source.timing else Reference(next(self._source.frames()))

    @cached_property
    def _stored(self) -> "SourceReference":
        return SourceReference(as_stored(self._source))

    def of_frame(self, pixels: PackedRGBA) -> Reference:
        return self._still or Reference(pixels)

    def score(self, candidate: Source) -> float:
        """The mean over the original's frames."""
        if candidate.shape != self._source.shape or bool(candidate.timing) != bool(self._source.timing):
            raise ColorquantError(f"cannot score {_size(candidate)} against an original of {_size(self._source)}")
        ours, theirs = self._source.info, candidate.info
        if (
            ours.profile == theirs.profile
            and ours.unconverted
            and theirs.unconverted
            and keeps_own_colors(ours.profile)
        ):
            return self._stored.score(as_stored(candidate))  # sRGB would hide the errors in the colors outside it
        scores = [
            self.of_frame(original).score(pixels.__getitem__, not is_opaque(pixels))
            for original, pixels in zip(self._source.frames(), _in_step(candidate, self._source), strict=True)
        ]
        return sum(scores) / len(scores)


def keeps_own_colors(profile: bytes) -> bool:
    """Whether values in this profile can be scored as they are."""
    from colorquant.color import icc

    conversion = icc.conversion(profile)
    return conversion is not None and bool(conversion.like_srgb)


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
