"""Find the smallest way to store given pixels: cheap trials of forms and filters pick one for the slow deflate."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import deflate
import numpy as np

from colorquant.arrays import Array, Bytes, PackedRGBA, is_gray, is_opaque, unpacked
from colorquant.codecs.frames import CoderEffort
from colorquant.codecs.png import zlib_stream
from colorquant.codecs.png.chunks import chunk
from colorquant.color.indices import ColorTable, renumbered
from colorquant.kernels import png_filters

GRAY, RGB, INDEXED, GRAY_ALPHA, RGBA = 0, 2, 3, 4, 6
NO_FILTER, SUB, UP, PAETH, SMALLEST, FEWEST_PAIRS = 0, 1, 2, 4, 5, 6

_REPETITIVE = 0.15  # a trial leaves under this share of the bytes of a repetitive picture
_SMALL_BYTES = 1 << 15  # a deeper search of so few takes next to no time


class Trial(NamedTuple):
    bytes: int
    strips: int
    level: int
    margin: float  # a filter hides repeats that strips are too short to show, so it must leave under this share
    filters: tuple[int, ...] = (NO_FILTER, SUB, SMALLEST, FEWEST_PAIRS)
    index_filters: tuple[int, ...] = (NO_FILTER, SUB, FEWEST_PAIRS)


QUICK, THOROUGH = Trial(1 << 15, 4, 4, 0.95), Trial(1 << 18, 8, 6, 0.99)
_GLANCE = Trial(1 << 14, 4, 1, 0.95, (NO_FILTER, SMALLEST), (NO_FILTER,))


class Form(NamedTuple):
    """Pixels as one color type stores them."""

    kind: int
    depth: int
    samples: Bytes  # H×W×(bytes a pixel), with a byte for each sample of fewer bits
    table: PackedRGBA | None = None

    def filtered(self, filter: int, rows: Array | slice = np.s_[:]) -> Bytes:
        lines = np.ascontiguousarray(self.samples[rows]).reshape(-1, self.samples[0].size)
        if self.depth < 8:
            wide, lines = lines, np.empty((len(lines), (lines.shape[1] * self.depth + 7) // 8), np.uint8)
            png_filters.pack_bits(wide, self.depth, lines)
        out = np.empty((len(lines), lines.shape[1] + 1), np.uint8)
        png_filters.filter_rows(lines, filter, self.samples.shape[2], out)
        return out

    @property
    def table_bytes(self) -> int:
        return 0 if self.table is None else sum(map(len, table_chunks(self.table)))


def table_chunks(table: PackedRGBA) -> list[bytes]:
    alphas = unpacked(table)[:, 3].tobytes().rstrip(b"\xff")
    return [chunk(b"PLTE", unpacked(table)[:, :3].tobytes()), *([chunk(b"tRNS", alphas)] if alphas else [])]


def indexed_form(indices: Bytes, colors: PackedRGBA) -> Form:
    return Form(INDEXED, next(depth for depth in (1, 2, 4, 8) if len(colors) <= 1 << depth), indices[..., None], colors)


def true_color_form(pixels: PackedRGBA, gray: bool) -> Form:
    kind = (GRAY if gray else RGB) | (0 if is_opaque(pixels) else GRAY_ALPHA)
    channels = {GRAY: np.s_[:1], GRAY_ALPHA: np.s_[::3], RGB: np.s_[:3], RGBA: np.s_[:]}[kind]
    return Form(kind, 8, unpacked(pixels)[..., channels])


def forms_of(pixels: PackedRGBA, may_be_gray: bool) -> Iterator[Form]:
    """The narrowest true color, and if the colors are few, palettes in two orders."""
    table = ColorTable()
    indices = table.indices(pixels)
    form = true_color_form(pixels, may_be_gray and is_gray(pixels if indices is None else table.colors))
    if form.kind == GRAY:
        levels = table.colors & 255
        depth = next(bits for bits in (1, 2, 4, 8) if not (levels % (255 // (2**bits - 1))).any())
        form = Form(GRAY, depth, form.samples >> np.uint8(8 - depth))
    yield form
    if indices is None:
        return
    red, green, blue, alpha = unpacked(table.colors).astype(int).T
    for order in (np.lexsort((3 * red + 6 * green + blue, alpha)), np.argsort(alpha == 255, kind="stable")):
        numbers = np.zeros(256, np.uint8)
        numbers[order] = np.arange(len(order))
        indexed = indexed_form(renumbered(indices, numbers), table.colors[order])
        yield indexed
    if indexed.depth < 8:
        yield indexed._replace(depth=8)


def best_trial(choices: Sequence[tuple[Form, int]], trial: Trial) -> tuple[Form, int, float]:
    """The form and filter that do best on some strips, and about how many bytes that would take."""
    height = len(choices[0][0].samples)
    strip = max(4, trial.bytes // (trial.strips * choices[0][0].samples[0].size))
    starts = range(0, height, max(strip, -(-height // trial.strips)))
    rows = np.concatenate([np.arange(start, min(start + strip, height)) for start in starts])

    def size(form: Form, filter: int) -> float:
        coded = len(deflate.deflate_compress(form.filtered(filter, rows).data, trial.level))
        return (
            coded * height / len(rows) * (trial.margin if filter == NO_FILTER and len(rows) < height else 1)
            + form.table_bytes
        )

    return min(((*choice, size(*choice)) for choice in choices), key=lambda result: result[2])


def smallest(forms: Iterable[Form], effort: CoderEffort) -> tuple[Form, bytes]:
    """One of the forms of a picture, with its pixel data."""
    trial = THOROUGH if effort.thorough and not effort.short_trials else QUICK
    form, filter, size = best_trial(_choices(forms, trial), trial)
    lines, level = form.filtered(filter), effort.thorough_deflate if effort.thorough else effort.quick_deflate
    if effort.thorough and effort.by_size and size < _REPETITIVE * lines.size:
        # The repeats of a filtered gradient are long and all much alike, so they take a deeper search.
        level += form.table is None or lines.size <= _SMALL_BYTES
    return form, zlib_stream.compress(lines, level)


def estimated_size(pixels: PackedRGBA) -> float:
    """Of a picture's pixel data and palette. It is taken on a few rows, so long repeats make it far too high."""
    return best_trial(_choices(islice(forms_of(pixels, may_be_gray=True), 2), _GLANCE), _GLANCE)[2]


def _choices(forms: Iterable[Form], trial: Trial) -> list[tuple[Form, int]]:
    return [
        (form, filter) for form in forms for filter in (trial.filters if form.table is None else trial.index_filters)
    ]
