"""Local damage in palette images, and the range of their dial."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter
from samples import CHINA, animated, by_pillow, encoded, frames_by_pillow, gap, noise, photo

import colorquant
from colorquant.arrays import packed
from colorquant.color.nearest import NearestColorMap
from colorquant.kernels import damage as damage_kernel
from colorquant.remap import damage
from colorquant.remap.importance import ImportanceMap
from colorquant.remap.rate_distortion import visibility

GRAY_SCALE = 0.8 / 256  # a gray level in the space of the damage


def grays(levels):
    return packed(np.stack([levels] * 3 + [np.full_like(levels, 255)], axis=-1).astype(np.uint8))


def screenshot():
    """Text, a thin rule, a gradient, a shadow and a small photo."""
    ground = Image.new("L", (400, 260), 246)
    ImageDraw.Draw(ground).rectangle((250, 60, 370, 150), 150)
    image = ground.filter(ImageFilter.GaussianBlur(6)).convert("RGB")
    image.paste(Image.fromarray(np.linspace((40, 90, 200), (120, 170, 230), 400)[None].repeat(30, 0).astype(np.uint8)))
    image.paste(Image.fromarray(photo(110, 80, CHINA)), (255, 62))
    draw = ImageDraw.Draw(image)
    for line in range(9):
        draw.text((10, 44 + 22 * line), f"Line {line} of a quick brown dialog", "#24292f", font_size=13 + line % 3)
    return np.array(image)


@given(st.integers(0, 10_000), st.integers(1, 13), st.integers(1, 300))
def test_added_damage_is_the_weighted_error_beyond_twice_the_nearest(seed, height, width):
    random = np.random.default_rng(seed)
    levels, entries = random.integers(0, 256, (height, width)), random.integers(0, 256, 7)
    chosen, nearest = random.integers(0, 7, (2, height, width), np.uint8)
    weights = random.choice(np.uint8([0, 40, 255]), (height, width))
    errors = (weights * GRAY_SCALE) ** 2 * ((levels - entries[chosen]) ** 2 - 4 * (levels - entries[nearest]) ** 2)
    padded = np.pad(errors, ((0, -height % 4), (0, -width % 4)))
    expected = padded.reshape(len(padded) // 4, 4, -1, 4).mean(axis=(1, 3))
    found = damage.added_damage(
        ImportanceMap(grays(levels), weights, nearest), chosen, damage.SPACE.points(grays(entries))
    )
    assert found == pytest.approx(expected, rel=1e-3, abs=0.1)


@pytest.mark.parametrize("wrong", ["weights", "chosen", "nearest", "out", "index"])
def test_the_kernel_refuses_what_would_take_it_out_of_bounds(wrong):
    arrays = {name: np.ones((6, 9), np.uint8) for name in ("weights", "chosen", "nearest")}
    arrays["out"] = np.zeros((2, 3), np.float32)
    if wrong == "index":
        arrays["chosen"][-1, -1] = 2
    else:
        arrays[wrong] = arrays[wrong][:, 1:].copy()
    with pytest.raises(ValueError):
        damage_kernel.added_errors(
            grays(np.zeros((6, 9))),
            space=damage.SPACE.table,
            points=np.zeros((2, 4), np.float32),
            allowance=1,
            **arrays,
        )


def test_only_the_cell_that_is_over_the_bound_is_named():
    colors, pixels = grays(np.array([100, 102, 140])), grays(np.full((10, 10), 100))
    importance = ImportanceMap(pixels, np.full((10, 10), 255, np.uint8), NearestColorMap(colors, damage.SPACE)(pixels))
    indices = np.ones((10, 10), np.uint8)
    assert damage.DamageCheck(colors, 3).excessive(importance, indices) is None
    indices[9, 5] = 2
    excessive = damage.DamageCheck(colors, 3).excessive(importance, indices)
    assert excessive[8:, 4:8].all() and excessive.sum() == 8


def test_a_thin_line_counts_as_smooth():
    levels = noise(24, 24, 1)[..., 0]
    levels[12], levels[:, 6] = 90, 90
    weights, smooth = visibility(grays(levels)), visibility(grays(np.zeros((24, 24))))[0, 0]
    assert (weights[12, 2:-2] == smooth).all() and (weights[:, 6] == smooth).all() and weights[3, 18] < smooth / 3


def test_the_dial_reaches_low_aims_on_a_graphic_and_the_file_only_shrinks():
    aims = [95, 90, 85, 80, 75, 70, 60, 50, 40]
    results = [colorquant.compress(screenshot(), (0, aim)) for aim in aims]
    sizes = [len(result.data) for result in results]
    assert sizes == sorted(sizes, reverse=True)
    excesses = [result.score - aim for aim, result in zip(aims, results, strict=True) if aim <= 75]
    assert min(excesses) >= 0 and np.median(excesses) < 3 and max(excesses) < 6


def test_the_top_of_the_dial_is_about_as_good_as_a_dither_and_no_larger():
    pixels = screenshot()
    top, dithered = colorquant.compress(pixels, (0, 99), colors=256), colorquant.quantize(pixels, 256, dither=True)
    assert top.score > colorquant.score(pixels, dithered) - 1.2 and len(top.data) <= len(dithered.encode())


@pytest.mark.parametrize("format", ["png", "gif"])
@pytest.mark.parametrize("aim", [85, 50])
def test_small_things_keep_their_colors(format, aim):
    pixels = screenshot()
    spots = {
        (200, 250): (0, 200, 83),
        (200, 280): (255, 214, 0),
        (230, 310): (213, 0, 249),
        (230, 340): (255, 171, 145),
    }
    for (top, left), color in spots.items():
        pixels[top : top + 2, left : left + 3] = color
    shown = by_pillow(colorquant.compress(encoded(pixels), (0, aim), format=format).data)[..., :3]
    assert all(gap(shown, pixels)[top : top + 2, left : left + 3].max() <= 40 for top, left in spots)


@pytest.mark.parametrize("format", ["gif", "png", "webp"])
def test_a_logo_gets_no_dots_in_the_few_frames_that_dim_it(format):
    page = screenshot()
    page[200:224, 300:324] = np.linspace((255, 225, 90), (250, 205, 40), 24)
    page[200:212, 300:312] = np.linspace((70, 135, 190), (50, 100, 150), 12)
    frames = [(np.roll(page, step, 0) * light).astype(np.uint8) for step, light in enumerate([1] * 9 + [0.77, 0.5])]
    shown = frames_by_pillow(colorquant.compress(animated(frames, compress_level=0), (0, 85), format=format).data)
    for step, (frame, result) in enumerate(zip(frames, shown, strict=True)):
        assert gap(result[..., :3], frame)[200 + step : 224 + step, 300:324].max() <= 40


def test_a_caption_does_not_flicker_over_a_pan():
    frames = [photo(200, 100, CHINA)[:, 3 * step : 3 * step + 150].copy() for step in range(5)]
    for frame in frames:
        frame[70:90, 20:80] = photo(60, 20)
    shown = np.array(frames_by_pillow(colorquant.compress(animated(frames), (0, 60), format="gif").data))
    assert (shown[:, 70:90, 20:80] == shown[0, 70:90, 20:80]).all()
