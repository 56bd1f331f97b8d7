"""The results that users hold: pictures and animations as indices into a palette."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, overload

import deflate
import numpy as np

from colorquant import threads
from colorquant.arrays import Array, Bytes, alphas
from colorquant.formats import atomic, writing
from colorquant.formats.reading import PathLike, naming, path_text
from colorquant.formats.reel import Reel, Wrapping
from colorquant.formats.rgba import expanded
from colorquant.formats.sources import Clip, Picture, Timing
from colorquant.options import FORMATS, checked, one_of
from colorquant.palette import Palette

if TYPE_CHECKING:
    from PIL.Image import Image


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Indexed:
    """What stills and animations share."""

    palette: Palette
    warnings: tuple[str, ...] = ()
    wrapping: Wrapping = field(default_factory=Wrapping)
    jobs: int | None = None

    def reel(self) -> Reel:
        raise NotImplementedError

    def encode(self, format: str = "png") -> bytes:
        """The bytes of a PNG, GIF or lossless WebP file. GIF thresholds soft alpha at one half."""
        format = checked("format", format, lambda name: one_of(name, FORMATS))
        with threads.Cores(self.jobs).working():
            return writing.encode(self.reel(), format, self.wrapping)

    def save(self, path: PathLike) -> None:
        """Write the format that the extension names, atomically, replacing any file there."""
        format = writing.output_format(path_text(path))
        with naming(path):
            atomic.write(path, self.encode(format))

    def _repr_png_(self) -> bytes:
        return self.encode()

    def _pixels(self, indices: Bytes) -> Array:
        words = self.palette.words
        return expanded(np.atleast_2d(indices), words * (alphas(words) > 0))


@dataclass(frozen=True, eq=False, repr=False)
class IndexedImage(Indexed):
    """`indices` is H×W uint8, or N for a list of pixels. `palette.shares` counts the visible pixels."""

    indices: Bytes

    def to_array(self) -> Bytes:
        """H×W×3 uint8, or H×W×4 if the palette has transparency."""
        return np.take(self.palette.colors, self.indices, axis=0)

    def to_pil(self) -> "Image":
        """A Pillow image of mode P."""
        from PIL import Image

        image = Image.fromarray(np.atleast_2d(self.indices).copy())
        image.putpalette(self.palette.colors[:, :3].tobytes())
        if self.palette.colors.shape[1] == 4:
            image.info["transparency"] = self.palette.colors[:, 3].tobytes()
        return image

    def reel(self) -> Reel:
        return Reel.still(np.atleast_2d(self.indices), self.palette.words)

    def as_source(self) -> Picture:
        return Picture(self._pixels(self.indices), listed=self.indices.ndim == 1)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.to_array(), dtype)

    def __repr__(self) -> str:
        return f"<IndexedImage {'×'.join(map(str, self.indices.shape[::-1]))}, {len(self.palette)} colors>"


class PackedFrames:
    """Frames held as compressed differences, which take about as much memory as the file would."""

    def __init__(self, frames: Iterable[Bytes]) -> None:
        self._deltas: list[bytes] = []
        previous: Any = 0
        for frame in frames:
            self._deltas.append(bytes(deflate.deflate_compress((frame ^ previous).data, 1)))
            self.shape, previous = frame.shape, frame
        self._cursor = (
            len(self) - 1,
            previous,
        )  # so that going through them by number is as quick as iterating

    def __len__(self) -> int:
        return len(self._deltas)

    def __getitem__(self, number: int) -> Bytes:
        number = range(len(self))[number]
        at, frame = self._cursor if self._cursor[0] <= 2 * number else (-1, 0)
        for delta in self._deltas[min(at, number) + 1 : max(at, number) + 1]:
            frame = frame ^ np.frombuffer(
                deflate.deflate_decompress(delta, self.shape[0] * self.shape[1]), np.uint8
            ).reshape(self.shape)
        self._cursor = (number, frame)
        return np.array(frame, np.uint8)

    def __iter__(self) -> Iterator[Bytes]:
        return (self[number] for number in range(len(self)))


@dataclass(frozen=True, eq=False, repr=False)
class IndexedAnimation(Indexed):
    """Frames that share one palette."""

    packed: PackedFrames
    timing: Timing

    @property
    def frames(self) -> Sequence[IndexedImage]:
        """Whole pictures, each unpacked when it is asked for."""
        return _Frames(self)

    @property
    def durations(self) -> list[float]:
        """Milliseconds a frame."""
        return list(self.timing.durations)

    @property
    def loop(self) -> int:
        """How often it plays in all; 0 is forever."""
        return self.timing.loop

    def reel(self) -> Reel:
        return Reel(self.palette.words, self.packed.__iter__, self.timing)

    def as_source(self) -> Clip:
        return Clip(self.packed.shape, lambda: map(self._pixels, self.packed), self.timing)

    def __repr__(self) -> str:
        height, width = self.packed.shape
        return f"<IndexedAnimation {width}×{height}, {len(self.packed)} frames, {len(self.palette)} colors>"


class _Frames(Sequence[IndexedImage]):
    def __init__(self, animation: IndexedAnimation) -> None:
        self._of = animation

    def __len__(self) -> int:
        return len(self._of.packed)

    @overload
    def __getitem__(self, number: int) -> IndexedImage: ...
    @overload
    def __getitem__(self, number: slice) -> list[IndexedImage]: ...
    def __getitem__(self, number: int | slice) -> IndexedImage | list[IndexedImage]:
        if isinstance(number, slice):
            return [self[each] for each in range(len(self))[number]]
        return IndexedImage(self._of.packed[number], palette=self._of.palette, wrapping=self._of.wrapping)
