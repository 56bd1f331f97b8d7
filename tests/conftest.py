import os
from pathlib import Path

import pytest
from hypothesis import settings

from colorquant.cli import run

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def corpus():
    if "COLORQUANT_CORPUS" not in os.environ:
        pytest.skip("COLORQUANT_CORPUS is not set")
    return Path(os.environ["COLORQUANT_CORPUS"])


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def command(here, capsys):
    """Runs the command in an empty folder, and gives its status, standard output and standard error."""

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return call
