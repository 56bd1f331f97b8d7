"""The marker in every output, by which a later run knows what it may replace.

It reads `colorquant`, a separator, eight hex digits, then `c` if the picture has been compressed with loss and `i` if
the file was written in place. The digits are the CRC-32 of all frames' upright RGBA bytes, before any color profile is
applied, with transparent pixels as zeros. Decoders of lossy formats differ, so there it is of the coded picture.
"""

from typing import NamedTuple

import deflate
import numpy as np

from colorquant.arrays import Bytes, PackedRGBA, without_hidden_color
from colorquant.codecs.metadata import MARKER
from colorquant.codecs.source import Source
from colorquant.color.indices import expanded
from colorquant.system import threads


class Marker(NamedTuple):
    checksum: int
    compressed: bool
    in_place: bool


class Checksum:
    def __init__(self) -> None:
        self.value = 0

    def add(self, pixels: PackedRGBA) -> None:
        self.value = deflate.crc32(np.ascontiguousarray(pixels).data, self.value)

    def add_indexed(self, indices: Bytes, colors: PackedRGBA) -> None:
        visible = without_hidden_color(colors)
        for rows in threads.bands(indices.shape, 1 << 16):
            self.add(expanded(indices[rows], visible))


def parse(payload: bytes) -> Marker | None:
    match = MARKER.fullmatch(payload)
    return Marker(int(match[1], 16), bool(match[2]), bool(match[3])) if match else None


def checksum_of(source: Source) -> int:
    checksum = Checksum()
    for pixels in source.frames():
        checksum.add(pixels)
    return checksum.value
