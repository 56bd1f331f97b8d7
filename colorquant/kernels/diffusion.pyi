from colorquant.arrays import Bytes, Floats, Words

def diffuse(
    pixels: Words,
    planes: Floats,
    weights: Bytes,
    finder: Floats,
    taps: Floats,
    strengths: Floats,
    limits: Floats,
    serpentine: bool,
    top: int,
    errors: Floats,
    indices: Bytes,
) -> None:
    """Diffuse errors. A pixel of weight 0 keeps its index, and swallows the error that reaches it.

    `taps` are the shares for the next pixel, the one after, the three below and the one two below.
    `strengths` and `limits` scale and cap what a pixel receives, by channel. `errors`, 3×(W + 2)×4,
    is zeros or what the rows before left in it; `top` is the number of the first row.
    """

def project(points: Floats, finder: Floats) -> None:
    """Move each point to the nearest mixture of the opaque entries."""

def order(
    pixels: Words,
    planes: Floats,
    weights: Bytes,
    finder: Floats,
    thresholds: Floats,
    top: int,
    strength: float,
    indices: Bytes,
) -> None:
    """Pick from each pixel's mixture by square thresholds, a power of two wide. `top` is the first row's number."""
