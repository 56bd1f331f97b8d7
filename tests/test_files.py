import json
import multiprocessing
import os
import random
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from samples import COMMAND, by_pillow, distinct, encoded, noise, photo, put, tree

import colorquant
from colorquant import threads
from colorquant.batch.runner import Runner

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
    assert os.listdir("in/out") == ["a.png"]
    for arguments in (["in", "-o", "alias"], ["in/a.png", "-o", "link.png"], ["link.png", "-o", "in/a.png"]):
        assert command(*arguments, "-c", 4, "--force")[0] == 2
    assert (here / "in/a.png").read_bytes() == original


@posix
@pytest.mark.parametrize(
    "name", ["a b [1].png", "-dash.png", "花.png", "new\nline\x1b[31m.png", os.fsdecode(b"\xff.png")], ids=ascii
)
def test_odd_names_work_and_print_safely(command, name):
    put(name)
    status, out, _ = command("-c", 4, "--", name)
    assert status == 0 and out[:-1].isprintable() and os.path.exists(name[:-4] + "-4colors.png")
    assert json.loads(command("--json", "-c", 4, "--", name)[1])["input"] == name


def test_the_same_command_again_rewrites_nothing(command, here):
    put("a.jpg")
    put("a.png")
    put("set/b.png")
    stamps = []
    for _ in range(2):
        assert command(*sorted(os.listdir()), "-c", 16, "--plots")[0] == 0
        stamps.append({path: (path.stat().st_ino, path.stat().st_mtime_ns) for path in here.rglob("*.*")})
    assert stamps[0] == stamps[1] and len(stamps[0]) == 12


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
    many("in", 400)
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


@posix
def test_ctrl_c_stops_and_leaves_only_whole_files(here):
    many("in", 300, 200)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    # A test run in the background passes on that SIGINT is ignored.
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, "in", "-o", "out"], preexec_fn=listen, **pipes) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGINT)
        errors = process.communicate()[1]
    assert (process.returncode, errors) == (130, b"")
    assert 0 < len(tree("out")) < 300 and all(by_pillow(data).shape == (200, 200, 4) for data in tree("out").values())


@posix
def test_a_closed_pipe_ends_quietly(here):
    many("in", 100)
    with subprocess.Popen([*COMMAND, "in", "-c", "4"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_standard_input_to_standard_output(here):
    result = subprocess.run([*COMMAND, "-", "-c", "4"], input=encoded(photo(), "JPEG"), capture_output=True, check=True)
    assert len(distinct(by_pillow(result.stdout))) == 4 and b"4 colors" in result.stderr and not tree(here)


@posix
def test_a_terminal_gets_progress_a_hint_and_swatches(here):
    import pty
    import termios

    def on_terminal(*arguments):
        reader, writer = pty.openpty()
        termios.tcsetwinsize(writer, (24, 100))
        subprocess.run(
            [*COMMAND, *arguments], stdout=writer, stderr=writer, env={**os.environ, "NO_COLOR": ""}, check=True
        )
        os.close(writer)
        with open(reader, "rb", buffering=0) as screen:
            return screen.read(4096).decode()

    many("in", 2)
    assert "0/2" in on_terminal("in", "-c", "4")
    assert "--plots" in on_terminal("in/0/0.png", "-c", "4").splitlines()[-1]
    assert on_terminal("palette", "in/0/0.png").count("\x1b[48;2;") == 8


def test_the_report_and_json(command):
    size = put("a.jpg", photo(640, 427), quality=5).stat().st_size
    line = command("a.jpg", "-c", 64, "--dither")[1]
    grown = os.path.getsize("a-64colors.png")
    sizes = f"{size / 1000:.1f} kB -> {grown / 1000:.0f} kB (+{100 * (grown - size) / size:.0f}%)"
    assert line == f"a.jpg -> a-64colors.png  64 colors  {sizes}  larger than the input\n"
    assert json.loads(command("a.jpg", "-c", 64, "--dither", "--json")[1]) == {
        "input": "a.jpg",
        "output": "a-64colors.png",
        "status": "unchanged",
        "colors": 64,
        "bytes_in": size,
        "bytes_out": grown,
        "score": None,
        "message": None,
    }
    assert command("a.jpg", "-c", 4, "-q") == (0, "", "")


@pytest.mark.parametrize(
    "line",
    [
        *("-c 0", "-c 257", "-c x", "--quality 90-70", "--max-size big", "--effort max", "--dither-strength 2 -c 4"),
        *("-c 4 -o x.jpg", "-c 4 -o x.gif --format png", "--in-place -o x", "--in-place --format gif", "--nope"),
        *(
            "--palette red --quality 80",
            "--dither",
            "--palette red --lock blue",
            "-c 1 --lock red,blue",
            "--palette rde",
        ),
        *(
            "-c 4 --method full --distance cosine",
            "-c auto --quality 80",
            "-c 4 --plots -o -",
            "-c 9 --sample 5",
            "--json -q",
        ),
        *("a.png -c 4 -o x.png", "- -c 4"),
    ],
)
def test_wrong_usage_is_one_line_and_writes_nothing(command, here, line):
    put("a.png")
    status, out, errors = command("a.png", *line.split())
    assert (status, out, errors.count("\n"), list(tree(here))) == (2, "", 1, ["a.png"])


def test_help_and_version_do_not_load_numpy():
    code = "import sys, colorquant.cli as cli\ntry: cli.run(['--help'])\nfinally: print('numpy' in sys.modules)"
    lines = subprocess.check_output([sys.executable, "-c", code], text=True).splitlines()
    assert lines[-1] == "False" and all(flag in "".join(lines[:24]) for flag in ("--colors", "--quality", "--output"))


def test_trees_are_the_same_on_any_number_of_threads_and_on_processes(here):
    many("in", 12, 100)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for output, settings in {"one": {"jobs": 1}, "four": {"jobs": 4}, "pool": {"executor": pool}}.items():
            outcomes = list(colorquant.process(["in"], output, colors=16, dither=True, shared_palette=True, **settings))
            assert [outcome.status for outcome in outcomes] == ["written"] * 12
    assert tree("one") == tree("four") == tree("pool")


@posix
def test_a_dask_cluster_gives_the_same_tree_although_a_worker_is_killed(command, here):
    distributed = pytest.importorskip("distributed")
    many("in", 150, 100)
    assert command("in", "-o", "local")[0] == 0
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    address, dask = f"tcp://127.0.0.1:{port}", [sys.executable, "-m", "dask"]
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    (here / "elsewhere").mkdir()
    lines = [["scheduler", "--port", str(port)], *[["worker", address, "--nthreads", "1", "--no-nanny"]] * 2]
    processes = [subprocess.Popen([*dask, *line, *local], cwd="elsewhere", stderr=subprocess.DEVNULL) for line in lines]
    try:
        with distributed.Client(address, timeout=60) as client:
            client.wait_for_workers(2, 60)
        with subprocess.Popen([*COMMAND, "in", "-o", "remote", "--scheduler", address], stdout=subprocess.PIPE) as run:
            wait_for(lambda: len(list(here.glob("remote/*/*.png"))) >= 20)
            processes[1].kill()
            run.communicate(timeout=120)
        assert run.returncode == 0 and tree("remote") == tree("local")
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_cores_and_pixels_in_flight_are_bounded():
    lock, busy, most = threading.Lock(), {"threads": 0, "images": 0}, {"threads": 0, "images": 0}

    def count(kind, step):
        with lock:
            busy[kind] += step
            most[kind] = max(most[kind], busy[kind])

    def band(_):
        count("threads", 1)
        time.sleep(0.002)
        count("threads", -1)

    def image(number):
        threads.reserve(threads.PIXELS_IN_FLIGHT // 2)
        count("images", 1)
        threads.each(band, range(8))
        count("images", -1)
        return number

    assert list(Runner(jobs=4).map(image, zip(range(12)), 12)) == list(range(12))
    assert most["images"] <= 2 and most["threads"] <= 4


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


def test_a_kept_copy_gives_way_to_a_result_and_a_broken_jpeg_is_not_copied(command, here):
    put("in/a.png", noise(), optimize=True)
    (here / "in/b.jpg").write_bytes(encoded(photo(), "JPEG")[:900])
    (here / "in/todo.txt").write_text("P1 2 things to do")
    assert "1 kept, 1 failed" in command("in", "-o", "out", "--quality", 99)[1]
    assert "1 written, 1 failed" in command("in", "-o", "out", "--quality", "0-50")[1] and list(tree("out")) == [
        "a.png"
    ]


def test_only_an_image_extension_is_cut_from_a_name(command):
    put("Shot 10.30", format="PNG")
    assert command("Shot 10.30", "-c", 2)[0] == 0 and os.path.exists("Shot 10.30-2colors.png")


def test_in_place_keeps_extended_attributes(command):
    put("a.png")
    try:
        os.setxattr("a.png", "user.note", b"mine")
    except (AttributeError, OSError):
        pytest.skip("no extended attributes here")
    assert command("a.png", "-c", 4, "--in-place")[0] == 0 and os.getxattr("a.png", "user.note") == b"mine"
