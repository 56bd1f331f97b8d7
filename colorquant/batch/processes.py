"""Worker processes for small images, whose many short numpy calls keep threads waiting for the GIL.

A thread waits for each chunk and holds one of the run's cores meanwhile, so processes and threads together never use
more. A worker hands a large image back undecoded: threads share it by bands, and count its memory.
"""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from queue import SimpleQueue
from typing import Any

from colorquant.batch.attempts import Call, Failure, attempt
from colorquant.system import threads

_SMALL_PIXELS = 1_000_000
_MOST_WORKERS = threads.PIXELS_IN_FLIGHT // _SMALL_PIXELS
_FILES_WORTH_SPAWNING = 200  # a spawned worker imports numpy again
_SECONDS_TO_STOP = 2


def start(work: Callable[..., Any], set_up: Callable[[], None], count: int, files: int) -> "Workers | None":
    """None if they would not pay, or cannot be had. Forking is safe only on Linux, and before any thread starts."""
    forking = sys.platform == "linux" and threading.active_count() == 1
    if not forking and files < _FILES_WORTH_SPAWNING:
        return None
    workers = Workers(work, set_up)
    with suppress(OSError):  # a limit on processes or open files
        for _ in range(min(count, _MOST_WORKERS)):
            workers.idle.put(workers.start_one("fork" if forking else "spawn"))
    return None if workers.idle.empty() else workers


class Workers:
    def __init__(self, work: Callable[..., Any], set_up: Callable[[], None]) -> None:
        self._work, self._set_up = work, set_up
        self._started: list[multiprocessing.process.BaseProcess] = []
        self.idle: SimpleQueue[Connection | None] = SimpleQueue()  # None stands for one that died
        # Nothing is ever sent. The workers end when it closes, which a kill of this process does too.
        self._lifeline, self._held_end = multiprocessing.Pipe(duplex=False)

    def start_one(self, method: str) -> Connection:
        ours, theirs = multiprocessing.Pipe()
        inherited = self._held_end if method == "fork" else None
        context: Any = multiprocessing.get_context(method)
        process = context.Process(target=_serve, args=(self._work, self._set_up, theirs, self._lifeline, inherited))
        with theirs, _ctrl_c_deferred():
            process.start()
            self._started.append(process)
        return ours

    def run(self, cores: threads.Cores, pool: Executor, chunk: list[Call]) -> list[Any]:
        """The result of each call, or a future of `pool` if its image was handed back."""
        results: list[Any] = []
        worker = self.idle.get()
        try:
            with cores.working():
                while calls := chunk[len(results) :]:
                    if self._held_end.closed:
                        raise threads.Cancelled
                    try:
                        # An idle worker sends nothing, so there is something to read only if it died.
                        worker = worker if worker and not wait([worker], 0) else self.start_one("spawn")
                        worker.send(calls)
                        for call in calls:  # answered one by one, so that a crash fails the right file
                            result = worker.recv()
                            large = result is threads.NeedsSharedCores
                            results.append(pool.submit(attempt, cores, self._work, call) if large else result)
                    except (EOFError, OSError):
                        worker = None
                        results.append(Failure("its worker process crashed or was killed"))
        finally:
            self.idle.put(worker)
        return results

    def stop(self) -> None:
        """End them at their next band, and wait for that."""
        self._held_end.close()
        for process in self._started:
            process.join()


@contextmanager
def _ctrl_c_deferred() -> Iterator[None]:
    """So that a new process does not get it before it can ignore it."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(
    work: Callable[..., Any],
    set_up: Callable[[], None],
    connection: Connection,
    lifeline: Connection,
    inherited: Connection | None,
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the command hears it too, and closes the lifeline
    if inherited:
        inherited.close()
    cores = threads.Cores(1, _SMALL_PIXELS)
    threading.Thread(target=_exit_with, args=(lifeline, cores), daemon=True).start()
    warnings.simplefilter("ignore")  # as in the command: those that concern the user reach the report
    set_up()
    with suppress(EOFError, OSError, threads.Cancelled):
        while True:
            for call in connection.recv():
                try:
                    connection.send(attempt(cores, work, call))
                except threads.NeedsSharedCores:
                    connection.send(threads.NeedsSharedCores)
    os._exit(0)


def _exit_with(lifeline: Connection, cores: threads.Cores) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    cores.cancel()
    cores.idle.acquire(timeout=_SECONDS_TO_STOP)  # so that a write under way leaves no temporary file
    os._exit(0)
