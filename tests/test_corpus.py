"""Files as other programs save them, against other decoders."""

import csv
import io
import subprocess

import numpy as np
import png
import pytest
from PIL import Image, ImageCms
from samples import as_read, gap, levels_of, needs, source_of, visible

import colorquant
from colorquant.arrays import unpacked


def test_pngsuite_reads_as_in_pypng(corpus):
    paths = sorted((corpus / "pngsuite").glob("*.png"))
    assert len(paths) > 150
    for path in paths:
        chunks = dict(png.Reader(bytes=path.read_bytes()).chunks())
        plain = io.BytesIO()
        kept = [
            chunk
            for chunk in png.Reader(bytes=path.read_bytes()).chunks()
            if chunk[0] not in (b"gAMA", b"cHRM", b"sBIT")
        ]
        png.write_chunks(plain, kept)
        width, height, rows, info = png.Reader(bytes=plain.getvalue()).asRGBA()
        expected = np.array(list(rows)).reshape(height, width, 4) / (2 ** info["bitdepth"] - 1)
        assert np.array_equal(as_read(plain.getvalue()), visible(np.rint(255 * expected))), path.name

        gamma = int.from_bytes(chunks.get(b"gAMA", b"")) / 1e5
        if gamma and abs(gamma - 0.45455) > 0.01:
            expected[..., :3] = levels_of(expected[..., :3] ** (1 / gamma)) / 255
        assert np.percentile(gap(as_read(path), visible(np.rint(255 * expected))), 99) <= (
            2 if b"cHRM" not in chunks else 6
        ), path.name


@needs("convert")
@pytest.mark.parametrize("folder", ["orientation", "formats"])
def test_files_look_as_in_imagemagick(corpus, tmp_path, folder):
    srgb = tmp_path / "srgb.icc"
    srgb.write_bytes(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    for path in sorted(set((corpus / folder).iterdir()) - {corpus / folder / "SOURCE.txt"}):
        ours = as_read(path)
        first = f"{path}[0]"
        steps = ["-auto-orient", "-profile", srgb] if "noprofile" not in path.name else ["-colorspace", "sRGB"]
        output = subprocess.run(
            ["convert", first, *steps, "-depth", "8", "PNG32:-"], capture_output=True, check=True
        ).stdout
        theirs = np.array(Image.open(io.BytesIO(output)).convert("RGBA"))
        assert ours.shape == theirs.shape, path.name
        if path.suffix == ".heic" or path.name in ("alpha.avif", "rle32.tga"):  # ImageMagick 6 misreads their alpha
            theirs[..., 3] = np.array(Image.open(path))[..., 3] if path.name == "alpha.avif" else 255
        assert gap(ours, visible(theirs)).mean() < (2.5 if path.suffix == ".avif" else 1.5), path.name


@needs("ffmpeg")
@pytest.mark.parametrize("name", ["ball_apng.png", "sdweb_apng.png", "iss634.gif", "rotating_squares.gif"])
def test_animations_read_as_in_ffmpeg(corpus, name):
    path = corpus / "animation" / name
    ours = np.array([unpacked(frame) for frame in source_of(path).frames()])
    words = ["ffmpeg", "-i", path, "-fps_mode", "passthrough", "-f", "rawvideo", "-pix_fmt", "rgba", "-"]
    theirs = np.frombuffer(subprocess.run(words, capture_output=True, check=True).stdout, np.uint8)
    assert gap(ours, visible(theirs.reshape(ours.shape))).max() <= 1


def test_scores_match_the_reference_program(corpus):
    for row in csv.DictReader((corpus / "ssimulacra2-scores.csv").read_text().splitlines()):
        original, step = np.array(Image.open(corpus / row["image"]).convert("RGBA")), int(row["step"])
        distorted = original.copy()
        distorted[..., :3] = original[..., :3] // step * step + step // 2
        expected = float(row["score"])
        assert colorquant.score(original, distorted) == pytest.approx(expected, abs=0.5 if expected > 70 else 1.5)


@pytest.mark.parametrize(
    ("name", "count", "published"),
    [("kodim05", 32, 187.88), ("kodim05", 256, 37.05), ("kodim23", 32, 234.98), ("kodim23", 256, 42.31)],
)
def test_rgb_error_is_under_celebis_incremental_batch_kmeans(corpus, name, count, published):
    pixels = np.array(Image.open(corpus / "kodak" / f"{name}.png"))
    assert (gap(pixels, colorquant.quantize(pixels, count, space="rgb").to_array()) ** 2).sum(axis=2).mean() < published


@pytest.mark.parametrize(
    ("name", "count", "first"),
    [
        ("16pal_v20.act", 16, "#000000"),
        ("arne-v20-16.act", 16, "#00000000"),
        ("iconworkshop.act", 48, "#00000000"),
        ("ADG3-CMYK.ase", 61, "#bd0828"),
        ("Big-Red-Barn.ase", 5, "#5b2c2a"),
        ("wisteric-17.ase", 17, "#c9dab8"),
        ("Caramel.gpl", 256, "#303030"),
        ("Default.gpl", 23, "#ff0000"),
        ("slso8.gpl", 8, "#0d2b45"),
        ("DB16.pal", 16, "#d04648"),
        ("equinox-8.pal", 8, "#0c0727"),
        ("jasc256.pal", 256, "#000000"),
        ("Paint_NET.txt", 27, "#000000"),
        ("eb-gb-strawberry-flavour.txt", 4, "#f6edc1"),
        ("lospec500.txt", 42, "#10121c"),
        ("pear36.hex", 36, "#5e315b"),
        ("pear36-transparency.hex", 36, "#5e315bbb"),
    ],
)
def test_palette_files_are_read(corpus, name, count, first):
    palette = colorquant.Palette.load(corpus / "palettes" / name)
    assert (len(palette), palette.hex[0]) == (count, first)
