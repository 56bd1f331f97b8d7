"""Read any kind of image that the library takes."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any, TypeAlias, Union

import numpy as np

from colorquant.errors import ColorquantError, UsageError
from colorquant.formats import png_reader
from colorquant.formats.rgba import from_array
from colorquant.formats.sniff import HEAD_BYTES, sniff
from colorquant.formats.sources import Clip, Origin, Picture, Request, Source

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image

PathLike: TypeAlias = str | os.PathLike[str]
ImageLike: TypeAlias = Union[PathLike, bytes, IO[bytes], "Image", "ArrayLike", Source]


@contextmanager
def naming(subject: object) -> Iterator[None]:
    """Put a path in front of whatever goes wrong with its file."""
    prefix = f"{os.fsdecode(subject)}: " if isinstance(subject, str | os.PathLike) else ""
    try:
        yield
    except UsageError:
        raise
    except (ColorquantError, OSError) as error:
        raise ColorquantError(prefix + cause(error)) from error


def path_text(path: object) -> str:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fsdecode(path):
        raise ColorquantError(f"expected the path of a file, not {path!r:.60}")
    return os.fsdecode(path)


def cause(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror[0].lower() + error.strerror[1:]
    return str(error)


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


def read(image: Any, request: Request) -> Source:
    if isinstance(image, Picture | Clip):
        return image
    if (data := file_bytes(image)) is not None:
        return decode(data, request, os.fsdecode(image) if isinstance(image, str | os.PathLike) else "")
    if "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image):
        return _from_pillow(image, request)
    if hasattr(image, "as_source"):
        source: Source = image.as_source()
        return source
    try:
        array = np.asarray(image)
    except ValueError:
        raise ColorquantError("the rows of an image must all have the same length") from None
    if array.ndim == 0:
        raise ColorquantError(
            f"an image is a path, bytes, a file, a Pillow image or an array, not {type(image).__name__}"
        )
    return from_array(array, request)


def _from_pillow(image: Any, request: Request) -> Source:
    from colorquant.formats import pillow

    if image.format in ("PNG", "GIF") and image.tile and image.fp and not image.fp.closed:
        image.fp.seek(0)  # not loaded, so not changed: our own readers see the file as viewers do
        return decode(image.fp.read(), request)
    return pillow.adopt(image, request, Origin(image.format and image.format.lower()))


def decode(data: bytes, request: Request, name: str = "") -> Source:
    format = sniff(data[:HEAD_BYTES], name)
    if format == "png":
        return png_reader.read(data, request)
    if format is None:
        raise ColorquantError("not an image in a supported format" if data else "the file is empty")

    from colorquant.formats import gif_reader, pillow

    if format == "raw":
        raise ColorquantError(pillow.RAW_REFUSAL)
    return gif_reader.read(data, request) if format == "gif" else pillow.read(data, format, request)
