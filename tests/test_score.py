import numpy as np
import pytest
import ssimulacra2
from samples import CHINA, encoded, noise, photo, put, soft_disc

import colorquant


@pytest.mark.parametrize("count", [16, 200])
def test_the_score_agrees_with_the_python_port(tmp_path, count):
    pixels = photo(523, 401, CHINA)
    result = pixels.copy()  # the port treats borders unlike the reference, so they are left as they are
    result[130:-130, 130:-130] = colorquant.quantize(pixels, count, dither=True).to_array()[130:-130, 130:-130]
    theirs = ssimulacra2.compute_ssimulacra2(put(tmp_path / "a.png", pixels), put(tmp_path / "b.png", result))
    assert colorquant.score(pixels, result) == pytest.approx(theirs, abs=0.5)


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (7, 7), (8, 9), (33, 500), (300, 270)])
def test_any_size_has_a_score_that_falls_with_damage(shape):
    pixels = noise(*shape) // 2 + 40
    scores = [colorquant.score(pixels, pixels + np.uint8([shift, 0, shift])) for shift in (0, 8, 60)]
    assert 100 == scores[0] > scores[1] > scores[2]


def test_alpha_counts_over_dark_and_light_and_hidden_color_does_not():
    disc = soft_disc(color=(26, 26, 26))  # invisible over the dark ground
    harder, hidden = disc.copy(), disc.copy()
    harder[..., 3] = np.where(disc[..., 3] > 127, 255, 0)
    hidden[disc[..., 3] == 0, :3] = 200
    assert colorquant.score(disc, harder) < 80 and colorquant.score(disc, encoded(hidden)) == 100


def test_a_scorer_gives_the_same_scores_in_any_order():
    pixels = photo(600, 400)
    spotted = pixels.copy()
    spotted[300:310, 500:520] = 0
    candidates = [spotted, pixels // 8 * 8, pixels, spotted]
    scorer = colorquant.Scorer(pixels)
    assert [scorer.score(each) for each in candidates] == [colorquant.score(pixels, each) for each in candidates]


def test_different_sizes_are_refused():
    with pytest.raises(colorquant.ColorquantError, match="9×8 against an original of 8×8"):
        colorquant.score(noise(8, 8), noise(8, 9))
