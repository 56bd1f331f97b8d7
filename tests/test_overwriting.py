import os
import random
import re
import shlex
from pathlib import Path

import pytest
from folders import files_in, posix, reports
from PIL import Image, PngImagePlugin
from samples import ROOT, by_pillow, distinct, encoded, noise, photo, put, tree


def test_the_same_command_again_rewrites_nothing(command, here):
    put("a.jpg")
    put("a.png")
    put("set/b.png")
    stamps = []
    for _ in range(2):
        assert command(*sorted(os.listdir()), "-c", 16, "--plots")[0] == 0
        stamps.append({path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in here.rglob("*.*")})
    assert stamps[0] == stamps[1] and len(stamps[0]) == 13


@pytest.mark.parametrize("format", ["png", "gif", "webp"])
def test_only_our_own_unedited_output_is_replaced(command, format):
    put("a.png")
    target = Path(f"out.{format}")
    assert [command("a.png", "-c", count, "-o", target)[0] for count in (4, 8)] == [0, 0]
    assert len(distinct(by_pillow(target))) == 8
    put(target, noise())
    edited = target.read_bytes()
    status, _, errors = command("a.png", "-c", 4, "-o", target)
    assert status == 1 and "--force" in errors and target.read_bytes() == edited
    assert command("a.png", "-c", 4, "-o", target, "-f")[0] == 0 and target.read_bytes() != edited


def test_an_edit_that_keeps_the_marker_or_an_in_place_result_is_protected(command):
    put("a.png")
    put("only.png", photo())
    command("a.png", "-c", 4, "-o", "out.png")
    image, text = Image.open("out.png"), PngImagePlugin.PngInfo()
    text.add_text("colorquant", image.info["colorquant"])
    image.rotate(180).save("out.png", pnginfo=text)
    command("only.png", "--in-place")
    assert "edited" in command("a.png", "-c", 8, "-o", "out.png")[2]
    assert "in place" in command("a.png", "-c", 8, "-o", "only.png")[2]


def test_a_kept_copy_gives_way_to_a_result_and_a_broken_jpeg_is_not_copied(command, here):
    put("in/a.png", noise(), optimize=True)
    (here / "in/b.jpg").write_bytes(encoded(photo(), "JPEG")[:900])
    (here / "in/todo.txt").write_text("P1 2 things to do")
    assert "1 kept, 1 failed" in command("in", "-o", "out", "--quality", 99)[1]
    assert "1 written, 1 failed" in command("in", "-o", "out", "--quality", "0-50")[1] and list(tree("out")) == [
        "a.png"
    ]


@posix
@pytest.mark.parametrize("mode", [0o600, 0o640, 0o400])
def test_an_output_is_no_more_readable_than_its_source(command, mode):
    sources = [put("in/a.png"), put("in/b.tif")]
    command("in", "-o", "out")
    for source in sources:
        put(source, photo(50, 40)).chmod(mode)
    for folder in ("out", "new"):
        assert command("in", "-o", folder)[0] == 0
        assert [os.stat(f"{folder}/{source.name}").st_mode & 0o077 & ~mode for source in sources] == [0, 0]


@pytest.mark.parametrize(
    "flags", ["-o new/dist", "-o old", "--in-place", "-c 4", "-c 4 --plots -o new", "-o old -f", "-o in/c.txt/x"]
)
def test_a_dry_run_gives_the_same_report_and_writes_nothing(command, here, flags):
    put("in/a.png")
    put("in/sub/b.tif")
    (here / "in/c.txt").touch()
    (here / "in/bad.png").touch()
    command("in", "-o", "old", "--quality", "0-50")
    put("old/sub/b.tif", noise())
    before = files_in(here), sorted(here.rglob("*"))
    status, report, errors = command("in", *flags.split(), "--dry-run")
    assert (files_in(here), sorted(here.rglob("*"))) == before
    assert report.endswith(remark := "  dry run: nothing was written\n")
    assert (status, report.replace(remark, "\n"), errors) == command("in", *flags.split())


def test_force_only_replaces_files_in_the_way(command):
    put("in/a.png", photo())
    command("in", "--in-place")
    once = tree("in")
    assert reports(command, "in", "-o", "dist", "--force")["a.png"]["status"] == "kept"
    assert command("in", "--in-place", "--force")[0] == 0 and tree("dist") == tree("in") == once


@pytest.mark.parametrize("seed", range(4))
def test_any_sequence_of_the_documented_recipes_is_one_lossy_pass_at_most(command, seed):
    page = (ROOT / "docs" / "folders.md").read_text("utf-8")
    recipes = [shlex.split(line) for line in re.findall(r"^colorquant (assets/ [^>#&\n]*)", page, re.M)]
    recipes += [["assets", "-o", "dist", "--force"], ["dist", "--in-place"]]
    assert len(recipes) >= 6
    put("assets/a.png", photo(96, 64))
    put("assets/b.gif", photo(96, 64))
    put("assets/c.jpg", photo(96, 64), quality=98)
    put("assets/d.webp", photo(96, 64), lossless=True)

    def look(data):
        return by_pillow(data).tobytes()

    originals = {name: look(data) for name, data in tree("assets").items()}
    sequence = recipes * 5
    random.Random(seed).shuffle(sequence)
    for recipe in sequence:
        sources, others = tree(recipe[0]), tree("dist")
        command(*recipe)
        in_place = "--in-place" in recipe
        for name, data in tree(recipe[0] if in_place else "dist").items():
            if look(sources[name]) != originals.get(name) and (in_place or data != others.get(name)):
                assert look(data) == look(sources[name]), (name, recipe)
    assert any(look(tree("assets")[name]) != original for name, original in originals.items())
