"""Decode the formats that Pillow reads, and take in Pillow's own images."""

import io
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from numbers import Real
from typing import Any

import numpy as np
from PIL import Image

from colorquant import threads
from colorquant.arrays import OPAQUE, Array, PackedRGBA, is_opaque
from colorquant.codecs import tags
from colorquant.codecs.formats import AVIF, HEIF, RAW, TIFF, WEBP, Format
from colorquant.codecs.frames import Timing
from colorquant.codecs.metadata import Metadata
from colorquant.codecs.rgba import Assembler, checked_samples, upright
from colorquant.codecs.source import Clip, DecodeSettings, Picture, Source, SourceInfo
from colorquant.color import profiles
from colorquant.errors import ColorquantError, Unsupported

_RAW_REFUSAL = "camera RAW files are not supported; export it as JPEG, PNG or TIFF first"

_PLUGINS = {"webp": "WebP", "jpeg2000": "Jpeg2K"}
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
# How Pillow's plugins turn down a valid file.
_UNSUPPORTED = ("unknown pixel mode", "unsupported", "cannot handle", "buffer overrun")
_PHOTOMETRIC, _PLANAR = 262, 284
_SUBFILE_TYPE, _BITS_PER_SAMPLE, _SUB_IFDS, _DNG_VERSION = 254, 258, 330, 50706


@contextmanager
def decoding(format: Format | None) -> Iterator[None]:
    """Pillow's plugins raise nearly any exception on a damaged file."""
    name = format.label if format else "image"
    try:
        yield
    except (ColorquantError, MemoryError):
        raise
    except Image.DecompressionBombError as error:
        raise ColorquantError(f"{error} Pillow's limit is PIL.Image.MAX_IMAGE_PIXELS") from error
    except Exception as error:
        if any(words in str(error).lower() for words in _UNSUPPORTED):
            raise _unsupported(name) from error
        raise ColorquantError(f"the {name} is truncated or corrupt: {' '.join(str(error).split())}") from error


def _unsupported(name: str) -> Unsupported:
    return Unsupported(f"the way this {name} stores its pixels is not supported; export it as 8-bit RGB or gray")


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    if format == RAW:
        raise Unsupported(_RAW_REFUSAL)
    if _is_misread(data, format):
        raise _unsupported(format.label)
    info = SourceInfo(format)
    with decoding(format):
        if format == HEIF:
            image, info.pages = _open_heif(data, settings)
        elif format == TIFF:
            _refuse_raw(data)
            image = opened(data, format, settings)
            info.pages = _seek_first_page(image)
            _refuse_planes(image)
        else:
            image = opened(data, format, settings)
        if format in (AVIF, HEIF) and not image.info.get("icc_profile") and (box := data.find(b"colrnclx")) > 0:
            image.info["icc_profile"] = profiles.from_code_points(*struct.unpack_from(">HH", data, box + 8))
    if info.pages > 1:
        info.warnings.append(f"only the first of its {info.pages} images was read")
    return adopt(image, settings, info)


def opened(data: bytes, format: Format, settings: DecodeSettings) -> Image.Image:
    """Through the one plugin. `Image.open` would load others first, and apply Pillow's own limit on pixels."""
    import_module(f"PIL.{_PLUGINS.get(format.name, format.name.title())}ImagePlugin")
    with decoding(format):
        image = Image.OPEN[format.name.upper()][0](io.BytesIO(data), "")
    settings.admit(*image.size)
    return image


def _is_misread(data: bytes, format: Format) -> bool:
    """Pillow drops the alpha of a 16-bit BMP, and takes a PSD of more than 8 bits for a damaged one."""
    if format.name == "bmp":
        has_masks = int.from_bytes(data[14:18], "little") >= 56 and data[30:31] == b"\3"
        return has_masks and data[28:30] == b"\x10\0" and any(data[66:70])
    return format.name == "psd" and (data[22:24] in (b"\0\x10", b"\0\x20") or data[4:6] == b"\0\2")


def _seek_first_page(image: Any) -> int:
    """The number of pages. A thumbnail or a level of a pyramid is none."""
    pages = []
    for number in range(image.n_frames):
        image.seek(number)
        if not image.tag_v2.get(_SUBFILE_TYPE, 0) & 1:
            pages.append(number)
    image.seek(pages[0] if pages else 0)
    return max(1, len(pages))


def _refuse_planes(image: Any) -> None:
    deep_color = image.tag_v2.get(_BITS_PER_SAMPLE, ())[1:2] == (16,)
    if image.tag_v2.get(_PLANAR) == 2 and deep_color and image.info["compression"] == "raw":
        raise Unsupported("uncompressed 16-bit TIFF in separate planes is not supported; export it interleaved")


def _refuse_raw(data: bytes) -> None:
    first = Image.Exif()
    if b"*" in data[2:4]:  # no camera writes BigTIFF, which this cannot load
        first.load(data)
    if _DNG_VERSION in first or (first.get(_SUBFILE_TYPE) == 1 and _SUB_IFDS in first):
        raise Unsupported(_RAW_REFUSAL)


def _open_heif(data: bytes, settings: DecodeSettings) -> tuple[Image.Image, int]:
    try:
        import pillow_heif
    except ImportError:
        raise Unsupported("reading HEIC needs the extra colorquant[heif]: pip install pillow-heif") from None
    file = pillow_heif.open_heif(io.BytesIO(data))
    settings.admit(*file.size)
    return file.to_pillow(), len(file)


def adopt(image: Image.Image, settings: DecodeSettings, info: SourceInfo) -> Source:
    with decoding(info.format):
        count = getattr(image, "n_frames", 1) if image.format in _ANIMATED_FORMATS else 1
        settings.admit(*image.size, count)
        image.load()
        info.metadata = metadata_of(image, info)
        bits = getattr(image, "tag_v2", {}).get(_BITS_PER_SAMPLE, (8,))
        info.deep = image.mode.startswith(("I", "F")) or max(bits) > 8
        info.gray = image.mode.startswith(("L", "I", "F")) and image.mode != "LAB" and not image.has_transparency_data
        mode = image.mode if image.mode == "CMYK" else Image.getmodebase(image.mode).replace("P", "RGB")
        assemble = Assembler(info, settings, _profile(image), mode)
        if count == 1:
            if image.mode == "P":
                _note_palette(image, assemble, info)
            return upright(Picture(_pixels(image, assemble, still=True), info))
        durations = tuple(float(frame.info.get("duration", 0)) for frame in _seek_all(image, count))

    def frames() -> Iterator[PackedRGBA]:
        with decoding(info.format):
            yield from (_pixels(frame, assemble) for frame in _seek_all(image, count))

    loop = image.info.get("loop", 0 if image.format == "AVIF" else 1)
    repeats_only = image.format == "GIF" and image.info.get("loop", 0) > 0
    return upright(Clip(image.size[::-1], frames, Timing(durations, loop + repeats_only), info))


def image_of(pixels: PackedRGBA) -> Image.Image:
    """Without a copy, and without alpha if it is opaque."""
    mode = "RGBX" if is_opaque(pixels) else "RGBA"
    return Image.frombuffer(mode, pixels.shape[::-1], np.ascontiguousarray(pixels), "raw", mode, 0, 1)


def _note_palette(image: Image.Image, assemble: Assembler, info: SourceInfo) -> None:
    count, indices = len(image.getpalette() or ()) // 3, np.asarray(image)
    if indices.max() < count:
        swatches = image.crop((0, 0, count, 1))
        swatches.frombytes(bytes(range(count)))
        assemble.table(np.asarray(swatches.convert("RGBA"))[0])
        info.indices = indices


def _seek_all(image: Image.Image, count: int) -> Iterator[Image.Image]:
    start = image.tell()
    for number in range(count):
        image.seek(number)
        image.load()
        yield image
    image.seek(start)


def _profile(image: Image.Image) -> bytes | None:
    if profile := image.info.get("icc_profile"):
        return profile if isinstance(profile, bytes) else profiles.BROKEN
    return (
        None if "srgb" in image.info else profiles.from_numbers(image.info.get("gamma"), image.info.get("chromaticity"))
    )


def metadata_of(image: Image.Image, source: SourceInfo) -> Metadata:
    info = image.info
    exif = tags.bare_exif(info.get("exif") or b"")
    if not exif and image.format == "TIFF":
        exif = tags.rewritten(image.getexif())
    # For a JPEG that states none, Pillow makes one up.
    density = info.get("dpi", ()) if image.format not in ("JPEG", "MPO") or info.get("jfif_unit") in (1, 2) else ()
    if not density and exif:
        density = tags.density(exif)
    dpi = tuple(float(dots) for dots in density if isinstance(dots, Real))
    xmp = info.get("xmp") or b""
    return source.metadata._replace(
        dpi=(dpi[0], dpi[1]) if len(dpi) == 2 and all(1 < dots < 1e6 for dots in dpi) else None,
        text=tuple((keyword, info[keyword]) for keyword in tags.CREDITS if isinstance(info.get(keyword), str)),
        exif=exif,
        xmp=xmp if isinstance(xmp, bytes) else b"",
        orientation=1 if source.format == WEBP else tags.orientation(exif),  # browsers do not turn a WebP
    )


def _pixels(image: Image.Image, assemble: Assembler, still: bool = False) -> PackedRGBA:
    if image.mode == "RGB" and not image.has_transparency_data and assemble.conversion is None:
        return _plain_pixels(image)
    keeps_inks = image.mode == "CMYK" and assemble.conversion is not None

    def samples_of(rows: slice) -> Array:
        band = image.crop((0, rows.start, image.width, rows.stop))
        if band.mode.startswith(("I", "F")):
            return _deep_samples(np.asarray(band)[..., None], image)
        gray = Image.getmodebase(band.mode) == "L"
        mode = "CMYK" if keeps_inks else ("L" if gray else "RGB") + "A" * band.has_transparency_data
        return np.asarray(band if band.mode == mode else band.convert(mode)).reshape(band.height, band.width, -1)

    return (assemble.still if still else assemble)(image.height, image.width, samples_of)


def _plain_pixels(image: Image.Image) -> PackedRGBA:
    """Pillow holds RGB in four bytes already. Small bands stay in the cache on their way out."""
    pixels = np.empty(image.size[::-1], np.uint32)

    def fill(rows: slice) -> None:
        band = image.crop((0, rows.start, image.width, rows.stop)).tobytes("raw", "RGBX")
        np.bitwise_or(np.frombuffer(band, np.uint32).reshape(-1, image.width), OPAQUE, out=pixels[rows])

    threads.each(fill, threads.bands(pixels.shape, 1 << 16))
    return pixels


def _deep_samples(values: Array, image: Image.Image) -> Array:
    """Scale gray of more than 8 bits, which Pillow's `convert` would clip to white."""
    if image.mode == "F":
        return checked_samples(values)
    if values.min() < 0 or values.max() > 65535:
        raise Unsupported("signed and 32-bit integer images are not supported")
    top = 4095 if getattr(image, "tag_v2", {}).get(_BITS_PER_SAMPLE) == (12,) else 65535
    gray = (values.astype(np.uint32) * 65535 // top).astype(np.uint16)
    if getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == 0:  # white is zero, which Pillow undoes only for 8 bits
        gray = ~gray
    if "transparency" in image.info:
        return np.dstack([gray, (values != image.info["transparency"]) * np.uint16(65535)])
    return gray
