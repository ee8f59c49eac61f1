"""Parquet files as another library writes them."""

import io
import sys
from pathlib import Path
from uuid import UUID

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from live_monitor.errors import InputError
from live_monitor.inputs import parquet
from live_monitor.inputs.parquet_footer import Footer
from tests.test_properties import seeded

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


def test_an_id_may_be_a_uuid(tmp_path):
    table = pa.table({"id": pa.array([UUID(int=7).bytes, None], pa.uuid()), "audio": [{"bytes": b"x"}] * 2})
    pq.write_table(table, path := tmp_path / "a.parquet")
    assert [row["id"] for row in parquet.rows(path, ["id"])] == [UUID(int=7), None]


def test_a_file_that_cannot_be_used_is_refused_with_the_reason(tmp_path):
    (cut := tmp_path / "cut.parquet").write_bytes(write(tmp_path / "whole.parquet").read_bytes()[:-20])
    for path, reason in (
        (cut, "not a whole Parquet file"),
        (tmp_path / "none.parquet", "No such file"),
        (write(tmp_path / "paths.parquet", [{"id": 1, "audio": "a.wav"}]), r"has no audio \(its columns: id.* audio\)"),
    ):
        with pytest.raises(InputError, match=reason):
            parquet.rows(path, ["id"])


def test_only_the_wanted_columns_and_row_groups_are_read(tmp_path):
    path = write(tmp_path / "a.parquet", row_group_size=3, use_dictionary=False)
    first = pq.read_metadata(path).row_group(0).column(2)
    with path.open("r+b") as file:
        file.seek(first.data_page_offset)
        file.write(bytes(first.total_compressed_size))
    assert len(parquet.rows(path, ["id"])) == 7
    assert list(parquet.audio(path, {4})) == [(4, b"\4" * 999)]
    with pytest.raises(InputError, match="not a whole Parquet file"):
        list(parquet.audio(path, {2}))


def test_a_column_that_is_said_to_start_before_the_file_is_refused(tmp_path):
    path = write(tmp_path / "a.parquet", use_dictionary=False)
    path.write_bytes(path.read_bytes().replace(b"\x26\x08", b"\x26\x07"))  # data_page_offset, from 4 to -4
    with pytest.raises(InputError, match="not a whole Parquet file"):
        parquet.rows(path, ["id"])


VALUES = [-1, 1.5, True, "é" * 200, ["a", None], {"bytes": b"x", "inner": {"path": [1]}}]


@seeded
@given(st.lists(st.sampled_from(VALUES), min_size=1, max_size=20), st.integers(1, 20), st.integers(1, 5), st.data())
def test_a_view_holds_that_row_group_of_those_columns(values, count, per_group, data):
    table = pa.table({f"c{n}": [value] * count for n, value in enumerate(values)} | {"row": range(count)})
    pq.write_table(table, file := io.BytesIO(), row_group_size=per_group)
    footer = Footer(file)
    group = data.draw(st.integers(0, len(footer.group_rows) - 1))
    names = data.draw(st.sets(st.sampled_from(table.column_names), min_size=1))
    seen = pq.read_table(pa.BufferReader(footer.view(group, lambda column: column[0] in names).read()))
    assert sum(footer.group_rows) == count
    assert seen.to_pylist() == table.select(names).slice(group * per_group, per_group).to_pylist()
