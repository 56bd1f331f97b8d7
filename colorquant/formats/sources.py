"""Decoded input, as the rest of the package sees it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple, TypeAlias

from colorquant import threads
from colorquant.arrays import Words
from colorquant.errors import ColorquantError
from colorquant.formats.metadata import Metadata

MAX_FRAMES = 10_000
MAX_CLIP_PIXELS = 2_000_000_000


class Timing(NamedTuple):
    """How an animation plays."""

    durations: tuple[float, ...]  # milliseconds a frame
    loop: int  # how often it plays in all; 0 is forever


@dataclass
class Origin:
    """What a file holds besides its pixels."""

    format: str | None = None
    metadata: Metadata = field(default_factory=Metadata)
    warnings: list[str] = field(default_factory=list)
    pages: int = 1
    reduction: float = 1  # the file's pixels for each decoded one
    deep: bool = False  # more than 8 bits a sample
    clipped: bool = False  # has colors outside sRGB; found only on request


@dataclass(frozen=True)
class Picture:
    """A still image: upright sRGB, H×W, one RGBA word a pixel, and 0 wherever alpha is 0."""

    pixels: Words
    origin: Origin = field(default_factory=Origin)
    listed: bool = False  # given as N×3, so that neighbors mean nothing
    timing: None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return self.pixels.shape

    def frames(self) -> Iterator[Words]:
        yield self.pixels


@dataclass(frozen=True)
class Clip:
    """An animation. Each call of `frames` decodes it anew, one whole picture at a time."""

    shape: tuple[int, ...]
    frames: Callable[[], Iterator[Words]]
    timing: Timing
    origin: Origin = field(default_factory=Origin)
    listed: bool = False


Source: TypeAlias = Picture | Clip


def with_frames(source: Source, change: Callable[[Words], Words], swaps_sides: bool = False) -> Source:
    """With `change` applied to a picture now, or to each frame of a clip as it is decoded."""
    if source.timing is None:
        return replace(source, pixels=change(source.pixels))
    shape = source.shape[::-1] if swaps_sides else source.shape
    return replace(source, shape=shape, frames=lambda: map(change, source.frames()))


class Request(NamedTuple):
    """How a caller wants a file read."""

    max_pixels: int
    check_gamut: bool = False
    # A JPEG may be decoded at a smaller size, down to the first number of pixels, and then thinned to the second.
    sketch: tuple[int, int] | None = None

    def admit(self, width: int, height: int, frames: int = 1) -> None:
        """Refuse what is past a limit. Called on the header, before anything is decoded."""
        if width < 1 or height < 1:
            raise ColorquantError("the image has no pixels")
        if width * height > self.max_pixels:
            raise ColorquantError(f"{width}×{height} is over the limit of {self.max_pixels:,} pixels (--max-pixels)")
        if frames > MAX_FRAMES:
            raise ColorquantError(f"the animation is over the limit of {MAX_FRAMES:,} frames")
        if frames > 1 and frames * width * height > MAX_CLIP_PIXELS:
            raise ColorquantError(f"the animation is over the limit of {MAX_CLIP_PIXELS // 10**6:,} megapixels in all")
        threads.reserve(width * height)
