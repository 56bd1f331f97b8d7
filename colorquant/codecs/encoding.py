"""Write any of the output formats, and recognize what was written."""

from contextlib import suppress

from colorquant.arrays import PackedRGBA
from colorquant.codecs import marker
from colorquant.codecs.decoding import decode
from colorquant.codecs.formats import GIF, Format, sniff
from colorquant.codecs.frames import EncodeSettings, IndexedFrames, Timing
from colorquant.codecs.metadata import Metadata
from colorquant.codecs.source import DecodeSettings, Source, as_stored
from colorquant.errors import ColorquantError, FormatWarning


def encode_indexed(indexed: IndexedFrames, format: Format, settings: EncodeSettings) -> bytes:
    """Entry i of the file's palette is `indexed.colors[i]`."""
    write = format.codec().write_indexed
    assert write
    return write(indexed, settings)


def encode_pixels(pixels: PackedRGBA, format: Format, settings: EncodeSettings) -> bytes:
    """A still, without loss and without a palette, in a format that has true color."""
    write = format.codec().write_pixels
    assert write
    return write(pixels, settings)


def claimed_marker(data: bytes) -> marker.Marker | None:
    """The marker that a file carries, true or not."""
    format = sniff(data)
    with suppress(ColorquantError):
        if format and (format.indexed or format.compresses) and (find := format.codec().marker):
            return marker.parse(find(data))
    return None


def valid_marker(data: bytes, settings: DecodeSettings, source: Source | None = None) -> marker.Marker | None:
    """The file's marker, if its picture is still the one that colorquant wrote."""
    with suppress(ColorquantError):
        if (claim := claimed_marker(data)) and (format := sniff(data)):
            checksum = of_coded(data) if (of_coded := format.codec().coded_checksum) else None
            if checksum is None:
                checksum = marker.checksum_of(as_stored(source or decode(data, settings)))
            return claim if claim.checksum == checksum else None
    return None


def soft_alpha_warning(format: Format, scored: bool = False) -> FormatWarning:
    remark = ", and the score is against that" if scored else ""
    return FormatWarning(f"{format.label} has no soft transparency, so alpha was thresholded at one half{remark}")


def losses(format: Format, metadata: Metadata, timing: Timing | None) -> list[FormatWarning]:
    """Warnings about what `format` cannot hold, besides soft alpha."""
    warnings = [*metadata.left_out, *metadata.losses(format)]
    if format == GIF and timing:
        from colorquant.codecs.gif.writer import delays

        if None in delays(timing.durations):
            warnings.append("GIF plays at most 50 frames a second, so some were left out")
    return list(map(FormatWarning, warnings))
