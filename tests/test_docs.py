"""Every example in the docs runs. The README's install commands are run by .ci/run."""

import doctest
import importlib
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import chdir, suppress

import numpy as np
import pytest
from PIL import Image
from samples import CHINA, FLOWER, ROOT, animated, logo, needs, not_under_wine, photo, put, soft_disc

import colorquant

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Blocks that need a network, other programs or minutes are marked `sh setup`, and are run by hand or by .ci/run.
BLOCKS = [
    pytest.param(language, code, output, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, (language, code, output) in enumerate(
        re.findall(r"^```(sh|python)\n(.*?)```\n(?:\n```text\n(.*?)```)?", page.read_text("utf-8"), re.S | re.M)
    )
]

ORDINARY_CODE = """
from typing import assert_type
import numpy as np
from numpy.typing import NDArray
import colorquant

def mapped(pixels: NDArray[np.uint8]) -> colorquant.IndexedImage:
    return assert_type(colorquant.quantize(pixels, 8), colorquant.IndexedImage)

palette = colorquant.extract_palette("photo.jpg")
assert_type(palette.dominant.share + palette.swatches[0].count, float)
assert_type(colorquant.quantize("photo.jpg", palette=palette).palette.swatches[0].count, int)
print(100 * palette.shares[0], colorquant.ColorQuantizer().fit(np.zeros((9, 3))).palette_.shares.sum())
"""


@pytest.fixture
def examples(here):
    """The files that the docs speak of."""
    shutil.copy(FLOWER, "photo.jpg")
    for folder in ("images", "scripts"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("*-16colors*"))  # the README's outputs
    put("logo.png", logo(["#e10600", "#0057b8", "#ffd100", "#111111"]))
    for name, path in (("shot.png", CHINA), ("photos/a.jpg", CHINA), ("photos/b.jpg", FLOWER), ("assets/a.png", CHINA)):
        put(name, photo(320, 214, path))
    (here / "clip.gif").write_bytes(animated([np.roll(photo(), 4 * step, 1) for step in range(3)], "GIF"))
    for name in ("beads.gpl", "db16.hex"):
        colorquant.extract_palette(CHINA, 16).save(name)
    beads = [
        f"B{number:02},{swatch.name},{swatch.hex}\n"
        for number, swatch in enumerate(colorquant.extract_palette(FLOWER, 24).swatches)
    ]
    (here / "beads.csv").write_text("".join(["code,name,hex\n", *beads]))
    for name, color in (("coin", (250, 200, 40)), ("gem", (40, 90, 250))):
        put(f"sprites/{name}.png", soft_disc(32, color))


@pytest.mark.skipif(os.name != "posix", reason="the examples are for a POSIX shell")
@pytest.mark.parametrize(("language", "code", "output"), BLOCKS)
def test_an_example_runs_and_prints_what_the_docs_show(examples, here, language, code, output):
    environment = {**os.environ, "PATH": os.path.dirname(sys.executable) + os.pathsep + os.environ["PATH"]}
    words = ["bash", "-ec", code] if language == "sh" else [sys.executable, "-c", code]
    with open("printed", "w") as printed:
        process = subprocess.Popen(words, env=environment, stdout=printed, start_new_session=True)
        try:
            assert process.wait(120) == 0
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    assert not output or (here / "printed").read_text() == output


@not_under_wine("mypy cannot load its parser")
def test_the_python_examples_pass_strict_mypy_and_a_misspelled_keyword_does_not(tmp_path):
    mypy = pytest.importorskip("mypy.api")
    examples = {block.id: block.values[1] for block in BLOCKS if block.values[0] == "python"}
    slips = ['quantize("a", dithr=True)', 'quantize("a", effort="bset")', 'compress("a", dither=True)']
    slips += ['elbow("a", colors=4)', 'process("a", format="pgn")', 'extract_palette("a", "many")']
    examples["ordinary"] = ORDINARY_CODE
    examples["slips"] = "import colorquant\n" + "".join(f"colorquant.{slip}\n" for slip in slips)
    for name, code in examples.items():
        (tmp_path / f"{name.replace('-', '_')}.py").write_text(code, "utf-8")
    with chdir(ROOT):
        report = mypy.run(["--cache-dir", str(tmp_path / "cache"), *map(str, tmp_path.glob("*.py"))])[0]
    errors = sorted(set(re.findall(r"(\w+)\.py:(\d+): error", report)))  # an overloaded function gives two a line
    assert len(examples) > 5 and errors == [("slips", str(line + 2)) for line in range(len(slips))], report


@pytest.mark.parametrize("name", ["api", "palette", "cluster.textbook", "estimator"])
def test_docstring_examples_hold(name):
    outcome = doctest.testmod(importlib.import_module(f"colorquant.{name}"))
    assert outcome.attempted and not outcome.failed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@needs("pngquant")
def test_the_pictures_can_be_made_again(tmp_path):
    subprocess.run([sys.executable, ROOT / "scripts" / "make_pictures.py", tmp_path], check=True, capture_output=True)
    made = {path.name: Image.open(path).size for path in tmp_path.iterdir()}
    assert len(made) == 9 and made == {name: Image.open(ROOT / "images" / name).size for name in made}


@needs("pngquant")
@needs("time")
@pytest.mark.parametrize(
    "suite",
    [
        "reduce",
        "dither",
        "compress",
        "curve",
        "command",
        "folder",
        "cores",
        "start",
        "look",
        "hue",
        "kmeans",
        "score",
        "background",
    ],
)
def test_a_benchmark_suite_prints_its_table(tmp_path, suite):
    if suite in ("background", "hue"):
        pytest.importorskip("skimage")
    if suite == "compress":
        pytest.importorskip("oxipng")
    words = [
        sys.executable,
        ROOT / "scripts" / "benchmark",
        suite,
        put(tmp_path / "a.png", photo()),
        "--colors=16",
    ]
    assert re.search(r"^\| --- .*\n\| \w.*\d", subprocess.check_output(words, text=True, cwd=tmp_path), re.M)
