from colorquant.arrays import Array, Bytes, Floats, Words

def to_planes(space: Floats, colors: Words, out: Floats) -> None:
    """Fill the 4×N `out` with the coordinates of N colors."""

def to_rgba(samples: Bytes, channels: int, out: Words) -> None:
    """Widen contiguous rows of 1 to 4 interleaved channels. Color hidden under alpha 0 becomes 0."""

def look_up(indices: Bytes, colors: Words, out: Words) -> None:
    """Set `out = colors[indices]`. Every index must have a color."""

def renumber(indices: Bytes, numbers: Bytes) -> None:
    """Set `indices = numbers[indices]` in place."""

def count_indices(indices: Bytes, counts: Array) -> None:
    """Add each index to one of the rows of the 4×256 `counts`."""
