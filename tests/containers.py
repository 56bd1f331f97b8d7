"""Put tags, chunks and boxes into files without going through colorquant, and ask exiftool about them."""

import json
import struct
import subprocess
from pathlib import Path

from PIL import Image
from samples import encoded, photo

XMP_PREFIX = b"http://ns.adobe.com/xap/1.0/\0"


def xmp(properties):
    return (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:new="http://example.org/new/"'
        f' xmlns:hdrgm="http://ns.adobe.com/hdr-gain-map/1.0/">{properties}</rdf:Description></rdf:RDF></x:xmpmeta>'
    ).encode()


def exif(first=(), details=(), gps=(), interop=()):
    tags = Image.Exif()
    tags.update(first)
    if details or interop:
        tags[0x8769] = {**dict(details), **({0xA005: dict(interop)} if interop else {})}
    if gps:
        tags[0x8825] = dict(gps)
    return tags.tobytes()


def with_segments(jpeg, *segments):
    made = (struct.pack(">BBH", 0xFF, code, len(body) + 2) + body for code, body in segments)
    return jpeg[:2] + b"".join(made) + jpeg[2:]


def iptc(**datasets):
    numbers = {"title": 5, "keyword": 25, "author": 80, "city": 90}
    block = b"".join(struct.pack(">3BH", 0x1C, 2, numbers[name], len(text)) + text for name, text in datasets.items())
    return b"Photoshop 3.0\x008BIM\4\4\0\0" + len(block).to_bytes(4) + block + bytes(len(block) % 2)


def riff_chunk(kind, body):
    return struct.pack("<4sI", kind, len(body)) + body + bytes(len(body) % 2)


def with_riff_chunks(webp, **chunks):
    return riff_chunk(b"RIFF", webp[8:] + b"".join(riff_chunk(kind.encode(), body) for kind, body in chunks.items()))


def box(kind, body):
    return struct.pack(">I4s", 8 + len(body), kind) + body


def two_pictures(**settings):
    second = Image.fromarray(photo(16, 16))
    second.encoderinfo = settings
    return encoded(photo(), "MPO", quality=98, save_all=True, append_images=[second], **settings)


def exiftool_tags(path):
    """As (group, name, value), with the warnings."""
    words = ["exiftool", "-j", "-a", "-G1:4", "-x", "System:all", "-x", "Composite:all", Path(path)]
    tags = json.loads(subprocess.run(words, capture_output=True).stdout)[0]
    return {(name.split(":")[0], name.split(":")[-1], str(value)) for name, value in tags.items() if ":" in name}
