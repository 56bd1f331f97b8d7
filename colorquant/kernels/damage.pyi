from colorquant.arrays import Bytes, Floats, PackedRGBA

def added_errors(
    pixels: PackedRGBA,
    space: Floats,
    weights: Bytes,
    points: Floats,
    chosen: Bytes,
    nearest: Bytes,
    allowance: float,
    out: Floats,
) -> None: ...
