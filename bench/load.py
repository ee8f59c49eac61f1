"""How well the probe reads a known delay under load, and on a machine with no processor to spare.

    python -m bench.load [STEPS] [SECONDS]

First `run --parallel STEPS` (1,16,32,64) plays speech to `serve echo`, recording to disk. A frame's error is its
arrival, less when it was due to leave, less the known delay, so it includes the echo server's own lateness. The first
step is the baseline. Then single calls are made beside busy processes. Each must be right, or say that it is not.
"""

import asyncio
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np

import live_monitor
from live_monitor.running.folder import RUNS
from live_monitor_replay import Audio, Reader, Sent
from testkit import command
from testkit.processes import saturated
from testkit.servers import StampedEcho, serving
from testkit.speech import Clip, talk
from testkit.truth import is_right

DELAY_S = 1.0
BUSY_PER_CORE = (1, 4, 16, 64)


def errors_ms(recording):
    with Reader(recording) as reader:
        events = list(reader.events())
    sent, back = ([event for event in events if isinstance(event, kind)] for kind in (Sent, Audio))
    return [(b.at_ns - a.due_ns) / 1e6 - 1000 * DELAY_S for a, b in zip(sent, back, strict=False)]


def under_load(steps, source, run, frame_ms):
    with command.served("echo", "--delay-s", DELAY_S) as url:
        options = ["--parallel", f"{steps},", "--quiet-s", 2, "--asr", "tiny", "--frame-ms", frame_ms, "--json"]
        done = command.live_monitor("run", url, source, "-o", run, *options, timeout=None)
    print(f"Frames of {frame_ms} ms")
    baseline_ms = None
    for step in json.loads(done.stdout)["load"]:
        errors = [error for name in step["items"] for error in errors_ms(run / name)]
        p50, p99, most = np.percentile(errors, [50, 99, 100])
        baseline_ms = baseline_ms or p99
        print(
            f"{step['streams']:3} streams ({step['at_once']} at once), {len(errors)} frames: error p50 {p50:.2f}, "
            f"p99 {p99:.2f} ({p99 / baseline_ms:.1f} x the first step), max {most:.1f} ms; "
            f"{step['failed']} failed, {step['untrusted']} untrusted, gave way: {step['gave_way']}"
        )


def beside_busy_processes(source, scratch):
    """The server is late too, so the truth is when it really read and sent."""
    for per_core in BUSY_PER_CORE:
        server, count = StampedEcho(0.3), per_core * os.cpu_count()
        with serving(server) as url, saturated(count, server.playing, seconds=6):
            options = {"output": scratch / f"busy-{count}", "quiet_s": 1, "asr": "tiny", "live_asr": "none"}
            result = asyncio.run(live_monitor.measure(url, source, **options))
        [item] = result.items
        p99, most = np.percentile(server.stamp_errors_ms(result.scored[0].recording), [99, 100])
        trusted = item.instrument.trusted
        verdict = "marked untrusted" if not trusted else "right" if is_right(p99, most) else "WRONG, AND TRUSTED"
        print(f"{count:3} busy processes: stamps late by p99 {p99:.1f}, max {most:.1f} ms; {verdict}")


def main():
    steps = sys.argv[1] if sys.argv[1:] else "1,16,32,64"
    seconds = float(sys.argv[2]) if sys.argv[2:] else 30
    speech = talk("john")[0]
    RUNS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=RUNS) as name:  # the usual place may be in memory
        scratch = Path(name)
        source = Clip(np.resize(speech.audio, round(seconds * 16_000))).save(scratch / "talk.wav")
        for frame_ms in (20, 80):
            under_load(steps, source, scratch / f"run-{frame_ms}", frame_ms)
        beside_busy_processes(speech.cut(0, 6).save(scratch / "short.wav"), scratch)


if __name__ == "__main__":
    main()
