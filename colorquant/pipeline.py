"""The stages in order. Decoding comes before them, and a result encodes itself."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from colorquant.arrays import OPAQUE, Bytes, PackedRGBA, among, has_soft_alpha, threshold_alpha, without_hidden_color
from colorquant.cluster.fit import PaletteFit, fit_palette, for_inks
from colorquant.cluster.stats import ALONE, ImageStats, PlaceInSet, Weigher, analyze
from colorquant.codecs.encoding import soft_alpha_warning
from colorquant.codecs.formats import PNG, Format
from colorquant.codecs.source import Picture, Source, without_soft_alpha
from colorquant.color.indices import expanded
from colorquant.errors import ColorquantError, UsageError
from colorquant.image import IndexedAnimation, IndexedImage, Quantized, WriteSettings
from colorquant.palette import Palette, from_packed, to_packed
from colorquant.remap.animation import steady_frames
from colorquant.remap.settings import DitherSettings
from colorquant.settings import Settings
from colorquant.sources import nine_patch
from colorquant.sources.resize import resized


class Reduction(NamedTuple):
    """A result, with the stages that led to it."""

    source: Source
    fit: PaletteFit
    result: Quantized


def reduce_colors(
    source: Source, settings: Settings, format: Format = PNG, shared: PaletteFit | None = None
) -> Reduction:
    if settings.in_place and (lost := source.info.uncopyable(settings.keep)):
        raise ColorquantError(f"`in_place` would lose {lost}; write to another file")
    source = prepare(source, settings, format)
    guides = nine_patch.guide_colors(source)
    fit = shared or choose_palette(measure(source, settings), _with_locked(settings, guides))
    palette = from_packed(_written_colors(fit, settings), fit.names)
    writing = WriteSettings(settings.encode_for(source.info, fit.graphic), settings.jobs)
    result: Quantized
    if source.timing:
        result = IndexedAnimation(_index_frames(source, fit, settings), source.timing, palette, writing)
    elif not (shared or settings.min_area) and (stored := _as_numbered(source, fit, settings.fit.colors)):
        result = IndexedImage(*stored, writing)
    else:
        indices = next(_index_frames(source, fit, settings))
        if settings.dither and not shared:
            from colorquant.remap.dither import use_every_entry

            use_every_entry(indices, source.pixels, fit.colors, fit.clustered)
        if len(guides):
            border = nine_patch.border(source)
            indices[border] = fit.color_map(source.pixels[border])
        result = IndexedImage(indices[0] if source.listed else indices, palette, writing)
    result.warnings = (*source.info.warnings, *fit.warnings)
    if not among(guides, to_packed(palette)).all():
        result.warnings += ("the palette lacks a color of this nine-patch's guides, so they have changed",)
    return Reduction(source, fit, result)


def _with_locked(settings: Settings, colors: PackedRGBA) -> Settings:
    """With `colors` locked as well, if that leaves an entry to fit."""
    if not len(colors):
        return settings
    fit = settings.fit
    locked = fit.locked or Palette([])
    added = colors[~among(colors, to_packed(locked))]
    if isinstance(fit.colors, int) and len(locked) + len(added) >= fit.colors:
        return settings
    joined = from_packed(np.append(to_packed(locked), added), [*locked.names, *[""] * len(added)])
    return settings._replace(fit=fit._replace(locked=joined))


def _index_frames(source: Source, fit: PaletteFit, settings: Settings) -> Iterator[Bytes]:
    """The indices of each frame. Undithered, they depend on nothing but the picture and the palette."""
    if settings.dither:
        return remap(source, fit, settings.dither)

    from colorquant.remap.regions import with_clean_edges, without_small_regions

    if settings.min_area and source.listed:
        raise UsageError("a list of pixels has no regions for `min_area`")
    frames = _frames_for(source, fit)
    if fit.soft_alpha and not has_soft_alpha(fit.colors):  # as `prepare` does for a given palette
        frames = (threshold_alpha(pixels) if fit.color_map.transparent >= 0 else pixels | OPAQUE for pixels in frames)
    if settings.fit.perceptual and settings.fit.euclidean and not (source.listed or fit.lossless):
        indices = steady_frames(frames, lambda pixels, _: with_clean_edges(pixels, fit.color_map))
    else:
        indices = steady_frames(frames, lambda pixels, _: fit.color_map(pixels))
    if min_area := settings.min_area:
        return (without_small_regions(frame, fit.color_map, min_area) for frame in indices)
    return indices


def _frames_for(source: Source, fit: PaletteFit) -> Iterator[PackedRGBA]:
    return map(fit.to_inks, source.frames()) if fit.to_inks else source.frames()


def _as_numbered(source: Picture, fit: PaletteFit, asked: int | str | None) -> tuple[Bytes, Palette] | None:
    """An indexed file's own indices and table, if nothing has to change: programs may read those numbers."""
    indices, table = source.info.indices, source.info.table
    if indices is None or table is None or not fit.lossless or fit.given:
        return None
    table = without_hidden_color(table[: int(indices.max()) + 1])
    fits = len(table) <= (asked if isinstance(asked, int) else len(fit.colors))
    if fits and np.array_equal(expanded(indices, table), source.pixels):
        return indices.copy(), from_packed(table)
    return None


def _written_colors(fit: PaletteFit, settings: Settings) -> PackedRGBA:
    colors = fit.colors.copy()
    if settings.recolor:
        colors[list(fit.picks)] = to_packed(settings.recolor)[list(fit.picks.values())]
    return colors


def prepare(source: Source, settings: Settings, format: Format = PNG) -> Source:
    """The source as it will be mapped: resized, and without soft alpha if the format or the palette has none."""
    source = resized(source, settings.resize)
    if not format.soft_alpha:
        return without_soft_alpha(source, soft_alpha_warning(format, scored=settings.compressing))
    if settings.fit.given and not has_soft_alpha(to_packed(settings.fit.given)):
        return without_soft_alpha(source, "the palette has no soft transparency, so alpha was thresholded at one half")
    return source


def measure(source: Source, settings: Settings, place: PlaceInSet = ALONE, weigh: Weigher | None = None) -> ImageStats:
    """The histogram, and thumbnails if the palette will be refitted."""
    area = settings.dither.thumbnail_pixels if settings.dither else 0
    frames = source.frames()
    return analyze(
        frames,
        source.frame_count,
        settings.fit,
        spatial=not source.listed,
        thumbnail_pixels=area,
        place=place,
        weigh=weigh,
    )


def choose_palette(stats: ImageStats, settings: Settings) -> PaletteFit:
    """Cluster the histogram, and then move the colors to where they dither best."""
    fit = fit_palette(stats, settings.fit.for_dithering() if stats.thumbnails else settings.fit)
    if settings.fit.inks and not fit.lossless:
        return for_inks(fit, stats.histogram)
    if not (settings.dither and stats.thumbnails and len(stats.histogram) > len(fit.colors)):
        return fit

    from colorquant.remap.dither import Ditherer

    ditherer = Ditherer(fit.color_map, fit.flats, fit.tiny, settings.dither)
    return fit.moved_to(ditherer.refitted(stats.thumbnails, fit.pinned, settings.fit.bits))


def remap(source: Source, fit: PaletteFit, dither: DitherSettings) -> Iterator[Bytes]:
    """The dithered indices of each frame."""
    if source.listed:
        raise UsageError("a list of pixels has no neighbors to dither with")
    frames = _frames_for(source, fit)
    if fit.lossless:
        return steady_frames(frames, lambda pixels, _: fit.color_map(pixels))

    from colorquant.remap.dither import Ditherer

    return steady_frames(frames, Ditherer(fit.color_map, fit.flats, fit.tiny, dither))
