"""The folder of a run: check it, lock it, and resume in it. Nothing in it is ever overwritten."""

import contextlib
import itertools
import logging
import os
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import filelock
import numpy as np

import live_monitor_replay as recordings
from live_monitor.audio import ASR_RATE
from live_monitor.errors import InputError
from live_monitor.host.files import write_whole
from live_monitor.inputs import media, simuleval_log
from live_monitor.inputs.entries import Clip
from live_monitor.inputs.item import Input, annotations_of
from live_monitor.inputs.unmasked import with_masks
from live_monitor.result import CUT_SHORT
from live_monitor.running.planning import Plan
from live_monitor.scoring.results import FAILED_ATTEMPTS, PLAN_FILE
from live_monitor_adapters.masking import MASK
from live_monitor_replay.header import HEADER_FILE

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
                f"{folder} is not empty, and a run is never overwritten. To measure again, give a new folder with -o. "
                "--resume keeps that run's recordings, and plays only the items that are missing or broke off."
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
    try:
        write_whole(path, text + "\n")
    except OSError as error:
        log.warning("Could not write %s: %s", path, error.strerror)


def _new_folder(name: str) -> Path:
    name = f"{datetime.now():%Y%m%d-%H%M%S}-{name}"
    for suffix in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
        with contextlib.suppress(FileExistsError):
            (RUNS / (name + suffix)).mkdir(parents=True)
            break
    return RUNS / (name + suffix)


# Another build of FFmpeg may round the same file's samples otherwise, or leave a codec's padding on.
_SAME_LEVEL, _SAME_LENGTH_S = 8, 0.03
_BLOCK_SAMPLES = 2**20
_INCIDENTAL: Any = {"format": True, "created": True, "index": True, "output": {"assumed"}}


def check_same_systems(top: Path, subfolders: Sequence[str]) -> None:
    """For --resume. One system's run has no subfolders."""
    held = {path.parent.parent.name for path in top.glob(f"*/*/{HEADER_FILE}")} - {FAILED_ATTEMPTS}
    if others := sorted(held - set(subfolders)):
        raise InputError(f"cannot resume {top}: it holds the run {others[0]}. Give the same systems as before.")
    if subfolders and any(top.glob(f"*/{HEADER_FILE}")):
        raise InputError(f"cannot resume {top}: it is the run of one system. Give that one, or a new -o.")


def subfolders_by_address(top: Path) -> dict[str, str]:
    """For --resume. A subfolder that is named for an address keeps its name, though the path in it is now masked."""
    found: dict[str, str] = {}
    for subfolder in sorted(top.glob("*/")):
        if subfolder.name != FAILED_ATTEMPTS and (header := next(subfolder.glob(f"*/{HEADER_FILE}"), None)):
            system = with_masks(recordings.read_header(header.parent)).system
            if system.url and not system.name:
                found.setdefault(system.url.partition("://")[2], subfolder.name)
    return found


def runs_in(path: Path) -> list[Path]:
    """The runs in a folder of several systems, the first to be played first. Any other path stands for itself."""

    def is_run(folder: Path) -> bool:
        return any(any(folder.glob(mark)) for mark in (f"*/{HEADER_FILE}", RESULT_FILE, PLAN_FILE, FAILED_ATTEMPTS))

    if is_run(path) or simuleval_log.is_log(path):
        return [path]
    return sorted(filter(is_run, path.glob("*/")), key=lambda run: (_first_played(run), run)) or [path]


def _first_played(run: Path) -> str:
    """Empty if its recordings are gone or damaged. Reading the run says so, where that matters."""
    with contextlib.suppress(recordings.RecordingError):
        return min(recordings.read_header(each).created or "" for each in recordings.find_recordings(run))
    return ""


def still_to_play(plan: Plan, run: Path) -> list[Input]:
    """For --resume: the items that are missing or failed. Raises an InputError if any was played differently."""
    planned = {item.folder_name for item in plan.items}
    if others := sorted(path.parent.name for path in run.glob(f"*/{HEADER_FILE}") if path.parent.name not in planned):
        raise InputError(
            f"cannot resume {run}: it holds {others[0]}, which is not among this run's items. "
            "Give the same SOURCE and --lang, and no smaller --limit or --repeat."
        )
    for item in plan.items:
        if recordings.is_recording(run / item.folder_name):
            _check_same(plan, item, run)
    todo = []
    for item in plan.items:
        if not _ended_well(run / item.folder_name):
            todo.append(item)
        elif recordings.is_recording(run / item.folder_name):
            _check_same_audio(item, run)
    return todo


def set_aside(recording: Path) -> None:
    """Keep an earlier attempt at this item, if there is one."""
    if not recording.exists():
        return
    places = (recording.parent / FAILED_ATTEMPTS / f"{recording.name}.{number}" for number in itertools.count(1))
    try:
        (recording.parent / FAILED_ATTEMPTS).mkdir(exist_ok=True)
        recording.rename(next(place for place in places if not place.exists()))
    except OSError as error:
        raise InputError(f"cannot move the failed attempt {recording} aside: {error.strerror}.") from error


def _check_same(plan: Plan, item: Input, run: Path) -> None:
    was = with_masks(stored := recordings.read_header(run / item.folder_name))
    now = plan.header(item, was.source.samples)
    before, after = (_flat(each.model_dump(exclude=_INCIDENTAL)) for each in (was, now))
    for fields in (before, after):  # older recordings hold a reference as one line
        fields["reference"] = fields["reference"] and fields["reference"].replace("\n", " ")
    # A recording lacks the settings and options that were added after it was made.
    names = [name for name in before | after if name in before or not _may_be_newer(name, after[name])]
    unstated = {f"pacing.{name}" for name in recordings.Pacing.model_fields.keys() - was.pacing.model_fields_set}
    if not stored.system.masked:  # its writer hid all that had "key" in its name, such as keywords
        unstated |= {name for name, value in before.items() if repr(MASK) in repr(value)}
    if differing := [name for name in names if name not in unstated and before.get(name) != after.get(name)]:
        name = differing[0]
        detail = f"its {name} was {before.get(name)!r:.80}, and is now {after.get(name)!r:.80}"
        raise InputError(
            f"cannot resume {run}: the settings of {item.id} differ ({detail}). Give the same as before, or a new -o."
        )


def _check_same_audio(item: Input, run: Path) -> None:
    """By the samples themselves, since a file keeps its name, and often its length, when it is replaced."""
    recording, wanted = run / item.folder_name, item.annotations
    with recordings.Reader(recording) as reader:
        rate, kept = reader.header.source.sample_rate, annotations_of(recording, reader.header)
        source = media.decode_clip(item.audio, rate) if isinstance(item.audio, Clip) else item.audio
        same = {"source": source is None or _sounds_same(reader.source_pcm(), source, rate)}
    for what, clips in [
        ("reference audio", (kept.reference_audio, wanted.reference_audio)),
        ("second reference audio", (kept.second_reference_audio, wanted.second_reference_audio)),
    ]:
        before, after = (media.decode_clip(clip, ASR_RATE) if clip else b"" for clip in clips)
        same[what] = _sounds_same(before, after, ASR_RATE)
    if changed := [what for what in same if not same[what]]:
        raise InputError(
            f"cannot resume {run}: the {changed[0]} of {item.id} is not the audio that its recording holds. "
            f"Restore the file and its start and end, or delete {recording} to play it again, or give a new -o."
        )


def _sounds_same(before: bytes, after: bytes, rate: int) -> bool:
    old, new = np.frombuffer(before, "<i2"), np.frombuffer(after, "<i2")
    if abs(len(old) - len(new)) > _SAME_LENGTH_S * rate:
        return False
    common = min(len(old), len(new)) - (len(old) != len(new)) * rate // 100  # the resampler treats an end apart
    blocks = (slice(at, min(common, at + _BLOCK_SAMPLES)) for at in range(0, common, _BLOCK_SAMPLES))
    return all(np.abs(old[block].astype(np.int32) - new[block]).max() <= _SAME_LEVEL for block in blocks)


def _may_be_newer(name: str, value: object) -> bool:
    return name.startswith("settings.") or (name.startswith("system.options.") and not value)


def _flat(fields: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in fields.items():
        flat |= _flat(value, f"{prefix}{name}.") if isinstance(value, dict) else {prefix + name: value}
    return flat


def _ended_well(recording: Path) -> bool:
    """A system that said nothing has not failed in this sense: to play it again would flatter it."""
    try:
        with recordings.Reader(recording) as reader:
            ends = [event for event in reader.events() if isinstance(event, recordings.End)]
    except recordings.RecordingError:
        return False
    return bool(ends) and ends[0].ended_by not in CUT_SHORT
