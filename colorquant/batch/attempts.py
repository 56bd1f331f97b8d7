"""One bad file never stops the rest."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from colorquant.errors import ColorquantError, cause
from colorquant.system import threads

Result = TypeVar("Result")
Call = tuple[Any, ...]


class Failure(NamedTuple):
    """Stands in for the result of a call that raised."""

    message: str

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, MemoryError):
            return cls("not enough memory")
        if isinstance(error, ColorquantError | OSError):
            return cls(cause(error))
        return cls(f"{type(error).__name__}: {error}")


def attempt_each(cores: threads.Cores | int, work: Callable[..., Result], calls: list[Call]) -> list[Result | Failure]:
    """Call `work` with each of some lists of arguments. Another machine is told only a number of cores."""
    shared = threads.Cores(cores) if isinstance(cores, int) else cores
    return [attempt(shared, work, call) for call in calls]


def attempt(cores: threads.Cores, work: Callable[..., Result], call: Call) -> Result | Failure:
    try:
        with cores.working():
            return work(*call)
    except BrokenPipeError:
        raise
    except Exception as error:
        return Failure.of(error)
