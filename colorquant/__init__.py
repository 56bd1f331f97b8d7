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
    from colorquant.cluster.textbook import kmeans as kmeans
    from colorquant.compression.result import Compressed as Compressed
    from colorquant.errors import ColorquantError as ColorquantError
    from colorquant.errors import UsageError as UsageError
    from colorquant.image import IndexedAnimation as IndexedAnimation
    from colorquant.image import IndexedImage as IndexedImage
    from colorquant.palette import Palette as Palette

__version__ = "0.2.0"

# Loaded on first use, so that the command can answer --help and set up BLAS before numpy starts.
_HOMES = {
    "ColorquantError": "errors",
    "Compressed": "compression.result",
    "IndexedAnimation": "image",
    "IndexedImage": "image",
    "Outcome": "batch.outcome",
    "Palette": "palette",
    "Scorer": "api",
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
    __all__ = list(_HOMES)

    def __getattr__(name):
        if name == "plots":
            return import_module("colorquant.plots")
        if name not in _HOMES:
            raise AttributeError(f"module 'colorquant' has no attribute {name!r}")
        return getattr(import_module(f"colorquant.{_HOMES[name]}"), name)

    def __dir__():
        return [*_HOMES, "__version__", "plots"]
