"""Turn decoded samples of any layout into upright sRGB pixels, a band at a time."""

from collections.abc import Callable

import numpy as np

from colorquant.arrays import Array, Bytes, PackedRGBA, packed
from colorquant.codecs.source import DecodeSettings, Source, SourceInfo, with_frames
from colorquant.errors import ColorquantError
from colorquant.kernels import convert
from colorquant.system import threads

OVERSHOOT = 0.3  # of floats past 0 and 1, as a cubic resize leaves it at the sharpest corner


class Assembler:
    """Makes the pixels of one file, whose samples are gray (`mode` L), RGB or CMYK, with or without alpha."""

    def __init__(
        self, info: SourceInfo, settings: DecodeSettings, profile: bytes | None = None, mode: str = "RGB"
    ) -> None:
        self._info, self._settings = info, settings
        self.conversion, info.metadata = None, info.metadata._replace(plain_srgb=True)
        if profile:
            from colorquant.color import icc

            found = icc.conversion(profile)
            if found is None or (found.mode != mode and (found.mode, mode) != ("RGB", "L")):
                info.warnings.append("its color profile is broken or does not fit the image; read as sRGB")
            elif not found.is_srgb and settings.convert:
                self.conversion, info.profile, info.metadata = found, profile, info.metadata.in_srgb()
            elif not found.is_srgb:
                info.metadata = info.metadata._replace(profile=profile, plain_srgb=False)

    def still(self, height: int, width: int, samples_of: Callable[[slice], Array]) -> PackedRGBA:
        """The pixels of a file's only picture."""
        if not self._settings.inspect:
            return self(height, width, samples_of)
        hidden = np.zeros((height, width), np.uint32)  # takes no memory until it is written to
        found = []

        def noting_hidden(rows: slice) -> Array:
            samples = samples_of(rows)
            if samples.shape[2] in (2, 4) and not self._four_inks:
                rgba = narrowed(samples)
                colors = packed(rgba if rgba.shape[2] == 4 else rgba[..., [0, 0, 0, 1]])
                if (under := (colors > 0) & (colors < 1 << 24)).any():
                    np.copyto(hidden[rows], colors, where=under)
                    found.append(rows)
            return samples

        pixels = self(height, width, noting_hidden)
        self._info.hidden = hidden if found else None
        return pixels

    def table(self, entries: Bytes) -> PackedRGBA:
        """The colors of a palette of N×4 entries."""
        self._info.table = packed(entries)
        colors: PackedRGBA = self(1, len(entries), lambda _: entries[None])[0]
        return colors

    @property
    def _four_inks(self) -> bool:
        return self.conversion is not None and self.conversion.mode == "CMYK"

    def __call__(self, height: int, width: int, samples_of: Callable[[slice], Array]) -> PackedRGBA:
        """`samples_of(rows)` gives H×W×C of uint8 or uint16."""
        pixels = np.empty((height, width), np.uint32)

        def fill(rows: slice) -> None:
            samples = self._in_srgb(samples_of(rows))
            flat = samples.reshape(len(samples), -1)
            if flat.strides[1] != 1:
                flat = np.ascontiguousarray(flat)
            convert.to_rgba(flat, samples.shape[2], pixels[rows])

        threads.each(fill, threads.bands((height, width), 4 * threads.BAND_PIXELS))
        return pixels

    def _in_srgb(self, samples: Array) -> Bytes:
        if self.conversion is None:
            return narrowed(samples)
        inks = 1 if samples.shape[2] < 3 else len(self.conversion.mode)
        converted = self.conversion(samples[..., :inks])
        if (
            self._settings.inspect
            and not self._info.clipped
            and self.conversion.clips(narrowed(samples[..., :inks]), converted)
        ):
            self._info.clipped = True
        return converted if inks == samples.shape[2] else np.dstack([converted, narrowed(samples[..., inks])])


def narrowed(samples: Array) -> Bytes:
    return samples if samples.dtype == np.uint8 else ((samples.astype(np.uint32) + 128) // 257).astype(np.uint8)


def checked_samples(values: Array) -> Array:
    """Scale an array's values to uint8, or leave them uint16."""
    kind = values.dtype.kind
    if kind == "u" and values.itemsize <= 2:
        return values
    if kind not in "iuf":
        raise ColorquantError(f"pixel values must be integers or floats, not {values.dtype}")
    limit, slack = (1, OVERSHOOT) if kind == "f" else (255, 0)
    low, high = values.min(), values.max()
    if not -slack <= low <= high <= limit + slack:
        found = "NaN" if np.isnan(low) else f"{low if low < -slack else high:g}"
        raise ColorquantError(f"{values.dtype.name} pixel values must be from 0 to {limit}, but one is {found}")
    return (values.astype(np.float32).clip(0, 1) * 255 + 0.5 if kind == "f" else values).astype(np.uint8)


def upright(source: Source) -> Source:
    info = source.info
    turn = info.metadata.orientation
    if turn == 1:
        return source

    def turned(pixels: Array) -> Array:
        view = _mirrored(pixels.T if turn >= 5 else pixels, turn)
        result = np.empty(view.shape, view.dtype)
        threads.each(lambda rows: np.copyto(result[rows], view[rows]), threads.bands(view.shape))
        return result

    shape = source.shape[::-1] if turn >= 5 else source.shape
    info.metadata = info.metadata.upright(shape)
    info.indices, info.hidden = (None if plane is None else turned(plane) for plane in (info.indices, info.hidden))
    return with_frames(source, turned, shape)


def turned_back(pixels: PackedRGBA, turn: int) -> PackedRGBA:
    """A view of an upright picture as a file with this orientation stores it."""
    view = _mirrored(pixels, turn)
    return view.T if turn >= 5 else view


def _mirrored(pixels: Array, turn: int) -> Array:
    return pixels[:: -1 if turn in (3, 4, 7, 8) else 1, :: -1 if turn in (2, 3, 6, 7) else 1]
