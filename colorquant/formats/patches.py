"""Cut frames down to what changed, for APNG and WebP, whose frames either replace an area or blend over it."""

from collections.abc import Iterator
from typing import NamedTuple

import deflate
import numpy as np

from colorquant.arrays import Bytes, Words, alphas
from colorquant.formats.marker import Checksum
from colorquant.formats.reel import Reel, bounds


class Patch(NamedTuple):
    top: int
    left: int
    indices: Bytes
    blend: bool


def with_clear(colors: Words) -> Words:
    """The palette with an entry for "unchanged", where it has room."""
    return colors if len(colors) == 256 or alphas(colors).min() == 0 else np.append(colors, np.uint32(0))


def patches(reel: Reel, colors: Words, align: int, checksum: Checksum) -> Iterator[Patch]:
    alpha = alphas(colors).astype(np.uint8)
    previous = None
    for frame in reel.frames():
        checksum.add_indexed(frame, colors)
        if previous is None:
            yield Patch(0, 0, frame, blend=False)
        else:
            changed = frame != previous
            box = bounds(changed, align)
            plain, changed = np.ascontiguousarray(frame[box]), changed[box]
            patch = Patch(box[0].start, box[1].start, plain, blend=False)
            if alpha.min() == 0 and not changed.all() and (alpha[plain[changed]] == 255).all():
                holed = np.where(changed, plain, np.uint8(alpha.argmin()))
                if _rough_size(holed) < _rough_size(plain):
                    patch = Patch(patch.top, patch.left, holed, blend=True)
            yield patch
        previous = frame


def _rough_size(indices: Bytes) -> int:
    return len(deflate.deflate_compress(indices.data, 3))
