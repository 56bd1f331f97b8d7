"""Read inputs, and write outputs by the rules for files that are in the way."""

import os
import sys
from typing import NamedTuple

from colorquant import atomic, threads
from colorquant.batch.outcome import Status
from colorquant.batch.walking import STREAM
from colorquant.codecs.encoding import valid_marker
from colorquant.codecs.source import DecodeSettings
from colorquant.errors import ColorquantError, cause
from colorquant.options import Options


class Files(NamedTuple):
    """The file system as one run sees it, from any machine."""

    options: Options
    home: str  # what relative paths start from, since a remote worker has its own idea
    token: str  # names the run's temporary files

    @classmethod
    def here(cls, options: Options) -> "Files":
        return cls(options, os.getcwd(), os.urandom(6).hex())

    def _at(self, path: str) -> str:
        return os.path.join(self.home, path)

    def read(self, path: str) -> bytes:
        if path == STREAM:
            return sys.stdin.buffer.read()
        with open(self._at(path), "rb", buffering=0) as file:
            return file.readall()

    def deliver(self, data: bytes, path: str, source: str | None) -> Status:
        """Write what was made from the image `source`. Without one, any other file in the way needs `force`."""
        if path == STREAM:
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
            return "written"
        target = self._at(path)
        try:
            if not os.path.isfile(target):
                os.makedirs(os.path.dirname(target), exist_ok=True)
            elif (old := self.read(path)) == data:
                return "unchanged"
            elif source is None and not self.options.force:
                raise ColorquantError(f"{path} exists; `force` replaces it")
            elif source is not None and not (self.options.in_place and path == source):
                self._check_replaceable(old, path, source)
            threads.check_cancelled()
            atomic.write(target, data, self.token)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise ColorquantError(f"cannot write {path}: {cause(error)}") from error
        return "written"

    def _check_replaceable(self, old: bytes, path: str, source: str) -> None:
        if source != STREAM and os.path.samefile(self._at(source), self._at(path)):
            raise ColorquantError(f"{path} is the input, and only `in_place` replaces that")
        if self.options.force or (source != STREAM and old == self.read(source)):
            return
        marker = valid_marker(old, DecodeSettings(self.options.max_pixels))
        if marker is None:
            story = "is an original, a copy of one, or an edited result"
        elif marker.in_place:
            story = "was written in place, so it may be the only copy"
        else:
            return
        raise ColorquantError(f"{path} exists and {story}; `force` replaces it")
