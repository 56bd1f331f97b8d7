"""Map the frames of an animation so that a pixel that does not change keeps its index."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice, pairwise

import numpy as np

from colorquant.arrays import Box, Bytes, Flags, PackedRGBA, bounds
from colorquant.system import threads

Mapper = Callable[[PackedRGBA, Flags | None], Bytes]

_CHUNK_PIXELS = 1 << 21
# Ordered patterns repeat after this many pixels, so they line up between a box and its frame.
_PATTERN_SIDE = 64


def steady_frames(frames: Iterable[PackedRGBA], mapper: Mapper) -> Iterator[Bytes]:
    """`mapper` gets the box in which a frame differs from the one before, and which pixels there do."""

    def map_change(pair: tuple[PackedRGBA, PackedRGBA]) -> tuple[Box, Flags, Bytes]:
        changed = pair[0] != pair[1]
        box = bounds(changed, _PATTERN_SIDE)
        return box, changed[box], mapper(np.ascontiguousarray(pair[1][box]), changed[box])

    rest = iter(frames)
    first = next(rest)
    indices = mapper(first, None)
    yield indices
    pairs = pairwise(chain([first], rest))
    while chunk := list(islice(pairs, min(64, max(1, _CHUNK_PIXELS // first.size)))):
        for box, changed, patch in threads.each(map_change, chunk):
            indices = indices.copy()
            np.copyto(indices[box], patch, where=changed)
            yield indices
