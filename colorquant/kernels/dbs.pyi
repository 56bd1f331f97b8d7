from colorquant.arrays import Bytes, Doubles, Floats, PackedRGBA

def weighted_errors(
    source: Floats, share: float, levels: Floats, indices: Bytes, weights: Bytes, out: Floats
) -> None: ...
def spread(errors: Floats, blurs: Floats, gains: Floats, out: Floats) -> None: ...
def gather(field: Floats, indices: Bytes, weights: Bytes, out: Doubles) -> None: ...
def descend(
    pixels: PackedRGBA,
    weights: Bytes,
    tables: Floats,
    filters: Floats,
    first: int,
    last: int,
    fields: Floats,
    indices: Bytes,
) -> None: ...
