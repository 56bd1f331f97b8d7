"""Tiny generated inputs, and ways to look at results that do not go through colorquant."""

import ctypes
import io
import shutil
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import png
import pytest
from PIL import Image, ImageDraw, ImageSequence

from colorquant.arrays import unpacked
from colorquant.codecs.source import DecodeSettings
from colorquant.sources.inputs import read

ROOT = Path(__file__).parent.parent
FLOWER, CHINA = ROOT / "images" / "flower.jpg", ROOT / "images" / "china.jpg"
COMMAND = [sys.executable, "-m", "colorquant"]


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"{program} is not installed")


def not_under_wine(reason):
    wine = sys.platform == "win32" and hasattr(ctypes.windll.ntdll, "wine_get_version")
    return pytest.mark.skipif(wine, reason=f"under Wine, {reason}")


def photo(width=160, height=120, path=FLOWER):
    return np.array(Image.open(path).resize((width, height), Image.Resampling.LANCZOS))


def noise(height=32, width=32, channels=3, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, channels), np.uint8)


def gradient(height=48, width=256):
    x, y = np.meshgrid(np.linspace(0, 255, width), np.linspace(0, 255, height))
    return np.dstack([x, y, 255 - x]).round().astype(np.uint8)


def soft_disc(side=64, color=(250, 200, 40)):
    distance = np.hypot(*(np.indices((side, side)) - side / 2))
    alpha = np.clip((0.42 * side - distance) * 255 / (0.12 * side), 0, 255)
    return np.dstack([np.broadcast_to(color, (side, side, 3)), alpha]).astype(np.uint8)


def logo(colors, side=200, ground="white"):
    """Antialiased discs of unequal sizes."""
    image = Image.new("RGB", (4 * side, 4 * side), ground)
    for number, color in enumerate(colors):
        center = (side * (0.7 + 1.3 * (number % 3)), side * (1 + 2 * (number // 3)))
        ImageDraw.Draw(image).circle(center, side * (0.6 - 0.07 * number), color)
    return np.array(image.reduce(4))


def encoded(pixels, format="PNG", **settings):
    file = io.BytesIO()
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(file, format, **settings)
    return file.getvalue()


def animated(frames, format="PNG", **settings):
    first, *rest = map(Image.fromarray, frames)
    return encoded(first, format, save_all=True, append_images=rest, **{"duration": 50, "lossless": True, **settings})


def put(path, pixels=None, **settings):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(photo(64, 48) if pixels is None else pixels).save(path, **settings)
    return path


def tree(folder):
    """The bytes of every file but the records."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".colorquant")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def png_chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def with_chunks(data, **chunks):
    return data[:33] + b"".join(png_chunk(kind.encode(), body) for kind, body in chunks.items()) + data[33:]


def png_chunks(data):
    return dict(png.Reader(bytes=data).chunks())


def visible(rgba):
    return rgba * (rgba[..., 3:] > 0)


def by_pillow(file):
    """RGBA, with hidden color zeroed."""
    return visible(np.array(Image.open(io.BytesIO(file) if isinstance(file, bytes) else file).convert("RGBA")))


def frames_by_pillow(data):
    return [visible(np.array(frame.convert("RGBA"))) for frame in ImageSequence.Iterator(Image.open(io.BytesIO(data)))]


def source_of(image):
    return read(image, DecodeSettings(10**8))


def as_read(image):
    return unpacked(next(source_of(image).frames()))


def distinct(pixels):
    return {tuple(color) for color in pixels.reshape(-1, pixels.shape[-1]).tolist()}


def light(levels):
    values = np.asarray(levels) / 255
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def levels_of(linear):
    linear = np.clip(linear, 0, 1)
    return 255 * np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)


def gap(first, second):
    return np.abs(np.asarray(first, float) - np.asarray(second, float))
