"""Code a JPEG's own coefficients in fewer bytes, with mozjpeg where it is installed."""

from contextlib import suppress

import deflate

from colorquant import threads
from colorquant.codecs import pillow
from colorquant.codecs.formats import JPEG
from colorquant.codecs.frames import EncodeSettings
from colorquant.codecs.jpeg.segments import END, coded_checksum, is_plain, picture_of, read_segments, wrap
from colorquant.codecs.marker import marker_for
from colorquant.codecs.source import DecodeSettings
from colorquant.errors import ColorquantError


def repack_blocks(file: bytes, decoding: DecodeSettings, settings: EncodeSettings) -> bytes | None:
    """The same pixels, or None. `file` must be known to decode: mozjpeg makes up what a damaged one lacks."""
    if not is_plain(list(read_segments(file))):
        return None
    for coded in (optimized(picture_of(file)), file):
        checksum = coded_checksum(coded)
        unspoiled = None if settings.unspoiled is None else checksum
        data = wrap(coded, settings.metadata, marker_for(checksum, settings._replace(unspoiled=unspoiled)))
        with suppress(ColorquantError):
            if _samples(data, decoding) == _samples(file + END, decoding):
                return data
    return None


def optimized(coded: bytes) -> bytes:
    try:
        from mozjpeg_lossless_optimization import optimize

        return min(coded, bytes(optimize(coded)), key=len)
    except (ImportError, ValueError):  # it has no wheel for some platforms, and refuses some files
        return coded


def _samples(data: bytes, decoding: DecodeSettings) -> int:
    """Their checksum, so that only one picture is held at a time."""
    with pillow.decoding(JPEG):
        image = pillow.opened(data, JPEG, decoding)
        checksum = 0
        for rows in threads.bands(image.size[::-1]):
            checksum = deflate.crc32(image.crop((0, rows.start, image.width, rows.stop)).tobytes(), checksum)
    return checksum
