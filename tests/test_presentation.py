"""A browser shows a result as it showed the source: size, crop, orientation, color and loops."""

import io
import struct
from pathlib import Path

import numpy as np
import pytest
from coloraide import Color
from containers import box, exif
from PIL import Image
from samples import animated, as_read, encoded, gap, levels_of, needs, photo, source_of, with_chunks
from test_browser import drawn_by_chromium

import colorquant
from colorquant import ColorquantError

PIXELS = photo(64, 48)
SWATCH = np.full((8, 8, 3), (200, 80, 60), np.uint8)
DENSE = encoded(PIXELS, "JPEG", quality=98, exif=exif({282: 144, 283: 144, 296: 2}, {0xA002: 32, 0xA003: 24}))
ADOBE_MARK = exif(details={0xA001: 0xFFFF}, interop={1: "R03"})
SRGB_CHROMATICITIES = struct.pack(">8I", 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000)


def avif(pixels=PIXELS, **settings):
    return encoded(pixels, "AVIF", quality=100, subsampling="4:4:4", **settings)


def with_code_points(data, primaries, transfer):
    return data.replace(b"nclx\0\1\0\x0d", b"nclx" + struct.pack(">HH", primaries, transfer))


def cropped(width, height, left=0):
    """The crop takes the place of a profile of its length."""
    data = avif(icc_profile=b"x" * 28)
    offsets = (2 * left + width - 64, 2, height - 48, 2)
    data = data.replace(
        box(b"colr", b"prof" + b"x" * 28), box(b"clap", struct.pack(">8i", width, 1, height, 1, *offsets))
    )
    end = data.index(b"mdat") - 4
    table = data.index(b"ipma") + 15
    return data[:table] + bytes(link | 0x80 * (link == 4) for link in data[table:end]) + data[end:]


def test_a_crop_is_applied_and_spares_the_file_in_place(command, here):
    assert np.array_equal(as_read(cropped(40, 30)), as_read(avif())[:30, :40])
    Path("a.avif").write_bytes(cropped(40, 30))
    assert "crop hides" in command("a.avif", "--in-place")[1] and Path("a.avif").read_bytes() == cropped(40, 30)


def test_a_crop_that_browsers_disagree_on_keeps_or_refuses_the_file():
    assert colorquant.compress(cropped(40, 30, left=8)).kept
    with pytest.raises(ColorquantError, match="its crop"):
        colorquant.quantize(cropped(40, 30, left=8))


def test_a_png_with_the_curve_of_video_is_read_as_a_display_shows_it():
    data = with_chunks(encoded(PIXELS), cICP=bytes([1, 1, 0, 1]))
    assert gap(as_read(data)[..., :3], levels_of((PIXELS / 255) ** 2.4)).max() <= 1.5


@pytest.mark.parametrize("code_points", [(3, 13, 0, 1), (1, 9, 0, 1), (1, 13, 0, 0)])
def test_color_that_cannot_be_honored_keeps_or_refuses_the_file(code_points):
    data = with_chunks(encoded(PIXELS), cICP=bytes(code_points))
    assert colorquant.compress(data).data == data
    with pytest.raises(ColorquantError, match=r"(?i)cicp"):
        colorquant.quantize(data)


@pytest.mark.parametrize("frames", [1, 2])
def test_an_avif_without_a_color_box_has_the_color_of_its_bitstream(frames):
    def bare(transfer):
        more = {"save_all": True, "append_images": [Image.fromarray(SWATCH // 2)] * (frames - 1)}
        options = {"color-primaries": "9", "transfer-characteristics": str(transfer)}
        return avif(SWATCH, advanced=options, **more).replace(b"colrnclx", b"freenclx")

    expected = 255 * np.array(Color("rec2020-linear", SWATCH[0, 0] / 255).convert("srgb")[:3])
    assert gap(as_read(bare(8))[0, 0, :3], expected.clip(0, 255)).max() <= 3
    with pytest.raises(ColorquantError, match="PQ"):
        as_read(bare(16))


def test_a_jpeg_keeps_its_size_on_the_page_and_other_formats_refuse_it():
    tags = Image.open(io.BytesIO(colorquant.compress(DENSE).data)).getexif()
    assert (tags[282], tags[296], tags.get_ifd(0x8769)) == (144, 2, {0xA002: 32, 0xA003: 24})
    for convert in (lambda: colorquant.compress(DENSE, format="webp"), colorquant.quantize(DENSE, 4).encode):
        with pytest.raises(ColorquantError, match="at 32×24"):
            convert()
    assert Image.open(io.BytesIO(colorquant.quantize(DENSE, 4, resize=32).encode())).size == (32, 24)


@pytest.mark.parametrize("options", [{}, {"quality": 100}, {"resize": 32}])
def test_a_cameras_adobe_rgb_is_converted_and_a_jpeg_keeps_the_mark(options):
    expected = 255 * np.array(Color("a98-rgb", SWATCH[0, 0] / 255).convert("srgb")[:3])
    assert gap(as_read(encoded(SWATCH, "JPEG", quality=100, exif=ADOBE_MARK))[0, 0, :3], expected).max() <= 2
    source = encoded(PIXELS, "JPEG", quality=98, exif=ADOBE_MARK)
    image = Image.open(io.BytesIO(colorquant.compress(source, **options).data))
    assert image.getexif().get_ifd(0xA005) == {1: "R03"} and "icc_profile" not in image.info
    assert gap(np.mean(image, (0, 1)), PIXELS.mean((0, 1))).max() < 1.5


@pytest.mark.parametrize("plays", [0, 1, 3])
def test_an_avif_animation_keeps_its_loop_count(plays):
    data = animated([PIXELS, PIXELS[::-1]], "AVIF")
    once = data[(at := data.index(b"elst") + 12) : at + 8]
    at = data.index(b"tkhd") + 32
    data = data[:at] + ((int.from_bytes(once) * plays).to_bytes(8) if plays else data[at : at + 8]) + data[at + 8 :]
    assert source_of(data).timing.loop == plays
    assert Image.open(io.BytesIO(colorquant.compress(data, 30, format="webp").data)).info["loop"] == plays


@needs("chromium")
@needs("timeout")
def test_chromium_draws_a_source_and_its_exact_result_alike(tmp_path):
    loose = encoded(PIXELS, compress_level=0)
    sources = [
        DENSE,
        encoded(PIXELS, "JPEG", exif=ADOBE_MARK),
        *(encoded(PIXELS, format, exif=exif({274: 6})) for format in ("JPEG", "PNG", "WEBP", "AVIF")),
        with_chunks(loose, cICP=bytes([1, 1, 0, 1])),
        with_chunks(loose, gAMA=(45455).to_bytes(4), cHRM=SRGB_CHROMATICITIES),
        with_chunks(loose, gAMA=(47000).to_bytes(4)),
    ]
    pairs = [(data, colorquant.compress(data, 100).data) for data in sources]
    converted = [cropped(40, 30), *(with_code_points(avif(), primaries, 13) for primaries in (4, 8, 22))]
    pairs += [(data, colorquant.compress(data, 100, format="png").data) for data in converted]
    drawn = drawn_by_chromium([data for pair in pairs for data in pair], tmp_path)
    assert len(drawn) == 2 * len(pairs) and drawn[0].shape == (24, 32, 3)
    for number, (before, after) in enumerate(zip(drawn[::2], drawn[1::2], strict=True)):
        assert before.shape == after.shape and gap(before, after).mean() <= (number >= len(sources)), number
