"""The marker in every output, by which a later run knows what it may replace.

It reads `colorquant`, a separator, eight hex digits, then `c` if the file was compressed and `i` if in
place. The digits are the CRC-32 of all frames' RGBA bytes, with clear pixels as zeros.
"""

import re
from typing import NamedTuple

import deflate
import numpy as np

from colorquant import threads
from colorquant.arrays import Bytes, Words, alphas
from colorquant.formats.reel import Wrapping
from colorquant.formats.rgba import expanded
from colorquant.formats.sources import Source

_PATTERN = re.compile(rb"colorquant[\0 ]([0-9a-f]{8})(c?)(i?)")


class Marker(NamedTuple):
    compressed: bool
    in_place: bool


class Checksum:
    def __init__(self) -> None:
        self.value = 0

    def add(self, pixels: Words) -> None:
        self.value = deflate.crc32(np.ascontiguousarray(pixels).data, self.value)

    def add_indexed(self, indices: Bytes, colors: Words) -> None:
        visible = colors * (alphas(colors) > 0)
        for rows in threads.bands(indices.shape, 1 << 16):
            self.add(expanded(indices[rows], visible))

    def marker(self, wrapping: Wrapping, separator: bytes = b" ") -> bytes:
        return b"colorquant%s%08x%s%s" % (
            separator,
            self.value,
            b"c" * wrapping.compressed,
            b"i" * wrapping.in_place,
        )


def claim(payload: bytes) -> tuple[int, Marker] | None:
    """The checksum and flags, if `payload` is a marker."""
    match = _PATTERN.fullmatch(payload)
    return match and (int(match[1], 16), Marker(bool(match[2]), bool(match[3])))


def checksum_of(source: Source) -> int:
    checksum = Checksum()
    for pixels in source.frames():
        checksum.add(pixels)
    return checksum.value
