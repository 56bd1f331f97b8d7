from colorquant.arrays import Bytes, Doubles, Floats, Words

def weighted_errors(source: Floats, share: float, levels: Floats, indices: Bytes, weights: Bytes, out: Floats) -> None:
    """Write one channel's `weights * (levels[indices] - share * source)` inside the border of `out`."""

def spread(errors: Floats, blurs: Floats, gains: Floats, out: Floats) -> None:
    """Filter by an impulse plus separable blurs, each given as 8 taps from the middle out."""

def gather(field: Floats, indices: Bytes, weights: Bytes, out: Doubles) -> None:
    """Sum `weights * field` by index."""

def descend(
    pixels: Words,
    weights: Bytes,
    finder: Floats,
    filters: Floats,
    first: int,
    last: int,
    fields: Floats,
    indices: Bytes,
) -> None:
    """Give each pixel of some rows its best index, and keep `fields` current. Each filter is 16×16, 1 at [8, 8]."""
