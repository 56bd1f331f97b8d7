"""What the writers take: indexed frames, and the settings of the file around them."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import deflate
import numpy as np

from colorquant.arrays import Array, Bytes, PackedRGBA
from colorquant.codecs.metadata import Metadata


class Timing(NamedTuple):
    """How an animation plays."""

    durations: tuple[float, ...]  # milliseconds a frame
    loop: int  # how often it plays in all; 0 is forever


class IndexedFrames(NamedTuple):
    """One palette and whole frames of indices into it. A still has one frame and no timing."""

    colors: PackedRGBA
    frames: Callable[[], Iterator[Bytes]]
    timing: Timing | None = None

    @classmethod
    def still(cls, indices: Bytes, colors: PackedRGBA) -> "IndexedFrames":
        return cls(colors, [indices].__iter__)


class CoderEffort(NamedTuple):
    """How hard the coders try."""

    quick_deflate: int = 7  # levels, as in `png.zlib_stream`
    thorough_deflate: int = 10
    thorough: bool = False  # whether a file's bytes count for more than its time, as they do when compressing
    by_size: bool = True  # whether the efforts are adjusted to what a picture's size and depth repay
    try_filters: bool = True  # PNG's row filters, on indices
    short_trials: bool = False  # choose a PNG's form and filter on a few strips, even if `thorough`
    webp_method: int = 4
    webp_effort: int = 60
    photo_webp_effort: int = 25  # a longer search for repeats finds next to none in a photo
    lossy_webp_method: int = 6
    avif_speed: int = 6


class Marking(NamedTuple):
    """What decides the flags of a marker."""

    lossy: bool = False
    in_place: bool = False
    source_checksum: int | None = None  # a result that has this one has lost nothing, and is not marked as lossy


class EncodeSettings(NamedTuple):
    metadata: Metadata = Metadata()
    effort: CoderEffort = CoderEffort()
    marking: Marking = Marking()
    gray: bool = False  # the source has one channel, and programs that read the result may count on that
    fixed_form: bool = False  # the same holds for its color type, whichever that is
    any_form: bool = False  # the palette may be left out, if the same pixels are smaller without it
    graphic: bool = False  # has flat areas, as opposed to a photo

    def marked(self, checksum: int) -> Metadata:
        """The metadata, with the marker for a picture of this checksum."""
        lossy, in_place, source_checksum = self.marking
        flags = b"c" * (lossy and checksum != source_checksum) + b"i" * in_place
        return self.metadata._replace(marker=b"colorquant %08x%s" % (checksum, flags))


class DeltaFrames:
    """Frames held as compressed differences, which take about as much memory as the file would."""

    def __init__(self, frames: Iterable[Array]) -> None:
        self._deltas: list[bytes] = []
        previous: Any = 0
        for frame in frames:
            self._deltas.append(bytes(deflate.deflate_compress((frame ^ previous).data, 1)))
            previous = frame
        self.shape: tuple[int, ...] = previous.shape
        # The frame last asked for, so that going through them by number is as quick as iterating.
        self._cursor: tuple[int, Array] = (len(self) - 1, previous)

    def __len__(self) -> int:
        return len(self._deltas)

    def __getitem__(self, number: int) -> Array:
        number = range(len(self))[number]
        at, frame = self._cursor
        if at > 2 * number:  # the start is nearer
            at, frame = -1, np.zeros_like(frame)
        for delta in self._deltas[min(at, number) + 1 : max(at, number) + 1]:
            change = np.frombuffer(deflate.deflate_decompress(delta, frame.nbytes), frame.dtype)
            frame = frame ^ change.reshape(self.shape)
        self._cursor = (number, frame)
        return frame.copy()

    def __iter__(self) -> Iterator[Array]:
        return (self[number] for number in range(len(self)))
