"""Helpers for the tests that run the command on folders."""

import json
import os
import time
from pathlib import Path

import numpy as np
import pytest
from samples import photo, put

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals, links and permissions")


def many(folder, count, side=64):
    base = photo(side, side)
    for number in range(count):
        put(f"{folder}/{number % 3}/{number}.png", np.roll(base, number, 1), compress_level=1)


def wait_for(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def files_in(folder):
    """The bytes of every file, records included."""
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def reports(command, *arguments):
    """The JSON report, by the name of each input."""
    lines = command(*arguments, "--json")[1].splitlines()
    return {os.path.basename(report["input"]): report for report in map(json.loads, lines)}
