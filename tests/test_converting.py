"""A real folder, with its drawings and spinners, to another format."""

import json
import os
from pathlib import Path

import pytest
from folders import reports
from PIL import Image
from samples import animated, photo, put, soft_disc, tree

SVG = b'<svg xmlns="http://www.w3.org/2000/svg"/>'


@pytest.fixture
def site(command):
    put("site/a.png", photo())
    put("site/sub/b.jpg", photo(), quality=95)
    put("site/c.webp", photo(), quality=95)
    put("site/icon.png", soft_disc())
    Path("site/logo.svg").write_bytes(SVG)
    Path("site/spinner.gif").write_bytes(animated([photo(32, 32), photo(32, 32)[::-1]], "GIF"))
    return tree("site")


@pytest.mark.parametrize(("format", "kept"), [("avif", set()), ("jpeg", {"icon.png"})])
def test_what_the_format_cannot_hold_is_kept_in_a_folder_and_fails_if_named(command, site, format, kept):
    first = reports(command, "site", "-o", "dist", "--format", format)
    kept |= {"logo.svg", "spinner.gif"}
    assert {name for name in tree("dist") if name in site and name != "sub/b.jpg"} == kept
    assert all(tree("dist")[name] == site[name] and first[name]["status"] == "kept" for name in kept)
    again = reports(command, "site", "-o", "dist", "--format", format)
    assert {report["status"] for report in again.values()} == {"unchanged"}
    assert (again["a.png"]["width"], again["a.png"]["height"]) == (160, 120)
    assert command("site/spinner.gif", "-o", "dist", "--format", format)[0] == 1


@pytest.mark.parametrize("record", [True, False])
def test_two_formats_go_beside_their_sources(command, site, record):
    for format in ("webp", "avif", "webp"):
        status, report, _ = command("site", "-o", "site", "--format", format)
        assert status == 0 and "an output" not in report
        if not record:
            os.remove("site/.colorquant")
    made = {f"{stem}.{format}" for stem in ("a", "sub/b", "icon") for format in ("webp", "avif")}
    assert set(tree("site")) == {*site, *made, "c.avif", "spinner.webp"}
    assert all(tree("site")[name] == data for name, data in site.items())


def test_compressed_files_are_converted_beside_themselves(command, site):
    assert command("site", "-o", "dist")[0] == command("dist", "-o", "dist", "--format", "avif")[0] == 0
    assert {"a.avif", "c.avif", "sub/b.avif"} <= set(tree("dist"))


def test_outputs_that_are_left_behind_are_named(command, site):
    command("site", "-o", "dist", "--format", "webp")
    put("site/a.jpg")
    os.remove("site/icon.png")
    report = command("site", "-o", "dist", "--format", "webp")[1].replace(os.sep, "/")
    assert "dist/a.webp  an output left behind" in report and "dist/icon.webp  an output whose source is gone" in report


def test_a_dry_run_of_one_file_says_so(command, site):
    assert "dry run" in command("site/a.png", "--dry-run")[1]
    assert json.loads(command("site/a.png", "--dry-run", "--json")[1])["dry_run"] is True


def test_another_tools_file_of_the_same_name_stops_only_its_own_source(command, site):
    theirs = put("site/a.webp", photo()).read_bytes()
    status, _, errors = command("site", "-o", "site", "--format", "webp")
    assert status == 1 and errors.count("--force") == 1 and tree("site")["a.webp"] == theirs
    assert "icon.webp" in tree("site")


def test_conversions_are_no_inputs_for_another_folder_either(command, site):
    assert (
        command("site", "-o", "site", "--format", "webp")[0] == command("site", "-o", "d", "--format", "avif")[0] == 0
    )
    assert {name for name in tree("d") if name.startswith("a.")} == {"a.avif"}


def test_named_files_convert_beside_themselves(command, site):
    assert command("site/a.png", "site/logo.svg", "site/c.webp", "-o", "site", "--format", "webp")[0] == 0
    assert set(tree("site")) == {*site, "a.webp"}


def test_what_cannot_be_converted_is_still_resized(command, site):
    assert reports(command, "site", "-o", "dist", "--format", "avif", "--resize", 20)["spinner.gif"]["width"] == 20
    assert Image.open("dist/spinner.gif").size == (20, 20)


def test_a_picture_too_wide_for_the_format_is_kept(command):
    put("in/strip.png", photo(16400, 2))
    assert reports(command, "in", "-o", "out", "--format", "webp")["strip.png"]["status"] == "kept"
