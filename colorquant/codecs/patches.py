"""Cut frames down to what changed, for APNG and WebP, whose frames either replace an area or blend over it."""

from collections.abc import Iterator
from itertools import chain, pairwise
from typing import NamedTuple

import deflate
import numpy as np

from colorquant.arrays import Bytes, PackedRGBA, alphas, bounds
from colorquant.codecs.frames import IndexedFrames
from colorquant.codecs.marker import Checksum


class Patch(NamedTuple):
    top: int
    left: int
    indices: Bytes
    blend: bool
    dispose: bool  # the area turns transparent before the next frame


def with_transparent(colors: PackedRGBA) -> PackedRGBA:
    """The palette with an entry for "unchanged", where it has room."""
    return colors if len(colors) == 256 or alphas(colors).min() == 0 else np.append(colors, np.uint32(0))


def patches(indexed: IndexedFrames, colors: PackedRGBA, checksum: Checksum, for_webp: bool = False) -> Iterator[Patch]:
    """WebP needs even corners. ImageMagick always blends it, so there only disposal can make a pixel less opaque."""
    alpha = alphas(colors).astype(np.uint8)
    transparent = np.uint8(alpha.argmin())
    align = 2 if for_webp else 1
    canvas = None
    for frame, upcoming in pairwise(chain(indexed.frames(), [None])):
        assert frame is not None
        checksum.add_indexed(frame, colors)
        changed = np.ones(frame.shape, bool) if canvas is None else frame != canvas
        covered, dispose = changed, False
        if for_webp and upcoming is not None and alpha.min() == 0:
            ahead = bounds(upcoming != frame, align)
            if dispose := bool(((alpha[frame[ahead]] > 0) & (alpha[upcoming[ahead]] < 255)).any()):
                covered = changed.copy()
                covered[ahead] = True
        box = bounds(covered, align)
        plain, changed = np.ascontiguousarray(frame[box]), changed[box]
        patch = Patch(box[0].start, box[1].start, plain, blend=False, dispose=dispose)
        if alpha.min() == 0 and not changed.all():
            holed = np.where(changed, plain, transparent)
            if (alpha[plain[changed]] == 255).all() and _rough_size(holed) < _rough_size(plain):
                patch = patch._replace(indices=holed, blend=True)
        yield patch
        canvas = frame
        if dispose:
            canvas = frame.copy()
            canvas[box] = transparent


def _rough_size(indices: Bytes) -> int:
    return len(deflate.deflate_compress(indices.data, 3))
