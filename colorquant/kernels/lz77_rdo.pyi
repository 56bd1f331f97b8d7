from colorquant.arrays import Bytes, Floats, PackedRGBA

def choose(
    pixels: PackedRGBA,
    space: Floats,
    weights: Bytes,
    nearest: Bytes,
    tables: Floats,
    points: Floats,
    bit_costs: dict[str, float],
    feedback: Floats,
    limit: float,
    loose_lanes: int,
    exact_lanes: int,
    indices: Bytes,
) -> None: ...
