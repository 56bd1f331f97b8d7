"""What carries over to an output, and in place."""

import io
import os
import struct
import subprocess
import zlib
from pathlib import Path

import png
import pytest
from containers import box, exif, exiftool_tags, iptc, two_pictures, with_riff_chunks, with_segments
from PIL import Image, ImageCms, TiffImagePlugin
from samples import animated, as_read, by_pillow, encoded, needs, noise, photo, png_chunk, with_chunks

import colorquant
from colorquant.color import profiles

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
    return exif({0x0112: 6})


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
    data = with_riff_chunks(encoded(photo(), "WEBP", lossless=True, exif=turning(), xmp=XMP), priv=b"abc")
    result, _, _ = in_place(command, "a.webp", data + b"tail")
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
    for data, author in (
        (encoded(photo(), "JPEG", exif=exif({0x013B: "Zoë".encode("latin-1")}), xmp=XMP), "Zoë"),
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


def test_a_jpeg_gets_the_presentation_and_the_credits_of_another_format():
    profile = profiles.from_code_points(12, 13) + noise(200, 200).tobytes()  # longer than a segment
    source = with_chunks(encoded(photo(), dpi=(300, 300), icc_profile=profile), tEXt=b"Author\0Ann")
    image = Image.open(io.BytesIO(colorquant.compress(source, format="jpeg").data))
    assert (image.info["dpi"], image.info["icc_profile"], dict(image.getexif())) == ((300, 300), profile, {315: "Ann"})


FINE_JPEG = encoded(photo(), "JPEG", quality=98)
FINE_AVIF = encoded(photo(), "AVIF", quality=98)
C2PA = bytes.fromhex("d8fec3d61b0e483c92975828877ec481")
TIED = {
    "signed.jpg": with_segments(FINE_JPEG, (0xEB, b"JP\0\1\0\0\0\1" + box(b"jumb", box(b"jumd", b"c2pa")))),
    "signed.webp": with_riff_chunks(encoded(photo(), "WEBP", lossless=True, xmp=XMP), C2PA=b"a manifest"),
    "signed.gif": encoded(photo(), "GIF")[:-1] + b"!\xff\x0bC2PA_GIF\1\0\0\3abc\0;",
    "signed.avif": FINE_AVIF + box(b"uuid", C2PA),
    "signed elsewhere.jpg": encoded(photo(), "JPEG", quality=98, xmp=b"<a dcterms:provenance='a.c2pa'/>"),
    "preview.jpg": two_pictures().replace(bytes(4) + b"\xf0\2", b"\1\0\1\0\xf0\2") + b"a video",
    "maker's preview.jpg": encoded(photo(), "JPEG", quality=98, exif=exif(details={0x927C: b"a note"})) + FINE_JPEG,
    "unknown property.avif": FINE_AVIF.replace(b"pixi", b"newp"),
}


@pytest.mark.parametrize("flags", [[], ["--quality", "100"], ["--resize", "50"]])
@pytest.mark.parametrize("name", TIED)
def test_in_place_leaves_alone_what_holds_a_hash_or_offsets(command, here, name, flags):
    result, status, report = in_place(command, name, TIED[name], flags)
    assert result == TIED[name] and "would lose" in report and bool(status) == ("--resize" in flags)


@pytest.mark.parametrize("flags", [[], ["--resize", "50"]])
def test_in_place_carries_unknown_segments_boxes_and_trailers(command, here, flags):
    segments = [(0xE9, b"unknown"), (0xED, iptc(keyword=b"parrot")), (0xEE, b"not Adobe's")]
    result, _, _ = in_place(command, "a.jpg", with_segments(FINE_JPEG, *segments) + b"a video", flags)
    assert len(result) < len(FINE_JPEG) and result.endswith(b"a video") and all(body in result for _, body in segments)
    result, _, _ = in_place(command, "a.avif", FINE_AVIF + box(b"newb", b"abc") + b"end", flags)
    assert len(result) < len(FINE_AVIF) and result.endswith(box(b"newb", b"abc") + b"end")


@pytest.mark.parametrize("format", ["jpeg", "png", "webp", "avif"])
def test_exif_is_patched_where_it_lies(format):
    note = b"a note that counts on its offset"
    tags = exif({274: 6, 271: "Maker"}, {0x927C: note, 0xA002: 160, 0xA003: 120})
    result = colorquant.compress(encoded(photo(), "JPEG", exif=tags), format=format, resize=60, keep_metadata=True)
    image = Image.open(io.BytesIO(result.data))
    assert image.info["exif"].removeprefix(b"Exif\0\0").index(note) == tags[6:].index(note)
    assert image.getexif()[274] == 1 and image.getexif().get_ifd(0x8769) == {0x927C: note, 0xA002: 60, 0xA003: 80}


@needs("exiftool")
@pytest.mark.parametrize("extension", ["jpg", "png", "webp", "avif", "gif"])
def test_in_place_exiftool_lists_the_tags_that_it_wrote_and_no_warning(command, here, extension):
    Image.fromarray(photo()).save(path := f"a.{extension}", quality=98)
    tags = ["-GPSLatitude=48.8", "-Orientation#=1", "-XMP:City=Paris", "-IPTC:City=Paris", "-Comment=note"]
    subprocess.run(["exiftool", "-q", "-m", "-overwrite_original", *tags, path], check=True, capture_output=True)
    before = exiftool_tags(path)
    assert "written" in command(path, "--in-place", "--json")[1]
    structure = ("File", "PNG", "RIFF", "QuickTime", "GIF")
    changed = [tag for tag in before ^ exiftool_tags(path) if tag[0] not in structure or tag[2] == "note"]
    assert changed == []


def test_keep_metadata_carries_a_formats_own_parts_or_warns():
    segments = [(0xED, iptc(keyword=b"parrot")), (0xE1, b"http://ns.adobe.com/xmp/extension/\0more")]
    same, other = (
        colorquant.compress(with_segments(FINE_JPEG, *segments), format=format, keep_metadata=True)
        for format in ("jpeg", "webp")
    )
    assert all(body in same.data for _, body in segments) and not same.warnings and "IPTC" in other.warnings[0]
    long_xmp = encoded(photo(), "WEBP", xmp=XMP.ljust(80_000))
    assert "XMP" in colorquant.compress(long_xmp, format="jpeg", keep_metadata=True).warnings[0]


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "signed.jpg"])
def test_strip_leaves_in_place_what_a_copy_gets(command, here, name):
    tagged = encoded(photo(), "TIFF" if name == "a.tif" else "JPEG", quality=98, exif=exif({271: "SECRET", 315: "Ann"}))
    result, status, _ = in_place(command, name, TIED.get(name, tagged), ["--strip"])
    assert status == 0 and b"SECRET" not in result and b"c2pa" not in result and (b"Ann" in result or name in TIED)
    assert command(name, "--strip")[0] == command(name, "--in-place", "--strip", "--keep-metadata")[0] == 2


@pytest.mark.parametrize("flags", MODES)
def test_in_place_keeps_the_modification_time(command, here, flags):
    Path("a.png").write_bytes(encoded(photo(), compress_level=0))
    os.utime("a.png", (10**9, 10**9))
    assert "written" in command("a.png", "--in-place", "--json", *flags)[1] and os.stat("a.png").st_mtime == 10**9
