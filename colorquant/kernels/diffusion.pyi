from colorquant.arrays import Array, Bytes, Floats, PackedRGBA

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
    space: Floats,
    weights: Bytes,
    tables: Floats,
    thresholds: Array,
    top: int,
    strength: float,
    spacing: int,
    steps: int,
    indices: Bytes,
) -> None: ...
def blue_noise(ranks: Array) -> None: ...
