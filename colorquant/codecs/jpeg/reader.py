"""Decode JPEG through Pillow, and tell a file that was cut short from one that only lacks its end marker."""

import math
from typing import Any

from PIL import Image

from colorquant.codecs import pillow
from colorquant.codecs.formats import JPEG, Format
from colorquant.codecs.jpeg.segments import END, EOI, Segment, is_plain, parts_of, read_segments
from colorquant.codecs.lossy import Blocks
from colorquant.codecs.metadata import Metadata
from colorquant.codecs.source import DecodeSettings, Draft, Source, SourceInfo
from colorquant.errors import ColorquantError, Unsupported

_LOSSLESS_FRAMES = (0xC3, 0xC7, 0xCB, 0xCF)  # libjpeg cannot scale these
_PICTURE_LIST = 0xB002
_FILLER = bytes(range(1, 255))


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    segments = list(read_segments(data))
    image, area = _loaded(data, segments, settings)
    metadata = Metadata(origin=format.name, parts=parts_of(data, segments))
    info = SourceInfo(format, metadata, reduction=area / (image.width * image.height), lossy=True)
    if settings.inspect:
        info.blocks = _blocks(image, segments, info)
    pictures = getattr(image, "mpinfo", {}).get(_PICTURE_LIST, [])[1:]
    previews = sum("Thumbnail" in picture["Attribute"]["MPType"] for picture in pictures)
    if len(pictures) > previews or b"hdrgm:Version" in image.info.get("xmp", b""):
        info.leave_out("a gain map or a second picture")
    return pillow.adopt(image, settings, info)


def _blocks(image: Any, segments: list[Segment], info: SourceInfo) -> Blocks:
    with pillow.decoding(JPEG):
        metadata = pillow.metadata_of(image, info)._replace(profile=image.info.get("icc_profile") or b"")
    names, across, down, tables = zip(*image.layer, strict=True)
    is_rgb = image.mode == "RGB" and (image.info.get("adobe_transform") == 0 or bytes(names) == b"RGB")
    if image.mode == "CMYK" or is_rgb or not is_plain(segments) or not set(tables) <= image.quantization.keys():
        return Blocks((), (1, 1), metadata)
    steps = tuple(tuple(image.quantization[table]) for table in tables)
    return Blocks(steps, (across[0] // across[-1], down[0] // down[-1]), metadata)


def check_whole(data: bytes, settings: DecodeSettings) -> None:
    """Raise if it is truncated, corrupt or too large, for the least work."""
    _loaded(data, list(read_segments(data)), settings._replace(draft=Draft(1, settings.max_pixels)))


def _loaded(data: bytes, segments: list[Segment], settings: DecodeSettings) -> tuple[Image.Image, int]:
    """The image, and its area before any draft."""
    ended = bool(segments) and segments[-1].code == EOI
    image = pillow.opened(data if ended else data + END, JPEG, settings)
    area = image.width * image.height
    with pillow.decoding(JPEG):
        if settings.draft and not any(found.code in _LOSSLESS_FRAMES for found in segments):
            image.draft(None, _size_over(image, settings.draft.decoded_pixels))
        try:
            image.load()
        except OSError as error:
            if ended and not is_plain(segments):
                raise Unsupported("this lossless or arithmetic JPEG is not supported; export it as PNG") from error
            raise
        # Where the data ends early, libjpeg goes on in mid-gray and tells Pillow nothing.
        corner = image.crop((image.width - 1, image.height - 1, image.width, image.height)).tobytes()
        suspect = not ended or set(corner) <= {127, 128}
        if suspect and _wants_more(data[: segments[-1].end - len(END)] if ended else data, settings):
            raise ColorquantError("the JPEG is truncated")
        if settings.draft and (size := _size_over(image, settings.draft.kept_pixels)) != image.size:
            image = image.resize(size, Image.Resampling.NEAREST)
    return image, area


def _wants_more(unended: bytes, settings: DecodeSettings) -> bool:
    """A whole picture is the same whatever follows its coded data."""
    plain, filled = (pillow.opened(unended + more + END, JPEG, settings).tobytes() for more in (b"", _FILLER))
    return plain != filled


def _size_over(image: Image.Image, pixels: int) -> tuple[int, int]:
    step = max(1, math.isqrt(image.width * image.height // pixels))
    return max(1, image.width // step), max(1, image.height // step)
