from colorquant.arrays import Bytes, Floats, PackedRGBA

def choose(
    pixels: PackedRGBA,
    space: Floats,
    weights: Bytes,
    nearest: Bytes,
    tables: Floats,
    points: Floats,
    rd_lambda: float,
    bit_costs: dict[str, float],
    feedback: dict[str, float],
    loose_lanes: int,
    exact_lanes: int,
    indices: Bytes,
) -> None: ...
