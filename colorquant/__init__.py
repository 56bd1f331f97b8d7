"""Image color quantization with k-means: reduce, dither, compress and extract palettes."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from colorquant import plots as plots
    from colorquant.api import Scorer as Scorer
    from colorquant.api import compress as compress
    from colorquant.api import elbow as elbow
    from colorquant.api import extract_palette as extract_palette
    from colorquant.api import quantize as quantize
    from colorquant.api import score as score
    from colorquant.batch.library import process as process
    from colorquant.batch.outcome import Outcome as Outcome
    from colorquant.cluster.elbow import Elbow as Elbow
    from colorquant.cluster.textbook import KMeans as KMeans
    from colorquant.cluster.textbook import Step as Step
    from colorquant.cluster.textbook import kmeans as kmeans
    from colorquant.compression.result import Compressed as Compressed
    from colorquant.errors import ColorquantError as ColorquantError
    from colorquant.errors import UsageError as UsageError
    from colorquant.estimator import ColorQuantizer as ColorQuantizer
    from colorquant.image import IndexedAnimation as IndexedAnimation
    from colorquant.image import IndexedImage as IndexedImage
    from colorquant.palette import ImagePalette as ImagePalette
    from colorquant.palette import Palette as Palette
    from colorquant.palette.swatches import ImageSwatch as ImageSwatch
    from colorquant.palette.swatches import Swatch as Swatch

__version__ = "0.3.0"

# Loaded on first use, so that the command can answer --help and set up BLAS before numpy starts.
_HOMES = {
    "ColorQuantizer": "estimator",
    "ColorquantError": "errors",
    "Compressed": "compression.result",
    "Elbow": "cluster.elbow",
    "ImagePalette": "palette",
    "ImageSwatch": "palette.swatches",
    "IndexedAnimation": "image",
    "IndexedImage": "image",
    "KMeans": "cluster.textbook",
    "Outcome": "batch.outcome",
    "Palette": "palette",
    "Scorer": "api",
    "Step": "cluster.textbook",
    "Swatch": "palette.swatches",
    "UsageError": "errors",
    "compress": "api",
    "elbow": "api",
    "extract_palette": "api",
    "kmeans": "cluster.textbook",
    "process": "batch.library",
    "quantize": "api",
    "score": "api",
}

if not TYPE_CHECKING:
    __all__ = [name for name in _HOMES if name != "ColorQuantizer"]  # or `import *` would load scikit-learn

    def __getattr__(name):
        if name == "plots":
            return import_module("colorquant.plots")
        if name not in _HOMES:
            raise AttributeError(f"module 'colorquant' has no attribute {name!r}")
        return getattr(import_module(f"colorquant.{_HOMES[name]}"), name)

    def __dir__():
        return [*_HOMES, "__version__", "plots"]
