"""Fuzz one of our parsers with atheris. Anything but a ColorquantError is a finding.

python scripts/fuzz.py palettes|png|gif|jpeg|webp|avif|tiff|exact|copy|options [flags, such as -max_total_time=180]
"""

import base64
import contextlib
import io
import struct
import sys
import tempfile
import zlib
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["colorquant"]):
    import colorquant
    from colorquant.codecs import encoding
    from colorquant.codecs.copying import stripped
    from colorquant.codecs.decoding import decode
    from colorquant.codecs.formats import FORMATS
    from colorquant.codecs.source import DecodeSettings
    from colorquant.compression.compressor import compress_source
    from colorquant.compression.goal import goal_for
    from colorquant.options import DEFINITIONS, parse_options
    from colorquant.palette import files
    from colorquant.settings import settings_for

    for format in FORMATS.values():
        format.codec()

EXTENSIONS, NAMES = sorted(files.READERS), sorted(DEFINITIONS)
REQUEST = DecodeSettings(max_pixels=1 << 14)


def with_checksums(data: bytes) -> bytes:
    """Repair each chunk's CRC, or nearly every mutation would stop at that check."""
    parts, at = [data[:8]], 8
    while at + 12 <= len(data) and (end := at + 8 + int.from_bytes(data[at : at + 4])) + 4 <= len(data):
        parts.append(data[at:end] + struct.pack(">I", zlib.crc32(data[at + 4 : end])))
        at = end + 4
    return b"".join(parts) + data[at:]


def image(data: bytes) -> None:
    data = with_checksums(data) if data.startswith(b"\x89PNG") else data
    encoding.valid_marker(data, REQUEST)
    source = decode(data, REQUEST)
    colorquant.quantize(source, 4, effort="fast", keep_metadata=True, jobs=1).encode(
        ("png", "gif", "webp")[len(data) % 3]
    )


def exact(data: bytes) -> None:
    """In place, where the most is carried over."""
    data = with_checksums(data) if data.startswith(b"\x89PNG") else data
    options = parse_options({"quality": 100, "in_place": True, "effort": "fast", "max_pixels": REQUEST.max_pixels})
    settings = settings_for(options)
    source = decode(data, settings.decode)
    result = compress_source(source, data, None, goal_for(options), settings)
    try:
        same = colorquant.score(source, decode(result.data, REQUEST)) == 100
    except colorquant.ColorquantError:
        same = result.kept
    assert same


def palette(data: bytes) -> None:
    found = (
        files.decode(with_checksums(data[1:]), ".png")
        if data[1:5] == b"\x89PNG"
        else files.decode(data[1:], EXTENSIONS[data[0] % len(EXTENSIONS)])
    )
    for extension in (".json", ".css", ".gpl", ".ase"):
        files.encode(found, extension)


def option(data: bytes) -> None:
    text = data[1:].decode(errors="surrogateescape")
    parse_options({"colors": 4, NAMES[data[0] % len(NAMES)]: text})
    colorquant.Palette(text)


def seeds(target: str) -> list[bytes]:
    if target == "palettes":
        sample = colorquant.Palette("red tan navy", ["a", "b c", ""])
        written = (extension.replace(".tsv", ".csv") for extension in EXTENSIONS)
        return [bytes([number]) + sample.encode(extension) for number, extension in enumerate(written)]
    if target == "options":
        return [
            bytes([number]) + text for number in range(len(NAMES)) for text in (b"70-85", b"1.5k", b"hsl(1 2% 3%/.4)")
        ]
    if target == "exact":
        return [*seeds("png"), *seeds("gif"), *seeds("webp")]
    if target == "copy":
        formats = ("png", "gif", "jpeg", "mpo", "webp", "avif", "tiff", "bmp", "ico", "ppm", "tga", "jpeg2000")
        files = [file for format in formats for file in images(format)]
        return [*files, *(b'<svg><a b="data:;base64,%s"/></svg>' % base64.b64encode(file) for file in files[::8])]
    files = images(target)
    return [*files, colorquant.quantize(files[0], 3).encode(target if target in ("gif", "webp") else "png")]


def images(format: str) -> list[bytes]:
    from PIL import Image

    first, second = (
        Image.fromarray(np.random.default_rng(seed).integers(0, 256, (5, 6, 4), np.uint8)) for seed in (0, 1)
    )
    Image.init()
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x013B: "x"})
    exif.get_ifd(0x8825)[18] = "a place"
    exif.get_ifd(0x8769)[0x927C] = b"a maker's note"
    xmp = b'<x:xmpmeta><a exif:GPSLatitude="1" dc:title="x"><p:City>y</p:City></a></x:xmpmeta>'
    files = []
    for mode in ("RGB", "L") if format not in ("png", "gif", "webp", "avif") else ("RGBA", "P", "L", "1"):
        frames = (
            {} if format.upper() not in Image.SAVE_ALL else {"save_all": True, "append_images": [second.convert(mode)]}
        )
        for more in ({"exif": exif.tobytes(), "xmp": xmp, "dpi": (72, 72), "comment": "x"}, frames):
            file = io.BytesIO()
            first.convert(mode).save(file, format, **more)
            files.append(file.getvalue())
    return files


def main(target: str, flags: list[str]) -> None:
    parser = {"palettes": palette, "exact": exact, "copy": stripped, "options": option}.get(target, image)

    def one(data: bytes) -> None:
        with contextlib.suppress(colorquant.ColorquantError):
            parser(data or b"\0")

    with tempfile.TemporaryDirectory() as folder:
        for number, seed in enumerate(seeds(target)):
            Path(folder, str(number)).write_bytes(seed)
        atheris.Setup([sys.argv[0], folder, *flags], one)
        atheris.Fuzz()


main(sys.argv[1], sys.argv[2:])
