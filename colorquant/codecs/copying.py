"""Pass a file on without coding its pixels again."""

from contextlib import suppress

from colorquant.codecs.decoding import decode
from colorquant.codecs.formats import sniff
from colorquant.codecs.source import DecodeSettings, Draft
from colorquant.errors import ColorquantError, Unsupported


def safe_copy(data: bytes, name: str, settings: DecodeSettings, keep_metadata: bool) -> bytes:
    """What to write for a file that is kept. Raises if it is too large, or truncated or corrupt where that shows."""
    format = sniff(data, name)
    with suppress(Unsupported):
        if format and (check := format.codec().check):
            check(data, settings)
        else:
            for _ in decode(data, DecodeSettings(settings.max_pixels, draft=Draft(1, 1), convert=False), name).frames():
                pass
    return data if keep_metadata else stripped(data, name)


def stripped(data: bytes, name: str = "") -> bytes:
    """With only its picture, its presentation and its credits."""
    format = sniff(data, name)
    if format is None:
        raise ColorquantError("not an image in a supported format")
    try:
        return format.codec().strip(data)
    except Unsupported as error:
        raise ColorquantError(
            f"its metadata cannot be removed ({error}); `keep_metadata` copies it as it is"
        ) from error
