import numpy as np
import pytest
from PIL import Image, ImageDraw
from samples import animated, by_pillow, encoded, photo, put, soft_disc

import colorquant


@pytest.mark.parametrize(
    ("resize", "shape"), [(80, (60, 80)), ("80x30", (30, 40)), ((40, 400), (30, 40)), (500, (120, 160)), (1, (1, 1))]
)
def test_a_picture_fits_the_width_or_box_and_never_grows(resize, shape):
    assert colorquant.quantize(photo(), 4, resize=resize).indices.shape == shape


def test_alpha_gets_no_dark_fringe():
    disc = soft_disc(200)
    disc[..., 3] = (disc[..., 3] > 127) * 255
    result = colorquant.quantize(disc, resize=37).to_array()
    assert (result[result[..., 3] > 24, :3] >= (238, 188, 28)).all()


def test_the_score_is_against_the_resized_picture():
    result = colorquant.compress(encoded(photo(320, 240)), resize=160)
    smaller = Image.fromarray(photo(320, 240)).resize((160, 120), Image.Resampling.LANCZOS)
    assert result.score == colorquant.score(smaller, by_pillow(result.data))


def test_a_resized_file_is_written_although_it_was_compressed(command):
    put("a.png", photo())
    assert command("a.png", "--in-place")[0] == command("a.png", "--in-place", "--resize", 150)[0] == 0
    assert Image.open("a.png").width == 150


def test_every_frame_is_resized():
    clip = colorquant.quantize(animated([photo(), np.roll(photo(), 40, 1)]), 8, resize=40)
    assert clip.indices.shape == (2, 30, 40) and clip.durations == [50, 50]


@pytest.mark.parametrize("resize", [0, "80x", "50%", (1, 2, 3), 1.5])
def test_a_wrong_size_is_refused(resize):
    with pytest.raises(colorquant.UsageError, match="800x480"):
        colorquant.quantize(photo(), resize=resize)


def test_a_cut_out_of_one_color_keeps_it_to_its_edge():
    ring = soft_disc(300, (240, 236, 229))
    ring[..., 3] = (ring[..., 3] > 127) * 255
    result = by_pillow(colorquant.compress(ring, 100, resize=100).data)
    assert (result[result[..., 3] > 0, :3] == (240, 236, 229)).all() and len(np.unique(result[..., 3])) > 20


@pytest.mark.parametrize("width", [20, 40])
def test_an_exact_enlargement_shrinks_back_exactly(width):
    art = photo(20, 15) // 64 * 64
    result = colorquant.quantize(art.repeat(6, 0).repeat(6, 1), resize=width).to_array()
    assert np.array_equal(result, art.repeat(width // 20, 0).repeat(width // 20, 1))


def test_a_smaller_picture_outgrows_its_source_only_as_far_as_the_aim_takes():
    shot = Image.new("RGB", (400, 300), "white")
    for row in range(15):
        ImageDraw.Draw(shot).text((9, 20 * row), f"{row} a line of text " * 4, ("navy", "red")[row % 2], font_size=13)
    source = encoded(shot.quantize(8), optimize=True)
    from_file, from_pixels = (colorquant.compress(image, resize=300) for image in (source, by_pillow(source)))
    assert 85 <= from_file.score < from_pixels.score and len(from_file.data) < 0.9 * len(from_pixels.data)
