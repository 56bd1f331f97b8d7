"""Tell a file's format from its first bytes."""

import os
import re

HEAD_BYTES = 64

_SIGNATURES = {
    "png": rb"\x89PNG\r\n\x1a\n",
    "jpeg": rb"\xff\xd8\xff",
    "gif": rb"GIF8[79]a",
    "webp": rb"RIFF....WEBP",
    "raw": rb"II\*\0....CR|IIR[OS]|MMOR|IIU\0|FUJIFILMCCD|....ftypcrx ",
    "tiff": rb"II[*+]\0|MM\0[*+]",
    "avif": rb"....ftyp(?:avi[fs]|m[is]f1(?:....){1,6}avi[fs])",
    "heif": rb"....ftyp(?:hei[cxms]|hev[cxms]|m[is]f1)",
    "bmp": rb"BM.{12}[\x0c\x28\x34\x38\x40\x6c\x7c]\0\0\0",
    "ico": rb"\0\0\x01\0[^\0]\0",
    "ppm": rb"P[1-6]\s+[#\d]",
    "jpeg2000": rb"\xff\x4f\xff\x51|\0\0\0\x0cjP  ",
    "qoi": rb"qoif",
    "psd": rb"8BPS",
}
_ANY = re.compile(b"|".join(b"(?P<%s>%s)" % (name.encode(), rule) for name, rule in _SIGNATURES.items()), re.DOTALL)
_TGA = re.compile(rb".[\0\x01][\x01-\x03\x09-\x0b].{13}[\x01\x08\x0f\x10\x18\x20]", re.DOTALL)

_RAW_EXTENSIONS = {".dng", ".nef", ".nrw", ".cr2", ".cr3", ".arw", ".orf", ".rw2", ".raf", ".pef", ".srw"}
_IMAGE_EXTENSIONS = {
    *(".png", ".apng", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".gif", ".webp", ".tif", ".tiff"),
    *(".avif", ".heic", ".heif", ".bmp", ".ico", ".tga", ".ppm", ".pgm", ".pbm", ".jp2", ".qoi", ".psd"),
}


def extension(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def sniff(head: bytes, name: str = "") -> str | None:
    """The format, in lower case. The name only settles camera RAW, which can look like any TIFF."""
    if match := _ANY.match(head):
        return "raw" if match.lastgroup == "tiff" and extension(name) in _RAW_EXTENSIONS else match.lastgroup
    return "tga" if _TGA.match(head) else None


def is_image(head: bytes, name: str) -> bool:
    """Whether a file found in a folder is meant as an image, even a broken one."""
    if sniff(head) not in (None, "tga", "ppm"):  # other data often passes for these two
        return True
    return extension(name) in _IMAGE_EXTENSIONS and not os.path.basename(name).startswith(".")
