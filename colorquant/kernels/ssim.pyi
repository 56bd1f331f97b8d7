from colorquant.arrays import Doubles, Floats, PackedRGBA

def same(first: PackedRGBA, second: PackedRGBA) -> bool: ...
def to_light(pixels: PackedRGBA, decode: Floats, out: Floats) -> None: ...
def compare(
    original: Floats,
    distorted: Floats,
    box: tuple[int, int, int, int],
    channels: bytes,
    opsin: Floats,
    taps: Floats,
    sums: Doubles,
    reduced: Floats,
) -> None: ...
