"""A result in the formats that other tools read. See docs/comparing.md."""

from collections.abc import Callable
from pathlib import Path

from live_monitor.errors import InputError
from live_monitor.result import Result
from live_monitor.views.export import csv_tables, labels, simuleval_files, wav
from live_monitor.views.export.writing import Files, check_folder, write

__all__ = ["FORMATS", "check_folder", "export"]

FORMATS: dict[str, Callable[[Result], Files]] = {
    "simuleval": simuleval_files.log,
    "csv": csv_tables.csv_files,
    "srt": labels.srt,
    "vtt": labels.vtt,
    "audacity": labels.audacity,
    "wav": wav.as_heard,
    "folder": wav.translations,
}


def export(result: Result, to: str, folder: Path) -> list[Path]:
    """Write all of a format's files into `folder`, or none. Raises an InputError if one is already there.

    The formats with audio read the recordings, so call this inside `live_monitor.opened`.
    """
    if to not in FORMATS:
        raise InputError(f"unknown format {to!r}. The formats are: {', '.join(FORMATS)}.")
    return write(FORMATS[to](result), folder)
