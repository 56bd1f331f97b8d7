"""Kept files: whole, within the limits, with the same coded pixels and without a location."""

import base64
import io
import struct
import subprocess
import zlib

import numpy as np
import pytest
from PIL import Image
from samples import by_pillow, encoded, needs, noise, photo, with_chunks

import colorquant
from colorquant import ColorquantError
from colorquant.codecs.copying import safe_copy
from colorquant.codecs.jpeg import segments
from colorquant.codecs.source import DecodeSettings

JPEG = encoded(photo(), "JPEG", quality=20)
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF><rdf:Description exif:GPSLatitude="SECRET" dc:rights="Ann">'
    b"<photoshop:City>SECRET</photoshop:City><e:LocationShown><rdf:Bag><rdf:li>SECRET</rdf:li></rdf:Bag>"
    b"</e:LocationShown></rdf:Description></rdf:RDF></x:xmpmeta>"
)
IPTC = b"\x1c\2\x5a\0\6SECRET\x1c\2\x74\0\3Ann"


def copy(data, name="", max_pixels=10**8):
    return safe_copy(data, name, DecodeSettings(max_pixels), keep_metadata=False)


def exif(gps=True):
    tags = Image.Exif()
    tags.update({0x0112: 3, 0x8298: "Ann"})
    tags.get_ifd(0x8769)[0x927C] = b"a maker's SECRET"
    tags.get_ifd(0x8825).update({0: b"\2\2\0\0", 18: "SECRET"} if gps else {0: b"\2\2\0\0"})
    return tags.tobytes()


def with_segments(*bodies):
    return JPEG[:2] + b"".join(segments.segment(code, body) for code, body in bodies) + JPEG[2:]


def raw_profile(name, block):
    return b"Raw profile type %s\0\0" % name + zlib.compress(
        b"\n%s\n%d\n%s\n" % (name, len(block), block.hex().encode())
    )


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
def test_a_location_goes_and_pixels_orientation_and_credits_stay(format):
    data = encoded(photo(), format, exif=exif(), xmp=XMP)
    clean = copy(data)
    assert b"SECRET" in data and b"SECRET" not in clean and np.array_equal(by_pillow(clean), by_pillow(data))
    tags = Image.open(io.BytesIO(clean)).getexif()
    assert (tags[0x0112], tags[0x8298]) == (3, "Ann") and 0x8825 not in tags
    assert safe_copy(data, "", DecodeSettings(), keep_metadata=True) == data and copy(clean) == clean


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP", "ICO"])
def test_a_file_without_a_location_stays_the_same_bytes(format):
    data = encoded(photo(), format, exif=exif(gps=False)) + b"more"
    assert copy(data) == data


def test_a_location_goes_from_wherever_it_hides():
    tagged, head = encoded(photo(), "JPEG", exif=exif()), segments.EXTENDED_XMP + bytes(32) + len(XMP).to_bytes(4)
    cut = XMP.index(b"Latitude")
    second = Image.fromarray(photo(16, 16))
    second.encoderinfo = {"exif": exif()}
    files = [
        with_segments((0xED, segments.PHOTOSHOP + b"8BIM\4\4\0\0" + len(IPTC).to_bytes(4) + IPTC)),
        with_segments((0xE1, head + cut.to_bytes(4) + XMP[cut:]), (0xE1, head + bytes(4) + XMP[:cut])),
        with_segments((0xFE, b"SECRET GPS: 48.8583, 2.2945")),
        encoded(photo(), "MPO", save_all=True, append_images=[second]),
        JPEG + b"\0\0\0\x10ftypmp42\0\0\0\x1e\xa9xyz+48.8583+002.2945/SECRET",
        encoded(photo()) + tagged,
        with_chunks(encoded(photo()), tEXt=b"exif:GPSLatitude\0SECRET", iTXt=b"XML:com.adobe.xmp\0\0\0\0\0" + XMP),
        encoded(photo(), "GIF", comment=XMP),
    ]
    for data in files:
        clean = copy(data)
        assert b"SECRET" in data and b"SECRET" not in clean and np.array_equal(by_pillow(clean), by_pillow(data))
    assert b"Ann" in copy(files[0]) and Image.open(io.BytesIO(copy(files[3]))).n_frames == 2


@pytest.mark.parametrize(("name", "block"), [(b"exif", exif()), (b"xmp", XMP), (b"iptc", IPTC)], ids=range(3))
def test_a_location_goes_from_a_raw_profile(name, block):
    clean = copy(with_chunks(encoded(photo()), zTXt=raw_profile(name, block)))
    left = bytes.fromhex(Image.open(io.BytesIO(clean)).info[f"Raw profile type {name.decode()}"].split()[2])
    assert b"SECRET" not in left and b"Ann" in left


def test_an_svg_is_kept_without_the_location_of_its_photos():
    drawing = b'<?xml version="1.0"?>\n<!-- a note -->\n<svg><image href="data:image/jpeg;base64,%s"/></svg>'
    plain = drawing % base64.encodebytes(JPEG)
    assert colorquant.compress(plain).data == plain
    tagged = encoded(photo(), "JPEG", exif=exif())
    result = colorquant.compress(drawing % base64.encodebytes(tagged).replace(b"\n", b"&#10;"))
    assert result.kept and result.data == drawing % base64.b64encode(copy(tagged))
    with pytest.raises(ColorquantError, match="SVG is a drawing"):
        colorquant.quantize(plain)


def test_a_kept_result_has_no_location():
    data = encoded(noise(64, 64), exif=exif())
    result = colorquant.compress(with_chunks(data, tEXt=b"City\0SECRET"), 95)
    assert b"SECRET" not in result.data
    pages = encoded(photo(), "TIFF", exif=exif(), save_all=True, append_images=[Image.new("L", (4, 4))])
    assert colorquant.compress(pages).kept and b"SECRET" not in colorquant.compress(pages).data
    assert colorquant.compress(pages, keep_metadata=True).data == pages


@needs("exiftool")
@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "avif", "tif", "gif"])
def test_exiftool_finds_none_of_the_locations_that_it_wrote(extension, tmp_path):
    path = tmp_path / f"a.{extension}"
    Image.fromarray(photo()).save(path)
    tags = ["-GPSLatitude=48.8", "-XMP:GPSLongitude=2.3", "-XMP:City=Paris", "-IPTC:City=Paris", "-XMP:Rights=Ann"]
    subprocess.run(["exiftool", "-q", "-overwrite_original", *tags, path], check=True, capture_output=True)
    path.write_bytes(copy(path.read_bytes()))
    asked = ["exiftool", "-a", "-s3", "-gps*", "-location:all", "-Rights", "-Warning", path]
    assert subprocess.run(asked, capture_output=True, text=True).stdout == "Ann\n"


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP"])
def test_a_copy_is_refused_if_it_is_truncated_or_too_large(format):
    data = encoded(photo(), format)
    with pytest.raises(ColorquantError, match="truncated"):
        copy(data[: len(data) * 3 // 4])
    with pytest.raises(ColorquantError, match="max_pixels"):
        copy(data, max_pixels=1000)


def test_metadata_that_points_at_itself_is_refused_quickly():
    entries = struct.pack("<HHII", 270, 2, 30_000, 8) * 2_000
    with pytest.raises(ColorquantError, match="tangled"):
        copy(with_segments((0xE1, (segments.EXIF + b"II*\0\x08\0\0\0\xd0\x07" + entries).ljust(60_000, b"x"))))
