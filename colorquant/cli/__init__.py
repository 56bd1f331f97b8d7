"""The `colorquant` command."""

import gc
import os
import sys
import warnings
from importlib import import_module

from colorquant.cli.arguments import parse
from colorquant.cli.process import set_up
from colorquant.cli.terminal import complain
from colorquant.codecs.formats import PNG, format_named
from colorquant.errors import ColorquantError, UsageError
from colorquant.system.machine import is_closed_pipe

_FAILED, _WRONG_USAGE, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141


def run(arguments: list[str]) -> int:
    """Run the command and return its exit status."""
    for_palette = arguments[:1] == ["palette"]
    try:
        given = parse(arguments[for_palette:], for_palette)
        module = import_module(f"colorquant.cli.{'palettes' if for_palette else 'images'}")
        if for_palette:
            set_up(needs_pillow=not all(format_named(name) == PNG for name in given["inputs"]))
        status: int = module.command(given)
    except ColorquantError as error:
        complain(message=str(error))
        return _WRONG_USAGE if isinstance(error, UsageError) else _FAILED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it flushes on exit
        if is_closed_pipe(error):
            return _PIPE_CLOSED
        complain(message=str(error))
        return _FAILED
    return status


def main() -> None:
    """The entry point, which unlike the library may set up the whole process."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # starting its pool takes longer than a small image does
    warnings.simplefilter("ignore")  # those that concern the user reach the report
    gc.disable()  # until `set_up`: the imports make many objects and no garbage
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115 - it was closed, and stays open to the end
    status = run(sys.argv[1:])
    if "distributed" not in sys.modules:  # which has its own things to shut down
        sys.stdout.flush()
        os._exit(status)  # every file is closed, and taking the interpreter apart is a twentieth of a small run
    sys.exit(status)
