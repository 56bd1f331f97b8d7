"""Compile the kernels: once for any processor and, on x86-64, once more for AVX2."""

import copy
import os
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

CHECKED = os.environ.get("COLORQUANT_BOUNDS_CHECKS") == "1"
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "infer_types": True,
    "cdivision": True,
    "binding": False,
    "auto_pickle": False,
}
# CPython's -fwrapv blocks vectorization. Fused multiply-adds would make results differ between builds.
UNIX_FLAGS = ["-O3", "-g0", "-fno-wrapv", "-ffp-contract=off", "-fno-math-errno", "-fno-trapping-math"]
MSVC_FLAGS = ["/O2", "/fp:precise"]
# Cython's memoryview support, which is larger than any kernel. They all share this one copy.
RUNTIME = "colorquant.kernels._runtime"


class BuildKernels(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extension(self, extension: Extension) -> None:
        msvc = self.compiler.compiler_type == "msvc"
        extension.extra_compile_args = list(MSVC_FLAGS if msvc else UNIX_FLAGS)
        builder = copy.copy(self)
        if ".avx2." in extension.name:
            extension.extra_compile_args.append("/arch:AVX2" if msvc else "-mavx2")
            # Both builds compile the same C file, so their object files need separate folders.
            builder.build_temp = os.path.join(self.build_temp, "avx2")
        build_ext.build_extension(builder, extension)

    def run(self) -> None:
        Path("colorquant/kernels/avx2").mkdir(exist_ok=True)
        super().run()
        if not self.inplace:
            # Inside the checkout Python imports the source tree, so it needs the kernels as well.
            self.copy_extensions_to_source()


sources = sorted(path for path in Path("colorquant/kernels").glob("*.py") if path.stem != "__init__")
kernels = cythonize(
    [Extension(f"colorquant.kernels.{path.stem}", [path.as_posix()]) for path in sources]
    + [Extension(RUNTIME, ["colorquant/kernels/_runtime.c"])],
    compiler_directives=DIRECTIVES,
    shared_utility_qualified_name=RUNTIME,
    build_dir="build/checked" if CHECKED else "build/cython",
)
if sysconfig.get_platform().endswith(("x86_64", "amd64")) and "arm64" not in os.environ.get("ARCHFLAGS", ""):
    kernels += [
        Extension(k.name.replace(".kernels.", ".kernels.avx2."), k.sources) for k in kernels if k.name != RUNTIME
    ]

setup(ext_modules=kernels, cmdclass={"build_ext": BuildKernels})
