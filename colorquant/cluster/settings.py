"""What fitting a palette is told."""

from typing import Any, Literal, NamedTuple

from colorquant.color.spaces import Space
from colorquant.options import MAX_COLORS
from colorquant.options.values import Bits
from colorquant.palette import Palette


class Schedule(NamedTuple):
    """How long k-means runs."""

    passes: int
    tolerance: float  # the least share of the error that a pass must remove
    swap_rounds: int


class FitBudget(NamedTuple):
    """Pixels sampled and points clustered, each as a base and so many more for each color."""

    pixels: tuple[int, int]
    points: tuple[int, int]
    schedule: Schedule
    shortcuts: bool = True  # whether a picture with few pixels for each color skips swaps and rescues
    most_colors: int = MAX_COLORS  # more than these get no more

    def pixels_for(self, count: int) -> int:
        return self.pixels[0] + self.pixels[1] * min(count, self.most_colors)

    def points_for(self, count: int) -> int:
        return self.points[0] + self.points[1] * min(count, self.most_colors)


class FitSettings(NamedTuple):
    colors: int | Literal["auto"] | None  # None takes the whole of `given`
    space: Space
    budget: FitBudget
    perceptual: bool  # weigh smooth areas more, and protect flat colors and accents
    method: Any = "kmeans"  # a name, or a scikit-learn clusterer
    distance: str = "euclidean"
    sample: int | None = None
    seed: int = 0
    locked: Palette | None = None
    given: Palette | None = None
    inks: bool = False  # whether `given` is a device's inks
    bits: Bits | None = None  # the grid on which fitted colors lie
    hue_weight: float = 4  # how much more a color counts once it has lost its hue

    def for_dithering(self) -> "FitSettings":
        """Mixing makes up for the shades that go to hues, so more can."""
        return self._replace(hue_weight=2.3 * self.hue_weight)

    @property
    def euclidean(self) -> bool:
        return self.distance in ("euclidean", "sqeuclidean")
