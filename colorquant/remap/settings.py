"""What remapping is told."""

from typing import NamedTuple


class Refinement(NamedTuple):
    """How much is done beyond one pass of error diffusion."""

    thumbnail_pixels: int = 0  # of the small copy on which the palette is refitted
    refits: tuple[int, ...] = ()  # for each refit, the sweeps of direct binary search before it
    sweeps: int = 0  # of direct binary search over the final picture
    # Each refit sees the indices of the palette before it, so it stops well short of where the colors belong.
    overshoot: float = 1.7


class DitherSettings(NamedTuple):
    pattern: str
    strength: float
    refinement: Refinement
    plain_rgb: bool  # mix sRGB values as they are
    given_palette: bool
    inks: bool = False

    @property
    def thumbnail_pixels(self) -> int:
        """None are needed where the palette is not refitted."""
        return self.refinement.thumbnail_pixels if self.pattern == "auto" and not self.given_palette else 0


class MatchDepth(NamedTuple):
    """How many earlier places the search for copies tries at each pixel."""

    same_color: int
    same_four: int
