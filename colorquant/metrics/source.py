"""Score a whole source, still or animated, against another."""

from collections.abc import Iterator

import numpy as np

from colorquant.arrays import PackedRGBA, is_opaque
from colorquant.codecs.source import Source, as_stored
from colorquant.errors import ColorquantError
from colorquant.metrics.ssimulacra2 import score


def score_source(original: Source, candidate: Source) -> float:
    """The mean over the original's frames."""
    if candidate.shape != original.shape or bool(candidate.timing) != bool(original.timing):
        raise ColorquantError(f"cannot score {_size(candidate)} against an original of {_size(original)}")
    ours, theirs = original.info, candidate.info
    if ours.profile == theirs.profile and ours.unconverted and theirs.unconverted and keeps_own_colors(ours.profile):
        original, candidate = as_stored(original), as_stored(candidate)  # sRGB would hide errors in colors outside it
    pairs = zip(original.frames(), _in_step(candidate, original), strict=True)
    scores = [score(frame, pixels.__getitem__, not is_opaque(pixels)) for frame, pixels in pairs]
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
