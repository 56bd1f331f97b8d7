"""Write any of the output formats, and recognize what was written."""

from colorquant.arrays import PackedRGBA
from colorquant.codecs import marker
from colorquant.codecs.decoding import decode
from colorquant.codecs.formats import GIF, PNG, Format, sniff
from colorquant.codecs.frames import EncodeSettings, IndexedFrames, Timing
from colorquant.codecs.metadata import Metadata
from colorquant.codecs.source import DecodeSettings, Source, as_stored
from colorquant.codecs.tags import CREDITS
from colorquant.errors import ColorquantError, FormatWarning


def encode_indexed(indexed: IndexedFrames, format: Format, settings: EncodeSettings) -> bytes:
    """Entry i of the file's palette is `indexed.colors[i]`."""
    data: bytes = format.module(format.writer).encode_indexed(indexed, settings)
    return data


def encode_pixels(pixels: PackedRGBA, format: Format, settings: EncodeSettings) -> bytes:
    """A still, without loss and without a palette, in a format that has true color."""
    data: bytes = format.module(format.writer).encode_pixels(pixels, settings)
    return data


def encode_smallest(indexed: IndexedFrames, format: Format, settings: EncodeSettings) -> bytes:
    """The same pixels, with or without their palette."""
    if format == PNG:
        from colorquant.codecs.png import writer

        return writer.encode_smallest(indexed, settings)
    return encode_indexed(indexed, format, settings)


def claimed_marker(data: bytes) -> marker.Marker | None:
    """The marker that a file carries, true or not."""
    format = sniff(data)
    if format is None or format.writer is None:
        return None
    try:
        return next(filter(None, map(marker.parse, format.module(format.writer).marker_payloads(data))), None)
    except ColorquantError:
        return None


def valid_marker(data: bytes, settings: DecodeSettings, source: Source | None = None) -> marker.Marker | None:
    """The file's marker, if its picture is still the one that colorquant wrote."""
    claim, format = claimed_marker(data), sniff(data)
    if claim is None or format is None:
        return None
    try:
        checksum = format.module(format.writer).coded_checksum(data) if format.lossy else None
        if checksum is None:
            checksum = marker.checksum_of(as_stored(source or decode(data, settings)))
        return claim if claim.checksum == checksum else None
    except ColorquantError:
        return None


def soft_alpha_warning(format: Format, scored: bool = False) -> FormatWarning:
    remark = ", and the score is against that" if scored else ""
    return FormatWarning(f"{format.label} has no soft transparency, so alpha was thresholded at one half{remark}")


def losses(format: Format, metadata: Metadata, timing: Timing | None) -> list[FormatWarning]:
    """Warnings about what `format` cannot hold, besides soft alpha."""
    warnings = []
    metadata = metadata.for_format(format.name)
    if metadata.oversized:
        warnings.append("some metadata was over the limit on its size, so that was left out")
    if metadata.exif and not format.exif:
        warnings.append(f"{format.label} has no place for EXIF, so that was left out")
    if not format.free_text and any(keyword not in CREDITS for keyword, _ in metadata.text):
        warnings.append(f"{format.label} has no place for text other than credits, so that was left out")
    if format == GIF and timing:
        from colorquant.codecs.gif.writer import delays

        if None in delays(timing.durations):
            warnings.append("GIF plays at most 50 frames a second, so some were left out")
    return list(map(FormatWarning, warnings))
