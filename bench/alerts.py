"""How soon the drift alert finds a ramp of 0.3 s a minute, and how often it fires on steady lag. A fake clock.

python -m bench.alerts [SEEDS]
"""

import sys
from functools import partial
from math import inf
from statistics import median

from testkit.watching import Watched, jitter, ramp, steady

# What is watched, and what each draw of the jitter moves.
SOURCES = {
    "One call | Each phrase": Watched.long_call_by_word,
    "Three clips | Each word": partial(Watched.clips_by_word, words_alike=1),
    "Three clips | Each phrase": Watched.clips_by_word,
    "Three clips | Each call": partial(Watched.clips_by_word, words_alike=100),
    "One call, no word lag | Each sentence": Watched.long_call,
}


def first_alert_s(play, length_s, extra, seed, kind):
    watched = play(Watched(), length_s, extra, jitter(seed, kind))
    return watched.told[0][0] if watched.told else inf


def main():
    seeds = range(1000, 1000 + int((sys.argv[1:] or [100])[0]))
    print("| Source | Jitter moves | 0.3 s is a | False alert in 30 min | Ramp from the start | Ramp after 10 min |")
    print("|---|---|---|---|---|---|")
    for source, play in SOURCES.items():
        for kind in ("bound", "deviation"):
            cells = [f"{sum(first_alert_s(play, 1800, steady, seed, kind) < inf for seed in seeds)} of {len(seeds)}"]
            for from_s in (0, 600):
                found_s = [first_alert_s(play, from_s + 420, ramp(from_s), seed, kind) - from_s for seed in seeds]
                soon = sum(0 < each <= 180 for each in found_s)
                cells.append(f"{soon} within 3 min; median {median(found_s):.0f} s, slowest {max(found_s):.0f} s")
            print(f"| {source} | {kind} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
