"""What the build asks for, with a script in the compiler's place."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("setuptools", minversion="77")
pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")

BACKEND = Path(__file__).parent.parent / "build_backend.py"


@pytest.fixture
def asks_for_zig(here, monkeypatch):
    """Calls a hook in an empty project, with the given shell code as CC, or with a CC that does not exist."""
    monkeypatch.setenv("CC", str(here / "cc"))
    monkeypatch.delenv("LDSHARED", raising=False)

    def call(kind, compiler):
        if compiler:
            (here / "cc").write_text(f"#!/bin/sh\n{compiler}\n")
            (here / "cc").chmod(0o755)
        code = f"import runpy; print(runpy.run_path({str(BACKEND)!r})['get_requires_for_build_{kind}']())"
        printed = subprocess.check_output([sys.executable, "-c", code], text=True)
        return "ziglang" in printed.splitlines()[-1]

    return call


@pytest.mark.parametrize("kind", ["wheel", "editable"])
def test_zig_is_asked_for_without_a_compiler(asks_for_zig, kind):
    assert asks_for_zig(kind, None)


@pytest.mark.parametrize("compiler", ["exit 1", 'case " $* " in *" -c "*) ;; *) exit 1 ;; esac'])
def test_a_compiler_that_cannot_compile_or_link_counts_as_none(asks_for_zig, compiler):
    assert asks_for_zig("wheel", compiler)


def test_zig_is_not_asked_for_beside_a_working_compiler(asks_for_zig):
    assert not asks_for_zig("wheel", "exit 0")


def test_an_sdist_needs_no_compiler(asks_for_zig):
    assert not asks_for_zig("sdist", None)


@pytest.mark.parametrize(
    ("compiler", "status", "stub"), [("/usr/bin/cc", 2, True), ("/usr/bin/cc", 0, False), ("/opt/bin/cc", 2, False)]
)
def test_apples_cc_is_a_stub_without_the_command_line_tools(monkeypatch, compiler, status, stub):
    is_apple_stub = runpy.run_path(str(BACKEND))["is_apple_stub"]
    monkeypatch.setattr("sys.platform", "darwin")
    monkeypatch.setattr("shutil.which", lambda name: compiler)
    monkeypatch.setattr("subprocess.run", lambda words, **_: subprocess.CompletedProcess(words, status))
    assert is_apple_stub() == stub
