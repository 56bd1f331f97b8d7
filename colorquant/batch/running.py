"""Run calls on threads or on any executor, a bounded number at a time, and stream their results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING, Any, TypeVar

from colorquant import threads

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Result = TypeVar("Result")

# Enough that a slow file at the head of the queue leaves no worker idle.
_WINDOW_A_THREAD, _REMOTE_WINDOW = 32, 1024


def _on(cores: threads.Cores | int, work: Callable[..., Result], *arguments: Any) -> Result:
    with (threads.Cores(cores) if isinstance(cores, int) else cores).working():
        return work(*arguments)


def stream(
    work: Callable[..., Result],
    calls: Iterable[tuple[Any, ...]],
    count: int,
    jobs: int | None,
    executor: "Executor | None" = None,
    lost: Callable[[tuple[Any, ...], Exception], Result] | None = None,
    ahead: int | None = None,
) -> Generator[Result, None, None]:
    """Yield `work(*call)` for `count` calls.

    `lost` stands in for a call that the executor could not finish. `ahead` limits the results that wait
    for each thread, where they are large.
    """
    cores = threads.Cores(jobs)
    if executor is None and min(count, cores.count) <= 1:
        yield from (_on(cores, work, *call) for call in calls)
        return

    from concurrent.futures import ThreadPoolExecutor

    pool = executor or ThreadPoolExecutor(cores.count)
    window = cores.count * (ahead or _WINDOW_A_THREAD) if executor is None else _REMOTE_WINDOW // (16 if ahead else 1)
    waiting: deque[tuple[tuple[Any, ...], Future[Result]]] = deque()

    def oldest() -> Result:
        call, future = waiting[0]
        try:
            return future.result()
        except Exception as error:
            if executor is None or lost is None:
                raise
            return lost(call, error)
        finally:
            waiting.popleft()

    try:
        for call in calls:
            # Another executor decides how many files run at once, so each gets one thread unless told more.
            waiting.append((call, pool.submit(_on, cores if executor is None else jobs or 1, work, *call)))
            while waiting and (len(waiting) >= window or waiting[0][1].done()):
                yield oldest()
        while waiting:
            yield oldest()
    finally:
        cores.cancelled = True
        for _, future in waiting:
            future.cancel()
        if executor is None:
            pool.shutdown()
