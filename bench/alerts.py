"""How soon the drift alert finds a ramp of 0.3 s a minute, and how often it fires on steady lag. A fake clock.

python -m bench.alerts [SEEDS]
python -m bench.alerts delivery [SEEDS [FIRST]]

The second form does the same for the delivery alert, in one long call.
"""

import sys
from functools import partial
from math import inf
from statistics import median

from live_monitor.watching.falls import Delivery, Spoken
from testkit.watching import WORD_S, Watched, delivering, jitter, ramp, steady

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


def first_fall_s(delivered):
    delivery, words = Delivery(), [Spoken(at * WORD_S, each, "") for at, each in enumerate(delivered)]
    for count in range(20, len(words), 20):
        delivery.follow(words[:count])
        if delivery.fall:
            return count * WORD_S
    return inf


def falls(count=50, first=1000):
    seeds, before = range(first, first + count), round(600 / WORD_S)
    print("| Usually | Words lost together | False alerts in 30 min | Falls to | Found in 10 min | Median, s |")
    print("|--:|--:|--:|--:|--:|--:|")
    for usual, words, fallen in ((0.97, 5, 0.65), (0.97, 16, 0.65), (0.97, 5, 0.8), (0.75, 5, 0.5), (0.75, 16, 0.5)):
        false = sum(first_fall_s(delivering(seed, (3 * before, usual), words=words)) < inf for seed in seeds)
        found_s = [
            first_fall_s(delivering(seed, (before, usual), (before, fallen), words=words)) - 600 for seed in seeds
        ]
        found = sum(0 < each < inf for each in found_s)
        print(f"| {usual:.0%} | {words} | {false} | {fallen:.0%} | {found} | {median(found_s):.0f} |", flush=True)


if __name__ == "__main__":
    if sys.argv[1:2] == ["delivery"]:
        falls(*map(int, sys.argv[2:]))
    else:
        main()
