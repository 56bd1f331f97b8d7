from colorquant.arrays import Bytes, Floats, PackedRGBA

def diffuse(
    pixels: PackedRGBA,
    planes: Floats,
    weights: Bytes,
    tables: Floats,
    taps: Floats,
    strengths: Floats,
    limits: Floats,
    serpentine: bool,
    top: int,
    errors: Floats,
    indices: Bytes,
) -> None: ...
def project(points: Floats, tables: Floats) -> None: ...
def order(
    pixels: PackedRGBA,
    planes: Floats,
    weights: Bytes,
    tables: Floats,
    thresholds: Floats,
    top: int,
    strength: float,
    indices: Bytes,
) -> None: ...
