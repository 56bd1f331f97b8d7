"""Run calls on threads, processes or any executor, a bounded number at a time, and stream their results in order."""

from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from colorquant.batch.attempts import Call, Result, attempt, attempt_each
from colorquant.batch.attempts import Failure as Failure
from colorquant.system import threads

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

Submit = Callable[[list[Call]], "Future[list[Any]]"]

# Results that may wait: enough that a slow file at the head of the queue leaves no worker idle.
_WINDOW_PER_THREAD, _REMOTE_WINDOW = 32, 1024
_LARGE_RESULT = 16  # a large result takes this many places of a window
_FILES_WORTH_PROCESSES, _LONGEST_CHUNK = 24, 16
_REMOTE_WORKERS = 16  # assumed, since an executor does not tell how many it has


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
        weight = _LARGE_RESULT if large_results else 1
        if self.executor:  # it decides how many files run at once, so each gets one thread unless told more
            chunks = _chunks(iter(calls), count, _REMOTE_WORKERS, large_results or 2 * self.small_files < count)
            submit: Callable[..., Any] = self.executor.submit
            yield from _in_order(partial(submit, attempt_each, self.jobs or 1, work), chunks, _REMOTE_WINDOW // weight)
            return
        if min(count, cores.count) <= 1:
            yield from (attempt(cores, work, call) for call in calls)
            return

        from concurrent.futures import Future, ThreadPoolExecutor

        with ExitStack() as stack:
            pool, workers = ThreadPoolExecutor(cores.count), None
            stack.callback(pool.shutdown, cancel_futures=True)
            stack.callback(cores.cancel)
            if self.set_up and (small := min(count, self.small_files)) >= _FILES_WORTH_PROCESSES:
                from colorquant.batch import processes

                if workers := processes.start(work, self.set_up, min(cores.count, small // 2), small):
                    stack.callback(workers.stop)
            run = partial(workers.run, cores, pool) if workers else partial(attempt_each, cores, work)
            chunks = _chunks(iter(calls), count, cores.count, large_results or not workers)
            for result in _in_order(partial(pool.submit, run), chunks, cores.count * _WINDOW_PER_THREAD // weight):
                yield result.result() if isinstance(result, Future) else result


def _chunks(calls: Iterator[Call], count: int, workers: int, singly: bool) -> Iterator[list[Call]]:
    """They get shorter toward the end, so that the workers finish together."""
    while chunk := list(islice(calls, 1 if singly else max(1, min(_LONGEST_CHUNK, count // (4 * workers))))):
        count -= len(chunk)
        yield chunk


def _in_order(submit: Submit, chunks: Iterator[list[Call]], window: int) -> Iterator[Any]:
    """The result of each call. At most `window` chunks are submitted ahead."""
    waiting: deque[tuple[list[Call], Future[list[Any]]]] = deque()
    try:
        for chunk in chunks:
            waiting.append((chunk, submit(chunk)))
            while waiting and (len(waiting) >= window or waiting[0][1].done()):
                yield from _results(submit, *waiting.popleft())
        while waiting:
            yield from _results(submit, *waiting.popleft())
    finally:
        for _, future in waiting:
            future.cancel()


def _results(submit: Submit, chunk: list[Call], future: "Future[list[Any]] | None" = None) -> list[Any]:
    """If the executor loses the chunk, its calls are sent again singly, so that only the one at fault fails."""
    try:
        return (future or submit(chunk)).result()
    except BrokenPipeError:
        raise
    except Exception as error:
        return [Failure.of(error)] if len(chunk) == 1 else [_results(submit, [call])[0] for call in chunk]
