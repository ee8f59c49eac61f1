"""Parquet files as another library writes them."""

import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from live_monitor.errors import InputError
from live_monitor.inputs import parquet

ROWS = [{"id": f"é{n}", "unused": 1.5, "audio": {"bytes": bytes([n]) * 999, "path": f"{n}.wav"}} for n in range(7)]


def write(path, rows=ROWS, **options):
    path.parent.mkdir(exist_ok=True)
    with path.open("wb") as file:
        pq.write_table(pa.Table.from_pylist(rows), file, **options)
    return path


def assert_whole(path):
    assert parquet.rows(path, ["id", "tts"]) == [{"id": f"é{n}", "audio": f"{n}.wav"} for n in range(7)]
    assert list(parquet.audio(path, {6, 0, 3})) == [(n, bytes([n]) * 999) for n in (0, 3, 6)]


@pytest.mark.parametrize(
    "options",
    [
        *({"compression": name} for name in ("gzip", "brotli", "lz4", "zstd")),
        {"row_group_size": 2, "data_page_version": "2.0", "use_dictionary": False, "write_page_index": True},
    ],
    ids=str,
)
def test_how_a_file_is_packed_changes_nothing(tmp_path, options):
    assert_whole(write(tmp_path / "a.parquet", **options))


LINUX_NAMES = ["*.parquet", "s3:/a.parquet", "a\\[b].parquet", "\udce9.parquet"] if sys.platform == "linux" else []


@pytest.mark.parametrize("name", ["[a].parquet", "tts=x/é's.parquet", "~/a.parquet", *LINUX_NAMES], ids=ascii)
def test_a_name_stands_for_that_file_alone(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    write(Path("a.parquet"), ROWS[:1])
    assert_whole(write(Path(name)))


def test_a_row_may_lack_its_audio_and_the_audio_its_name(tmp_path):
    path = write(tmp_path / "a.parquet", [{"audio": {"bytes": b"x"}}, {"audio": None}, {"audio": {"bytes": None}}])
    assert parquet.rows(path, ["id"]) == [{"audio": None}] * 3
    assert list(parquet.audio(path, {0, 1, 2})) == [(0, b"x"), (1, b""), (2, b"")]
    with pytest.raises(InputError, match="has no row 4"):
        list(parquet.audio(path, {3}))


def test_a_file_that_cannot_be_used_is_refused_with_the_reason(tmp_path):
    (cut := tmp_path / "cut.parquet").write_bytes(write(tmp_path / "whole.parquet").read_bytes()[:-20])
    for path, reason in (
        (cut, "not a whole Parquet file"),
        (tmp_path / "none.parquet", "No such file"),
        (write(tmp_path / "numbered.parquet", [ROWS[0] | {"file_row_number": 5}]), "reserved"),
        (write(tmp_path / "paths.parquet", [{"id": 1, "audio": "a.wav"}]), r"has no audio \(its columns: id.* audio\)"),
    ):
        with pytest.raises(InputError, match=reason):
            parquet.rows(path, ["id"])
