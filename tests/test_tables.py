"""Palettes typed as lists or saved as tables: read rightly, or refused with the line and the cause."""

import csv
import io
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from colorquant import ColorquantError, Palette, quantize
from colorquant.palette import files

SEA = ["#ff0000", "#0080ab"]


def read(text, extension=".csv"):
    entries = files.decode(text if isinstance(text, bytes) else text.encode(), extension).entries
    return Palette([entry.color for entry in entries], [entry.name for entry in entries])


@pytest.mark.parametrize("extension", [".csv", ".txt", ".hex"])
@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("255,0,0\n0,128,171", ["", ""]),
        ("255 0 0\n0 128 171", ["", ""]),
        ("(255, 0, 0)\n(0, 128, 171)", ["", ""]),
        ("rgb(255, 0, 0)\nrgb(0, 128, 171)", ["", ""]),
        ("#f00, #0080ab", ["", ""]),
        ("#ff0000ff\n#0080abff", ["", ""]),
        ("#f00 red\n#0080ab deep sea", ["red", "deep sea"]),
        ("ff0000 red, warm\n0080ab sea, cold", ["red warm", "sea cold"]),
        ("ff0000 ; was 00ff00\n0080ab // sea", ["was 00ff00", "sea"]),
        ("310\tRed\tFF0000\n666\tDeep Sea\t0080AB", ["310 Red", "666 Deep Sea"]),
        ("310 Red FF0000\n666 Deep Sea 0080AB", ["310 Red", "666 Deep Sea"]),
        ("#310,Red,FF0000\n#666,Sea,0080AB", ["#310 Red", "#666 Sea"]),
        ("Code,Name,Hex\n#310,Red,#ff0000\n#ECRU,Sea,#0080ab", ["#310 Red", "#ECRU Sea"]),
        ("hex,name\n#ff0000,#123456\n#0080ab,sea", ["#123456", "sea"]),
        ('hex,name\n#ff0000,"a, b"\n#0080ab,"x\ny"', ["a, b", "x y"]),
        ("#P17,ff0000\n#REF!,0080ab", ["#P17", "#REF!"]),
        (";Red;ff0000\n;Sea;0080ab", ["Red", "Sea"]),
        ("A01,255,0,0\nB12,0,128,171", ["A01", "B12"]),
        ("100234,#ff0000\n100235,#0080ab", ["100234", "100235"]),
        ("Red,255,0,0,FF0000\nSea,0,128,171,0080AB", ["Red", "Sea"]),
        ("Name R G B\nRed 255 0 0\nDeep Sea 0 128 171", ["Red", "Deep Sea"]),
        ('My beads\n\nname;hex\n"Red; warm";#FF0000\n;;\nSea;#0080ab;', ["Red; warm", "Sea"]),
        ("no;name;hex\n1;Red;ff0000\n;Sea;0080ab", ["1 Red", "Sea"]),
        ("no;hex\n1;ff0000\n;0080ab", ["1", ""]),
        ("Farbe;Wert\nRot;#ff0000\nSee;#0080ab", ["Rot", "See"]),
        ("#,B,G,R\n7,0,0,255\n8,171,128,0", ["7", "8"]),
        ("color,red,green,blue\nRed,255.0,0.0,0.0\nSea,0.0,128.0,171.0", ["Red", "Sea"]),
        ('name,RGB\nRed,"255,0,0"\nSea,"0, 128, 171"', ["Red", "Sea"]),
        ("sku,hex\n100234,ff0000\n1002ab,0080ab", ["100234", "1002ab"]),
        ("hex,R,G,B\nff0000,255,0,0\n8.00E+01,0,128,171", ["", ""]),
        ("| name | hex |\n|---|---|\n| Red | #ff0000 |\n| Sea | #0080ab |", ["Red", "Sea"]),
        ('name,hex\n"Red\nwarm",#ff0000\nSea,#0080ab', ["Red warm", "Sea"]),
    ],
)
def test_a_table_gives_its_colors_and_names(extension, text, names):
    palette = read(text, extension)
    assert (palette.hex, palette.names) == (SEA, names)


@pytest.mark.parametrize("text", ["hex,alpha\n#ff0000,0\n#0000ff,255", "R,G,B,Opacity\n255,0,0,50\n0,0,255,100"])
def test_alphas_on_an_unclear_scale_are_refused(text):
    with pytest.raises(ColorquantError, match="rrggbbaa"):
        read(text)


def test_short_colors_are_no_comments():
    assert read("#fff white\n# a note\n#ccc gray\n#Colors: 2\n", ".hex").hex == ["#ffffff", "#cccccc"]
    assert read("f00\n000\nabc\n", ".hex").hex == ["#ff0000", "#000000", "#aabbcc"]
    assert read("f00 red\n00f blue\n", ".hex").hex == ["#ff0000", "#0000ff"]


def test_only_paint_net_puts_alpha_first():
    assert read("80ff0000\n#ff000080\n", ".txt").hex == ["#ff000080"] * 2
    assert read("ff000080\n", ".hex").hex == read("r,g,b,a\n255,0,0,128").hex == ["#ff000080"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("255\n128\n", "line .: expected a color"),
        ("7,255,0,0\n8,0,128,171", "line 1: this could be .* add a header"),
        ("310,255,0,0\n8,0,128,171", "line 2: this could be"),
        ("255,0,0,255\n0,128,171,255", "line 1: this could be"),
        ("100234,Red,ff0000\n100235,Sea,0080ab", "line 1: this could be #100234 or #ff0000"),
        ("100234,Red,ff0000\n100235,Sea,0080zz", "line 1: this could be"),
        ("H,S,L\n120,50,50\n200,40,40", "line 1: the header"),
        ("# H S L\n120 50 50\n200 40 40", "line 1: the header"),
        ("color,H,S,L\nRed,120,50,50", "line 1: the header"),
        ("name,R,G,B\nRed,2,255,0,0", "line 2: the row has more cells"),
        ("name,sku\nRed,100234", "line 1: the header"),
        ("A01,White\nB12,Green", "expected a color"),
        ("name,hex\nBlack,0\nRed,ff0000", "line 2"),
        ("name,hex\nRed,ff0000\nGreen,56517", "line 3"),
        ("name,hex\nRed,\nSea,0080ab", "line 2"),
        ("hex,R,G,B\nff0000,255,0,0\n0080ab,0,128,0", "line 3: this could be"),
        ("1,0,0\n0,1,1", "0 to 1"),
        ("0.5,0.2,0.1\n1.0,0.0,0.0", "line 1"),
        ("r,g,b,a\n255,0,0,1", "alpha"),
        ("300,0,0\n0,128,171", "line 1"),
        ("ff00zz\n0080ab", "line 1"),
        ("red\n#0080ab", "line 1"),
        ("Sky,skyblue\nSea,#0080ab", "line 1"),
        ("Black,\nSea,#0080ab", "line 1"),
        ("#fed cream\n#0080ab sea", "line 1: this may be a color or a comment"),
        ("#ff0000\n#bad idea", "line 2: this may be a color or a comment"),
        ("#ffffzz white\n#0080ab sea", "line 1"),
        ("#ff0000\n#N/A\n#0080ab", "line 2"),
        ("100234,#ff0000\n100235,#0080zz", "line 2"),
        ("name,bgr\nRed,0000ff", "line 1: the header"),
        ("Name R G B\nGray 50 128 128 128", "line 2: this could be"),
        ("#f00 red\n#bad green", "line 2: this may be a color or a comment"),
        ("light,dark\n#ff0000,#800000", "line 2"),
        ("1,2,3\n" * 5000, "4,096"),
    ],
    ids=lambda value: value[:24],
)
def test_what_is_unclear_is_refused(text, cause):
    with pytest.raises(ColorquantError, match=cause):
        read(text)


@given(
    st.lists(st.tuples(st.text('abf019 ,;"é', max_size=8), *[st.integers(2, 255)] * 3), min_size=1, max_size=9),
    st.sampled_from(",;\t"),
    st.permutations(["name", "R", "G", "B"]),
    st.sampled_from([csv.QUOTE_ALL, csv.QUOTE_MINIMAL]),
)
def test_any_sheet_with_a_header_reads_back(rows, separator, columns, quoting):
    text = io.StringIO()
    writer = csv.DictWriter(text, columns, delimiter=separator, quoting=quoting)
    writer.writeheader()
    writer.writerows(dict(zip(["name", "R", "G", "B"], row, strict=True)) for row in rows)
    assert read(text.getvalue()).colors.tolist() == [list(row[1:]) for row in rows]


@given(
    st.sampled_from(["Sky", "Deep sky", "7", "#P1"]),
    st.sampled_from(["", "n/a", "bluish", "skyblue", "#12345", "ff00zz", "?", "#REF!", "0"]),
    st.integers(0, 2),
    st.sampled_from(",;\t"),
    st.booleans(),
)
def test_a_row_without_a_color_is_refused_or_named_in_a_warning(name, cell, place, separator, has_header):
    rows = [["Red", "#ff0000"], ["Sea", "#0080ab"]]
    rows.insert(place, [name, cell])
    text = "\n".join(map(separator.join, [["name", "hex"]] * has_header + rows))
    try:
        (remark,) = files.decode(text.encode(), ".csv").warnings
    except ColorquantError as error:
        remark = str(error)
    assert remark.startswith(f"line {place + 1 + has_header}:")


@pytest.mark.parametrize("title", ["My beads", "My beads,", "Farbe,Wert"])
def test_a_title_without_a_known_header_is_reported_with_the_result(here, title):
    (here / "p.csv").write_text(f"sep=,\n{title}\nRed,#ff0000\nSea,#0080ab")
    result = quantize([(255, 0, 0)], palette="p.csv")
    assert result.palette.hex == SEA and result.warnings == (
        f"p.csv: line 2: no color, so taken for a title: {title!r}",
    )


def test_a_name_does_not_become_a_formula():
    data = Palette("red blue", ["=1+1", 'a, "b"']).encode(".csv")
    assert [row[1] for row in csv.reader(io.StringIO(data.decode("utf-8-sig")))] == ["name", "'=1+1", 'a, "b"']
    assert read(data).names == ["=1+1", 'a, "b"']


@pytest.mark.parametrize("text", ["255,0,0;0,128,171", "255, 0, 0 #0080ab", "red,0 128 171", "(255,0,0),(0,128,171)"])
def test_typed_levels_are_decimal(text):
    assert Palette(text).hex == SEA


@pytest.mark.parametrize("text", ["255", "255,128", "300,0,0", "255,0,0,255", "1,0,0", "000,111,222", "255,0,0.5"])
def test_unclear_typed_levels_are_refused(text):
    with pytest.raises(ColorquantError, match="color"):
        Palette(text)


def test_typed_grays_stay_hex():
    assert Palette("000,333,666 fff").hex == ["#000000", "#333333", "#666666", "#ffffff"]


@pytest.mark.parametrize("colors", [[[1, 0, 0], [1, 1, 1]], [[255, 0, 0, 1], [0, 0, 255]], [{"rgb": [0, 1, 0]}]])
def test_json_on_an_unclear_scale_is_refused(colors):
    with pytest.raises(ColorquantError, match="0 to 1 or 0 to 255"):
        read(json.dumps(colors), ".json")


def test_a_raw_pal_is_triples_but_text_never_is():
    colors = np.random.default_rng(0).integers(0, 256, (64, 3), np.uint8)
    assert np.array_equal(read(colors.tobytes(), ".pal").colors, colors)
    for data in ("JASC-PAL\n0100\n1\n1 2 30\n".encode("utf-16"), b"255 0 0\n0 0 255\n\n\n", (colors // 4).tobytes()):
        with pytest.raises(ColorquantError):
            read(data, ".pal")
