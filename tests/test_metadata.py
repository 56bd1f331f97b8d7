"""What carries over to an output, and in place."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
import png
import pytest
from PIL import Image, ImageCms, TiffImagePlugin
from samples import animated, as_read, by_pillow, encoded, noise, photo, png_chunk, with_chunks

import colorquant
from colorquant.codecs.jpeg import segments
from colorquant.codecs.metadata import Metadata
from colorquant.codecs.webp import chunks as webp

PHOTO = encoded(photo())
XMP = (
    '<x:xmpmeta><rdf:RDF><dc:rights><rdf:Alt><rdf:li xml:lang="x-default">© Ann &amp; Bo</rdf:li></rdf:Alt></dc:rights>'
    "<dc:creator><rdf:Seq><rdf:li>Ann</rdf:li><rdf:li>Bo</rdf:li></rdf:Seq></dc:creator></rdf:RDF></x:xmpmeta>"
).encode()
MODES = [[], ["--quality", "100"], ["--colors", "16"]]


def chunk_list(data):
    return list(png.Reader(bytes=data).chunks())


def late(data, kind, body):
    return data[:-12] + png_chunk(kind, body) + data[-12:]


def in_place(command, name, data, flags=()):
    Path(name).write_bytes(data)
    status, out, err = command(name, "--in-place", *flags)
    return Path(name).read_bytes(), status, out + err


def turning():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif.tobytes()


@pytest.mark.parametrize("flags", MODES)
def test_in_place_carries_chunks_and_trailing_data_byte_for_byte(command, here, flags):
    chunks = {
        "tEXt": b"mxfile\0" + b"%3Cmxfile" * 99 + b"\xe9",
        "zTXt": b"mxGraphModel\0\0" + zlib.compress(b"diagram" * 9, wbits=-15),
        "iTXt": b"XML:com.adobe.xmp\0\0\0\0\0" + XMP,
        "grAb": bytes(8),
        "pHYs": struct.pack(">IIB", 2, 1, 0),
        "tIME": bytes([7, 230, 1, 1, 1, 1, 1]),
        "iCCP": b"sRGB\0\0" + zlib.compress(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()),
    }
    data = with_chunks(encoded(photo(), compress_level=0), **chunks, bKGD=struct.pack(">3H", 9, 9, 9))
    data = late(data, b"eXIf", turning()[6:]) + b"PK an archive"
    result, status, _ = in_place(command, "a.png", data, flags)
    assert status == 0 and len(result) < len(data) and result.endswith(data[-40:])
    assert all(result.count(png_chunk(kind.encode(), body)) == 1 for kind, body in chunks.items())
    assert b"bKGD" in dict(chunk_list(result))


@pytest.mark.parametrize("flags", MODES)
@pytest.mark.parametrize(
    "data",
    [with_chunks(PHOTO, caBX=b"a signature"), animated([photo(), photo()[::-1], photo()[:, ::-1]], default_image=True)],
    ids=["signed", "default picture"],
)
def test_in_place_leaves_alone_what_it_cannot_carry(command, here, data, flags):
    result, status, report = in_place(command, "a.png", data, flags)
    assert result == data and "would lose" in report and bool(status) == ("--colors" in flags)


def test_in_place_carries_gif_extensions_and_webp_chunks(command, here):
    extension, comment = b"!\xff\x0bPRIVATE 1.0\3abc\0", b"!\xfe\4Zo\xeb!\0"
    result, _, _ = in_place(command, "a.gif", encoded(photo(), "GIF")[:-1] + extension + comment + b";tail")
    assert b"colorquant" in result and extension in result and comment in result and result.endswith(b";tail")
    body = encoded(photo(), "WEBP", lossless=True, exif=turning(), xmp=XMP)[8:] + webp.chunk(b"priv", b"abc")
    result, _, _ = in_place(command, "a.webp", webp.chunk(b"RIFF", body) + b"tail")
    assert b"colorquant" in result and result.endswith(b"tail") and by_pillow(result).shape == (120, 160, 4)
    assert all(block in result for block in (b"priv\3\0\0\0abc", turning()[6:], XMP))


def test_a_dropped_picture_is_reported():
    pair = encoded(photo(), "MPO", save_all=True, append_images=[Image.new("L", (8, 8))])
    poster = animated([noise(seed=seed) for seed in range(3)], default_image=True)
    assert all("left out" in colorquant.quantize(data, 4).warnings[0] for data in (pair, poster))


def test_a_picture_is_turned_only_where_browsers_turn_it():
    raw = b"Raw profile type exif\0\nexif\n%d\n%s\n" % (len(turning()), turning().hex().encode())
    files = [
        late(PHOTO, b"eXIf", turning()[6:]),
        with_chunks(PHOTO, tEXt=raw),
        encoded(photo(), "WEBP", exif=turning()),
    ]
    for data in files:
        result = colorquant.quantize(data, 4, keep_metadata=True).encode()
        assert as_read(data).shape == as_read(result).shape == (120, 160, 4)


def test_credits_survive_from_latin_1_exif_and_from_xmp():
    exif = Image.Exif()
    exif[0x013B] = "Zoë".encode("latin-1")
    for data, author in (
        (encoded(photo(), "JPEG", exif=exif, xmp=XMP), "Zoë"),
        (encoded(photo(), "WEBP", xmp=XMP), "Ann; Bo"),
    ):
        info = Image.open(io.BytesIO(colorquant.quantize(data, 4).encode())).info
        assert (info["Author"], info["Copyright"]) == (author, "© Ann & Bo")


@pytest.mark.parametrize("format", ["png", "gif", "webp"])
@pytest.mark.parametrize("size", [3_000, 30_000_000])
def test_text_over_the_limit_is_left_out(format, size):
    data = with_chunks(encoded(noise(2, 2)), zTXt=b"Title\0\0" + zlib.compress(b"x" * size, 1))
    result = colorquant.quantize(data, 4, keep_metadata=True)
    assert len(result.encode(format)) < 200 and "over the limit" in result.warnings[0]


def test_the_layers_of_a_tiff_are_not_exif():
    tags = TiffImagePlugin.ImageFileDirectory_v2()
    tags[37724], tags[0x010F] = noise(200, 200).tobytes(), "Maker"
    result = colorquant.quantize(encoded(noise(4, 4), "TIFF", tiffinfo=tags), 4, keep_metadata=True).encode()
    assert len(result) < 400 and b"Maker" in result


def test_a_jpeg_bitstream_is_wrapped_with_metadata_and_a_marker():
    coded = encoded(photo(), "JPEG", progressive=True, comment="old")
    profile = noise(200, 200).tobytes()
    metadata = Metadata((300, 300), (("Author", "Ann"),), xmp=XMP, orientation=6, profile=profile)
    data = segments.wrap(coded, metadata, b"colorquant 00000000")
    image = Image.open(io.BytesIO(data))
    assert (image.info["dpi"], image.info["icc_profile"], image.info["xmp"]) == ((300, 300), profile, XMP)
    assert dict(image.getexif()) == {0x0112: 6, 0x013B: "Ann"} and np.array_equal(by_pillow(data), by_pillow(coded))
    assert list(segments.marker_payloads(data)) == [b"colorquant 00000000"]
