from colorquant.arrays import Bytes, Floats, PackedRGBA

def added_errors(
    pixels: PackedRGBA,
    weights: Bytes,
    space: Floats,
    points: Floats,
    allowance: float,
    chosen: Bytes,
    nearest: Bytes,
    out: Floats,
) -> None: ...
