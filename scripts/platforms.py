"""Build the kernels for other platforms, compare what they write with gcc's build on x86-64, and run the tests.

python scripts/platforms.py [clang] [zig] [aarch64] [windows] [--no-tests] [--cache FOLDER] [-- pytest arguments]

It needs Linux on x86-64, git, gcc, micromamba and uv, and these packages of Debian:

  clang      clang
  aarch64    gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
  windows    gcc-mingw-w64-x86-64 wine wine64

Python comes from conda-forge, and the wheels from PyPI. They stay in the cache with the builds, so that a second run
compiles only what has changed. Delete the cache to get newer versions.
"""

import argparse
import filecmp
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parent.parent
PYTHON = "3.11"

MAKE_INPUTS = """
import numpy as np, shutil
from samples import *
put("photo.png", photo(400, 300))
put("small.png", photo(path=CHINA))
put("art/logo.png", logo(["#e10600", "#0057b8", "#ffd100", "#111111"]))
put("art/more/disc.png", soft_disc())
put("art/more/cutout.png", np.dstack([photo(96, 96), soft_disc(96)[..., 3]]))
put("art/gradient.png", gradient())
for name, format in (("clip.gif", "GIF"), ("clip.png", "PNG")):
    Path(name).write_bytes(animated([np.roll(photo(), 4 * step, 1) for step in range(3)], format))
shutil.copy(FLOWER, "flower.jpg")
"""
INKS = "'#000,#fff,#f00,#0f0,#00f,#ff0'"
PATTERNS = ("floyd-steinberg", "atkinson", "bayer", "blue-noise")
PALETTE_FORMATS = ("act", "ase", "css", "csv", "gpl", "hex", "json", "pal", "png", "txt")
# The name of each output, and the command that writes it.
JOBS = {
    "flower.png": "flower.jpg --colors 16",
    "256.png": "photo.png --colors 256",
    "resized.png": "photo.png --colors 32 --resize 150",
    **{f"reduced.{format}": "photo.png --colors 16" for format in ("png", "gif", "bmp")},
    **{f"{effort}.png": f"small.png --colors 16 --dither --effort {effort}" for effort in ("fast", "normal", "best")},
    **{f"clip.{format}": f"clip.{format} --colors 32 --dither" for format in ("png", "gif")},
    **{f"{pattern}.png": f"small.png --colors 8 --dither --dither-pattern {pattern}" for pattern in PATTERNS},
    "auto.png": "art/logo.png --colors auto",
    "shared": "art --colors 16 --shared-palette",
    "reduced": "art --colors 8 --dither",
    "inks.bmp": f"photo.png --palette {INKS} --inks --dither",
    "inks-best.png": f"small.png --palette {INKS} --inks --dither --effort best",
    "compressed": "art",
    "lossless": "art --quality 100",
    **{f"compressed.{format}": "photo.png" for format in ("png", "gif", "jpg")},
    "flower.jpg": "flower.jpg --quality 0-70",
    **{f"compressed-clip.{format}": f"clip.{format}" for format in ("png", "gif")},
    "compressed-best.png": "small.png --effort best",
    "budget.png": "photo.png --max-size 20kB",
    **{f"palette.{format}": "palette photo.png --colors 8" for format in PALETTE_FORMATS},
}
RUN_JOBS = "import json, sys; from colorquant.cli import run; sys.exit(any([*map(run, json.load(sys.stdin))]))"


def call(*words: object, **settings) -> str:
    """Silent unless it fails."""
    done = subprocess.run(list(map(str, words)), capture_output=True, text=True, errors="replace", **settings)
    if done.returncode:
        sys.exit(f"{shlex.join(done.args)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def write_program(path: Path, *words: object) -> None:
    path.unlink(missing_ok=True)
    path.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, words))} "$@"\n')
    path.chmod(0o755)


def files_in(folder: Path) -> dict[str, bytes]:
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


class Gcc:
    """The reference, whose Python also builds for the others."""

    compiler, emulator = "gcc", None
    conda, wheels = "linux-64", "x86_64-manylinux_2_28"
    site_packages = f"lib/python{PYTHON}/site-packages"
    builds = ("avx2", "baseline")

    def __init__(self, cache: Path) -> None:
        self.name = type(self).__name__.lower()
        self.cache, self.home = cache, cache / self.name
        self.prefix, self.tree = self.home / "python", self.home / "tree"
        self.python: list[object] = [self.prefix / "bin/python"]
        self.environment = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}

    def install(self) -> None:
        if not self.prefix.exists():
            channel = ["--override-channels", "--channel", "conda-forge", "--platform", self.conda]
            call("micromamba", "create", "--yes", "--prefix", self.prefix, *channel, f"python={PYTHON}")
        site = self.prefix / self.site_packages
        target = ["--target", site, "--python-platform", self.wheels, "--python-version", PYTHON]
        call("uv", "pip", "install", *target, "--requirements", self.cache / "requirements.txt")
        (site / "colorquant.pth").write_text(os.path.relpath(self.tree, site))
        self.prepare()

    def prepare(self) -> None:
        for command in ("colorquant", "dask"):  # those of the docs' examples
            write_program(self.prefix / "bin" / command, *self.python, "-m", command)

    def build_variables(self) -> dict[str, str]:
        return {}

    def build(self) -> None:
        """In a copy of the checkout, where a file's time changes only with its bytes."""
        listing = call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
        names = {name for name in listing.split("\0") if (ROOT / name).is_file()}
        for path in self.tree.glob("[!b]*/**/*.py"):  # all but build/
            if str(path.relative_to(self.tree)) not in names:
                path.unlink()
        for name in names:
            copy = self.tree / name
            if not (copy.exists() and filecmp.cmp(ROOT / name, copy, shallow=False)):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(ROOT / name, copy)
        variables = {"CC": self.compiler, "LDSHARED": f"{self.compiler} -shared", "CFLAGS": "-DNDEBUG"}
        words = [Gcc(self.cache).python[0], "setup.py", "build_ext", "--inplace", "--parallel=1"]
        call(*words, cwd=self.tree, env=self.environment | variables | self.build_variables())

    def outputs(self, build: str) -> dict[str, bytes]:
        folder = self.home / "outputs"
        shutil.rmtree(folder, ignore_errors=True)
        shutil.copytree(self.cache / "inputs", folder)
        (folder / "out").mkdir()
        jobs = json.dumps([[*shlex.split(words), "-o", f"out/{name}"] for name, words in JOBS.items()])
        call(*self.python, "-c", RUN_JOBS, input=jobs, cwd=folder, env=self.environment | {"COLORQUANT_KERNELS": build})
        return files_in(folder / "out")

    def writes(self, expected: dict[str, bytes]) -> bool:
        same = True
        for build in self.builds:
            found = self.outputs(build)
            different = sorted(name for name in expected | found if expected.get(name) != found.get(name))
            print(f"{self.name}, {build}: {len(different)} of {len(expected)} files differ", *different, sep="\n  ")
            same = same and not different
        return same

    def passes(self, arguments: list[str]) -> bool:
        report = self.tree / "build/tests.xml"
        report.unlink(missing_ok=True)
        words = [*self.python, "-m", "pytest", "-q", "--tb=short", "--junitxml=build/tests.xml", *arguments]
        # Under Wine, Python cannot start with its output sent to a file.
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        with subprocess.Popen(list(map(str, words)), cwd=self.tree, env=self.environment, **pipes) as tests:
            while printed := tests.stdout.read1():
                os.write(sys.stdout.fileno(), printed)
        if report.exists():
            reasons = Counter(skip.get("message") for skip in ElementTree.parse(report).iter("skipped"))
            for reason, count in reasons.most_common():
                print(f"{count:5} skipped: {reason}")
        return tests.returncode == 0


class Clang(Gcc):
    compiler = "clang"


class Zig(Gcc):
    """What a machine without a compiler builds."""

    compiler = "false"

    def prepare(self) -> None:
        code = "import build_backend; print(build_backend.ZIG)"
        wanted = call(*Gcc(self.cache).python, "-c", code, cwd=ROOT).strip()
        call("uv", "pip", "install", "--target", self.home / "compiler", wanted)
        super().prepare()

    def build_variables(self) -> dict[str, str]:
        return {"PYTHONPATH": str(self.home / "compiler")}


class Aarch64(Gcc):
    compiler, emulator = "aarch64-linux-gnu-gcc", "qemu-aarch64"
    conda, wheels = "linux-aarch64", "aarch64-manylinux_2_28"
    builds = ("baseline",)

    def prepare(self) -> None:
        """Python takes the wrapper for itself, so the processes that it starts are emulated too."""
        system = Path(call(self.compiler, "-print-file-name=libc.so.6").strip()).resolve().parent.parent
        wrapper = self.prefix / "bin/python"
        write_program(wrapper, self.emulator, "-L", system, "-0", wrapper, self.prefix / f"bin/python{PYTHON}")
        super().prepare()

    def build_variables(self) -> dict[str, str]:
        return {
            "_PYTHON_HOST_PLATFORM": "linux-aarch64",
            "SETUPTOOLS_EXT_SUFFIX": ".so",
            "CPPFLAGS": shlex.quote(f"-I{self.prefix}/include/python{PYTHON}"),
        }


class Windows(Gcc):
    compiler, emulator = "x86_64-w64-mingw32-gcc", "wine"
    conda, wheels = "win-64", "x86_64-pc-windows-msvc"
    site_packages = "Lib/site-packages"

    def prepare(self) -> None:
        self.python = [self.emulator, self.prefix / "python.exe"]
        self.environment |= {
            "WINEPREFIX": str(self.home / "wine"),
            "WINEDEBUG": "-all",
            "LC_ALL": "C.UTF-8",  # or Wine cannot store every name
            "WINEDLLOVERRIDES": "ucrtbase=n,b",  # Microsoft's C library, which comes with this Python
        }
        if not (self.home / "wine").exists():
            call(self.emulator, "winecfg", "-v", "win10", env=self.environment)

    def build_variables(self) -> dict[str, str]:
        library = self.prefix / f"python{PYTHON.replace('.', '')}.dll"
        return {
            "_PYTHON_HOST_PLATFORM": "win-amd64",
            "SETUPTOOLS_EXT_SUFFIX": ".pyd",
            # gcc does not align the stack for AVX on Windows.
            "CPPFLAGS": shlex.join([f"-I{self.prefix}/include", "-DMS_WIN64", "-Wa,-muse-unaligned-vector-move"]),
            "LDFLAGS": shlex.join(["-static-libgcc", str(library)]),
        }


def reference_outputs(gcc: Gcc) -> dict[str, bytes]:
    """Also fixes one version of each dependency for all platforms, and makes the inputs that they share."""
    inputs = gcc.cache / "inputs"
    shutil.rmtree(inputs, ignore_errors=True)
    inputs.mkdir(parents=True)
    wanted = ["-", ROOT / "pyproject.toml", "--extra=test", "--universal", "--python-version", PYTHON]
    call("uv", "pip", "compile", *wanted, "-o", gcc.cache / "requirements.txt", input="Cython\nsetuptools")
    gcc.install()
    gcc.build()
    call(*gcc.python, "-c", MAKE_INPUTS, cwd=inputs, env=gcc.environment | {"PYTHONPATH": str(gcc.tree / "tests")})
    return gcc.outputs("avx2")


def main() -> None:
    kinds = {"clang": Clang, "zig": Zig, "windows": Windows, "aarch64": Aarch64}
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    parser = argparse.ArgumentParser(usage=argparse.SUPPRESS, description=__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("platforms", nargs="*", default=list(kinds), help="default: all four")
    parser.add_argument("--no-tests", action="store_true", help="only build, and compare bytes")
    parser.add_argument("--cache", type=Path, default=caches / "colorquant-platforms", help="default: %(default)s")
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    given, for_pytest = parser.parse_args(sys.argv[1:end]), sys.argv[end + 1 :]
    if unknown := set(given.platforms) - set(kinds):
        parser.error(f"{unknown.pop()} is none of {', '.join(kinds)}")
    platforms = [kinds[name](given.cache.resolve()) for name in given.platforms]
    programs = ["git", "gcc", "micromamba", "uv", *(name for p in platforms for name in (p.compiler, p.emulator))]
    if missing := [name for name in programs if name and not shutil.which(name)]:
        parser.error(f"install {', '.join(missing)}; --help names the packages")

    sys.stdout.reconfigure(line_buffering=True)
    expected = reference_outputs(Gcc(given.cache.resolve()))
    failed = []
    for platform in platforms:
        began = time.monotonic()
        platform.install()
        platform.build()
        if not platform.writes(expected):
            failed.append(f"{platform.name} (bytes)")
        if not (given.no_tests or platform.passes(for_pytest)):
            failed.append(f"{platform.name} (tests)")
        print(f"{platform.name} took {time.monotonic() - began:.0f} s")
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
