"""Undithered mapping: by picture and palette alone, with inks, least areas, grids and nine-patch guides."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw
from samples import CHINA, animated, by_pillow, distinct, encoded, gap, gradient, logo, noise, photo, put, soft_disc
from scipy.ndimage import gaussian_filter, label

from colorquant import Palette, UsageError, extract_palette, quantize

PANEL = "#1f2226 #b9c7c9 #c1bb1e #62201e #233f8e #35563a"
CODES = "black white yellow red blue lime"


def lettered():
    """Black text, and to the right of column 200 a red square."""
    image = Image.new("RGB", (300, 60), "white")
    ImageDraw.Draw(image).text((5, 5), "Acme 21.5", "black", font_size=34)
    ImageDraw.Draw(image).rectangle((230, 10, 270, 50), "#e10600")
    return np.array(image)


def least_area(indices):
    return min(np.bincount(label(indices == index)[0].ravel())[1:].min() for index in np.unique(indices))


def levels(bits):
    return {round(step * 255 / (2**bits - 1)) for step in range(2**bits)}


@pytest.mark.parametrize("count", [2, 3, 6, 7, 8, 64])
@pytest.mark.parametrize(
    "image",
    [
        photo(path=CHINA),
        lettered(),
        np.dstack([photo(64, 64), soft_disc()[..., 3]]),
        animated([lettered(), lettered()[::-1]]),
    ],
    ids=["photo", "graphic", "soft", "clip"],
)
def test_mapping_to_a_fitted_palette_gives_the_same_picture(image, count):
    fitted = quantize(image, count)
    assert np.array_equal(quantize(image, palette=fitted.palette).to_array(), fitted.to_array())


def test_a_few_given_colors_map_each_pixel_alone():
    whole = quantize(photo(), palette=PANEL).indices
    assert np.array_equal(quantize(photo()[40:48, 60:68], palette=PANEL).indices, whole[40:48, 60:68])


@pytest.mark.parametrize("options", [{"colors": 3}, {"palette": CODES}], ids=str)
def test_black_letters_get_no_third_hue(options):
    pixels = lettered()
    result = quantize(pixels, **options).to_array()[:, :200]
    assert distinct(result) == {(0, 0, 0), (255, 255, 255)}
    assert (result[pixels[:, :200] < 60] == 0).all() and (result[pixels[:, :200] > 220] == 255).all()


def test_an_entry_that_only_edges_would_get_stays_unused_unless_it_is_their_mean():
    assert quantize(lettered()[:, :200], palette="black white red").indices.max() == 1
    row = ["#fff"] * 9 + ["#ff8080"] + ["#f00"] * 9 + ["#fff"] * 9 + ["#8080ff"] + ["#00f"] * 9
    result = quantize(Palette(row).colors[None].repeat(9, 0), palette="#fff #f00 #00f #c080c0")
    assert (result.indices[:, [9, 28]] == 3).all()


def test_an_edge_keeps_the_gray_that_the_palette_has_for_it():
    assert (128, 128, 128) in distinct(quantize(lettered(), palette="black white red gray").to_array()[:, :200])


@pytest.mark.parametrize("options", [{"inks": True}, {"recolor": CODES}], ids=str)
def test_with_inks_each_primary_gets_its_own(options):
    primaries = np.uint8([[(0, 0, 0), (255, 255, 255), (255, 255, 0), (255, 0, 0), (0, 0, 255), (0, 255, 0)]])
    assert quantize(primaries, palette=PANEL, **options).indices.tolist() == [[0, 1, 2, 3, 4, 5]]
    assert quantize(primaries, palette=PANEL).indices[0, 5] != 5


@pytest.mark.parametrize("palette", ["red blue", "red", "transparent #0008", noise(1, 40)[0]], ids=len)
@pytest.mark.parametrize("image", [photo(), np.zeros((4, 4, 4), np.uint8)], ids=len)
def test_any_palette_can_be_inks(image, palette):
    result = quantize(image, palette=palette, inks=True, dither=True)
    assert distinct(result.to_array()) <= distinct(result.palette.colors)


@given(st.integers(0, 999), st.integers(1, 24), st.integers(1, 24), st.integers(2, 256), st.integers(1, 60))
def test_no_region_is_under_the_least_area_and_larger_ones_stay(seed, height, width, count, area):
    pixels = noise(height, width, seed=seed)
    before, after = (quantize(pixels, count, min_area=each).indices for each in (None, area))
    assert least_area(after) >= min(area, height * width)
    for index in np.unique(before):
        regions = label(before == index)[0]
        assert (after[(regions > 0) & (np.bincount(regions.ravel())[regions] >= area)] == index).all()


def test_a_small_region_joins_the_nearest_color_and_not_the_longest_border():
    pixels = np.full((9, 9, 3), (0, 0, 255), np.uint8)
    pixels[:, 6:], pixels[4, 3:6] = (255, 0, 0), (200, 0, 0)
    assert distinct(quantize(pixels, 3, min_area=4).to_array()[4, 3:]) == {(255, 0, 0)}


def test_transparent_pixels_stay_and_so_does_an_island_among_them():
    pixels = np.zeros((9, 9, 4), np.uint8)
    pixels[4:] = pixels[1, 1] = (255, 0, 0, 255)
    pixels[6, 6] = 0
    assert np.array_equal(quantize(pixels, 4, min_area=5).to_array(), pixels)


def test_the_least_area_holds_for_an_indexed_file_and_each_frame():
    assert least_area(quantize(encoded(Image.fromarray(photo()).quantize(8)), 8, min_area=9).indices) >= 9
    clip = quantize(animated([photo(), photo(path=CHINA)]), 8, min_area=9)
    assert min(map(least_area, clip.indices)) >= 9


@given(st.integers(0, 999), st.tuples(*[st.integers(1, 8)] * 3), st.integers(1, 40), st.integers(1, 12), st.booleans())
def test_fitted_colors_are_distinct_used_and_on_the_grid(seed, bits, count, side, dither):
    result = quantize(noise(side, 9, seed=seed), count, bits=bits, dither=dither)
    assert all(set(values) <= levels(depth) for values, depth in zip(result.palette.colors.T, bits, strict=True))
    assert len(result.palette) == len(distinct(result.to_array())) <= count


@pytest.mark.parametrize("options", [{}, {"dither": True}, {"method": "fuzzy"}, {"space": "rgb"}], ids=str)
def test_a_grid_gives_all_the_colors_asked_for_and_leaves_locked_ones(options):
    palette = quantize(photo(), 16, bits=3, lock="#123456", **options).palette
    assert palette.hex[0] == "#123456" and len(set(palette.hex)) == 16 and set(palette.colors[1:].flat) <= levels(3)


def test_dithering_makes_up_for_the_grid():
    pixels = gradient()
    rounded_later = np.rint(quantize(pixels, 32, dither=True).to_array() / 255 * 7) * 255 / 7
    errors = [
        np.abs(gaussian_filter(np.asarray(result, float) - pixels, (2, 2, 0))).mean()
        for result in (quantize(pixels, 32, dither=True, bits=3), rounded_later)
    ]
    assert errors[0] < errors[1]


def test_the_command_takes_both_with_a_shared_palette(command):
    put("in/a.png", photo())
    put("in/b.png", photo(path=CHINA))
    assert command("in", "-c", 12, "--shared-palette", "--bits", "2,3,2", "--min-area", 10, "-o", "out")[0] == 0
    first, second = (Image.open(f"out/{name}.png") for name in "ab")
    assert first.getpalette() == second.getpalette() and set(first.getpalette()[::3]) <= levels(2)
    assert min(least_area(np.array(image)) for image in (first, second)) >= 10
    printed = command("palette", "in", "--shared-palette", "--bits", 2)[1].splitlines()
    assert len(printed) == 8 and all(set(bytes.fromhex(line[1:7])) <= levels(2) for line in printed)
    assert set(extract_palette(logo(["#e10600"]), bits=4).colors.flat) <= levels(4)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bits": 9}, "`bits` takes"),
        ({"bits": "5,6"}, "`bits` takes"),
        ({"bits": 5, "palette": CODES}, "`bits` cannot be used with `palette`"),
        ({"min_area": 0}, "`min_area` takes"),
        ({"min_area": 4, "dither": True}, "with `min_area`"),
        ({"min_area": 4}, "no regions"),
        ({"inks": True}, "needs the `palette`"),
        ({"inks": True, "palette": CODES, "space": "rgb"}, "`space` rgb"),
    ],
)
def test_options_that_cannot_apply_are_refused(options, cause):
    with pytest.raises(UsageError, match=cause):
        quantize([(0, 0, 0), (9, 9, 9)], **options)


def nine_patch():
    pixels = np.pad(np.dstack([photo(60, 40) // 2 + 100, np.full((40, 60), 255, np.uint8)]), ((1, 1), (1, 1), (0, 0)))
    pixels[0, 20:23] = pixels[9:12, 0] = (0, 0, 0, 255)
    pixels[-1, 1:3] = (255, 0, 0, 255)
    return pixels


@pytest.mark.parametrize("options", [{}, {"dither": True}, {"min_area": 9}, {"bits": 3}, {"space": "rgb"}], ids=str)
def test_a_nine_patch_keeps_its_guides(options):
    result = quantize(nine_patch(), 8, **options)
    changes = gap(by_pillow(result.encode()), nine_patch())
    changes[1:-1, 1:-1] = 0
    assert not changes.any() and len(result.palette) == 8 and not result.warnings


@pytest.mark.parametrize("options", [{"colors": 2}, {"palette": "navy tan"}], ids=str)
def test_guides_that_a_palette_cannot_hold_are_warned_of(options):
    assert "guides" in quantize(nine_patch(), **options).warnings[-1]
