"""Write GIF, still or animated."""

import struct
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate, chain, pairwise, repeat
from typing import Any, NamedTuple, TypeVar

import numpy as np

from colorquant.arrays import Box, Bytes, Flags, PackedRGBA, bounds, threshold_alpha, unpacked
from colorquant.codecs.formats import GIF
from colorquant.codecs.frames import EncodeSettings, IndexedFrames, Timing
from colorquant.codecs.gif.container import APPLICATION, CONTROL, EXTENSION, IMAGE, LOOPS, block, sub_blocks, wrap
from colorquant.codecs.marker import Checksum
from colorquant.kernels import lzw

_KEEP, _DISPOSE = 1, 2
_NO_INDEX = -1


class GifPatch(NamedTuple):
    """The part of a frame that goes into the file."""

    box: Box
    indices: Bytes  # a coder that strays from them writes here what it chose
    canvas: Bytes  # what is on screen under them
    steady: Flags  # the pixels that are as in the frame before, and must not flicker
    see_through: int  # the index that leaves the canvas showing, or -1
    bits: int


LzwCoder = Callable[[GifPatch], bytes]
Coder = TypeVar("Coder", bound=LzwCoder)


def lzw_codes(patch: GifPatch, *lossy: Any) -> bytes:
    """Without loss, unless `lossy` has the last arguments of `lzw.encode`."""
    out = np.empty(2 * patch.indices.size + 8, np.uint8)
    return out[: lzw.encode(patch.indices, patch.canvas, patch.see_through, patch.bits, out, *lossy)].tobytes()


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


class GifWriter:
    """Follows what a decoder shows as frames are added, so that each stores only what changed."""

    _wanted: Bytes  # the last frame, as it came
    _shown: Bytes  # the same, as it was written
    _canvas: Bytes  # the same, after its disposal

    def __init__(self, colors: PackedRGBA, timing: Timing | None) -> None:
        self._table, self._timing = colors, timing
        self._colors = threshold_alpha(colors)
        hidden = self._colors == 0
        self._transparent = int(hidden.argmax()) if hidden.any() else _NO_INDEX
        # GIF has one transparent index, so all that falls under half alpha must share it.
        self._numbers = None
        if hidden.sum() > 1:
            self._numbers = np.where(hidden, self._transparent, np.arange(len(colors))).astype(np.uint8)
        self._see_through = self._transparent
        if timing and not hidden.any() and len(colors) < 256:
            self._see_through = len(colors)
        self._table_bits = max(1, max(self._see_through, len(colors) - 1).bit_length())
        self._checksum = Checksum()
        self._images: list[bytes] = []

    def write(self, frames: Iterable[tuple[Bytes, Coder]]) -> Iterator[tuple[int, Coder, Bytes]]:
        """Add frames, each with its coder. For each that is not dropped, yield its number, coder and what it shows."""
        pace = delays(self._timing.durations) if self._timing else repeat(0, 1)
        steps = (
            (number, coder, indices if self._numbers is None else self._numbers[indices], delay)
            for number, ((indices, coder), delay) in enumerate(zip(frames, pace, strict=True))
            if delay is not None
        )
        for step, following in pairwise(chain(steps, [None])):
            assert step is not None
            number, coder, wanted, delay = step
            yield number, coder, self._add(wanted, following[2] if following else None, delay, coder)

    def _add(self, wanted: Bytes, upcoming: Bytes | None, delay: int, coder: LzwCoder) -> Bytes:
        GIF.check_size(wanted.shape)
        frame, first = wanted.copy(), not self._images
        if first:
            self._canvas = np.full_like(frame, max(self._transparent, 0))
            steady = np.zeros(frame.shape, bool)
        else:
            steady = wanted == self._wanted
            np.copyto(frame, self._shown, where=steady)
        box, dispose = self._box(frame, upcoming)
        indices = np.ascontiguousarray(frame[box])
        see_through = self._transparent if first else self._see_through
        if see_through == _NO_INDEX and not first and coder is lzw_codes:
            uses = np.bincount(indices.ravel(), minlength=256)  # an index that this patch does not use will do
            see_through = _NO_INDEX if uses.all() else int(uses.argmin())
        bits = max(2, self._table_bits)
        codes = coder(GifPatch(box, indices, np.ascontiguousarray(self._canvas[box]), steady[box], see_through, bits))

        frame[box] = indices
        self._wanted, self._shown = wanted, frame
        self._canvas[box] = self._transparent if dispose else indices
        self._checksum.add_indexed(frame, self._colors)
        control = b""
        if self._timing or see_through != _NO_INDEX:
            mode = (_DISPOSE if dispose else _KEEP) << 2 | (see_through != _NO_INDEX)
            control = struct.pack("<4BH2B", EXTENSION, CONTROL, 4, mode, delay, max(see_through, 0), 0)
        place = struct.pack("<B4H2B", IMAGE, box[1].start, box[0].start, *indices.shape[::-1], 0, bits)
        self._images.append(control + place + sub_blocks(codes))
        return frame

    def _box(self, frame: Bytes, upcoming: Bytes | None) -> tuple[Box, bool]:
        """What a frame has to cover, and whether that is disposed of after it."""
        has_transparency = self._transparent != _NO_INDEX
        if not self._images and not (has_transparency and self._timing):
            return np.s_[0 : frame.shape[0], 0 : frame.shape[1]], False
        changed = frame != self._canvas
        if upcoming is None or not has_transparency:
            return bounds(changed), False
        # Only disposal can make a pixel transparent again, so this frame's box must cover those of the next.
        vanishing = (upcoming == self._transparent) & (frame != self._transparent)
        return bounds(changed | vanishing), bool(vanishing.any())

    def finish(self, settings: EncodeSettings) -> bytes:
        """The whole file."""
        table = unpacked(self._table)[:, :3].tobytes().ljust(3 << self._table_bits, b"\0")
        flags = 0xF0 | (self._table_bits - 1)
        header = struct.pack("<6s2H3B", b"GIF89a", *self._canvas.shape[::-1], flags, max(self._transparent, 0), 0)
        loop = []
        if self._timing and self._timing.loop != 1:
            repeats = min(max(self._timing.loop - 1, 0), 65535)
            loop = [block(APPLICATION, LOOPS[0] + repeats.to_bytes(2, "little") + b"\0")]
        return wrap(header + table, [*loop, *self._images], settings.marked(self._checksum.value))


def encode_indexed(indexed: IndexedFrames, settings: EncodeSettings) -> bytes:
    writer = GifWriter(indexed.colors, indexed.timing)
    for _ in writer.write((frame, lzw_codes) for frame in indexed.frames()):
        pass
    return writer.finish(settings)
