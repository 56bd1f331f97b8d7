"""Run calls on threads or on any executor, a bounded number at a time, and stream their results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from colorquant import threads
from colorquant.errors import ColorquantError, cause

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Result = TypeVar("Result")

# Results that may wait: enough that a slow file at the head of the queue leaves no worker idle.
_WINDOW_A_THREAD, _REMOTE_WINDOW = 32, 1024
_LARGE_RESULT = 16  # counts as this many


class Failure(NamedTuple):
    """Stands in for the result of a call that raised, since one bad file never stops the rest."""

    message: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, MemoryError):
            return cls("not enough memory")
        if isinstance(error, ColorquantError | OSError):
            return cls(cause(error))
        return cls(f"{type(error).__name__}: {error}")


def _attempt(cores: threads.Cores | int, work: Callable[..., Result], *arguments: Any) -> Result | Failure:
    try:
        with (threads.Cores(cores) if isinstance(cores, int) else cores).working():
            return work(*arguments)
    except BrokenPipeError:
        raise
    except Exception as error:
        return Failure.of(error)


class Runner(NamedTuple):
    jobs: int | None = None
    executor: "Executor | None" = None

    def map(
        self, work: Callable[..., Result], calls: Iterable[tuple[Any, ...]], count: int, large_results: bool = False
    ) -> Generator[Result | Failure, None, None]:
        """Yield `work(*call)` for `count` calls."""
        cores = threads.Cores(self.jobs)
        if self.executor is None and min(count, cores.count) <= 1:
            yield from (_attempt(cores, work, *call) for call in calls)
            return

        from concurrent.futures import ThreadPoolExecutor

        pool = self.executor or ThreadPoolExecutor(cores.count)
        window = _REMOTE_WINDOW if self.executor else cores.count * _WINDOW_A_THREAD
        if large_results:
            window //= _LARGE_RESULT
        # Another executor decides how many files run at once, so each gets one thread unless told more.
        share = (self.jobs or 1) if self.executor else cores
        waiting: deque[Future[Result | Failure]] = deque()
        try:
            for call in calls:
                waiting.append(pool.submit(_attempt, share, work, *call))
                while waiting and (len(waiting) >= window or waiting[0].done()):
                    yield _result(waiting.popleft())
            while waiting:
                yield _result(waiting.popleft())
        finally:
            cores.cancelled = True
            for future in waiting:
                future.cancel()
            if self.executor is None:
                pool.shutdown()


def _result(future: "Future[Result | Failure]") -> Result | Failure:
    try:
        return future.result()
    except BrokenPipeError:
        raise
    except Exception as error:  # the executor lost the call
        return Failure.of(error)
