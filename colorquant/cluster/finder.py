"""Find the nearest palette entry for any color."""

import numpy as np

from colorquant import threads
from colorquant.arrays import Bytes, Floats, Words, alphas
from colorquant.color import Space
from colorquant.kernels import lloyd, search

_DISTANCE_CODES = {"manhattan": 1, "cosine": 2}


class Finder:
    """Opaque pixels only ever get opaque entries, and clear pixels the clear one, where the palette has them."""

    def __init__(self, colors: Words, space: Space, distance: str = "euclidean") -> None:
        self.colors, self.space = colors, space
        self.points = space.points(colors)
        self._distance = _DISTANCE_CODES.get(distance, 0)
        alpha = alphas(colors)
        self.clear = int(alpha.argmin()) if alpha.min() == 0 else -1
        centers = _directions(self.points) if distance == "cosine" else self.points
        every = np.arange(len(colors), dtype=np.uint8)
        opaque = every[alpha == alpha.max()]
        self.tables = np.empty((2, lloyd.TABLE_FLOATS), np.float32)
        lloyd.index_centers(centers[opaque], opaque, self.tables[0])
        if len(opaque) == len(every):
            self.tables[1] = self.tables[0]
        else:
            lloyd.index_centers(centers, every, self.tables[1])

    def __call__(self, pixels: Words) -> Bytes:
        indices = np.empty(pixels.shape, np.uint8)
        colors, out = pixels.ravel(), indices.ravel()

        def fill(span: slice) -> None:
            search.map_nearest(colors[span], self.space.table, self.tables, self.clear, self._distance, out[span])

        threads.each(fill, threads.bands((pixels.size, 1)))
        return indices


def _directions(points: Floats) -> Floats:
    lengths = np.sqrt((points[:, :3] ** 2).sum(axis=1, keepdims=True))
    return np.hstack([points[:, :3] / np.where(lengths > 1e-4, lengths, np.float32(1e9)), points[:, 3:]])
