"""Read any kind of image that the library takes."""

import os
import sys
from functools import partial
from typing import IO, TYPE_CHECKING, Any, Protocol, TypeAlias, Union

import numpy as np

from colorquant.codecs.formats import FORMATS, GIF, HEAD_BYTES, PNG, WEBP, Format, sniff
from colorquant.codecs.rgba import from_array
from colorquant.codecs.source import Clip, DecodeSettings, Picture, Source, SourceInfo
from colorquant.errors import ColorquantError, UsageError
from colorquant.paths import PathLike, path_text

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
        array = np.asarray(image)
    except ValueError:
        raise ColorquantError("the rows of an image must all have the same length") from None
    if array.ndim == 0:
        raise ColorquantError(
            f"an image is a path, bytes, a file, a Pillow image or an array, not {type(image).__name__}"
        )
    return from_array(array, settings)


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


def decode(data: bytes, settings: DecodeSettings, name: str = "") -> Source:
    format = sniff(data, name)
    if format is None:
        if data[4:8] == b"ftyp":
            raise ColorquantError("this is a video, not an image; export it as GIF, APNG or WebP first")
        raise ColorquantError("not an image in a supported format" if data else "the file is empty")
    source = format.codec().read(data, format, settings)
    source.info.name = name
    if source.info.profile:
        source.info.unconverted = partial(decode, data, settings._replace(convert=False), name)
    return source


def identify(path: str) -> tuple[Format | None, bool]:
    """A file's format and whether it is animated, without decoding it. That is known where it decides the output."""
    with open(path, "rb", buffering=0) as file:
        head = file.read(HEAD_BYTES)
        format = sniff(head, path)
        if format == GIF:
            from colorquant.codecs.gif.container import is_animated

            return format, is_animated(head + file.readall())
    if format == WEBP:
        from colorquant.codecs.webp import container

        return format, container.is_animated(head)
    return format, False
