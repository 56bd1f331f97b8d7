from colorquant.arrays import Bytes, Floats, Words

def encode(
    wanted: Bytes,
    before: Bytes,
    keep: int,
    bits: int,
    weights: Bytes,
    leeway: tuple[()] | tuple[Words, Floats, Floats, Floats, int, float, Floats],
    out: Bytes,
) -> int:
    """Write the code stream, at most two bytes a pixel plus 8, and return its size.

    The symbol `keep`, unless -1, leaves a pixel as it was `before`. Pixels of weight 0 come out as
    `wanted`. Others need `leeway`: source pixels, space, finder tables, palette points, clear index, the
    weighted error worth a pixel's bits, and the feedback by channel. `wanted` ends up as what is shown.
    """
