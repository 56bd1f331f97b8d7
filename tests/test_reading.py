import io
import struct
import sys
import zlib

import numpy as np
import png
import pytest
from coloraide import Color
from PIL import Image, ImageCms, ImageOps
from samples import (
    animated,
    as_read,
    by_pillow,
    encoded,
    gap,
    levels_of,
    noise,
    photo,
    png_chunk,
    png_chunks,
    source_of,
    with_chunks,
)

import colorquant
from colorquant import ColorquantError
from colorquant.color import profiles

P3 = (0.3127, 0.3290, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
SWATCHES = np.array([[[200, 80, 60], [90, 160, 100], [70, 90, 180], [128, 128, 128]]], np.uint8)
SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def by_pypng(rows, **settings):
    file = io.BytesIO()
    png.Writer(len(rows[0]) // (1 if settings["greyscale"] else 3), len(rows), **settings).write(file, rows)
    return file.getvalue()


@pytest.mark.parametrize("turn", range(1, 9))
@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF"])
def test_exif_orientation_is_applied_and_not_kept(turn, format):
    exif = Image.Exif()
    exif.update({0x0112: turn, 0x010F: "Maker"})
    data = encoded(noise(6, 9), format, exif=exif)
    assert np.array_equal(as_read(data)[..., :3], ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    kept = Image.open(io.BytesIO(colorquant.quantize(data, 4, keep_metadata=True).encode())).getexif()
    assert kept.get(0x0112, 1) == 1 and kept[0x010F] == "Maker"


@pytest.mark.parametrize(
    "data",
    [
        with_chunks(encoded(SWATCHES), cICP=bytes([12, 13, 0, 1])),
        with_chunks(encoded(SWATCHES), cHRM=struct.pack(">8I", *(round(1e5 * value) for value in P3))),
        encoded(SWATCHES, icc_profile=profiles.from_numbers(None, P3)),
        encoded(SWATCHES, "TIFF", icc_profile=profiles.from_numbers(None, P3)),
    ],
    ids=["cICP", "cHRM", "iCCP", "TIFF"],
)
def test_display_p3_is_converted_to_srgb(data):
    expected = [255 * np.array(Color("display-p3", color / 255).convert("srgb")[:3]) for color in SWATCHES[0]]
    assert gap(as_read(data)[0, :, :3], expected).max() <= 1.5
    assert not {b"iCCP", b"cICP", b"cHRM", b"gAMA"} & set(
        png_chunks(colorquant.quantize(data, keep_metadata=True).encode())
    )


def test_gamma_is_honored_unless_it_is_about_that_of_srgb():
    def with_gamma(gamma):
        return as_read(with_chunks(encoded(SWATCHES), gAMA=struct.pack(">I", gamma)))[..., :3]

    assert gap(with_gamma(100000), levels_of(SWATCHES / 255)).max() <= 1
    assert np.array_equal(with_gamma(45000), SWATCHES)


def test_srgb_tagged_values_stay_as_they_are():
    assert np.array_equal(as_read(encoded(noise(), icc_profile=SRGB_PROFILE))[..., :3], noise())


def test_linear_16_bit_shadows_keep_their_detail():
    values = list(range(0, 1200, 10))
    data = with_chunks(by_pypng([values], greyscale=True, bitdepth=16), gAMA=struct.pack(">I", 100000))
    assert gap(as_read(data)[0, :, 0], levels_of(np.array(values) / 65535)).max() < 2


@pytest.mark.parametrize(("code", "name"), [(16, "PQ"), (18, "HLG")])
def test_hdr_is_refused_by_name(code, name):
    with pytest.raises(ColorquantError, match=name):
        as_read(with_chunks(encoded(SWATCHES), cICP=bytes([9, code, 0, 1])))


def test_cmyk_without_a_profile_is_plain_inks():
    data = encoded(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG")
    assert gap(as_read(data)[0, 0], (255, 0, 0, 255)).max() <= 2


@pytest.mark.parametrize(("mode", "profile"), [("RGB", b"junk" * 40), ("CMYK", SRGB_PROFILE)])
def test_a_broken_or_mismatched_profile_gives_a_warning(mode, profile):
    image = Image.fromarray(noise(8, 8)).convert(mode)
    result = colorquant.quantize(encoded(image, "TIFF", icc_profile=profile))
    assert "profile" in result.warnings[0]
    assert np.array_equal(result.to_array(), image.convert("RGB"))


@pytest.mark.parametrize("format", ["PNG", "TIFF"])
def test_16_bit_gray_is_scaled(format):
    ramp = np.arange(256, dtype=np.uint16)[None] * 257
    assert np.array_equal(as_read(encoded(ramp, format))[0, :, 0], np.arange(256))


@pytest.mark.parametrize(
    ("row", "settings"),
    [
        ([0, 1, 2], {"greyscale": True, "bitdepth": 2, "transparent": 1}),
        ([0, 77, 78], {"greyscale": True, "bitdepth": 8, "transparent": 77}),
        ([0, 0x1234, 0x1235], {"greyscale": True, "bitdepth": 16, "transparent": 0x1234}),
        ([1, 2, 4, 1, 2, 3, 9, 9, 9], {"greyscale": False, "bitdepth": 8, "transparent": (1, 2, 3)}),
        ([1, 2, 4, 1, 2, 3, 9, 9, 9], {"greyscale": False, "bitdepth": 16, "transparent": (1, 2, 3)}),
    ],
)
def test_a_trns_key_makes_just_that_color_clear(row, settings):
    data = by_pypng([row], **settings)
    assert as_read(data)[0, :, 3].tolist() == [255, 0, 255]
    assert np.array_equal(as_read(Image.open(io.BytesIO(data))), as_read(data))


def test_gray_with_alpha_and_a_profile_keeps_its_alpha():
    pixels = noise(8, 8, 2) | 1
    result = as_read(encoded(pixels, icc_profile=profiles.from_numbers(1.0, None)))
    assert np.array_equal(result[..., 3], pixels[..., 1])
    assert gap(result[..., 0], levels_of(pixels[..., 0] / 255)).max() <= 1


def test_a_multi_picture_jpeg_gives_its_first_picture():
    data = encoded(Image.new("RGB", (8, 8), "white"), "MPO", save_all=True, append_images=[Image.new("RGB", (8, 8))])
    assert colorquant.quantize(data).palette.hex == ["#ffffff"]


def test_a_multi_page_tiff_warns_and_is_kept_when_compressing():
    data = encoded(Image.new("RGB", (80, 80), "red"), "TIFF", save_all=True, append_images=[Image.new("RGB", (8, 8))])
    result = colorquant.quantize(data)
    assert result.palette.hex == ["#ff0000"] and "first of its 2" in result.warnings[0]
    assert colorquant.compress(data, keep_metadata=True).data == data


@pytest.mark.parametrize("name", ["a.JPG", "a.png", "a"])
def test_files_are_read_by_content(tmp_path, name):
    (tmp_path / name).write_bytes(data := encoded(photo(), "JPEG"))
    assert np.array_equal(as_read(tmp_path / name), by_pillow(data))


@pytest.mark.parametrize("format", ["BMP", "TGA", "PPM", "QOI", "JPEG2000", "ICO", "GIF", "AVIF"])
def test_other_raster_formats_are_read(format):
    data = encoded(photo(32, 32), format)
    assert np.array_equal(as_read(data), by_pillow(data))


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.tif", encoded(noise(), "TIFF", tiffinfo={50706: b"\1\4\0\0"})),
        ("a.NEF", encoded(noise(), "TIFF")),
        ("a", b"II*\0\x10\0\0\0CR\2\0" + bytes(50)),
    ],
    ids=["DNG", "NEF", "CR2"],
)
def test_camera_raw_is_refused_by_name(tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(ColorquantError, match="camera RAW"):
        as_read(tmp_path / name)


def test_heic_without_the_extra_names_the_install_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    with pytest.raises(ColorquantError, match="pip install"):
        as_read(b"\0\0\0\x18ftypheic" + bytes(60))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"some words", "not an image"),
        (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 1 1\n", "not an image"),
        *((encoded(noise(), format)[:-200], "truncated") for format in ("PNG", "JPEG", "GIF", "WEBP", "BMP")),
        (encoded(noise())[:99] + b"?" + encoded(noise())[100:], "corrupt"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_get_one_line_with_the_file_and_the_cause(command, here, data, cause):
    (here / "bad.png").write_bytes(data)
    status, out, errors = command("bad.png", "-c", 4)
    assert (status, out, errors.count("\n")) == (1, "", 1)
    assert "bad.png" in errors and cause in errors


def test_a_missing_file_and_an_empty_folder_are_named(command, here):
    (here / "void").mkdir()
    status, _, errors = command("void", "gone.png", "-c", 4)
    assert status == 1
    assert errors.splitlines() == [
        "colorquant: void: the folder holds no images",
        "colorquant: gone.png: no such file or directory",
    ]


def test_a_header_over_the_limit_is_refused_before_decoding():
    small = encoded(noise())
    huge = small[:8] + png_chunk(b"IHDR", struct.pack(">IIBB3x", 20000, 20000, 8, 2)) + small[33:]
    with pytest.raises(ColorquantError, match=r"250,000,000 pixels"):
        colorquant.quantize(huge)
    with pytest.raises(ColorquantError, match="max_pixels"):
        colorquant.quantize(encoded(noise(), "JPEG"), max_pixels=1000)


def test_pillows_own_limit_is_left_alone_and_does_not_apply(monkeypatch):
    data = encoded(noise(1200, 1200), "BMP")
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1_100_000)
    assert source_of(data).shape == (1200, 1200) and Image.MAX_IMAGE_PIXELS == 1_100_000


def test_surplus_pixel_data_and_a_damaged_text_chunk_are_tolerated():
    start = encoded(np.zeros((1, 2), np.uint8))[:33]
    text = png_chunk(b"tEXt", b"Title\0x")[:-1] + b"?"
    data = start + text + png_chunk(b"IDAT", zlib.compress(b"\0\7\x09" + bytes(9))) + png_chunk(b"IEND", b"")
    assert as_read(data)[0, :, 0].tolist() == [7, 9]


@pytest.mark.parametrize(
    "form",
    [
        lambda a: a / 255,
        lambda a: (a / 255).astype(">f4"),
        lambda a: (a.astype(np.uint16) * 257).astype(">u2"),
        lambda a: a.astype(np.int64),
        np.asfortranarray,
        lambda a: a[::-1, ::-1, ::-1].copy()[::-1, ::-1, ::-1],
        lambda a: a.repeat(2, 1)[:, ::2],
        lambda a: np.frombuffer(a.tobytes(), np.uint8).reshape(a.shape),
        lambda a: a.tolist(),
        Image.fromarray,
        encoded,
        lambda a: io.BytesIO(encoded(a)),
    ],
)
def test_every_form_of_an_image_reads_the_same(form):
    assert np.array_equal(as_read(form(noise(5, 7)))[..., :3], noise(5, 7))


@pytest.mark.parametrize(
    "bad",
    [
        *(np.zeros(shape) for shape in [(0, 4, 3), (0, 3), (5,), (4, 4, 2), (2, 2, 2, 2), (0, 2, 2, 3)]),
        *(np.full((4, 4), value) for value in [np.nan, np.inf, 1.5, -1, 256, True, 1j, "a"]),
        [[1, 2], [3]],
        None,
        io.StringIO("text"),
    ],
)
def test_odd_arrays_are_refused(bad):
    with pytest.raises(ColorquantError):
        colorquant.quantize(bad)


def test_n_by_3_is_a_list_of_pixels():
    pixels = noise().reshape(-1, 3)
    result = colorquant.quantize(pixels, 4)
    assert result.indices.shape == (1024,) and result.to_array().shape == (1024, 3)


@pytest.mark.parametrize("shape", [(1, 1, 3), (1, 5000, 3), (5000, 1, 4), (5000, 5000, 4)])
@pytest.mark.parametrize("level", [0, 255])
def test_degenerate_images_work(shape, level):
    pixels = np.full(shape, level, np.uint8)
    result = colorquant.quantize(pixels, 16, dither=True)
    assert len(result.palette) == 1 and not result.indices.any()
    assert Image.open(io.BytesIO(result.encode())).convert("RGBA").getpixel((0, 0))[: shape[2]] == (level,) * shape[2]


def test_16_bit_white_is_zero_is_not_a_negative():
    data = encoded(np.array([[0, 65535]], np.uint16), "TIFF", tiffinfo={262: 0})
    assert as_read(data)[0, :, 0].tolist() == [255, 0]


def test_no_dpi_is_made_up():
    exif = Image.Exif()
    exif[0x010F] = "Maker"
    assert b"pHYs" not in png_chunks(colorquant.quantize(encoded(noise(), "JPEG", exif=exif), 2).encode())


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_may_lack_its_end_marker_but_not_its_data(progressive):
    data = encoded(noise(64, 64), "JPEG", progressive=progressive)
    assert np.array_equal(as_read(data[:-2]), as_read(data))
    with pytest.raises(ColorquantError, match="truncated"):
        as_read(data[: len(data) * 3 // 4])


def test_a_jpeg_that_was_cut_and_given_an_end_is_told_from_a_gray_one():
    assert as_read(encoded(np.full((40, 40, 3), 128, np.uint8), "JPEG")).min() == 128
    with pytest.raises(ColorquantError, match="truncated"):
        as_read(encoded(noise(64, 64), "JPEG")[:1500] + b"\xff\xd9")


def test_a_large_lossless_jpeg_gives_its_palette():
    frame = b"\xff\xc3\0\x0b\x08" + struct.pack(">HH", 1600, 2400) + b"\1\1\x11\0"
    table, scan = b"\xff\xc4\0\x14\0\1" + bytes(16), b"\xff\xda\0\x08\1\1\0\1\0\0"
    assert colorquant.extract_palette(b"\xff\xd8" + frame + table + scan + bytes(480_000) + b"\xff\xd9").hex == [
        "#808080"
    ]


def test_a_density_in_centimeters_is_kept():
    exif = Image.Exif()
    exif.update({282: 118.11, 283: 118.11, 296: 3})
    assert source_of(encoded(noise(), "JPEG", exif=exif)).info.metadata.dpi == pytest.approx((300, 300), abs=0.01)


def test_bigtiff_is_read_and_a_thumbnail_is_no_page():
    assert np.array_equal(as_read(encoded(noise(), "TIFF", big_tiff=True))[..., :3], noise())
    thumbnail = Image.new("RGB", (4, 4))
    thumbnail.encoderinfo = {"tiffinfo": {254: 1}}
    assert source_of(encoded(noise(), "TIFF", save_all=True, append_images=[thumbnail])).info.pages == 1


def test_an_index_past_the_palette_is_opaque_black():
    header = png_chunk(b"IHDR", struct.pack(">IIBB3x", 2, 1, 8, 3))
    body = png_chunk(b"PLTE", b"\1\2\3") + png_chunk(b"IDAT", zlib.compress(b"\0\0\7")) + png_chunk(b"IEND", b"")
    assert as_read(b"\x89PNG\r\n\x1a\n" + header + body).tolist() == [[[1, 2, 3, 255], [0, 0, 0, 255]]]


def test_an_apng_from_a_pipe_has_no_frame_count():
    data = animated([noise(seed=seed) for seed in range(3)])
    piped = data.replace(png_chunk(b"acTL", struct.pack(">II", 3, 0)), png_chunk(b"acTL", b"\xff" * 4 + bytes(4)))
    assert piped != data and source_of(piped).frame_count == 3


def test_unspecified_code_points_leave_the_profile_in_force():
    data = encoded(SWATCHES, icc_profile=profiles.from_numbers(None, P3))
    assert np.array_equal(as_read(with_chunks(data, cICP=bytes([2, 2, 0, 1]))), as_read(data))


def test_gifs_are_read_as_browsers_read_them():
    data = animated([noise(seed=seed) for seed in range(3)], "GIF", loop=0)
    assert source_of(data.replace(b"NETSCAPE2.0", b"ANIMEXTS1.0")).timing.loop == 0
    assert source_of(data[:-1] + b"\r\n").frame_count == 3
    with pytest.raises(ColorquantError, match="between two frames"):
        source_of(data[:-1])
    still = encoded(noise(24, 32), "GIF")
    assert not as_read(still.replace(b"," + struct.pack("<4H", 0, 0, 32, 24), b"," + bytes(8))).any()
    overhanging = still.replace(b"," + struct.pack("<4H", 0, 0, 32, 24), b"," + struct.pack("<4H", 8, 8, 32, 24))
    assert overhanging != still and source_of(overhanging).shape == (24, 32)


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"\x89PNG\r\n\x1a\n" + png_chunk(b"CgBI", bytes(4)) + encoded(noise())[8:], "CgBI"),
        (b"8BPS\0\1" + bytes(6) + struct.pack(">HIIHH", 3, 4, 4, 16, 3) + bytes(110), "PSD stores"),
        (
            b"BM"
            + struct.pack("<3I3I2H6I4I", 0, 0, 70, 56, 1, 1, 1, 16, 3, 4, *[0] * 4, 0x7C00, 0x3E0, 31, 0x8000)
            + bytes(4),
            "BMP stores",
        ),
        (struct.pack("<2xB9x2H2B", 10, 4, 2, 24, 32) + b"\x87\1\2\3", "TGA stores"),
        (b"\0\0\0\x14ftypisom\0\0\0\0mp41", "a video"),
    ],
    ids=["CgBI", "PSD", "BMP", "TGA", "MP4"],
)
def test_a_valid_file_that_cannot_be_read_is_refused_by_what_it_is(data, words):
    with pytest.raises(ColorquantError, match=words):
        source_of(data)


def test_an_array_of_frames_is_an_animation():
    frames = np.array([noise(seed=seed) // 64 * 64 for seed in range(3)])
    clip = colorquant.quantize(frames)
    assert np.array_equal(clip.to_array(), frames) and (clip.durations, clip.loop) == ([100] * 3, 0)


@pytest.mark.parametrize("shape", [(6, 9, 3), (54, 3)])
def test_a_pixel_with_a_masked_channel_is_transparent(shape):
    pixels = noise(6, 9).reshape(shape)
    result = colorquant.quantize(np.ma.masked_greater(pixels, 200)).to_array()
    assert np.array_equal(result[..., 3] == 0, (pixels > 200).any(axis=-1))


def test_floats_that_overshoot_slightly_are_clipped():
    assert as_read(np.array([[-0.1, 0.5, 1.1, 1, 0]]))[0, :, 0].tolist() == [0, 128, 255, 255, 0]
