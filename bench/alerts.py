"""How soon the drift alert finds a ramp of 0.3 s a minute, and how often it fires on steady lag. A fake clock.

python -m bench.alerts [SEEDS]
"""

import sys
from math import inf
from statistics import median

from testkit.watching import Watched, jitter, ramp, steady


def first_alert_s(source, length_s, extra, seed, kind):
    watched = Watched()
    if source == "one call":
        watched.long_call(length_s, extra, jitter(seed, kind), seed)
    else:
        watched.clips(length_s, extra, jitter(seed, kind))
    return watched.told[0][0] if watched.told else inf


def main():
    seeds = range(1000, 1000 + int((sys.argv[1:] or [100])[0]))
    print("| Source | Jitter of 0.3 s as a | False alert in 30 min | Ramp from the start | Ramp after 10 min |")
    print("|---|---|---|---|---|")
    for source in ("one call", "three clips"):
        for kind in ("bound", "deviation"):
            cells = [f"{sum(first_alert_s(source, 1800, steady, seed, kind) < inf for seed in seeds)} of {len(seeds)}"]
            for from_s in (0, 600):
                found_s = [first_alert_s(source, from_s + 420, ramp(from_s), seed, kind) - from_s for seed in seeds]
                soon = sum(0 < each <= 180 for each in found_s)
                cells.append(f"{soon} within 3 min; median {median(found_s):.0f} s, slowest {max(found_s):.0f} s")
            print(f"| {source} | {kind} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
