"""Image color quantization with k-means: reduce, dither, compress and extract palettes."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from colorquant.batch import Outcome as Outcome
    from colorquant.batch import process as process
    from colorquant.cluster.textbook import kmeans as kmeans
    from colorquant.compression import Compressed as Compressed
    from colorquant.compression import compress as compress
    from colorquant.errors import ColorquantError as ColorquantError
    from colorquant.extraction import elbow as elbow
    from colorquant.extraction import extract_palette as extract_palette
    from colorquant.indexed import IndexedAnimation as IndexedAnimation
    from colorquant.indexed import IndexedImage as IndexedImage
    from colorquant.metric import Scorer as Scorer
    from colorquant.metric import score as score
    from colorquant.palette import Palette as Palette
    from colorquant.pipeline import quantize as quantize

__version__ = "0.1.0"

# Loaded on first use, so that the command can answer --help and set up BLAS before numpy starts.
_HOMES = {
    "ColorquantError": "errors",
    "Compressed": "compression",
    "IndexedAnimation": "indexed",
    "IndexedImage": "indexed",
    "Outcome": "batch",
    "Palette": "palette",
    "Scorer": "metric",
    "compress": "compression",
    "elbow": "extraction",
    "extract_palette": "extraction",
    "kmeans": "cluster.textbook",
    "process": "batch",
    "quantize": "pipeline",
    "score": "metric",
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
