"""Text that is safe to show."""

import os
import re
import sys
from typing import TextIO

from colorquant.options import DEFINITIONS
from colorquant.system import machine


def is_terminal(file: TextIO) -> bool:
    """Windows takes every character device for a terminal, NUL too, but only a console has a size."""
    try:
        return file.isatty() and (not machine.WINDOWS or bool(os.get_terminal_size(file.fileno())))
    except (OSError, ValueError):
        return False


def obeys_escapes(terminal: TextIO) -> bool:
    """A console of Windows prints escape sequences as text until it is asked not to, which old ones refuse."""
    if sys.platform == "win32":
        from colorama.winterm import enable_vt_processing

        return bool(enable_vt_processing(terminal.fileno()))
    return True


def flag(option: str) -> str:
    return "--" + option.replace("_", "-")


def with_flags(message: str) -> str:
    """A message of the library, with each option spelled as the command takes it."""
    return re.sub(r"`(\w+)`", lambda word: flag(word[1]) if word[1] in ("output", *DEFINITIONS) else word[0], message)


def printable(text: str) -> str:
    """Escape control characters and stray bytes, so that a name can neither fail to print nor drive the terminal."""
    return text if text.isprintable() else "".join(map(_escaped, text))


def _escaped(letter: str) -> str:
    if letter.isprintable():
        return letter
    if "\udc80" <= letter <= "\udcff":  # how Python holds a byte that is not text
        return f"\\x{ord(letter) & 255:02x}"
    return ascii(letter)[1:-1]


def say(line: str, file: TextIO) -> None:
    encoding = file.encoding or "utf-8"
    file.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    file.flush()


def complain(*subjects: str, message: str) -> None:
    say(printable(": ".join(["colorquant", *subjects, with_flags(message)])), sys.stderr)


def size_text(count: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= 0.9995 * scale:
            return f"{count / scale:.{int(count < 9.95 * scale)}f} {unit}"
    return f"{count} B"
