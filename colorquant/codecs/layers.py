"""Play the frames of a GIF or an APNG, which are rectangles drawn over what came before."""

from collections.abc import Callable, Iterator, Sequence
from typing import Literal, NamedTuple

import numpy as np

from colorquant.arrays import PackedRGBA, alphas, packed, unpacked
from colorquant.codecs.frames import Timing
from colorquant.codecs.source import Clip, Picture, Source, SourceInfo

Disposal = Literal["keep", "clear", "restore"]


class Layer(NamedTuple):
    left: int
    top: int
    decode: Callable[[], PackedRGBA]
    blend: bool
    disposal: Disposal
    duration: float


def played(shape: tuple[int, int], layers: Sequence[Layer], loop: int, info: SourceInfo) -> Source:
    def frames() -> Iterator[PackedRGBA]:
        canvas = np.zeros(shape, np.uint32)
        for layer in layers:
            pixels = layer.decode()
            box = np.s_[layer.top : layer.top + pixels.shape[0], layer.left : layer.left + pixels.shape[1]]
            frame = canvas.copy()
            area = frame[box]
            pixels = pixels[: area.shape[0], : area.shape[1]]
            if layer.blend:
                _draw_over(area, pixels)
            else:
                area[...] = pixels
            yield frame
            if layer.disposal != "restore":
                canvas[box] = area if layer.disposal == "keep" else 0

    if len(layers) == 1:
        return Picture(next(frames()), info)
    return Clip(shape, frames, Timing(tuple(layer.duration for layer in layers), loop), info)


def _draw_over(area: PackedRGBA, pixels: PackedRGBA) -> None:
    alpha = alphas(pixels)
    opaque = alpha == 255
    soft = (alpha > 0) & ~opaque
    if soft.any():
        over, under = unpacked(pixels[soft]).astype(float), unpacked(area[soft]).astype(float)
        through = under[:, 3:] * (1 - over[:, 3:] / 255)
        cover = over[:, 3:] + through
        color = (over[:, :3] * over[:, 3:] + under[:, :3] * through) / cover
        area[soft] = packed(np.rint(np.hstack([color, cover])).astype(np.uint8))
    np.copyto(area, pixels, where=opaque)
