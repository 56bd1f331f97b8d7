"""One palette as an encoder. Its dial is the λ of rate-distortion optimization: the error that a bit is worth."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np

from colorquant import pipeline
from colorquant.arrays import Bytes, Flags, PackedRGBA, is_opaque
from colorquant.cluster.fit import PaletteFit
from colorquant.codecs.encoding import encode_smallest
from colorquant.codecs.frames import DeltaFrames, IndexedFrames
from colorquant.codecs.gif.writer import GifWriter
from colorquant.color.indices import count_indices, expanded, renumbered
from colorquant.compression.encoder import Candidate, Dial
from colorquant.compression.original import Original
from colorquant.remap.animation import steady_frames
from colorquant.remap.importance import ImportanceMap
from colorquant.remap.rate_distortion import LossyLzw, RateDistortionRemapper

# One score for a whole picture hides local damage, the more so the more of the picture is flat. So λ is
# capped: so much for each point under 100.
_CAP, _FLAT_CAP = 0.0007, 0.00022
_UNSEEN = 0.002  # under one level of 8-bit sRGB
_LZW_CAP_FACTOR = 3  # LZW has far fewer strings to choose from, so it takes up far less of a λ


class PaletteEncoder:
    dial = Dial(lowest=0.0005, typical=0.006, highest=0.25)

    def __init__(self, original: Original, fit: PaletteFit, remapper: RateDistortionRemapper | None = None) -> None:
        self._original, self._fit = original, fit
        self._remapper = remapper or RateDistortionRemapper(
            fit.colors, fit.flats, fit.tiny, original.settings.preset.lanes
        )
        self._encode_settings = original.encode_settings._replace(graphic=fit.graphic)

    def on(self, sample: Original) -> "PaletteEncoder":
        return PaletteEncoder(sample, self._fit, self._remapper)

    def cap(self, aim: float) -> float:
        cap = _UNSEEN + (100 - aim) * (_CAP + (_FLAT_CAP - _CAP) * self._fit.flat_share)
        return cap * _LZW_CAP_FACTOR if self._original.format.lzw else cap

    def at(self, setting: float) -> Candidate:
        source = self._original.source
        if self._original.format.lzw:
            return self._by_lossy_lzw(setting)
        if source.timing is None:
            return self._candidate(iter([self._remapper.choose(self._still_importance, setting)]))
        return self._candidate(steady_frames(source.frames(), partial(self._choose_changed, setting)))

    def best_quality(self) -> Candidate:
        dither = None if self._fit.tiny else self._original.settings.dither
        return self._candidate(pipeline.remap(self._original.source, self._fit, dither))

    @cached_property
    def _still_importance(self) -> ImportanceMap:
        return self._remapper.importance(next(self._original.source.frames()))

    def _choose_changed(self, rd_lambda: float, pixels: PackedRGBA, changed: Flags | None) -> Bytes:
        return self._remapper.choose(self._remapper.importance(pixels).only(changed), rd_lambda)

    def _score(self, pixels: PackedRGBA, indices: Bytes) -> float:
        colors, reference = self._fit.colors, self._original.reference.of_frame(pixels)
        return reference.score(lambda box: expanded(indices[box], colors), not is_opaque(colors))

    def _candidate(self, frames: Iterator[Bytes]) -> Candidate:
        original, colors = self._original, self._fit.colors
        scores: list[float] = []
        counts = np.zeros(256, np.int64)

        def scored() -> Iterator[Bytes]:
            for pixels, indices in zip(original.source.frames(), frames, strict=True):
                scores.append(self._score(pixels, indices))
                counts[:] += count_indices(indices)
                yield indices

        stored = DeltaFrames(scored()) if original.source.timing else list(scored())
        indexed = IndexedFrames(colors, stored.__iter__, original.source.timing)
        indexed = _with_entries(indexed, (counts[: len(colors)] > 0) | ~self._fit.clustered)
        encode = partial(encode_smallest, indexed, original.format, self._encode_settings)
        return Candidate(float(np.average(scores, weights=original.repeats)), min(scores), len(indexed.colors), encode)

    def _by_lossy_lzw(self, rd_lambda: float) -> Candidate:
        """LZW chooses the indices as it codes them, so here the file comes first and the scores from it."""
        original, source = self._original, self._original.source
        maps = map(self._remapper.importance, source.frames()) if source.timing else [self._still_importance]
        coders = (LossyLzw(importance, self._remapper.color_map, rd_lambda) for importance in maps)
        writer = GifWriter(self._fit.colors, source.timing)
        scores, repeats, used = [], [], np.zeros(256, bool)
        for number, coder, shown in writer.write((coder.importance.indices, coder) for coder in coders):
            scores.append(self._score(coder.importance.pixels, shown))
            repeats.append(original.repeats[number])
            used |= count_indices(shown) > 0
        data = writer.finish(self._encode_settings)
        return Candidate(float(np.average(scores, weights=repeats)), min(scores), int(used.sum()), lambda: data)


def _with_entries(indexed: IndexedFrames, kept: Flags) -> IndexedFrames:
    if kept.all():
        return indexed
    numbers = np.zeros(256, np.uint8)
    numbers[: len(kept)][kept] = np.arange(kept.sum())
    return indexed._replace(
        colors=indexed.colors[kept], frames=lambda: (renumbered(frame, numbers) for frame in indexed.frames())
    )
