"""From pictures to the palette that they will be mapped to: survey each, then settle on one scheme for all."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from colorquant.arrays import Flags, Words, alphas
from colorquant.cluster import fit, protect
from colorquant.cluster.histogram import Histogram, combined
from colorquant.color import PERCEPTUAL, SPACES
from colorquant.errors import ColorquantError, UsageError
from colorquant.formats.sources import Source, with_frames
from colorquant.options import MAX_COLORS, Options
from colorquant.palette import Palette

if TYPE_CHECKING:
    from colorquant.cluster.knee import Elbow

_NO_COLORS = np.zeros(0, np.uint32)
_LEAST_THUMBNAIL = 1024
_MOST_CATALOG = 4096
_TINY_SIDE = 113  # the shortest side that gets all six scales of the score
_GRAPHIC_SHARE = 0.2


class Survey(NamedTuple):
    histogram: Histogram
    thumbnails: list[Words]  # for fitting the palette to the dither
    tiny: bool  # all of icon size, where the eye and the score both mind color noise far more


class Scheme(NamedTuple):
    colors: Words
    names: list[str]
    chosen: Flags  # the entries that were fitted, as opposed to given or locked
    flats: Words  # colors that dithering should leave alone
    flat_share: float  # of all pixels, those that are clear or of a flat color
    tiny: bool
    lossless: bool = False
    elbow: "Elbow | None" = None
    clear_lost: bool = False

    @property
    def flat(self) -> bool:
        return self.flat_share >= _GRAPHIC_SHARE

    @property
    def warnings(self) -> list[str]:
        weak = self.elbow is not None and self.elbow.weak
        knee = f"the error curve has only a weak knee, so {len(self.colors)} colors is a rough choice"
        return [knee] * weak + ["one color leaves no room for transparency"] * self.clear_lost


def with_palettes(options: Options) -> Options:
    """Read `palette` and `lock`, and check them against the other options."""
    palette, lock = (None if given is None else Palette.of(given) for given in (options.palette, options.lock))
    if palette and len(palette) > (_MOST_CATALOG if options.colors else MAX_COLORS):
        raise UsageError(
            f"--palette has {len(palette):,} colors, but an image holds {MAX_COLORS}; "
            f"--colors N picks the best N of up to {_MOST_CATALOG:,}"
        )
    room = options.colors if isinstance(options.colors, int) else MAX_COLORS
    if lock and len(set(lock.hex)) > room:
        raise UsageError(f"--lock has {len(set(lock.hex))} colors, more than the {room} of the palette")
    return replace(options, palette=palette, lock=lock)


def _hardened(source: Source, reason: str, remark: str = "") -> Source:
    origin = replace(source.origin, warnings=list(source.origin.warnings))
    warning = f"{reason} has no soft transparency, so alpha was thresholded at one half{remark}"

    def harden(pixels: Words) -> Words:
        if pixels.min() >= 255 << 24:
            return pixels
        if warning not in origin.warnings and (pixels - 1 < (255 << 24) - 1).any():
            origin.warnings.append(warning)
        return np.where(pixels >= 128 << 24, pixels | np.uint32(255 << 24), np.uint32(0))

    return with_frames(replace(source, origin=origin), harden)


def prepared(source: Source, options: Options) -> Source:
    """The source as it will be mapped: without soft alpha if the format or the given palette has none."""
    if options.format == "gif":
        return _hardened(source, "GIF", ", and the score is against that" * options.compressing)
    stark = options.palette is not None and np.isin(alphas(options.palette.words), (0, 255)).all()
    return _hardened(source, "the palette") if stark else source


def survey(source: Source, options: Options, number: int = 0, total: int = 1) -> Survey:
    """Look at source `number` of `total`. The more there are, the less is kept of each."""
    frames = len(source.timing.durations) if source.timing else 1
    count = options.colors if isinstance(options.colors, int) else 16
    proxy_pixels = 0
    if (options.dither or options.compressing) and options.palette is None:
        from colorquant.mapping.ditherer import EFFORTS

        proxy_pixels = EFFORTS[options.effort].proxy_pixels
    area = max(proxy_pixels // (total * frames), _LEAST_THUMBNAIL)
    every = -(-total * frames * area // (proxy_pixels + area))
    thumbnails = []

    def histograms() -> Iterator[Histogram]:
        for at, pixels in enumerate(source.frames(), number * frames):
            if proxy_pixels and at % every == 0:
                thumbnails.append(_thinned(pixels, area))
            yield fit.survey(pixels, count, options, source.listed, min(frames, 8))

    return Survey(combined(histograms()), thumbnails, min(source.shape) < _TINY_SIDE)


def _thinned(pixels: Words, area: int) -> Words:
    """Unlike a resized copy, this has the picture's own colors."""
    shrink = max(1, math.sqrt(pixels.size / area))
    rows, columns = (
        np.linspace(0, side - 1, min(math.ceil(side / shrink), 2 * math.isqrt(area))).astype(int)
        for side in pixels.shape
    )
    return pixels.take(rows, 0).take(columns, 1)


def merged(surveys: Iterable[Survey]) -> Survey:
    thumbnails: list[Words] = []
    tiny: set[bool] = set()

    def histograms() -> Iterator[Histogram]:
        for part in surveys:
            tiny.add(part.tiny)
            thumbnails.extend(part.thumbnails)
            yield part.histogram

    return Survey(combined(histograms()), thumbnails, all(tiny))


def settle(seen: Survey, options: Options) -> Scheme:
    """`options` has been through `with_palettes`."""
    histogram, elbow = seen.histogram, None
    locks = (
        dict(reversed(list(zip(options.lock.words.tolist(), options.lock.names, strict=True)))) if options.lock else {}
    )
    locked = np.array(list(dict.fromkeys(options.lock.words.tolist())), np.uint32) if options.lock else _NO_COLORS
    count = options.colors
    if count == "auto":
        from colorquant.cluster import knee

        elbow = knee.of_histogram(histogram, SPACES[options.space], knee.MAX_K, "inertia", options.seed)
        count = min(max(elbow.k, len(locked)) + (histogram.clear > 0 < len(histogram)), MAX_COLORS)
    if options.palette is not None:
        colors, names = _from_given(histogram, count, locked, [locks[color] for color in locked.tolist()], options)
        chosen, kept = np.zeros(len(colors), bool), colors
    else:
        assert count is not None
        choice = fit.choose_colors(histogram, count, locked, options)
        colors, kept = choice.colors, choice.colors[choice.pinned]
        chosen = np.arange(len(colors)) >= len(locked)
        names = [locks[color] for color in locked.tolist()] + [""] * int(chosen.sum())
    lossless = histogram.exact and len(histogram) <= len(colors) and bool(np.isin(histogram.colors, colors).all())
    flat = protect.flat_colors(histogram)
    flats = np.concatenate([kept, histogram.colors[flat]])
    flat_share = float((histogram.counts[flat].sum() + histogram.clear) / (histogram.counts.sum() + histogram.clear))
    if seen.thumbnails and len(histogram) > len(colors):
        from colorquant.mapping.ditherer import Ditherer

        colors = Ditherer(colors, flats, options, seen.tiny).refitted(_stacked(seen.thumbnails), choice.pinned)
    if chosen.any():
        colors = np.concatenate([colors[~chosen], in_file_order(colors[chosen])])
    return Scheme(
        colors,
        names,
        chosen,
        flats,
        flat_share,
        seen.tiny,
        lossless,
        elbow,
        histogram.clear > 0 and bool(alphas(colors).all()),
    )


def in_file_order(colors: Words) -> Words:
    """Translucent colors first, for the shortest tRNS; then dark to light, so that PNG's filters can pay."""
    return colors[np.lexsort((colors, PERCEPTUAL.planes(colors)[0], alphas(colors) == 255, colors != 0))]


def _stacked(thumbnails: list[Words]) -> Words:
    width = max(thumbnail.shape[1] for thumbnail in thumbnails)
    return np.concatenate([np.pad(thumbnail, ((0, 0), (0, width - thumbnail.shape[1]))) for thumbnail in thumbnails])


def _from_given(
    histogram: Histogram, count: int | None, locked: Words, lock_names: list[str], options: Options
) -> tuple[Words, list[str]]:
    colors, names = options.palette.words, options.palette.names
    if count is not None:
        from colorquant.cluster.catalog import best_entries

        room = count - len(locked) - int(histogram.clear > 0 and alphas(locked).all() and count > 1)
        visible = np.flatnonzero(alphas(colors))
        sample = histogram.drawn(options.sample, options.seed) if options.sample else histogram
        picked = visible[
            best_entries(sample, colors[visible], max(room, 0), locked, SPACES[options.space], options.distance)
        ]
        colors, names = np.append(locked, colors[picked]), lock_names + [names[entry] for entry in picked]
    if not len(colors) and not histogram.clear:
        raise ColorquantError("the palette has no visible color to choose")
    if histogram.clear and alphas(colors).all():
        if len(colors) == (count or MAX_COLORS):
            raise ColorquantError(
                f"the image has transparency, but the palette's {len(colors)} colors leave no room for a clear entry"
            )
        colors, names = np.append(colors, np.uint32(0)), [*names, ""]
    return colors, names
