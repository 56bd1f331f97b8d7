"""Floors on score and ceilings on bytes for the two sample photos. Move them only for a picture that looks better."""

import numpy as np
import pytest
from PIL import Image
from samples import CHINA, FLOWER

import colorquant

PHOTOS = [np.array(Image.open(path)) for path in (CHINA, FLOWER)]
# The options, the least mean score, and the most kilobytes for both files.
REDUCING = [
    ({"colors": 16}, 0.7, 88),
    ({"colors": 256}, 76.6, 261),
    ({"colors": 16, "space": "rgb"}, -9.5, 87),
    ({"colors": 4, "dither": True}, -37.5, 76),
    ({"colors": 16, "dither": True}, 40.9, 138),
    ({"colors": 256, "dither": True}, 85.1, 321),
    ({"colors": 16, "dither": True, "effort": "fast"}, 30.0, 130),
    ({"colors": 16, "dither": True, "effort": "best"}, 43.4, 138),
    ({"colors": 32, "dither_pattern": "floyd-steinberg"}, 43.8, 174),
    ({"colors": 32, "dither_pattern": "atkinson"}, 49.8, 169),
    ({"colors": 32, "dither_pattern": "bayer"}, 32.2, 174),
    ({"colors": 32, "dither_pattern": "blue-noise"}, 30.8, 204),
]
COMPRESSING = [
    ({"format": "png", "effort": "fast"}, 173),
    ({"format": "png"}, 149),
    ({"format": "png", "effort": "best"}, 135),
    ({"format": "gif"}, 197),
    ({"format": "webp"}, 142),
]


@pytest.mark.parametrize(("options", "score", "kilobytes"), REDUCING, ids=str)
def test_reducing_holds_its_score_and_size(options, score, kilobytes):
    results = [colorquant.quantize(photo, **options) for photo in PHOTOS]
    assert np.mean(list(map(colorquant.score, PHOTOS, results))) >= score
    assert sum(len(result.encode()) for result in results) <= 1000 * kilobytes


@pytest.mark.parametrize(("options", "kilobytes"), COMPRESSING, ids=str)
def test_compressing_to_75_holds_its_size(options, kilobytes):
    results = [colorquant.compress(photo, (0, 75), **options) for photo in PHOTOS]
    assert min(map(colorquant.score, PHOTOS, results)) >= 75
    assert sum(len(result.data) for result in results) <= 1000 * kilobytes
