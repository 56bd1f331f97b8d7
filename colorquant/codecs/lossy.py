"""What the writers of lossy formats offer, and what a JPEG hands on to the one that is made from it."""

from collections.abc import Callable
from typing import NamedTuple

from colorquant.arrays import PackedRGBA
from colorquant.codecs.frames import EncodeSettings

Encode = Callable[[PackedRGBA, float, EncodeSettings], bytes]


class LossyCoder(NamedTuple):
    """One way to code a still. A higher setting gives a smaller and worse file."""

    encode: Encode
    lowest: float
    typical: float  # what a photo takes for a score of 85
    highest: float
    power: float  # 100 − the score grows about as this power of the setting
    whole_settings: bool = False  # fractions make no difference
    steady: bool = False  # the score follows the setting without plateaus or cliffs
    prepare: Callable[[PackedRGBA], PackedRGBA] | None = None  # what to do to a picture once, for all its trials
    draft: Encode | None = None  # a far quicker way, on which to find the setting
    draft_factor: float = 1  # 100 − the score of `encode`, over that of `draft`


class Blocks(NamedTuple):
    """How a JPEG was coded. Coding it again on the same grid, with related steps, loses the least."""

    quant_tables: tuple[tuple[int, ...], ...]  # for each channel; none unless it is plain gray or YCbCr
    chroma_span: tuple[int, int]  # the pixels across and down that share a sample
