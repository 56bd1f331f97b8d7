"""What a palette says of its colors: the dominant one, the accent, families, names and text."""

import json
import runpy
from typing import get_args

import numpy as np
import pytest
from coloraide import Color
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from samples import CHINA, FLOWER, ROOT, encoded, gap, logo, noise, photo

from colorquant import Palette, extract_palette, quantize
from colorquant.color.families import Borders, Family

colors = st.tuples(*[st.integers(0, 255)] * 3)


def swatch(color):
    return Palette([color]).swatches[0]


def test_near_shades_together_outweigh_the_largest_entry():
    pixels = noise(100, 100) // 5 + np.uint8([20, 60, 170])
    pixels[:35] = (250, 240, 200)
    palette = extract_palette(pixels)
    assert palette.hex[0] == "#faf0c8" and gap(palette.dominant.rgb, (45, 85, 195)).max() < 6
    assert palette.dominant.share == pytest.approx(0.65, abs=0.02)


@pytest.mark.parametrize("count", [1, 3, 8])
def test_a_graphics_dominant_color_and_accent_are_exact(count):
    palette = extract_palette(logo(["#e10600", "#d8d8d8", "#0057b8"], ground="#fafafa"), count)
    assert palette.dominant.hex == "#fafafa" and (count == 1 or palette.accent.hex == "#e10600")


@pytest.mark.parametrize(("path", "role"), [(CHINA, "dominant"), (FLOWER, "dominant"), (FLOWER, "accent")])
def test_the_dominant_color_and_the_accent_survive_halving_and_any_count(path, role):
    whole = Color(getattr(extract_palette(path), role).hex)
    for other in (extract_palette(encoded(Image.open(path).reduce(2), "JPEG")), extract_palette(path, 5)):
        assert whole.delta_e(getattr(other, role).hex, method="76") < 5


def test_few_photos_of_the_corpus_change_either_when_halved(corpus):
    moves = []
    for path in sorted([*corpus.glob("kodak/*.png"), *corpus.glob("cq100/*.png")]):
        whole, half = extract_palette(path), extract_palette(encoded(Image.open(path).convert("RGB").reduce(2), "JPEG"))
        pairs = (whole.dominant, half.dominant), (whole.accent, half.accent)
        moves.append([Color(first.hex).delta_e(second.hex, method="76") > 15 for first, second in pairs])
    assert (np.mean(moves, axis=0) <= (0.03, 0.08)).all()


def test_without_the_picture_both_are_entries_and_an_empty_palette_has_a_clear_dominant():
    for palette in (quantize(photo(), 8).palette, extract_palette(photo(), palette="teal tan red"), Palette("red tan")):
        assert palette.dominant in palette.swatches and palette.accent in palette.swatches
    empty = extract_palette(np.zeros((4, 4, 4), np.uint8))
    assert (empty.dominant.name, empty.dominant.share, empty.accent) == ("transparent", 0, None)


def test_json_keeps_the_dominant_color_and_the_accent(tmp_path):
    palette = extract_palette(photo())
    (tmp_path / "p.json").write_bytes(palette.encode("json"))
    loaded = Palette.load(tmp_path / "p.json")
    assert (loaded.dominant, loaded.accent) == (palette.dominant, palette.accent)
    assert json.loads(loaded.encode(".json"))["dominant"]["family"] == palette.dominant.family


def test_json_of_the_second_release_keeps_its_accent(tmp_path):
    rows = [
        {"hex": "#ff0000", "rgb": [255, 0, 0], "share": 0.75, "count": 3, "name": "a", "oklch": [0.628, 0.2577, 29.23]},
        {"hex": "#000080", "rgb": [0, 0, 128], "share": 0.25, "count": 1, "name": "b", "oklch": [0.27, 0.188, 264.05]},
    ]
    (tmp_path / "p.json").write_text(json.dumps({"colors": rows, "accent": rows[1]}))
    palette = Palette.load(tmp_path / "p.json")
    assert [palette.dominant, palette.accent] == palette.swatches and palette.accent.count == 1


def test_the_borders_are_the_fitted_ones_and_agree_with_the_other_half_of_the_survey():
    fitter = runpy.run_path(str(ROOT / "scripts" / "fit_families.py"))
    examples = fitter["labeled"]()
    assert fitter["fitted"](examples[::2]) == Borders()
    assert fitter["hits"](Borders(), examples[1::2]) >= 0.8 * len(examples[1::2]) > 200


@pytest.mark.parametrize("word", sorted(set(get_args(Family)) - {"brown"}))  # the brown of CSS is a dark red
def test_a_css_word_is_of_its_own_family(word):
    assert (swatch(word).family, swatch(word).name) == (word, word)


@pytest.mark.parametrize(
    ("color", "family"), [("#1a5f89", "blue"), ("#26420f", "green"), ("#ebcbbf", "orange"), ("#463726", "brown")]
)
def test_a_dull_color_is_not_called_gray(color, family):
    assert swatch(color).family == family and "gray" not in swatch(color).name


@given(colors)
def test_a_name_is_of_its_colors_family_and_text_has_the_higher_contrast(color):
    ours = swatch(color)
    assert swatch(ours.name).family == ours.family
    assert ours.text == max(("#000000", "#ffffff"), key=Color(ours.hex).contrast)


def test_a_result_has_names_and_keeps_given_ones():
    assert quantize([(250, 0, 0), (0, 0, 120)], 2).palette.names == ["navy", "red"]
    assert quantize([(250, 0, 0)], palette=Palette("red #007", ["fire", ""])).palette.names == ["fire", "navy"]
