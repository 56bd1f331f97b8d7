from colorquant.arrays import Bytes, Floats, Words

def weigh(pixels: Words, masking: float, scratch: Floats, out: Bytes) -> None:
    """Write weights from 2 to 255 that fall with the variance of the 5×5 around. `scratch` is 7×(W + 4)."""

def hold(pixels: Words, flats: Words, contrast: float, areas_only: bool, weights: Bytes) -> None:
    """Zero the weights of pixels among the sorted `flats`, and of their neighbors past a nonzero `contrast`.

    With `areas_only`, only runs of four or more count, unless they are clear.
    """
