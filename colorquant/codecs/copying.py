"""Pass a file on without coding its pixels again."""

from colorquant.codecs.source import DecodeSettings


def safe_copy(data: bytes, name: str, settings: DecodeSettings, keep_metadata: bool) -> bytes:
    """What to write for a file that is kept. Raises if it is truncated or corrupt, where that is cheap to tell."""
    from colorquant.codecs import pillow

    pillow.check_whole(data)
    return data
