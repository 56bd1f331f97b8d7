import gc
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import Future, ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from folders import files_in, many, posix, wait_for
from samples import COMMAND, by_pillow, not_under_wine, photo, put, tree

import colorquant
from colorquant.batch.runner import Runner
from colorquant.system import machine, threads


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


def test_trees_are_the_same_on_any_number_of_threads_and_on_processes(here):
    many("in", 12, 100)
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for output, settings in {"one": {"jobs": 1}, "four": {"jobs": 4}, "pool": {"executor": pool}}.items():
            outcomes = list(colorquant.process(["in"], output, colors=16, dither=True, shared_palette=True, **settings))
            assert [outcome.status for outcome in outcomes] == ["written"] * 12
    assert files_in("one") == files_in("four") == files_in("pool")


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
        assert (here / "remote/.colorquant").read_bytes() == (here / "local/.colorquant").read_bytes()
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


linux = pytest.mark.skipif(sys.platform != "linux", reason="finds processes through /proc")


def children_of(process):
    tasks = Path(f"/proc/{process.pid}/task")
    return [int(child) for child in (tasks / str(process.pid) / "children").read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def where_it_runs(pixels):
    threads.reserve(pixels)
    if pixels == 13:
        os._exit(1)
    return pixels, os.getpid()


def test_the_command_writes_the_same_tree_and_report_on_any_number_of_workers(here):
    many("in", 40, 32)
    put("in/1/large.png", photo(1100, 1000), compress_level=1)
    (here / "in/2/bad.png").touch()
    results = []
    for jobs in "1", "2", "5":
        run = subprocess.run([*COMMAND, "in", "-c", "16", "-o", "out", "-j", jobs], capture_output=True)
        results.append((run.returncode, run.stdout, run.stderr, files_in("out")))
        shutil.rmtree("out")
    assert results[0] == results[1] == results[2] and len(results[0][3]) == 42


@pytest.mark.parametrize("other_threads", [0, 1], ids=["alone", "threaded"])
def test_small_images_go_to_processes_and_large_ones_stay_and_a_crash_fails_one_call(other_threads):
    sizes = [100] * 200
    sizes[20], sizes[50] = 13, 5_000_000
    done = threading.Event()
    for _ in range(other_threads):  # which rules out forking
        threading.Thread(target=done.wait, daemon=True).start()
    results = list(Runner(2, small_files=200, set_up=gc.enable).map(where_it_runs, zip(sizes), 200))
    done.set()
    assert "crashed" in results.pop(20).message and results.pop(49) == (5_000_000, os.getpid())
    assert all(pixels == 100 and pid != os.getpid() for pixels, pid in results) and len(results) == 198
    assert not multiprocessing.active_children()


def test_an_executor_gets_small_files_in_chunks_and_a_lost_chunk_singly():
    sizes = []

    class Losing:
        def submit(self, function, jobs, work, chunk):
            sizes.append(len(chunk))
            future = Future()
            future.set_exception(OSError("lost")) if (-13,) in chunk else future.set_result(function(jobs, work, chunk))
            return future

    results = list(Runner(executor=Losing(), small_files=2000).map(abs, zip(range(0, -2000, -1)), 2000))
    assert results.pop(13).message == "lost" and results == [n for n in range(2000) if n != 13]
    assert max(sizes) == 16 and len(sizes) < 500


def test_the_library_starts_no_process(here, monkeypatch):
    many("in", 30, 16)
    monkeypatch.setattr(multiprocessing.process.BaseProcess, "start", None)
    assert {outcome.status for outcome in colorquant.process("in", "out", colors=4, jobs=2)} == {"written"}


@linux
@pytest.mark.parametrize("way", ["kill", "ctrl-c"])
def test_no_worker_outlives_the_command(here, way):
    many("in", 200, 100)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "start_new_session": True}
    listen = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen([*COMMAND, "in", "-o", "out", "-j", "3"], preexec_fn=listen, **pipes) as process:
        process.stdout.readline()
        workers = children_of(process)
        if way == "kill":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGINT)  # as a terminal sends it
        assert process.communicate(timeout=20)[1] == b"" and len(workers) == 3
    wait_for(lambda: not any(map(is_running, workers)))
    assert len(tree("out")) < 200 and all(name.endswith(".png") for name in tree("out"))


@not_under_wine("Dask never finishes setting its clock")
def test_a_scheduler_without_workers_is_reported(here):
    distributed = pytest.importorskip("distributed")
    put("a.png")
    local = {"host": "127.0.0.1", "dashboard_address": None, "processes": False, "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=0, **local) as cluster:
        words = [*COMMAND, "a.png", "-c", "4", "--scheduler", cluster.scheduler_address]
        with subprocess.Popen(words, stderr=subprocess.PIPE) as process:
            notice = process.stderr.readline()
            cluster.scale(1)
    assert b"waiting for workers" in notice and process.returncode == 0 and os.path.exists("a-4colors.png")


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/a/b", {"a/cpu.max": "50000 100000", "a/b/cpu.max": "400000 100000"}, 1),
        (
            "4:cpu,cpuacct:/docker/x",
            {"cpu,cpuacct/cpu.cfs_quota_us": "3000", "cpu,cpuacct/cpu.cfs_period_us": "1000"},
            3,
        ),
        ("4:cpuacct,cpu:/", {"cpu/cpu.cfs_quota_us": "2000", "cpu/cpu.cfs_period_us": "1000"}, 2),
        ("4:cpu:/\n3:cpuset:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "1000"}, None),
        ("", {}, None),
    ],
)
def test_the_core_count_respects_a_cgroup_quota(tmp_path, membership, files, cores):
    for name, text in {"memberships": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert machine.cpu_quota(str(tmp_path / "memberships"), str(tmp_path)) == cores
