"""One bad file never stops the rest."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from colorquant.errors import ColorquantError, cause
from colorquant.system import threads

Result = TypeVar("Result")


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


def attempt(cores: threads.Cores | int, work: Callable[..., Result], *arguments: Any) -> Result | Failure:
    try:
        with (threads.Cores(cores) if isinstance(cores, int) else cores).working():
            return work(*arguments)
    except BrokenPipeError:
        raise
    except Exception as error:
        return Failure.of(error)


def attempt_each(cores: int, work: Callable[..., Result], calls: list[tuple[Any, ...]]) -> list[Result | Failure]:
    return [attempt(cores, work, *call) for call in calls]
