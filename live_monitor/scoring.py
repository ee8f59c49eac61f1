"""Score or replay recordings. No system is contacted."""

import os
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Unpack

from live_monitor.analysis import priority
from live_monitor.analysis.follower import Follower
from live_monitor.analysis.passes import FinalPass, LivePass
from live_monitor.analysis.snapshot import Observer
from live_monitor.analysis.stereo import import_stereo
from live_monitor.analysis.summary import score_item, summarise
from live_monitor.corpora.references import read_references
from live_monitor.errors import InputError
from live_monitor.listen.process import listening
from live_monitor.result import Result, Scored
from live_monitor.settings import NO_LIVE_ASR, Settings, SettingsArguments, layered
from live_monitor.speech import models
from live_monitor_adapters import AdapterError
from live_monitor_replay import Reader, RecordingError, find_recordings, play

PathLike = str | os.PathLike[str]
UPDATE_INTERVAL_S = 0.1


def score(
    path: PathLike,
    *,
    ref: str | None = None,
    ref_file: PathLike | None = None,
    observer: Observer | None = None,
    speed: float | None = None,
    listen: bool | str = False,
    **settings: Unpack[SettingsArguments],
) -> Result:
    """Score a run, one recording or a stereo file. Settings and references default to those it was made with.

    `observer` is told of each item as it closes. Given a `speed`, it is also shown the call again,
    at that many times real time. Raises a LiveMonitorError if the input cannot be used.
    """
    if speed is not None and not speed > 0:
        raise InputError(f"--speed cannot be {speed:g}. Give a number above 0, such as 1 for real time.")
    given = layered(Settings, settings)
    for name in ("asr", "live_asr"):
        if settings.get(name) and (name, getattr(given, name)) != ("live_asr", NO_LIVE_ASR):
            models.check_name(getattr(given, name), given.language)

    device = listen_device(listen)
    if device is not None and speed != 1:
        raise InputError("--listen plays in real time. Use it with --speed 1.")

    with as_input_errors(), _recordings_at(Path(path)) as recordings:
        references = read_references(ref, Path(ref_file) if ref_file is not None else None, len(recordings))
        scored = []
        for index, recording in enumerate(recordings):
            reference = references[index] if references else None
            scored.append(score_recording(recording, settings, reference, observer if speed else None, speed, device))
            if observer:
                observer.item_closed(scored[-1].item)
    return summarise(scored, Path(path))


@contextmanager
def opened(path: PathLike, **settings: Unpack[SettingsArguments]) -> Iterator[Result]:
    """As `score`. Until the block ends, each item's `recording` can be read, even one made from a file."""
    with as_input_errors(), _recordings_at(Path(path)) as recordings:
        yield summarise([score_recording(recording, settings) for recording in recordings], Path(path))


def listen_device(listen: bool | str) -> str | None:
    """The device that a `listen` argument means: "" for the default one, and None for none."""
    return listen if isinstance(listen, str) else "" if listen else None


@contextmanager
def _recordings_at(path: Path) -> Iterator[list[Path]]:
    if not path.is_file():
        yield find_recordings(path)
    elif path.suffix in (".json", ".jsonl", ".pcm"):
        raise InputError(f"{path} is neither a recording nor a stereo file. Give the folder of a run.")
    else:
        with tempfile.TemporaryDirectory() as scratch:
            import_stereo(path, Path(scratch) / "stereo")
            yield [Path(scratch) / "stereo"]


def score_recording(
    folder: Path,
    overrides: Mapping[str, object],
    reference: str | None = None,
    observer: Observer | None = None,
    speed: float | None = None,
    listen: str | None = None,
) -> Scored:
    with Reader(folder) as reader:
        recorded = {name: value for name, value in reader.header.settings.items() if name in Settings.model_fields}
        settings = layered(Settings, recorded, overrides)
        final = FinalPass(folder, settings, priority.workers(spare_cores=0))
        live = LivePass(settings) if observer and settings.live_asr != NO_LIVE_ASR else None
        with (
            Follower(reader, settings, reference or reader.header.reference, final, live) as follower,
            listening(folder, listen, live=False) as hear_out,
        ):
            next_update_s = 0.0
            for event in play(reader.events(), speed) if speed else reader.events():
                follower.feed(event)
                follower.collect(patient=True)
                if observer and time.monotonic() >= next_update_s:
                    observer.update(follower.snapshot())
                    next_update_s = time.monotonic() + UPDATE_INTERVAL_S
            follower.stop()
            scored = conclude(follower, observer)
            hear_out(scored.item.metrics.backlog_max_s or 0)
            return scored


def conclude(follower: Follower, observer: Observer | None) -> Scored:
    """Wait for the last final words, and score the item."""
    settled = False
    while not settled:
        settled = follower.settled(UPDATE_INTERVAL_S)
        if observer:
            observer.update(follower.snapshot())
    return score_item(follower.evidence())


@contextmanager
def as_input_errors() -> Iterator[None]:
    """The adapters and the recording format have exceptions of their own. Callers catch only ours."""
    try:
        yield
    except (AdapterError, RecordingError) as error:
        raise InputError(str(error)) from error
