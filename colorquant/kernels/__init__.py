"""Compiled loops over arrays: no I/O and no policy.

Each kernel checks its shapes and bounds on entry, and raises ValueError before it writes anything. Unless its
docstring says otherwise, arrays are C-contiguous, and one that is written shares no memory with another. A list
of colors or points may be empty; a picture (H×W) or a palette may not. No kernel needs over 100 kB of stack.

Two arguments recur. `space` is a color space's table, laid out as `Space` in shared.pxd. `tables` is
2×TABLE_FLOATS: the search tables from `lloyd.index_centers` for opaque pixels, and for the rest.

On x86-64 each module is built twice from one source. The AVX2 builds come first on the import path
where the processor has AVX2, unless COLORQUANT_KERNELS=baseline. Both give the same bytes.
"""

import os
from importlib.machinery import EXTENSION_SUFFIXES

from numpy._core._multiarray_umath import __cpu_features__

_folder = __path__[0]
if not any(os.path.exists(os.path.join(_folder, "_runtime" + suffix)) for suffix in EXTENSION_SUFFIXES):
    raise ImportError(
        "colorquant's kernels are not compiled for this Python: "
        f"run `pip install .` in {os.path.dirname(os.path.dirname(_folder))}"
    )
if __cpu_features__.get("AVX2") and os.environ.get("COLORQUANT_KERNELS") != "baseline":
    __path__.insert(0, os.path.join(_folder, "avx2"))
