"""Decoded input, as the rest of the package sees it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from colorquant.arrays import Bytes, PackedRGBA, has_soft_alpha, is_opaque, threshold_alpha
from colorquant.codecs.formats import Format
from colorquant.codecs.frames import DeltaFrames, Timing
from colorquant.codecs.lossy import Blocks
from colorquant.codecs.metadata import Keep, Metadata
from colorquant.errors import ColorquantError
from colorquant.options import MAX_PIXELS
from colorquant.system import threads

MAX_FRAMES = 10_000
MAX_CLIP_PIXELS = 2_000_000_000


@dataclass(eq=False, repr=False)
class SourceInfo:
    """What a file holds besides its pixels."""

    format: Format | None = None
    metadata: Metadata = field(default_factory=Metadata)
    stored: Metadata | None = None  # of a JPEG or a PNG, for its samples before they are turned or converted
    warnings: list[str] = field(default_factory=list)
    pages: int = 1
    reduction: float = 1  # the file's pixels for each decoded one
    name: str = ""
    file_size: int | None = None
    resized: bool = False
    gray: bool = False  # one channel, and no alpha
    deep: bool = False  # more than 8 bits a sample
    lossy: bool = False  # its coding has lost something already
    unread: str = ""  # the part of its picture that was left out, such as a gain map
    profile: bytes = b""  # the one that its colors were converted from
    unconverted: "Callable[[], Source] | None" = None  # decodes it again, without that
    table: PackedRGBA | None = None  # its palette, as stored
    indices: Bytes | None = None  # into that, for a still
    # Found only with `DecodeSettings.inspect`:
    clipped: bool = False  # has colors outside sRGB
    blocks: Blocks | None = None
    hidden: PackedRGBA | None = None  # the colors under alpha 0, and 0 elsewhere; for a still that has any

    def resampled(self, shape: tuple[int, ...]) -> "SourceInfo":
        """For pixels that are no longer those of the file."""
        info = replace(self, metadata=self.metadata.resized(shape), resized=True, stored=None, deep=False, profile=b"")
        return replace(info, unconverted=None, blocks=None, table=None, indices=None, hidden=None)

    def leave_out(self, picture: str) -> None:
        self.unread = picture
        self.warnings.append(self.unread_warning)

    def uncopyable(self, keep: Keep) -> str:
        """What a new file would lose, of all that is to be kept."""
        return self.unread or (self.metadata.uncopyable if keep is Keep.EVERYTHING else "")

    @property
    def unread_warning(self) -> str:
        return f"it holds {self.unread}, which was left out"


@dataclass(eq=False, repr=False)
class Picture:
    """A still image: upright, H×W, 0 wherever alpha is 0, and sRGB unless its metadata has a profile."""

    pixels: PackedRGBA
    info: SourceInfo = field(default_factory=SourceInfo)
    listed: bool = False  # given as N×3 or N×4, so that neighbors mean nothing
    timing: None = None
    frame_count = 1

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape

    def frames(self) -> Iterator[PackedRGBA]:
        yield self.pixels


@dataclass(eq=False, repr=False)
class Clip:
    """An animation. Each call of `frames` decodes it anew, one whole picture at a time."""

    shape: tuple[int, ...]
    frames: Callable[[], Iterator[PackedRGBA]]
    timing: Timing
    info: SourceInfo = field(default_factory=SourceInfo)
    listed = False

    @property
    def frame_count(self) -> int:
        return len(self.timing.durations)


Source: TypeAlias = Picture | Clip


def with_frames(
    source: Source, change: Callable[[PackedRGBA], PackedRGBA], shape: tuple[int, ...] | None = None
) -> Source:
    """With `change` applied to a picture now, or to each frame of a clip as it is decoded, giving it `shape`."""
    if source.timing is None:
        return replace(source, pixels=change(source.pixels))
    return replace(source, shape=shape or source.shape, frames=lambda: map(change, source.frames()))


def as_stored(source: Source) -> Source:
    """With the file's own color values."""
    return source.info.unconverted() if source.info.unconverted else source


def detached(source: Source) -> Source:
    """A source that pickles, and no longer depends on the object that it was read from."""
    return source if source.timing is None else replace(source, frames=DeltaFrames(source.frames()).__iter__)


def without_soft_alpha(source: Source, warning: str) -> Source:
    """With alpha thresholded at one half, and with `warning` once that has changed a pixel."""
    info = replace(source.info, warnings=list(source.info.warnings))

    def threshold(pixels: PackedRGBA) -> PackedRGBA:
        if is_opaque(pixels) or not has_soft_alpha(pixels):
            return pixels
        if warning not in info.warnings:
            info.warnings.append(warning)
        return threshold_alpha(pixels)

    return with_frames(replace(source, info=info), threshold)


class Draft(NamedTuple):
    """A JPEG may be decoded at a smaller size, and then thinned."""

    decoded_pixels: int
    kept_pixels: int


class DecodeSettings(NamedTuple):
    max_pixels: int = MAX_PIXELS
    inspect: bool = False  # also find what compressing could lose
    draft: Draft | None = None
    convert: bool = True  # to sRGB

    def admit(self, width: int, height: int, frames: int = 1) -> None:
        """Refuse what is past a limit, and wait for memory. Called on the header, before anything is decoded."""
        if width < 1 or height < 1:
            raise ColorquantError("the image has no pixels")
        if width * height > self.max_pixels:
            raise ColorquantError(f"{width}×{height} is over the limit of {self.max_pixels:,} pixels (`max_pixels`)")
        if frames > MAX_FRAMES:
            raise ColorquantError(f"the animation is over the limit of {MAX_FRAMES:,} frames")
        if frames > 1 and frames * width * height > MAX_CLIP_PIXELS:
            raise ColorquantError(f"the animation is over the limit of {MAX_CLIP_PIXELS // 10**6:,} megapixels in all")
        threads.reserve(width * height)
