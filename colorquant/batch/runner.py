"""Run calls on threads, processes or any executor, a bounded number at a time, and stream their results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from colorquant.batch.attempts import Failure as Failure
from colorquant.batch.attempts import attempt, attempt_each
from colorquant.system import threads

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

    from colorquant.batch.processes import Workers

Result = TypeVar("Result")
Call = tuple[Any, ...]

# Results that may wait: enough that a slow file at the head of the queue leaves no worker idle.
_WINDOW_A_THREAD, _REMOTE_WINDOW = 32, 1024
_LARGE_RESULT = 16  # counts as this many
_FILES_WORTH_PROCESSES, _LONGEST_CHUNK = 24, 16
_REMOTE_WORKERS = 16  # an executor does not say


class Runner(NamedTuple):
    jobs: int | None = None
    executor: "Executor | None" = None
    small_files: int = 0  # these go to processes or to the executor in chunks
    # Called before the work, here and in each process. Only the command gives it, and only then are any started.
    set_up: Callable[[], None] | None = None

    def map(
        self, work: Callable[..., Result], calls: Iterable[Call], count: int, large_results: bool = False
    ) -> Generator[Result | Failure, None, None]:
        """Yield `work(*call)` for `count` calls."""
        if self.set_up:
            self.set_up()
        cores = threads.Cores(self.jobs)
        if self.executor:
            yield from self._on_executor(self.executor, work, iter(calls), count, large_results)
        elif min(count, cores.count) <= 1:
            yield from (attempt(cores, work, *call) for call in calls)
        else:
            yield from self._on_all_cores(work, iter(calls), count, cores, large_results)

    def _on_executor(
        self, executor: "Executor", work: Callable[..., Result], calls: Iterator[Call], count: int, large_results: bool
    ) -> Iterator[Result | Failure]:
        """It decides how many files run at once, so each gets one thread unless told more."""
        sent: deque[list[Call]] = deque()

        def send(chunk: list[Call]) -> "Future[list[Result | Failure]]":
            return executor.submit(attempt_each, self.jobs or 1, work, chunk)

        def futures() -> "Iterator[Future[list[Result | Failure]]]":
            for chunk in _chunks(calls, count, _REMOTE_WORKERS, large_results or 2 * self.small_files < count):
                sent.append(chunk)
                yield send(chunk)

        for results in _in_order(futures(), _REMOTE_WINDOW // _LARGE_RESULT if large_results else _REMOTE_WINDOW):
            chunk = sent.popleft()
            if not isinstance(results, Failure):
                yield from results
                continue
            for call in chunk:  # singly, so that only the file that ends a worker fails
                try:
                    yield send([call]).result()[0] if len(chunk) > 1 else results
                except Exception as error:
                    yield Failure.of(error)

    def _on_all_cores(
        self, work: Callable[..., Result], calls: Iterator[Call], count: int, cores: threads.Cores, large_results: bool
    ) -> Iterator[Result | Failure]:
        window = cores.count * (_WINDOW_A_THREAD // _LARGE_RESULT if large_results else _WINDOW_A_THREAD)
        workers = self._workers(work, min(count, self.small_files), cores)
        with _thread_pool(cores) as pool:
            if workers is None:
                yield from _in_order((pool.submit(attempt, cores, work, *call) for call in calls), window)
                return
            try:
                chunks = _chunks(calls, count, cores.count, large_results)
                for futures in _in_order((pool.submit(workers.run, chunk, cores, pool) for chunk in chunks), window):
                    assert not isinstance(futures, Failure), futures.message
                    yield from map(_result, futures)
            finally:
                workers.stop()

    def _workers(self, work: Callable[..., Any], small_files: int, cores: threads.Cores) -> "Workers | None":
        if small_files < _FILES_WORTH_PROCESSES or not self.set_up:
            return None

        from colorquant.batch import processes

        return processes.start(work, self.set_up, min(cores.count, small_files // 2), small_files)


def _chunks(calls: Iterator[Call], count: int, workers: int, singly: bool) -> Iterator[list[Call]]:
    """They get shorter toward the end, so that the workers finish together."""
    while chunk := list(islice(calls, 1 if singly else max(1, min(_LONGEST_CHUNK, count // (4 * workers))))):
        count -= len(chunk)
        yield chunk


@contextmanager
def _thread_pool(cores: threads.Cores) -> "Iterator[Executor]":
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(cores.count)
    try:
        yield pool
    finally:
        cores.cancelled = True
        pool.shutdown(cancel_futures=True)


def _in_order(futures: "Iterator[Future[Result]]", window: int) -> Iterator[Result | Failure]:
    """Draw at most `window` futures ahead of their results."""
    waiting: deque[Future[Result]] = deque()
    try:
        for future in futures:
            waiting.append(future)
            while waiting and (len(waiting) >= window or waiting[0].done()):
                yield _result(waiting.popleft())
        while waiting:
            yield _result(waiting.popleft())
    finally:
        for future in waiting:
            future.cancel()


def _result(future: "Future[Result]") -> Result | Failure:
    try:
        return future.result()
    except BrokenPipeError:
        raise
    except Exception as error:  # the executor lost the call
        return Failure.of(error)
