"""Damaged files are errors, odd ones are read, and neither ends the process."""

import contextlib
import io
import random
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from samples import as_read, encoded, gap, noise, photo
from test_copying import HIDING_PLACES, copy

import colorquant
from colorquant import ColorquantError
from colorquant.codecs.jpeg.mozjpeg import optimized

BASELINE, PROGRESSIVE = (encoded(photo(96, 64), "JPEG", quality=90, progressive=steps) for steps in (False, True))
RESTARTS = encoded(photo(96, 64), "JPEG", quality=90, restart_marker_rows=1)
END = b"\xff\xd9"


def inserted(data, marker, stray):
    at = data.rindex(marker)
    return data[:at] + stray + data[at:]


DAMAGED = {
    "cut": BASELINE[:-300],
    "cut and ended": BASELINE[:-300] + END,
    "progressive, cut and ended": PROGRESSIVE[:-100] + END,
    "cut between scans": PROGRESSIVE[: PROGRESSIVE.rindex(b"\xff\xc4")],
    "zeros for its tail": BASELINE[:-900] + bytes(900),
    "zeros before its end": BASELINE[:-900] + bytes(900) + END,
    "stray bytes, and cut later": inserted(RESTARTS, b"\xff\xd0", bytes(12))[:-300] + END,
    "a lost interval": RESTARTS.replace(b"\xff\xd1", b"\xff\xd2"),
    "a misread interval": inserted(RESTARTS, b"\xff\xd1", b"\x55" * 200),
}
ODD = {
    "no end marker": (BASELINE, BASELINE[:-2]),
    "stray bytes in the header": (BASELINE, inserted(BASELINE, b"\xff\xda", b"stray")),
    "stray bytes before the end": (BASELINE, inserted(BASELINE, END, bytes(12))),
    "stray bytes before a restart": (RESTARTS, inserted(RESTARTS, b"\xff\xd1", bytes(12))),
    "padding and no end marker": (BASELINE, BASELINE[:-2] + bytes(500)),
    "a boundary and no end marker": (BASELINE, BASELINE[:-2] + b"\r\n--boundary\r\n"),
    "an unknown transform": (BASELINE, BASELINE[:2] + b"\xff\xee\0\x0eAdobe\0\x64\0\0\0\0\5" + BASELINE[20:]),
    "a phone's scan header": (BASELINE, BASELINE.replace(b"\x11\0\x3f\0", b"\x11\0\0\0")),
    "an unknown JFIF": (BASELINE, BASELINE.replace(b"JFIF\0\1", b"JFIF\0\3")),
}


@pytest.mark.parametrize("damage", DAMAGED)
@pytest.mark.parametrize("flags", [[], ["--quality", "100"]])
def test_a_damaged_jpeg_is_an_error_and_is_left_alone(command, here, damage, flags):
    Path("a.jpg").write_bytes(DAMAGED[damage])
    status, _, errors = command("a.jpg", "--in-place", *flags)
    assert status == 1 and "truncated" in errors and Path("a.jpg").read_bytes() == DAMAGED[damage]


@pytest.mark.parametrize("oddity", ODD)
def test_an_odd_jpeg_reads_as_a_clean_one(oddity):
    clean, odd = ODD[oddity]
    assert odd != clean and np.array_equal(as_read(odd), as_read(clean))
    assert not colorquant.compress(odd, 60).warnings


def test_much_unused_coded_data_is_read_and_spares_the_file(command, here):
    Path("a.jpg").write_bytes(data := inserted(BASELINE, END, b"\x55" * 200))
    assert np.array_equal(as_read(data), as_read(BASELINE))
    assert "sign of damage" in command("a.jpg", "--in-place")[1] and Path("a.jpg").read_bytes() == data


def test_without_simplejpeg_a_jpeg_is_read_and_a_cut_one_is_not(monkeypatch):
    pixels = as_read(BASELINE)
    monkeypatch.setitem(sys.modules, "simplejpeg", None)
    assert gap(as_read(BASELINE), pixels).max() <= 1
    with pytest.raises(ColorquantError, match="truncated"):
        as_read(DAMAGED["cut and ended"])


def test_a_jpeg_that_mozjpeg_exits_on_is_kept():
    """Its table changes between scans, which decoders allow and mozjpeg cannot write."""
    pytest.importorskip("mozjpeg_lossless_optimization")
    data = inserted(PROGRESSIVE, b"\xff\xda", b"\xff\xdb\0\x43\0" + b"\7" * 64)
    assert optimized(data) == data and len(optimized(BASELINE)) < len(BASELINE)
    assert np.array_equal(Image.open(io.BytesIO(colorquant.compress(data, 100).data)), Image.open(io.BytesIO(data)))


def flipped(data, span, chance):
    at = chance.randrange(span)
    return data[:at] + bytes([data[at] ^ 1 << chance.randrange(8)]) + data[at + 1 :]


def test_a_flipped_bit_in_a_jpegs_headers_gives_a_result_or_our_error():
    chance, outcomes = random.Random(0), set()
    for source in [BASELINE, PROGRESSIVE, RESTARTS] * 60:
        try:
            result = colorquant.compress(flipped(source, source.index(b"\xff\xda") + 14, chance), 100, max_pixels=10**6)
            outcomes.add(result.kept)
        except ColorquantError:
            outcomes.add(None)
    assert outcomes >= {False, None}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("place", HIDING_PLACES)
def test_a_flipped_bit_anywhere_in_the_tags_gives_a_copy_or_our_error(place):
    chance, copies = random.Random(place), 0
    for _ in range(25):
        with contextlib.suppress(ColorquantError):
            copies += bool(copy(flipped(HIDING_PLACES[place], min(len(HIDING_PLACES[place]), 2000), chance), "", 10**6))
    assert copies or place in ("PNG", "after PNG", "PNG chunks", "damaged PNG chunk", "icon", "after ICO")


@pytest.mark.parametrize(
    "data",
    [
        BASELINE.replace(b"\3\1\x22\0\2\x11\1", b"\3\1\x33\0\2\x22\1"),
        encoded(noise(), "TIFF").replace(b"\3\1\3\0\1\0\0\0\1\0", b"\3\1\3\0\1\0\0\0\x52\xc3"),
        encoded(noise(), "AVIF").replace(b"nclx\0\1\0\x0d", b"nclx\0\1\0\x09"),
    ],
    ids=["fractional sampling", "a TIFF's unknown coding", "an AVIF's logarithmic curve"],
)
def test_a_valid_file_that_cannot_be_decoded_is_copied_and_never_called_corrupt(data):
    with pytest.raises(ColorquantError, match="not supported"):
        as_read(data)
    assert copy(data) == data
