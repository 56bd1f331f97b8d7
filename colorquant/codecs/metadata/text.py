"""Credits in IPTC, and text in fields that name no encoding."""

import struct
from collections.abc import Iterator

_CREDITS = {5: "Title", 80: "Author", 116: "Copyright"}  # datasets of record 2
IPTC_RESOURCE = 0x0404


def as_text(raw: bytes) -> str:
    """As UTF-8 if it is valid, which Latin-1 text hardly ever is, and otherwise as Windows-1252."""
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("cp1252", "replace")


def resources(block: bytes) -> Iterator[tuple[int, bytes]]:
    """The number and the content of each of Photoshop's image resources."""
    at = 0
    while at + 12 <= len(block):
        start = at + 10 + (block[at + 6] + 2 & ~1)  # past its name and its length
        size = int.from_bytes(block[start - 4 : start])
        yield int.from_bytes(block[at + 4 : at + 6]), block[start : start + size]
        at = start + size + size % 2


def resource(number: int, content: bytes) -> bytes:
    return struct.pack(">4sH2xI", b"8BIM", number, len(content)) + content + bytes(len(content) % 2)


def _credit_datasets(iptc: bytes) -> Iterator[tuple[int, bytes]]:
    """The number and the stored bytes of each credit. `iptc` can be wrapped in Photoshop's resources."""
    at, iptc = 0, dict(resources(iptc)).get(IPTC_RESOURCE, b"") if iptc.startswith(b"8BIM") else iptc
    while iptc[at : at + 1] == b"\x1c" and at + 5 <= len(iptc):
        record, dataset, size = struct.unpack_from(">BBH", iptc, at + 1)
        if size & 0x8000:  # the length of a longer length
            size = (size & 0x7FFF) + int.from_bytes(iptc[at + 5 : at + 5 + (size & 0x7FFF)])
        elif record == 2 and dataset in _CREDITS:
            yield dataset, iptc[at : at + 5 + size]
        at += 5 + size


def iptc_credits(iptc: bytes) -> dict[str, str]:
    found: dict[str, list[str]] = {}
    for dataset, stored in _credit_datasets(iptc):
        found.setdefault(_CREDITS[dataset], []).append(as_text(stored[5:]).strip("\0 "))
    return {keyword: "; ".join(texts) for keyword, texts in found.items() if any(texts)}


def stripped_iptc(iptc: bytes) -> bytes:
    return b"".join(stored for _, stored in _credit_datasets(iptc))
