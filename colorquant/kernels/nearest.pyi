from colorquant.arrays import Bytes, Floats, PackedRGBA

def map_nearest(
    pixels: PackedRGBA, space: Floats, tables: Floats, transparent: int, distance: int, out: Bytes
) -> None: ...
