import errno
import io
import json
import os
import subprocess
import sys

import pytest
from folders import many, posix
from samples import COMMAND, by_pillow, distinct, encoded, noise, photo, put, tree

from colorquant.cli import run
from colorquant.system import machine


@posix
@pytest.mark.parametrize(
    "name", ["a b [1].png", "-dash.png", "花.png", "new\nline\x1b[31m.png", "\udcff.png"], ids=ascii
)
def test_odd_names_work_and_print_safely(command, name):
    put(name)
    status, out, _ = command("-c", 4, "--", name)
    assert status == 0 and out[:-1].isprintable() and os.path.exists(name[:-4] + "-4colors.png")
    assert json.loads(command("--json", "-c", 4, "--", name)[1])["input"] == name


@pytest.mark.parametrize("words", [["in"], ["in/0/0.png", "-o", "-"], ["palette", "in"]], ids=" ".join)
def test_a_closed_pipe_ends_quietly(here, words):
    many("in", 100)
    with subprocess.Popen([*COMMAND, *words, "-c", "4"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 141)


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
            [*COMMAND, *arguments],
            stdout=writer,
            stderr=writer,
            env={**os.environ, "NO_COLOR": "", "COLORTERM": "truecolor"},
            check=True,
        )
        os.close(writer)
        with open(reader, "rb", buffering=0) as screen:
            return screen.read(4096).decode()

    many("in", 2)
    assert "0/2" in on_terminal("in", "-c", "4")
    assert "--plots" in on_terminal("in/0/0.png", "-c", "4").splitlines()[-1]
    assert on_terminal("palette", "in/0/0.png").count("\x1b[48;2;") == 10  # with the dominant and the accent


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
        "width": 640,
        "height": 427,
        "dry_run": False,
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


@pytest.mark.parametrize("words", [[], ["palette"]])
def test_h_is_one_screen_and_help_has_everything(words):
    brief, full = (subprocess.check_output([*COMMAND, *words, flag], text=True) for flag in ("-h", "--help"))
    assert len(brief.splitlines()) <= 23 and max(map(len, (brief + full).splitlines())) <= 80
    assert "--colors" in brief and "--help" in brief and "--seed" not in brief and "--seed" in full


def test_files_kept_for_one_reason_share_a_line(command):
    for number in range(31):
        put(f"in/{number:02}.tif", noise(4, 4))
    kept, total = command("in", "-o", "out")[1].splitlines()
    assert kept.startswith("31 kept: TIFF") and kept.endswith("and 28 more)") and total.startswith("31 files: 31 kept")


def test_a_closed_pipe_on_windows_is_einval(here, monkeypatch):
    class Closed(io.FileIO):
        def write(self, _):
            raise OSError(errno.EINVAL, "Invalid argument")

    put("a.png")
    monkeypatch.setattr(machine, "WINDOWS", True)
    for flags in [], ["-o", "-"]:
        monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Closed("pipe", "w")))
        assert run(["a.png", "-c", "4", *flags]) == 141


def test_a_device_without_a_console_is_no_terminal_on_windows(here, monkeypatch):
    class Nul(io.FileIO):
        def isatty(self):
            return True

    put("a.png")
    monkeypatch.setattr(machine, "WINDOWS", True)
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Nul("device", "w")))
    assert run(["a.png", "-c", "4", "-o", "-"]) == 0 and by_pillow("device").shape == (48, 64, 4)


@pytest.mark.parametrize("input", ["in/a.png", "in"])
def test_a_png_run_loads_neither_pillow_nor_worker_processes(here, input):
    put("in/a.png")
    code = f"import sys, colorquant.cli as cli; cli.run([{input!r}, '-q']); print(*sys.modules)"
    assert not {"PIL", "multiprocessing", "tqdm"} & set(
        subprocess.check_output([sys.executable, "-c", code], text=True).split()
    )
