"""setuptools' build backend, which also asks for Zig's C compiler where the machine has no compiler that works."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

from setuptools import Distribution, Extension, build_meta
from setuptools.build_meta import *  # noqa: F403
from setuptools.errors import BaseError, CCompilerError

ZIG = "ziglang>=0.17.1,<0.18"


def is_apple_stub() -> bool:
    """Without the command line tools, macOS has a `cc` that only opens a window and offers to install them."""
    if sys.platform != "darwin":
        return False
    name = (os.environ.get("CC") or sysconfig.get_config_var("CC")).split()[0]
    if not (shutil.which(name) or "").startswith("/usr/bin/"):
        return False
    return subprocess.run(["/usr/bin/xcode-select", "--print-path"], capture_output=True).returncode != 0


def has_compiler() -> bool:
    """Whether setuptools can build a tiny extension, with MSVC on Windows and with CC or Python's choice elsewhere."""
    if is_apple_stub():
        return False
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "probe.c")
        source.write_text("#include <stdlib.h>\nvoid *PyInit_probe(void) { return malloc(1); }\n")
        command = Distribution({"ext_modules": [Extension("probe", [str(source)])]}).get_command_obj("build_ext")
        command.build_lib = command.build_temp = folder
        command.ensure_finalized()
        try:
            command.run()
        except (BaseError, CCompilerError, OSError, subprocess.CalledProcessError):
            return False
    return True


def get_requires_for_build_wheel(config_settings: dict[str, str | list[str]] | None = None) -> list[str]:
    return build_meta.get_requires_for_build_wheel(config_settings) + ([] if has_compiler() else [ZIG])


get_requires_for_build_editable = get_requires_for_build_wheel
