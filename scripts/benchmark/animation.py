"""Animations against gifsicle and ffmpeg: the given ones, and clips made from the first still image."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from harness import COLORQUANT, Setup, header, race, rgba, row, run
from PIL import Image, ImageDraw

import colorquant
from colorquant.codecs.source import DecodeSettings
from colorquant.options import MAX_PIXELS
from colorquant.sources.inputs import read

FRAMES, SIZE = 40, (480, 320)


def _pan(photo: Image.Image) -> Iterator[Image.Image]:
    for step in range(FRAMES):
        yield photo.crop((3 * step, step, 3 * step + SIZE[0], step + SIZE[1]))


def _sprite(photo: Image.Image) -> Iterator[Image.Image]:
    ball = Image.merge(
        "RGB", [Image.radial_gradient("L"), Image.linear_gradient("L"), Image.new("L", (256, 256), 200)]
    ).resize((64, 64))
    mask = Image.radial_gradient("L").point(lambda level: min(255, max(0, 12 * (170 - level)))).resize((64, 64))
    for step in range(FRAMES):
        frame = photo.crop((0, 0, *SIZE))
        frame.paste(ball, (10 * step, round(128 + 90 * np.sin(step / 4))), mask)
        yield frame


def _screen(photo: Image.Image) -> Iterator[Image.Image]:
    words = np.random.default_rng(0).choice(
        ["index", "palette", "for", "in", "return", "pixels", "=", "(", ")", "mean"], (60, 6)
    )
    for step in range(FRAMES):
        frame = Image.new("RGB", SIZE, "#f6f7f9")
        draw = ImageDraw.Draw(frame)
        for line in range(step + 6):
            top = 34 + 18 * (line - max(0, step - 12))
            draw.text((12, top), " ".join(words[line]), ["#1b1f24", "#0550ae", "#a40e26"][line % 3], font_size=14)
        frame.paste(Image.linear_gradient("L").point(lambda level: 70 + level // 4).resize((SIZE[0], 28)))
        frame.paste(photo.resize((150, 100)), (318, 40))
        draw.regular_polygon((100 + 8 * step, 280 - 5 * step, 8), 3, fill="black")
        yield frame


def animation(setup: Setup) -> None:
    clips = [image for image in setup.images if read(image, DecodeSettings(MAX_PIXELS)).timing]
    for still in [image for image in setup.images if image not in clips][:1]:
        photo = Image.fromarray(rgba(still)[..., :3]).resize((768, 512))
        for make in (_pan, _screen, _sprite):
            first, *rest = make(photo)
            clips.append(setup.scratch / f"{make.__name__[1:]}.png")
            first.save(clips[-1], save_all=True, append_images=rest, duration=50, loop=0)

    header("Clip to GIF", "Score, ours / ffmpeg", "Seconds", "Speed", "kB")
    gifs = [clip for clip in clips if clip.suffix == ".gif"]
    for clip in (clip for clip in clips if clip.suffix == ".png"):
        ours, theirs = setup.scratch / "ours.gif", setup.scratch / f"{clip.stem}.gif"
        graph = "split[a][b];[a]palettegen[p];[b][p]paletteuse"
        seconds = race(
            partial(run, [*COLORQUANT, clip, "-c", 256, "--dither", "-o", ours]),
            partial(run, ["ffmpeg", "-y", "-i", clip, "-filter_complex", graph, "-fps_mode", "passthrough", theirs]),
        )
        scores = " / ".join(f"{colorquant.score(clip, path):.1f}" for path in (ours, theirs))
        sizes = " / ".join(f"{path.stat().st_size / 1000:.0f}" for path in (ours, theirs))
        row(clip.stem, scores, f"{seconds[0]:.2f} / {seconds[1]:.2f}", f"{seconds[1] / seconds[0]:.2f}×", sizes)
        gifs.append(theirs)

    header("GIF compressed", "Score, ours / gifsicle", "kB", "Bytes", "Seconds")
    for gif in gifs:
        theirs = setup.scratch / "gifsicle.gif"
        peer = partial(run, ["gifsicle", "-O3", "--lossy=40", gif, "-o", theirs])
        peer()
        aim = colorquant.score(gif, theirs)
        compress = partial(colorquant.compress, gif, (0, aim))
        data, size, seconds = compress().data, theirs.stat().st_size, race(compress, peer, rounds=1, patience=1)
        scores = f"{colorquant.score(gif, data):.1f} / {aim:.1f}"
        row(
            gif.stem,
            scores,
            f"{len(data) / 1000:.1f} / {size / 1000:.1f}",
            len(data) / size,
            f"{seconds[0]:.2f} / {seconds[1]:.2f}",
        )
