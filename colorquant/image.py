"""The results that users hold: pictures and animations as indices into a palette."""

import io
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, get_args, overload

import deflate
import numpy as np

from colorquant.arrays import Array, Bytes, PackedRGBA, alphas, has_soft_alpha, without_hidden_color
from colorquant.codecs import encoding
from colorquant.codecs.formats import FORMATS, Format, check_output, output_named
from colorquant.codecs.frames import DeltaFrames, EncodeSettings, IndexedFrames, Timing
from colorquant.codecs.source import Clip, Picture
from colorquant.color.indices import count_indices, expanded
from colorquant.errors import ColorquantError, naming
from colorquant.options import MAX_COLORS, FormatName
from colorquant.options.values import checked, one_of
from colorquant.palette import ImagePalette, Palette, as_palette, to_packed
from colorquant.system import atomic, threads
from colorquant.system.paths import PathLike, path_text

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image

    from colorquant.options.keywords import Colors


class WriteSettings(NamedTuple):
    """How a result is to be written."""

    encode: EncodeSettings = EncodeSettings()
    jobs: int | None = None


class _Indexed(ABC):
    """What stills and animations share."""

    warnings: tuple[str, ...] = ()
    _timing = Timing((0.0,), loop=1)  # a still's

    def __init__(self, palette: Palette, counts: Array, writing: WriteSettings) -> None:
        self._palette = ImagePalette(palette, counts[: len(palette)] * (alphas(to_packed(palette)) > 0))
        self._writing = writing
        # Thresholding a palette that was fitted to soft alpha would waste entries, so the picture is made again.
        self._remake: Callable[[Format], Quantized] | None = None

    @property
    def palette(self) -> ImagePalette:
        """Its `shares`, and the `count` of its swatches, are of the visible pixels."""
        return self._palette

    @property
    def durations(self) -> list[float]:
        """Milliseconds a frame."""
        return list(self._timing.durations)

    @property
    def loop(self) -> int:
        """How often it plays in all; 0 is forever."""
        return self._timing.loop

    @abstractmethod
    def _indexed_frames(self) -> IndexedFrames: ...

    def encode(self, format: FormatName = "png") -> bytes:
        """The bytes of a file. What the format cannot hold is added to `warnings`."""
        return self._encode(FORMATS[checked("format", format, one_of(get_args(FormatName)))])

    def save(self, path: PathLike) -> None:
        """Write the format that the extension names, atomically, replacing any file there."""
        format = output_named(path_text(path), compressing=False)
        with naming(path):
            atomic.write(path, self._encode(format))

    def _encode(self, format: Format) -> bytes:
        check_output(format, compressing=False)
        with threads.Cores(self._writing.jobs).working():
            written = self._remake(format) if self._remake and not format.soft_alpha and not self._edited() else self
            indexed, settings = written._indexed_frames(), written._writing.encode
            data = encoding.encode_indexed(indexed, format, settings)
        warnings = [*self.warnings, *written.warnings, *encoding.losses(format, settings.metadata, indexed.timing)]
        if not format.soft_alpha and has_soft_alpha(indexed.colors):
            warnings.append(encoding.soft_alpha_warning(format))
        self.warnings = tuple(dict.fromkeys(warnings))
        return data

    def _remake_with(self, remake: "Callable[[Format], Quantized]") -> None:
        self._remake = remake

    def _edited(self) -> bool:
        return False

    def _pixels(self, indices: Bytes) -> PackedRGBA:
        return expanded(indices, without_hidden_color(to_packed(self._palette)))

    def _repr_png_(self) -> bytes:
        return self.encode()


class IndexedImage(_Indexed):
    """A still picture. It is also an animation of one frame, so that code can treat the two alike."""

    def __init__(self, indices: "ArrayLike", palette: "Colors", _writing: WriteSettings | None = None) -> None:
        """`indices` is H×W or N whole numbers, and is copied. `palette` is anything that `quantize` takes as one."""
        entries = as_palette(palette)
        # The pipeline's own indices need neither a check nor a copy.
        self._indices: Bytes = np.asarray(indices) if _writing else _as_indices(indices, len(entries))
        super().__init__(entries, count_indices(self._indices), _writing or WriteSettings())

    @property
    def indices(self) -> Bytes:
        """H×W uint8, or N for a list of pixels. Changes to it show in what is written."""
        return self._indices

    @property
    def frames(self) -> "Sequence[IndexedImage]":
        return [self]

    def to_array(self) -> Bytes:
        """H×W×3 uint8, or H×W×4 if the palette has transparency."""
        return np.take(self._palette.colors, self._checked_indices(), axis=0)

    def to_pil(self) -> "Image":
        """A Pillow image of mode P."""
        from PIL import Image

        colors = self._palette.colors
        image = Image.fromarray(np.atleast_2d(self._checked_indices()).copy())
        image.putpalette(colors[:, :3].tobytes())
        if colors.shape[1] == 4:
            image.info["transparency"] = colors[:, 3].tobytes()
        return image

    def _checked_indices(self) -> Bytes:
        _check_range(self._indices, len(self._palette))
        return self._indices

    def _indexed_frames(self) -> IndexedFrames:
        return IndexedFrames.still(np.atleast_2d(self._checked_indices()), to_packed(self._palette))

    def _remake_with(self, remake: "Callable[[Format], Quantized]") -> None:
        self._remake, self._checksum = remake, deflate.crc32(self._indices.data)

    def _edited(self) -> bool:
        return deflate.crc32(self._indices.data) != self._checksum

    def _as_source(self) -> Picture:
        return Picture(self._pixels(np.atleast_2d(self._checked_indices())), listed=self._indices.ndim == 1)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.to_array(), dtype)

    def __repr__(self) -> str:
        return f"<IndexedImage {'×'.join(map(str, self._indices.shape[::-1]))}, {len(self._palette)} colors>"


def _as_indices(given: "ArrayLike", colors: int) -> Bytes:
    if colors > MAX_COLORS:
        raise ColorquantError(f"the palette has {colors:,} colors, but an image holds {MAX_COLORS}")
    try:
        indices = np.asarray(given)
    except ValueError:
        raise ColorquantError("the rows of the indices must all have the same length") from None
    if indices.dtype.kind not in "biu" or indices.ndim not in (1, 2) or not indices.size:
        raise ColorquantError(f"indices are H×W or N whole numbers, not {indices.dtype} of shape {indices.shape}")
    if indices.min() < 0:
        raise ColorquantError(f"the indices go down to {indices.min()}, but the first color is 0")
    _check_range(indices, colors)
    return indices.astype(np.uint8, order="C")


def _check_range(indices: Array, colors: int) -> None:
    if (highest := int(indices.max())) >= colors:
        raise ColorquantError(f"the indices go up to {highest}, but the palette has {colors} colors")


class IndexedAnimation(_Indexed):
    """Frames that share one palette."""

    def __init__(self, frames: Iterable[Bytes], timing: Timing, palette: Palette, writing: WriteSettings) -> None:
        counts = np.zeros(256, np.int64)

        def counted() -> Iterator[Bytes]:
            for indices in frames:
                counts[:] += count_indices(indices)
                yield indices

        self._frames, self._timing = DeltaFrames(counted()), timing
        super().__init__(palette, counts, writing)

    @property
    def frames(self) -> Sequence[IndexedImage]:
        """Whole pictures, each unpacked when it is asked for."""
        return _Frames(self)

    @property
    def indices(self) -> Bytes:
        """A copy of all frames, F×H×W."""
        return np.stack(list(self._frames))

    def to_array(self) -> Bytes:
        """F×H×W×3 uint8, or F×H×W×4 if the palette has transparency."""
        return np.take(self._palette.colors, self.indices, axis=0)

    def to_pil(self) -> "Image":
        """An animated Pillow image."""
        from PIL import Image

        return Image.open(io.BytesIO(self.encode()))

    def _indexed_frames(self) -> IndexedFrames:
        return IndexedFrames(to_packed(self._palette), self._frames.__iter__, self._timing)

    def _as_source(self) -> Clip:
        return Clip(self._frames.shape, lambda: map(self._pixels, self._frames), self._timing)

    def __repr__(self) -> str:
        height, width = self._frames.shape
        return f"<IndexedAnimation {width}×{height}, {len(self._frames)} frames, {len(self._palette)} colors>"


Quantized: TypeAlias = IndexedImage | IndexedAnimation


class _Frames(Sequence[IndexedImage]):
    def __init__(self, animation: IndexedAnimation) -> None:
        self._animation = animation

    def __len__(self) -> int:
        return len(self._animation._frames)

    @overload
    def __getitem__(self, number: int) -> IndexedImage: ...
    @overload
    def __getitem__(self, number: slice) -> list[IndexedImage]: ...
    def __getitem__(self, number: int | slice) -> IndexedImage | list[IndexedImage]:
        if isinstance(number, slice):
            return [self[each] for each in range(len(self))[number]]
        frame = IndexedImage(self._animation._frames[number], self._animation.palette, self._animation._writing)
        frame._palette = self._animation.palette  # with the shares of all frames
        return frame
