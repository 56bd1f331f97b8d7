"""The table of image formats: how each is recognized, which module codes it, and what it can hold."""

import os
import re
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from colorquant.errors import ColorquantError, UsageError
from colorquant.paths import extension

HEAD_BYTES = 512


class Format(NamedTuple):
    name: str
    label: str  # as people write it
    extensions: tuple[str, ...]  # the usual one first
    signature: bytes  # a pattern for the first HEAD_BYTES
    reader: str = "pillow"  # a module here with `read`
    writer: str | None = None  # one with `encode_indexed`, `marker_payloads` and, for true color, `encode_pixels`
    repacker: str | None = None  # one with `repack`, which codes a file's own samples again
    weak_signature: bool = False  # other data often passes for it
    vector: bool = False  # has no pixels, so it is only ever kept
    maybe_lossy: bool = True
    reduces: bool = True  # whether its writer serves for reducing
    compresses: bool = True  # and for compressing
    # What a file that we write can hold:
    max_side: int = 2**31 - 1
    true_color: bool = True
    soft_alpha: bool = True
    table: bool = False  # a palette, in the order given
    profile: bool = True
    exif: bool = True
    free_text: bool = True  # besides the credits
    lzw: bool = False  # its indices are coded by LZW, as opposed to LZ77

    def module(self, name: str | None) -> ModuleType:
        """Its reader or its writer. They are loaded late, so that a run pays only for the formats that it meets."""
        return import_module(f"colorquant.codecs.{name}")

    def writes(self, compressing: bool) -> bool:
        return self.writer is not None and (self.compresses if compressing else self.reduces)

    def check_size(self, shape: tuple[int, ...]) -> None:
        if max(shape) > self.max_side:
            raise ColorquantError(f"{self.label} holds at most {self.max_side:,} pixels a side; use PNG")


PNG = Format(
    *("png", "PNG", (".png", ".apng"), rb"\x89PNG\r\n\x1a\n", "png.reader", "png.writer", "png.repack"),
    maybe_lossy=False,
    table=True,
)
GIF = Format(
    *("gif", "GIF", (".gif",), rb"GIF8[79]a", "gif.reader", "gif.writer"),
    maybe_lossy=False,
    max_side=65535,
    true_color=False,
    soft_alpha=False,
    table=True,
    profile=False,
    exif=False,
    lzw=True,
)
WEBP = Format(
    "webp", "WebP", (".webp",), rb"RIFF....WEBP", "webp.reader", "webp.writer", max_side=16383, free_text=False
)
JPEG = Format("jpeg", "JPEG", (".jpg", ".jpeg", ".jpe", ".jfif", ".mpo"), rb"\xff\xd8\xff", "jpeg.reader")
RAW = Format(
    "raw",
    "camera RAW",
    (".dng", ".nef", ".nrw", ".cr2", ".cr3", ".arw", ".orf", ".rw2", ".raf", ".pef", ".srw"),
    rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|....ftypcrx ",
)
TIFF = Format("tiff", "TIFF", (".tif", ".tiff"), rb"II[*+]\0|MM\0[*+]")
AVIF = Format("avif", "AVIF", (".avif",), rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,6}avi[fs])")
HEIF = Format("heif", "HEIC", (".heic", ".heif"), rb"....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1)")
SVG = Format(
    *("svg", "SVG", (".svg",), rb"(?:\xef\xbb\xbf)?(?>\s|<\?.*?\?>|<!--.*?-->)*<(?:svg[\s>:]|!DOCTYPE svg)"),
    weak_signature=True,
    vector=True,
)

# In the order in which their signatures are tried.
FORMATS = {
    format.name: format
    for format in (
        *(PNG, JPEG, GIF, WEBP, RAW, TIFF, AVIF, HEIF, SVG),
        Format(
            "bmp",
            "BMP",
            (".bmp",),
            rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
            writer="bmp",
            compresses=False,
            table=True,
            profile=False,
            exif=False,
            free_text=False,
        ),
        Format("ico", "ICO", (".ico",), rb"\0\0\x01\0[^\0]\0"),
        Format("ppm", "PNM", (".ppm", ".pgm", ".pbm"), rb"P[1-6]\s+[#\d]", weak_signature=True),
        Format("jpeg2000", "JPEG 2000", (".jp2",), rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  "),
        Format("qoi", "QOI", (".qoi",), rb"qoif"),
        Format("psd", "PSD", (".psd",), rb"8BPS"),
        Format(
            *("tga", "TGA", (".tga",), rb".[\0\x01][\x01-\x03\x09-\x0b].{13}[\x01\x08\x0f\x10\x18\x20]"),
            weak_signature=True,
        ),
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


def default_output(own: Format | None, animated: bool, compressing: bool) -> Format:
    """What a file becomes if nothing is asked for: compressing and animations keep a format that can be written."""
    return own if own and own.writes(compressing) and (compressing or animated) else PNG


def output_named(path: str, compressing: bool) -> Format:
    format = format_named(path)
    if format is None:
        raise UsageError(f"cannot write {path}: name a {_choices(compressing)} file")
    check_output(format, compressing)
    return format


def check_output(format: Format, compressing: bool) -> None:
    if format.writes(compressing):
        return
    reason = f"cannot write {format.label}" + (" when compressing" if format.writer and compressing else "")
    if format == JPEG and not compressing:
        reason = "JPEG has no palette, and its loss would bring back thousands of colors"
    raise UsageError(f"{reason}; use {_choices(compressing)}")


def _choices(compressing: bool) -> str:
    *others, last = (format.extensions[0] for format in FORMATS.values() if format.writes(compressing))
    return f"{', '.join(others)} or {last}"
