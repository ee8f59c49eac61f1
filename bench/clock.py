"""The probe's timing over a long call to `serve echo`, with both models and the live view running.

    python -m bench.clock [MINUTES]

The baseline runs at the same time: a loop that sleeps for 20 ms, as a simple client would.
"""

import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np

from live_monitor_replay import Audio, Reader, Sent
from testkit.command import served, with_live_view
from testkit.speech import Clip, talk

DELAY_S = 1.0
FRAME_S = 0.02


def sleep_for_intervals(minutes, drifts_ms):
    began, frames = time.monotonic(), round(minutes * 60 / FRAME_S)
    for _ in range(frames):
        time.sleep(FRAME_S)
    drifts_ms.append(1000 * (time.monotonic() - began - frames * FRAME_S))


def main():
    minutes = float(sys.argv[1]) if sys.argv[1:] else 10
    source = Clip(np.resize(talk("john")[0].audio, round(minutes * 60 * 16_000)))
    drifts_ms = []
    baseline = threading.Thread(target=sleep_for_intervals, args=(minutes, drifts_ms))
    with tempfile.TemporaryDirectory() as name, served("echo", "--delay-s", DELAY_S) as url:
        scratch = Path(name)
        baseline.start()
        result, _ = with_live_view("run", url, source.save(scratch / "source.wav"), "-o", scratch / "run")
        with Reader(scratch / "run" / "source") as reader:
            events = list(reader.events())
    baseline.join()

    sent = [event for event in events if isinstance(event, Sent)]
    echoes = zip(sent, (event for event in events if isinstance(event, Audio)), strict=False)
    lateness_ms = np.array([event.began_ns - event.due_ns for event in sent]) / 1e6
    error_ms = np.array([back.at_ns - out.due_ns for out, back in echoes]) / 1e6 - 1000 * DELAY_S
    minute = round(60 / FRAME_S)
    print(result["items"][0]["instrument"], f"{len(result['items'][0]['words'])} words")
    for label, values in (("Send lateness", lateness_ms), ("Error of the known delay", error_ms)):
        p50, p99, most = np.percentile(values, [50, 99, 100])
        drift = np.median(values[-minute:]) - np.median(values[:minute])
        print(f"{label}: p50 {p50:.2f}, p99 {p99:.2f}, max {most:.1f} ms; last minute less first {drift:+.2f} ms")
    print(f"Baseline, sleeping for each interval: {drifts_ms[0]:.0f} ms behind after {minutes:g} minutes")


if __name__ == "__main__":
    main()
