from itertools import product

import numpy as np
import pytest
from PIL import Image, ImageDraw
from samples import CHINA, gap, gradient, light, photo, soft_disc
from scipy.ndimage import gaussian_filter

import colorquant
from colorquant.remap.ordered import thresholds

PATTERNS = ["auto", "floyd-steinberg", "bayer", "blue-noise"]
INKS = "black,white,red,yellow,blue,#00a000"


def blurred_error(original, result):
    return np.sqrt((gaussian_filter(np.asarray(result, float) - original, (2, 2, 0)) ** 2).mean())


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("level", [40, 128, 220])
def test_gray_in_black_and_white_keeps_its_light(pattern, level):
    result = colorquant.quantize(np.full((64, 64), level, np.uint8), palette="black,white", dither_pattern=pattern)
    assert result.indices.mean() == pytest.approx(light(level), abs=0.012)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_inks_mix_to_the_right_light(pattern):
    pixels = np.full((64, 64, 3), (190, 140, 110), np.uint8)
    result = colorquant.quantize(pixels, palette=INKS, inks=True, dither_pattern=pattern)
    # Bayer's 64 thresholds can round each of a channel's three inks by one.
    assert gap(light(result.to_array()).mean(axis=(0, 1)), light(pixels[0, 0])).max() < (
        3 / 64 if pattern == "bayer" else 0.03
    )


def test_a_color_out_of_reach_keeps_its_tone_and_leaves_no_smear():
    pixels = np.full((96, 96, 3), 150, np.uint8)
    pixels[:48, :48] = (0, 255, 255)
    result = colorquant.quantize(pixels, palette="black,white,red", dither=True).to_array()
    brightness = light(result) @ [0.2126, 0.7152, 0.0722]
    assert brightness[:48, :48].mean() == pytest.approx(0.787, abs=0.06)
    assert brightness[51:59, :48].mean() == pytest.approx(light(150), abs=0.03)
    assert brightness[:48, 51:59].mean() == pytest.approx(light(150), abs=0.03)


@pytest.mark.parametrize("effort", ["fast", "normal", "best"])
def test_a_panel_with_text_beside_a_gradient_is_left_alone(effort):
    image = Image.fromarray(gradient(120, 300))
    draw = ImageDraw.Draw(image)
    draw.rectangle((100, 0, 220, 119), "#e8eaf0")
    draw.text((110, 40), "Panel", "#202030", font_size=30)
    pixels, result = np.array(image), colorquant.quantize(image, 16, dither=True, effort=effort).to_array()
    for flat in ((0xE8, 0xEA, 0xF0), (0x20, 0x20, 0x30)):
        assert (result[(pixels == flat).all(axis=2)] == flat).all()


def test_more_effort_scores_higher():
    pixels = photo(320, 214, CHINA)
    results = [colorquant.quantize(pixels, 16, dither=True, effort=effort) for effort in ("fast", "normal", "best")]
    scores = [colorquant.score(pixels, result) for result in (colorquant.quantize(pixels, 16), *results)]
    assert scores == sorted(scores)


@pytest.mark.parametrize("pattern", [*PATTERNS, "atkinson"])
def test_every_pattern_hides_banding_and_strength_scales_it(pattern):
    pixels, palette = gradient() // 2 + 100, list(product(range(100, 240, 32), repeat=3))
    results = [
        colorquant.quantize(pixels, palette=palette, dither_pattern=pattern, dither_strength=x) for x in (0, 0.5, 1)
    ]
    none, half, full = (blurred_error(pixels, result) for result in results)
    assert none > half > full and none > 2 * full


def test_bayer_is_the_textbook_matrix():
    def pattern(share):
        level = np.abs(light(np.arange(256)) - share).argmin()
        return colorquant.quantize(
            np.full((8, 8), level, np.uint8), palette="black,white", dither_pattern="bayer"
        ).indices

    assert np.array_equal(pattern(0.5), np.indices((8, 8)).sum(axis=0) % 2)
    assert np.array_equal(pattern(0.75) == 0, np.tile([[1, 0], [0, 0]], (4, 4)))


def test_soft_alpha_is_dithered():
    disc = soft_disc(128)
    errors = [
        blurred_error(disc[..., 3:], colorquant.quantize(disc, 4, dither=on).to_array()[..., 3:])
        for on in (False, True)
    ]
    assert errors[1] < 0.6 * errors[0]


@pytest.mark.parametrize("effort", ["normal", "best"])
def test_bands_leave_no_seam(effort):
    pixels = np.broadcast_to(gradient(1, 2000), (1100, 2000, 3))
    errors = colorquant.quantize(pixels, 12, dither=True, effort=effort).to_array().astype(float) - pixels
    by_row = gaussian_filter(errors, (1, 8, 0))[30:-30]
    assert np.sqrt(((by_row - by_row.mean(axis=0)) ** 2).mean(axis=(1, 2))).max() < 0.4


def test_sparse_dots_do_not_pause_between_bands():
    dots = colorquant.quantize(np.full((1100, 2000), 45, np.uint8), palette="black,white", dither=True).indices
    assert np.convolve(dots.mean(axis=1), np.ones(8) / 8, "valid")[60:].min() > 0.6 * light(45)


def test_locked_colors_survive_refitting():
    assert colorquant.quantize(photo(), 12, dither=True, effort="best", lock="#804020,white").palette.hex[:2] == [
        "#804020",
        "#ffffff",
    ]


def test_gray_takes_no_red_ink():
    assert colorquant.quantize(photo(path=CHINA)[..., 1], palette="black,white,red", dither=True).indices.max() == 1


@pytest.mark.parametrize("count", [4, 5, 6])
def test_a_shadow_takes_no_opaque_dots_and_does_not_vanish(count):
    card = np.zeros((160, 200, 4), np.uint8)
    card[40:120, 50:150, 3] = 200
    card[..., 3] = gaussian_filter(card[..., 3], 12)
    card[35:115, 45:145], card[80:100, 60:100] = 255, (208, 48, 48, 255)
    shadow = card[..., 3] < 100
    alpha = colorquant.quantize(card, count, dither=True).to_array()[shadow, 3]
    assert alpha.max() < 255 and alpha.mean() == pytest.approx(card[shadow, 3].mean(), rel=0.2)


def test_blue_noise_has_every_rank_and_no_coarse_pattern():
    levels = thresholds("blue-noise")
    power = np.abs(np.fft.fft2(levels - levels.mean())) ** 2
    assert len(np.unique(levels)) == 64 * 64 and power[:5, :5].mean() < power.mean() / 100


def test_a_picture_that_is_all_width_is_dithered_and_scored_in_pieces():
    pixels = np.broadcast_to(gradient(1, 70_000), (2, 70_000, 3))
    result = colorquant.quantize(pixels, 16, dither=True)
    assert blurred_error(pixels, result) < blurred_error(pixels, colorquant.quantize(pixels, 16))
    assert colorquant.score(pixels, result) < colorquant.score(pixels, colorquant.compress(pixels)) <= 100
