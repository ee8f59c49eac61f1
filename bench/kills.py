"""How much of a call is lost when it is killed at a random moment.

    python -m bench.kills [KILLS]

Each `run` against an echo gets SIGKILL within 3 s of its first frame: in turn the command, its probe, and both. The
loss is the time from the last audio or send that the recording holds, whichever is earlier, to the kill. That includes
up to a frame in which nothing happened. The baseline is the writer's own interval.
"""

import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import numpy as np

import live_monitor
from live_monitor_replay import Audio, Reader, Sent, Start
from live_monitor_replay.writer import FLUSH_INTERVAL_S
from testkit.command import LIVE_MONITOR
from testkit.processes import children, gone
from testkit.servers import StampedEcho, serving
from testkit.speech import talk

VICTIMS = ("command", "probe", "both")
LIMIT_S = 0.5


def lost_s(source, run, victims, after_s):
    server = StampedEcho(0)
    with serving(server) as url:
        command = [LIVE_MONITOR, "run", url, source, "-o", run, "--asr", "tiny", "--live-asr", "none"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            assert server.playing.wait(120)
            [probe] = children(process.pid)
            time.sleep(after_s)
            killed_ns = time.monotonic_ns()
            for pid in {"command": [process.pid], "probe": [probe], "both": [probe, process.pid]}[victims]:
                os.kill(pid, signal.SIGKILL)
        assert gone([probe]), "the probe was left running"
    [scored] = live_monitor.score(run).scored
    assert scored.item.ended_by == "interrupted"
    with Reader(scored.recording) as reader:
        last_ns = {type(event): event.at_ns for event in reader.events()}
    if Start not in last_ns:
        return after_s + 0.02
    return max(0, killed_ns - min(last_ns.get(kind, last_ns[Start]) for kind in (Sent, Audio))) / 1e9


def main():
    kills, moments, losses = int(sys.argv[1]) if sys.argv[1:] else 50, random.Random(0), defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        source = talk("john")[0].cut(0, 10).save(Path(name, "talk.wav"))
        for number in range(kills):
            victims = VICTIMS[number % len(VICTIMS)]
            losses[victims].append(lost_s(source, Path(name, str(number)), victims, moments.uniform(0, 3)))
    for victims, each in losses.items():
        print(
            f"{victims:8}{len(each):3} kills: lost {np.median(each):.3f} s at the median and {max(each):.3f} s at most "
            f"({max(each) / FLUSH_INTERVAL_S:.1f} x the writer's interval); "
            f"{sum(loss > LIMIT_S for loss in each)} lost over {LIMIT_S} s"
        )


if __name__ == "__main__":
    main()
