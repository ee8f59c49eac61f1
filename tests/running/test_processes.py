"""Calls that are shared out among several of the probe's processes."""

import contextlib
import os
import signal
import time

import pytest

from live_monitor.running.planning import plan
from live_monitor.running.probe.process import Probe, processes_for
from live_monitor_replay import Audio, End, Reader
from testkit.processes import children, gone, linux_only
from testkit.servers import StampedEcho, serving

pytestmark = linux_only


@pytest.mark.parametrize(
    ("streams", "cores", "processes"),
    [(0, 8, 1), (16, 8, 1), (17, 8, 2), (64, 1, 1), (64, 2, 1), (64, 4, 3), (64, 8, 4), (128, 64, 4)],
)
def test_streams_are_spread_only_where_there_are_cores(streams, cores, processes, monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(cores))
    assert processes_for(streams) == processes


def events_of(folder, kind):
    with Reader(folder) as reader:
        return [event for event in reader.events(growing=True) if isinstance(event, kind)]


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def wait_for_more_audio(folders):
    counts = {each: len(events_of(each, Audio)) for each in folders}
    wait_until(lambda: all(len(events_of(each, Audio)) > count for each, count in counts.items()))


@pytest.mark.slow
def test_a_process_that_dies_fails_its_own_calls_and_no_others(source_file, tmp_path):
    probe, others, folders = Probe(2), set(children(os.getpid())), [tmp_path / name for name in "abcd"]
    with serving(StampedEcho(0)) as url, contextlib.ExitStack() as stack:
        planned = plan(url, source_file, {})
        calls = {each: stack.enter_context(probe.call(planned.create(planned.items[0], each))) for each in folders}
        wait_for_more_audio(folders)
        processes = set(children(os.getpid())) - others
        os.kill(min(processes), signal.SIGKILL)
        wait_until(lambda: sum(call.running for call in calls.values()) <= 2)
        spared = [folder for folder, call in calls.items() if call.running]
        wait_for_more_audio(spared)

    assert len(processes) == 2 and gone(processes) and spared in (folders[::2], folders[1::2])
    for folder, call in calls.items():
        expected = (None, 1) if folder in spared else ("the probe was killed by signal 9", 0)
        assert (call.failure, len(events_of(folder, End))) == expected
        assert events_of(folder, Audio)
        assert not call.write_failed


@pytest.mark.slow
def test_a_call_says_that_its_recording_could_not_be_written(source_file, tmp_path):
    import resource  # Windows has none

    others, folder = set(children(os.getpid())), tmp_path / "call"
    with serving(StampedEcho(0)) as url:
        planned = plan(url, source_file, {})
        with Probe().call(planned.create(planned.items[0], folder)) as call:
            wait_for_more_audio([folder])
            [process] = set(children(os.getpid())) - others
            resource.prlimit(process, resource.RLIMIT_FSIZE, (1, 1))
            wait_until(lambda: not call.running)
    assert call.write_failed
