"""Floors on score and ceilings on bytes for the two sample photos. Move them only for a picture that looks better."""

import numpy as np
import pytest
from PIL import Image
from samples import CHINA, FLOWER

import colorquant

PHOTOS = [np.array(Image.open(path)) for path in (CHINA, FLOWER)]
# The options, the least mean score, and the most kilobytes for both files.
REDUCING = [
    ({"colors": 16}, -1.9, 86),
    ({"colors": 256}, 76.5, 261),
    ({"colors": 16, "space": "rgb"}, -9.5, 87),
    ({"colors": 4, "dither": True}, -31.4, 74),
    ({"colors": 16, "dither": True}, 40.6, 139),
    ({"colors": 256, "dither": True}, 85.1, 320),
    ({"colors": 16, "dither": True, "effort": "fast"}, 30.1, 131),
    ({"colors": 16, "dither": True, "effort": "best"}, 44.6, 139),
    ({"colors": 32, "dither_pattern": "floyd-steinberg"}, 42.4, 173),
    ({"colors": 32, "dither_pattern": "atkinson"}, 48.4, 168),
    ({"colors": 32, "dither_pattern": "bayer"}, 36.7, 181),
    ({"colors": 32, "dither_pattern": "blue-noise"}, 34.3, 208),
]
COMPRESSING = [
    ({"format": "png", "effort": "fast"}, 166),
    ({"format": "png"}, 140),
    ({"format": "png", "effort": "best"}, 129),
    ({"format": "gif"}, 176),
    ({"format": "webp"}, 86),
    ({"format": "jpeg"}, 93),
    ({"format": "avif"}, 74),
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
