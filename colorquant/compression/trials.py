"""Render a picture or an animation with one palette at a price, and measure the result."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress, pairwise

import numpy as np

from colorquant.arrays import Bytes, Words, alphas
from colorquant.formats import gif_writer, png_writer, writing
from colorquant.formats.reel import Reel, Wrapping
from colorquant.formats.rgba import expanded
from colorquant.formats.sources import Picture, Source, Timing
from colorquant.indexed import PackedFrames
from colorquant.kernels import convert
from colorquant.mapping.frames import steady_frames
from colorquant.mapping.guide import Guide
from colorquant.mapping.rate import Thrift
from colorquant.metric import Reference
from colorquant.options import DEFAULT_QUALITY, MAX_COLORS, Options
from colorquant.pipeline import count_indices, mapped_frames, wrapping_for
from colorquant.scheme import Scheme


@dataclass
class Trial:
    score: float  # the mean over the frames
    worst: float
    colors: int | None
    encode: Callable[[], bytes]

    @cached_property
    def data(self) -> bytes:
        return self.encode()

    @property
    def size(self) -> int:
        return len(self.data)


def _without_repeats(source: Source) -> tuple[Source, list[int]]:
    """With each run of equal frames as one longer frame, and how many frames each stands for."""
    if source.timing is None:
        return source, [1]
    given = source.timing.durations
    # Browsers stretch a delay of 10 ms or less, so adding those up would change the pace.
    fresh = [True] + [
        min(given[number : number + 2]) <= 10 or not np.array_equal(*pair)
        for number, pair in enumerate(pairwise(source.frames()))
    ]
    starts = np.flatnonzero(fresh)
    timing = Timing(tuple(np.add.reduceat(given, starts).tolist()), source.timing.loop)
    merged = replace(source, frames=lambda: compress(source.frames(), fresh), timing=timing)
    return merged, np.diff(starts, append=len(given)).tolist()


class Subject:
    """What is to be compressed, with the work that all its trials share."""

    def __init__(self, source: Source, format: str, options: Options) -> None:
        source, self.repeats = _without_repeats(source)
        self.source, self.format, self.options = source, format, options
        self.wrapping = wrapping_for(source, options)
        self.area = source.shape[0] * source.shape[1] * (len(source.timing.durations) if source.timing else 1)
        self._reference = None if source.timing else Reference(next(source.frames()))

    def score(self, pixels: Words, indices: Bytes, colors: Words) -> float:
        reference = self._reference or Reference(pixels)
        return reference.score(lambda box: expanded(indices[box], colors), bool(alphas(colors).min() < 255))

    def sample(self, pixels: int, rows: int = 32, columns: int = 768) -> "Subject | None":
        """Strips from all over a still, stacked, on which a price can be tried cheaply. None if it is small."""
        height, width = self.source.shape
        columns = min(width, columns)
        count = max(4, pixels // (rows * columns))
        if self.source.timing or min(height, width) < 2 * max(rows, 64) or 3 * count * rows * columns > self.area:
            return None
        whole, turns = next(self.source.frames()), np.arange(count) + 0.5
        tops = (turns / count * (height - rows)).astype(int)
        lefts = (turns * 0.618034 % 1 * (width - columns)).astype(int)  # golden steps spread the most evenly
        strips = [whole[top : top + rows, left : left + columns] for top, left in zip(tops, lefts, strict=True)]
        return Subject(
            Picture(np.concatenate(strips)),
            self.format,
            replace(self.options, effort="fast", colors=self.options.colors or MAX_COLORS, quality=DEFAULT_QUALITY),
        )


class Renderer:
    """A subject with one palette."""

    def __init__(self, subject: Subject, scheme: Scheme, effort: str) -> None:
        self.subject, self.scheme = subject, scheme
        self._thrift = Thrift(scheme.colors, scheme.flats, effort, scheme.tiny)
        self._wrapping = subject.wrapping._replace(flat=scheme.flat)

    @cached_property
    def _still_guide(self) -> Guide:
        return self._thrift.guide(next(self.subject.source.frames()))

    def _guides(self) -> Iterator[Guide]:
        source = self.subject.source
        return map(self._thrift.guide, source.frames()) if source.timing else iter([self._still_guide])

    def at(self, price: float) -> Trial:
        if self.subject.format == "gif":
            return self._lossy_gif(price)
        if self.subject.source.timing is None:
            return self._judged(iter([self._thrift.choose(self._still_guide, price)]))
        return self._judged(
            steady_frames(self.subject.source.frames(), partial(self._thrift.choose_changed, price=price))
        )

    def unthrifty(self) -> Trial:
        """The best look that the palette gives, whatever it costs."""
        options = replace(self.subject.options, dither=not self.scheme.tiny)
        return self._judged(mapped_frames(self.subject.source, self.scheme, options))

    def _judged(self, frames: Iterator[Bytes]) -> Trial:
        subject, colors = self.subject, self.scheme.colors
        scores: list[float] = []
        counts = np.zeros(256, np.int64)

        def scored() -> Iterator[Bytes]:
            for pixels, indices in zip(subject.source.frames(), frames, strict=True):
                scores.append(subject.score(pixels, indices, colors))
                counts[:] += count_indices(indices)
                yield indices

        kept = PackedFrames(scored()) if subject.source.timing else list(scored())
        used = (counts[: len(colors)] > 0) | ~self.scheme.chosen
        numbers = np.zeros(256, np.uint8)
        numbers[: len(colors)][used] = np.arange(used.sum())

        def renumbered() -> Iterator[Bytes]:
            for frame in kept:
                indices = frame.copy()
                convert.renumber(indices.ravel(), numbers)
                yield indices

        reel = Reel(colors[used], kept.__iter__ if used.all() else renumbered, subject.source.timing)
        return Trial(
            float(np.average(scores, weights=subject.repeats)),
            min(scores),
            len(reel.colors),
            partial(_smallest, reel, subject.format, self._wrapping),
        )

    def _lossy_gif(self, price: float) -> Trial:
        subject, colors = self.subject, self.scheme.colors
        scores: dict[int, float] = {}  # by frame, since GIF may have to drop some
        used = np.zeros(256, bool)

        def report(number: int, pixels: Words, shown: Bytes) -> None:
            scores[number] = subject.score(pixels, shown, colors)
            used[:] |= count_indices(shown) > 0

        frames = (
            (guide.indices, self._thrift.leeway(guide, price, partial(report, number, guide.pixels)))
            for number, guide in enumerate(self._guides())
        )
        data = gif_writer.encode_frames(frames, colors, subject.source.timing, self._wrapping)
        mean = np.average(list(scores.values()), weights=[subject.repeats[number] for number in scores])
        return Trial(float(mean), min(scores.values()), int(used.sum()), lambda: data)


def _smallest(reel: Reel, format: str, wrapping: Wrapping) -> bytes:
    data = writing.encode(reel, format, wrapping)
    # A palette takes up to 4 bytes a color, which a small or a gray picture can be better off without.
    if (
        format == "png"
        and not reel.timing
        and (png_writer.is_gray(reel.colors) or len(data) < 12 * len(reel.colors) + 200)
    ):
        return min(data, png_writer.encode_pixels(expanded(next(reel.frames()), reel.colors), wrapping), key=len)
    return data
