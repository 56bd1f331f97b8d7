"""The palette that users hold."""

import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from colorquant.arrays import Array, Bytes, Doubles, PackedRGBA, packed, unpacked
from colorquant.codecs.rgba import checked_samples, narrowed
from colorquant.color.css import parse_color, split_colors, to_hex
from colorquant.errors import ColorquantError, UsageError, naming
from colorquant.palette.entry import Entry, PaletteFile
from colorquant.system import atomic
from colorquant.system.paths import PathLike, extension, path_text

# These load on first use: compressing holds palettes too, but never describes their colors.
if TYPE_CHECKING:
    from colorquant.palette.highlights import Shades
    from colorquant.palette.swatches import ImageSwatch, Swatch


class Palette:
    """Colors in order, perhaps with names and shares. It indexes and converts like its `colors` array.

    >>> Palette(["red", "#00f8"]).hex
    ['#ff0000', '#0000ff88']
    """

    def __init__(self, colors: Any, names: Sequence[str] | None = None, shares: Iterable[float] | None = None) -> None:
        """`colors` is a string or list of CSS colors, or N×3 or N×4 values scaled as an image's are."""
        self._rgba = _as_rgba(split_colors(colors) if isinstance(colors, str) else colors)
        self._rgba.flags.writeable = False
        try:
            self.names: list[str] = [""] * len(self) if names is None else [str(name) for name in names]
            self.shares: Doubles | None = None if shares is None else np.fromiter(shares, float)
        except (TypeError, ValueError):
            raise ColorquantError("names must be a list of texts, and shares a list of numbers") from None
        self._counts: list[int] | None = None
        self._shades: Shades | None = None  # of the picture, where they tell more than the entries
        self._file = PaletteFile([])
        self.warnings: tuple[str, ...] = ()
        if len(self.names) != len(self) or (self.shares is not None and len(self.shares) != len(self)):
            raise ColorquantError(f"a palette of {len(self)} colors needs as many names and shares")

    @staticmethod
    def load(path: PathLike) -> "Palette":
        """Read a .gpl, .hex, .pal, .txt, .csv, .tsv, .act, .ase, .json or .png file, with its order and names."""
        from colorquant.palette import files

        with naming(path), open(path_text(path), "rb") as file:
            content = files.decode(file.read(files.MAX_FILE_BYTES + 1), extension(path_text(path)))
        entries = content.entries
        shares = [entry.share for entry in entries if entry.share is not None]
        colors = np.array([entry.color for entry in entries], np.uint8)
        palette = Palette(colors, [entry.name for entry in entries], shares if len(shares) == len(entries) else None)
        counts = [entry.pixels for entry in entries if entry.pixels is not None]
        palette._counts = counts if len(counts) == len(entries) else None
        palette._file = content
        palette.warnings = tuple(f"{path_text(path)}: {warning}" for warning in content.warnings)
        return palette

    def save(self, path: PathLike) -> None:
        """Write a .gpl, .hex, .pal, .txt, .csv, .act, .ase, .json, .png or .css file."""
        with naming(path):
            atomic.write(path, self.encode(extension(path_text(path))))

    def encode(self, extension: str) -> bytes:
        """The content of a file with this extension, such as "gpl" or ".gpl"."""
        from colorquant.palette import files

        extension = "." + str(extension).lower().removeprefix(".")
        return files.encode(self._content() if extension == ".json" else PaletteFile(self._entries()), extension)

    @property
    def colors(self) -> Bytes:
        """N×3 uint8, or N×4 if any color is translucent."""
        return self._rgba[:, :3] if (self._rgba[:, 3] == 255).all() else self._rgba

    @property
    def hex(self) -> list[str]:
        return [to_hex(color) for color in self._rgba.tolist()]

    @property
    def swatches(self) -> "list[Swatch]":
        """A named tuple for each color, with `hex`, `rgb`, `share`, `count`, `name`, `oklch`, `family` and `text`."""
        return [_swatch(entry) for entry in self._entries()]

    @property
    def dominant(self) -> "Swatch":
        """The color that the picture has most of, counting near shades together. It need not be an entry."""
        return _swatch(self._dominant())

    @property
    def accent(self) -> "Swatch | None":
        """The color to build a theme on: colorful, and of a hue that the picture has much of. None if all are gray."""
        return None if (accent := self._accent()) is None else _swatch(accent)

    def _dominant(self) -> Entry:
        from colorquant.palette import highlights

        return self._file.dominant or highlights.dominant(self._entries(), self._shades)

    def _accent(self) -> Entry | None:
        from colorquant.palette import highlights

        return self._file.accent or highlights.accent(self._entries(), self._shades)

    def _content(self) -> PaletteFile:
        return PaletteFile(self._entries(), self._dominant(), self._accent())

    def _entries(self) -> list[Entry]:
        shares = [None] * len(self) if self.shares is None else self.shares.tolist()
        counts = [None] * len(self) if self._counts is None else self._counts
        return list(map(Entry, map(tuple, self._rgba.tolist()), self.names, shares, counts))

    def __len__(self) -> int:
        return len(self._rgba)

    def __getitem__(self, index: Any) -> Bytes:
        colors: Bytes = self.colors[index]
        return colors

    def __iter__(self) -> Iterator[Bytes]:
        return iter(self.colors)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.colors, dtype)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Palette) and self.hex == other.hex

    def __hash__(self) -> int:
        return hash(self._rgba.tobytes())

    def __repr__(self) -> str:
        return f"Palette({self.hex})"

    def _repr_svg_(self) -> str:
        from colorquant.palette.files import web

        return web.to_svg(self._entries())


class ImagePalette(Palette):
    """The palette of an image. It has shares and counts, and a name for every color."""

    shares: Doubles

    def __init__(self, palette: Palette, pixels: Array, shades: "Shades | None" = None) -> None:
        """`pixels` is how many visible ones each color has. Estimates are rounded so that they keep their sum."""
        self._rgba, self._given_names = palette._rgba, palette.names
        self.shares = pixels / (pixels.sum() or 1)
        self._counts = np.diff(np.rint(pixels.cumsum()), prepend=0).astype(np.int64).tolist()
        self._shades, self._file, self.warnings = shades, PaletteFile([]), ()

    @cached_property
    def names(self) -> list[str]:  # type: ignore[override]
        from colorquant.palette.names import css_name

        colors = map(tuple, self._rgba.tolist())
        return [name or css_name(color) for name, color in zip(self._given_names, colors, strict=True)]

    if TYPE_CHECKING:

        @property
        def swatches(self) -> list[ImageSwatch]: ...  # type: ignore[override]
        @property
        def dominant(self) -> ImageSwatch: ...
        @property
        def accent(self) -> ImageSwatch | None: ...


def _swatch(entry: Entry) -> "Swatch":
    from colorquant.palette.swatches import swatch_of

    return swatch_of(entry)


def as_palette(given: Any) -> Palette:
    """What `palette=` and `lock=` take: a Palette, a path, or anything that the constructor does."""
    is_path = isinstance(given, str) and (extension(given)[1:].isalpha() or os.sep in given.partition("(")[0])
    if is_path or isinstance(given, os.PathLike):
        return Palette.load(given)
    try:
        palette = given if isinstance(given, Palette) else Palette(given)
    except ColorquantError as error:
        raise UsageError(str(error)) from None
    if not len(palette):
        raise UsageError("the palette has no colors")
    return palette


def to_packed(palette: Palette) -> PackedRGBA:
    return packed(palette._rgba)


def from_packed(colors: PackedRGBA, names: Sequence[str] | None = None) -> Palette:
    return Palette(unpacked(colors), names)


def _as_rgba(colors: Any) -> Bytes:
    if isinstance(colors, np.ndarray) and colors.dtype == np.uint8 and colors.shape[1:] == (4,):
        return colors.copy()
    if not isinstance(colors, Iterable) or getattr(colors, "ndim", 1) == 0:
        raise ColorquantError(f"a palette is a file name, CSS colors or an N×3 array, not {type(colors).__name__}")
    return np.array([_one_color(color) for color in colors], np.uint8).reshape(-1, 4)


def _one_color(color: Any) -> Sequence[int]:
    if isinstance(color, str):
        return parse_color(color)
    if not isinstance(color, Sequence | np.ndarray) or np.asarray(color, object).shape not in ((3,), (4,)):
        raise ColorquantError(f"a color is a CSS color or 3 or 4 numbers, not {color!r:.60}")
    return [*narrowed(checked_samples(np.asarray(color))).tolist(), 255][:4]
