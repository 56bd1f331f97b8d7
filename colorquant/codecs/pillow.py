"""Decode the formats that Pillow reads, and take in Pillow's own images."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from numbers import Real

import numpy as np
from PIL import Image
from PIL.ExifTags import IFD

from colorquant.arrays import Array, PackedRGBA, is_opaque
from colorquant.codecs.formats import Format
from colorquant.codecs.frames import Timing
from colorquant.codecs.metadata import CREDITS, Metadata
from colorquant.codecs.metadata.exif import PREFIX
from colorquant.codecs.rgba import Assembler, checked_samples, upright
from colorquant.codecs.source import Clip, DecodeSettings, Picture, Source, SourceInfo
from colorquant.color import profiles
from colorquant.errors import ColorquantError, Unsupported

_PLUGINS = {"webp": "WebP", "jpeg2000": "Jpeg2K"}
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
# How Pillow's plugins and their libraries turn down a valid file.
_UNSUPPORTED = re.compile(
    "unknown pixel mode|unsupported|cannot handle|buffer overrun|not (implemented|installed|available)|reformat failed"
)
_BITS_PER_SAMPLE, _PHOTOMETRIC = 258, 262
# Color descriptions, and the tags with which a TIFF lays out its own pixels and attachments, such as layers.
_NOT_EXIF = {*range(254, 267), 273, *range(277, 282), 284, 301, *range(317, 348), *range(529, 533)}
_NOT_EXIF |= {700, 33723, 34377, 34675, 37724}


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
        not_in_its_tables = isinstance(error.__cause__, KeyError)
        if not_in_its_tables or _UNSUPPORTED.search(str(error).lower()):
            raise unsupported(name) from error
        raise ColorquantError(f"the {name} is truncated or corrupt: {' '.join(str(error).split())}") from error


def unsupported(name: str) -> Unsupported:
    return Unsupported(f"the way this {name} stores its pixels is not supported; export it as 8-bit RGB or gray")


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    image = opened(data, format, settings)
    return adopt(image, settings, SourceInfo(format, metadata_of(image)))


def opened(data: bytes, format: Format, settings: DecodeSettings | None = None) -> Image.Image:
    """Through the one plugin. `Image.open` would load others first, and apply Pillow's own limit on pixels."""
    if format.name == "psd" and (data[22:24] in (b"\0\x10", b"\0\x20") or data[4:6] == b"\0\2"):
        raise unsupported(format.label)  # of more than 8 bits, or the large variant
    import_module(f"PIL.{_PLUGINS.get(format.name, format.name.title())}ImagePlugin")
    with decoding(format):
        image = Image.OPEN[format.name.upper()][0](io.BytesIO(data), "")
    if settings:
        settings.admit(*image.size)
    return image


def adopt(image: Image.Image, settings: DecodeSettings, info: SourceInfo) -> Source:
    if info.pages > 1:
        info.warnings.append(f"only the first of its {info.pages} images was read")
    with decoding(info.format):
        count = getattr(image, "n_frames", 1) if image.format in _ANIMATED_FORMATS else 1
        settings.admit(*image.size, count)
        image.load()
        if image.format == "TIFF":  # which Pillow turns as it loads it
            info.metadata = info.metadata.upright(image.size[::-1])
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


def image_of(pixels: PackedRGBA, mode: str = "") -> Image.Image:
    """Without a copy, and by default without alpha if it is opaque."""
    mode = mode or ("RGBX" if is_opaque(pixels) else "RGBA")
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
    gamma, primaries = image.info.get("gamma"), image.info.get("chromaticity")
    return None if "srgb" in image.info else profiles.from_numbers(gamma, primaries)


def metadata_of(image: Image.Image) -> Metadata:
    """For a file whose container we do not split, and for an image in memory."""
    info = image.info
    exif, xmp = (block if isinstance(block := info.get(name), bytes) else b"" for name in ("exif", "xmp"))
    if not exif and image.format == "TIFF":
        with suppress(ColorquantError), decoding(None):  # damaged tags are no reason to refuse a good picture
            tags = Image.Exif()
            for tag, value in image.getexif().items():
                if tag not in _NOT_EXIF:  # as text, Pillow would write "?" for what is not ASCII
                    tags[tag] = value.encode("latin-1", "replace") if isinstance(value, str) else value
            tags.update({tag: image.getexif().get_ifd(tag) for tag in (IFD.Exif, IFD.GPSInfo) if tag in tags})
            exif = tags.tobytes() if len(tags) else b""
    # For a JPEG that states none, Pillow makes one up.
    density = info.get("dpi", ()) if image.format not in ("JPEG", "MPO") or info.get("jfif_unit") in (1, 2) else ()
    dpi = tuple(float(dots) for dots in density if isinstance(dots, Real))
    text = tuple((keyword, info[keyword]) for keyword in CREDITS if isinstance(info.get(keyword), str))
    metadata = Metadata.of(None, (), dpi=len(dpi) == 2 and dpi, text=text, exif=exif.removeprefix(PREFIX), xmp=xmp)
    return metadata._replace(orientation=1) if image.format == "WEBP" else metadata  # browsers do not turn a WebP


def _pixels(image: Image.Image, assemble: Assembler, still: bool = False) -> PackedRGBA:
    keeps_inks = image.mode == "CMYK" and assemble.conversion is not None

    def samples_of(rows: slice) -> Array:
        band = image.crop((0, rows.start, image.width, rows.stop))
        if band.mode.startswith(("I", "F")):
            return _deep_samples(np.asarray(band)[..., None], image)
        gray = Image.getmodebase(band.mode) == "L"
        mode = "CMYK" if keeps_inks else ("L" if gray else "RGB") + "A" * band.has_transparency_data
        return np.asarray(band if band.mode == mode else band.convert(mode)).reshape(band.height, band.width, -1)

    return (assemble.still if still else assemble)(image.height, image.width, samples_of)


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
