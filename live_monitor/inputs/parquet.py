"""Parquet files that hold their audio in a column of {bytes, path}, as the Hugging Face hub's data sets do."""

import contextlib
import glob
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import IO, Any

from live_monitor.errors import InputError
from live_monitor.inputs.files import some

_AUDIO_COLUMNS = ("source_audio", "audio")
# Left to itself, DuckDB downloads extensions, takes every core, reads far ahead and writes to the current folder.
_CONFINED: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "threads": 1,
    "read_ahead_depth": 0,
    "temp_directory": "",
}


def rows(path: Path, columns: Collection[str]) -> list[dict[str, Any]]:
    """Those of `columns` that the file has, and the audio's file name as `audio`. No audio is read."""
    with _opened(path) as (select, fields, column):
        wanted = {name: f'"{name}"' for name in fields if name in columns and name != column}
        wanted["audio"] = f"{column}.path" if "path" in fields[column] else "NULL"
        return [dict(zip(wanted, row, strict=True)) for row in select(", ".join(wanted.values())).fetchall()]


def audio(path: Path, wanted: Collection[int]) -> Iterator[tuple[int, bytes]]:
    """The encoded audio of the wanted rows, which count from 0, in the file's order."""
    left = set(wanted)
    with _opened(path) as (select, _, column):
        found = select(f"file_row_number, {column}.bytes", f"file_row_number IN {sorted(left)}")
        for row, data in iter(found.fetchone, None):
            left.remove(row)
            yield row, data or b""
    if left:
        raise InputError(f"{path} has no row {max(left) + 1}. Give the file as it was when it was first read.")


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Callable[..., Any], dict[str, dict[str, Any]], str]]:
    """A function that queries the file, the fields of each of its columns, and which column has the audio."""
    import duckdb

    def select(what: str, where: str = "true") -> Any:
        # A folder such as lang=de must not be taken for a column.
        query = f"SELECT {what} FROM read_parquet(?, hive_partitioning = false) WHERE {where}"
        return connection.execute(query, [_name_of(path, file)])

    try:
        with path.open("rb") as file, duckdb.connect(config=_CONFINED) as connection:
            connection.execute("SET enable_progress_bar = false")
            described = select("*", "false").description
            fields = {name: dict(kind.children if kind.id == "struct" else ()) for name, kind, *_ in described}
            column = next((name for name in _AUDIO_COLUMNS if "bytes" in fields.get(name, ())), None)
            if column is None:
                raise InputError(
                    f"{path} has no audio (its columns: {some(list(fields), 10)}). "
                    "Give a file with a source_audio or audio column of {bytes, path}."
                )
            if "file_row_number" in map(str.lower, fields):  # it would hide DuckDB's own
                raise InputError(f"{path} has a column file_row_number, a name that is reserved. Rename or drop it.")
            yield select, fields, column
    except (OSError, duckdb.Error) as error:
        reason = getattr(error, "strerror", None) or "it is not a whole Parquet file"
        raise InputError(f"cannot read {path}: {reason}. Check the path, or download it again.") from error


def _name_of(path: Path, file: IO[bytes]) -> str:
    """One that DuckDB takes for no pattern or network address. It cannot escape a backslash, or what is not UTF-8."""
    name = path.absolute().as_posix()
    return f"/dev/fd/{file.fileno()}" if re.search(r"[\\\udc80-\udcff]", name) else glob.escape(name)
