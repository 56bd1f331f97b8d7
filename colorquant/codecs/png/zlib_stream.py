"""Compress a picture's rows, in pieces that threads can share.

Levels up to 9 are libdeflate's. Levels 10 to 12 choose copies by their cost, with `kernels.lz77_parse`, which passes
over the long copies of a picture where libdeflate's own parser visits every byte.
"""

import deflate
import numpy as np

from colorquant.arrays import Bytes
from colorquant.kernels import deflate_blocks, huffman, lz77_parse
from colorquant.system import threads

# Each piece starts new codes, and with libdeflate an empty window. That costs a photo under 1%, but flat graphics,
# which the slow levels are used on, far more; so those get larger pieces.
_LEAST_PIECE, _LEAST_SLOW_PIECE, _MOST_PIECE, _PIECES = 1 << 18, 1 << 20, 1 << 22, 8
_SEARCHES = {10: (12, 1, 0), 11: (128, 1, 0), 12: (1024, 2, 6)}  # by level: the parser's depth, passes and margin
_HEADER, _WINDOW = b"\x78\xda", 1 << 15


def compress(lines: Bytes, level: int) -> bytes:
    flat = lines.ravel()
    size = min(max(flat.size // _PIECES, _LEAST_SLOW_PIECE if level in _SEARCHES else _LEAST_PIECE), _MOST_PIECE)

    def parsed(span: slice) -> bytes:
        start = min(span.start, _WINDOW)
        data = flat[span.start - start : span.stop]
        tokens = np.empty(2 * data.size, np.uint32)
        count = lz77_parse.parse(data, start, lines.shape[-1], *_SEARCHES[level], tokens)
        stream = np.empty(5 * count + 16, np.uint8)
        return stream[: huffman.write_deflate(tokens[:count], span.stop == flat.size, stream)].tobytes()

    def quick(span: slice) -> bytes:
        """libdeflate only makes whole streams. So its last block is unmarked as final, and an empty one follows."""
        stream = deflate.deflate_compress(flat[span].data, level)
        if span.stop == flat.size:
            return bytes(stream)
        stream += bytes(4)
        start, end = deflate_blocks.last_block(stream)
        stream[start >> 3] &= ~(1 << (start & 7))
        stream[end >> 3] &= (1 << (end & 7)) - 1
        return bytes(stream[: (end + 3 + 7) >> 3]) + b"\0\0\xff\xff"

    pieces = threads.each(parsed if level in _SEARCHES else quick, threads.bands((flat.size, 1), size))
    return b"".join([_HEADER, *pieces, deflate.adler32(flat.data).to_bytes(4)])
