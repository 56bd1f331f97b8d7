"""Damage that one score does not see: grain, bands, ragged shadows, lost hues and wrong inks."""

import colorsys

import numpy as np
import pytest
from coloraide import Color
from PIL import Image, ImageDraw, ImageFilter
from samples import CHINA, FLOWER, by_pillow, encoded, gap, light, noise, photo
from scipy.ndimage import uniform_filter

import colorquant

# Black, white, yellow, red, blue and green, about as a panel shows them.
INKS = [(30, 20, 40), (190, 200, 200), (200, 180, 10), (125, 15, 10), (10, 70, 140), (45, 85, 60)]


def worst_local_error(original, result):
    return np.sqrt(uniform_filter((gap(original, result) ** 2).mean(axis=2), 5).max())


def card_with_shadow():
    shadow = Image.new("L", (128, 128))
    ImageDraw.Draw(shadow).rectangle((24, 28, 108, 112), 150)
    pixels = np.zeros((128, 128, 4), np.uint8)
    pixels[..., 3] = shadow.filter(ImageFilter.GaussianBlur(6))
    pixels[20:100, 20:100] = np.dstack([photo(80, 80), np.full((80, 80), 255, np.uint8)])
    return pixels


@pytest.mark.parametrize("format", ["png", "webp"])
def test_a_shadow_stays_smooth(format):
    pixels = card_with_shadow()
    result = colorquant.compress(encoded(pixels), format=format)
    faint = pixels[..., 3] < 64
    assert result.score < 100 and np.percentile(gap(by_pillow(result.data), pixels)[faint, 3], 99) <= 3


@pytest.mark.parametrize("format", ["png", "gif", "webp"])
def test_a_ramp_of_vivid_hues_gets_no_bands(format):
    ramp = 255 * np.array([colorsys.hsv_to_rgb(hue, 1, 1) for hue in np.linspace(0.1, 0.6, 400)])
    pixels = (ramp + noise(150, 400) / 200 - 0.2).clip(0, 255).astype(np.uint8)
    shown = by_pillow(colorquant.compress(encoded(pixels), format=format).data)[..., :3]
    assert worst_local_error(pixels, shown) < 3


@pytest.mark.parametrize("format", ["png", "gif", "webp"])
def test_error_goes_where_texture_hides_it_and_the_bound_relaxes_with_the_aim(format):
    pixels = photo(320, 214, CHINA)
    sky, trees = np.s_[5:60, 200:310], np.s_[150:205, 200:310]
    strict, loose = (by_pillow(colorquant.compress(pixels, (0, aim), format=format).data)[..., :3] for aim in (80, 50))
    assert 2 * gap(strict, pixels)[sky].mean() < gap(strict, pixels)[trees].mean()
    assert gap(strict, pixels)[sky].mean() < gap(loose, pixels)[sky].mean()


def test_opaque_pixels_among_nearly_opaque_ones_keep_their_color():
    pixels = np.dstack([photo()[..., 0]] * 3 + [noise(120, 160, 1) // 32 + 248])
    pixels[:20] = np.dstack([noise(20, 160) // 2 + np.uint8([0, 0, 127]), np.full((20, 160), 255, np.uint8)])
    result = colorquant.quantize(pixels, 64).to_array()
    assert gap(result, pixels)[20:][pixels[20:, :, 3] == 255].max() < 16


def hue_of(pixels):
    return Color("srgb", np.mean(pixels, axis=(0, 1)) / 255).convert("oklch")["h"]


@pytest.mark.parametrize("dither", [False, True])
def test_the_bud_beside_the_flower_stays_green(dither):
    pixels = np.array(Image.open(FLOWER))
    bud = np.zeros(pixels.shape[:2], bool)
    bud[385:, 570:625] = pixels[385:, 570:625, 1] > np.maximum(pixels[385:, 570:625, 0], 120)
    result = colorquant.quantize(pixels, 16, dither=dither).to_array()
    assert abs(hue_of(result[bud][None]) - hue_of(pixels[bud][None])) < 20


def test_the_blue_things_of_a_gray_scene_stay_blue():
    pixels = np.dstack([photo(320, 214, CHINA)[..., 1]] * 3)
    patch = np.s_[150:162, 30:60]
    pixels[patch] = pixels[patch] // 3 + np.uint8([40, 65, 115])
    for colors in (colorquant.quantize(pixels, 16).to_array()[patch], colorquant.extract_palette(pixels, 8).colors):
        assert (colors[..., 2].astype(int) - colors[..., 0]).max() > 50


@pytest.mark.parametrize("options", [{}, {"dither": True}, {"dither_pattern": "bayer"}], ids=str)
def test_black_white_and_each_primary_get_their_own_ink(options):
    bars = np.uint8([[(0, 0, 0), (255, 255, 255), (255, 255, 0), (255, 0, 0), (0, 0, 255), (0, 255, 0)]])
    result = colorquant.quantize(bars.repeat(40, 0).repeat(20, 1), palette=INKS, inks=True, **options)
    assert (result.indices == np.arange(6).repeat(20)).all()


@pytest.mark.parametrize("dither", [False, True])
def test_black_text_takes_no_colored_ink(dither):
    page = Image.new("RGB", (300, 60), "white")
    ImageDraw.Draw(page).text((5, 5), "Kitchen 21.5, rain later", "black", font_size=22)
    indices = colorquant.quantize(page, palette=INKS, inks=True, dither=dither).indices
    assert (indices > 1).sum() < 0.02 * (indices == 0).sum() and not indices[np.array(page)[..., 0] == 0].any()


def test_a_picture_within_the_range_of_the_inks_keeps_its_light():
    pixels = np.full((64, 64, 3), (110, 115, 110), np.uint8)
    result = colorquant.quantize(pixels, palette=INKS, inks=True, dither=True).to_array()
    assert gap(light(result).mean(axis=(0, 1)), light(pixels[0, 0])).max() < 0.01


@pytest.mark.parametrize("dither", [False, True])
def test_repeats_in_a_palette_change_nothing(dither):
    once, often = (colorquant.quantize(photo(), palette=["white", *["black"] * n], dither=dither) for n in (1, 20))
    assert np.array_equal(once.indices, often.indices)
