"""Filter and compress a PNG's own samples again. Only an 8-bit still in true color may take another form."""

import struct

import numpy as np

from colorquant.arrays import packed
from colorquant.codecs.frames import EncodeSettings
from colorquant.codecs.marker import checksum_of
from colorquant.codecs.png import container, lossless, writer
from colorquant.codecs.png.chunks import chunk, read_chunks
from colorquant.codecs.png.lossless import RGB, RGBA, Form
from colorquant.codecs.png.samples import Layout
from colorquant.codecs.source import Source, as_stored


def repack(data: bytes, source: Source, settings: EncodeSettings) -> bytes:
    chunks, checksum = list(read_chunks(data)), checksum_of(as_stored(source))
    header = chunks[0][1]
    layout = Layout.of(header)
    kinds = [kind for kind, _ in chunks]
    tags = dict(reversed(chunks[: kinds.index(b"IDAT")]))
    animated = len(tags.get(b"acTL", b"")) == 8
    if layout.kind in (RGB, RGBA) and layout.depth == 8 and not (animated or settings.fixed_form or b"tRNS" in tags):
        samples = layout.samples([body for kind, body in chunks if kind == b"IDAT"], *struct.unpack_from(">II", header))
        pixels = packed(
            samples if layout.kind == RGBA else np.pad(samples, [(0, 0), (0, 0), (0, 1)], constant_values=255)
        )
        forms = lossless.forms_of(pixels, writer.may_be_gray(settings.metadata))
        form, coded = lossless.smallest(forms, settings.effort)
        return writer.file_of(form, [chunk(b"IDAT", coded)], settings.marked(checksum))
    body: list[bytes] = []
    sequence = 0

    def add(kind: bytes, content: bytes) -> None:
        nonlocal sequence
        if kind != b"IDAT":
            content, sequence = sequence.to_bytes(4) + content, sequence + 1
        body.append(chunk(kind, content))

    # Each run is a picture: the frame's control, if it has one, the kind of its data chunks, and their bodies.
    runs: list[tuple[bytes, list[bytes], list[memoryview]]] = [(b"", [], [])]
    for kind, content in chunks:
        if kind == b"fcTL" and animated:
            runs.append((bytes(content[4:]), [], []))
        elif kind == b"IDAT" or (kind == b"fdAT" and animated):
            runs[-1][1].append(kind)
            runs[-1][2].append(content if kind == b"IDAT" else content[4:])
    if animated:
        body.append(chunk(b"acTL", (len(runs) - 1).to_bytes(4) + tags[b"acTL"][4:]))
    for control, data_kinds, parts in runs:
        if control:
            add(b"fcTL", control)
        if parts:
            samples = layout.samples(parts, *struct.unpack_from(">II", control or header))
            form = Form(layout.kind, layout.depth, np.ascontiguousarray(samples).view(np.uint8))
            add(data_kinds[0], lossless.smallest([form], settings.effort)[1])
    palette = [chunk(kind, bytes(tags[kind])) for kind in (b"PLTE", b"tRNS") if kind in tags]
    return container.wrap([chunk(b"IHDR", bytes(header[:12]) + b"\0"), *palette, *body], settings.marked(checksum))
