from colorquant.arrays import Bytes, Floats, PackedRGBA

def added_errors(
    pixels: PackedRGBA,
    space: Floats,
    weights: Bytes,
    points: Floats,
    allowance: float,
    chosen: Bytes,
    nearest: Bytes,
    out: Floats,
) -> None: ...
