"""A palette image as an encoder. Its dial is the λ of rate-distortion optimization: the error that a bit is worth.

λ decides both how many colors pay for themselves and which index each pixel gets.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from colorquant import pipeline
from colorquant.arrays import Bytes, Flags, PackedRGBA, is_opaque
from colorquant.cluster.fit import PaletteFit
from colorquant.codecs.encoding import encode_indexed
from colorquant.codecs.frames import DeltaFrames, IndexedFrames
from colorquant.color.indices import count_indices, expanded, renumbered
from colorquant.compression.encoder import Candidate, Dial
from colorquant.compression.original import Original
from colorquant.compression.palettes import Fitted, Palettes
from colorquant.metrics.ssimulacra2 import score
from colorquant.remap.animation import steady_frames
from colorquant.remap.damage import DamageCheck
from colorquant.remap.importance import ImportanceMap
from colorquant.remap.rate_distortion import RateDistortionRemapper

# At the lowest λ next to no copies pay, and a plain dither takes its place. That is about as small, and quicker.
_DIAL = Dial(lowest=0.0005, typical=0.006, highest=1.0)
_PHOTO_DIAL = _DIAL._replace(lowest=0.0017)
# By the aim: the most local damage in any cell, in levels, and the share of that which cells may use on average.
# Past that share, ever more of them have to be mended. From 75 down the score decides nearly alone.
_BOUNDS = {0: 40, 50: 14, 75: 5, 85: 1.0}
_USAGES = {75: 0.5, 85: 0.05}
# A factor on both: a photo's own noise hides more, and LZW has too few strings to choose from to save much within less.
_SLACK = 3.2
# To start from: the λ for each level of the bound, and for each point under 100, as is usual.
_LAMBDA_A_LEVEL = 0.006
_PHOTO_LAMBDA_A_POINT, _GRAPHIC_LAMBDA_A_POINT = 0.00037, 0.0013
_LZW_FACTORS = 2, 1.5  # on the λ for a score and on that for a bound, since LZW takes up less of it
_FULL_FACTOR = 1.5  # a palette that has run out of room has errors of its own, among which more are hidden


def _by_aim(table: Mapping[int, float], aim: float) -> float:
    return float(np.interp(aim, list(table), list(table.values())))


class PaletteEncoder:
    """In no frame does the choice of indices add more local damage than the `aim` allows."""

    def __init__(self, original: Original, palettes: Palettes, aim: float = 0) -> None:
        self._original, self._palettes = original, palettes
        self.dial = _PHOTO_DIAL if palettes.photo else _DIAL
        slack = _SLACK if palettes.photo or original.format.lzw else 1
        self._bound, self._most_usage = slack * _by_aim(_BOUNDS, aim), slack * _by_aim(_USAGES, aim)
        self._encode_settings = original.encode_settings._replace(graphic=palettes.graphic, any_form=True)
        self._still: tuple[RateDistortionRemapper, ImportanceMap] | None = None

    def start(self, aim: float) -> float:
        palettes = self._palettes
        usual = (100 - aim) * (_PHOTO_LAMBDA_A_POINT if palettes.photo else _GRAPHIC_LAMBDA_A_POINT)
        allowed = self._bound * _LAMBDA_A_LEVEL
        if self._original.format.lzw:
            return min(usual * _LZW_FACTORS[0], allowed * _LZW_FACTORS[1])
        return min(usual, allowed * _FULL_FACTOR if allowed < usual and palettes.is_full_at(allowed) else allowed)

    def at(self, setting: float) -> Candidate:
        fitted = self._palettes.at(setting, self._bound)
        if setting == self.dial.lowest and not fitted.fit.tiny:
            return self._candidate(fitted.fit, pipeline.remap(self._original.source, fitted.fit, self._palettes.dither))
        check = DamageCheck(fitted.fit.colors, self._bound)
        code = self._by_lossy_lzw if self._original.format.lzw else self._by_copies
        candidate = code(fitted, setting, check)
        return replace(candidate, strain=max(check.usage, fitted.usage) / self._most_usage)

    def _by_copies(self, fitted: Fitted, rd_lambda: float, check: DamageCheck) -> Candidate:
        def choose(pixels: PackedRGBA, changed: Flags | None) -> Bytes:
            importance = self._importance(fitted.remapper, pixels).only(changed)
            indices = fitted.remapper.choose(importance, rd_lambda)
            if (excessive := check.excessive(importance, indices)) is not None:
                np.copyto(indices, importance.indices, where=excessive)
            return indices

        return self._candidate(fitted.fit, steady_frames(self._original.source.frames(), choose))

    def _importance(self, remapper: RateDistortionRemapper, pixels: PackedRGBA) -> ImportanceMap:
        """A still's is kept for the next trial, which may have the same palette."""
        if self._still and self._still[0] is remapper:
            return self._still[1]
        importance = remapper.importance(pixels, self._original.visibility(pixels))
        if self._original.source.timing is None:
            self._still = remapper, importance
        return importance

    def _candidate(self, fit: PaletteFit, frames: Iterator[Bytes]) -> Candidate:
        original, colors = self._original, fit.colors
        scores: list[float] = []
        counts = np.zeros(256, np.int64)

        def scored() -> Iterator[Bytes]:
            for pixels, indices in zip(original.source.frames(), frames, strict=True):
                scores.append(_score(pixels, indices, colors))
                counts[:] += count_indices(indices)
                yield indices

        stored = DeltaFrames(scored()) if original.source.timing else list(scored())
        indexed = IndexedFrames(colors, stored.__iter__, original.source.timing)
        indexed = _with_entries(indexed, (counts[: len(colors)] > 0) | ~fit.clustered)
        encode = partial(encode_indexed, indexed, original.format, self._encode_settings)
        return Candidate(_mean(scores, original.repeats), min(scores), len(indexed.colors), encode)

    def _by_lossy_lzw(self, fitted: Fitted, rd_lambda: float, check: DamageCheck) -> Candidate:
        """LZW chooses the indices as it codes them, so here the file comes first and the scores from it."""
        from colorquant.codecs.gif.writer import GifWriter
        from colorquant.remap.lossy_lzw import LossyLzw

        original, source, (fit, remapper, _) = self._original, self._original.source, fitted
        maps = (self._importance(remapper, pixels) for pixels in source.frames())
        coders = (LossyLzw(importance, remapper, rd_lambda, check) for importance in maps)
        writer = GifWriter(fit.colors, source.timing)
        scores, repeats, used = [], [], np.zeros(256, bool)
        for number, coder, shown in writer.write((coder.importance.indices, coder) for coder in coders):
            scores.append(_score(coder.importance.pixels, shown, fit.colors))
            repeats.append(original.repeats[number])
            used |= count_indices(shown) > 0
        data = writer.finish(self._encode_settings)
        return Candidate(_mean(scores, repeats), min(scores), int(used.sum()), lambda: data)


def _score(pixels: PackedRGBA, indices: Bytes, colors: PackedRGBA) -> float:
    return score(pixels, lambda box: expanded(indices[box], colors), not is_opaque(colors))


def _mean(scores: list[float], repeats: list[int]) -> float:
    return sum(score * count for score, count in zip(scores, repeats, strict=True)) / sum(repeats)


def _with_entries(indexed: IndexedFrames, kept: Flags) -> IndexedFrames:
    if kept.all():
        return indexed
    numbers = np.zeros(256, np.uint8)
    numbers[: len(kept)][kept] = np.arange(kept.sum())
    return indexed._replace(
        colors=indexed.colors[kept], frames=lambda: (renumbered(frame, numbers) for frame in indexed.frames())
    )
