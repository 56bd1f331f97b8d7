import inspect
import io
import pickle
from typing import get_args

import numpy as np
import pytest
from PIL import Image
from samples import animated, by_pillow, encoded, noise, photo, soft_disc

import colorquant
from colorquant import ColorquantError, UsageError
from colorquant.codecs.formats import FORMATS
from colorquant.options import DEFINITIONS, FormatName

FUNCTIONS = [colorquant.quantize, colorquant.extract_palette, colorquant.compress, colorquant.process, colorquant.elbow]
SOFT = np.dstack([photo(96, 96), soft_disc(96)[..., 3]])
FAST_CLIP = animated([np.roll(SOFT, step, 1) for step in range(12)], duration=12)


@pytest.mark.parametrize("function", [*FUNCTIONS, colorquant.score, colorquant.kmeans])
def test_help_shows_and_explains_every_keyword(function):
    for name, parameter in inspect.signature(function).parameters.items():
        assert parameter.kind != parameter.VAR_KEYWORD and parameter.annotation is not parameter.empty
        assert name in function.__doc__


def test_process_takes_every_option_and_every_format_named_can_be_written():
    assert set(DEFINITIONS) - {"ignore_background"} <= set(inspect.signature(colorquant.process).parameters)
    assert set(get_args(FormatName)) == {
        name for name, format in FORMATS.items() if format.indexed or format.compresses
    }


@pytest.mark.parametrize("format", FORMATS.values(), ids=FORMATS)
def test_what_a_format_says_of_itself_its_codec_can_do(format):
    codec = format.codec()
    assert format.indexed == bool(codec.write_indexed) and bool(codec.marker) == (format.indexed or format.compresses)
    assert bool(codec.lossy_coders) == bool(codec.coded_checksum) <= format.compresses


def test_a_message_names_the_keyword_and_the_value_and_the_command_the_flag(command):
    with pytest.raises(UsageError, match=r"^`max_pixels` takes .*, not -3$"):
        colorquant.quantize(noise(), max_pixels=-3)
    assert command("a.png", "--max-pixels", "x")[2].startswith("colorquant: --max-pixels takes")
    with pytest.raises(UsageError, match="`colors` is not an option"):
        colorquant.elbow(noise(), colors=4)


@pytest.mark.parametrize(
    "use",
    [
        *(lambda result, name=name: result.encode(name) for name in ("png", "gif", "webp")),
        *(colorquant.IndexedImage.to_array, colorquant.IndexedImage.to_pil, colorquant.quantize),
    ],
)
def test_an_index_past_the_palette_is_refused(use):
    result = colorquant.quantize(noise(200, 200), 2)
    result.indices[:100] = 6
    with pytest.raises(ColorquantError, match="up to 6"):
        use(result)


def test_edited_indices_are_written_also_as_gif():
    result = colorquant.quantize(SOFT, 16)
    result.indices[:] = 15
    assert (by_pillow(result.encode("gif")) == result.palette.colors[15]).all()


@pytest.mark.parametrize("data", [encoded(SOFT), FAST_CLIP], ids=["still", "clip"])
def test_the_library_and_the_command_give_the_same_gif_and_warnings(here, data):
    (here / "a.png").write_bytes(data)
    (outcome,) = colorquant.process("a.png", "command.gif", colors=16, dither=True)
    result = colorquant.quantize(data, 16, dither=True)
    assert result.warnings == ()
    result.save("library.gif")
    assert (here / "library.gif").read_bytes() == (here / "command.gif").read_bytes()
    assert result.warnings == outcome.warnings and len(result.warnings) == len(result.frames[:2])


@pytest.mark.parametrize(
    "image", [SOFT, encoded(photo()), FAST_CLIP, Image.open(io.BytesIO(animated([SOFT, SOFT[::-1]], "WEBP")))], ids=type
)
@pytest.mark.parametrize("make", [colorquant.quantize, lambda image: colorquant.compress(image, (0, 60))])
def test_a_result_pickles_and_still_saves_in_every_format(tmp_path, make, image):
    result = make(image)
    copy = pickle.loads(pickle.dumps(result))
    for ending in ("png", "gif"):
        result.save(first := tmp_path / f"a.{ending}")
        copy.save(second := tmp_path / f"b.{ending}")
        assert first.read_bytes() == second.read_bytes()


def test_the_other_results_pickle():
    palette, curve, run = colorquant.extract_palette(photo()), colorquant.elbow(photo()), colorquant.kmeans([1, 2], 2)
    copies = pickle.loads(pickle.dumps((palette, curve, run)))
    assert (copies[0], copies[1].inertias, copies[2].inertia) == (palette, curve.inertias, run.inertia)


def test_a_kept_file_is_never_saved_under_the_name_of_another_format(tmp_path):
    kept = colorquant.compress(encoded(noise(64, 64), optimize=True), 95)
    with pytest.raises(UsageError, match="cannot write"):
        kept.save(tmp_path / "k.tif")
    assert kept.kept and not list(tmp_path.iterdir())


def test_a_still_and_an_animation_have_the_same_members():
    still, clip = colorquant.quantize(SOFT, 8), colorquant.quantize(FAST_CLIP, 8)
    assert still.frames == [still] and clip.to_array().shape == (12, 96, 96, 4) and clip.to_pil().n_frames == 12
    assert np.array_equal(clip.indices[5], clip.frames[5].indices)


def test_an_image_is_built_from_edited_indices_and_counts_them_anew():
    result = colorquant.quantize(photo(), 4)
    before = result.palette.shares.copy()
    edited = colorquant.IndexedImage(np.where(result.indices == 3, 0, result.indices.astype(int)).T, result.palette)
    assert np.array_equal(by_pillow(edited.encode())[..., :3], result.palette.colors[edited.indices])
    assert edited.palette.shares == pytest.approx([before[0] + before[3], *before[1:3], 0])
    assert np.array_equal(result.palette.shares, before)
    assert colorquant.IndexedImage([[0, 1]], "red blue").to_array().tolist() == [[[255, 0, 0], [0, 0, 255]]]


@pytest.mark.parametrize(
    "indices", [[[0, 2]], [[0, 256]], [[-1, 0]], [[0.5]], [[0], [0, 1]], [], [[[0]]], None], ids=str
)
def test_indices_that_are_none_of_the_palettes_are_refused(indices):
    with pytest.raises(ColorquantError, match="indices"):
        colorquant.IndexedImage(indices, "red blue")


def test_the_class_of_every_result_is_exported():
    palette, run = colorquant.extract_palette(photo()), colorquant.kmeans([1, 2], 2)
    results = [
        palette,
        palette.dominant,
        colorquant.Palette("red").dominant,
        run,
        run.steps[0],
        colorquant.elbow(photo()),
    ]
    assert all(getattr(colorquant, type(result).__name__) is type(result) for result in results)
