from colorquant.arrays import Bytes, Floats, Words

def choose(
    pixels: Words,
    space: Floats,
    weights: Bytes,
    nearest: Bytes,
    finder: Floats,
    points: Floats,
    prices: dict[str, float],
    feedback: Floats,
    limit: float,
    loose_lanes: int,
    exact_lanes: int,
    indices: Bytes,
) -> None:
    """Write the indices with the least weighted error plus `prices`. Pixels of weight 0 get their `nearest`.

    Errors are in 8192ths of the space's unit. The lanes are multiples of 8, and at most 504 in all.
    """
