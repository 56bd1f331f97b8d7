"""The engine as a scikit-learn estimator."""

from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin, TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from colorquant import pipeline
from colorquant.arrays import OPAQUE, Array, Doubles, Floats, PackedRGBA, packed, unpacked
from colorquant.codecs.rgba import OVERSHOOT
from colorquant.codecs.source import Picture
from colorquant.color.indices import count_indices
from colorquant.color.nearest import NearestColorMap
from colorquant.color.spaces import RGB
from colorquant.errors import ColorquantError
from colorquant.kernels import lloyd
from colorquant.options import MAX_COLORS, Effort, SpaceName, parse_options
from colorquant.options.values import checked, whole_number
from colorquant.palette import ImagePalette, from_packed
from colorquant.settings import settings_for
from colorquant.system import threads

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_CHUNK = 1 << 13  # rows at a time, so that their copies stay in the cache


class _NotPixels(ColorquantError, ValueError):
    """scikit-learn expects a ValueError for bad input."""


class ColorQuantizer(ClusterMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """K-means for N×3 pixels: floats from 0 to 1, or integers to 255.

    Parameters
    ----------
    n_colors
        1 to 256. Pixels with fewer distinct colors give fewer centers.
    space
        "rgb" minimizes the squared error, and "perceptual" measures as `quantize` does.
    effort
        "fast", "normal" or "best".
    random_state
        For the sampling. With None, too, every fit gives the same result.

    Attributes
    ----------
    cluster_centers_
        The 8-bit colors, in the scale of the input.
    labels_, inertia_
        Each pixel's center, and the sum of the squared RGB errors in the scale of the input.
    palette_
        The centers as a `Palette`, with their shares.

    Examples
    --------
    >>> ColorQuantizer(2).fit_transform([(0, 0, 0), (10, 10, 10), (255, 0, 0)]).tolist()
    [[5, 5, 5], [5, 5, 5], [255, 0, 0]]
    """

    cluster_centers_: Doubles
    labels_: Array
    inertia_: float

    def __init__(
        self,
        n_colors: int = 16,
        *,
        space: SpaceName = "rgb",
        effort: Effort = "normal",
        random_state: int | np.random.RandomState | None = None,
    ) -> None:
        self.n_colors, self.space, self.effort, self.random_state = n_colors, space, effort, random_state

    def fit(self, X: "ArrayLike", y: object = None) -> Self:
        count = checked("n_colors", self.n_colors, whole_number(1, MAX_COLORS))
        seed = 0 if self.random_state is None else check_random_state(self.random_state).randint(2**31 - 1)
        settings = settings_for(
            parse_options({"colors": count, "space": self.space, "effort": self.effort, "seed": seed})
        )
        values = self._checked(X, reset=True)
        low, high, white = float(values.min()), float(values.max()), _white(values)
        # K-means in RGB does not depend on the scale, so other values, such as standardized ones, get their own.
        are_colors = -OVERSHOOT * white <= low and high <= (1 + OVERSHOOT) * white
        self._float_white = white if values.dtype.kind == "f" else None
        self._own_range = None if are_colors else (low, (high - low) or 1.0)
        if settings.fit.perceptual:
            self._require_colors()
        pixels = self._pixels(values)
        with threads.Cores(settings.jobs).working():
            fit = pipeline.choose_palette(pipeline.measure(Picture(pixels[None], listed=True), settings), settings)
        self._colors, self._space = fit.colors, settings.fit.space if settings.fit.perceptual else None
        self.cluster_centers_ = self._centers_for(values)
        self.labels_, self.inertia_ = self._assign(values, pixels)
        return self

    def fit_predict(self, X: "ArrayLike", y: object = None) -> Array:
        return self.fit(X).labels_

    def predict(self, X: "ArrayLike") -> Array:
        """The nearest center of each pixel."""
        return self._assign(self._checked(X))[0]

    def transform(self, X: "ArrayLike") -> Array:
        """The pixels in the colors of their centers, with the scale and type that they came in."""
        values = self._checked(X)
        centers = self._centers_for(values)
        centers = centers if values.dtype.kind == "f" else np.rint(centers)
        return centers.astype(values.dtype).take(self._assign(values)[0], axis=0)

    def score(self, X: "ArrayLike", y: object = None) -> float:
        """Minus the sum of the squared RGB errors, so that higher is better."""
        return -self._assign(self._checked(X))[1]

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        check_is_fitted(self)
        names = getattr(self, "feature_names_in_", ["red", "green", "blue"])
        return np.array(names if input_features is None else input_features, object)

    @property
    def palette_(self) -> ImagePalette:
        check_is_fitted(self)
        self._require_colors()
        counts = count_indices(self.labels_.astype(np.uint8))[: len(self._colors)]
        return ImagePalette(from_packed(self._colors), counts)

    def _require_colors(self) -> None:
        if self._own_range:
            low, span = self._own_range
            raise _NotPixels(
                f"colors are floats from 0 to 1 or integers to 255, but these go from {low:g} to {low + span:g}"
            )

    def _checked(self, X: "ArrayLike", reset: bool = False) -> Array:
        if not reset:
            check_is_fitted(self)
        values: Array = validate_data(self, X, reset=reset)
        if values.shape[1] != 3:
            raise _NotPixels(f"pixels are N×3, for R, G and B, but these have {values.shape[1]} feature(s)")
        return values

    def _range_of(self, values: Array) -> tuple[float, float]:
        """The value of level 0, and how far level 255 is from it."""
        return self._own_range or (0, (values.dtype.kind == "f" and self._float_white) or _white(values))

    def _centers_for(self, values: Array) -> Doubles:
        low, span = self._range_of(values)
        return low + unpacked(self._colors)[:, :3] * float(span) / 255

    def _levels(self, values: Array, scale: tuple[float, float]) -> Floats:
        """N×4 from 0 to 255, with a last column of zeros."""
        low, span = scale
        return _padded((values - low if low else values) * (255 / span))

    def _pixels(self, values: Array) -> PackedRGBA:
        scale = self._range_of(values)
        rounded = (np.rint(self._levels(values[rows], scale)).clip(0, 255).astype(np.uint8) for rows in _chunks(values))
        return np.concatenate([packed(levels) | OPAQUE for levels in rounded])

    def _assign(self, values: Array, pixels: PackedRGBA | None = None) -> tuple[Array, float]:
        """The labels and the sum of squares. The nearest center of a pixel's 8-bit color is the first guess."""
        labels = NearestColorMap(self._colors, self._space or RGB)(self._pixels(values) if pixels is None else pixels)
        centers, error = _padded(unpacked(self._colors)[:, :3]), 0.0
        scale = self._range_of(values)
        for rows in _chunks(values):
            levels = self._levels(values[rows], scale)
            if self._space:
                gaps = np.square(levels - centers.take(labels[rows], axis=0))
            else:
                gaps = np.empty(len(levels), np.float32)
                lloyd.assign(levels, centers, labels[rows], gaps)
            error += float(gaps.sum(dtype=float))
        return labels.astype(np.int32), error * (scale[1] / 255) ** 2


def _white(values: Array) -> int:
    """Floats go to 1, unless they are plainly levels."""
    if values.dtype.kind == "f":
        return 255 if values.min() >= 0 and values.max() > 1 + OVERSHOOT else 1
    return 65535 if values.dtype == np.uint16 else 255


def _chunks(values: Array) -> list[slice]:
    return threads.bands((len(values), 1), _CHUNK)


def _padded(values: Array) -> Floats:
    padded = np.zeros((len(values), 4), np.float32)
    for channel in range(3):  # several times as quick as copying rows of three
        padded[:, channel] = values[:, channel]
    return padded
