from colorquant.arrays import Bytes, Doubles, Ints, PackedRGBA

def sample(
    pixels: PackedRGBA,
    stride: int,
    seed: int,
    masking: float,
    slots: Ints,
    colors: PackedRGBA,
    sums: Doubles,
    weights: Bytes | None = None,
) -> int: ...
def merge(colors: PackedRGBA, amounts: Doubles, mask: int, slots: Ints, keys: PackedRGBA, sums: Doubles) -> int: ...
def find_spikes(colors: PackedRGBA, counts: Doubles, reach: int, ratio: float, out: Bytes) -> None: ...
