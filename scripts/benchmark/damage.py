"""Damage that one score hides. Each measure compares two RGBA arrays, and lower is better."""

import numpy as np
from harness import flattened
from scipy import ndimage

LUMA = np.array([0.3, 0.59, 0.11])
FLOOR = 0.5  # added, so that ratios exist between faultless results


def grounds(original: np.ndarray) -> list[int]:
    return [255] if original[..., 3].min() == 255 else [255, 0]


def _rms_around(squares: np.ndarray) -> np.ndarray:
    return np.abs(ndimage.uniform_filter(squares, 5)) ** 0.5


def smooth_area_errors(original: np.ndarray, result: np.ndarray, ground: int) -> np.ma.MaskedArray:
    """The error around each pixel, in levels, masked where the original has texture to hide it."""
    seen = flattened(original, ground)
    detail = seen - ndimage.uniform_filter(seen, 3, axes=(0, 1))
    hidden = (_rms_around(np.square(detail).mean(axis=-1)) >= 2) | (original[..., 3] == 0)
    return np.ma.array(_rms_around(np.square(flattened(result, ground) - seen) @ LUMA), mask=hidden)


def _nearly_worst(errors: np.ndarray, fewest: int) -> float:
    return FLOOR + (float(np.quantile(errors, 0.99)) if errors.size > fewest else 0)


def grain(original: np.ndarray, result: np.ndarray) -> float:
    """Speckle, ribs and bands in smooth areas, over white or black, whichever is worse."""
    return max(
        _nearly_worst(smooth_area_errors(original, result, ground).compressed(), 100) for ground in grounds(original)
    )


def fringe(original: np.ndarray, result: np.ndarray) -> float:
    """The error of alpha in faint shadows."""
    wanted, found = original[..., 3].astype(float), result[..., 3]
    return _nearly_worst(abs(found - wanted)[np.isin(wanted, range(1, 64))], 50)


def lost_hue(original: np.ndarray, result: np.ndarray) -> float:
    """The percentage of 4×4 blocks that were clearly colored, and keep under 35% of that color."""
    from skimage.color import rgb2lab
    from skimage.measure import block_reduce

    def chromas(pixels: np.ndarray) -> np.ndarray:
        blocks = block_reduce(pixels[..., :3] / 255, (4, 4, 1), np.nanmean, np.nan)
        return rgb2lab(blocks) @ np.array([0, 1, 1j])

    wanted, found = chromas(original), chromas(result)
    colored = abs(wanted) > 20
    return 100 * np.count_nonzero((found[colored] / wanted[colored]).real < 0.35) / wanted.size
