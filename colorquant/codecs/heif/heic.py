"""Decode HEIC with pillow-heif, which also crops and turns it."""

import io

from colorquant.codecs import pillow
from colorquant.codecs.formats import Format
from colorquant.codecs.source import DecodeSettings, Source, SourceInfo
from colorquant.color import profiles
from colorquant.errors import Unsupported


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    try:
        import pillow_heif
    except ImportError:
        raise Unsupported("reading HEIC needs the extra colorquant[heif]: pip install pillow-heif") from None
    with pillow.decoding(format):
        file = pillow_heif.open_heif(io.BytesIO(data))
        settings.admit(*file.size)
        image = file.to_pillow()
    if not image.info.get("icc_profile") and (coded := image.info.get("nclx_profile")):
        primaries, transfer = coded["color_primaries"], coded["transfer_characteristics"]
        image.info["icc_profile"] = profiles.from_code_points(primaries, transfer)
    return pillow.adopt(image, settings, SourceInfo(format, pillow.metadata_of(image), pages=len(file)))
