"""Image color quantization with k-means: reduce, dither, compress and extract palettes."""

import lazy_loader

__version__ = "0.3.0"

# The names in __init__.pyi load on first use, so that --help and the setup of BLAS come before numpy starts.
__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
# `import *` should load neither scikit-learn nor matplotlib.
__all__ = [name for name in _names if name not in ("ColorQuantizer", "plots")]
