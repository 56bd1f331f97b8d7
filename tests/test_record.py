import json
import os
import random
import shutil
import subprocess
import sys
import zlib
from pathlib import Path

import pytest
from folders import files_in, posix, reports
from samples import COMMAND, by_pillow, noise, photo, put, tree

from colorquant.batch import record


@pytest.fixture
def built(command):
    """A result and a copy in dist/."""
    put("assets/a.png", photo())
    put("assets/sub/b.tif")
    return reports(command, "assets", "-o", "dist")


def statuses(command, *arguments):
    return [report["status"] for report in reports(command, *arguments).values()]


def test_an_unchanged_run_reports_the_same_without_loading_the_engine(built, here):
    before = {path: path.stat().st_mtime_ns for path in here.rglob("*")}
    code = "import sys, colorquant.cli as cli; cli.run(sys.argv[1:]); sys.exit('numpy' in sys.modules)"
    lines = subprocess.check_output(
        [sys.executable, "-c", code, f"assets{os.sep}", "-o", here / "dist", "--json", "-fj1"]
    )
    for first, second in zip(built.values(), map(json.loads, lines.splitlines()), strict=True):
        assert {**second, "output": None} == {**first, "output": None, "status": "unchanged"}
    assert built["a.png"]["score"] and before == {path: path.stat().st_mtime_ns for path in here.rglob("*")}


def test_a_changed_source_replaces_its_result_and_its_copy(built, command):
    put("assets/a.png", photo(100, 80))
    put("assets/sub/b.tif", noise())
    status, out, _ = command("assets", "-o", "dist")
    assert status == 0 and [line.endswith("  replaced") for line in out.splitlines()[:2]] == [True, True]
    assert by_pillow("dist/a.png").shape[0] == 80 and tree("dist")["sub/b.tif"] == tree("assets")["sub/b.tif"]


def test_changed_options_a_new_version_and_a_deleted_output_are_noticed(built, command, monkeypatch):
    assert reports(command, "assets", "-o", "dist", "--quality", "0-50")["a.png"]["message"] == "replaced"
    os.remove("dist/a.png")
    assert statuses(command, "assets", "-o", "dist", "--quality", "0-50") == ["written", "unchanged"]
    monkeypatch.setattr("colorquant.batch.history.__version__", "99")
    assert statuses(command, "assets", "-o", "dist", "--quality", "0-50") == ["unchanged", "kept"]


def test_a_palette_file_and_the_other_inputs_of_a_shared_palette_count(command):
    put("in/a.png")
    for colors in "ff0000\n000000\n", "00ff00\nffffff\n":
        Path("inks.hex").write_text(colors)
        assert statuses(command, "in", "--palette", "inks.hex", "-o", "out") == ["written"]
    for seed, expected in (1, "written"), (1, "unchanged"), (2, "written"):
        put("in/b.png", noise(seed=seed) // seed)
        assert statuses(command, "in", "-c", 4, "--shared-palette", "-o", "out") == [expected] * 2


def test_a_missing_plot_is_made_again(command):
    put("in/a.png")
    for _ in range(2):
        assert command("in", "-c", 4, "--plots", "-o", "out")[0] == 0
        os.remove("out/a-comparison.png")


def test_an_edited_output_needs_force_even_if_its_pixels_are_the_same(built, command):
    with open("dist/a.png", "ab") as file:
        file.write(b"a note")
    status, _, errors = command("assets", "-o", "dist")
    assert status == 1 and "edited" in errors and tree("dist")["a.png"].endswith(b"a note")


def test_an_output_from_another_source_needs_force(built, command):
    put("other/a.png", photo(100, 80))
    before = files_in("dist")
    status, _, errors = command("other", "-o", "dist")
    assert status == 1 and "another source" in errors and files_in("dist") == before
    assert command("other", "-o", "dist", "-f")[0] == 0 and command("assets", "-o", "dist")[0] == 1


def test_an_output_whose_source_is_gone_is_counted_and_stays(built, command):
    put("other/c.png")
    assert "gone" not in command("other", "-o", "dist")[1] + command("assets", "-o", "dist", "--exclude", "sub")[1]
    shutil.rmtree("assets/sub")
    assert "1 output whose source is gone" in command("assets", "-o", "dist")[1] and "sub/b.tif" in tree("dist")


@pytest.mark.parametrize("damage", [b"", b"\xff\0junk", b"colorquant record 2\n", b"colorquant record 1\n0 [\n"])
def test_without_a_sound_record_the_marker_decides(built, command, damage):
    Path("dist/.colorquant").write_bytes(damage)
    put("assets/a.png", photo(100, 80))
    put("assets/sub/b.tif", noise())
    assert statuses(command, "assets", "-o", "dist") == ["written", "failed"]
    assert [entry.name for entry in record.parse(Path("dist/.colorquant").read_bytes())] == ["a.png"]


def test_the_record_is_the_same_anywhere_and_names_no_source(built, command, here, monkeypatch):
    shutil.copytree("assets", "elsewhere/assets")
    monkeypatch.chdir("elsewhere/assets")
    command("sub/b.tif", "-o", "../dist/sub", "--dry-run")
    command(".", "-o", here / "elsewhere/dist", "--quality", 60)
    command(".", "-o", "../dist", "-j", 3)
    data = (here / "dist/.colorquant").read_bytes()
    assert files_in("../dist") == files_in(here / "dist") and b"assets" not in data and data.count(b"\n") == 3


def test_a_record_with_windows_line_ends_still_counts(built, command):
    path = Path("dist/.colorquant")
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert statuses(command, "assets", "-o", "dist") == ["unchanged"] * 2


def test_no_record_is_written_outside_an_output_folder(command, here):
    put("in/a.png")
    for words in ["in/a.png"], ["in/a.png", "-o", "b.png"], ["in", "--in-place"]:
        assert command(*words)[0] == 0
    assert not list(here.rglob(".colorquant"))


@posix
def test_a_link_in_the_records_place_is_not_followed(command, here):
    put("in/a.png")
    (here / "notes").write_text("mine")
    os.mkdir("out")
    os.symlink("../notes", "out/.colorquant")
    assert command("in", "-o", "out")[0] == 0 and (here / "notes").read_text() == "mine"


@posix
def test_after_a_kill_every_copy_is_known(command, here):
    def sources(seed):
        for number in range(150):
            put(f"in/{number}.tif", noise(4, 4, seed=seed + number))

    for seed in 0, 1000, 2000:
        sources(seed)
        with subprocess.Popen([*COMMAND, "in", "-o", "out", "--json", "-j", "1"], stdout=subprocess.PIPE) as process:
            assert all(b'"kept"' in process.stdout.readline() for _ in range(20))
            process.kill()
    sources(3000)
    assert command("in", "-o", "out")[0] == command("in", "-o", "clean")[0] == 0
    assert Path("out/.colorquant").read_bytes() == Path("clean/.colorquant").read_bytes()


def test_two_runs_at_once_lose_no_entry_and_never_replace_each_others_files(here):
    for seed, folder in enumerate("ab"):
        for number in range(60):
            put(f"{folder}/{number:02}-{folder}.png", noise(8, 8))
            put(f"{folder}/{number:02}.png", noise(8, 8, seed=seed))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    runs = [subprocess.Popen([*COMMAND, folder, "-c", "4", "-o", "out", "--json"], **pipes) for folder in "ab"]
    lines = [json.loads(line) for run in runs for line in run.communicate()[0].splitlines()]
    written = sorted(os.path.basename(line["output"]) for line in lines if line["status"] == "written")
    entries = record.parse(Path("out/.colorquant").read_bytes())
    assert written == sorted(tree("out")) == [entry.name for entry in entries] and len(written) == 180


def test_a_mutated_record_gives_only_sound_entries(built):
    header, *lines = Path("dist/.colorquant").read_bytes().splitlines()
    sound = set(record.parse(b"\n".join([header, *lines])))
    pieces = [b"", b"null", b"NaN", b"1e999", b"true", b"[", b'"', b"\\ud800", b"\\u0000", b"../", b"[" * 5000, b"\xff"]
    chance = random.Random(0)
    for _ in range(3000):
        line = chance.choice(lines)
        start = chance.randrange(9, len(line))
        text = line[9:start] + chance.choice(pieces) + line[start + chance.randrange(6) :]
        assert set(record.parse(header + b"\n" + line[:9] + text)) <= sound
        for entry in record.parse(header + b"\n%08x %s" % (zlib.crc32(text), text)):
            assert record.parse(record.serialized([entry])) == [entry]
            assert not os.path.normpath(entry.name).startswith(os.pardir + os.sep) and not os.path.isfile(entry.name)
