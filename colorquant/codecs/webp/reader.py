"""Decode WebP through Pillow."""

from colorquant.codecs import pillow
from colorquant.codecs.formats import Format
from colorquant.codecs.source import DecodeSettings, Source, SourceInfo
from colorquant.codecs.webp.container import is_lossy, metadata_of


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    metadata = metadata_of(data)._replace(orientation=1)  # browsers do not turn a WebP
    info = SourceInfo(format, metadata, lossy=is_lossy(data))
    return pillow.adopt(pillow.opened(data, format, settings), settings, info)
