"""Threads inside one image, and the cores and memory that the images of a run share.

Work is cut into pieces that do not depend on the number of cores, so results never do either. All
images of a run draw on one `Cores`, so threads across files and inside them do not oversubscribe.
"""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from colorquant.system.machine import usable_cores

Piece = TypeVar("Piece")
Result = TypeVar("Result")

BAND_PIXELS = 1 << 18
# Images wait until they fit under this together, unless nothing else is running.
PIXELS_IN_FLIGHT = 64_000_000


class Cancelled(BaseException):
    """The run that this work belongs to was stopped."""


class NeedsSharedCores(BaseException):
    """The image belongs where there are cores to share, and memory is counted."""


class Cores:
    """The cores that one run may keep busy. With `most_pixels`, a larger image raises `NeedsSharedCores`."""

    def __init__(self, count: int | None = None, most_pixels: int | None = None) -> None:
        self.count = count or usable_cores()
        self.most_pixels = most_pixels
        self.idle = threading.Semaphore(self.count)
        self.cancelled = False
        self.pixels = 0
        self.room = threading.Condition()

    def cancel(self) -> None:
        self.cancelled = True

    @contextmanager
    def working(self) -> Iterator[None]:
        """Occupy one core, and let `each` borrow the idle ones. Within another run, stay part of that."""
        if _current.get():
            yield
            return
        claim = _Claim(self)
        with self.idle:
            token = _current.set(claim)
            try:
                yield
            finally:
                _current.reset(token)
                with self.room:
                    self.pixels -= claim.pixels
                    self.room.notify_all()


class _Claim:
    """What one piece of work holds of its run: a core, and room for its pixels."""

    def __init__(self, cores: Cores) -> None:
        self.cores = cores
        self.pixels = 0


_current: ContextVar[_Claim | None] = ContextVar("claim", default=None)


def check_cancelled() -> None:
    if (claim := _current.get()) and claim.cores.cancelled:
        raise Cancelled


def reserve(pixels: int) -> None:
    """Wait for room to decode the first image of the current work. Its core helps the others meanwhile."""
    claim = _current.get()
    if claim is None or claim.pixels:
        return
    cores = claim.cores
    if cores.most_pixels and pixels > cores.most_pixels:
        raise NeedsSharedCores
    cores.idle.release()
    with cores.room:
        cores.room.wait_for(lambda: not cores.pixels or cores.pixels + pixels <= PIXELS_IN_FLIGHT)
        cores.pixels += pixels
        claim.pixels = pixels
    cores.idle.acquire()
    check_cancelled()


def bands(shape: tuple[int, ...], pixels: int = BAND_PIXELS, min_rows: int = 1) -> list[slice]:
    """Cut the rows of an image into even bands of at most about `pixels`, none under `min_rows`."""
    height, width = shape
    count = max(1, min(-(-height * width // pixels), height // min_rows))
    return [slice(height * band // count, height * (band + 1) // count) for band in range(count)]


def each(work: Callable[[Piece], Result], pieces: Sequence[Piece]) -> list[Result]:
    """Return `work(piece)` for all pieces, in order, helped by whichever cores of the run are idle."""
    check_cancelled()
    claim = _current.get()
    if claim is None or len(pieces) == 1:
        return [work(piece) for piece in pieces]
    cores = claim.cores
    waiting = iter(range(len(pieces)))
    results: dict[int, Result] = {}
    failures: list[BaseException] = []

    def drain() -> None:
        try:
            for number in waiting:
                if cores.cancelled:
                    raise Cancelled
                if not failures:
                    results[number] = work(pieces[number])
        except BaseException as failure:
            failures.append(failure)

    def assist() -> None:
        drain()
        cores.idle.release()

    helpers: list[threading.Thread] = []
    while len(helpers) < min(cores.count, len(pieces)) - 1 and cores.idle.acquire(blocking=False):
        helpers.append(threading.Thread(target=assist))
        helpers[-1].start()
    drain()
    for helper in helpers:
        helper.join()
    if failures:
        raise failures[0]
    return [results[number] for number in range(len(pieces))]
