import io
import subprocess
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin
from samples import animated, by_pillow, encoded, gradient, needs, noise, photo, png_chunks, put, soft_disc, visible

import colorquant
from colorquant.arrays import packed
from colorquant.codecs.frames import EncodeSettings
from colorquant.codecs.png import writer as png_writer
from colorquant.codecs.png import zlib_stream
from colorquant.kernels import huffman

FORMATS = ["png", "gif", "webp"]


@given(st.integers(1, 150), st.integers(1, 150), st.integers(1, 256), st.sampled_from(FORMATS))
def test_pillow_reads_back_the_pixels(height, width, count, format):
    result = colorquant.quantize(noise(height, width), count, effort="fast")
    assert np.array_equal(by_pillow(result.encode(format))[..., :3], result.to_array())


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("count", [2, 16, 256])
def test_large_pictures_read_back_too(format, count):
    pixels = photo(1300, 900)
    pixels[:200] = 9
    result = colorquant.quantize(pixels, count, dither=count > 2, effort="fast")
    assert np.array_equal(by_pillow(result.encode(format))[..., :3], result.to_array())


@pytest.mark.parametrize("level", [0, 1, 7, 10, 12])
@pytest.mark.parametrize("spread", [1, 3, 256])
def test_pieces_join_into_one_zlib_stream(level, spread):
    data = np.random.default_rng(level).integers(0, spread, 1_100_003, np.uint8)
    assert zlib.decompress(zlib_stream.compress(data, level)) == data.tobytes()


def repetitive(random):
    """Literals of very uneven frequency, runs, and copies of any length from any distance."""
    data = bytearray([0])
    for _ in range(int(random.choice([1, 10, 300, 3000]))):
        distance, length = int(random.choice([1, 2, random.integers(1, 40_000), 32_768])), int(random.integers(1, 300))
        if random.random() < 0.5 or distance > len(data):
            data += (random.geometric(random.choice([0.02, 0.5]), length // 8 + 1) % 256).astype(np.uint8).tobytes()
        else:
            data += (data[-distance:][:length] * length)[:length]
    return np.frombuffer(data, np.uint8)


@pytest.mark.parametrize("level", [10, 11, 12])
@pytest.mark.parametrize("seed", range(40))
def test_parsed_streams_inflate_and_are_about_as_small_as_zlibs_best(seed, level):
    data = repetitive(np.random.default_rng(seed))
    stream = zlib_stream.compress(data, level)
    assert zlib.decompress(stream) == data.tobytes()
    assert len(stream) <= 1.02 * len(zlib.compress(data, 9)) + 2


def test_two_values_at_random_take_little_over_a_bit_each():
    data = np.random.default_rng(0).integers(0, 2, 100_000, np.uint8) * np.uint8(255)
    assert len(zlib_stream.compress(data, 10)) < len(zlib.compress(data, 9))


@pytest.mark.parametrize("slopes", [(0.11, 0.23), (0.28, 0.07), (0.17, 0.19)])
def test_a_loosely_packed_gradient_stays_exact_and_is_about_as_small_as_zlibs_best(slopes):
    down, across = np.mgrid[:800, :800]
    ramp = slopes[0] * down + slopes[1] * across
    pixels = np.dstack([ramp * 0.8, 255 - 0.3 * down, across * 0.3]).astype(np.uint8)
    result = colorquant.compress(encoded(pixels, compress_level=0))
    assert result.score == 100 and len(result.data) < 1.05 * len(encoded(pixels, compress_level=9))


def test_codes_are_held_to_15_bits():
    counts = [1, 2]
    while len(counts) < 24:
        counts.append(counts[-1] + counts[-2])
    tokens = np.append(np.arange(24).repeat(counts), 256).astype(np.uint32)
    out = np.empty(5 * len(tokens) + 16, np.uint8)
    stream = out[: huffman.write_deflate(tokens, True, out)]
    assert zlib.decompress(stream, -15) == tokens[:-1].astype(np.uint8).tobytes()


@pytest.mark.parametrize(
    ("pixels", "header"),
    [
        (noise(9, 13, 4) | 1, (8, 6)),
        (photo(), (8, 2)),
        (soft_disc(color=(9, 9, 9)), (8, 4)),
        (photo()[..., 0], (8, 0)),
        (photo()[..., 0] // 16 * 17, (4, 0)),
        (photo(13, 9)[..., 0] // 128 * 255, (1, 0)),
    ],
)
def test_a_repack_takes_the_narrowest_color_type(pixels, header):
    rgba = visible(np.array(Image.fromarray(pixels).convert("RGBA")))
    data = png_writer.encode_pixels(packed(rgba), EncodeSettings())
    assert tuple(png_chunks(data)[b"IHDR"][8:10]) == header and np.array_equal(by_pillow(data), rgba)


def test_trns_lists_only_the_translucent_entries():
    pixels = np.dstack([gradient(64, 64), soft_disc()[..., 3]])
    result = colorquant.quantize(pixels, 32)
    assert len(png_chunks(result.encode())[b"tRNS"]) == (result.palette.colors[:, 3] < 255).sum()
    assert np.array_equal(result.to_pil().convert("RGBA"), result.to_array())


def test_gif_thresholds_soft_alpha():
    result = colorquant.quantize(soft_disc(), 16)
    assert np.array_equal(by_pillow(result.encode("gif"))[..., 3], (soft_disc()[..., 3] >= 128) * 255)
    assert "thresholded" in result.warnings[0]


@pytest.mark.parametrize(("format", "side"), [("gif", 65536), ("webp", 16384)])
def test_a_picture_too_wide_for_the_format_is_refused(format, side):
    with pytest.raises(colorquant.ColorquantError, match="use PNG"):
        colorquant.quantize(np.zeros((1, side), np.uint8)).encode(format)


def tagged():
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif.get_ifd(0x8825)[18] = "SECRET-GPS"
    exif[0x8298] = "© Studio".encode()
    text.add_text("Title", "Blüte 花")
    text.add_text("Location", "SECRET-TEXT")
    text.add_itxt("XML:com.adobe.xmp", '<x place="SECRET-XMP" tiff:Orientation="1"/>')
    return encoded(photo(), exif=exif, pnginfo=text, dpi=(300, 300))


@pytest.mark.parametrize("format", FORMATS)
def test_by_default_only_dpi_and_credits_stay(format):
    data = colorquant.quantize(tagged(), 4).encode(format)
    assert b"SECRET" not in data and b"SECRET" not in colorquant.compress(tagged(), (0, 50), format=format).data
    again = Image.open(io.BytesIO(colorquant.quantize(data).encode()))
    assert (again.info["Title"], again.info["Copyright"]) == ("Blüte 花", "© Studio")
    assert format == "gif" or again.info["dpi"] == pytest.approx((300, 300), abs=0.01)


def test_keep_metadata_keeps_exif_xmp_and_text():
    kept = Image.open(io.BytesIO(colorquant.quantize(tagged(), 4, keep_metadata=True).encode()))
    assert kept.getexif().get_ifd(0x8825)[18] == "SECRET-GPS" and kept.info["Location"] == "SECRET-TEXT"
    assert kept.info["xmp"] == b'<x place="SECRET-XMP"/>'


def test_the_marker_holds_the_crc_of_the_pixels():
    data = colorquant.quantize(soft_disc(), 4).encode()
    assert png_chunks(data)[b"tEXt"] == b"colorquant\0%08x" % zlib.crc32(by_pillow(data).tobytes())


@needs("pngcheck")
def test_every_kind_of_png_passes_pngcheck(tmp_path):
    clip = animated([soft_disc(), np.roll(soft_disc(), 5, 1)])
    files = [
        *(
            colorquant.quantize(image, count).encode()
            for image in (soft_disc(), clip, photo(1300, 900))
            for count in (1, 3, 16, 256)
        ),
        colorquant.quantize(tagged(), 4, keep_metadata=True).encode(),
        *(
            colorquant.compress(image, 100).data
            for image in (noise(9, 9, 4), photo(), photo()[..., 0], soft_disc(color=(9, 9, 9)))
        ),
        colorquant.Palette("red,#0008").encode(".png"),
    ]
    for number, data in enumerate(files):
        (tmp_path / f"{number}.png").write_bytes(data)
    checked = subprocess.run(["pngcheck", "-q", *tmp_path.iterdir()], capture_output=True, text=True)
    assert (checked.returncode, checked.stdout) == (0, "")


@given(st.integers(1, 40), st.integers(1, 40), st.sampled_from([2, 3, 16, 17, 256]))
def test_bmp_holds_the_indices_and_the_table_at_the_smallest_depth(height, width, count):
    palette = noise(1, count, seed=1)[0]
    result = colorquant.quantize(noise(height, width), palette=palette)
    data = result.encode("bmp")
    assert np.array_equal(Image.open(io.BytesIO(data)), result.indices)
    assert np.array_equal(by_pillow(data)[..., :3], palette[result.indices])
    assert data[28] == {2: 1, 3: 4, 16: 4}.get(count, 8) and int.from_bytes(data[2:6], "little") == len(data)


def test_bmp_is_for_reducing_opaque_stills_and_is_known_as_ours(command):
    put("a.png")
    assert [command("a.png", "-c", count, "-o", "a.bmp")[0] for count in (4, 8)] == [0, 0]
    assert command("a.png", "--format", "bmp")[0] == 2
    for image, cause in ((soft_disc(), "transparency"), (animated([noise(), noise(seed=1)]), "animation")):
        with pytest.raises(colorquant.ColorquantError, match=cause):
            colorquant.quantize(image, 4).encode("bmp")


def test_recolor_matches_against_one_palette_and_writes_the_other():
    measured, codes = ["#202030", "#c0c0b8", "#802020"], ["#000000", "#ffffff", "#ff0000"]
    plain = colorquant.quantize(photo(), palette=measured, dither=True, inks=True)
    coded = colorquant.quantize(photo(), palette=measured, dither=True, recolor=codes)
    assert np.array_equal(plain.indices, coded.indices) and coded.palette.hex == codes
    two = colorquant.quantize([(200, 200, 200), (130, 30, 30)], 2, palette=measured, recolor=codes)
    assert two.palette.hex == codes[1:]
    with pytest.raises(colorquant.UsageError, match="has 2 colors"):
        colorquant.quantize(photo(), palette=measured, recolor=codes[:2])


def test_saving_as_jpeg_says_why_not(tmp_path):
    with pytest.raises(colorquant.ColorquantError, match="JPEG has no palette"):
        colorquant.quantize(photo(), 4).save(tmp_path / "x.jpg")
