"""Decode a file of any format."""

from functools import partial

from colorquant.codecs.formats import GIF, HEAD_BYTES, WEBP, Format, sniff
from colorquant.codecs.source import DecodeSettings, Source
from colorquant.errors import ColorquantError


def decode(data: bytes, settings: DecodeSettings, name: str = "") -> Source:
    format = sniff(data, name)
    if format is None:
        if data[4:8] == b"ftyp":
            raise ColorquantError("this is a video, not an image; export it as GIF, APNG or WebP first")
        raise ColorquantError("not an image in a supported format" if data else "the file is empty")
    source = format.codec().read(data, format, settings)
    source.info.name, source.info.file_size = name, len(data)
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
