"""JPEG, lossy WebP and AVIF."""

import io
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps, JpegImagePlugin
from samples import (
    CHINA,
    FLOWER,
    by_pillow,
    distinct,
    encoded,
    gap,
    light,
    needs,
    noise,
    photo,
    put,
    soft_disc,
    tree,
    visible,
)

import colorquant
from colorquant import ColorquantError, UsageError
from colorquant.arrays import packed, unpacked
from colorquant.codecs.encoding import valid_marker
from colorquant.codecs.jpeg import scans
from colorquant.codecs.source import DecodeSettings
from colorquant.codecs.webp.precorrection import precorrected
from colorquant.color import profiles
from colorquant.kernels import huffman

FORMATS = ["jpeg", "webp", "avif"]
LUMINANCE = [0.2126, 0.7152, 0.0722]
PIXELS = photo(200, 150, CHINA)
JPEG = encoded(PIXELS, "JPEG", quality=98)


def opened(data):
    return Image.open(io.BytesIO(data))


def marker(data):
    return valid_marker(data, DecodeSettings())


def located(**tags):
    exif = Image.Exif()
    exif.update({0x013B: "Ann", 0x010F: "Maker", **{int(tag): value for tag, value in tags.items()}})
    exif[0x8825] = {1: "N", 2: (48.0, 51.0, 0.0)}
    return exif


@pytest.mark.parametrize("format", FORMATS)
def test_a_lossy_file_is_coded_again_once_at_the_reported_score(format):
    source = encoded(PIXELS, format, quality=98)
    result = colorquant.compress(source, (60, 75))
    assert (result.format, opened(result.data).format, result.colors) == (format, format.upper(), None)
    assert 75 <= result.score == colorquant.score(source, result.data) < 80 and len(result.data) < 0.9 * len(source)
    assert colorquant.compress(result.data, 40).message == "already compressed"
    assert not colorquant.compress(result.data, 40, recompress=True).kept


@pytest.mark.parametrize("format", FORMATS)
def test_a_large_picture_meets_its_aim_on_any_number_of_cores(format):
    pixels = photo(900, 520)
    one, two = (colorquant.compress(pixels, (50, 72), format=format, jobs=jobs) for jobs in (1, 2))
    assert one.data == two.data and 72 <= one.score < 76


@pytest.mark.parametrize("seed", range(24))
def test_jpegs_of_any_size_and_content_decode_to_their_picture(seed):
    random = np.random.default_rng(seed)
    height, width = random.integers(1, 70, 2)
    pixels = [noise(height, width, seed=seed), photo(width + 5, height), noise(height, width) // 128 * 255][seed % 3]
    source = encoded(pixels[..., 0] if seed % 4 == 0 else pixels)
    result = colorquant.compress(source, (0, 100), format="jpeg")
    assert gap(by_pillow(result.data), by_pillow(source)).max() <= 6
    assert opened(result.data).mode == opened(source).mode


@needs("jpegtran")
def test_long_runs_of_empty_blocks_are_valid():
    pixels = np.full((1504, 1504), 90, np.uint8)
    pixels[-8:, -8:] = noise(8, 8)[..., 0]
    data = colorquant.compress(encoded(pixels), format="jpeg").data
    assert not subprocess.run(["jpegtran"], input=data, capture_output=True, check=True).stderr
    assert gap(np.array(opened(data))[:-8], 90).max() <= 1 and np.array(opened(data))[-8:, -8:].std() > 50


def test_the_commonest_of_millions_of_symbols_gets_the_shortest_code():
    tokens = np.arange(4, dtype=np.uint32).repeat([7_000_000, 2_200_000, 2_200_000, 2_200_000])
    out = np.empty(8 * len(tokens) + 600, np.uint8)
    huffman.write_jpeg(tokens, 0, out)
    assert (out[1], out[17]) == (1, 0)


def test_a_thumbnail_has_one_scan_for_each_channel():
    assert colorquant.compress(photo(48, 32), format="jpeg").data.count(b"\xff\xda") == 1 + 3


def test_huffman_codes_stay_within_16_bits_and_leave_all_ones_free():
    tokens = np.arange(22, dtype=np.uint32).repeat(2 ** np.arange(22) // 2 + 1)
    out = np.zeros(8 * len(tokens) + 600, np.uint8)
    assert huffman.write_jpeg(tokens, 0, out)[0] == 17 + 22 and sorted(out[17:39]) == list(range(22))
    assert out[1:17].sum() == 22 and out[16] and (out[1:17] * 0.5 ** np.arange(1, 17)).sum() < 1


@pytest.mark.parametrize("seed", range(12))
def test_scans_with_and_without_refinement_decode_alike(seed, monkeypatch):
    """Sparse blocks give long runs of zeros and of empty blocks, and a flat picture has over 32,767 of those."""
    random = np.random.default_rng(seed)
    side = 1500 if seed == 0 else int(random.integers(8, 200))
    spread = random.choice([0, 0, 2, 20, 100], (side // 8 + 1,) * 2).repeat(8, 0).repeat(8, 1)[:side, :side]
    pixels = (128 + (seed > 0) * spread * random.standard_normal((side, side))).clip(0, 255).astype(np.uint8)
    decoded = []
    monkeypatch.setattr(scans, "_FEW_LEVELS", 0)
    for dense in (0, 100):
        monkeypatch.setattr(scans, "_DENSE_LEVELS", dense)
        result = colorquant.compress(encoded(pixels), (0, 30 + 5 * seed), format="jpeg", recompress=True)
        decoded.append((result.data.count(b"\x01\x3f\x10"), np.array(opened(result.data))))
    assert decoded[0][0] and np.array_equal(decoded[0][1], decoded[1][1])


@pytest.mark.parametrize("turn", range(1, 9))
def test_a_jpeg_keeps_its_orientation_and_grid(turn):
    source = encoded(photo(101, 75), "JPEG", quality=98, exif=located(**{"274": turn}))
    result = colorquant.compress(source)
    image = opened(result.data)
    assert image.size == (101, 75) and image.getexif().get(274, 1) == turn and JpegImagePlugin.get_sampling(image) == 2
    assert 85 <= result.score == colorquant.score(source, np.array(ImageOps.exif_transpose(image))) < 100


@pytest.mark.parametrize("transfer", [13, 8], ids=["like sRGB", "linear"])
@pytest.mark.parametrize("quality", [None, 100])
def test_a_jpeg_keeps_its_values_and_profile(transfer, quality):
    profile = profiles.from_code_points(12, transfer)
    source = encoded(PIXELS // 2 + 60, "JPEG", quality=98, icc_profile=profile)
    result = colorquant.compress(source, quality)
    assert not result.kept and opened(result.data).info["icc_profile"] == profile
    assert gap(by_pillow(result.data), by_pillow(source)).mean() < 3
    assert result.score == colorquant.score(source, result.data)


@pytest.mark.parametrize(
    ("source", "quality"),
    [
        (JPEG, 100),
        (encoded(PIXELS, "JPEG", quality=30), 90),
        (encoded(Image.fromarray(PIXELS).convert("CMYK"), "JPEG", quality=98), None),
        (encoded(PIXELS, "JPEG", quality=98, keep_rgb=True), None),
    ],
    ids=["asked", "already coarse", "CMYK", "RGB"],
)
def test_a_jpeg_that_may_lose_nothing_gets_the_lossless_pass(source, quality):
    pytest.importorskip("mozjpeg_lossless_optimization")
    result = colorquant.compress(source, quality)
    assert result.score == 100 and len(result.data) < len(source) and not marker(result.data).compressed
    assert opened(result.data).tobytes() == opened(source).tobytes()
    assert colorquant.compress(result.data, quality).kept


def test_without_mozjpeg_an_exact_jpeg_is_kept(monkeypatch):
    monkeypatch.setitem(sys.modules, "mozjpeg_lossless_optimization", None)
    assert colorquant.compress(JPEG, 100).data == JPEG


def test_a_jpeg_that_cannot_be_decoded_is_kept_and_a_truncated_one_fails():
    deep = JPEG.replace(b"\xff\xc0\0\x11\x08", b"\xff\xc1\0\x11\x0c")
    hierarchical = JPEG.replace(b"\xff\xc0\0\x11", b"\xff\xc5\0\x11")
    assert [colorquant.compress(rare).data for rare in (deep, hierarchical)] == [deep, hierarchical]
    with pytest.raises(ColorquantError, match="truncated"):
        colorquant.compress(JPEG[: len(JPEG) // 2], 100)


@pytest.mark.parametrize("format", ["jpeg", "avif"])
def test_what_a_format_cannot_hold_is_an_error(format):
    clip = encoded(PIXELS, "GIF", save_all=True, append_images=[Image.fromarray(255 - PIXELS)])
    with pytest.raises(ColorquantError, match="lose its frames"):
        colorquant.compress(clip, format=format)
    with pytest.raises(ColorquantError, match="has to stay exact"):
        colorquant.compress(PIXELS, 100, format=format)
    with pytest.raises(UsageError, match="has no palette"):
        colorquant.compress(PIXELS, colors=16, format=format)


def test_an_animated_avif_is_kept():
    clip = encoded(PIXELS, "AVIF", quality=95, save_all=True, append_images=[Image.fromarray(255 - PIXELS)])
    assert colorquant.compress(clip, recompress=True, keep_metadata=True).data == clip


@pytest.mark.parametrize("format", ["webp", "avif"])
def test_alpha_stays_exact_and_never_goes_to_jpeg(format):
    pixels = np.dstack([photo(128, 128), soft_disc(128)[..., 3]])
    result = colorquant.compress(pixels, (0, 60), format=format)
    assert result.colors is None and np.array_equal(by_pillow(result.data)[..., 3], pixels[..., 3])
    with pytest.raises(ColorquantError, match="transparency"):
        colorquant.compress(pixels, format="jpeg")


def test_as_webp_a_screenshot_has_no_lossy_coding_and_a_photo_has():
    shot = Image.new("RGB", (900, 600), "white")
    for row in range(30):
        ImageDraw.Draw(shot).text((20, 20 * row), f"{row} a line of text " * 8, ("navy", "red")[row % 2], font_size=13)
    kinds = [colorquant.compress(image, (60, 78), format="webp").data[30:34] for image in (shot, FLOWER)]
    assert kinds == [b"VP8L", b"VP8 "]


@pytest.mark.parametrize("format", FORMATS)
def test_a_budget_is_met_and_used_by_a_lossy_format(format):
    result = colorquant.compress(PIXELS, max_size=5000, format=format)
    assert 4400 < len(result.data) <= 5000 and result.score == colorquant.score(PIXELS, result.data)


@pytest.mark.parametrize("format", FORMATS)
def test_a_location_stays_only_on_request(format):
    source = encoded(PIXELS, format, quality=98, exif=located())
    plain, full = (opened(colorquant.compress(source, 70, keep_metadata=keep).data).getexif() for keep in (False, True))
    assert plain[0x013B] == "Ann" and not {0x8825, 0x010F} & set(plain)
    assert full[0x010F] == "Maker" and full.get_ifd(0x8825)[1] == "N"


@pytest.mark.parametrize("format", FORMATS)
def test_the_marker_is_void_once_the_coded_picture_changes(format):
    data = bytearray(colorquant.compress(photo(), (0, 60), format=format).data)
    assert marker(bytes(data)).compressed
    data[len(data) * 3 // 4] ^= 1
    assert marker(bytes(data)) is None


def test_names_resizing_and_in_place(command, here):
    put("photo.jpg", PIXELS, quality=98, exif=located(**{"274": 6}), comment=b"a note")
    assert command("photo.jpg", "--resize", "60")[0] == command("photo.jpg", "--format", "avif")[0] == 0
    assert [Image.open(f"photo-min.{ending}").size for ending in ("jpg", "avif")] == [(60, 80), (150, 200)]
    before = opened(tree(here)["photo.jpg"])
    assert command("photo.jpg", "--in-place")[0] == 0
    after = opened(tree(here)["photo.jpg"])
    assert after.info["exif"] == before.info["exif"]
    assert b"a note" in tree(here)["photo.jpg"] and marker(tree(here)["photo.jpg"]).in_place


def test_a_ceiling_on_colors_never_gives_a_jpeg(command, here):
    result = colorquant.compress(JPEG, (0, 50), colors=16)
    assert result.format == "png" and len(distinct(by_pillow(result.data))) <= 16
    put("in/photo.jpg", PIXELS, quality=98)
    assert command("in", "-o", "out", "--colors", "16", "--quality", "0-50")[0] == 0 and tree("out") == tree("in")


def test_saving_under_another_extension_converts(tmp_path):
    colorquant.compress(encoded(PIXELS)).save(tmp_path / "k.jpg")
    assert Image.open(tmp_path / "k.jpg").format == "JPEG" and colorquant.score(PIXELS, tmp_path / "k.jpg") >= 85


def test_a_sky_gets_no_bands():
    sky = np.linspace((70, 120, 200), (170, 200, 240), 400)[:, None].repeat(300, 1)
    pixels = (sky + np.random.default_rng(0).normal(0, 1, sky.shape)).round().astype(np.uint8)
    rows = (by_pillow(colorquant.compress(pixels, (0, 60), format="jpeg").data)[..., :3] @ [0.3, 0.59, 0.11]).mean(1)
    assert np.abs(np.diff(rows)).max() < 3


@pytest.mark.parametrize("format", ["png", "webp"])
def test_a_clean_gradient_stays_exact_however_loosely_it_was_packed(format):
    x, y = np.meshgrid(np.arange(512), np.arange(256))
    pixels = np.dstack([x // 2, y, 255 - x // 2]).astype(np.uint8)
    result = colorquant.compress(encoded(pixels, compress_level=0), (0, 70), format=format)
    assert result.score == 100 and len(result.data) < 2000


def vivid(height=96, width=128):
    """Red and blue blotches, whose edges halved chroma darkens."""
    blotches = np.array(Image.fromarray(noise(height // 4, width // 4)).resize((width, height), Image.BICUBIC))
    return np.where(blotches[..., :1] > 128, (230, 20, 30), (20, 40, 220)).astype(np.uint8) + noise(height, width) // 16


@pytest.mark.parametrize("shape", [(96, 128), (95, 301)])
@pytest.mark.parametrize("translucent", [False, True])
def test_precorrection_brings_webps_luminance_nearer_to_the_truth(shape, translucent):
    alpha = soft_disc(301)[100 : 100 + shape[0], : shape[1], 3] | 255 * (not translucent)
    pixels = visible(np.dstack([vivid(*shape), alpha]).astype(np.uint8))
    corrected = unpacked(precorrected(packed(pixels)))
    plain, better = (by_pillow(encoded(one, "WEBP", quality=100)) for one in (pixels, corrected))
    errors = [gap(light(one[..., :3]) @ LUMINANCE, light(pixels[..., :3]) @ LUMINANCE) for one in (plain, better)]
    assert errors[1].mean() < 0.5 * errors[0].mean() and np.array_equal(corrected[..., 3], alpha)


def test_precorrection_leaves_grays_and_flat_colors_alone():
    for pixels in (noise(9, 9, 1).repeat(3, 2), np.full((5, 4, 3), (200, 30, 90), np.uint8), noise(1, 1)):
        given = packed(np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)]))
        assert np.array_equal(precorrected(given), given)


def test_a_vivid_photo_reaches_85_as_a_lossy_webp():
    result = colorquant.compress(np.array(Image.open(FLOWER)), 85, format="webp")
    assert result.data[30:34] == b"VP8 " and result.score >= 85


def test_a_ground_that_lossy_webp_lacks_stays_exact():
    pixels = np.pad(photo(), [(80, 80), (80, 80), (0, 0)], constant_values=0x20)
    result = colorquant.compress(encoded(pixels, "JPEG", quality=98), format="webp")
    assert by_pillow(result.data)[0, 0].tolist() == [0x20, 0x20, 0x20, 255]


def test_avif_has_no_cast():
    pixels = photo() // 8 + np.array([10, 8, 20], np.uint8)
    shown = by_pillow(colorquant.compress(pixels, 90, format="avif").data)[..., :3]
    assert np.abs((shown.astype(int) - pixels).mean((0, 1))).max() < 0.3
