"""`score` from its cache, `compare` and `report` on 400 and 4,000 items: CPU time and peak memory of each command.

python -m bench.compare [ITEMS...]
python -m bench.compare intervals|gate|ranks

A run is one scored recording, linked under new ids. Then come the seeded trials of how often a difference is called,
a gate passes and a ranking is right. The second form runs one of those alone.
"""

import json
import os
import shutil
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

import live_monitor
from bench.cost import cost
from live_monitor.comparison import compare, gate, rank
from live_monitor.languages import counted
from testkit.command import LIVE_MONITOR
from testkit.recordings import write_recording
from testkit.results import clip, result_of, talk
from testkit.speech import burst, sentences
from testkit.trials import TIERS, TRUE_RANKS, accounted, by_phrase, entrants, material, played

TRIALS = 1000
GATES = 200
RANKINGS = 40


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


def wandering(generator, carry, *runs):
    lags_s = generator.normal(0, 0.3, (*runs, 100))
    for index in range(1, 100):
        lags_s[..., index] = carry * lags_s[..., index - 1] + np.sqrt(1 - carry**2) * lags_s[..., index]
    return lags_s


def talks(generator, carry, shifts_s):
    lags_s = wandering(generator, carry, len(shifts_s))
    others = dict.fromkeys(["stream_laal_s", "lag_p50_s", "lag_p90_s", "coverage"]) | {"laal_s": 2}
    return [
        result_of([talk("talk", (2 + shift_s + each).tolist(), references=[""] * 100, metrics=others)])
        for shift_s, each in zip(shifts_s, lags_s, strict=True)
    ]


def intervals():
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


def calls(generator, setting):
    """A function that makes a run of one test set, given what has changed."""
    count, repeats, noise_s = setting
    own = material(generator, count)
    return lambda lag_s=2, **others: played(generator, own, lag_s, noise_s=noise_s, repeats=repeats, **others)


def one_talk(generator, carry):
    """100 sentences of 16 words. The lag carries over from each to the next, and late ones come in one stretch."""

    def run(lag_s=2, misses=0.05, late=0):
        lags_s = np.repeat(lag_s + wandering(generator, carry), 16) + generator.normal(0, 0.3, 1600)
        lags_s[800 : 800 + round(late * 1600)] += 15
        lost = by_phrase(generator, 1600, misses, spread=0.2, words=8)
        return result_of([accounted("talk", np.where(lost, None, lags_s))])

    return run


def gates(first_seed=1000):
    """A false alarm is the rarest, so equal systems get the most trials."""
    changes = {"+200 ms": {"lag_s": 2.2}, "+1 s": {"lag_s": 3}, "A third missed": {"lag_s": 1.6, "misses": 0.35}}
    changes["40% late"] = {"late": 0.4}
    print(f"\n| Trial | Equal: passed, worse | {' | '.join(changes)} |\n|---|{'--:|' * 5}")
    settings = (30, 1, 0.1), (10, 1, 0.1), (5, 1, 0.1), (5, 1, 0.5)
    cases = [(f"{counted(each[0], 'clip')} x {each[1]}, {each[2]} s of noise", calls, each) for each in settings]
    cases.append(("One talk, correlation 0.7", one_talk, 0.7))
    for label, make, setting in cases:
        seen = defaultdict(list)
        for trial in range(GATES):
            run = make(np.random.default_rng(first_seed + trial), setting)
            baseline, tried = run(), {"Equal": {}} | ({"+200 ms": changes["+200 ms"]} if trial % 2 else {})
            for name, change in (tried | changes if trial % 10 == 0 else tried).items():
                seen[name].append(gate(compare([baseline, run(**change)], "ab")).outcome)
        shares = (
            [seen[name].count(each) / len(seen[name]) for each in ("passed", "worse")] for name in ("Equal", *changes)
        )
        print(f"| {label} | {' | '.join(f'{passed:.1%}, {worse:.1%}' for passed, worse in shares)} |", flush=True)


def ranks():
    print("\n| Trial | Ranks all right | Equal systems parted |\n|---|--:|--:|")
    for label, count, errors, true in (
        ("Three tiers, 100 clips", 100, TIERS, TRUE_RANKS),
        ("Three tiers, 30 clips", 30, TIERS, TRUE_RANKS),
        ("All equal, 30 clips", 30, [0.25] * 10, [1] * 10),
    ):
        generator, right, parted = np.random.default_rng(0), 0, 0
        for _ in range(RANKINGS):
            [regime] = rank(*entrants(generator, count, errors)).regimes
            found = [each.rank for each in sorted(regime.standings, key=lambda each: each.run)]
            right += found == true
            parted += len(set(zip(true, found, strict=True))) > len(set(true))
        print(f"| {label} | {right} of {RANKINGS} | {parted} of {RANKINGS} |", flush=True)


if __name__ == "__main__":
    trials = {"intervals": intervals, "gate": gates, "ranks": ranks}
    if not (chosen := [name for name in sys.argv[1:] if name in trials]):
        with tempfile.TemporaryDirectory() as folder:
            commands([int(count) for count in sys.argv[1:]] or [400, 4000], Path(folder))
    for name in chosen or trials:
        trials[name]()
