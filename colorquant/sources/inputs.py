"""Read any kind of image that the library takes: a file, a Pillow image, an array or an earlier result."""

import os
import sys
from functools import partial
from typing import IO, TYPE_CHECKING, Any, Protocol, TypeAlias, Union

import numpy as np

from colorquant.arrays import Array, PackedRGBA
from colorquant.codecs.decoding import decode
from colorquant.codecs.formats import FORMATS, GIF, PNG
from colorquant.codecs.frames import Timing
from colorquant.codecs.rgba import Assembler, checked_samples
from colorquant.codecs.source import Clip, DecodeSettings, Picture, Source, SourceInfo
from colorquant.errors import ColorquantError, UsageError
from colorquant.system.paths import PathLike, path_text

_FRAME_MILLISECONDS = 100.0  # for an array of frames, which has no timing

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image


class Result(Protocol):
    """What `quantize` and `compress` return."""

    def _as_source(self) -> Source: ...


ImageLike: TypeAlias = Union[PathLike, bytes, IO[bytes], "Image", "ArrayLike", Result, Source]


def file_bytes(image: object) -> bytes | None:
    """The content of a path, a binary file or bytes. None for pixels that are not a file."""
    if isinstance(image, str | os.PathLike):
        with open(path_text(image), "rb") as file:
            return file.read()
    if hasattr(image, "read"):
        try:
            image = image.read()
        except ValueError:
            image = None
        if not isinstance(image, bytes):
            raise ColorquantError("a file must be open, and in binary mode")
    return bytes(image) if isinstance(image, bytes | bytearray | memoryview) else None


def read(image: ImageLike, settings: DecodeSettings, name: str = "") -> Source:
    return read_with_file(image, settings, name)[0]


def read_with_file(image: ImageLike, settings: DecodeSettings, name: str = "") -> tuple[Source, bytes | None]:
    """The image, and the bytes of its file if it is one."""
    data = file_bytes(image)
    if data is None:
        return _from_memory(image, settings), None
    return decode(data, settings, name_of(image) or name), data


def name_of(image: object) -> str:
    return os.fsdecode(image) if isinstance(image, str | os.PathLike) else ""


def _from_memory(image: Any, settings: DecodeSettings) -> Source:
    if isinstance(image, Picture | Clip):
        return image
    if "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image):
        return _from_pillow(image, settings)
    if hasattr(image, "_as_source"):
        source: Source = image._as_source()
        return source
    if isinstance(image, list | tuple) and image and _is_whole_image(image[0]):
        raise UsageError("make a call for each image, or give extract_palette `shared_palette` for one palette")
    try:
        array = image if is_masked(image) else np.asarray(image)
    except ValueError:
        raise ColorquantError("the rows of an image must all have the same length") from None
    if array.ndim == 0:
        raise ColorquantError(
            f"an image is a path, bytes, a file, a Pillow image or an array, not {type(image).__name__}"
        )
    return _from_array(array, settings)


def _is_whole_image(item: object) -> bool:
    """As opposed to a pixel or a row of them."""
    is_file = isinstance(item, str | bytes | os.PathLike) or hasattr(item, "seek")  # Pillow's images seek too
    return is_file or getattr(item, "ndim", 0) == 3


def _from_pillow(image: Any, settings: DecodeSettings) -> Source:
    from colorquant.codecs import pillow

    format = FORMATS.get((image.format or "").lower())
    if format in (PNG, GIF) and image.tile and image.fp and not image.fp.closed:
        image.fp.seek(0)  # not loaded, so not changed: our own readers see the file as viewers do
        return decode(image.fp.read(), settings)
    source = pillow.adopt(image, settings, SourceInfo(format, pillow.metadata_of(image)))
    if source.info.profile and not source.timing:
        source.info.unconverted = partial(_from_pillow, image.copy(), settings._replace(convert=False))
    return source


def _from_array(array: Array, settings: DecodeSettings) -> Source:
    listed = array.ndim == 2 and array.shape[1] in (3, 4)
    animated = array.ndim == 4 and array.shape[3] in (3, 4)
    if not (array.ndim == 2 or animated or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        shapes, advice = "H×W, H×W×1, H×W×3, H×W×4, T×H×W×3, T×H×W×4, N×3 or N×4", ""
        if array.ndim == 3 and array.shape[0] in (1, 3, 4):
            advice = "; for channels first, pass image.transpose(1, 2, 0), or image.permute(1, 2, 0) for a tensor"
        raise ColorquantError(f"an image array must be {shapes}, not of shape {array.shape}{advice}")
    frames = array if animated else (array[:, None] if listed else np.atleast_3d(array))[None]
    count, height, width = frames.shape[:3]
    settings.admit(width, height * bool(count), count)
    assemble = Assembler(info := SourceInfo(), settings)

    def pixels_of(frame: Any) -> PackedRGBA:
        values = frame.filled(0) if is_masked(frame) else frame
        pixels = (assemble if animated else assemble.still)(height, width, lambda rows: checked_samples(values[rows]))
        return pixels * ~np.ma.getmaskarray(frame).any(axis=2) if is_masked(frame) else pixels

    if animated:
        return Clip((height, width), lambda: map(pixels_of, frames), Timing((_FRAME_MILLISECONDS,) * count, 0), info)
    pixels = pixels_of(frames[0])
    return Picture(pixels.reshape(1, -1) if listed else pixels, info, listed)


def is_masked(array: object) -> bool:
    return hasattr(array, "mask") and np.ma.isMaskedArray(array)  # numpy.ma is slow to load
