from colorquant.arrays import Doubles, Floats, Words

def same(first: Words, second: Words) -> bool:
    """Compare two tiles with contiguous rows."""

def to_light(pixels: Words, decode: Floats, out: Floats) -> None:
    """Write 3×H×W linear light; `decode` is indexed by alpha and level."""

def halve(planes: Floats, out: Floats) -> None:
    """Average blocks of 2×2; an odd last row or column counts twice."""

def compare(
    original: Floats,
    distorted: Floats,
    box: tuple[int, int, int, int],
    channels: int,
    opsin: Floats,
    taps: Floats,
    scratch: Floats,
    sums: Doubles,
) -> None:
    """Add up the errors within `box` (top, bottom, left, right) of two tiles of light, at most 512 wide.

    For each of Y, X and B up to `channels`, `sums` gets SSIM error, added edges and lost edges, then the
    same to the fourth power. `scratch` is (channels + 1)×2×(H + 8)×W.
    """
