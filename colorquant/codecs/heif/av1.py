"""The color of an AV1 bitstream, from its sequence header (AV1 specification, 5.3 and 5.5)."""

from colorquant.codecs.heif.boxes import Fields
from colorquant.color.profiles import UNSPECIFIED

_SEQUENCE_HEADER = 1


def code_points(stream: bytes) -> tuple[int, int]:
    """Its primaries and its transfer curve."""
    take = Fields(stream)
    while True:
        kind, extended, sized = take(5) & 15, take(1), take(2) >> 1
        take(8 * extended)
        size, shift, more = 0, 0, sized
        while more and shift < 56:
            more, size, shift = take(1), size | take(7) << shift, shift + 7
        if kind == _SEQUENCE_HEADER:
            break
        take(8 * size)
    profile, reduced = take(3), take(2) & 1
    if reduced:
        take(5)
    else:
        _skip_operating_points(take)
    take(take(4) + take(4) + 2)  # the largest frame
    take(7 if not reduced and take(1) else 0)  # frame numbers
    take(3)
    if not reduced:
        order_hints = take(5) & 1
        take(2 * order_hints)
        if (take(1) or take(1)) and not take(1):  # screen content tools, and whole motion vectors
            take(1)
        take(3 * order_hints)
    deep = take(4) & 1
    take((profile == 2 and deep) + (profile != 1))  # twelve bits, and gray
    return (take(8), take(8)) if take(1) else (UNSPECIFIED, UNSPECIFIED)


def _skip_operating_points(take: Fields) -> None:
    delay_bits = 0
    if take(1):  # timing
        if take(65) & 1:
            take(next(zeros for zeros in range(33) if zeros == 32 or take(1)) % 32)
        if take(1):  # a decoder model
            delay_bits = (take(47) >> 42) + 1
    delayed = take(1)
    for _ in range(take(5) + 1):
        take(take(17) & 31 > 7)  # a high level has a tier
        take(2 * delay_bits + 1 if delay_bits and take(1) else 0)
        take(4 if delayed and take(1) else 0)
