import ntpath
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
from folders import posix, reports
from samples import noise, photo, put, tree

from colorquant.batch import naming
from colorquant.batch.walking import Found
from colorquant.options import Options
from colorquant.system import machine


def test_a_tree_is_mirrored_past_bad_files(command, here):
    for name in ("a/x.png", "b/x.png", "a/X.jpg", "b/y.jpg", ".hidden/z.png"):
        put(f"in/{name}")
    (here / "in/bad.png").write_bytes(b"junk")
    (here / "in/notes.txt").write_text("words")
    status, out, errors = command("in/", "-c", 8, "-o", "out")
    assert status == 1 and errors == "colorquant: in/bad.png: not an image in a supported format\n"
    assert sorted(tree("out")) == ["a/X.jpg.png", "a/x.png", "b/x.png", "b/y.png"]
    assert "5 files: " in out and "4 written" in out and "1 other file left alone" in out


def test_default_names(command, here):
    put("p.jpg", photo(), quality=100)
    put("set/q.png", photo())
    for arguments in (
        ["p.jpg", "-c", 16],
        ["set", "-c", 4],
        ["set/"],
        ["p.jpg", "--palette", "red,tan", "--format", "gif"],
        ["set/q.png"],
    ):
        assert command(*arguments)[0] == 0
    expected = {"p-16colors.png", "set-4colors/q.png", "set-min/q.png", "p-2colors.gif", "set/q-min.png"}
    assert set(tree(here)) == expected | {"p.jpg", "set/q.png"}


def test_other_collisions_are_refused_before_anything_is_written(command):
    for name in ("a/first.png", "a/x.png", "b/X.png"):
        put(name)
    status, _, errors = command("a", "b", "-c", 4, "-o", "out")
    assert status == 2 and "would both be written" in errors and not os.path.exists("out")


@posix
def test_no_output_is_read_as_input_and_no_input_replaced(command, here):
    put("in/a.png")
    os.symlink("..", "in/loop")
    os.symlink("in", "alias")
    os.symlink("in/a.png", "link.png")
    original = (here / "in/a.png").read_bytes()
    for _ in range(2):
        assert command("in", "-c", 4, "-o", "in/out")[0] == 0
    assert list(tree("in/out")) == ["a.png"]
    for arguments in (["in", "-o", "alias"], ["in/a.png", "-o", "link.png"], ["link.png", "-o", "in/a.png"]):
        assert command(*arguments, "-c", 4, "--force")[0] == 2
    assert (here / "in/a.png").read_bytes() == original


@pytest.mark.parametrize("flags", [["-c", 16, "-o", "out"], ["-o", "out"]])
def test_a_glob_that_takes_in_the_output_folder_can_be_repeated(command, here, flags):
    put("a.jpg", photo(), quality=20)
    put("b.png", photo())
    assert command("a.jpg", "b.png", *flags)[0] == 0
    first = tree(here)
    status, out, _ = command(*sorted(os.listdir()), *flags)
    assert status == 0 and "2 earlier outputs skipped" in out and tree(here) == first


def test_an_original_among_the_inputs_is_not_replaced_even_by_force(command, here):
    put("a.png")
    put("a-4colors.png", noise())
    before = tree(here)
    assert command("a.png", "a-4colors.png", "-c", 4, "--force")[0] == 2 and tree(here) == before


def test_only_an_image_extension_is_cut_from_a_name(command):
    put("Shot 10.30", format="PNG")
    assert command("Shot 10.30", "-c", 2)[0] == 0 and os.path.exists("Shot 10.30-2colors.png")


def test_other_projects_folders_are_entered_only_if_named(command, here):
    for name in ("a.png", "node_modules/p/b.png", "t/__snapshots__/c.png", "tools/lib/d.png", "env/e.png"):
        put(f"in/{name}")
    (here / "in/tools/pyvenv.cfg").touch()
    assert set(reports(command, "in", "-c", 2, "--dry-run")) == {"a.png", "e.png"}
    assert set(reports(command, "in/node_modules", "in/tools", "-c", 2, "--dry-run")) == {"b.png", "d.png"}


@pytest.mark.parametrize(
    ("patterns", "left"),
    [
        (["*.9.png"], "a c d"),
        (["old"], "a b.9"),
        (["ui/old/"], "a b.9 d"),
        (["/old", "./a.png"], "b.9 c"),
        (["**/old/*"], "a b.9"),
        (["in"], ""),
        (["*.png"], ""),
    ],
)
def test_exclude_matches_a_name_or_a_path_from_the_named_folder(command, patterns, left):
    for name in ("a.png", "ui/b.9.png", "ui/old/c.png", "old/d.png"):
        put(f"in/{name}")
    assert command("in", "-c", 2, "-o", "out", *(f"--exclude={pattern}" for pattern in patterns))[0] == 0
    assert sorted(Path(name).stem for name in tree("out")) == left.split()


def test_exclude_holds_for_files_that_a_hook_names(command):
    names = [put(name) for name in ("a.png", "vendor/x/b.png", "c.9.png")]
    assert list(reports(command, *names, "--in-place", "--exclude", "vendor", "--exclude", "*.9.png")) == ["a.png"]


@pytest.mark.parametrize("flags", [[], ["--format", "webp"], ["--resize", 8]])
def test_a_drawing_is_copied_when_compressing(command, here, flags):
    put("in/a.png")
    (here / "in/logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    assert command("in", "-o", "out", *flags)[0] == 0 and tree("out")["logo.svg"] == tree("in")["logo.svg"]
    assert command("in/logo.svg", "-o", "single", *flags)[0] == 0 and list(tree("single")) == ["logo.svg"]
    assert command("in/logo.svg", *flags)[0] == command("in/logo.svg", "--in-place")[0] == 0 and len(tree("in")) == 2


def test_a_drawing_is_just_another_file_when_reducing(command, here):
    put("in/a.png")
    (here / "in/logo.svg").write_text("<svg/>")
    status, out, _ = command("in", "-o", "out", "-c", 4)
    assert status == 0 and "1 other file" in out and list(tree("out")) == ["a.png"]
    assert command("palette", "in")[0] == 0


def test_a_file_that_cannot_be_resized_in_its_format_is_not_copied_at_full_size(command):
    put("in/large.tif", photo(64, 48))
    put("in/small.tif", photo(16, 12))
    status, _, errors = command("in", "-o", "out", "--resize", 32)
    assert status == 1 and "large.tif: larger than --resize" in errors and list(tree("out")) == ["small.tif"]


def test_wildcards_are_expanded_on_windows(command, monkeypatch):
    for name in ("a [1]/x.png", "a [1]/y.png", "a [1]/z.gif"):
        put(name)
    monkeypatch.setattr(machine, "WINDOWS", True)
    assert list(reports(command, "a [1]/*.png", "-c", 2)) == ["x.png", "y.png"]
    assert command("*.nothing")[0] == 1


@pytest.mark.parametrize("root", ["photos/", "photos\\", "photos"])
def test_either_separator_may_end_a_folder_on_windows(monkeypatch, root):
    monkeypatch.setattr(naming, "os", SimpleNamespace(path=ntpath, sep="\\", curdir=".", pardir=".."))
    monkeypatch.setattr(naming, "SEPARATORS", "\\/")
    namer = naming.Namer(naming.Destination(), Options(colors=4))
    assert namer.task(Found(ntpath.join(root, "a", "x.png"), root)).output == "photos-4colors\\a\\x.png"


def test_a_jpeg_in_a_folder_is_kept_under_a_ceiling_on_colors(command, here):
    put("in/p.jpg", photo(), quality=100)
    status, out, _ = command("in/", "--quality", "70-85", "-c", 256, "-o", "out")
    assert status == 0 and "JPEG has no palette, which --colors and --lock need" in out
