import errno
import os
import random
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from folders import many, posix, reports
from PIL import Image
from samples import COMMAND, by_pillow, distinct, encoded, noise, photo, put, tree

import colorquant
from colorquant import pipeline


@posix
def test_in_place_keeps_format_permissions_and_links(command, here):
    put("a.gif").chmod(0o640)
    put("real/b.png")
    os.symlink("real/b.png", "b.png")
    jpeg = put("c.jpg").read_bytes()
    status, _, errors = command("a.gif", "b.png", "real", "c.jpg", "-c", 4, "--in-place")
    assert status == 1 and "never changes a format" in errors and (here / "c.jpg").read_bytes() == jpeg
    assert Image.open("a.gif").format == "GIF" and os.stat("a.gif").st_mode & 0o777 == 0o640
    assert os.path.islink("b.png") and len(distinct(by_pillow("real/b.png"))) == 4


@posix
def test_a_full_disk_damages_nothing(here):
    import resource

    many("in", 4, 200)
    before = tree("in")
    limited = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))}
    result = subprocess.run([*COMMAND, "in", "--in-place", "-c", "64"], capture_output=True, text=True, **limited)
    assert result.returncode == 1 and result.stderr.count("file too large") == 4 and tree("in") == before


@posix
def test_being_killed_at_20_moments_damages_nothing(here):
    many("in", 400, 32)
    old = tree("in")
    new = {name: colorquant.quantize(data, 16).to_array() for name, data in old.items()}
    moments = random.Random(0)
    for _ in range(20):
        with subprocess.Popen([*COMMAND, "in", "--in-place", "-c", "16"], stdout=subprocess.PIPE) as process:
            while b"unchanged" in process.stdout.readline():
                pass
            time.sleep(moments.uniform(0, 0.004))
            process.kill()
    now = tree("in")
    changed = [name for name in old if now[name] != old[name]]
    assert len(changed) >= 20 and all(np.array_equal(by_pillow(now[name])[..., :3], new[name]) for name in changed)


def test_in_place_keeps_extended_attributes(command):
    put("a.png")
    try:
        os.setxattr("a.png", "user.note", b"mine")
    except (AttributeError, OSError):
        pytest.skip("no extended attributes here")
    assert command("a.png", "-c", 4, "--in-place")[0] == 0 and os.getxattr("a.png", "user.note") == b"mine"


@pytest.mark.parametrize("moment", [(pipeline, "prepare"), (os, "fsync")], ids=["working", "writing"])
@pytest.mark.parametrize("flags", [[], ["-c", 4]])
@pytest.mark.parametrize("renamed", [False, True])
def test_a_save_or_a_rename_during_the_run_is_left_alone(command, here, monkeypatch, moment, flags, renamed):
    original, saved = put("a.png", photo()).read_bytes(), encoded(noise())
    real = getattr(*moment)

    def interfering(*arguments):
        if renamed and os.path.exists("a.png"):
            os.rename("a.png", "b.png")
        elif not renamed:
            Path("a.png").write_bytes(saved)
        return real(*arguments)

    monkeypatch.setattr(*moment, interfering)
    _, out, errors = command("a.png", "--in-place", "--force", *flags)
    assert "changed or moved during the run" in out + errors
    assert tree(here) == ({"b.png": original} if renamed else {"a.png": saved})


def test_a_read_only_file_is_left_alone(command, here):
    put("a.png", photo()).chmod(0o444)
    before = tree(here)
    status, out, _ = command("a.png", "--in-place", "--force")
    assert status == 0 and "kept: it is read-only" in out
    for unmet in (["-c", 4], ["--resize", 20], ["--max-size", "5k"]):
        status, _, errors = command("a.png", "--in-place", *unmet)
        assert status == 1 and "read-only" in errors
    assert tree(here) == before


@posix
def test_a_link_in_a_folder_is_not_followed_out_of_it(command):
    master, inside = put("masters/a.png", photo()).read_bytes(), put("in/z.png", photo()).read_bytes()
    os.symlink("../masters/a.png", "in/a.png")
    os.symlink("z.png", "in/b.png")
    statuses = {name: report["status"] for name, report in reports(command, "in", "--in-place").items()}
    assert statuses == {"a.png": "kept", "z.png": "written"} and os.path.islink("in/b.png")
    assert tree("in")["a.png"] == master and len(tree("in")["b.png"]) < len(inside)


@pytest.mark.skipif(os.name != "posix" or os.geteuid() != 0, reason="only root can make another's file")
@pytest.mark.parametrize("obstacle", [None, "not root", errno.EPERM, errno.EINVAL])
def test_anothers_file_keeps_its_owner_and_group_or_is_left_alone(command, here, monkeypatch, obstacle):
    def refuse(*_):
        raise OSError(obstacle, os.strerror(obstacle))

    os.chown(put("a.png", photo()), 1234, 5678)
    before = tree(here)
    if obstacle == "not root":
        monkeypatch.setattr(os, "geteuid", lambda: 1000)
    elif obstacle:
        monkeypatch.setattr(os, "chown", refuse)
    status, out, _ = command("a.png", "--in-place")
    assert status == 0 and (os.stat("a.png").st_uid, os.stat("a.png").st_gid) == (1234, 5678)
    assert (tree(here) == before) == ("owner or group" in out) == bool(obstacle)


@posix
def test_a_failing_chown_is_no_obstacle_where_the_owner_stays(command, monkeypatch):
    def refuse(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    put("a.png", photo())
    monkeypatch.setattr(os, "chown", refuse)
    assert reports(command, "a.png", "--in-place")["a.png"]["status"] == "written"


@pytest.mark.parametrize("kind", ["depth map", "labels", "second picture", "inks"])
def test_resizing_in_place_takes_nothing_but_size(command, here, kind):
    picture = Image.fromarray(photo(60, 40))
    data = {
        "depth map": encoded(Image.fromarray(np.arange(2400, dtype=np.uint16).reshape(40, 60) * 27)),
        "labels": encoded(np.arange(3, dtype=np.uint8).repeat(800).reshape(40, 60) * 10),
        "second picture": encoded(picture, "MPO", save_all=True, append_images=[picture]),
        "inks": encoded(picture.convert("CMYK"), "JPEG"),
    }[kind]
    path = here / ("a.png" if kind in ("depth map", "labels") else "a.jpg")
    path.write_bytes(data)
    status, _, errors = command(path.name, "--in-place", "--resize", 30)
    assert status == 1 and "--recompress" in errors and path.read_bytes() == data
    assert command(path.name, "--in-place", "--resize", 30, "--recompress")[0] == 0 and Image.open(path).width == 30
