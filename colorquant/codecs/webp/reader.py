"""Decode WebP through Pillow."""

from colorquant.codecs import pillow
from colorquant.codecs.formats import Format
from colorquant.codecs.metadata import Metadata
from colorquant.codecs.source import DecodeSettings, Source, SourceInfo
from colorquant.codecs.webp.chunks import is_lossy, parts_of


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    info = SourceInfo(format, Metadata(origin=format.name, parts=parts_of(data)), lossy=is_lossy(data))
    return pillow.adopt(pillow.opened(data, format, settings), settings, info)
