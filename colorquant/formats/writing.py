"""Write any of the output formats, and recognize what was written."""

from collections.abc import Callable, Iterator
from importlib import import_module

from colorquant.errors import ColorquantError, UsageError
from colorquant.formats import marker
from colorquant.formats.metadata import CREDITS, Metadata
from colorquant.formats.reading import decode
from colorquant.formats.reel import Reel, Wrapping
from colorquant.formats.sniff import HEAD_BYTES, extension, sniff
from colorquant.formats.sources import Request, Source, Timing

_EXTENSIONS = {".png": "png", ".apng": "png", ".gif": "gif", ".webp": "webp"}


def encode(reel: Reel, format: str, wrapping: Wrapping) -> bytes:
    writer: Callable[[Reel, Wrapping], bytes] = import_module(f"colorquant.formats.{format}_writer").encode
    return writer(reel, wrapping)


def format_named(path: str) -> str | None:
    return _EXTENSIONS.get(extension(path))


def output_format(path: str) -> str:
    if format := format_named(path):
        return format
    lossy = extension(path) in (".jpg", ".jpeg")
    reason = "JPEG has no palette, and its loss would bring back thousands of colors; " * lossy
    raise UsageError(f"cannot write {path}: {reason}name a .png, .gif or .webp file")


def _payloads(data: bytes) -> Iterator[bytes]:
    from colorquant.formats import gif_reader, png_chunks, webp_writer

    format = sniff(data[:HEAD_BYTES])
    if format == "png":
        yield from (bytes(body) for kind, body in png_chunks.read_chunks(data) if kind == b"tEXt")
    elif format == "gif":
        yield from (gif_reader.joined(body) for label, body in gif_reader.blocks(data) if label == gif_reader.COMMENT)
    elif format == "webp":
        yield from (body for kind, body in webp_writer.read_chunks(data) if kind == webp_writer.MARKER_CHUNK)


def claimed_marker(data: bytes) -> tuple[int, marker.Marker] | None:
    """The checksum and the flags that a file carries, true or not."""
    try:
        return next(filter(None, map(marker.claim, _payloads(data))), None)
    except ColorquantError:
        return None


def valid_marker(data: bytes, request: Request, source: Source | None = None) -> marker.Marker | None:
    """The file's marker, if its pixels are still those that colorquant wrote."""
    try:
        claim = claimed_marker(data)
        return claim[1] if claim and claim[0] == marker.checksum_of(source or decode(data, request)) else None
    except ColorquantError:
        return None


def losses(format: str | None, metadata: Metadata, timing: Timing | None) -> list[str]:
    """Warnings about what `format` cannot hold."""
    warnings = []
    if format == "gif" and metadata.exif:
        warnings.append("GIF has no place for EXIF, so that was left out")
    if format == "webp" and any(keyword not in CREDITS for keyword, _ in metadata.text):
        warnings.append("WebP has no place for text other than credits, so that was left out")
    if format == "gif" and timing:
        from colorquant.formats.gif_writer import delays

        if None in delays(timing.durations):
            warnings.append("GIF plays at most 50 frames a second, so some were left out")
    return warnings
