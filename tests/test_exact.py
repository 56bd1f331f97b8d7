"""What must not be lost: samples at quality 100, data that only looks like a picture, wide colors, and trifles."""

import io

import numpy as np
import png
import pytest
from PIL import Image, ImageDraw, ImageFilter
from samples import (
    animated,
    by_pillow,
    encoded,
    frames_by_pillow,
    gap,
    logo,
    noise,
    photo,
    png_chunks,
    soft_disc,
    with_chunks,
)

import colorquant
from colorquant import ColorquantError
from colorquant.codecs.encoding import valid_marker
from colorquant.codecs.source import DecodeSettings
from colorquant.color import profiles

P3 = profiles.from_code_points(12, 13)


def stored(data):
    _, _, rows, info = png.Reader(bytes=data).read()
    form = [info.get(key) for key in ("size", "bitdepth", "planes", "palette", "transparent")]
    return [list(row) for row in rows], form


def opened(data):
    return Image.open(io.BytesIO(data))


def labels(count=12):
    blurred = Image.fromarray(photo(200, 150)[..., 0]).filter(ImageFilter.GaussianBlur(6))
    return (np.array(blurred).astype(int) * count // 256).astype(np.uint8)


def indexed(indices, format="PNG", **settings):
    image = Image.fromarray(indices)
    image.putpalette(noise(1, 256).tobytes())
    return encoded(image, format, optimize=False, **settings)


@pytest.mark.parametrize("seed", range(40))
def test_quality_100_keeps_every_value_and_the_form_of_indexed_gray_and_deep_files(seed):
    random = np.random.default_rng(seed)
    planes, paletted = int(random.integers(1, 5)), seed % 4 == 0
    planes = 1 if paletted else planes
    depth = int(random.choice([8, 16] if planes > 1 else [1, 2, 4, 8] if paletted else [1, 2, 4, 8, 16]))
    width, height = random.integers(20, 70, 2).tolist()
    rows = random.choice([0, *random.integers(0, 2**depth, 3)], (height, width * planes)).tolist()
    form = {"greyscale": planes < 3, "alpha": planes % 2 == 0}
    if paletted:
        form = {"palette": list(map(tuple, noise(1, 2**depth, 4, seed)[0].tolist()))}
    file = io.BytesIO()
    png.Writer(width, height, bitdepth=depth, interlace=seed % 3 == 0, compression=0, **form).write(file, rows)
    result = colorquant.compress(file.getvalue(), 100)
    assert len(result.data) <= len(file.getvalue())
    if planes > 2 and depth == 8:  # true color, which may take a smaller form
        assert np.array_equal(opened(result.data).convert("RGBA"), opened(file.getvalue()).convert("RGBA"))
    else:
        assert stored(result.data) == stored(file.getvalue())
    assert valid_marker(result.data, DecodeSettings()) or depth == 1


@pytest.mark.parametrize("format", ["png", "webp"])
def test_quality_100_keeps_the_color_under_alpha_0(format):
    pixels = np.dstack([photo(64, 64), soft_disc()[..., 3]])
    for image in (pixels, encoded(pixels, compress_level=0)):
        assert np.array_equal(opened(colorquant.compress(image, 100, format=format).data).convert("RGBA"), pixels)


def test_quality_100_fails_where_the_format_cannot_be_exact():
    for image, format in ((photo(), "gif"), (soft_disc(), "gif"), (encoded(labels().astype(np.uint16)), "webp")):
        with pytest.raises(ColorquantError, match="has to stay exact"):
            colorquant.compress(image, 100, format=format)


def test_quality_100_keeps_an_animation_and_its_default_picture():
    data = animated([photo(), photo()[::-1], photo()[:, ::-1]], default_image=True, compress_level=0)
    result = colorquant.compress(data, 100)
    assert not result.kept and not result.warnings
    assert np.array_equal(frames_by_pillow(result.data), frames_by_pillow(data))


def test_quality_100_keeps_the_orientation_and_the_color_tags_of_the_samples():
    exif = Image.Exif()
    exif.update({0x0112: 6, 0x010F: "Maker"})
    data = with_chunks(encoded(photo(), exif=exif, compress_level=0), gAMA=(100_000).to_bytes(4))
    result = colorquant.compress(data, 100).data
    assert stored(result) == stored(data) and dict(opened(result).getexif()) == {0x0112: 6}
    assert opened(result).info["gamma"] == 1 and not valid_marker(result, DecodeSettings()).compressed


@pytest.mark.parametrize("source", ["PNG", "GIF", "BMP"])
def test_a_class_mask_keeps_its_table_and_indices(source):
    data = indexed(labels(), source, compress_level=0, comment="padding " * 99)
    result = colorquant.compress(data)
    assert not result.kept and np.array_equal(opened(result.data), labels())
    assert opened(result.data).getpalette() == opened(data).getpalette()


@pytest.mark.parametrize("source", ["PNG", "GIF", "BMP"])
@pytest.mark.parametrize("format", ["png", "gif"])
def test_reducing_keeps_indices_that_fit(source, format):
    classes = 3 * labels()
    result = colorquant.quantize(indexed(classes, source), 64, dither=True)
    assert np.array_equal(opened(result.encode(format)), classes)
    assert np.array_equal(result.to_array(), noise(1, 256)[0][classes])
    assert len(colorquant.quantize(indexed(classes, source), 16).palette) == len(np.unique(classes))


def test_an_indexed_sprite_keeps_its_table_under_a_gamma():
    data = with_chunks(indexed(noise(24, 24, 1)[..., 0] % 4, compress_level=0), gAMA=(100_000).to_bytes(4))
    result = colorquant.compress(data)
    assert not result.kept and stored(result.data) == stored(data) and opened(result.data).info["gamma"] == 1


@pytest.mark.parametrize("values", [labels() + 2, labels() * 20, noise(64, 64, 1)[..., 0] % 5])
def test_gray_labels_stay_exact_and_gray(values):
    result = opened(colorquant.compress(encoded(values, compress_level=0)).data)
    assert result.mode == "L" and np.array_equal(result, values)


@pytest.mark.parametrize("name", ["button.9.png", "button.png"])
def test_a_nine_patch_is_only_compressed_exactly(name, tmp_path):
    pixels = np.pad(np.dstack([photo(60, 40) // 4, np.full((40, 60), 255, np.uint8)]), ((1, 1), (1, 1), (0, 0)))
    pixels[0, 20:30, 3] = pixels[10:20, 0, 3] = 255
    (tmp_path / name).write_bytes(encoded(pixels, compress_level=0))
    assert np.array_equal(opened(colorquant.compress(tmp_path / name, recompress=True).data), pixels)


def test_depth_maps_and_hidden_pictures_are_spared():
    for pixels in (photo()[..., 0].astype(np.uint16) * 4, np.dstack([photo(), np.zeros((120, 160), np.uint8)])):
        result = colorquant.compress(encoded(pixels))
        assert result.data == encoded(pixels) and result.message.summary == "would lose data"
        assert not colorquant.compress(encoded(pixels), recompress=True).kept


def test_ordinary_pictures_still_get_their_lossy_saving():
    screenshot = Image.fromarray(logo(["red", "navy", "teal", "gold"], 300))
    screenshot.paste(Image.fromarray(photo(120, 90)), (150, 190))
    ImageDraw.Draw(screenshot).text((5, 5), "some text " * 6, "black")
    junk_under_icon = np.dstack([photo(64, 64), soft_disc()[..., 3]])
    files = [encoded(image) for image in (photo()[..., 1], junk_under_icon, screenshot, screenshot.convert("L"))]
    for data in (*files, encoded(photo(), "GIF"), encoded(Image.fromarray(photo(320, 240)).quantize(64), "GIF")):
        result = colorquant.compress(data)
        assert result.score < 100 and len(result.data) < len(colorquant.compress(data, 100).data)
    assert opened(colorquant.compress(files[0]).data).mode == "L"


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("format", ["PNG", "GIF"])
def test_nothing_is_lost_for_a_trifle(seed, format):
    data = encoded(noise(3, 4, seed=seed), format)
    assert np.array_equal(by_pillow(colorquant.compress(data).data), by_pillow(data))


@pytest.mark.parametrize("format", ["png", "webp"])
def test_colors_outside_srgb_keep_their_values_and_profile(format):
    pixels = photo()
    pixels[:40, :80], pixels[:40, 80:] = (255, 0, 0), (240, 20, 20)
    data = encoded(pixels, icc_profile=P3)
    for image in (data, opened(data).copy()):
        result = colorquant.compress(image, format=format)
        assert opened(result.data).info["icc_profile"] == P3
        assert gap(by_pillow(result.data)[20, [40, 120], :3], pixels[20, [40, 120]]).max() <= (result.colors is None)
        assert 70 < result.score == colorquant.score(image, result.data) < 100
    assert colorquant.compress(result.data).message == "already compressed"


def test_a_wide_profile_that_the_picture_does_not_use_is_dropped():
    data = encoded(photo() // 4 + 100, icc_profile=P3)
    result = colorquant.compress(data)
    assert b"iCCP" not in png_chunks(result.data) and result.score == colorquant.score(data, result.data)


def test_an_exact_pass_neither_blocks_a_lossy_one_nor_hides_it():
    exact = colorquant.compress(encoded(photo(), compress_level=0), 100).data
    lossy = colorquant.compress(exact, effort="fast")
    assert lossy.score < 100
    for options in ({}, {"recompress": True, "effort": "best"}, {"format": "webp"}):
        again = colorquant.compress(lossy.data, 100, **options).data
        assert colorquant.compress(again, 50).message == "already compressed"
    flat = colorquant.compress(encoded(noise(4, 4).repeat(20, 0).repeat(20, 1), compress_level=0))
    assert flat.score == 100 and not valid_marker(flat.data, DecodeSettings()).compressed


@pytest.mark.parametrize(
    ("pixels", "mode"),
    [
        (np.dstack([photo(), np.full((120, 160), 255, np.uint8)]), "RGB"),
        (photo()[..., :1].repeat(3, 2), "L"),
        (noise(1, 200, 4)[0][noise(120, 160, 1)[..., 0] % 200], "P"),
        (noise(1, 12)[0][labels()], "RGB"),
    ],
    ids=["unused alpha", "gray", "few colors, some hidden", "labels"],
)
def test_quality_100_narrows_true_color_unless_it_is_data(pixels, mode):
    result = opened(colorquant.compress(encoded(pixels, compress_level=0), 100).data)
    assert result.mode == mode and np.array_equal(result.convert("RGBA"), Image.fromarray(pixels).convert("RGBA"))


def regions(count, side=192):
    seeds = np.random.default_rng(0).integers(0, side, (count, 2, 1, 1))
    return noise(1, count)[0][((np.indices((side, side)) - seeds) ** 2).sum(axis=1).argmin(axis=0)]


def normals():
    vectors = np.dstack([*np.gradient(photo()[..., 0] / 20), np.ones((120, 160))])
    return np.rint(127.5 + 127.5 * vectors / np.linalg.norm(vectors, axis=2, keepdims=True)).astype(np.uint8)


@pytest.mark.parametrize(
    "pixels", [photo()[..., 1] // 29 * 28, regions(300), normals()], ids=["thin classes", "instances", "normals"]
)
def test_data_stays_exact_and_what_blends_it_warns(pixels):
    data = encoded(pixels, compress_level=0)
    assert np.array_equal(by_pillow(colorquant.compress(data, 50).data), by_pillow(data))
    for options, cause in (({"resize": 50}, "`resize`"), ({"format": "jpeg"}, "a lossy format")):
        assert cause in colorquant.compress(data, (0, 50), **options).warnings[0]
