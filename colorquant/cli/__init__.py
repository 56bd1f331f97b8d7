"""The `colorquant` command."""

import gc
import os
import sys
import warnings
from importlib import import_module

from colorquant.cli.arguments import parse
from colorquant.cli.terminal import complain
from colorquant.codecs.formats import PNG, format_named
from colorquant.errors import ColorquantError, UsageError

_FAILED, _WRONG_USAGE, _INTERRUPTED, _PIPE_CLOSED = 1, 2, 130, 141


def _lift_pillows_limit(inputs: list[str]) -> None:
    """--max-pixels is the limit. Files that our own readers decode need not wait for Pillow to load."""
    if not all(format_named(name) == PNG for name in inputs):
        from PIL import Image

        Image.MAX_IMAGE_PIXELS = None


def run(arguments: list[str]) -> int:
    """Run the command and return its exit status."""
    for_palette = arguments[:1] == ["palette"]
    try:
        given = parse(arguments[for_palette:], for_palette)
        _lift_pillows_limit(given["inputs"])
        module = import_module(f"colorquant.cli.{'palettes' if for_palette else 'images'}")
        if not gc.isenabled():
            gc.freeze()
            gc.enable()
        status: int = module.command(given)
    except ColorquantError as error:
        complain(message=str(error))
        return _WRONG_USAGE if isinstance(error, UsageError) else _FAILED
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python complains as it flushes on exit
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        complain(message=str(error))
        return _FAILED
    return status


def main() -> None:
    """The entry point, which unlike the library may set up the whole process."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # starting its pool takes longer than a small image does
    warnings.simplefilter("ignore")  # those that concern the user reach the report
    gc.disable()  # until the imports are done: they make many objects and no garbage
    sys.stdout = sys.stdout or open(os.devnull, "w")  # noqa: SIM115 - it was closed, and stays open to the end
    status = run(sys.argv[1:])
    if "distributed" not in sys.modules:  # which has its own things to shut down
        sys.stdout.flush()
        os._exit(status)  # every file is closed, and taking the interpreter apart is a twentieth of a small run
    sys.exit(status)
