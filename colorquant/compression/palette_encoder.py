"""A palette image as an encoder. Its dial is the λ of rate-distortion optimization: the error that a bit is worth.

λ decides both how many colors pay for themselves and which index each pixel gets.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from colorquant import pipeline
from colorquant.arrays import Bytes, Flags, PackedRGBA, is_opaque
from colorquant.cluster.fit import PaletteFit
from colorquant.codecs.encoding import encode_smallest
from colorquant.codecs.frames import DeltaFrames, IndexedFrames
from colorquant.color.indices import count_indices, expanded, renumbered
from colorquant.compression.encoder import Candidate, Dial
from colorquant.compression.original import Original
from colorquant.compression.palettes import Fitted, Palettes
from colorquant.remap.animation import steady_frames
from colorquant.remap.importance import ImportanceMap
from colorquant.remap.rate_distortion import RateDistortionRemapper

# One score for a whole picture hides local damage, the more so the more of the picture is flat or the smaller it is.
# So λ is capped: so much for each point under 100.
_PHOTO_CAP, _GRAPHIC_CAP = 0.0007, 0.00028
_UNSEEN = 0.002  # under one level of 8-bit sRGB
# LZW has far fewer strings to choose from, so it takes up far less of a λ.
_LZW_PHOTO_FACTOR, _LZW_GRAPHIC_FACTOR = 2, 2.5
_PHOTO_START = 0.44  # of the cap


class PaletteEncoder:
    dial = Dial(lowest=0.0005, typical=0.006, highest=1.0)

    def __init__(self, original: Original, palettes: Palettes) -> None:
        self._original, self._palettes = original, palettes
        self._encode_settings = original.encode_settings._replace(graphic=palettes.graphic)
        self._still: tuple[RateDistortionRemapper, ImportanceMap] | None = None

    def cap(self, aim: float) -> float:
        slope, lzw_factor = (
            (_PHOTO_CAP, _LZW_PHOTO_FACTOR) if self._palettes.photo else (_GRAPHIC_CAP, _LZW_GRAPHIC_FACTOR)
        )
        cap = _UNSEEN + (100 - aim) * slope
        return cap * lzw_factor if self._original.format.lzw else cap

    def start(self, aim: float) -> float:
        """Any other picture usually scores well above its aim at the cap, and so needs just one trial."""
        return self.cap(aim) * (_PHOTO_START if self._palettes.photo else 1)

    def at(self, setting: float) -> Candidate:
        source, (fit, remapper) = self._original.source, self._palettes.at(setting)
        if self._original.format.lzw:
            return self._by_lossy_lzw(Fitted(fit, remapper), setting)

        def choose(pixels: PackedRGBA, changed: Flags | None) -> Bytes:
            return remapper.choose(self._importance(remapper, pixels).only(changed), setting)

        return self._candidate(fit, steady_frames(source.frames(), choose))

    def best_quality(self) -> Candidate:
        fit = self._palettes.at(0).fit
        dither = None if fit.tiny else self._palettes.dither
        return self._candidate(fit, pipeline.remap(self._original.source, fit, dither))

    def _importance(self, remapper: RateDistortionRemapper, pixels: PackedRGBA) -> ImportanceMap:
        """A still's is kept for the next trial, which may have the same palette."""
        if self._still and self._still[0] is remapper:
            return self._still[1]
        importance = remapper.importance(pixels, self._original.visibility(pixels))
        if self._original.source.timing is None:
            self._still = remapper, importance
        return importance

    def _score(self, pixels: PackedRGBA, indices: Bytes, colors: PackedRGBA) -> float:
        reference = self._original.reference.of_frame(pixels)
        return reference.score(lambda box: expanded(indices[box], colors), not is_opaque(colors))

    def _candidate(self, fit: PaletteFit, frames: Iterator[Bytes]) -> Candidate:
        original, colors = self._original, fit.colors
        scores: list[float] = []
        counts = np.zeros(256, np.int64)

        def scored() -> Iterator[Bytes]:
            for pixels, indices in zip(original.source.frames(), frames, strict=True):
                scores.append(self._score(pixels, indices, colors))
                counts[:] += count_indices(indices)
                yield indices

        stored = DeltaFrames(scored()) if original.source.timing else list(scored())
        indexed = IndexedFrames(colors, stored.__iter__, original.source.timing)
        indexed = _with_entries(indexed, (counts[: len(colors)] > 0) | ~fit.clustered)
        encode = partial(encode_smallest, indexed, original.format, self._encode_settings)
        return Candidate(_mean(scores, original.repeats), min(scores), len(indexed.colors), encode)

    def _by_lossy_lzw(self, fitted: Fitted, rd_lambda: float) -> Candidate:
        """LZW chooses the indices as it codes them, so here the file comes first and the scores from it."""
        from colorquant.codecs.gif.writer import GifWriter
        from colorquant.remap.lossy_lzw import LossyLzw

        original, source, (fit, remapper) = self._original, self._original.source, fitted
        maps = (self._importance(remapper, pixels) for pixels in source.frames())
        coders = (LossyLzw(importance, remapper.color_map, rd_lambda) for importance in maps)
        writer = GifWriter(fit.colors, source.timing)
        scores, repeats, used = [], [], np.zeros(256, bool)
        for number, coder, shown in writer.write((coder.importance.indices, coder) for coder in coders):
            scores.append(self._score(coder.importance.pixels, shown, fit.colors))
            repeats.append(original.repeats[number])
            used |= count_indices(shown) > 0
        data = writer.finish(self._encode_settings)
        return Candidate(_mean(scores, repeats), min(scores), int(used.sum()), lambda: data)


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
