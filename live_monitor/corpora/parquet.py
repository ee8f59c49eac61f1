"""Rows of a Parquet file that holds its audio, as the Hugging Face hub stores a data set."""

import contextlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from live_monitor.corpora.files import some
from live_monitor.errors import InputError

_AUDIO_COLUMNS = ("source_audio", "audio")


def rows(path: Path, columns: Collection[str]) -> list[dict[str, Any]]:
    """Those of `columns` that the file has, and the audio's file name as `audio`. No audio is read."""
    with _opened(path) as (file, audio):
        wanted = [name for name in file.schema_arrow.names if name in columns and name != audio]
        found = file.read(columns=[*wanted, f"{audio}.path"], use_threads=False).to_pylist()
        found = found or [{} for _ in range(file.metadata.num_rows)]
    return [row | {"audio": (row.get(audio) or {}).get("path")} for row in found]


def audio_rows(path: Path, wanted: Collection[int]) -> Iterator[tuple[int, bytes]]:
    """The encoded audio of the wanted rows, which count from 0, in the file's order."""
    with _opened(path) as (file, audio):
        if max(wanted) >= file.metadata.num_rows:
            raise InputError(f"{path} has no row {max(wanted) + 1}. Give the file as it was when it was first read.")
        end = 0
        for group in range(file.num_row_groups):
            start, end = end, end + file.metadata.row_group(group).num_rows
            if not (left := {row for row in wanted if start <= row < end}):
                continue
            batches = file.iter_batches(16, row_groups=[group], columns=[f"{audio}.bytes"], use_threads=False)
            for row, cell in enumerate((cell for batch in batches for cell in batch.column(0)), start):
                if row in left:
                    yield row, (cell.as_py() or {}).get("bytes") or b""
                    left.remove(row)
                    if not left:
                        break


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, str]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        # An open file, not a name: pyarrow would take a name with a colon for a network address.
        with path.open("rb") as raw, pq.ParquetFile(raw, buffer_size=1 << 20, pre_buffer=False) as file:
            leaves = {column.path for column in file.schema}
            audio = next((name for name in _AUDIO_COLUMNS if f"{name}.bytes" in leaves), None)
            if audio is None:
                raise InputError(
                    f"{path} has no audio (its columns: {some(file.schema_arrow.names, 10)}). "
                    "Give a file with a source_audio or audio column of {bytes, path}."
                )
            yield file, audio
    except (OSError, pa.ArrowException) as error:
        reason = getattr(error, "strerror", None) or "it is not a whole Parquet file"
        raise InputError(f"cannot read {path}: {reason}. Check the path, or download it again.") from error
