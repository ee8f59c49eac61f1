"""Go on with a run: find what is done, refuse if it was done differently, and set failed attempts aside."""

import itertools
from pathlib import Path
from typing import Any

import live_monitor_replay as recordings
from live_monitor.errors import InputError
from live_monitor.planning import Plan, Work
from live_monitor.result import CUT_SHORT
from live_monitor_replay.header import HEADER_FILE

# No item's folder has a dot in its name.
FAILED = "failed.attempts"
_SAME_LENGTH_S = 0.15  # what a container says of its length is rough


def check_resumable(plan: Plan, resuming: bool) -> None:
    if resuming and plan.is_load_test:
        raise InputError(
            "a load test cannot be resumed: its failed calls, played alone, would meet no load. Give a new -o."
        )


def still_to_play(plan: Plan, run: Path) -> list[Work]:
    planned = {work.folder_name for work in plan.items}
    if others := sorted(path.parent.name for path in run.glob(f"*/{HEADER_FILE}") if path.parent.name not in planned):
        raise InputError(
            f"cannot resume {run}: it holds {others[0]}, which is not among this run's items. "
            "Give the same SOURCE, and no smaller --limit or --repeat."
        )
    for work in plan.items:
        if recordings.is_recording(run / work.folder_name):
            _check_same(plan, work, run)
    return [work for work in plan.items if not _ended_well(run / work.folder_name)]


def set_aside(recording: Path) -> None:
    """Keep an earlier attempt at this item, if there is one."""
    if not recording.exists():
        return
    places = (recording.parent / FAILED / f"{recording.name}.{number}" for number in itertools.count(1))
    try:
        (recording.parent / FAILED).mkdir(exist_ok=True)
        recording.rename(next(place for place in places if not place.exists()))
    except OSError as error:
        raise InputError(f"cannot move the failed attempt {recording} aside: {error.strerror}.") from error


def _check_same(plan: Plan, work: Work, run: Path) -> None:
    was = recordings.read_header(run / work.folder_name)
    length_s = (was.source.samples or 0) / was.source.sample_rate
    same_length = was.source.samples == 1 or abs(length_s - work.duration_s) <= _SAME_LENGTH_S + 0.002 * length_s
    # A source of one sample is that of an item which could not be decoded.
    now = plan.header(work, was.source.samples if same_length else None)
    before, after = (_flat(each.model_dump(exclude={"format", "created", "index"})) for each in (was, now))
    if differing := [name for name in before | after if before.get(name) != after.get(name)]:
        name = differing[0]
        detail = f"its {name} was {before.get(name)!r:.80}, and is now {after.get(name)!r:.80}"
        if name == "source.samples":
            detail = f"its source was {length_s:.2f} s long, and is now {work.duration_s:.2f} s"
        raise InputError(
            f"cannot resume {run}: the settings of {work.id} differ ({detail}). Give the same as before, or a new -o."
        )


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
