"""Decode the formats that Pillow reads, and take in Pillow's own images."""

import io
import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from numbers import Real

import numpy as np
from PIL import Image

from colorquant.arrays import Array, PackedRGBA
from colorquant.codecs.formats import AVIF, HEIF, JPEG, RAW, TIFF, Format, sniff
from colorquant.codecs.frames import Timing
from colorquant.codecs.metadata import CREDITS, Metadata, bare_exif, serialized
from colorquant.codecs.rgba import Assembler, checked_samples, upright
from colorquant.codecs.source import Clip, DecodeSettings, Draft, Picture, Source, SourceInfo
from colorquant.color import profiles
from colorquant.errors import ColorquantError

_RAW_REFUSAL = "camera RAW files are not supported; export it as JPEG, PNG or TIFF first"

_PLUGINS = {"webp": "WebP", "jpeg2000": "Jpeg2K"}
_ANIMATED_FORMATS = ("GIF", "PNG", "WEBP", "AVIF")
_PHOTOMETRIC, _PLANAR = 262, 284
_SUBFILE_TYPE, _BITS_PER_SAMPLE, _RESOLUTION_UNIT, _SUB_IFDS, _DNG_VERSION = 254, 258, 296, 330, 50706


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
        if "unknown pixel mode" in str(error):
            raise ColorquantError(
                f"this {name}'s kind of samples is not supported; export it as RGB or gray"
            ) from error
        raise ColorquantError(f"the {name} is truncated or corrupt: {' '.join(str(error).split())}") from error


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    if format == RAW:
        raise ColorquantError(_RAW_REFUSAL)
    with decoding(format):
        if format == TIFF:
            _refuse_raw(data)
        if format == HEIF:
            image, pages = _open_heif(data, settings)
        else:
            image = _open(data, format)
            pages = getattr(image, "n_frames", 1) if format == TIFF else 1
        settings.admit(*image.size)
        tags = getattr(image, "tag_v2", {})
        if (
            tags.get(_PLANAR) == 2
            and tags.get(_BITS_PER_SAMPLE, ())[1:2] == (16,)
            and image.info["compression"] == "raw"
        ):
            raise ColorquantError("uncompressed 16-bit TIFF in separate planes is not supported; export it interleaved")
        area = image.width * image.height
        if settings.draft and format == JPEG:
            image = _drafted(image, settings.draft)
        if format in (AVIF, HEIF) and not image.info.get("icc_profile") and (box := data.find(b"colrnclx")) > 0:
            image.info["icc_profile"] = profiles.from_code_points(*struct.unpack_from(">HH", data, box + 8))
    info = SourceInfo(format, pages=pages, reduction=area / (image.width * image.height))
    if pages > 1:
        info.warnings.append(f"only the first of its {pages} images was read")
    return adopt(image, settings, info)


def _open(data: bytes, format: Format) -> Image.Image:
    """Through the one plugin. `Image.open` would load others first, and apply Pillow's own limit on pixels."""
    import_module(f"PIL.{_PLUGINS.get(format.name, format.name.title())}ImagePlugin")
    return Image.OPEN[format.name.upper()][0](io.BytesIO(data), "")


def check_whole(data: bytes) -> None:
    """Raise if a JPEG is truncated or corrupt, for the least work."""
    if sniff(data) != JPEG:
        return
    with decoding(JPEG):
        image = _open(data, JPEG)
        image.draft(None, (1, 1))
        image.load()


def _drafted(image: Image.Image, draft: Draft) -> Image.Image:
    def size_over(pixels: int) -> tuple[int, int]:
        step = max(1, math.isqrt(image.width * image.height // pixels))
        return max(1, image.width // step), max(1, image.height // step)

    image.draft(None, size_over(draft.decoded_pixels))
    size = size_over(draft.kept_pixels)
    return image if size == image.size else image.resize(size, Image.Resampling.NEAREST)


def _refuse_raw(data: bytes) -> None:
    tags = Image.Exif()
    tags.load(data)
    if _DNG_VERSION in tags or (tags.get(_SUBFILE_TYPE) == 1 and _SUB_IFDS in tags):
        raise ColorquantError(_RAW_REFUSAL)


def _open_heif(data: bytes, settings: DecodeSettings) -> tuple[Image.Image, int]:
    try:
        import pillow_heif
    except ImportError:
        raise ColorquantError("reading HEIC needs the extra colorquant[heif]: pip install pillow-heif") from None
    file = pillow_heif.open_heif(io.BytesIO(data))
    settings.admit(*file.size)
    return file.to_pillow(), len(file)


def adopt(image: Image.Image, settings: DecodeSettings, info: SourceInfo) -> Source:
    with decoding(info.format):
        count = getattr(image, "n_frames", 1) if image.format in _ANIMATED_FORMATS else 1
        settings.admit(*image.size, count)
        image.load()
        info.metadata = _metadata(image)
        info.deep = image.mode.startswith(("I", "F"))
        mode = image.mode if image.mode == "CMYK" else Image.getmodebase(image.mode).replace("P", "RGB")
        assemble = Assembler(info, settings, _profile(image), mode)
        if count == 1:
            return upright(Picture(_pixels(image, assemble), info))
        durations = tuple(float(frame.info.get("duration", 0)) for frame in _seek_all(image, count))

    def frames() -> Iterator[PackedRGBA]:
        with decoding(info.format):
            yield from (_pixels(frame, assemble) for frame in _seek_all(image, count))

    loop = image.info.get("loop", 0 if image.format == "AVIF" else 1)
    repeats_only = image.format == "GIF" and image.info.get("loop", 0) > 0
    return upright(Clip(image.size[::-1], frames, Timing(durations, loop + repeats_only), info))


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


def _metadata(image: Image.Image) -> Metadata:
    info = image.info
    exif = bare_exif(info.get("exif") or b"")
    if not exif and image.format == "TIFF" and (tags := image.getexif()):
        exif = serialized(tags)
    # For a JPEG that states none, Pillow makes one up.
    density = info.get("dpi", ()) if image.format not in ("JPEG", "MPO") or info.get("jfif_unit") in (1, 2) else ()
    if not density and exif and image.getexif().get(_RESOLUTION_UNIT, 2) == 2:
        density = [image.getexif().get(tag, 0) for tag in (282, 283)]
    dpi = tuple(float(dots) for dots in density if isinstance(dots, Real))
    xmp = info.get("xmp") or b""
    return Metadata(
        (dpi[0], dpi[1]) if len(dpi) == 2 and all(1 < dots < 1e6 for dots in dpi) else None,
        tuple((keyword, info[keyword]) for keyword in CREDITS if isinstance(info.get(keyword), str)),
        exif,
        xmp if isinstance(xmp, bytes) else b"",
    )


def _pixels(image: Image.Image, assemble: Assembler) -> PackedRGBA:
    keeps_inks = image.mode == "CMYK" and assemble.conversion is not None

    def samples_of(rows: slice) -> Array:
        band = image.crop((0, rows.start, image.width, rows.stop))
        if band.mode.startswith(("I", "F")):
            return _deep_samples(np.asarray(band)[..., None], image)
        gray = Image.getmodebase(band.mode) == "L"
        mode = "CMYK" if keeps_inks else ("L" if gray else "RGB") + "A" * band.has_transparency_data
        return np.asarray(band if band.mode == mode else band.convert(mode)).reshape(band.height, band.width, -1)

    return assemble(image.height, image.width, samples_of)


def _deep_samples(values: Array, image: Image.Image) -> Array:
    """Scale gray of more than 8 bits, which Pillow's `convert` would clip to white."""
    if image.mode == "F":
        return checked_samples(values)
    if values.min() < 0 or values.max() > 65535:
        raise ColorquantError("signed and 32-bit integer images are not supported")
    top = 4095 if getattr(image, "tag_v2", {}).get(_BITS_PER_SAMPLE) == (12,) else 65535
    gray = (values.astype(np.uint32) * 65535 // top).astype(np.uint16)
    if getattr(image, "tag_v2", {}).get(_PHOTOMETRIC) == 0:  # white is zero, which Pillow undoes only for 8 bits
        gray = ~gray
    if "transparency" in image.info:
        return np.dstack([gray, (values != image.info["transparency"]) * np.uint16(65535)])
    return gray
