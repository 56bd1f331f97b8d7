import io
import json
import struct
from itertools import combinations
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from samples import CHINA, FLOWER, by_pillow, distinct, encoded, gap, logo, noise, photo, put, soft_disc

import colorquant
from colorquant import ColorquantError, Palette
from colorquant.palette import as_palette, files

RED, GREEN, BLUE = (255, 0, 0), (0, 128, 0), (0, 0, 255)
TRICKY = ['say "hi"', "</style><b>*/", "=1+1"]


def loaded(tmp_path, name, data):
    (tmp_path / name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return Palette.load(tmp_path / name)


@pytest.mark.parametrize("padding", [0, 150])
def test_shares_count_only_visible_pixels(padding):
    row = [(*BLUE, 255)] * 10 + [(*RED, 255)] * 60 + [(9, 9, 9, 0)] * padding + [(*GREEN, 255)] * 30
    palette = colorquant.extract_palette(np.array([row], np.uint8), 5)
    assert palette.hex == ["#ff0000", "#008000", "#0000ff"] and palette.shares.tolist() == pytest.approx(
        [0.6, 0.3, 0.1]
    )


def test_a_flat_majority_comes_first():
    pixels = noise(100, 100) // 4
    pixels[:70] = (255, 220, 0)
    palette = colorquant.extract_palette(pixels, 5)
    assert (len(palette), palette.hex[0], palette.shares[0]) == (5, "#ffdc00", pytest.approx(0.7))


def test_a_logo_gives_its_brand_colors():
    colors = ["#e10600", "#0057b8", "#ffd100", "#111111"]
    assert set(colorquant.extract_palette(logo(colors), 5).hex) == {*colors, "#ffffff"}


@pytest.mark.parametrize("path", [FLOWER, CHINA])
def test_shares_match_a_full_count(path):
    palette = colorquant.extract_palette(path, 8, space="rgb")
    nearest = (gap(by_pillow(path)[:, :, None, :3], palette.colors) ** 2).sum(axis=3).argmin(axis=2)
    assert gap(np.bincount(nearest.ravel()) / nearest.size, palette.shares).max() < 0.01
    assert palette.shares.sum() == pytest.approx(1) and (np.diff(palette.shares) <= 0).all()


def test_a_clear_image_has_an_empty_palette():
    assert colorquant.extract_palette(np.zeros((4, 4, 4), np.uint8)).hex == []


def test_close_entries_are_told_apart():
    result = colorquant.quantize(np.array([[255, 253, 252, 250]], np.uint8)[..., None], palette="#fcfcfc #fff #fdfdfd")
    assert result.indices.tolist() == [[1, 2, 0, 0]]


@pytest.mark.parametrize("format", ["png", "gif"])
@pytest.mark.parametrize("dither", [False, True])
def test_a_given_palette_is_kept_whole_and_in_order(format, dither):
    colors = noise(1, 16)[0]
    colors[9] = colors[2]
    image = Image.open(
        io.BytesIO(colorquant.quantize(colors[None, [14, 2, 5]], palette=colors, dither=dither).encode(format))
    )
    assert image.getpalette() == colors.ravel().tolist() and np.array(image).tolist() == [[14, 2, 5]]


def test_a_clear_entry_is_added_or_refused_by_name():
    result = colorquant.quantize(soft_disc(), palette="navy,gold")
    assert result.palette.hex == ["#000080", "#ffd700", "#00000000"]
    assert np.array_equal(result.indices, np.where(soft_disc()[..., 3] >= 128, 1, 2))
    with pytest.raises(ColorquantError, match="no room for a transparent entry"):
        colorquant.quantize(soft_disc(), palette=noise(1, 256)[0])


def test_the_best_n_of_a_catalog_is_as_good_as_trying_all():
    pixels, catalog = photo(40, 30), noise(1, 14, seed=3)[0]
    table = (gap(pixels.reshape(-1, 1, 3), catalog) ** 2).sum(axis=2)
    best = min(table[:, chosen].min(axis=1).sum() for chosen in combinations(range(14), 4))
    result = colorquant.quantize(pixels, 4, palette=catalog, space="rgb")
    assert (gap(result.to_array(), pixels) ** 2).sum() <= 1.001 * best
    assert result.palette.hex == [code for code in Palette(catalog).hex if code in result.palette.hex]


def test_a_large_catalog_lists_names_and_shares(command):
    Palette(noise(64, 64).reshape(-1, 3), [f"bead {n}" for n in range(4096)]).save("beads.gpl")
    catalog = Palette.load("beads.gpl")
    colors = json.loads(command("palette", FLOWER, "--palette", "beads.gpl", "-c", 12, "--json")[1])["colors"]
    assert len(colors) == 12 and sum(color["share"] for color in colors) == pytest.approx(1)
    assert all(catalog.hex[int(color["name"][5:])] == color["hex"] for color in colors)
    assert command(FLOWER, "--palette", "beads.gpl", "-o", "x.png")[0] == 2


@pytest.mark.parametrize(
    "options", [{}, {"method": "full"}, {"method": "fuzzy"}, {"distance": "manhattan"}, {"distance": "cosine"}]
)
def test_locked_colors_stay_and_the_rest_are_chosen(options):
    palette = colorquant.quantize(photo(), 8, lock="#ff00ff, white", **options).palette
    assert palette.hex[:2] == ["#ff00ff", "#ffffff"] and len(set(palette.hex)) == 8


@pytest.mark.parametrize("flags", [[], ["--dither"]])
def test_a_shared_palette_serves_every_file(command, here, flags):
    put("in/a.png", photo())
    put("in/b.png", photo(90, 200, CHINA))
    (here / "in/bad.png").write_bytes(b"junk")
    assert command("in", "-c", 16, "--shared-palette", "-o", "out", *flags)[0] == 1
    first, second = (Image.open(f"out/{name}.png") for name in "ab")
    assert first.getpalette() == second.getpalette()
    assert len(distinct(by_pillow("out/a.png")) | distinct(by_pillow("out/b.png"))) == 16


def test_a_shared_palette_of_many_images_keeps_flat_colors_exact():
    def pictures():
        for seed in range(60):
            pixels = noise(100, 100, seed=seed)
            pixels[:40] = (13, 77, 201)
            yield pixels

    palette = colorquant.extract_palette(pictures(), 16, shared_palette=True)
    assert palette.hex[0] == "#0d4dc9" and 0.4 < palette.shares[0] < 0.5


@given(
    st.lists(st.tuples(*[st.sampled_from([0, 7, 200, 255])] * 4), min_size=1, max_size=300),
    st.sampled_from(sorted(files.READERS.keys() & files.WRITERS)),
)
def test_each_format_reads_back_what_it_wrote(colors, extension):
    if extension in (".act", ".ase") or (extension == ".png" and len(colors) > 256):
        colors = [(*color[:3], 255) for color in colors[: 256 if extension == ".act" else None]]
    assert [swatch.color for swatch in files.decode(Palette(colors).encode(extension), extension).entries] == colors


@pytest.mark.parametrize("extension", [".gpl", ".ase", ".json"])
def test_names_read_back(tmp_path, extension):
    names = [*TRICKY, "", "500 Grün 花"]
    Palette("red red blue tan teal", names).save(tmp_path / f"p{extension}")
    assert Palette.load(tmp_path / f"p{extension}").names == names


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.hex", "ff0000\n0080ab\n"),
        ("a.HEX", "\ufeff# my colors\r\n\r\n#FF0000\t\r\n; two\r\n#good idea\r\n  0080AB  sea\r\n\r\n"),
        ("a.txt", ";paint.net\nFFff0000\n#0080AB"),
        ("a.gpl", "\ufeffGIMP Palette\r\nName: x\r\nColumns: 2\r\n# 1 2 3\r\n\r\n255\t0\t0\r\n  0 128 171 Sea 2\r\n"),
        ("a.pal", "JASC-PAL\r0100\r2\r255 0 0\r\r0\t128  171\r"),
        ("a.json", '\ufeff["RED", [0, 128, 171]]'),
        ("a.json", '{"colors": [{"hex": "ff0000"}, {"rgb": [0, 128, 171], "name": "sea"}]}'),
        ("a.json", '{"fire": "#f00", "sea": "rgb(0 128 171)"}'),
    ],
)
def test_files_as_people_save_them_read_like_clean_ones(tmp_path, name, text):
    assert loaded(tmp_path, name, text).hex == ["#ff0000", "#0080ab"]


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.hex", "ff0000\n#ff00zz\n", "line 2"),
        ("a.hex", "ff0000\nff00\n", "line 2"),
        ("a.hex", "#ff0000 red #00ff00\n", "line 1"),
        ("a.hex", "; nothing\n", "no colors"),
        ("a.hex", "ff0000\n" * 4097, "4,096"),
        ("a.hex", "ff0000".encode("utf-16"), "UTF-8"),
        ("a.gpl", "GIMP Palette\n1 2 3\n1 2 300\n", "line 3"),
        ("a.gpl", "1 2 3\n", "GIMP Palette"),
        ("a.pal", "JASC-PAL\n0100\n3\n1 2 3\n", "announces 3"),
        ("a.pal", b"RIFF\0\0\0\0PAL ", "RIFF"),
        ("a.act", bytes(10), "768"),
        ("a.ase", Palette("red blue").encode(".ase")[:-9], "truncated"),
        ("a.json", '[\n"red",\n]', "line"),
        ("a.json", '["red", [0.5, 0, 0]]', "color 2"),
        ("a.png", encoded(noise(99, 99)), "4,096"),
        ("a.css", ":root {}", "must end in"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_bad_file_is_refused_with_its_line_or_cause(tmp_path, name, data, cause):
    with pytest.raises(ColorquantError, match=f"{name}: .*{cause}"):
        loaded(tmp_path, name, data)


def test_a_swatch_picture_is_read_in_order(tmp_path):
    cells = np.array([[BLUE, RED, RED, GREEN]], np.uint8)
    assert np.array_equal(loaded(tmp_path, "a.png", encoded(cells.repeat(8, 0).repeat(8, 1))).colors, cells[0])


def test_lab_and_gray_swatches_are_converted(tmp_path):
    bodies = [
        b"\0\1\0\0LAB " + struct.pack(">3fH", 0.5429, 80.8, 69.89, 2),
        b"\0\1\0\0Gray" + struct.pack(">fH", 0.2, 2),
    ]
    data = b"ASEF\0\1\0\0\0\0\0\2" + b"".join(struct.pack(">HI", 1, len(body)) + body for body in bodies)
    assert loaded(tmp_path, "a.ase", data).hex == ["#ff0000", "#333333"]


def test_css_colors_are_understood():
    text = "Red, #0f08 00f;rgb(1, 2, 3) rgba(0,0,0,.5) rgb(100% 0% 0% / 100%) hsl(120deg 100% 25%) transparent"
    assert as_palette(text).hex == [
        "#ff0000",
        "#00ff0088",
        "#0000ff",
        "#010203",
        "#00000080",
        "#ff0000",
        "#008000",
        "#00000000",
    ]
    with pytest.raises(ColorquantError, match="'rde' is not a color"):
        as_palette("white,rde")


def test_names_stay_text():
    palette = Palette("red green blue", TRICKY)
    css = palette.encode(".css").decode()
    assert css.count("*/") == 3 and not set('<"=') & set(css)
    assert [color["name"] for color in json.loads(palette.encode(".json"))["colors"]] == TRICKY
    titles = ElementTree.fromstring(palette._repr_svg_()).iterfind(".//{*}title")
    assert [title.text[8:] for title in titles] == TRICKY


def test_the_command_prints_plain_lines_and_saves(command, here):
    put("a.png", np.array([[RED, RED, RED, (0, 0, 250)]], np.uint8))
    assert command("palette", "a.png", "-o", "p.hex") == (0, "#ff0000\t0.7500\tred\n#0000fa\t0.2500\tblue\n", "")
    assert command("palette", "a.png", "-o", "p.hex", "-q") == (0, "", "")
    assert command("palette", "a.png", "-o", "p.hex", "-c", 1)[0] == 1
    assert (here / "p.hex").read_text() == "ff0000\n0000fa\n"
    assert command("palette", "a.png", "-o", "a.png", "-f")[0] == 2


def test_the_command_goes_on_past_a_bad_image(command):
    status, out, errors = command("palette", "gone.png", FLOWER, CHINA, "--json")
    assert status == 1 and "gone.png" in errors
    assert [json.loads(line)["input"] for line in out.splitlines()] == [str(FLOWER), str(CHINA)]
    assert len(command("palette", FLOWER, CHINA, "--shared-palette", "-c", 5)[1].splitlines()) == 5


def test_opaque_pixels_get_an_opaque_entry_from_a_catalog_or_a_refusal():
    assert colorquant.quantize(np.full((4, 4, 3), 10, np.uint8), 1, palette="#0008,white,blue").palette.hex == [
        "#0000ff"
    ]
    with pytest.raises(ColorquantError, match="opaque pixels"):
        colorquant.quantize(soft_disc(), 2, lock="#ff000080")


def test_one_image_may_be_given_as_shared():
    assert colorquant.extract_palette(photo(), 4, shared_palette=True) == colorquant.extract_palette(photo(), 4)


@pytest.mark.parametrize(
    "call",
    [
        lambda: colorquant.quantize(photo(), palette=Palette([])),
        lambda: colorquant.quantize(photo(), 2, palette="transparent"),
        lambda: Palette(["red"], shares=["x"]),
        lambda: Palette.load(None),
        lambda: Palette("red").save(io.BytesIO()),
    ],
)
def test_misuse_raises_our_error(call):
    with pytest.raises(ColorquantError):
        call()
