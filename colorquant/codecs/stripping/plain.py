"""Copies of the simple formats that are only read. Each is cut down to the fields that its picture needs."""

import re
import struct
from collections.abc import Callable

from colorquant.codecs.formats import PNG, sniff
from colorquant.codecs.heif import boxes
from colorquant.codecs.metadata import xmp
from colorquant.codecs.metadata.text import IPTC_RESOURCE, resource, resources, stripped_iptc
from colorquant.errors import ColorquantError

_PSD_RESOURCES = {1005, 1018, 1039, 1046, 1047, 1057, 1064}  # density, inks, profile, palette, version and aspect
_PSD_RESOURCES |= {1006, 1007, 1045, 1053, 1077}  # the channels
_PSD_RESOURCES |= {1026, 1037, 1049, *range(2000, 3000)}  # the layers' groups and light, and the paths
_PSD_XMP = 1060
_PSD_LAYERS = (b"Layr", b"Lr16", b"Lr32", b"Mtrn", b"Mt16", b"Mt32", b"Patt")
_PNM_COMMENT = rb"#[^\r\n]*+"
_PNM_NUMBER = rb"(?:(?:\s|%s)++\d{1,9})" % _PNM_COMMENT
_PNM_HEADER = re.compile(rb"P(?:4%s{2}|[56]%s{3})(?:%s)?\s" % (_PNM_NUMBER, _PNM_NUMBER, _PNM_COMMENT))
_COMMENT, _FIRST_TILE = 0x64, 0x90  # markers of JPEG 2000
_XMP_UUID = bytes.fromhex("be7acfcb97a942e89c71999491e3afac")


def _ico(data: bytes) -> bytes:
    rows = [data[at : at + 16] for at in range(6, 6 + 16 * data[4], 16)]
    table, pictures = data[:6], b""
    for row in rows:
        size, start = struct.unpack("<8xII", row)
        picture = data[start : start + size]
        picture = PNG.codec().strip(picture) if sniff(picture) == PNG else picture
        table += row[:8] + struct.pack("<II", len(picture), 6 + 16 * len(rows) + len(pictures))
        if len(pictures := pictures + picture) > len(data):
            raise ColorquantError("the ICO is corrupt: its pictures overlap")
    return table + pictures


def _pnm(data: bytes) -> bytes:
    """The binary forms can have one picture after another. The plain ones are numbers throughout."""
    pictures, at = [], 0
    while header := _PNM_HEADER.match(data, at):
        width, height, *top = map(int, re.findall(rb"\s(\d+)", bare := re.sub(_PNM_COMMENT, b"", header[0])))
        row = width * (3 if bare[1:2] == b"6" else 1) * (2 if top[0] > 255 else 1) if top else -(-width // 8)
        pictures.append(bare + data[header.end() : (at := header.end() + height * row)])
    if data[1:2] > b"3":
        return pictures[0] + b"".join(pictures[1:])  # a file without any raises IndexError, and counts as corrupt
    return re.split(rb"(?<=..)[^\d\s]", re.sub(_PNM_COMMENT, b"", data), maxsplit=1)[0]


def _through(data: bytes, end: bytes) -> bytes:
    """Up to and with the last `end`, if there is one."""
    return b"".join(data.rpartition(end)[:2]) or data


def _qoi(data: bytes) -> bytes:
    return _through(data, bytes(7) + b"\1")


def _jpeg2000(data: bytes) -> bytes:
    if data.startswith(b"\xff\x4f"):  # a bare codestream, whose main header can have comments
        kept, at = [data[:2]], 2
        while data[at + 1] != _FIRST_TILE:
            end = at + 2 + int.from_bytes(data[at + 2 : at + 4])
            kept += [data[at:end]] if data[at + 1] != _COMMENT else []
            at = end
        return b"".join([*kept, _through(data[at:], b"\xff\xd9")])
    kept = []
    for found in boxes.whole(data).children():
        if found.kind in (b"jP  ", b"ftyp", b"rreq", b"jp2h", b"jp2c"):
            kept.append(boxes.box(found.kind, _jpeg2000(found.body) if found.kind == b"jp2c" else found.body))
        elif found.body.startswith(_XMP_UUID) and (packet := xmp.stripped(found.body[16:])):
            kept.append(boxes.box(b"uuid", _XMP_UUID + packet))
    return b"".join(kept)


def _psd(data: bytes) -> bytes:
    def cut(block: bytes, width: int = 4) -> tuple[bytes, bytes]:
        """A section with its length, and what follows it."""
        end = width + int.from_bytes(block[:width])
        return block[:end], block[end:]

    width = 4 * data[5]  # of some lengths: the large variant has version 2
    colors, rest = cut(data[26:])
    stored, rest = cut(rest)
    layer_section, merged = cut(rest, width)
    cleaners: dict[int, Callable[[bytes], bytes]] = {_PSD_XMP: xmp.stripped, IPTC_RESOURCE: stripped_iptc}
    cleaners |= dict.fromkeys(_PSD_RESOURCES, bytes)
    found = ((number, cleaners[number](content)) for number, content in resources(stored[4:]) if number in cleaners)
    kept = b"".join(resource(number, content) for number, content in found if content)
    layers, rest = cut(layer_section[width:], width)
    mask, rest = cut(rest)
    blocks, at = [layers, mask], 0
    while at + 12 <= len(rest):  # among these are the files of smart objects
        start = at + (16 if rest[at : at + 4] == b"8B64" else 12)
        end = start + (int.from_bytes(rest[at + 8 : start]) + 3 & ~3)
        blocks += [rest[at:end]] if rest[at + 4 : at + 8] in _PSD_LAYERS else []
        at = end
    layers = b"".join(blocks)
    return b"".join([data[:26], colors, len(kept).to_bytes(4), kept, len(layers).to_bytes(width), layers, merged])


def _tga(data: bytes) -> bytes:
    entries, entry_bits, width, height, bits = struct.unpack_from("<5xHB4x2HB", data)
    start, left = 18 + data[0], width * height
    end = start + data[1] * entries * -(-entry_bits // 8) + (0 if data[2] & 8 else height * -(-width * bits // 8))
    while data[2] & 8 and left > 0:  # runs, each of one pixel repeated or of several
        count = data[end] % 128 + 1
        end, left = end + 1 + (1 if data[end] > 127 else count) * -(-bits // 8), left - count
    picture = b"\0" + data[1:18] + data[start:end]
    if not (data.endswith(b"TRUEVISION-XFILE.\0") and (at := int.from_bytes(data[-26:-22], "little"))):
        return picture
    # Of the extension area: its size and the author, the aspect and gamma, and what the alpha channel means.
    area = data[at : at + 43] + bytes(431) + data[at + 474 : at + 482] + bytes(12) + data[at + 494 : at + 495]
    return picture + area + struct.pack("<I4x", len(picture)) + data[-18:]


_STRIPPERS = {"ico": _ico, "ppm": _pnm, "qoi": _qoi, "jpeg2000": _jpeg2000, "psd": _psd, "tga": _tga}


def stripped(data: bytes) -> bytes:
    format = sniff(data)
    assert format
    try:
        return _STRIPPERS[format.name](data)
    except (IndexError, OverflowError, RecursionError, struct.error):
        raise ColorquantError(f"the {format.label} is truncated or corrupt") from None
