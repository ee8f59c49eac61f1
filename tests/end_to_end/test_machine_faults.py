"""What this machine can do to a run. Signals that end it are in test_command_line.py."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

import live_monitor
from live_monitor_replay import Reader, Sent
from testkit.command import LIVE_MONITOR
from testkit.processes import children, gone, linux_only, saturated
from testkit.servers import StampedEcho, serving
from testkit.speech import silence
from testkit.truth import is_right

pytestmark = linux_only
FAKETIME = list(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"))


def measure(url, source_file, folder):
    return live_monitor.measure(url, source_file, output=folder, quiet_s=0.6, asr="tiny", live_asr="none")


@contextlib.contextmanager
def running(source, folder):
    """The command, its probe and an echo, as the first frame arrives."""
    server = StampedEcho(0.1)
    with serving(server) as url:
        options = ["-o", folder / "run", "--json", "--quiet-s", "0.6", "--asr", "tiny", "--live-asr", "none"]
        command = [LIVE_MONITOR, "run", url, source.save(folder / "talk.wav"), *options]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert server.playing.wait(120)
                [probe] = children(process.pid)
                yield process, probe, server
            finally:
                process.kill()
    assert gone([probe])


def test_a_full_disk_ends_the_call_and_what_was_written_is_scored(source, tmp_path):
    """To the writer, a limit on the size of files is a full disk. It needs no privilege."""
    import resource  # Windows has none

    with running(source + silence(12), tmp_path) as (process, probe, server):
        resource.prlimit(probe, resource.RLIMIT_FSIZE, (64_001, 64_001))
        out, errors = process.communicate(timeout=50)
    [item] = json.loads(out)["items"]
    assert (process.returncode, item["ended_by"]) == (3, "error")
    assert "the recording could not be written: File too large" in item["warnings"][0]
    assert item["words"] and "Traceback" not in errors
    assert server.received < 50 * 10, "the source played on with nothing recorded"


def test_a_suspended_command_costs_the_probe_nothing(source, tmp_path):
    with running(source, tmp_path) as (process, _, server):
        process.send_signal(signal.SIGSTOP)
        time.sleep(2.5)
        received = server.received
        process.send_signal(signal.SIGCONT)
        [item] = json.loads(process.communicate(timeout=60)[0])["items"]
    assert received > 50 * source.duration_s and item["ended_by"] == "quiet"
    assert max(server.stamp_errors_ms(tmp_path / "run/talk")) < 1000
    assert item["metrics"]["end_offset_s"] == pytest.approx(0.12, abs=0.5)


@pytest.mark.skipif(not FAKETIME, reason="needs libfaketime")
def test_jumps_of_the_system_clock_move_nothing(source_file, tmp_path, monkeypatch):
    """Only the probe, which takes every time, is started with the false clock."""
    (offset := tmp_path / "offset").write_text("+0")
    monkeypatch.setenv("LD_PRELOAD", str(FAKETIME[0]))
    monkeypatch.setenv("FAKETIME_TIMESTAMP_FILE", str(offset))
    monkeypatch.setenv("FAKETIME_NO_CACHE", "1")
    monkeypatch.setenv("FAKETIME_DONT_FAKE_MONOTONIC", "1")
    # Otherwise the library makes every wait for the interpreter's lock spin, and that stalls the probe for seconds.
    monkeypatch.setenv("FAKETIME_FORCE_MONOTONIC_FIX", "0")
    server = StampedEcho(0.1)

    async def jump_during(url):
        call = asyncio.create_task(measure(url, source_file, tmp_path / "run"))
        await asyncio.to_thread(server.playing.wait, 120)
        assert any("libfaketime" in Path(f"/proc/{pid}/maps").read_text() for pid in children(os.getpid()))
        for jump in ("+2h", "-2h"):
            await asyncio.sleep(0.5)
            (tmp_path / "next").write_text(jump)
            (tmp_path / "next").replace(offset)
        return await call

    with serving(server) as url:
        [item] = asyncio.run(jump_during(url)).items
    # A time from the system clock would be two hours out, so a minute is margin enough.
    assert item.ended_by == "quiet" and abs(item.metrics.end_offset_s) < 60
    assert item.instrument.loop_lag_ms.max < 60_000
    assert max(map(abs, server.stamp_errors_ms(tmp_path / "run/talk"))) < 60_000
    with Reader(tmp_path / "run/talk") as reader:
        assert all(0 <= event.at_ns - event.due_ns < 60 * 10**9 for event in reader.events() if isinstance(event, Sent))


@pytest.mark.alone
def test_on_saturated_cores_a_run_is_right_or_says_that_it_is_not(source_file, tmp_path):
    server = StampedEcho(0.1)
    with serving(server) as url, saturated(16 * os.cpu_count(), server.playing, seconds=1.5):
        [item] = asyncio.run(measure(url, source_file, tmp_path)).items
    if item.instrument.trusted:
        # The timer samples the loop, so a stamp can be a little later than the latest wake that was seen.
        assert is_right(*np.percentile(server.stamp_errors_ms(tmp_path / "talk"), [99, 100]) / 2)
    else:
        assert any("Not trusted" in warning for warning in item.warnings)
