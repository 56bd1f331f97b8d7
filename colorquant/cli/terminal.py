"""Text that is safe to show."""

import sys
from typing import TextIO


def printable(text: str) -> str:
    """Escape control characters and stray bytes, so that a name can neither fail to print nor drive the terminal."""
    if text.isprintable():
        return text
    return "".join(
        letter
        if letter.isprintable()
        else f"\\x{ord(letter) & 255:02x}"
        if "\udc80" <= letter <= "\udcff"
        else ascii(letter)[1:-1]
        for letter in text
    )


def say(line: str, file: TextIO) -> None:
    encoding = file.encoding or "utf-8"
    file.write(line.encode(encoding, "backslashreplace").decode(encoding) + "\n")
    file.flush()


def complain(*parts: str) -> None:
    say(printable(": ".join(["colorquant", *parts])), sys.stderr)


def size_text(count: int) -> str:
    for unit, scale in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if count >= 0.9995 * scale:
            return f"{count / scale:.{int(count < 9.95 * scale)}f} {unit}"
    return f"{count} B"
