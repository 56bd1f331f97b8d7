"""Which pixels count when a palette is extracted, and what its swatches say."""

import json
import os
import pickle
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from samples import CHINA, FLOWER, encoded, gap, noise, photo, put, soft_disc

import colorquant
from colorquant import ColorquantError, Palette, extract_palette
from colorquant.kernels import regions

RED, BLUE = (200, 20, 30), (20, 40, 200)


def book(ground="white", cover=RED, shadow=False):
    """120×100 pixels of cover, with a label of 40×30 in the color of the ground."""
    image = Image.new("RGB", (300, 240), ground)
    if shadow:
        shade = Image.new("L", image.size)
        ImageDraw.Draw(shade).rectangle((100, 85, 219, 184), 110)
        image.paste("black", mask=shade.filter(ImageFilter.GaussianBlur(8)))
    ImageDraw.Draw(image).rectangle((90, 70, 209, 169), cover)
    ImageDraw.Draw(image).rectangle((130, 100, 169, 129), ground)
    return np.array(image)


def counts(palette):
    return {swatch.rgb: swatch.count for swatch in palette.swatches}


def halves():
    pixels = np.full((10, 20, 3), RED, np.uint8)
    pixels[:, 12:] = BLUE
    return pixels


def test_a_background_goes_and_its_color_inside_stays():
    assert counts(extract_palette(book(), ignore_background=True)) == {RED: 10_800, (255, 255, 255): 1200}


@pytest.mark.parametrize("ground", ["white", "#e8dcc0", "#3a7bd5"])
@pytest.mark.parametrize("cover", [RED, (120, 120, 120)])
def test_a_background_goes_through_jpeg_noise_and_a_shadow(ground, cover):
    file = encoded(book(ground, cover, shadow=True), "JPEG", quality=80)
    first, second = extract_palette(file, 2, ignore_background=True).swatches
    assert gap(np.array(first.rgb), np.array(cover)).max() < 10
    assert first.count + second.count == pytest.approx(12_000, rel=0.12)


@pytest.mark.parametrize(
    "image",
    [photo(), np.pad(photo(300, 200, CHINA), ((1, 1), (1, 1), (0, 0))), soft_disc(), np.full((9, 9, 3), 255, np.uint8)],
)
def test_without_a_plain_border_around_something_nothing_is_lost(image):
    assert extract_palette(image, ignore_background=True).swatches == extract_palette(image).swatches


@pytest.mark.parametrize("seed", range(5))
def test_a_flood_reaches_what_scipy_calls_connected(seed):
    label = pytest.importorskip("scipy.ndimage").label
    passable = np.random.default_rng(seed).random((23, 31)) < 0.62
    passable[11, 15] = True
    reached = np.zeros(passable.shape, np.uint8)
    reached[11, 15] = 1
    regions.flood(passable.view(np.uint8), reached, np.empty(passable.size, np.int32))
    areas = label(passable)[0]
    assert np.array_equal(reached, areas == areas[11, 15])


@pytest.mark.parametrize(
    "form",
    [
        lambda mask: mask,
        lambda mask: mask.tolist(),
        lambda mask: mask.astype(np.uint8)[..., None],
        lambda mask: np.dstack([mask] * 3),
        lambda mask: np.ma.array(np.ones(mask.shape), mask=~mask),
        Image.fromarray,
        lambda mask: encoded(mask.astype(np.uint8) * 255),
        lambda mask: encoded(np.dstack([0 * mask] * 3 + [255 * mask]).astype(np.uint8)),
    ],
)
def test_a_mask_in_any_form_chooses_the_pixels(form):
    mask = np.zeros((10, 20), bool)
    mask[:5, 10:] = True
    assert counts(extract_palette(halves(), mask=form(mask))) == {BLUE: 40, RED: 10}


def test_a_masked_array_hides_its_masked_pixels():
    pixels = halves() / 255
    pixels[:, :11, 1] = np.nan
    assert counts(extract_palette(np.ma.masked_invalid(pixels))) == {BLUE: 80, RED: 10}


def test_a_mask_is_of_the_full_picture_even_where_less_would_be_decoded():
    mask = np.zeros((427, 640), bool)
    mask[:100, :100] = True
    assert sum(counts(extract_palette(CHINA, mask=mask)).values()) == pytest.approx(10_000, rel=0.01)
    with pytest.raises(ColorquantError, match=r"\(640, 427\), but the image has \(427, 640\)"):
        extract_palette(CHINA, mask=mask.T)


def test_colors_are_opaque_and_a_pixel_counts_by_its_alpha():
    row = [(*RED, 255)] * 3 + [(*RED, 51)] * 5 + [(*BLUE, 102)] * 5 + [(0, 255, 0, 0)] * 9
    palette = extract_palette(np.array([row], np.uint8))
    assert palette.colors.shape == (2, 3) and counts(palette) == {RED: 4, BLUE: 2}
    assert extract_palette(soft_disc()).hex == ["#fac828"]


def test_counts_are_exact_for_a_small_image_and_for_a_result():
    pixels = noise(250, 250)
    palette = extract_palette(pixels, space="rgb")
    result = colorquant.quantize(pixels, palette=palette, space="rgb")
    full_count = np.bincount(result.indices.ravel()).tolist()
    assert [swatch.count for swatch in palette.swatches] == full_count
    assert [swatch.count for swatch in pickle.loads(pickle.dumps(result)).palette.swatches] == full_count
    assert sum(counts(extract_palette(FLOWER)).values()) == pytest.approx(640 * 427, rel=0.01)


def test_swatches_are_rows_with_oklch_as_css_gives_it():
    red, white = extract_palette([(255, 0, 0)] * 3 + [(255, 255, 255)]).swatches
    assert red._asdict() == {
        "hex": "#ff0000",
        "rgb": (255, 0, 0),
        "share": 0.75,
        "count": 3,
        "name": "red",
        "oklch": pytest.approx((0.628, 0.2577, 29.23), abs=1e-3),
        "family": "red",
        "text": "#000000",
    }
    assert white.oklch == (1, 0, 0) and Palette("red").swatches[0][2:4] == (None, None)


def test_the_accent_is_colorful_but_no_speck():
    pixels = [(128, 128, 128)] * 700 + [(120, 110, 95)] * 200 + [BLUE] * 99 + [(255, 0, 255)]
    assert extract_palette(pixels).accent.rgb == BLUE
    assert extract_palette(Image.open(CHINA).convert("L")).accent is None


@pytest.mark.parametrize("images", [[FLOWER, CHINA], [str(FLOWER)], [photo(), photo()], [Image.new("RGB", (2, 2))]])
def test_a_list_of_images_is_pointed_to_shared_palette(images):
    with pytest.raises(ColorquantError, match="shared_palette"):
        extract_palette(images)


def test_a_locked_transparent_entry_comes_first_with_no_share(command):
    put("a.png", soft_disc())
    lines = command("palette", "a.png", "--lock", "transparent")[1].splitlines()
    assert lines == ["#00000000\t0.0000\ttransparent", "#fac828\t1.0000\tgold"]


def test_the_command_leaves_out_backgrounds_and_files_and_its_json_reads_back(command):
    put("in/a.png", book())
    put("in/b.png", photo())
    report = json.loads(
        command("palette", "in", "--exclude", "b.*", "--ignore-background", "--json", "-o", "p.json")[1]
    )
    assert report["accent"] == report["colors"][0] and report["accent"]["count"] == 10_800
    assert Palette.load("p.json").swatches == extract_palette(book(), ignore_background=True).swatches


def test_json_of_the_first_release_is_read_whole(here):
    (here / "p.json").write_text(
        '{"colors": [\n  {"hex": "#596469", "rgb": [89, 100, 105], "share": 1.0, "name": "x"}]}'
    )
    assert Palette.load("p.json").swatches[0][:5] == ("#596469", (89, 100, 105), 1.0, None, "x")


@pytest.mark.parametrize(("colorterm", "code"), [("truecolor", "48;2;255;0;0"), ("", "48;5;196")])
def test_a_terminal_gets_the_colors_that_it_has(command, monkeypatch, colorterm, code):
    put("a.png", np.full((40, 50, 3), (255, 0, 0), np.uint8))
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    if os.name == "nt":  # where the console itself is asked
        for question in ("is_terminal", "obeys_escapes"):
            monkeypatch.setattr(f"colorquant.cli.palettes.{question}", lambda _: True)
    for name in ("NO_COLOR", "TERM", "WT_SESSION"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("COLORTERM", colorterm)
    assert (
        command("palette", "a.png")[1].split()
        == f"\x1b[{code}m \x1b[0m #ff0000 100.0% 2,000 px red (dominant, accent)".split()
    )
