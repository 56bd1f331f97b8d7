"""Results without loss.

Strictly exact is every sample, index and bit depth, and the color under alpha 0. Otherwise it is every visible pixel,
in the smallest form, except that an indexed file keeps its table and indices and a gray one its values.
"""

from collections.abc import Iterator

import numpy as np

from colorquant.arrays import Bytes, PackedRGBA, without_hidden_color
from colorquant.cluster.histogram import count_colors
from colorquant.codecs import encoding
from colorquant.codecs.formats import JPEG, PNG, Format
from colorquant.codecs.frames import DeltaFrames, IndexedFrames
from colorquant.codecs.marker import checksum_of
from colorquant.codecs.source import Source, as_stored
from colorquant.compression.encoder import Candidate
from colorquant.options import MAX_COLORS
from colorquant.settings import Settings

_CENSUS_PIXELS = 1024  # a sample of more colors than a palette holds soon shows that there are too many


def has_own_form(source: Source, format: Format) -> bool:
    """Whether programs may read its indices or levels, which `format` can hold as they are."""
    info = source.info
    return not source.timing and format.table and (info.table is not None or (info.gray and format == PNG))


def is_repacked(source: Source, file: bytes | None, format: Format, strict: bool) -> bool:
    """Whether its exact form is the file's own samples, coded again."""
    same_format = bool(file and source.info.stored) and format == source.info.format
    return same_format and (strict or format == JPEG or bool(source.timing) or has_own_form(source, format))


def exact_candidate(
    source: Source, file: bytes | None, format: Format, settings: Settings, strict: bool
) -> Candidate | None:
    """None if `format` cannot hold it so. `file` is what `source` was decoded from, if their sizes are the same."""
    info = source.info
    if file and info.stored and (repack := format.codec().repack) and is_repacked(source, file, format, strict):
        if format == JPEG and info.unread:
            return None
        encode = settings.encode._replace(metadata=info.stored.kept(settings.keep))
        encode = encode._replace(compressed=encode.unspoiled is None)  # which is to say that it had a lossy pass
        data = repack(file, checksum_of(as_stored(source)) if format == PNG else 0, encode)
        return Candidate(100.0, 100.0, None if info.table is None else len(info.table), lambda: data)
    if not format.indexed:
        return Candidate.exact(file) if file else None
    if strict and info.profile:
        source = as_stored(source) if format.profile and _is_rgb(info.profile) else source
        if settings.encode.unspoiled is not None:
            settings = settings._replace(encode=settings.encode._replace(unspoiled=checksum_of(source)))
    if strict and (info.deep or source.info.profile):
        return None
    return min(_forms(source, format, settings, strict), key=lambda candidate: candidate.size, default=None)


def _is_rgb(profile: bytes) -> bool:
    return profile[16:20] == b"RGB "


def _forms(source: Source, format: Format, settings: Settings, strict: bool) -> Iterator[Candidate]:
    info, encode = source.info, settings.encode_for(source.info, graphic=True)

    def indexed(frames: IndexedFrames) -> Candidate:
        return Candidate(100.0, 100.0, len(frames.colors), lambda: encoding.encode_indexed(frames, format, encode))

    if info.indices is not None and info.table is not None and format.table and not info.profile:
        yield indexed(IndexedFrames.still(info.indices, info.table))
        return
    hidden = info.hidden if strict else None
    if strict and info.indices is not None and info.table is not None:
        hidden = info.table[info.indices]
    if format.codec().write_pixels and not source.timing:
        pixels = next(source.frames())
        yield Candidate.exact(encoding.encode_pixels(pixels if hidden is None else pixels | hidden, format, encode))
        if not format.table or info.gray:
            return
    table = info.table if strict and format == info.format else None
    if hidden is None and (frames := _with_palette(source, table)):
        yield indexed(frames)


def _with_palette(source: Source, table: PackedRGBA | None) -> IndexedFrames | None:
    """None unless `table`, or else any one palette, has all its colors."""
    if table is None:
        table = np.zeros(0, np.uint32)
        for pixels in source.frames():
            histogram = count_colors(pixels, _CENSUS_PIXELS)
            table = np.union1d(table, np.append(histogram.colors, np.zeros(int(histogram.transparent > 0), np.uint32)))
            if len(table) > MAX_COLORS or not histogram.exact:
                return None
    visible = without_hidden_color(table)
    order = np.argsort(visible, kind="stable").astype(np.uint8)
    complete = True

    def frames() -> Iterator[Bytes]:
        nonlocal complete
        for pixels in source.frames():
            indices = order.take(np.searchsorted(visible[order], pixels), mode="clip")
            complete = np.array_equal(visible[indices], pixels)
            yield indices
            if not complete:
                return

    stored = DeltaFrames(frames()) if source.timing else list(frames())
    return IndexedFrames(table, stored.__iter__, source.timing) if complete else None
