from colorquant.arrays import Bytes, Floats, Words

def map_nearest(pixels: Words, space: Floats, finder: Floats, clear: int, distance: int, out: Bytes) -> None:
    """Write each pixel's nearest entry: 0 is Euclidean distance, 1 Manhattan and 2 cosine.

    `finder` holds two search tables, for opaque pixels and for the rest. Clear pixels get `clear` unless it is -1.
    """
