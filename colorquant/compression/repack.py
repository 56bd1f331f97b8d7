"""The same pixels without a palette, where that can win."""

from colorquant.codecs.encoding import encode_pixels
from colorquant.compression.encoder import Candidate
from colorquant.compression.goal import Goal
from colorquant.compression.original import Original

# A lossless file is hardly ever under this share of a lossless original, or of a byte for 100 pixels.
_LEAST_SHARE, _PIXELS_A_BYTE = 0.6, 100
_SMALL_PIXELS = 1 << 18  # up to here it is cheap enough to try without a file to judge by


def lossless_repack(original: Original, file: bytes | None, rival: Candidate, goal: Goal) -> Candidate | None:
    """None unless it beats `rival`, fits the goal and is smaller than `file`."""
    source = original.source
    if source.timing or not original.format.true_color:
        return None
    wins_on_look = not goal.accepts(rival) or (goal.wants_best_look and rival.score < 100)
    if not wins_on_look and file is None and original.area > _SMALL_PIXELS:
        return None
    limits = [goal.max_size, len(file) - 1 if file else None, None if wins_on_look else rival.size - 1]
    ceiling = min((limit for limit in limits if limit is not None), default=None)
    usual = len(file) if file and source.info.format == original.format else original.area / _PIXELS_A_BYTE
    if ceiling is not None and ceiling < _LEAST_SHARE * usual:
        return None
    data = encode_pixels(next(source.frames()), original.format, original.encode_settings)
    return Candidate.exact(data) if ceiling is None or len(data) <= ceiling else None
