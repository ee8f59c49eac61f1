"""The arguments that `measure`, `score` and `watch` share, in the forms that the rest of the package takes."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from live_monitor.corpora.entries import Given
from live_monitor.errors import InputError
from live_monitor_adapters import AdapterError
from live_monitor_replay import RecordingError

PathLike = str | os.PathLike[str]


def given_of(ref: str | None, *paths: PathLike | None) -> Given:
    ref_file, segments, source_text, ref_audio = map(optional_path, paths)
    return Given(ref=ref, ref_file=ref_file, segments=segments, source_text=source_text, ref_audio=ref_audio)


def optional_path(path: PathLike | None) -> Path | None:
    return None if path is None else Path(path)


def listen_device(listen: bool | str) -> str | None:
    """The device that a `listen` argument means: "" for the default one, and None for none."""
    return listen if isinstance(listen, str) else "" if listen else None


@contextmanager
def as_input_errors() -> Iterator[None]:
    """The adapters and the recording format have exceptions of their own. Callers catch only ours."""
    try:
        yield
    except (AdapterError, RecordingError) as error:
        raise InputError(str(error)) from error
