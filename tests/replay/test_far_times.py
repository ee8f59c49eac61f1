"""A time from another clock is refused, since audio laid out by it would take all memory."""

import json

import pytest

import live_monitor_replay as recordings
from testkit.command import live_monitor
from testkit.recordings import write_recording
from testkit.speech import Script, hiss

UNIX_NS = 1_790_000_000 * 10**9
HOUR_NS = 3600 * 10**9


@pytest.fixture
def recording(tmp_path):
    return write_recording(tmp_path / "run/a", hiss(0.2), Script(((0.1, hiss(0.1).pcm),)), ended_s=0.3)


def change(recording, kind, **fields):
    """The last event of this kind. Returns its line."""
    events = [json.loads(line) for line in (recording / "events.jsonl").read_text().splitlines()]
    at = max(at for at, event in enumerate(events) if event["type"] == kind)
    events[at] |= fields
    (recording / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    return at + 1


def read(recording):
    with recordings.Reader(recording) as reader:
        return list(reader.events())


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        *((kind, "at_ns", UNIX_NS) for kind in ("audio", "sent", "tick", "end")),
        ("audio", "at_ns", -UNIX_NS),
        ("start", "connecting_ns", UNIX_NS),
        ("sent", "due_ns", UNIX_NS),
        ("sent", "offset_samples", 2**50),
        ("sent", "samples", 2**50),
        ("tick", "lags_ns", [UNIX_NS]),
        ("end", "round_trip_ns", UNIX_NS),
    ],
)
def test_a_far_time_is_refused_by_its_line_and_field(recording, kind, name, value):
    line = change(recording, kind, **{name: value})
    with pytest.raises(recordings.RecordingError, match=rf"events\.jsonl, line {line}: {name} .* hours"):
        read(recording)


def test_a_start_on_another_clock_is_named_too(recording):
    change(recording, "start", at_ns=UNIX_NS)
    with pytest.raises(recordings.RecordingError, match=r"line 2: at_ns is 497,221 hours from the time on line 1"):
        read(recording)


@pytest.mark.parametrize("field", [{"segments": [{"start_s": 0, "end_s": 2e9}]}, {"source_words": [["a", 2e9, 2e9]]}])
def test_a_far_time_in_the_header_is_refused(recording, field):
    path = recording / "header.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | field))
    with pytest.raises(recordings.RecordingError, match=rf"header\.json: {next(iter(field))}\.0 has a time of over"):
        read(recording)


def test_unix_times_throughout_a_call_of_days_and_an_end_with_no_time_are_all_read(recording):
    ticks = [{"type": "tick", "at_ns": UNIX_NS + 24 * HOUR_NS + step * 10**8} for step in range(100)]
    events = [{"type": "start", "at_ns": UNIX_NS}, *ticks, {"type": "end", "at_ns": 0, "ended_by": "error"}]
    (recording / "events.jsonl").write_text("".join(json.dumps(event) + "\n" for event in events))
    assert len(read(recording)) == 102


@pytest.mark.slow
@pytest.mark.parametrize("command", ["score RUN", "report RUN -o OUT.html"])
def test_a_command_refuses_it(recording, tmp_path, command):
    line = change(recording, "audio", at_ns=UNIX_NS)
    words = [
        word.replace("RUN", str(recording.parent)).replace("OUT", str(tmp_path / "out")) for word in command.split()
    ]
    done = live_monitor(*words, "--asr", "tiny")
    assert (done.returncode, f"line {line}: at_ns" in done.stderr) == (2, True), done.stderr
