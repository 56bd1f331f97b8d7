"""Compile the kernels: once for any processor and, on x86-64, once more for AVX2."""

import copy
import os
import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext
from setuptools.errors import CompileError, PlatformError

from build_backend import has_compiler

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
# Left to itself, Zig would use every instruction of the processor that it runs on.
ZIG_FLAGS = ["-mcpu=baseline", "-shared", "-fPIC", "-s", "-DNDEBUG"]
# Cython's memoryview support, which is larger than any kernel. They all share this one copy.
RUNTIME = "colorquant.kernels._runtime"


class BuildKernels(build_ext):
    def finalize_options(self) -> None:
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()

    def build_extension(self, extension: Extension) -> None:
        msvc = self.compiler.compiler_type == "msvc" and not self.zig
        extension.extra_compile_args = list(MSVC_FLAGS if msvc else UNIX_FLAGS)
        builder = copy.copy(self)
        if ".avx2." in extension.name:
            extension.extra_compile_args.append("/arch:AVX2" if msvc else "-mavx2")
            # Both builds compile the same C file, so their object files need separate folders.
            builder.build_temp = os.path.join(self.build_temp, "avx2")
        if self.zig:
            builder.build_with_zig(extension)
        else:
            build_ext.build_extension(builder, extension)

    def build_with_zig(self, extension: Extension) -> None:
        """Python's own flags are left out: they are meant for the compiler that built it."""
        target = Path(self.get_ext_fullpath(extension.name))
        # On Windows the linker also writes an import library, which must stay out of the wheel.
        built = Path(self.build_temp, target.name)
        words = [sys.executable, "-m", "ziglang", "cc", *ZIG_FLAGS, *extension.extra_compile_args]
        words += [*(f"-I{folder}" for folder in self.include_dirs), *extension.sources, "-o", built]
        if sys.platform == "win32":
            words.append(Path(sys.base_prefix, "libs", f"python{sysconfig.get_config_var('py_version_nodot')}.lib"))
            if sys.maxsize > 2**32:
                words.append("-DMS_WIN64")  # older Python headers define it only for MSVC
        elif sys.platform == "darwin":
            words += ["-undefined", "dynamic_lookup"]
        for path in (built, target):
            path.parent.mkdir(parents=True, exist_ok=True)
        caches = dict.fromkeys(["ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"], os.path.abspath("build/zig"))
        # Zig asks CC where the C library's headers are, and uses its own only if CC fails.
        if subprocess.run(words, env=os.environ | caches | {"CC": "false"}).returncode:
            raise CompileError(f"Zig could not compile {extension.name}")
        shutil.move(built, target)

    def run(self) -> None:
        if not any(Path(folder, "Python.h").exists() for folder in self.include_dirs):
            raise PlatformError(
                "colorquant needs Python's headers, and Python.h is missing. "
                "Install python3-dev (Debian, Ubuntu) or python3-devel (Fedora), and try again."
            )
        self.zig = find_spec("ziglang") is not None and not has_compiler()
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
