"""Turn the options into one way of dithering."""

from typing import NamedTuple

import numpy as np

from colorquant.arrays import Array, Bytes, Flags, Words, alphas
from colorquant.cluster.finder import Finder
from colorquant.color import ICON_MIXING, LIGHT, MIXING, PERCEPTUAL, RGB
from colorquant.mapping.diffusion import ATKINSON, FLOYD_STEINBERG, Diffusion, gamut_offsets
from colorquant.mapping.guide import EDGE_CONTRAST, MASKING, Guide, held_colors, make_guide
from colorquant.mapping.ordered import dither_ordered
from colorquant.mapping.refinement import Eye, Fit, search_bands
from colorquant.options import Options

# With this few entries, mixtures are of colors so far apart that they must be judged in linear light.
# Fitted entries lie nearer to the picture's colors than given ones.
_FEW_GIVEN, _FEW_FITTED = 7, 5
_CHROMA_SHARE, _LIMIT, _ICON_STRENGTH = 0.87, 0.12, 0.8
# Each refit sees the indices of the palette before it, so it stops well short of where the colors belong.
_OVERSHOOT = 1.7


class Effort(NamedTuple):
    proxy_pixels: int  # of the small copy on which the palette is refitted
    refits: tuple[int, ...]  # sweeps of binary search before each refit
    sweeps: int  # over the final picture


EFFORTS = {
    "fast": Effort(0, (), 0),
    "normal": Effort(60_000, (0, 0), 0),
    "best": Effort(420_000, (0, 0, 0, 2, 2), 3),
}


def _by_size(count: int, at_16: float, at_256: float) -> float:
    """A small palette makes coarse noise, which takes more filtering to pass for the color that it mixes."""
    return at_16 + (at_256 - at_16) * (min(max((count - 1).bit_length(), 4), 8) - 4) / 4


class Ditherer:
    def __init__(self, colors: Words, flats: Words, options: Options, tiny: bool) -> None:
        self._options = options
        self._auto = options.dither_pattern == "auto"
        few = _FEW_FITTED if options.palette is None else _FEW_GIVEN
        self._inks = (
            np.count_nonzero(alphas(colors)) <= few
            and np.isin(alphas(colors), (0, 255)).all()
            and options.space != "rgb"
        )
        space = RGB if options.space == "rgb" else LIGHT if self._inks else ICON_MIXING if tiny else MIXING
        self._finder = Finder(colors, space)
        self._held = held_colors(flats, Finder(colors, PERCEPTUAL))
        luma = (_by_size(len(colors), 2, 0.6), 0.2, 0.03)
        self._eye = Eye((luma, (1, 0.25, 0.07), (1, 0.4, 0.25), luma) if space is not RGB else (luma,) * 4)
        strength, ordered = options.dither_strength, options.dither_pattern in ("bayer", "blue-noise")
        self._diffusion = None
        if self._auto and not self._inks:
            strength *= _ICON_STRENGTH if tiny else 1
            shares = (_by_size(len(colors), 0.85, 0.65) * strength, _CHROMA_SHARE * strength)
            self._diffusion = Diffusion(FLOYD_STEINBERG, *shares, _LIMIT * (2 if space is RGB else 1), serpentine=True)
        elif not ordered:
            taps = ATKINSON if options.dither_pattern == "atkinson" else FLOYD_STEINBERG
            offsets = gamut_offsets(self._finder) if self._inks else None
            self._diffusion = Diffusion(
                taps, strength, strength, 1 if self._inks or space is RGB else 0.4, self._auto, offsets
            )

    def guide(self, pixels: Words) -> Guide:
        masking = MASKING if self._auto and not self._inks else 0
        return make_guide(pixels, self._finder, self._held, masking, EDGE_CONTRAST if self._auto else 0)

    def __call__(self, pixels: Words, changed: Flags | None) -> Bytes:
        """Pixels that have not `changed` since the frame before are passed over."""
        options, guide = self._options, self.guide(pixels)
        if changed is not None:
            guide.weights[...] *= changed
        if self._diffusion is None:
            dither_ordered(guide, self._finder, options.dither_pattern, options.dither_strength)
            return guide.indices
        self._diffusion(guide, self._finder)
        if changed is None and self._searches and (sweeps := EFFORTS[options.effort].sweeps):
            search_bands(guide, self._finder, self._eye, sweeps)
        return guide.indices

    @property
    def _searches(self) -> bool:
        """Binary search knows no strength, and cannot keep the tone of a few inks."""
        return self._auto and not self._inks and self._options.dither_strength == 1

    def refitted(self, proxy: Words, pinned: Flags) -> Words:
        """The palette fitted to the dithered look of a small copy of the picture."""
        finder = self._finder
        if self._diffusion is None or not self._auto or pinned.all():
            return finder.colors
        guide = self.guide(proxy)
        fit = Fit(guide, finder, self._eye)
        for sweeps in EFFORTS[self._options.effort].refits:
            self._diffusion(guide, finder)
            fit.look(finder)
            fit.search(finder, sweeps * self._searches)
            finder = Finder(fit.better_colors(finder, pinned, 2, _OVERSHOOT), finder.space)
        return finder.colors


def use_every_entry(indices: Bytes, counts: Array, pixels: Words, colors: Words, required: Flags) -> None:
    """Give each required entry that dithering passed over the one pixel that suits it best. Updates `counts`."""
    spots = np.arange(0, pixels.size, max(1, pixels.size >> 16))
    flat, source = indices.ravel(), pixels.ravel()[spots]
    points, entries = PERCEPTUAL.points(source), PERCEPTUAL.points(colors)
    for entry in np.flatnonzero(required & (counts == 0)):
        losses = ((points - entries[entry]) ** 2).sum(axis=1) - ((points - entries[flat[spots]]) ** 2).sum(axis=1)
        allowed = (counts[flat[spots]] > 1) & (source != 0) & ((alphas(source) < 255) | (alphas(colors)[entry] == 255))
        if allowed.any():
            spot = spots[np.where(allowed, losses, np.inf).argmin()]
            counts[flat[spot]] -= 1
            flat[spot], counts[entry] = entry, 1
