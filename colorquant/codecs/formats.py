"""The table of image formats: how each is recognized, what codes it, and what it can hold."""

import os
import re
from collections.abc import Callable
from typing import NamedTuple

from colorquant.codecs import codec
from colorquant.codecs.codec import Codec
from colorquant.errors import Misfit, UsageError
from colorquant.system.paths import extension

HEAD_BYTES = 512


class Format(NamedTuple):
    name: str
    label: str  # as people write it
    extensions: tuple[str, ...]  # the usual one first
    signature: bytes  # a pattern for the first HEAD_BYTES
    codec: Callable[[], Codec]  # loads it, so that a run pays only for the formats that it meets
    weak_signature: bool = False  # other data often passes for it
    vector: bool = False  # has no pixels, so it is only ever kept
    indexed: bool = False  # can be written with a palette and without loss, as reducing needs
    compresses: bool = False  # is written when compressing
    # What a file that we write can hold:
    max_side: int = 2**31 - 1
    animation: bool = False
    alpha: bool = True
    soft_alpha: bool = True
    ordered_palette: bool = False  # indices are stored as they are given
    profile: bool = True
    exif: bool = True
    max_xmp: int = 1_000_000  # bytes
    free_text: bool = False  # besides the credits
    lzw: bool = False  # its indices are coded by LZW, as opposed to LZ77

    def writes(self, compressing: bool, indexed: bool = False) -> bool:
        """`indexed` asks for a palette, which reducing always does."""
        return self.compresses and (self.indexed or not indexed) if compressing else self.indexed

    def check_size(self, shape: tuple[int, ...]) -> None:
        if max(shape) > self.max_side:
            raise Misfit(f"{self.label} holds at most {self.max_side:,} pixels a side; use PNG")


PNG = Format(
    *("png", "PNG", (".png", ".apng"), rb"\x89PNG\r\n\x1a\n", codec.png),
    indexed=True,
    compresses=True,
    animation=True,
    ordered_palette=True,
    free_text=True,
)
GIF = Format(
    *("gif", "GIF", (".gif",), rb"GIF8[79]a", codec.gif),
    indexed=True,
    compresses=True,
    max_side=65535,
    animation=True,
    soft_alpha=False,
    ordered_palette=True,
    profile=False,
    exif=False,
    free_text=True,
    lzw=True,
)
WEBP = Format(
    *("webp", "WebP", (".webp",), rb"RIFF....WEBP", codec.webp),
    indexed=True,
    compresses=True,
    max_side=16383,
    animation=True,
)
JPEG = Format(
    *("jpeg", "JPEG", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), rb"\xff\xd8\xff", codec.jpeg),
    compresses=True,
    max_side=65500,  # libjpeg's limit
    alpha=False,
    max_xmp=65504,
)
AVIF = Format(
    *("avif", "AVIF", (".avif",), rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,6}avi[fs])", codec.avif),
    compresses=True,
    max_side=32768,  # libavif's limit
)
BMP = Format(
    *("bmp", "BMP", (".bmp",), rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0", codec.bmp),
    indexed=True,
    ordered_palette=True,
    profile=False,
    exif=False,
    max_xmp=0,
)
RAW = Format(
    *("raw", "camera RAW", (".dng", ".nef", ".nrw", ".cr2", ".cr3", ".arw", ".orf", ".rw2", ".raf", ".pef", ".srw")),
    *(rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|....ftypcrx ", codec.raw),
)
TIFF = Format("tiff", "TIFF", (".tif", ".tiff"), rb"II[*+]\0|MM\0[*+]", codec.tiff)
HEIF = Format("heif", "HEIC", (".heic", ".heif"), rb"....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1)", codec.heic)
SVG = Format(
    *("svg", "SVG", (".svg",), rb"(?:\xef\xbb\xbf)?(?>\s|<\?.*?\?>|<!--.*?-->)*<(?:svg[\s>:]|!DOCTYPE svg)"),
    codec.svg,
    weak_signature=True,
    vector=True,
)
_TGA_HEADER = rb".[\0\x01][\x01-\x03\x09-\x0b].{13}[\x01\x08\x0f\x10\x18\x20]"

# In the order in which their signatures are tried.
FORMATS = {
    format.name: format
    for format in (
        *(PNG, JPEG, GIF, WEBP, RAW, TIFF, AVIF, HEIF, SVG, BMP),
        Format("ico", "ICO", (".ico",), rb"\0\0\x01\0[^\0]\0", codec.plain),
        Format("ppm", "PNM", (".ppm", ".pgm", ".pbm"), rb"P[1-6]\s+[#\d]", codec.plain, weak_signature=True),
        Format("jpeg2000", "JPEG 2000", (".jp2",), rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ", codec.plain),
        Format("qoi", "QOI", (".qoi",), rb"qoif", codec.plain),
        Format("psd", "PSD", (".psd",), rb"8BPS", codec.plain),
        Format("tga", "TGA", (".tga",), _TGA_HEADER, codec.plain, weak_signature=True),
    )
}
_BY_EXTENSION = {ending: format for format in FORMATS.values() for ending in format.extensions}


def format_named(path: str) -> Format | None:
    return _BY_EXTENSION.get(extension(path))


def sniff(data: bytes, name: str = "") -> Format | None:
    """The format of a file, by its first bytes.

    The name only settles camera RAW, which can look like any TIFF, and SVG, whose prolog can be of any length.
    """
    head = data[:HEAD_BYTES]
    found = next((format for format in FORMATS.values() if re.match(format.signature, head, re.DOTALL)), None)
    named = format_named(name)
    return named if (found, named) in ((TIFF, RAW), (None, SVG)) else found


def has_image_name(path: str) -> bool:
    return format_named(path) not in (None, RAW) and not os.path.basename(path).startswith(".")


def is_image(format: Format | None, path: str) -> bool:
    """Whether a file found in a folder is meant as an image, even a broken one."""
    return (format is not None and not format.weak_signature) or has_image_name(path)


def default_output(own: Format | None, animated: bool, compressing: bool, indexed: bool = False) -> Format:
    """What a file becomes if nothing is asked for: compressing and animations keep a format that can be written."""
    return own if own and own.writes(compressing, indexed) and (compressing or animated) else PNG


def output_named(path: str, compressing: bool) -> Format:
    format = format_named(path)
    if format is None:
        raise UsageError(f"cannot write {path}: name a {_choices(compressing)} file")
    check_output(format, compressing)
    return format


def check_output(format: Format, compressing: bool, indexed: bool = False) -> None:
    if format.writes(compressing, indexed):
        return
    reason = f"cannot write {format.label}" + (" when compressing" if format.indexed and compressing else "")
    if format.compresses and not format.indexed:
        reason = f"{format.label} has no palette, and its loss would bring back thousands of colors"
    raise UsageError(f"{reason}; use {_choices(compressing, indexed)}")


def _choices(compressing: bool, indexed: bool = False) -> str:
    *others, last = (format.extensions[0] for format in FORMATS.values() if format.writes(compressing, indexed))
    return f"{', '.join(others)} or {last}"
