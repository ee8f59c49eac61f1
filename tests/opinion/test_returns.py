"""Raters' files are found however they came back. All the raters here are simulated."""

import io
import zipfile

import pytest

from live_monitor import opinion
from live_monitor.cli.options import runs_and_ratings
from live_monitor.errors import InputError
from live_monitor.opinion import ratings
from tests.opinion.runs import rate


def zipped(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in members.items():
            archive.writestr(name, data)
    return file.getvalue()


@pytest.fixture
def sheets(tmp_path_factory, made, runs):
    folder, given = tmp_path_factory.mktemp("saved"), {"acme": 2, "zenith": 4, "human": 5}
    return [rate(folder / f"r{at}.json", made.design, runs, given).read_bytes() for at in range(5)]


def raters(runs, *paths):
    return [each.name for each in opinion.scores(list(runs.values()), list(runs), paths).raters]


def test_subfolders_zips_and_txt_files_are_read(tmp_path, runs, sheets):
    (deep := tmp_path / "day 1" / "late").mkdir(parents=True)
    (tmp_path / "r0.txt").write_bytes(sheets[0])
    (deep / "r1.json").write_bytes(sheets[1])
    (deep / "result.json").write_text("{}")
    (deep / "clips.zip").write_bytes(zipped({"a.wav": b"RIFF"}))
    inside = {"a/r2.json": sheets[2], "__MACOSX/a/._r2.json": sheets[2][:50], "r3.json.txt": sheets[3], "a.txt": "hi"}
    (tmp_path / "mail.ZIP").write_bytes(zipped(inside | {"more.zip": zipped({"r4": sheets[4], "again": sheets[0]})}))
    assert raters(runs, tmp_path) == ["r0", "r1", "r2", "r3", "r4"]
    assert raters(runs, tmp_path / "mail.ZIP") == ["r0", "r2", "r3", "r4"]


def test_a_zip_that_a_shell_put_among_the_runs_is_ratings(tmp_path, sheets):
    paths = [tmp_path / "a.zip", tmp_path / "b.zip"]
    for path, sheet in zip(paths, sheets, strict=False):
        path.write_bytes(zipped({"r.json": sheet}))
    assert runs_and_ratings([tmp_path, paths[1]], paths[:1]) == ([tmp_path], paths)


@pytest.mark.parametrize(
    ("packed", "message"),
    [
        (lambda sheet: zipped({"r.json": sheet})[:-30], "a.zip cannot be unpacked"),
        (lambda sheet: zipped({"r.txt": sheet[:-30]}), "a.zip.r.txt is damaged"),
        (lambda sheet: zipped({"r.json": sheet, "ratings-r1-0a0a.json": ""}), "0a0a.json is damaged"),
        (lambda sheet: zipped({"notes.txt": "hi"}), "a.zip holds no file of ratings"),
        (lambda sheet: zipped({"b.zip": zipped({"c.zip": zipped({"d.zip": zipped({})})})}), "in 3 other ZIP files"),
        (lambda sheet: zipped({f"{at}.json": sheet + b" " * 2**19 for at in range(3)}), "unpacks to over 1 MB"),
    ],
)
def test_a_zip_that_cannot_be_read_whole_says_why(tmp_path, runs, sheets, monkeypatch, packed, message):
    monkeypatch.setattr(ratings, "MAX_UNPACKED_BYTES", 2**20)
    (tmp_path / "a.zip").write_bytes(packed(sheets[0]))
    with pytest.raises(InputError, match=message):
        raters(runs, tmp_path / "a.zip")


def test_a_name_is_the_same_however_its_accents_were_saved(tmp_path, runs, sheets):
    (tmp_path / "a.json").write_bytes(sheets[0].replace(b'"r0"', '"e\u03010"'.encode()))
    assert raters(runs, tmp_path) == ["é0"]
