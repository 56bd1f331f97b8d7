"""The compressed file that users hold."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from colorquant.codecs.decoding import decode
from colorquant.codecs.formats import FORMATS, Format, format_named, output_named
from colorquant.codecs.source import DecodeSettings, Source
from colorquant.errors import naming
from colorquant.system import atomic
from colorquant.system.paths import PathLike, path_text


@dataclass(frozen=True)
class Compressed:
    """`data` is a whole file in `format`. If `kept`, it is a copy of the original, and `message` says why."""

    data: bytes = field(repr=False)
    format: str
    score: float
    colors: int | None = None  # None without a palette
    kept: bool = False
    message: str = ""
    warnings: tuple[str, ...] = ()
    _shape: tuple[int, ...] = field(default=(), repr=False, compare=False)  # unknown if it was not decoded
    _convert: Callable[[Format], "Compressed"] | None = field(default=None, repr=False, compare=False)

    def save(self, path: PathLike) -> None:
        """Write atomically. An extension that names another format compresses to that, whatever its size."""
        named = format_named(path_text(path))
        as_it_is = named == FORMATS[self.format] or (self.kept and named is None)
        with naming(path):
            atomic.write(
                path, self.data if as_it_is else self._converted(output_named(path_text(path), compressing=True))
            )

    def _converted(self, format: Format) -> bytes:
        assert self._convert
        result = self._convert(format)
        object.__setattr__(self, "warnings", tuple(dict.fromkeys([*self.warnings, *result.warnings])))
        return result.data

    def _converting_with(self, convert: Callable[[Format], "Compressed"]) -> "Compressed":
        return replace(self, _convert=convert)

    def _as_source(self) -> Source:
        return decode(self.data, DecodeSettings())

    def _repr_html_(self) -> str:
        from base64 import b64encode

        subtype = f"{self.format}+xml" if FORMATS[self.format].vector else self.format
        return f'<img src="data:image/{subtype};base64,{b64encode(self.data).decode()}">'
