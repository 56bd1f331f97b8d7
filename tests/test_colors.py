import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from coloraide import Color
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw
from samples import (
    CHINA,
    FLOWER,
    by_pillow,
    distinct,
    gap,
    gradient,
    logo,
    noise,
    photo,
    png_chunks,
    soft_disc,
    visible,
)
from sklearn.cluster import KMeans

import colorquant
from colorquant.arrays import packed, unpacked
from colorquant.color import spaces as color

images = arrays(
    np.uint8,
    st.tuples(st.integers(1, 20), st.integers(1, 20), st.just(4)),
    elements=st.sampled_from([0, 1, 2, 90, 128, 254, 255]),
)


@given(images, st.integers(1, 40), st.sampled_from(["perceptual", "rgb"]), st.booleans())
def test_any_image_gets_exactly_min_of_n_and_distinct_colors(pixels, count, space, dither):
    result = colorquant.quantize(pixels, count, space=space, dither=dither)
    expected = min(count, len(distinct(visible(pixels))))
    assert len(result.palette) == len(distinct(result.to_array())) == expected
    if expected < count:
        assert np.array_equal(by_pillow(result.encode()), visible(pixels))


@given(images, st.integers(2, 12), st.booleans())
def test_clear_stays_clear_and_opaque_stays_opaque(pixels, count, dither):
    alpha = by_pillow(colorquant.quantize(pixels, count, dither=dither).encode())[..., 3]
    assert not alpha[pixels[..., 3] == 0].any() and (alpha[pixels[..., 3] == 255] == 255).all()


@pytest.mark.parametrize(("count", "depth"), [(1, 1), (2, 1), (3, 2), (5, 4), (17, 8), (128, 8)])
@pytest.mark.parametrize("dither", [False, True])
def test_a_gradient_gets_n_colors_in_the_smallest_bit_depth(count, depth, dither):
    data = colorquant.quantize(gradient(), count, dither=dither).encode()
    chunks = png_chunks(data)
    assert (chunks[b"IHDR"][8], len(chunks[b"PLTE"]) // 3, len(distinct(by_pillow(data)))) == (depth, count, count)


def test_257_close_colors_give_256():
    pixels = np.array([[100 + n % 7, 100 + n // 7 % 7, 100 + n // 49] for n in range(257)], np.uint8)[None]
    assert len(distinct(colorquant.quantize(pixels, 256).to_array())) == 256


def test_rare_colors_in_a_sampled_image_are_not_lost():
    pixels = np.random.default_rng(0).integers(0, 2, (700, 700, 1), np.uint8).repeat(3, 2)
    pixels[300, :200, 0], pixels[300, :200, 1] = np.arange(200) % 15, np.arange(200) // 15
    assert np.array_equal(colorquant.quantize(pixels, 256).to_array(), pixels)


@pytest.mark.parametrize("count", [2, 4])
def test_a_soft_disc_has_no_dark_fringe_whatever_hides_under_it(count):
    disc = soft_disc()
    result = colorquant.quantize(disc, count).to_array()
    assert gap(result[result[..., 3] > 0, :3], (250, 200, 40)).max() < 24
    disc[disc[..., 3] == 0, :3] = noise(64, 64)[disc[..., 3] == 0]
    assert np.array_equal(colorquant.quantize(disc, count).to_array(), result)


@pytest.mark.parametrize("dither", [False, True])
def test_rgb_and_opaque_rgba_give_the_same_file(dither):
    with_alpha = np.dstack([photo(), np.full((120, 160), 255, np.uint8)])
    assert (
        colorquant.quantize(photo(), 16, dither=dither).encode()
        == colorquant.quantize(with_alpha, 16, dither=dither).encode()
    )


@pytest.mark.parametrize("options", [{}, {"dither": True}, {"dither": True, "effort": "best"}, {"method": "fuzzy"}])
@pytest.mark.parametrize("count", [2, 9, 64])
def test_a_gray_image_gets_a_neutral_palette(options, count):
    assert not np.ptp(colorquant.quantize(photo()[..., 0], count, **options).palette.colors, axis=1).any()


@pytest.mark.parametrize("count", [4, 8, 16])
def test_flat_colors_of_a_logo_are_exact(count):
    colors = ["#e10600", "#0057b8", "#ffd100"]
    assert {*colors, "#ffffff"} <= set(colorquant.quantize(logo(colors), count).palette.hex)


@pytest.mark.parametrize("count", [2, 4, 16])
def test_text_and_its_paper_are_exact(count):
    page = Image.new("RGB", (300, 80), "white")
    ImageDraw.Draw(page).text((5, 5), "Quantized text\nkeeps its ink", "#102040", font_size=28)
    assert {"#ffffff", "#102040"} <= set(colorquant.quantize(page, count).palette.hex)


@pytest.mark.parametrize("side", [200, 2000])
@pytest.mark.parametrize("grain", [0, 9])
def test_a_small_red_patch_stays_red(side, grain):
    x, y = np.meshgrid(np.linspace(0, 1, side), np.linspace(0, 1, side))
    pixels = np.dstack([20 + 140 * x, 20 + 60 * y, 140 + 100 * y])
    pixels[97:103, 51:57] = (225, 20, 25)
    pixels = (pixels + np.random.default_rng(0).uniform(-grain, grain, pixels.shape)).astype(np.uint8)
    assert gap(colorquant.quantize(pixels, 8).to_array()[97:103, 51:57], (225, 20, 25)).max() < 20
    assert gap(colorquant.extract_palette(pixels, 8).colors, (225, 20, 25)).max(axis=1).min() < 20


@pytest.mark.parametrize("count", [3, 16, 49, 256])
def test_each_pixel_gets_its_nearest_entry_in_rgb(count):
    pixels = np.vstack([photo(), noise(40, 160)])
    result = colorquant.quantize(pixels, count, space="rgb")
    table = (gap(pixels[:, :, None], result.palette.colors) ** 2).sum(axis=3)
    assert np.array_equal(
        np.take_along_axis(table, result.indices[..., None].astype(int), 2)[..., 0], table.min(axis=2)
    )


def test_rgb_error_is_no_worse_than_scikit_learns_kmeans():
    pixels = photo(path=CHINA)
    rival = KMeans(16, n_init=3, random_state=0).fit(pixels.reshape(-1, 3).astype(float))
    assert (gap(colorquant.quantize(pixels, 16, space="rgb").to_array(), pixels) ** 2).sum() < 1.01 * rival.inertia_


def test_the_perceptual_space_is_oklab_with_a_bias_and_a_chroma_gain():
    colors = noise(1, 50)[0]
    lifted = [
        Color("srgb-linear", np.array(Color("srgb", rgb / 255).convert("srgb-linear")[:3]) + 0.004) for rgb in colors
    ]
    expected = (np.array([one.convert("oklab")[:3] for one in lifted]) - [0.004 ** (1 / 3), 0, 0]) * [1, 1.25, 1.25]
    words = packed(np.dstack([colors[None], np.full((1, 50), 255, np.uint8)]))[0]
    assert gap(color.PERCEPTUAL.points(words)[:, :3], expected).max() < 3e-4


@pytest.mark.parametrize("space", [color.RGB, color.PERCEPTUAL, color.VIVID, color.MIXING, color.LIGHT])
def test_colors_survive_the_way_through_a_space(space):
    words = packed(noise(64, 64, 4) | np.uint8([0, 0, 0, 16])).ravel()
    assert np.array_equal(unpacked(space.colors(space.points(words))), unpacked(words))


EVERY_KERNEL = f"""
import hashlib, sys, numpy as np, colorquant
from PIL import Image
from colorquant.kernels import nearest
pixels = np.array(Image.open({str(FLOWER)!r}).resize((1100, 1000)).convert("RGBA"))
pixels[:300, :, 3] = np.linspace(0, 255, 1100)
jobs, small, digest = int(sys.argv[1]), pixels[::4, ::4], hashlib.sha256()
for image, options in [
    (pixels, dict(colors=256)), (pixels, dict(colors=16, dither=True, effort="best")),
    (small, dict(colors=5, dither=True)),
    (small, dict(colors=16, space="rgb")), (pixels, dict(colors=9, dither_pattern="bayer")),
    (small, dict(colors=60, distance="cosine")), (small, dict(colors=8, distance="manhattan")),
]:
    digest.update(colorquant.quantize(image, jobs=jobs, **options).encode())
for image, format in (pixels, "png"), (small, "gif"):
    result = colorquant.compress(image, (0, 80), jobs=jobs, effort="fast", format=format)
    digest.update(result.data + repr(result.score).encode())
print("avx2" in nearest.__file__, digest.hexdigest())
"""


def test_bytes_do_not_depend_on_the_build_or_the_threads():
    def digest(jobs, build):
        environment = {**os.environ, "COLORQUANT_KERNELS": build}
        return subprocess.check_output(
            [sys.executable, "-P", "-c", EVERY_KERNEL, jobs], env=environment, text=True
        ).split()

    baseline, default = digest("1", "baseline"), digest("4", "")
    assert baseline[0] == "False" and baseline[1] == default[1]


def test_calls_from_several_threads_agree():
    calls = [
        lambda: colorquant.quantize(FLOWER, 32, dither=True).encode(),
        lambda: colorquant.compress(photo()).data,
        lambda: colorquant.extract_palette(FLOWER).hex,
        lambda: colorquant.quantize(photo(), 8, method="full").encode(),
    ]
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(lambda call: call(), calls * 3)) == [call() for call in calls] * 3


def test_the_input_is_not_modified_and_nothing_is_printed(capfd):
    pixels = noise(40, 40, 4)
    pixels[:5, :, 3] = 0
    before = pixels.copy()
    for use in (colorquant.quantize, colorquant.extract_palette, colorquant.compress):
        use(pixels)
    assert np.array_equal(pixels, before) and capfd.readouterr() == ("", "")
