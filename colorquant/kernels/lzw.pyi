from typing import Protocol

from colorquant.arrays import Bytes, Floats, PackedRGBA

class _Lossy(Protocol):
    @property
    def pixels(self) -> PackedRGBA: ...
    @property
    def weights(self) -> Bytes: ...
    @property
    def space(self) -> Floats: ...
    @property
    def tables(self) -> Floats: ...
    @property
    def points(self) -> Floats: ...
    @property
    def transparent(self) -> int: ...
    @property
    def pixel_worth(self) -> float: ...
    @property
    def feedback(self) -> Floats: ...

def encode(
    wanted: Bytes,
    before: Bytes,
    keep: int,
    bits: int,
    out: Bytes,
    lossy: _Lossy | None = None,
    colors: PackedRGBA | None = None,
    reach: int = 255,
) -> int: ...
