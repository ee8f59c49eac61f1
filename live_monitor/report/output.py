"""Where a report goes. It may replace an earlier report, and nothing else."""

import os
from pathlib import Path

from live_monitor.errors import InputError

OPENING = '<!doctype html>\n<html lang="en" data-generator="live-monitor report">\n'


def check_output(path: Path) -> None:
    try:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give -o the name of a file, such as {path / 'report.html'}.")
        if path.exists() and not _is_report(path):
            raise InputError(f"{path} exists and is not a live-monitor report. Give -o another name, or remove it.")
        folder = next(parent for parent in path.resolve().parents if parent.exists())
    except OSError as error:
        raise _unwritable(path, error) from error
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        raise InputError(f"cannot write {path}: {folder} is not a folder that can be written to. Give -o another name.")


def write_output(path: Path, page: str) -> None:
    """All of the page or none of it, so that a full disk does not cost the earlier report."""
    check_output(path)  # again, since scoring can take a long time
    target = path.resolve()
    partial = target.with_name(f".live-monitor-{os.getpid()}.partial")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            # A lone surrogate, as from a file's name, becomes an escape.
            partial.write_text(page, encoding="utf-8", errors="backslashreplace", newline="\n")
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8", errors="replace") as file:
        return file.read(len(OPENING)) == OPENING


def _unwritable(path: Path, error: OSError) -> InputError:
    return InputError(f"cannot write {path}: {error.strerror}. Give -o another name.")
