"""Pass a file on without coding its pixels again."""

from contextlib import suppress

from colorquant.codecs.decoding import decode
from colorquant.codecs.formats import AVIF, HEIF, JPEG, TIFF, Format, sniff
from colorquant.codecs.source import DecodeSettings
from colorquant.errors import ColorquantError, Unsupported

_STRIPS, _TILES = (273, 279), (324, 325)  # the tags of their offsets and lengths


def safe_copy(data: bytes, name: str, settings: DecodeSettings, keep_metadata: bool) -> bytes:
    """What to write for a file that is kept. Raises if it is too large, or truncated or corrupt where that shows."""
    format = sniff(data, name)
    with suppress(Unsupported):
        _check_whole(data, format, settings._replace(inspect=False, convert=False))
    return data if keep_metadata else without_location(data, format)


def without_location(data: bytes, format: Format | None) -> bytes:
    from colorquant.codecs.location import files

    return files.without_location(data, format)


def _check_whole(data: bytes, format: Format | None, settings: DecodeSettings) -> None:
    """Photos are large, so their formats are checked without decoding all their pixels."""
    if format == JPEG:
        from colorquant.codecs.jpeg import reader

        reader.check_whole(data, settings)
    elif format in (AVIF, HEIF):
        _check_boxes(data, settings)
    elif format == TIFF:
        _check_strips(data, settings)
    elif not (format and format.vector):
        for _ in decode(data, settings).frames():
            pass


def _check_boxes(data: bytes, settings: DecodeSettings) -> None:
    from colorquant.codecs import isobmff

    for size in isobmff.sizes(data):
        settings.admit(*size)
    needed = [found for found in isobmff.read_boxes(data) if found.kind in (b"meta", b"moov", b"mdat")]
    if not needed or any(found.end > len(data) for found in needed):
        raise ColorquantError("the file is truncated")
    isobmff.items(data)


def _check_strips(data: bytes, settings: DecodeSettings) -> None:
    from colorquant.codecs import pillow

    image = pillow.opened(data, TIFF, settings)
    with pillow.decoding(TIFF):
        for number in range(getattr(image, "n_frames", 1)):
            image.seek(number)
            tags = getattr(image, "tag_v2", {})
            for offsets, lengths in (_STRIPS, _TILES):
                if any(
                    sum(span) > len(data) for span in zip(tags.get(offsets, ()), tags.get(lengths, ()), strict=False)
                ):
                    raise ColorquantError("the TIFF is truncated")
