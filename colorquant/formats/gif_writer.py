"""Write GIF, still or animated."""

import struct
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain, pairwise
from typing import NamedTuple

import numpy as np

from colorquant.arrays import Bytes, Floats, Words, alphas, unpacked
from colorquant.errors import ColorquantError
from colorquant.formats.gif_reader import APPLICATION, COMMENT, CONTROL, IMAGE, XMP_HEADER, XMP_TRAILER
from colorquant.formats.marker import Checksum
from colorquant.formats.reel import Reel, Wrapping, bounds
from colorquant.formats.sources import Timing
from colorquant.kernels import lzw

MAX_SIDE = 65535
_KEEP, _CLEAR = 1, 2


class Leeway(NamedTuple):
    """How far one frame may stray from its indices to save bytes. See `kernels.lzw.encode`."""

    pixels: Words
    weights: Bytes
    terms: tuple[Floats, Floats, Floats, int, float, Floats]
    report: Callable[[Bytes], None]  # is told what the frame shows in the end


def _sub_blocks(data: bytes) -> bytes:
    parts = (data[start : start + 255] for start in range(0, len(data), 255))
    return b"".join(bytes([len(part)]) + part for part in parts) + b"\0"


def delays(durations: tuple[float, ...]) -> Iterator[int | None]:
    """Hundredths of a second, or None for a frame to drop.

    Browsers stretch a delay under 2 to 10, so a clip faster than 50 frames a second has to lose frames.
    """
    written = 0
    for number, (duration, end) in enumerate(zip(durations, accumulate(durations), strict=True), 1):
        owed = end / 10 - written
        if duration > 10 and owed < 1 and number < len(durations):
            yield None
        else:
            delay = max(int(owed + 0.5), 2 if duration > 10 else 0)
            written += delay
            yield min(delay, 65535)


class _Screen:
    """What a decoder shows, as frames are added to the file."""

    wanted: Bytes  # of the last frame, as it came
    shown: Bytes  # the same, as it was written
    canvas: Bytes  # the same, after its disposal

    def __init__(self, colors: Words, animated: bool) -> None:
        hidden = alphas(colors) < 128
        self.clear = int(hidden.argmax()) if hidden.any() else -1
        self.colors = np.where(hidden, 0, colors | np.uint32(255 << 24))
        # GIF has one transparent index, so all that falls under half alpha must share it.
        self.numbers = (
            np.where(hidden, self.clear, np.arange(len(colors))).astype(np.uint8) if hidden.sum() > 1 else None
        )
        self.spare = self.clear if self.clear >= 0 or not animated or len(colors) == 256 else len(colors)
        self.table_bits = max(1, max(self.spare, len(colors) - 1).bit_length())
        self.animated, self.checksum = animated, Checksum()
        self.shape: tuple[int, ...] = ()

    def add(self, wanted: Bytes, upcoming: Bytes | None, delay: int, leeway: Leeway | None) -> bytes:
        frame, first = wanted.copy(), not self.shape
        if first:
            self.shape, self.canvas = frame.shape, np.full_like(frame, max(self.clear, 0))
            still = np.zeros(frame.shape, bool)
        else:
            still = wanted == self.wanted
            np.copyto(frame, self.shown, where=still)
        # Only disposal can make a pixel clear again, so this frame's box must cover those of the next.
        vanishing = None if upcoming is None or self.clear < 0 else (upcoming == self.clear) & (frame != self.clear)
        dispose = vanishing is not None and bool(vanishing.any())
        changed = frame != self.canvas
        changed = changed | vanishing if dispose else changed
        whole = first and (self.clear < 0 or not self.animated)
        box = np.s_[0 : frame.shape[0], 0 : frame.shape[1]] if whole else bounds(changed)
        patch = np.ascontiguousarray(frame[box])
        keep = self.clear if first else self.spare
        if keep < 0 and not first and not leeway:  # a full palette: any index that this patch does not need
            uses = np.bincount(patch.ravel(), minlength=256)
            keep = -1 if uses.all() else int(uses.argmin())
        weights = leeway.weights[box] * ~still[box] if leeway else np.zeros(patch.shape, np.uint8)
        out = np.empty(2 * patch.size + 8, np.uint8)
        bits = max(2, self.table_bits)
        terms = (np.ascontiguousarray(leeway.pixels[box]), *leeway.terms) if leeway else ()
        size = lzw.encode(patch, np.ascontiguousarray(self.canvas[box]), keep, bits, weights, terms, out)

        frame[box] = patch
        self.wanted, self.shown = wanted, frame
        self.canvas[box] = self.clear if dispose else patch
        self.checksum.add_indexed(frame, self.colors)
        if leeway:
            leeway.report(frame)
        mode = (_CLEAR if dispose else _KEEP) << 2 | (keep >= 0)
        control = struct.pack("<4BH2B", 0x21, CONTROL, 4, mode, delay, max(keep, 0), 0) * (self.animated or keep >= 0)
        place = struct.pack("<B4H2B", IMAGE, box[1].start, box[0].start, *patch.shape[::-1], 0, bits)
        return control + place + _sub_blocks(out[:size].tobytes())


def encode(reel: Reel, wrapping: Wrapping) -> bytes:
    return encode_frames(((frame, None) for frame in reel.frames()), reel.colors, reel.timing, wrapping)


def encode_frames(
    frames: Iterable[tuple[Bytes, Leeway | None]], colors: Words, timing: Timing | None, wrapping: Wrapping
) -> bytes:
    """Entry i of the file's palette is `colors[i]`."""
    screen = _Screen(colors, timing is not None)
    steps = (
        (frame if screen.numbers is None else screen.numbers[frame], delay, leeway)
        for (frame, leeway), delay in zip(frames, delays(timing.durations) if timing else [0], strict=True)
        if delay is not None
    )
    images = []
    for step, following in pairwise(chain(steps, [None])):
        assert step is not None
        if max(step[0].shape) > MAX_SIDE:
            raise ColorquantError(f"GIF holds at most {MAX_SIDE:,} pixels a side; use PNG")
        images.append(screen.add(step[0], following and following[0], step[1], step[2]))

    table = unpacked(colors)[:, :3].tobytes().ljust(3 << screen.table_bits, b"\0")
    header = struct.pack(
        "<6s2H3B", b"GIF89a", *screen.shape[::-1], 0xF0 | screen.table_bits - 1, max(screen.clear, 0), 0
    )
    extensions = []
    if timing and timing.loop != 1:
        repeats = min(max(timing.loop - 1, 0), 65535)
        extensions.append((APPLICATION, b"\x0bNETSCAPE2.0\3\1" + repeats.to_bytes(2, "little") + b"\0"))
    for keyword, text in wrapping.metadata.text:
        extensions.append((COMMENT, _sub_blocks((text if keyword == "Comment" else f"{keyword}: {text}").encode())))
    if wrapping.metadata.xmp:
        extensions.append((APPLICATION, XMP_HEADER + wrapping.metadata.xmp.replace(b"\0", b"") + XMP_TRAILER))
    extensions.append((COMMENT, _sub_blocks(screen.checksum.marker(wrapping))))
    return b"".join([header, table, *(bytes([0x21, label]) + body for label, body in extensions), *images, b";"])
