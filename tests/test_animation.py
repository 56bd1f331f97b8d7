import io
import struct
import subprocess

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence
from samples import (
    animated,
    distinct,
    encoded,
    frames_by_pillow,
    gradient,
    needs,
    noise,
    photo,
    soft_disc,
    source_of,
    visible,
    with_chunks,
)

import colorquant
from colorquant import ColorquantError
from colorquant.arrays import unpacked

FORMATS = ["png", "gif", "webp"]


def moving_dot(ground, count=6):
    frames = [ground.copy() for _ in range(count)]
    for step, frame in enumerate(frames):
        frame[11:19, 7 * step + 3 : 7 * step + 11] = (255, 255, 255, 255)[: ground.shape[2]]
    return frames


def as_imagemagick_shows(data, tmp_path, format):
    """Through ffmpeg for APNG, which ImageMagick does not decode by itself."""
    (path := tmp_path / f"clip.{format}").write_bytes(data)
    ffmpeg = ["ffmpeg", "-i", path, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgba", "-"]
    words = ffmpeg if format == "png" else ["convert", path, "-coalesce", "-depth", "8", "rgba:-"]
    raw = subprocess.run(words, capture_output=True, check=True).stdout
    return visible(np.frombuffer(raw, np.uint8).reshape(-1, *Image.open(path).size[::-1], 4))


@pytest.mark.parametrize("source", FORMATS)
@pytest.mark.parametrize("target", FORMATS)
@pytest.mark.parametrize("plays", [0, 1, 3])
def test_timing_and_looping_are_kept(source, target, plays):
    def stored(format):
        return plays if format != "gif" or not plays else plays - 1 or None  # GIF counts repeats

    loop = {} if stored(source) is None else {"loop": stored(source)}
    result = colorquant.quantize(animated(moving_dot(gradient(32, 64), 3), source, duration=[30, 120, 500], **loop), 16)
    assert (result.durations, result.loop) == ([30, 120, 500], plays)
    image = Image.open(io.BytesIO(result.encode(target)))
    assert image.info.get("loop") == stored(target)
    assert [frame.convert("RGB").info["duration"] for frame in ImageSequence.Iterator(image)] == [30, 120, 500]


@pytest.mark.parametrize("delay", [42, 33, 17])
def test_gif_delays_do_not_drift_and_stay_playable(delay):
    frames = [np.full((4, 4, 3), level, np.uint8) for level in range(120)]
    image = Image.open(io.BytesIO(colorquant.quantize(animated(frames, duration=delay)).encode("gif")))
    start = 0
    for frame in ImageSequence.Iterator(image):
        assert abs(start - frame.convert("L").getpixel((0, 0)) * delay) <= 10 and frame.info["duration"] >= 20
        start += frame.info["duration"]
    assert abs(start - 120 * delay) <= 10


@pytest.mark.parametrize(
    "make",
    [
        lambda clip, format: colorquant.quantize(clip, 16, dither=True, effort="best").encode(format),
        lambda clip, format: colorquant.quantize(clip, 5, dither_pattern="bayer").encode(format),
        lambda clip, format: colorquant.compress(clip, (0, 60), format=format, recompress=True).data,
    ],
)
@pytest.mark.parametrize("format", FORMATS)
def test_still_pixels_never_change(make, format):
    frames = np.array(moving_dot(photo(96, 64)))
    shown = np.array(frames_by_pillow(make(animated(frames, compress_level=0), format)))
    assert not (shown[1:] != shown[:-1]).any(axis=3)[(frames[1:] == frames[:-1]).all(axis=3)].any()
    assert (shown[3, 12:18, 25:31, :3] > 150).all()


@needs("ffmpeg")
@needs("convert")
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("count", [3, 16, 256])
@pytest.mark.parametrize("ground", [np.zeros((40, 64, 4), np.uint8), photo(64, 40)], ids=["clear", "photo"])
def test_other_decoders_show_our_frames_with_no_trail(tmp_path, format, count, ground):
    result = colorquant.quantize(animated(moving_dot(ground)), count, dither=True)
    expected = [np.array(frame.to_pil().convert("RGBA")) for frame in result.frames]
    assert np.array_equal(as_imagemagick_shows(result.encode(format), tmp_path, format), expected)


@given(st.integers(0, 10_000), st.sampled_from(FORMATS), st.booleans())
def test_random_changes_read_back_exactly(seed, format, soft):
    random = np.random.default_rng(seed)
    colors = np.array(
        [(0, 0, 0, 0), (9, 9, 9, 255), (200, 0, 0, 255), (0, 99, 0, 90 if soft and format != "gif" else 255)], np.uint8
    )
    frames, indices = [], random.integers(0, 4, (9, 11))
    for step in range(5):
        top, left = random.integers(0, 8, 2)
        indices[top : top + 4, left : left + 5] = random.integers(0, 4, (9, 11))[top : top + 4, left : left + 5]
        indices[top, left], indices[8, step] = step % 4, (indices[8, step] + 1) % 4
        frames.append(colors[indices])
    data = colorquant.quantize(animated(frames)).encode(format)
    assert np.array_equal([unpacked(frame) for frame in source_of(data).frames()], frames)
    assert format == "png" or np.array_equal(frames_by_pillow(data), frames)


def test_a_half_clear_frame_over_an_opaque_one_is_opaque():
    frames = [np.full((4, 4, 4), color, np.uint8) for color in [(200, 0, 0, 255), (0, 0, 200, 128)]]
    assert colorquant.quantize(animated(frames, blend=1)).frames[1].to_array()[0, 0].tolist() == [100, 0, 100]


def test_one_palette_serves_all_frames_and_frames_store_only_changes():
    frames = moving_dot(photo(200, 150), 20)
    frames[-1][40:80, 40:80] = (0, 0, 255)
    result = colorquant.quantize(animated(frames), 16)
    assert "#0000ff" in result.palette.hex and "#0000ff" in colorquant.extract_palette(animated(frames), 8).hex
    assert len(distinct(np.array([frame.to_array() for frame in result.frames]))) == 16
    assert all(len(result.encode(format)) < 2 * len(result.frames[0].encode(format)) for format in FORMATS)


@pytest.mark.parametrize("format", FORMATS)
def test_every_frame_meets_the_minimum(format):
    frames = [np.full((90, 120, 3), 200, np.uint8), np.full((90, 120, 3), 180, np.uint8), photo(120, 90)]
    result = colorquant.compress(animated(frames, compress_level=0), (72, 75), format=format)
    scores = [colorquant.score(*pair) for pair in zip(frames, frames_by_pillow(result.data), strict=True)]
    assert min(scores) >= 72 and result.score == pytest.approx(np.mean(scores))


def test_compressing_merges_equal_frames():
    held = colorquant.quantize(animated(moving_dot(photo(96, 64), 2), "GIF"))
    frames = held.frames[0].to_array(), held.frames[0].to_array() + np.uint8(0), held.frames[1].to_array()
    frames[1][0, 0] ^= 1  # or Pillow would merge them itself; one color then makes them equal again
    clip = colorquant.quantize(animated(frames), palette=held.palette).encode("gif")
    result = colorquant.compress(clip, (0, 60))
    assert source_of(clip).timing.durations == (50, 50, 50) and source_of(result.data).timing.durations == (100, 50)
    assert colorquant.score(clip, result.data) == pytest.approx(result.score)


def test_the_command_keeps_the_format_and_warns_once_about_gif_alpha(command, here):
    (here / "in").mkdir()
    for name, format in (("a.png", "PNG"), ("b.webp", "WEBP")):
        (here / "in" / name).write_bytes(animated([soft_disc(), np.roll(soft_disc(), 3, 0)], format))
    assert command("in", "-c", 8)[0] == 0 and Image.open("in-8colors/b.webp").n_frames == 2
    status, _, errors = command("in", "-c", 8, "--format", "gif", "-o", "gifs")
    assert status == 0 and errors.count("thresholded") == 1 and Image.open("gifs/a.gif").n_frames == 2


def test_an_animated_pillow_image_is_not_cut_to_one_frame():
    image = Image.open(io.BytesIO(animated(moving_dot(gradient(32, 64)), "WEBP")))
    assert len(colorquant.quantize(image, 8).frames) == 6 and image.tell() == 0


def test_too_many_frames_or_pixels_are_refused():
    with pytest.raises(ColorquantError, match="10,000 frames"):
        colorquant.quantize(with_chunks(encoded(noise()), acTL=struct.pack(">II", 10_001, 0)))
    frame = b"," + struct.pack("<4HB", 0, 0, 1, 1, 0) + b"\2\2\x44\1\0"
    with pytest.raises(ColorquantError, match="2,000 megapixels"):
        colorquant.quantize(b"GIF89a" + struct.pack("<2H3B", 5000, 5000, 0x80, 0, 0) + bytes(6) + frame * 81 + b";")


def test_an_animation_is_turned_upright():
    exif, frames = Image.Exif(), [noise(4, 6, seed=seed) for seed in range(2)]
    exif[0x0112] = 6
    result = colorquant.quantize(animated(frames, exif=exif))
    assert np.array_equal(result.frames[1].to_array(), np.rot90(frames[1], -1))
