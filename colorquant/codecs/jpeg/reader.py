"""Decode JPEG with simplejpeg, which passes on what libjpeg says of damaged data. Pillow hides that."""

import math
import re
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from colorquant.arrays import Bytes, packed
from colorquant.codecs.formats import JPEG, Format
from colorquant.codecs.jpeg import container
from colorquant.codecs.jpeg.container import END, EOI, LOSSLESS, PROGRESSIVE, SCAN, START, Segment, segment
from colorquant.codecs.jpeg.pictures import further_pictures
from colorquant.codecs.jpeg.quant_tables import ZIGZAG
from colorquant.codecs.lossy import Blocks
from colorquant.codecs.rgba import Assembler, upright
from colorquant.codecs.source import DecodeSettings, Picture, Source, SourceInfo
from colorquant.color import profiles
from colorquant.errors import ColorquantError, Unsupported

_SEQUENTIAL, _PROGRESSIVE = (container.BASELINE, container.EXTENDED, 0xC9), (PROGRESSIVE, 0xCA)
_MODES = {1: "L", 3: "RGB", 4: "CMYK"}
_LEFT_OVER = re.compile(r"(\d+) extraneous bytes before marker 0x(..)")
_UNUSUAL = "this kind of JPEG, such as a 12-bit or hierarchical one, is not supported; export it as PNG"
_MOST_STRAY_BYTES = 16  # what a careless encoder leaves; a decoder that has lost its way leaves more


class Bitstream(NamedTuple):
    """A JPEG's coded picture, with the oddities of its headers mended."""

    data: bytes
    frame: Segment
    width: int
    height: int

    @classmethod
    def of(cls, file: bytes, settings: DecodeSettings) -> "Bitstream":
        segments = list(container.read_segments(file))
        frame = next((found for found in segments if found.code in container.FRAMES), None)
        scans = [found.body for found in segments if found.code == SCAN]
        ended = any(found.code == EOI for found in segments)
        if frame is None or not scans or not all(scans) or len(frame.body) != 6 + 3 * int.from_bytes(frame.body[5:6]):
            raise ColorquantError("the JPEG is truncated or corrupt: it has no whole header")
        if not ended and _lacks_scans(frame, scans):
            raise ColorquantError("the JPEG is truncated")
        width, height = int.from_bytes(frame.body[3:5]), int.from_bytes(frame.body[1:3])
        settings.admit(width, height or 1)  # a height of 0 is given after the first scan
        is_usual = frame.code in (*_SEQUENTIAL, *_PROGRESSIVE, LOSSLESS) and frame.body[0] == 8 and height
        if not is_usual or frame.body[5] not in _MODES or _is_fractional(frame.body[7::3]):
            raise Unsupported(_UNUSUAL) if ended else ColorquantError("the JPEG is truncated")
        pieces = [container.jfif(None).data] * any(found.body.startswith(container.JFIF) for found in segments)
        for stored in container.picture_of(file):
            if stored[1] == SCAN and frame.code in _SEQUENTIAL:  # some phones write zeros for the range of a scan
                end = 2 + int.from_bytes(stored[2:4])
                stored = segment(SCAN, stored[4 : end - 3] + b"\0\x3f\0") + stored[end:]
            elif stored[1] == container.APP14 and any(stored[15:16]):  # decoders take any transform for the usual one
                stored = stored[:15] + (b"\2" if frame.body[5] == 4 else b"\1") + stored[16:]
            pieces.append(stored)
        return cls(b"".join([START, *pieces, END]), frame, width, height)

    @property
    def mode(self) -> str:
        return _MODES[self.frame.body[5]]

    def samples(self, mode: str, scale: int = 1) -> tuple[Bytes, int]:
        """H×W×C at 1/`scale` of the size, and how many bytes of coded data went unused."""
        if self.frame.code == LOSSLESS or not find_spec("simplejpeg"):  # it has no wheel for some platforms
            return self._whole(partial(_by_pillow, mode)), 0
        size = {"min_width": -(-self.width // scale), "min_height": -(-self.height // scale)} if scale > 1 else {}
        decode, coded = partial(_by_simplejpeg, mode, size), self.data[: -len(END)]
        try:
            return decode(self.data), 0
        except ColorquantError as error:
            if "subsampling" in str(error):  # it takes only the usual kinds
                return self._whole(partial(_by_pillow, mode)), 0
            if not (left := _LEFT_OVER.search(str(error))):
                raise
            unused, unpadded = int(left[1]), coded.rstrip(b"\0")
            if len(coded) - len(unpadded) > _MOST_STRAY_BYTES:  # padding, unless they stand for lost data
                return decode(unpadded + b"\0" + END), 0
            if unused > _MOST_STRAY_BYTES and "d0" <= left[2] <= "d7":
                raise
        return self._whole(partial(decode, strict=False)), unused

    def _whole(self, decode: Callable[[bytes], Bytes]) -> Bytes:
        """For a decoder that hides faults. A whole picture is the same whatever follows its coded data."""
        samples = decode(self.data)
        if not np.array_equal(samples, decode(self.data[: -len(END)] + bytes(range(1, 255)) + END)):
            raise ColorquantError("the JPEG is truncated")
        return samples


def _by_simplejpeg(mode: str, size: dict[str, int], data: bytes, strict: bool = True) -> Bytes:
    from simplejpeg import decode_jpeg

    try:
        samples: Bytes = decode_jpeg(data, "GRAY" if mode == "L" else mode, strict=strict, **size)
    except ValueError as error:
        cause = str(error).removeprefix("Corrupt JPEG data: ")
        raise ColorquantError(f"the JPEG is truncated or corrupt: {cause}") from error
    return ~samples if mode == "CMYK" else samples


def _by_pillow(mode: str, data: bytes) -> Bytes:
    from colorquant.codecs import pillow

    with pillow.decoding(JPEG):
        return np.atleast_3d(np.array(pillow.opened(data, JPEG).convert(mode)))


def _is_fractional(samplings: bytes) -> bool:
    axes = [factor >> 4 for factor in samplings], [factor & 15 for factor in samplings]
    return any(factor and max(factors) % factor for factors in axes for factor in factors)


def _lacks_scans(frame: Segment, scans: list[bytes]) -> bool:
    """Whether some coefficient of some channel has not had its last bit."""
    missing = {(channel, place) for channel in frame.body[6::3] for place in range(64)}
    for scan in scans:
        first, last, bits = scan[-3:].rjust(3) if frame.code in _PROGRESSIVE else (0, 63, 0)
        if not bits & 15:
            missing -= {(channel, place) for channel in scan[1:-3:2] for place in range(first, last + 1)}
    return bool(missing)


def read(data: bytes, format: Format, settings: DecodeSettings) -> Source:
    stream, metadata = Bitstream.of(data, settings), container.metadata_of(data)
    info = SourceInfo(format, metadata, stored=metadata, lossy=True, gray=stream.mode == "L")
    is_adobe_rgb, profile = metadata.adobe_rgb and not info.gray, container.joined(metadata.parts, "color")
    assemble = Assembler(info, settings, profiles.adobe_rgb() if is_adobe_rgb else profile, stream.mode)
    step = math.isqrt(stream.width * stream.height // settings.draft.decoded_pixels) if settings.draft else 1
    direct = assemble.conversion is None and not info.gray
    scale = max(scale for scale in (1, 2, 4, 8) if scale <= max(step, 1))
    samples, unused = stream.samples("RGBA" if direct else stream.mode, scale)
    if settings.draft and (step := math.isqrt(samples[..., 0].size // settings.draft.kept_pixels)) > 1:
        samples = samples[min(step, len(samples)) // 2 :: step, min(step, samples.shape[1]) // 2 :: step]
    info.reduction = stream.width * stream.height / samples[..., 0].size
    if settings.inspect:
        info.blocks = _blocks(stream)
    if unused > _MOST_STRAY_BYTES:
        info.leave_out(f"{unused:,} bytes of coded data that decode to nothing, and may be a sign of damage")
    if metadata.uncopyable and any(further_pictures(data).values()):
        info.leave_out("a gain map or a second picture")
    pixels = packed(samples) if direct else assemble(len(samples), samples.shape[1], samples.__getitem__)
    return upright(Picture(pixels, info))


def _blocks(stream: Bitstream) -> Blocks:
    tables, frame, is_rgb = {}, stream.frame.body, stream.frame.body[6::3] == b"RGB"
    for code, _, body, _ in container.read_segments(stream.data):
        is_rgb |= code == container.APP14 and body[11:12] == b"\0" and stream.mode == "RGB"
        while code == container.QUANT_TABLES and body and len(body) > (size := 128 if body[0] >> 4 else 64):
            steps = np.frombuffer(body[1 : 1 + size], f">u{size // 64}")
            tables[body[0] & 15], body = tuple(steps[np.argsort(ZIGZAG)].tolist()), body[1 + size :]
    if stream.mode == "CMYK" or is_rgb or stream.frame.code > PROGRESSIVE or not set(frame[8::3]) <= tables.keys():
        return Blocks((), (1, 1))
    luma, chroma = frame[7], frame[-2]
    chroma_span = (luma >> 4) // (chroma >> 4), (luma & 15) // (chroma & 15)
    return Blocks(tuple(tables[number] for number in frame[8::3]), chroma_span)
