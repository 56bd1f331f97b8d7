"""What Windows does differently, tried for real. scripts/platforms.py runs these under Wine."""

import json
import os
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from folders import files_in, many, reports
from samples import COMMAND, ROOT, by_pillow, not_under_wine, put, tree

from colorquant.batch import record
from colorquant.system import atomic
from colorquant.system.locking import locked

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


@pytest.mark.parametrize("root", ["photos/", "photos\\", ".\\photos\\", "./photos//", "photos\\."])
def test_the_output_folder_is_beside_the_input_however_that_is_spelled(command, here, root):
    put("photos/a/x.png")
    assert command(root, "-c", 4)[0] == 0
    assert set(tree(here)) == {"photos/a/x.png", "photos-4colors/a/x.png"}


def test_wildcards_and_exclusions_take_backslashes(command):
    for name in ("in/a/x.png", "in/a/y.PNG", "in/b/z.png", "in/a/w.gif"):
        put(name)
    assert list(reports(command, "in\\a\\*.png", "-c", 2, "--dry-run")) == ["x.png", "y.PNG"]
    assert list(reports(command, "in", "--exclude", "a\\*", "-c", 2, "--dry-run")) == ["z.png"]
    assert command("in\\*.webp")[2] == "colorquant: in\\*.webp: no such file or directory\n"


@not_under_wine("junctions cannot be made")
def test_a_junction_is_a_link_and_is_not_entered(command):
    put("in/a.png")
    put("elsewhere/b.png")
    subprocess.run(["cmd", "/c", "mklink", "/j", "in\\link", "elsewhere"], check=True)
    assert list(reports(command, "in", "-c", 2)) == ["a.png"]


@pytest.mark.parametrize("name", ["..\\a.png", "C:a.png", "\\a.png"])
def test_a_record_names_nothing_outside_its_folder(command, name):
    put("in/a.png")
    command("in", "-c", 2, "-o", "out")
    [entry] = record.parse(Path("out/.colorquant").read_bytes())
    assert record.parse(record.serialized([entry._replace(name=name)])) == []


def test_an_input_in_another_case_is_still_the_input(command, here):
    original = put("in/a.png").read_bytes()
    for arguments in ["in/a.png", "-o", "IN\\A.PNG"], ["in", "-o", "IN"]:
        assert command(*arguments, "-c", 4, "--force")[0] == 2
    assert tree(here) == {"in/a.png": original}


def test_input_and_output_may_be_on_different_drives(command, here):
    if ROOT.drive == here.drive:
        pytest.skip("the checkout and the temporary folder are on one drive")
    for status in "written", "unchanged":
        assert reports(command, ROOT / "images/flower.jpg", "-c", 2, "-o", "out/")["flower.jpg"]["status"] == status


def test_nul_takes_an_image(here):
    put("a.png")
    with open("NUL", "wb") as nul:
        subprocess.run([*COMMAND, "a.png", "-c", "4", "-o", "-"], stdout=nul, check=True)
    subprocess.run([*COMMAND, "a.png", "-c", "4", "-o", "NUL", "--format", "png"], check=True)
    assert os.listdir() == ["a.png"]


@pytest.mark.parametrize("encoding", ["cp1252", "cp437", "cp932", "utf-8"])
def test_any_name_is_reported_in_any_code_page(here, encoding):
    put("花é🙂.png")
    words, environment = [*COMMAND, "花é🙂.png", "-c", "4"], {**os.environ, "PYTHONIOENCODING": encoding}
    assert "-4colors.png" in subprocess.check_output(words, env=environment).decode(encoding)
    assert json.loads(subprocess.check_output([*words, "--json"], env=environment))["input"] == "花é🙂.png"
    assert by_pillow("花é🙂-4colors.png").shape == (48, 64, 4)


def test_a_file_that_is_open_for_a_moment_is_replaced(here):
    Path("a").write_bytes(b"old")
    with open("a", "rb") as scanner:
        threading.Timer(0.2, scanner.close).start()
        atomic.write("a", b"new")
    assert tree(here) == {"a": b"new"}


def test_a_file_that_stays_open_fails_and_is_left_whole(command, here):
    original = put("a.png").read_bytes()
    with open("a.png", "rb"):
        status, _, errors = command("a.png", "-c", 4, "--in-place")
    assert status == 1 and "cannot write a.png" in errors and tree(here) == {"a.png": original}


def test_a_read_only_file_in_the_way_leaves_no_temporary_file(command, here):
    put("a.png")
    put("b.png").chmod(stat.S_IREAD)
    command("a.png", "-c", 4, "-o", "b.png", "--force")
    assert sorted(os.listdir()) == ["a.png", "b.png"]


def test_the_lock_keeps_other_processes_waiting(here):
    code = """
from colorquant.system.locking import locked
for _ in range(300):
    with locked("count", writing=True) as file:
        count = int(file.read() or 0)
        file.seek(0)
        file.write(b"%d" % (count + 1))
"""
    processes = [subprocess.Popen([sys.executable, "-c", code]) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    with locked("count", writing=False) as file:
        assert file.read() == b"900"


def test_spawned_workers_write_the_same_tree(here):
    many("in", 210, 8)
    for jobs in "1", "2":
        subprocess.run([*COMMAND, "in", "-c", "4", "-q", "-o", jobs, "-j", jobs], check=True)
    assert files_in("1") == files_in("2") and len(tree("2")) == 210
