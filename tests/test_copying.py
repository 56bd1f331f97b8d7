"""Kept files: whole, within the limits, with the same coded pixels, and with only presentation and credits."""

import base64
import io
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
from containers import XMP_PREFIX, box, exif, exiftool_tags, iptc, two_pictures, with_riff_chunks, with_segments, xmp
from PIL import Image
from samples import animated, by_pillow, encoded, frames_by_pillow, needs, noise, photo, soft_disc, with_chunks

import colorquant
from colorquant import ColorquantError
from colorquant.codecs.copying import safe_copy
from colorquant.codecs.source import DecodeSettings

JPEG, PNG, GIF = encoded(photo(), "JPEG", quality=20), encoded(photo()), encoded(photo(), "GIF")
XMP = xmp("<new:Place>SECRET</new:Place><dc:creator/><dc:subject>SECRET</dc:subject><dc:rights>Ann</dc:rights>")
EXIF = exif({0x0112: 3, 0x8298: "Ann", 0xFDE8: "SECRET"}, {0x927C: b"a maker's SECRET"}, {18: "SECRET"})
WEBP = encoded(photo(), "WEBP", exif=exif({0x8298: "Ann"}))
FRAMES = [photo(), photo()[::-1]]


def copy(data, name="", max_pixels=10**8):
    return safe_copy(data, name, DecodeSettings(max_pixels), keep_metadata=False)


def psd(resources, layers=b""):
    sections = (len(block).to_bytes(4) + block for block in (b"", resources, layers))
    return b"8BPS\0\1" + bytes(6) + struct.pack(">HIIHH", 1, 2, 2, 8, 1) + b"".join(sections) + b"\0\0\1\2\3\4"


def with_frame_chunk(clip):
    at = clip.rindex(b"ANMF")
    return with_riff_chunks(clip[:at], ANMF=clip[at + 8 :] + b"newc\6\0\0\0SECRET")


def icon(picture):
    return b"\0\0\1\0\1\0" + struct.pack("<4B2H2I", 160, 120, 0, 0, 1, 32, len(picture), 22) + picture


HIDING_PLACES = {
    **{format: encoded(photo(), format, exif=EXIF, xmp=XMP) for format in ("JPEG", "PNG", "WEBP", "AVIF", "TIFF")},
    **{
        f"after {format}": encoded(photo(), format) + b"SECRET"
        for format in ("JPEG", "PNG", "GIF", "WEBP", "AVIF", "TIFF", "BMP", "ICO", "PPM", "QOI", "TGA", "JPEG2000")
    },
    "JPEG segments": with_segments(JPEG, *((code, b"SECRET") for code in (*range(0xE0, 0xF0), 0xFE))),
    "JPEG stray bytes": JPEG[:20] + b"SECRET" + JPEG[20:],
    "JFIF thumbnail": JPEG[:4] + b"\0\x16" + JPEG[6:18] + b"\2\1SECRET" + JPEG[20:],
    "IPTC": with_segments(JPEG, (0xED, iptc(keyword=b"SECRET", author=b"Ann"))),
    "second picture": two_pictures(exif=EXIF, xmp=XMP, comment="SECRET") + b"SECRET",
    "PNG chunks": with_chunks(PNG, tEXt=b"Any\0SECRET", neWc=b"SECRET", nEWC=b"SECRET"),
    "damaged PNG chunk": with_chunks(PNG, tEXt=b"Title\0secret").replace(b"secret", b"SECRET"),
    "GIF extensions": GIF[:-1] + b"!\xfe\6SECRET\0!\xff\x0bPRIVATE 1.0\6SECRET\0!\x77\6SECRET\0;",
    "WebP chunks": with_riff_chunks(WEBP, newc=b"SECRET"),
    "simple WebP": with_riff_chunks(encoded(photo(), "WEBP"), EXIF=EXIF),
    "WebP frame": with_frame_chunk(animated(FRAMES, "WEBP")),
    "AVIF boxes": encoded(photo(), "AVIF") + box(b"uuid", b"SECRET") + box(b"free", b"SECRET"),
    "AVIF animation": animated(FRAMES, "AVIF", exif=EXIF, xmp=XMP),
    "TIFF pages": encoded(photo(), "TIFF", description="SECRET", save_all=True, append_images=[Image.new("L", (4, 4))]),
    "BigTIFF": encoded(photo(), "TIFF", big_tiff=True, tiffinfo={65000: "SECRET"}, compression="raw"),
    "icon": icon(with_chunks(PNG, tEXt=b"Any\0SECRET")),
    "PNM": encoded(photo(), "PPM").replace(b"P6\n", b"P6\n# SECRET\n"),
    "TGA": encoded(soft_disc(), "TGA", id_section=b"SECRET", compression="tga_rle"),
    "JPEG 2000": encoded(photo(), "JPEG2000", comment="SECRET") + box(b"xml ", b"SECRET"),
    "PSD": psd(b"8BIM\x0f\xa0\0\0\0\0\0\6SECRET", bytes(8) + b"8BIMlnk2\0\0\0\x08SECRET.."),
}


@pytest.mark.parametrize("place", HIDING_PLACES)
def test_a_copy_has_the_same_pixels_and_nothing_that_is_not_allowed(place):
    data = HIDING_PLACES[place]
    clean = copy(data)
    assert b"SECRET" in data and b"SECRET" not in clean and len(clean) <= len(data)
    assert np.array_equal(by_pillow(clean), by_pillow(data) if "damaged" not in place else by_pillow(PNG))
    assert (b"Ann" in clean) == (b"Ann" in data) or place == "simple WebP"
    assert safe_copy(data, "", DecodeSettings(), keep_metadata=True) == data and copy(clean) == clean


@pytest.mark.parametrize("place", ["second picture", "WebP frame", "AVIF animation", "TIFF pages"])
def test_a_copy_keeps_all_its_pictures(place):
    before, after = (frames_by_pillow(data) for data in (HIDING_PLACES[place], copy(HIDING_PLACES[place])))
    assert len(before) == len(after) == 2 and all(map(np.array_equal, before, after))


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF"])
def test_a_copy_keeps_its_orientation_and_credits(format):
    image = Image.open(io.BytesIO(copy(HIDING_PLACES[format])))
    assert image.getexif()[0x0112] == 3 and "Ann" in (image.getexif().get(0x8298), image.info.get("Copyright"))


def test_a_gain_map_keeps_its_own_tags():
    data = two_pictures(xmp=xmp("<hdrgm:GainMapMax>2.5</hdrgm:GainMapMax><hdrgm:Place>SECRET</hdrgm:Place>"))
    assert copy(data).count(b"<hdrgm:GainMapMax>2.5<") == 2 and b"SECRET" not in copy(data)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP", "ICO", "PPM", "QOI"])
def test_a_file_with_nothing_to_remove_stays_the_same_bytes(format):
    data = encoded(photo(), format, dpi=(300, 300))
    assert copy(data) == data


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_xmp_gives_its_credits_in_any_encoding(encoding):
    clean = copy(with_segments(JPEG, (0xE1, XMP_PREFIX + XMP.decode().encode(encoding))))
    assert dict(Image.open(io.BytesIO(clean)).getexif()) == {0x8298: "Ann"}


@pytest.mark.parametrize(("name", "block"), [(b"exif", EXIF), (b"xmp", XMP), (b"iptc", iptc(author=b"Ann")[14:])])
def test_a_raw_profile_gives_its_credits_and_goes(name, block):
    text = b"\n%s\n%d\n%s\n" % (name, len(block), block.hex().encode())
    clean = copy(with_chunks(PNG, zTXt=b"Raw profile type %s\0\0" % name + zlib.compress(text)))
    assert list(Image.open(io.BytesIO(clean)).info.values()) == ["Ann"]


def test_an_svg_keeps_its_drawing_and_credits_and_its_photos_as_copies():
    drawing = b'<svg xmlns="http://www.w3.org/2000/svg"%s><title>A</title>%s<image href="data:;base64,%s"/></svg>'
    plain = drawing % (b"", b"<!--! a license -->", base64.encodebytes(JPEG))
    assert colorquant.compress(plain).data == plain
    notes = b"<!-- SECRET --><?app SECRET?><desc>SECRET</desc><new:a>SECRET</new:a><metadata>%s</metadata>" % XMP
    embedded = base64.encodebytes(HIDING_PLACES["JPEG"]).replace(b"\n", b"&#10;")
    result = colorquant.compress(drawing % (b' xmlns:new="urn:new" new:path="SECRET"', notes, embedded))
    assert result.kept and b"SECRET" not in result.data and b"<title>A</title>" in result.data
    assert base64.b64encode(copy(HIDING_PLACES["JPEG"])) in result.data and b">Ann<" in result.data
    with pytest.raises(ColorquantError, match="SVG is a drawing"):
        colorquant.quantize(plain)


@pytest.mark.parametrize(
    ("name", "data"), [("a.nef", encoded(noise(), "TIFF")), ("a.svg", b"<svg><g></svg>")], ids=["RAW", "broken SVG"]
)
def test_a_file_that_cannot_be_stripped_is_copied_only_on_request(name, data):
    with pytest.raises(ColorquantError, match="keep_metadata"):
        copy(data, name)
    assert safe_copy(data, name, DecodeSettings(), keep_metadata=True) == data


def test_a_kept_result_is_stripped():
    compressed = with_chunks(colorquant.compress(PNG).data, tEXt=b"City\0SECRET")
    for data in (compressed, HIDING_PLACES["TIFF pages"]):
        result = colorquant.compress(data)
        assert result.kept and b"SECRET" not in result.data
        assert colorquant.compress(data, keep_metadata=True).data == data
    assert colorquant.compress(colorquant.compress(compressed).data).message == "already compressed"


def test_nothing_is_lost_to_save_only_metadata():
    data = encoded(photo(), "AVIF", quality=30) + box(b"free", noise(100, 100).tobytes())
    result = colorquant.compress(data)
    assert result.kept and result.data == encoded(photo(), "AVIF", quality=30)


@needs("exiftool")
@pytest.mark.parametrize("quality", [20, 98], ids=["kept", "new"])
@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "avif", "tif", "gif", "jp2"])
def test_of_what_exiftool_adds_a_copy_has_only_the_credit(command, here, extension, quality):
    path = Path("in", f"a.{extension}")
    path.parent.mkdir()
    Image.fromarray(photo()).save(path, quality=quality)
    tags = ["-GPSLatitude=48.8", "-XMP:City=SECRET", "-IPTC:City=SECRET", "-Comment=SECRET", "-XMP:Rights=Ann"]
    subprocess.run(["exiftool", "-q", "-m", "-overwrite_original", *tags, path], check=True, capture_output=True)
    assert command("in", "-o", "out")[0] == 0
    listed = exiftool_tags(Path("out", path.name))
    assert not [tag for tag in listed if "SECRET" in tag[2] or tag[1].startswith(("GPS", "Warning"))]
    assert any(value.endswith("Ann") for _, _, value in listed)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "AVIF", "TIFF", "GIF", "BMP"])
def test_a_copy_is_refused_if_it_is_truncated_or_too_large(format):
    data = encoded(photo(), format)
    with pytest.raises(ColorquantError, match="truncated"):
        copy(data[: len(data) * 3 // 4])
    with pytest.raises(ColorquantError, match="max_pixels"):
        copy(data, max_pixels=1000)


def test_directories_that_share_their_tags_are_refused_quickly():
    page = struct.pack("<H4H2I", 1, 273, 1, 20_000, 0, 8, 0)
    pages = b"".join(page[:14] + struct.pack("<I", 8 + 18 * number) for number in range(1, 2000))
    with pytest.raises(ColorquantError, match="overlap"):
        copy(b"II*\0\x08\0\0\0" + pages)


def test_attributes_may_share_a_local_name():
    packet = xmp("<dc:rights>Ann</dc:rights>").replace(
        b"<rdf:Description", b'<rdf:Description a:v="SECRET" b:v="SECRET"'
    )
    clean = copy(encoded(photo(), "TIFF", tiffinfo={700: packet}))
    assert b"SECRET" not in clean and b"<dc:rights>Ann<" in clean


def test_an_svg_keeps_its_license_and_its_text_in_any_encoding():
    drawing = '<?xml version="1.0" encoding="Shift_JIS"?><!-- Copyright Ann --><svg content="SECRET"><text>花 ;base64,x'
    clean = copy((drawing + "</text></svg>").encode("shift_jis"))
    assert clean.decode() == "<!-- Copyright Ann --><svg><text>花 ;base64,x</text></svg>"


def test_a_pnm_keeps_all_its_pictures():
    pair = encoded(photo(), "PPM") + encoded(photo()[..., 0] > 99, "PPM")
    assert copy(pair + b"SECRET") == pair
