"""Parquet files that hold their audio in a column of {bytes, path}, as the Hugging Face hub's data sets do."""

import contextlib
from collections.abc import Callable, Collection, Iterator
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any
from uuid import UUID

from live_monitor.errors import InputError
from live_monitor.inputs.files import some
from live_monitor.inputs.parquet_footer import Column, Footer

_AUDIO_COLUMNS = ("source_audio", "audio")


def rows(path: Path, columns: Collection[str]) -> list[dict[str, Any]]:
    """Those of `columns` that the file has, and the audio's file name as `audio`. No audio is read."""

    def wanted(column: Column) -> bool:
        return column == (name, "path") if column[0] == name else column[0] in columns

    found = []
    with _opened(path) as (footer, name):
        for group, count in enumerate(footer.group_rows):
            read = _read(footer, group, wanted, 1024) if any(map(wanted, footer.columns)) else [{}] * count
            for row in read:
                file_name = (row.pop(name, None) or {}).get("path")
                uuids = {key: UUID(bytes=value) for key, value in row.items() if value and (key,) in footer.uuids}
                found.append(row | uuids | {"audio": file_name})
    return found


def audio(path: Path, wanted: Collection[int]) -> Iterator[tuple[int, bytes]]:
    """The encoded audio of the wanted rows, which count from 0, in the file's order. Only their row groups are read."""
    left = set(wanted)
    with _opened(path) as (footer, name):
        for group, (start, end) in enumerate(pairwise(accumulate(footer.group_rows, initial=0))):
            last = max((number for number in left if start <= number < end), default=-1)
            read = _read(footer, group, lambda column: column == (name, "bytes"), 1)
            for number, row in zip(range(start, last + 1), read, strict=False):
                if number in left:
                    left.remove(number)
                    yield number, (row[name] or {}).get("bytes") or b""
    if left:
        raise InputError(f"{path} has no row {max(left) + 1}. Give the file as it was when it was first read.")


def _read(footer: Footer, group: int, wanted: Callable[[Column], bool], at_once: int) -> Iterator[dict[str, Any]]:
    from arro3.io import read_parquet

    count = 0
    for batch in read_parquet(footer.view(group, wanted), batch_size=at_once):
        count += batch.num_rows
        yield from batch.to_struct_array().to_pylist()
    if count != footer.group_rows[group]:
        raise ValueError("a row group with other rows than the footer says")


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[Footer, str]]:
    """The file's footer, and which column has the audio."""
    try:
        with path.open("rb") as file:
            footer = Footer(file)
            name = next((name for name in _AUDIO_COLUMNS if (name, "bytes") in footer.columns), None)
            if name is None:
                names = list(dict.fromkeys(column[0] for column in footer.columns))
                raise InputError(
                    f"{path} has no audio (its columns: {some(names, 10)}). "
                    "Give a file with a source_audio or audio column of {bytes, path}."
                )
            yield footer, name
    except (InputError, ImportError, GeneratorExit, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # arro3 raises a bare Exception, or for a Rust panic not even that
        reason = getattr(error, "strerror", None) or "it is not a whole Parquet file"
        raise InputError(f"cannot read {path}: {reason}. Check the path, or download it again.") from error
