"""`score` from its cache, `compare` and `report` on 400 and 4,000 items: CPU time and peak memory of each command.

python -m bench.compare [ITEMS...]

A run is one scored recording, linked under new ids. Then come the seeded trials of how often a difference is called.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

import live_monitor
from bench.cost import cost
from live_monitor.comparison import compare
from testkit.command import LIVE_MONITOR
from testkit.recordings import write_recording
from testkit.results import clip, result_of, talk
from testkit.speech import burst, sentences

TRIALS = 1000


def grow(recording, run, count):
    header = json.loads((recording / "header.json").read_text())
    for index in range(count):
        copy = run / f"{index:05}"
        shutil.copytree(recording, copy, copy_function=os.link, ignore=shutil.ignore_patterns("header.json"))
        (copy / "header.json").write_text(json.dumps(header | {"id": copy.name}))
    return run


def commands(counts, scratch):
    source, reply = sentences("ljspeech")[1], sentences("john")[1]
    recordings = [
        write_recording(scratch / name, source, burst(reply, at_s), reference=reply.text)
        for name, at_s in (("early", 1), ("late", 1.2))
    ]
    for recording in recordings:
        live_monitor.score(recording, word_lag=False)
    print(f"| Command | Items | CPU, s | Times that of {counts[0]} | Peak, MB |\n|---|--:|--:|--:|--:|")
    first_s = {}
    for count in counts:
        a, b = (grow(recording, scratch / f"{recording.name}-{count}", count) for recording in recordings)
        for run in (a, b):
            cost(
                LIVE_MONITOR, "score", run, "--json", "--no-word-lag"
            )  # fills the cache of scores; the words are already there
        for command in (["score", a, "--json"], ["compare", a, b], ["report", a, "-o", scratch / f"{count}.html"]):
            cpu_s, peak_mb = cost(LIVE_MONITOR, *command, "--no-word-lag")
            ratio = cpu_s / first_s.setdefault(command[0], cpu_s)
            print(f"| `{command[0]}` | {count:,} | {cpu_s:.1f} | {ratio:.1f} | {peak_mb:.0f} |", flush=True)


def clips(generator, count, shifts_s):
    own_s = generator.uniform(1, 3, count)
    lags_s = (own_s + shift_s + generator.normal(0, 0.1, count) for shift_s in shifts_s)
    return [result_of(clip(str(index), lag_s) for index, lag_s in enumerate(each)) for each in lags_s]


def talks(generator, carry, shifts_s):
    lags_s = generator.normal(0, 0.3, (len(shifts_s), 100))
    for index in range(1, 100):
        lags_s[:, index] = carry * lags_s[:, index - 1] + np.sqrt(1 - carry**2) * lags_s[:, index]
    others = dict.fromkeys(["stream_laal_s", "lag_p50_s", "lag_p90_s", "coverage"])
    return [
        result_of([talk("talk", (2 + shift_s + each).tolist(), references=[""] * 100, metrics=others)])
        for shift_s, each in zip(shifts_s, lags_s, strict=True)
    ]


def trials():
    print("\n| Trial | Equal systems called different | 200 ms found |\n|---|--:|--:|")
    cases = [(f"{count} clips", clips, count, "laal_s") for count in (30, 10, 5)]
    cases += [(f"One talk, correlation {carry}", talks, carry, "long_yaal_s") for carry in (0, 0.7, 0.9)]
    for label, make, setting, metric in cases:
        generator, alarms, found = np.random.default_rng(0), 0, 0
        for _ in range(TRIALS):
            _, equal, slower = compare(make(generator, setting, (0, 0, 0.2)), "abc").metrics[metric].differences
            alarms += equal.significant
            found += slower.verdict == "worse"
        print(f"| {label} | {alarms / TRIALS:.1%} | {found / TRIALS:.1%} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        commands([int(count) for count in sys.argv[1:]] or [400, 4000], Path(folder))
    trials()
