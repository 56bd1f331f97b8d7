"""Compress with libdeflate, in pieces that threads can share.

libdeflate only makes whole streams. To join them, each piece's last block is unmarked as final and an
empty stored block brings it to a byte boundary, which is what zlib's sync flush does.
"""

import deflate

from colorquant.arrays import Bytes
from colorquant.kernels import deflate_blocks
from colorquant.system import threads

# Each piece starts with an empty window. That costs a photo under 1%, but flat graphics, which the slow
# levels are used on, far more; so those get larger pieces.
_LEAST_PIECE, _LEAST_SLOW_PIECE, _MOST_PIECE, _PIECES = 1 << 18, 1 << 20, 1 << 22, 8
_HEADER = b"\x78\xda"


def compress(data: Bytes, level: int) -> bytes:
    flat = data.ravel()
    size = min(max(flat.size // _PIECES, _LEAST_PIECE if level < 9 else _LEAST_SLOW_PIECE), _MOST_PIECE)
    spans = threads.bands((flat.size, 1), size)

    def piece(span: slice) -> bytearray:
        stream = deflate.deflate_compress(flat[span].data, level)
        if span.stop == flat.size:
            return stream
        stream += bytes(4)
        start, end = deflate_blocks.last_block(stream)
        stream[start >> 3] &= ~(1 << (start & 7))
        stream[end >> 3] &= (1 << (end & 7)) - 1
        return stream[: (end + 3 + 7) >> 3] + b"\0\0\xff\xff"

    return b"".join([_HEADER, *threads.each(piece, spans), deflate.adler32(flat.data).to_bytes(4)])
