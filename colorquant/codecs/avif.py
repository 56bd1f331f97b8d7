"""Read AVIF and write its stills, through Pillow's libavif. The marker is a `free` box at the end."""

import io
from collections.abc import Iterator

import deflate

from colorquant.arrays import PackedRGBA, is_opaque
from colorquant.codecs import isobmff, pillow
from colorquant.codecs.formats import AVIF, Format
from colorquant.codecs.frames import EncodeSettings
from colorquant.codecs.lossy import LossyCoder
from colorquant.codecs.marker import marker_for
from colorquant.codecs.source import DecodeSettings, Source, SourceInfo
from colorquant.errors import ColorquantError

_WORST = 104  # the setting for a quality of 0
_THREADS = 2  # any number but 1 gives the same bytes
_HIGH_DEPTH = 0x40
_ALPHA = b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha"


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    source = pillow.read(data, format, settings)
    info = source.info
    info.lossy = True

    def properties(kind: bytes) -> list[bytes]:
        return [data[start:end] for _, start, end in isobmff.find(data, b"meta", b"iprp", b"ipco", kind)]

    info.deep = any(int.from_bytes(coding[2:3]) & _HIGH_DEPTH for coding in properties(b"av1C"))
    has_gain_map = any(item.kind == b"tmap" for item in isobmff.items(data))
    if has_gain_map or any(_ALPHA not in purpose for purpose in properties(b"auxC")):
        info.leave_out("a gain map or a depth map")
    return source


def marker_payloads(data: bytes) -> Iterator[bytes]:
    return (data[start:end] for _, start, end in isobmff.find(data, b"free"))


def coded_checksum(data: bytes) -> int:
    checksum = 0
    for extent in (extent for item in isobmff.items(data) if item.kind == b"av01" for extent in item.extents):
        checksum = deflate.crc32(data[extent], checksum)
    return checksum


def lossy_coders(info: SourceInfo) -> list[LossyCoder]:
    return [LossyCoder(_encode, _WORST - 100, 27, _WORST, power=1, whole_settings=True)]


def _encode(pixels: PackedRGBA, setting: float, settings: EncodeSettings) -> bytes:
    from PIL import features

    if not features.check_module("avif"):
        raise ColorquantError("this build of Pillow cannot write AVIF")
    AVIF.check_size(pixels.shape)
    file, metadata, image = io.BytesIO(), settings.metadata.for_format(AVIF.name), pillow.image_of(pixels)
    (image.convert("L") if settings.gray else image).save(
        file,
        "AVIF",
        quality=round(_WORST - setting),
        subsampling="4:0:0" if settings.gray else "4:4:4",
        speed=settings.effort.avif_speed,
        max_threads=_THREADS,
        advanced=None if is_opaque(pixels) else {"alpha:lossless": "1"},
        icc_profile=metadata.profile,
        exif=metadata.as_exif(),
        xmp=metadata.xmp,
    )
    coded = file.getvalue()
    return coded + isobmff.box(b"free", marker_for(coded_checksum(coded), settings))
