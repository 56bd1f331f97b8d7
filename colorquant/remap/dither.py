"""Dithering: pick one of three styles for a palette, and apply it to pictures or refit the palette to it."""

from typing import NamedTuple

import numpy as np

from colorquant.arrays import OPAQUE, Bytes, Flags, PackedRGBA, alphas, has_soft_alpha
from colorquant.color.indices import count_indices
from colorquant.color.nearest import NearestColorMap
from colorquant.color.spaces import ICON_MIXING, LIGHT, MIXING, PERCEPTUAL, RGB, Space
from colorquant.options.values import Bits
from colorquant.remap.dbs import FilteredError, VisualFilter, search_bands
from colorquant.remap.diffusion import ATKINSON, FLOYD_STEINBERG, Diffusion
from colorquant.remap.importance import EDGE_CONTRAST, MASKING, ImportanceMap, column_spans, held_colors, map_importance
from colorquant.remap.ordered import Ordered
from colorquant.remap.settings import DitherSettings, Refinement

# With this few entries, mixtures are of colors so far apart that they must be judged in linear light.
_FEW_COLORS = 5
_CHROMA_SHARE, _ICON_STRENGTH = 0.87, 0.8
_ADAPTIVE_LIMIT, _CLASSIC_LIMIT = 0.12, 0.4  # on the error that a pixel receives
_REFIT_STEPS = 2


class Style(NamedTuple):
    first_pass: Diffusion | Ordered
    masking: float = 0  # how much less an error counts in a busy area
    edge_contrast: float = 0  # from which the antialiasing beside a flat color is left alone; 0 for never
    refinement: Refinement = Refinement()


def _adaptive(color_map: NearestColorMap, settings: DitherSettings, tiny: bool) -> Style:
    """Errors fade as they travel, and are kept out of calm areas."""
    strength = settings.strength * (_ICON_STRENGTH if tiny else 1)
    luma = _by_size(color_map.distinct, 0.85, 0.65) * strength
    limit = _ADAPTIVE_LIMIT * (2 if settings.plain_rgb else 1)
    diffusion = Diffusion(FLOYD_STEINBERG, luma, _CHROMA_SHARE * strength, limit, serpentine=True)
    refinement = settings.refinement if settings.strength == 1 else _without_search(settings.refinement)
    return Style(diffusion, MASKING, EDGE_CONTRAST, refinement)


def _true_tone(settings: DitherSettings) -> Style:
    """For a few inks: the whole error is passed on, everywhere, so that the light comes out right."""
    strength = settings.strength
    diffusion = Diffusion(FLOYD_STEINBERG, strength, strength, 1, serpentine=True, gamut_mapped=True)
    return Style(diffusion, edge_contrast=EDGE_CONTRAST, refinement=_without_search(settings.refinement))


def _classic(settings: DitherSettings, inks: bool) -> Style:
    """A named pattern, as the textbooks give it."""
    if settings.pattern in ("bayer", "blue-noise"):
        return Style(Ordered(settings.pattern, settings.strength, inks))
    taps = ATKINSON if settings.pattern == "atkinson" else FLOYD_STEINBERG
    limit = 1 if inks or settings.plain_rgb else _CLASSIC_LIMIT
    return Style(Diffusion(taps, settings.strength, settings.strength, limit, gamut_mapped=inks))


def _without_search(refinement: Refinement) -> Refinement:
    """Direct binary search knows no strength, and cannot keep the tone of a few inks."""
    return refinement._replace(refits=(0,) * len(refinement.refits), sweeps=0)


def _by_size(count: int, at_16: float, at_256: float) -> float:
    """A small palette makes coarse noise, which takes more filtering to pass for the color that it mixes."""
    bits = min(max((count - 1).bit_length(), 4), 8)
    return at_16 + (at_256 - at_16) * (bits - 4) / 4


def _are_inks(colors: PackedRGBA, settings: DitherSettings) -> bool:
    few = len(set(colors[alphas(colors) > 0].tolist())) <= _FEW_COLORS
    return (settings.inks or few) and not settings.plain_rgb and not has_soft_alpha(colors)


def _mixing_space(settings: DitherSettings, inks: bool, tiny: bool) -> Space:
    if settings.plain_rgb:
        return RGB
    if inks:
        return LIGHT
    return ICON_MIXING if tiny else MIXING


def _visual_filter(count: int, plain_rgb: bool) -> VisualFilter:
    luma = (_by_size(count, 2, 0.6), 0.2, 0.03)
    return (luma,) * 4 if plain_rgb else (luma, (1, 0.25, 0.07), (1, 0.4, 0.25), luma)


class Ditherer:
    """Dithers pictures to one palette."""

    def __init__(self, nearest: NearestColorMap, flats: PackedRGBA, tiny: bool, settings: DitherSettings) -> None:
        """`nearest` is how the palette maps without dithering."""
        colors = nearest.colors
        inks = _are_inks(colors, settings)
        self._nearest = nearest
        self._color_map = NearestColorMap(colors, _mixing_space(settings, inks, tiny))
        self._held = held_colors(flats, nearest)
        self._filter = _visual_filter(nearest.distinct, settings.plain_rgb)
        if settings.pattern != "auto":
            self._style = _classic(settings, inks)
        elif inks:
            self._style = _true_tone(settings)
        else:
            self._style = _adaptive(self._color_map, settings, tiny)

    def _importance(self, pixels: PackedRGBA) -> ImportanceMap:
        return map_importance(pixels, self._nearest, self._held, self._style.masking, self._style.edge_contrast)

    def __call__(self, pixels: PackedRGBA, changed: Flags | None) -> Bytes:
        """Pixels that have not `changed` since the frame before are passed over."""
        if len(spans := column_spans(pixels.shape[1])) > 1:
            parts = (self(pixels[:, span].copy(), None if changed is None else changed[:, span]) for span in spans)
            return np.hstack(list(parts))
        importance = self._importance(pixels).only(changed)
        self._style.first_pass(importance, self._color_map)
        if changed is None and (sweeps := self._style.refinement.sweeps):
            search_bands(importance, self._color_map, self._filter, sweeps)
        return importance.indices

    def refitted(self, thumbnails: list[PackedRGBA], pinned: Flags, bits: Bits | None) -> PackedRGBA:
        """The palette fitted to the dithered look of small copies of the pictures."""
        color_map, refinement = self._color_map, self._style.refinement
        if not refinement.refits or pinned.all():
            return color_map.colors
        importance = self._importance(_stacked(thumbnails))
        error = FilteredError(importance, color_map, self._filter)
        for sweeps in refinement.refits:
            self._style.first_pass(importance, color_map)
            error.measure(color_map)
            error.improve_indices(color_map, sweeps)
            colors = error.better_colors(color_map, pinned, _REFIT_STEPS, refinement.overshoot, bits)
            color_map = color_map.with_colors(colors)
        return color_map.colors


def _stacked(thumbnails: list[PackedRGBA]) -> PackedRGBA:
    width = max(thumbnail.shape[1] for thumbnail in thumbnails)
    return np.concatenate([np.pad(thumbnail, ((0, 0), (0, width - thumbnail.shape[1]))) for thumbnail in thumbnails])


def use_every_entry(indices: Bytes, pixels: PackedRGBA, colors: PackedRGBA, required: Flags) -> None:
    """Give each required entry that dithering passed over the one pixel that suits it best."""
    counts = count_indices(indices)[: len(colors)]
    if counts[required].all():
        return
    spots = np.arange(0, pixels.size, max(1, pixels.size >> 16))
    chosen, source = indices.ravel(), pixels.ravel()[spots]
    points, entries = PERCEPTUAL.points(source), PERCEPTUAL.points(colors)
    for entry in np.flatnonzero(required & (counts == 0)):
        losses = ((points - entries[entry]) ** 2).sum(axis=1) - ((points - entries[chosen[spots]]) ** 2).sum(axis=1)
        allowed = (counts[chosen[spots]] > 1) & (source != 0) & ((source < OPAQUE) | (colors[entry] >= OPAQUE))
        if allowed.any():
            spot = spots[np.where(allowed, losses, np.inf).argmin()]
            counts[chosen[spot]] -= 1
            chosen[spot], counts[entry] = entry, 1
