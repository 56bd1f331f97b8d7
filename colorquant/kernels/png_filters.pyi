from colorquant.arrays import Bytes

def unfilter(rows: Bytes, step: int) -> None:
    """Undo the filters in place. Each row is its filter type and then whole pixels of `step` bytes."""

def filter_rows(rows: Bytes, kind: int, step: int, out: Bytes) -> None:
    """Write each row behind its filter type. Kind 5 takes, row by row, the smallest residuals."""

def pack_bits(indices: Bytes, depth: int, out: Bytes) -> None:
    """Pack 1, 2 or 4 bits a pixel, leftmost first."""
