"""Results without loss.

The same samples are every pixel's red, green, blue and alpha, hidden ones too. Otherwise only visible pixels count.
Both take the smallest form, except that an indexed file keeps its table and indices, and a gray one its values.
"""

from collections.abc import Iterator

import numpy as np

from colorquant.arrays import PackedRGBA, without_hidden_color
from colorquant.codecs import encoding
from colorquant.codecs.formats import PNG, Format
from colorquant.codecs.frames import DeltaFrames, IndexedFrames
from colorquant.codecs.png.chunks import read_chunks
from colorquant.codecs.source import Source, as_stored
from colorquant.color.indices import ColorTable
from colorquant.compression import content
from colorquant.compression.encoder import Candidate
from colorquant.settings import Settings


def has_own_form(source: Source, format: Format) -> bool:
    """Whether programs may read its indices or levels, which `format` can hold as they are."""
    info = source.info
    return not source.timing and format.ordered_palette and (info.table is not None or (info.gray and format == PNG))


def is_repacked(source: Source, file: bytes | None, format: Format, same_samples: bool) -> bool:
    """Whether its exact form is the file's own samples, coded again."""
    same_format = bool(file and source.info.stored) and format == source.info.format
    return same_format and (same_samples or source.info.lossy or bool(source.timing) or has_own_form(source, format))


def exact_candidate(
    source: Source, file: bytes | None, format: Format, settings: Settings, same_samples: bool
) -> Candidate | None:
    """None if `format` cannot hold it so. `file` is what `source` was decoded from, if their sizes are the same."""
    # It is marked as lossy only if the source was, in which case that has no checksum here.
    info, settings = source.info, settings.marking(lossy=settings.encode.marking.source_checksum is None)
    if file and info.stored and (repack := format.codec().repack) and is_repacked(source, file, format, same_samples):
        encode = settings.encode._replace(metadata=info.stored.kept(settings.keep))
        data = repack(file, source, encode._replace(fixed_form=content.has_fixed_form(source)))
        return _candidate(data, format) if data else None
    if not format.indexed:
        return Candidate.exact(file) if file else None
    if same_samples and info.profile:
        source = as_stored(source) if format.profile and _is_rgb(info.profile) else source
    if same_samples and (info.deep or source.info.profile):
        return None
    return min(_forms(source, format, settings, same_samples), key=lambda candidate: candidate.size, default=None)


def _candidate(data: bytes, format: Format) -> Candidate:
    tables = [len(body) // 3 for kind, body in read_chunks(data) if kind == b"PLTE"] if format == PNG else []
    return Candidate(100.0, 100.0, next(iter(tables), None), lambda: data)


def _is_rgb(profile: bytes) -> bool:
    return profile[16:20] == b"RGB "


def _forms(source: Source, format: Format, settings: Settings, same_samples: bool) -> Iterator[Candidate]:
    info, encode = source.info, settings.encode_for(source.info, graphic=True)

    def indexed(frames: IndexedFrames) -> Candidate:
        return Candidate(100.0, 100.0, len(frames.colors), lambda: encoding.encode_indexed(frames, format, encode))

    if info.indices is not None and info.table is not None and format.ordered_palette and not info.profile:
        yield indexed(IndexedFrames.still(info.indices, info.table))
        return
    hidden = info.hidden if same_samples else None
    if same_samples and info.indices is not None and info.table is not None:
        hidden = info.table[info.indices]
    if format.codec().write_pixels and not source.timing:
        pixels = next(source.frames())
        yield _candidate(encoding.encode_pixels(pixels if hidden is None else pixels | hidden, format, encode), format)
        return
    table = info.table if same_samples and format == info.format else None
    if hidden is None and (frames := _with_palette(source, table)):
        yield indexed(frames)


def _with_palette(source: Source, known: PackedRGBA | None) -> IndexedFrames | None:
    """None unless one palette has all its colors. A `known` one keeps its order, and has to be that one."""
    table = ColorTable(None if known is None else without_hidden_color(known))
    if any(table.indices(pixels) is None for pixels in source.frames()):
        return None
    if known is not None and len(table.colors) > len(known):
        return None
    colors = np.sort(table.colors) if known is None else known
    in_order = ColorTable(without_hidden_color(colors))
    frames = DeltaFrames(indices for pixels in source.frames() if (indices := in_order.indices(pixels)) is not None)
    return IndexedFrames(colors, frames.__iter__, source.timing)
