"""The folder of a run. One run at a time may write to it, and nothing in it is ever overwritten."""

import contextlib
import itertools
import logging
import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

import filelock

from live_monitor.errors import InputError
from live_monitor.inputs.planned import PLAN_FILE

log = logging.getLogger(__name__)

RESULT_FILE = "result.json"
LOCK_FILE = ".lock"
RUNS = Path("runs")


def check(folder: Path | None, *, resume: bool = False) -> None:
    """Before any model is loaded. None stands for a new folder under runs/."""
    if resume and folder is None:
        raise InputError("--resume needs the run's folder. Give it with -o.")
    wanted = folder or RUNS
    try:
        nearest = next(path for path in (wanted, *wanted.absolute().parents) if path.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(f"cannot record to {wanted}: {nearest} is not a writable folder. Give another with -o.")
        if (
            nearest == folder
            and not resume
            and any(path.name not in (LOCK_FILE, PLAN_FILE) for path in nearest.iterdir())
        ):
            raise InputError(
                f"{folder} is not empty, and a run is never overwritten. Give a new folder with -o, or --resume."
            )
    except OSError as error:
        raise InputError(f"cannot record to {wanted}: {error.strerror}. Give another folder with -o.") from error


@contextlib.contextmanager
def claimed(folder: Path | None, name: str, *, resume: bool = False) -> Iterator[Path]:
    """Make the folder, and keep other runs out of it until the block ends or this process dies."""
    try:
        run = folder or _new_folder(name)
        run.mkdir(parents=True, exist_ok=True)
        lock = filelock.FileLock(run / LOCK_FILE, blocking=False, thread_local=False).acquire()
    except filelock.Timeout:
        raise InputError(f"another run is recording to {folder}. Give another folder with -o.") from None
    except OSError as error:
        raise InputError(f"cannot record to {folder or RUNS}: {error.strerror}. Give another with -o.") from error
    with lock:
        check(run, resume=resume)
        yield run


def save(path: Path, text: str) -> None:
    """Whole or not at all. The recordings are whole without it, so a full disk is only a warning."""
    draft = path.with_name(f".{path.name}.new")
    try:
        draft.write_text(text + "\n", encoding="utf-8", newline="\n")
        draft.replace(path)
    except OSError as error:
        log.warning("Could not write %s: %s", path, error.strerror)


def _new_folder(name: str) -> Path:
    name = f"{datetime.now():%Y%m%d-%H%M%S}-{name}"
    for suffix in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
        with contextlib.suppress(FileExistsError):
            (RUNS / (name + suffix)).mkdir(parents=True)
            break
    return RUNS / (name + suffix)
