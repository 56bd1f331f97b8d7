"""Tell data from pictures. Programs read the numbers of such a file, so the score says nothing about it."""

import numpy as np

from colorquant.arrays import PackedRGBA, has_soft_alpha, is_gray, is_opaque, unpacked
from colorquant.cluster.histogram import count_colors
from colorquant.codecs.source import Picture, Source
from colorquant.color.indices import ColorTable
from colorquant.sources.nine_patch import is_nine_patch
from colorquant.system import threads

_SAMPLE_PIXELS = 1 << 16
_PHOTO_COLORS = 4096  # in a sample of four times as many pixels
_FEW_COLORS = 32  # so few may all mean something, however thin their regions are
_UNIT_SLACK = 0.02  # rounding to 8 bits changes a length by up to 0.007
_INSIDE = 0.5  # of a typical label's pixels, those away from its edges; antialiasing, dither and texture have fewer
_LEAST_STEP = 32  # levels between neighboring labels' colors; the bands of a photo with few colors are closer
_CLEARLY_INSIDE = 0.85  # no photo is this flat
_DARK = 32  # levels under this all look black
_HIDDEN_DETAIL = 16  # times the visible pixels; what editors leave under an icon is far less


def kind_of_data(source: Source) -> str:
    """What its values seem to be, if they are not for the eye."""
    if source.timing:
        return ""
    if _is_label_map(source) or (has_few_colors(source) and not has_soft_alpha(source.pixels)):
        return "a mask or a label map"
    if source.info.format and hides_a_picture(source):
        return "a hidden picture"
    return "a normal map" if _is_normal_map(source) else ""


def has_fixed_form(source: Source) -> bool:
    """Whether programs are likely to read its samples, and to count on its color type."""
    if source.timing:
        return True
    return is_nine_patch(source) or _is_label_map(source) or hides_a_picture(source) or _is_normal_map(source)


def is_photo(source: Source) -> bool:
    """Whether it has thousands of colors, and no good part of it is flat or transparent."""
    histogram = count_colors(next(source.frames()), _SAMPLE_PIXELS // 4)
    return len(histogram) > _PHOTO_COLORS and not histogram.graphic


def ground_of(source: Source) -> int:
    """The color of three quarters of its border, or else 0."""
    pixels = next(source.frames())
    colors, counts = np.unique(np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]]), return_counts=True)
    return int(colors[counts.argmax()]) if counts.max() >= 0.75 * counts.sum() else 0


def has_more_colors(source: Source, ceiling: int | None) -> bool:
    """`ceiling` is at most 256."""
    table = ColorTable()
    return ceiling is not None and any(
        table.indices(pixels[rows]) is None or len(table.colors) > ceiling
        for pixels in source.frames()
        for rows in threads.bands(pixels.shape, _SAMPLE_PIXELS)
    )


def has_few_colors(source: Source) -> bool:
    return not source.timing and not has_more_colors(source, _FEW_COLORS)


def _is_normal_map(source: Picture) -> bool:
    """Nearly every pixel is a vector of length 1, with its axes from −1 to 1 as levels from 0 to 255."""
    scattered = np.sort(source.pixels[:: max(1, len(source.pixels) // 32), :: max(1, source.shape[1] // 32)], axis=None)
    vectors = unpacked(scattered[np.append(True, scattered[1:] != scattered[:-1])])[:, :3] / np.float32(127.5) - 1
    is_unit = np.abs(np.sqrt(np.einsum("ij,ij->i", vectors, vectors)) - 1) < _UNIT_SLACK
    return len(vectors) > _FEW_COLORS and int(np.count_nonzero(is_unit)) > 0.95 * len(vectors)


def _is_label_map(source: Picture) -> bool:
    """Flat areas with hard edges, or gray values that are all too dark to be meant for the eye."""
    step = max(1, min(source.pixels.size // _SAMPLE_PIXELS, len(source.pixels) // 16))
    rows, below = source.pixels[:-1:step], source.pixels[1::step]
    if rows.size == 0 or has_soft_alpha(rows):
        return False
    gray = is_opaque(rows) and is_gray(rows)
    if gray and rows.max() & 0xFF < _DARK:
        return True
    values, beside = rows[:, :-1], rows[:, 1:]
    inside = (values == beside) & (values == below[:, :-1])
    if np.count_nonzero(inside) <= _INSIDE * inside.size:
        return False
    distinct, counts = np.unique(values, return_counts=True)
    on_edges = np.diff(np.sort(values[~inside]).searchsorted(distinct, "right"), prepend=0)
    typical = np.median(1 - on_edges / counts)
    if typical < _INSIDE:
        return False
    if gray or typical >= _CLEARLY_INSIDE or not (edges := values != beside).any():
        return True
    steps = np.abs(unpacked(values[edges]).astype(int) - unpacked(beside[edges])).max(axis=1)
    return bool(np.median(steps) >= _LEAST_STEP)


def unseen_content(source: Source) -> str:
    """What the file is for, if that is not in the pixels that the stages get."""
    info = source.info
    if source.timing:
        return ""
    if info.deep and (info.gray or int((source.pixels & 0xE0E0E0).max()) == 0):
        return "measurements of more than 8 bits, as in a depth map"
    return "a picture under its transparent pixels" if hides_a_picture(source) else ""


def hides_a_picture(source: Source) -> bool:
    hidden = source.info.hidden
    return hidden is not None and _changes(hidden) > _HIDDEN_DETAIL * int(np.count_nonzero(next(source.frames())))


def _changes(pixels: PackedRGBA) -> int:
    return int(np.count_nonzero(pixels[:, 1:] != pixels[:, :-1]) + np.count_nonzero(pixels[1:, 0] != pixels[:-1, 0]))
