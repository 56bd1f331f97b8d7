from colorquant.arrays import Doubles, Ints, Words

def sample(pixels: Words, stride: int, seed: int, masking: float, slots: Ints, colors: Words, sums: Doubles) -> int:
    """List the colors of about one pixel in `stride`, and of every run that long; stride 1 is exact.

    Each color's row of `sums` gets the pixels that it stands for, the same weighted down where the
    picture is busy, and those of them on a gentle slope.
    `slots` is a zeroed hash table, a power of two longer than `colors`.
    Returns how many colors it listed; it stops where `colors` is full.
    """

def merge(colors: Words, amounts: Doubles, mask: int, slots: Ints, keys: Words, sums: Doubles) -> int:
    """Merge colors that agree in the bits of `mask` into their mean, opaque ones apart from the rest.

    `keys` gets the means and the first three of the seven columns of `sums` their amounts. Returns as `sample`.
    """
