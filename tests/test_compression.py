import re

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from samples import CHINA, FLOWER, by_pillow, distinct, encoded, gap, noise, photo, png_chunks, put, tree, with_chunks
from scipy.ndimage import uniform_filter

import colorquant
from colorquant import ColorquantError

PHOTO = encoded(photo(320, 214, CHINA))
ROUGH = colorquant.compress(encoded(photo(), "JPEG", quality=20), 100).data  # with nothing left to save


@pytest.mark.parametrize("format", ["png", "gif", "webp"])
@pytest.mark.parametrize("effort", ["fast", "normal", "best"])
def test_the_reported_score_is_that_of_the_file_and_meets_the_aim(format, effort):
    result = colorquant.compress(
        PHOTO, (60, 78), format=format, effort=effort, colors=256 if format == "webp" else None
    )
    assert 78 <= result.score == colorquant.score(PHOTO, by_pillow(result.data)) < 86
    assert len(result.data) < len(colorquant.quantize(PHOTO, 256, dither=True).encode(format))
    assert result.colors == len(distinct(by_pillow(result.data)))


def test_a_lower_aim_gives_fewer_bytes_and_colors_is_a_ceiling():
    sizes = [len(colorquant.compress(PHOTO, aim).data) for aim in (50, 70, 85)]
    assert sizes == sorted(sizes)
    assert len(distinct(by_pillow(colorquant.compress(PHOTO, (0, 85), colors=20).data))) <= 20


def test_under_the_minimum_the_original_is_kept_or_repacked():
    tight = encoded(noise(64, 64), optimize=True)
    kept = colorquant.compress(tight, 95)
    assert kept.kept and kept.data == tight and "the minimum is 95" in kept.message
    loose = encoded(photo(), compress_level=0)
    repacked = colorquant.compress(loose, 99)
    assert len(repacked.data) < len(loose) and np.array_equal(by_pillow(repacked.data), by_pillow(loose))


def test_a_smooth_gray_ramp_needs_no_palette():
    ramp = np.add.outer(np.arange(128), np.arange(128)).astype(np.uint8)
    assert png_chunks(colorquant.compress(ramp, 100).data)[b"IHDR"][9] == 0


def test_small_files_and_jpegs_never_grow(command, here):
    put("tiny.png", np.eye(8, dtype=bool), optimize=True)
    (here / "rough.jpg").write_bytes(ROUGH)
    status, out, _ = command("tiny.png", "rough.jpg", "--quality", "90")
    assert status == 0 and out.count("kept:") == 2 and "--colors" not in out
    assert sorted(tree(here)) == ["rough.jpg", "tiny.png"]
    assert command("rough.jpg", "-o", "asked.png")[0] == 0 and Image.open("asked.png").format == "PNG"


def test_saving_a_kept_jpeg_as_png_converts_it(tmp_path):
    result = colorquant.compress(ROUGH, 90)
    result.save(tmp_path / "a.jpg")
    result.save(tmp_path / "a.png")
    assert result.kept and [Image.open(tmp_path / name).format for name in ("a.jpg", "a.png")] == ["JPEG", "PNG"]


@pytest.mark.parametrize("format", ["png", "gif", "webp"])
def test_a_budget_is_met_and_used(format):
    tight, roomy = (colorquant.compress(PHOTO, max_size=size, format=format) for size in ("12k", "30k"))
    assert 9_000 < len(tight.data) <= 12_000 and 26_000 < len(roomy.data) <= 30_000 and tight.score < roomy.score


def test_a_missed_budget_names_a_size_that_works():
    with pytest.raises(ColorquantError, match="smallest possible") as failure:
        colorquant.compress(PHOTO, max_size=100)
    smallest = int(re.search(r"is ([\d,]+) bytes", str(failure.value))[1].replace(",", ""))
    assert len(colorquant.compress(PHOTO, max_size=smallest).data) <= smallest
    with pytest.raises(ColorquantError, match="under the minimum"):
        colorquant.compress(PHOTO, 80, max_size="8k")


def test_small_things_survive_in_a_large_flat_screenshot():
    shadow = Image.new("L", (1600, 1000), 246)
    ImageDraw.Draw(shadow).rectangle((100, 100, 300, 200), 170)
    image = shadow.filter(ImageFilter.GaussianBlur(12)).convert("RGB")
    image.paste(
        Image.fromarray(np.linspace((40, 90, 200), (90, 60, 230), 300)[None].repeat(80, 0).astype(np.uint8)), (500, 100)
    )
    image.paste(Image.open(FLOWER).resize((200, 140)), (1200, 700))
    draw = ImageDraw.Draw(image)
    draw.rectangle((900, 500, 905, 505), "#00c853")
    draw.text((100, 500), "thin gray text, easily lost " * 3, "#9a9a9a", font_size=11)
    errors = by_pillow(colorquant.compress(encoded(image)).data)[..., :3].astype(float) - np.array(image)
    assert not errors[600:, :1100].any()
    assert np.abs(errors[500:506, 900:906]).max() <= 8 and np.abs(errors[495:520, 90:600]).max() <= 16
    for smooth in (errors[50:250, 50:350], errors[100:180, 500:800]):
        assert np.abs(uniform_filter(smooth @ [0.3, 0.59, 0.11], 5)).max() <= 2


def test_errors_in_smooth_areas_do_not_line_up_along_rows():
    pixels = np.array(Image.open(FLOWER).filter(ImageFilter.GaussianBlur(3)))
    errors = by_pillow(colorquant.compress(pixels, (0, 75)).data)[..., :3].astype(float) - pixels
    assert uniform_filter(errors, (1, 7, 1)).var() < 1.25 * uniform_filter(errors, (7, 1, 1)).var()


@pytest.mark.parametrize("flags", [["-o", "out"], ["--in-place"]])
def test_a_second_run_changes_nothing(command, here, flags):
    for name in ("a.png", "b.gif", "d.jpg"):
        put(f"in/{name}", photo(200, 150))
    put("in/c.webp", photo(200, 150), lossless=True)
    originals = tree("in")
    status, out, _ = command("in", *flags)
    first = tree(here)
    results = tree("out" if "-o" in flags else "in")
    assert status == 0 and results.keys() == originals.keys()
    assert all(len(results[name]) < len(originals[name]) for name in originals)
    assert "--colors" not in out
    assert "written" not in command("in", *flags)[1] and tree(here) == first


def test_a_compressed_file_is_kept_unless_it_misses_a_request():
    once = colorquant.compress(PHOTO).data
    assert colorquant.compress(once, 50).message == "already compressed"
    for request in ({"recompress": True}, {"colors": 32}, {"max_size": len(once) // 2}, {"format": "webp"}):
        assert not colorquant.compress(once, (0, 50), **request).kept


def test_in_place_spares_what_the_score_cannot_judge(command, here):
    put("in/deep.png", photo()[..., 0].astype(np.uint16) * 255)
    (here / "in/wide.png").write_bytes(with_chunks(encoded(photo()), cICP=bytes([9, 8, 0, 1])))
    before = tree("in")
    out = command("in", "--in-place")[1]
    assert tree("in") == before and "more than 8 bits" in out and "outside sRGB" in out
    assert "2 written" in command("in", "--in-place", "--recompress", "--quality", "50")[1]


def test_clear_and_opaque_pixels_stay_so():
    pixels = np.dstack([photo(), np.clip(np.arange(160) * 4 - 200, 0, 255)[None].repeat(120, 0)]).astype(np.uint8)
    alpha = by_pillow(colorquant.compress(pixels, (0, 40)).data)[..., 3]
    assert not gap(alpha, pixels[..., 3])[np.isin(pixels[..., 3], (0, 255))].any()


def test_a_ceiling_on_colors_is_met_even_if_the_file_grows():
    stripes = np.tile(np.arange(8, dtype=np.uint8).repeat(4) * 32, (32, 1))
    file = colorquant.compress(stripes, 100).data
    assert len(np.unique(by_pillow(colorquant.compress(file, (0, 0), colors=7).data)[..., 0])) <= 7
