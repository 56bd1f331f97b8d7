"""Read AVIF and write its stills, through Pillow's libavif. Pillow passes on no crop, code points or loop count."""

import io
import struct
import zlib
from functools import partial

from colorquant.arrays import PackedRGBA, is_opaque
from colorquant.codecs import pillow
from colorquant.codecs.formats import AVIF, Format
from colorquant.codecs.frames import EncodeSettings
from colorquant.codecs.heif import av1, boxes
from colorquant.codecs.heif.boxes import Fields, Item, whole
from colorquant.codecs.lossy import LossyCoder
from colorquant.codecs.metadata import MARKER, SIGNATURE, Metadata, Part
from colorquant.codecs.metadata.exif import EMPTY
from colorquant.codecs.source import DecodeSettings, Source, SourceInfo
from colorquant.color import profiles
from colorquant.errors import ColorquantError, Unsupported

_WORST = 104  # the setting for a quality of 0
_THREADS = 2  # any number but 1 gives the same bytes
# Against speed 6, these take a sixth and a half of the time, for up to 35% and 20% more bytes.
_DRAFT_SPEED, _LARGE_SPEED, _LARGE_PIXELS = 9, 8, 2_200_000
# Options of libaom. At speed 6 they save a third of the time and some 2% of a photo's bytes at equal score.
_SLOW_SPEED_OPTIONS = {"color:disable-trellis-quant": "1", "color:min-partition-size": "8"}
_HIGH_DEPTH = 0x40
_ALPHA = b"urn:mpeg:mpegB:cicp:systems:auxiliary:alpha"
_C2PA = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    items = boxes.main_items(data)
    numbers = (int.from_bytes(found.body[4:]) for found in whole(data).find(b"meta", b"pitm"))
    primary = next((items[number] for number in numbers if number in items), None)
    stated = primary.properties if primary else []
    if unknown := [found.kind for found, essential in stated if essential and found.kind not in boxes.PLAIN_PROPERTIES]:
        raise Unsupported(f"its property {unknown[0].decode('latin-1')!a} is not supported; export it as PNG")
    image = pillow.opened(data, format, settings)
    if not image.info.get("icc_profile"):
        image.info["icc_profile"] = profiles.from_code_points(*_code_points(data, items, stated))
    image.info["loop"] = _plays(data)
    info = SourceInfo(format, _metadata(data, items, pillow.metadata_of(image)), lossy=True)
    codings = whole(data).find(b"meta", b"iprp", b"ipco", b"av1C")
    info.deep = any(int.from_bytes(coding.body[2:3]) & _HIGH_DEPTH for coding in codings)
    if _picture_count(data, items) > 1:
        info.leave_out("a gain map, a depth map or a further picture")
    for aperture in (found.body for found, _ in stated if found.kind == b"clap"):
        if (size := _cropped_size(aperture, image.size)) != image.size:
            if getattr(image, "n_frames", 1) > 1:
                raise Unsupported("a cropped AVIF animation is not supported")
            with pillow.decoding(format):
                image, info.metadata = image.crop((0, 0, *size)), info.metadata.resized(size[::-1])
            info.leave_out("an area that its crop hides")
    return pillow.adopt(image, settings, info)


def _code_points(data: bytes, items: dict[int, Item], stated: list[tuple[boxes.Box, bool]]) -> tuple[int, int]:
    """From the picture's own box, or else its track's, or else its bitstream."""
    entries = whole(data).find(b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd")[:1]
    in_track = [found for table in entries for entry in table.children(8) for found in entry.children(78)]
    for found in [*(found for found, _ in stated), *in_track]:
        if found.kind == b"colr" and (body := found.body).startswith(b"nclx"):
            return int.from_bytes(body[4:6]), int.from_bytes(body[6:8])
    streams = [item for item in items.values() if item.kind == b"av01" and not _is_alpha(item)]
    if not streams:
        raise Unsupported("an AVIF animation that does not state its colors is not supported")
    return av1.code_points(streams[0].content)


def _is_alpha(item: Item) -> bool:
    return any(found.kind == b"auxC" and _ALPHA in found.body for found, _ in item.properties)


def _picture_count(data: bytes, items: dict[int, Item]) -> int:
    """Tiles and alpha do not count."""
    tiles: set[int] = set()
    for references in whole(data).find(b"meta", b"iref"):
        bits = 32 if any(references.body[:1]) else 16
        for take in (Fields(found.body) for found in references.find(b"dimg")):
            source, targets = items.get(take(bits)), [take(bits) for _ in range(take(16))]
            tiles.update(targets if source and source.kind == b"grid" else ())
    others = (item for number, item in items.items() if number not in tiles and not _is_alpha(item))
    return sum(item.kind in boxes.PICTURE_ITEMS for item in others)


def _cropped_size(aperture: bytes, size: tuple[int, int]) -> tuple[int, int]:
    """Browsers agree only on a crop that keeps the top left corner."""
    numbers = struct.unpack(">8i", aperture[:32].ljust(32, b"\0"))
    width, height, *offsets = (top / (bottom or 1) for top, bottom in zip(numbers[::2], numbers[1::2], strict=True))
    sides = zip((width, height), size, offsets, strict=True)
    if not all(0 < kept <= full and kept == int(kept) and offset == (kept - full) / 2 for kept, full, offset in sides):
        raise Unsupported("its crop leaves out the top or the left, which browsers show differently; export it as PNG")
    return int(width), int(height)


def _plays(data: bytes) -> int:
    """A track's duration over that of its edit, if the edit repeats. 0 is forever, as it is without an edit."""
    for track in whole(data).find(b"moov", b"trak")[:1]:
        for header, edits in zip(track.find(b"tkhd"), track.find(b"edts", b"elst"), strict=False):
            take, edit = Fields(header.body), Fields(edits.body)
            bits, edit_bits = 64 if take(32) >> 24 else 32, 64 if edit(8) else 32
            repeats, _, once = edit(24) & 1, edit(32), edit(edit_bits)
            take(2 * bits + 64)  # two dates and a number
            plays = -(-(duration := take(bits)) // max(once, 1))
            return 1 if not repeats else 0 if duration == (1 << bits) - 1 or plays >= 1 << 31 else plays
    return 0


def _metadata(data: bytes, items: dict[int, Item], seen: Metadata) -> Metadata:
    """`seen` is what Pillow read, whose EXIF may have been written anew."""
    parts, end = [], 0
    for found in (found for found in whole(data).children() if found.end <= len(data)):
        stored, end = data[found.at : found.end], found.end
        is_padding = found.kind == b"free" and (MARKER.fullmatch(stored[8:]) or not any(stored[8:]))
        if found.kind not in (b"ftyp", b"meta", b"mdat", b"moov") and not is_padding:
            parts.append(Part("other", stored, uncopyable=SIGNATURE if stored[4:24] == b"uuid" + _C2PA else ""))
    parts += [Part("trailer", data[end:])] if end < len(data) else []
    exifs = [item.content for item in items.values() if item.kind == b"Exif"]
    others = [item for item in items.values() if item.kind not in (*boxes.PICTURE_ITEMS, b"free")]
    properties = {found.kind for item in items.values() for found, _ in item.properties}
    in_meta = {child.kind for meta in whole(data).find(b"meta") for child in meta.children()}
    unknown = ((properties - boxes.PLAIN_PROPERTIES) | (in_meta - boxes.PLAIN_META)) - {b"free"}
    if unknown or len(others) > bool(exifs) + bool(seen.xmp):
        parts.append(Part("other", b"", uncopyable="items or properties that have no place in a new AVIF"))
    exif = exifs[0][4 + int.from_bytes(exifs[0][:4]) :] if exifs else b""
    return Metadata.of(AVIF, parts, exif=exif, xmp=seen.xmp, orientation=seen.orientation)


def marker_of(data: bytes) -> bytes:
    return next(filter(MARKER.fullmatch, (found.body for found in whole(data).find(b"free"))), b"")


def checksum(data: bytes) -> int:
    return zlib.crc32(b"".join(item.content for item in boxes.main_items(data).values() if item.kind == b"av01"))


def lossy_coders(info: SourceInfo) -> list[LossyCoder]:
    coder = LossyCoder(partial(_encode, 0), _WORST - 100, 26, _WORST, power=1, whole_settings=True, steady=True)
    return [coder._replace(draft=partial(_encode, _DRAFT_SPEED), draft_factor=0.985)]


def _encode(speed: int, pixels: PackedRGBA, setting: float, settings: EncodeSettings) -> bytes:
    """At no less than `speed`."""
    from PIL import features

    if not features.check_module("avif"):
        raise ColorquantError("this build of Pillow cannot write AVIF")
    AVIF.check_size(pixels.shape)
    file, metadata, effort = io.BytesIO(), settings.metadata.for_format(AVIF), settings.effort
    # With alpha, which libavif drops if it is opaque. Without, it takes a conversion that leaves a green cast.
    image, exif = pillow.image_of(pixels, "RGBA"), metadata.as_exif()
    speed = max(speed, effort.avif_speed, _LARGE_SPEED if effort.by_size and pixels.size > _LARGE_PIXELS else 0)
    advanced = {} if is_opaque(pixels) else {"alpha:lossless": "1"}
    advanced |= _SLOW_SPEED_OPTIONS if speed < _LARGE_SPEED else {}
    (image.convert("L") if settings.gray else image).save(
        file,
        "AVIF",
        quality=round(_WORST - setting),
        subsampling="4:0:0" if settings.gray else "4:4:4",
        speed=speed,
        max_threads=_THREADS,
        advanced=advanced,
        icc_profile=metadata.profile,
        exif=exif and EMPTY.ljust(len(exif), b"\0"),  # only to make room, since Pillow would write it anew
        xmp=metadata.xmp,
    )
    coded = file.getvalue()
    for start in [item.extents[0].start + 4 for item in boxes.main_items(coded).values() if item.kind == b"Exif"]:
        coded = coded[:start] + exif + coded[start + len(exif) :]
    marker = boxes.box(b"free", settings.marked(checksum(coded)).marker)
    return b"".join([coded, marker, *metadata.stored("other", "trailer")])
