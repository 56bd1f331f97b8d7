"""An image's colors with their amounts: all that clustering needs to know of it.

Sampling is stratified by color. Every pixel is visited, but only one in so many of each region of the
color cube is kept, starting with the first, so that a small distinct color is never lost.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from colorquant.arrays import Bytes, Doubles, Flags, Ints, PackedRGBA, alphas
from colorquant.errors import ColorquantError
from colorquant.kernels import histogram as histogram_kernel

# Errors hide in busy areas: a pixel whose neighbors differ by 8 levels weighs a fifth less.
MASKING = 1 / 64
EXACT_COLORS = 4096
_MERGED_COLORS = 1 << 17
_FLAT_SHARE = 1 / 4096
# A flat color outnumbers each color within a few levels of it, unlike a step of a gradient.
_SPIKE_LEVELS, _SPIKE_RATIO, _MOST_FLATS = 2, 4, 256
_LEAST_FLAT_ALPHA = 16  # the last steps of a shadow are wide, but not meant as areas
_GRAPHIC_SHARE = 0.2
# A wrong color shows more over a flat area than its size says, and most of all where two panels merge.
_FLAT_WEIGHT, _PANEL_WEIGHT, _PANEL_SHARE = 2, 32, 0.02
# Ever coarser bins: blue loses a bit first, then red, then green and alpha.
_BIN_MASKS = [
    int.from_bytes([255 << (step + lead) // 3 & 255 for lead in (1, 0, 2, 0)], "little") for step in range(25)
]


@dataclass(eq=False, repr=False)
class Histogram:
    colors: PackedRGBA  # distinct, and none of them transparent
    amounts: Doubles  # for each color: its pixels, the same weighted by how visible errors are, those on slopes
    transparent: float = 0  # pixels with alpha 0
    exact: bool = True  # whether `colors` has every color of the image
    _binned: "dict[int, Histogram]" = field(default_factory=dict, init=False)

    @property
    def counts(self) -> Doubles:
        return self.amounts[:, 0]

    @property
    def weights(self) -> Doubles:
        return self.amounts[:, 1]

    def __len__(self) -> int:
        return len(self.colors)

    def common(self) -> Flags:
        """The colors that are common, and not mostly on a slope, as the color of a flat area is."""
        least = max(2, _FLAT_SHARE * self.counts.sum())
        if not self.exact and len(self) > 256:  # where one sampled pixel stands for many, it proves nothing
            least = max(least, 8 * np.partition(self.counts[::7], len(self) // 14)[len(self) // 14])
        return (self.counts >= least) & (2 * self.amounts[:, 2] < self.counts)

    @cached_property
    def flat(self) -> Flags:
        """Which colors fill areas by design."""
        rows = np.flatnonzero(self.common() & (alphas(self.colors) >= _LEAST_FLAT_ALPHA))
        rows = rows[np.argsort(-self.counts[rows], kind="stable")[:_MOST_FLATS]]
        counts, spikes, flat = self.counts[rows], np.empty(len(rows), np.uint8), np.zeros(len(self), bool)
        histogram_kernel.find_spikes(self.colors[rows], counts, _SPIKE_LEVELS, _SPIKE_RATIO, spikes)
        unlisted = counts[-1] if len(rows) == _MOST_FLATS else 0  # a neighbor that was left out may have this many
        flat[rows] = spikes & (counts >= _SPIKE_RATIO * unlisted)
        return flat

    @cached_property
    def graphic(self) -> bool:
        """Whether a good part of the picture is transparent or of a flat color, as no photo is."""
        plain = self.counts[self.flat].sum() + self.transparent
        return bool(plain >= _GRAPHIC_SHARE * (self.counts.sum() + self.transparent))

    def favoring_flats(self) -> "Histogram":
        return self._favored if self.flat.any() else self

    @cached_property
    def _favored(self) -> "Histogram":
        amounts, flats = self.amounts.copy(), np.flatnonzero(self.flat)
        is_panel = self.weights[flats] >= _PANEL_SHARE * self.weights.sum()
        amounts[flats, 1] *= np.where(is_panel, _PANEL_WEIGHT, _FLAT_WEIGHT)
        return Histogram(self.colors, amounts)

    def only(self, kept: Flags) -> "Histogram":
        return Histogram(self.colors[kept], self.amounts[kept], self.transparent, exact=False)

    def visible(self, scale: float) -> "Histogram":
        """Without the transparent pixels, and with each other pixel counted `scale` times."""
        return Histogram(self.colors, self.amounts * scale, exact=self.exact)

    def binned(self, limit: int) -> "Histogram":
        """At most `limit` means of bins, as fine as that allows."""
        if len(self) <= limit:
            return self
        if limit not in self._binned:
            # A step at most halves the count, so the first few cannot be enough.
            masks = _BIN_MASKS[(len(self) // limit).bit_length() :]
            self._binned[limit] = next(merged for mask in masks if (merged := self._merged(mask, limit)))
        return self._binned[limit]

    def drawn(self, size: int, seed: int) -> "Histogram":
        """A uniform random sample of `size` pixels."""
        if size >= self.counts.sum():
            return self
        counts = np.random.default_rng(seed).multinomial(size, self.counts / self.counts.sum())
        return Histogram(self.colors, self.amounts * (counts / self.counts)[:, None], self.transparent).only(counts > 0)

    def _merged(self, mask: int, limit: int) -> "Histogram | None":
        slots, colors, sums = _tables(limit + 1, 7)
        size = histogram_kernel.merge(self.colors, self.amounts, mask, slots, colors, sums)
        if size > limit:
            return None
        return Histogram(colors[:size], sums[:size, :3].copy(), self.transparent, self.exact and mask == _BIN_MASKS[0])


def _tables(limit: int, columns: int) -> tuple[Ints, PackedRGBA, Doubles]:
    return (
        np.empty(1 << (limit + limit // 4).bit_length(), np.int32),
        np.empty(limit, np.uint32),
        np.zeros((limit, columns)),
    )


def _sampled(
    pixels: PackedRGBA, stride: int, limit: int, seed: int, masking: float, weights: Bytes | None
) -> tuple[Histogram, bool]:
    """Also says whether it got to the end before it had `limit` colors."""
    slots, colors, sums = _tables(min(limit, pixels.size + 1), 3)
    size = histogram_kernel.sample(pixels, stride, seed, masking, slots, colors, sums, weights)
    colors, sums, transparent = colors[:size], sums[:size], 0.0
    if not colors.all():
        colors, sums, transparent = colors[colors != 0], sums[colors != 0], float(sums[colors.argmin(), 0])
    return Histogram(colors, sums, transparent, exact=stride == 1 and size < limit), size < limit


def count_colors(
    pixels: PackedRGBA, size: int, seed: int = 0, masking: float = MASKING, weights: Bytes | None = None
) -> Histogram:
    """Sample about `size` pixels. Counts are exact for an image with few colors or few edges."""
    rows = pixels[:: max(1, len(pixels) // 16) | 1]
    runs = (int(np.count_nonzero(rows[:, 1:] != rows[:, :-1])) + len(rows)) * len(pixels) // len(rows)
    stride = max(1, round(runs / size))
    limit, finished = runs // stride + 2 * EXACT_COLORS, False
    while not finished:
        histogram, finished = _sampled(pixels, stride, limit, seed, masking, weights)
        limit *= 2
    if histogram.exact or len(histogram) > 256:
        return histogram
    # A sample this poor might not fill a palette, although the image would.
    every, finished = _sampled(pixels, 1, EXACT_COLORS, seed, masking, weights)
    return every if finished else _sum([histogram, Histogram(every.colors, np.ones_like(every.amounts))])


def combined(histograms: Iterable[Histogram]) -> Histogram:
    """Add histograms up in bounded memory. Past a limit rare colors fall into bins; flat ones stay exact."""
    parts: list[Histogram] = []
    waiting = 0
    for histogram in histograms:
        parts.append(histogram)
        waiting += len(histogram) + 64
        if waiting > 2 * _MERGED_COLORS:
            total = _sum(parts)
            if len(total) > _MERGED_COLORS:
                common = total.common()
                total = _sum([total.only(common), total.only(~common).binned(_MERGED_COLORS)], total.transparent)
            parts, waiting = [total], len(total)
    if not parts:
        raise ColorquantError("there are no images to fit a palette to")
    return parts[0] if len(parts) == 1 else _sum(parts)


def _sum(parts: list[Histogram], transparent: float | None = None) -> Histogram:
    whole = Histogram(
        np.concatenate([part.colors for part in parts]),
        np.concatenate([part.amounts for part in parts]),
        sum(part.transparent for part in parts) if transparent is None else transparent,
        all(part.exact for part in parts),
    )
    return whole._merged(_BIN_MASKS[0], len(whole)) or whole
