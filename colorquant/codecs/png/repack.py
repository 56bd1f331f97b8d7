"""Filter and compress a PNG's own samples again. Color type, bit depth, palette and frames stay as they are."""

import struct

import numpy as np

from colorquant.codecs.frames import EncodeSettings
from colorquant.codecs.png import container, writer
from colorquant.codecs.png.chunks import chunk, read_chunks
from colorquant.codecs.png.samples import Layout


def repack(data: bytes, checksum: int, settings: EncodeSettings) -> bytes:
    """`data` is known to decode, and `checksum` is that of its pixels."""
    chunks = list(read_chunks(data))
    header = chunks[0][1]
    layout = Layout.of(header)
    kinds = [kind for kind, _ in chunks]
    tags = dict(reversed(chunks[: kinds.index(b"IDAT")]))
    animated = len(tags.get(b"acTL", b"")) == 8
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
            rows = np.ascontiguousarray(samples).view(np.uint8)
            add(data_kinds[0], writer.smallest_pixel_data(rows, layout.depth, layout.step, settings))
    palette = [chunk(kind, bytes(tags[kind])) for kind in (b"PLTE", b"tRNS") if kind in tags]
    return container.wrap([chunk(b"IHDR", bytes(header[:12]) + b"\0"), *palette, *body], settings.marked(checksum))
