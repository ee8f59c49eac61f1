"""The echo that acts a cause, on a fake clock. What was built in is found by building it again without each cause."""

import random
from dataclasses import replace
from functools import cached_property
from statistics import fmean

import numpy as np

from live_monitor.cli.systems.actor import FRAME_S, Act, Actor
from live_monitor.evidence import Word, WordLink
from live_monitor.metrics.diagnosis import Timeline
from testkit.speech import RATE, Script, silence

# In the order of the echo's steps, with the setting that brings each cause in.
STEPS = {
    "network_s": "round_trip_s",
    "falls_behind_s": "slowness",
    "waits_for_pause_s": "pause_s",
    "speaks_longer_s": "length",
}


def talk_of(clips, pauses_s=(0.6, 1.3), seed=0):
    chance = random.Random(seed)
    return sum((clip + silence(chance.uniform(*pauses_s)) for clip in clips), silence(0.5))


class Performance:
    """One call. The source is sent in frames of 20 ms, and each piece plays once it has come and the last is over."""

    def __init__(self, source, act):
        self.source, self.act = source, act
        actor, pcm, size = Actor(act), (source + silence(2)).pcm, 2 * RATE // 50
        sent = ((at + size) / 2 / RATE for at in range(0, len(pcm), size))
        fed = (actor.feed(at_s, pcm[n * size : (n + 1) * size]) for n, at_s in enumerate(sent))
        self.pieces = [each._replace(due_s=each.due_s + act.round_trip_s) for pieces in fed for each in pieces]
        self.played_s, end_s = [], 0
        for piece in self.pieces:
            start_s = max(end_s, piece.due_s)
            self.played_s.append((start_s, end_s := start_s + len(piece.pcm) / 2 / RATE))
        self._frames = np.array([each.frame for each in self.pieces])

    @property
    def script(self):
        return Script(tuple((each.due_s, each.pcm) for each in self.pieces))

    @property
    def heard_pcm(self):
        """As the other channel of a stereo file would have it."""
        heard = bytearray()
        for piece, (start_s, _) in zip(self.pieces, self.played_s, strict=True):
            heard += bytes(max(0, 2 * round(start_s * RATE) - len(heard))) + piece.pcm
        return bytes(heard)

    def heard(self, said_s):
        """When that moment of the source is heard, and when it arrived."""
        at = min(np.searchsorted(self._frames, int(said_s / FRAME_S)), len(self.pieces) - 1)
        start_s, end_s = self.played_s[at]
        share = np.clip(said_s / FRAME_S - self._frames[at], 0, 1)
        return float(start_s + share * (end_s - start_s)), self.pieces[at].due_s

    def lag_s(self, starts_s, **changes):
        """The mean, for words that start then, if the echo is built with these changes."""
        act = replace(self.act, **changes)
        other = self if act == self.act else Performance(self.source, act)
        return fmean(other.heard(start_s)[0] - start_s for start_s in starts_s)

    def true_parts(self, starts_s):
        """Computing that just keeps up is a steady delay, and so is the time that it takes to be sure of a pause."""
        without = {field: getattr(Act, field) for field in STEPS.values()} | {"slowness": min(1, self.act.slowness)}
        delay = {"delay_s": max(self.act.delay_s, self.act.pause_s)}
        parts = {"steady_s": self.lag_s(starts_s, **delay, **without), "unexplained_s": 0}
        for name, field in STEPS.items():
            is_there = without.pop(field) != getattr(self.act, field)
            parts[name] = self.lag_s(starts_s, **delay, **without) - sum(parts.values()) if is_there else 0
        return parts

    def true_estimates(self, starts_s):
        return {
            "faster_10_s": self.lag_s(starts_s, length=self.act.length / 1.1),
            "faster_20_s": self.lag_s(starts_s, length=self.act.length / 1.2),
            "pauses_trimmed_s": self.lag_s(starts_s, kept_pause_s=0.12),
            "no_network_s": self.lag_s(starts_s, round_trip_s=0),
        }

    @cached_property
    def _breaks_s(self):
        pairs = zip(self.played_s, self.played_s[1:], strict=False)
        return [(end_s, start_s) for (_, end_s), (start_s, _) in pairs if start_s > end_s + 1e-6]

    def timeline(self, *, stereo=False, linked=1, error_s=0, seed=0):
        """From the source's known word times, with no recogniser. Only a share of the words is `linked`."""
        chance, source, output = random.Random(seed), [], []
        for text, start_s, end_s in self.source.words:
            (heard_s, arrived_s), (until_s, _) = self.heard(start_s + 1e-3), self.heard(end_s - 1e-3)
            source.append(Word(text=text, start_s=start_s, end_s=end_s, arrived_s=start_s))
            heard_s += chance.gauss(0, error_s)
            output.append(Word(text=text, start_s=heard_s, end_s=max(heard_s, until_s), arrived_s=arrived_s))
        pairs = enumerate(zip(source, output, strict=True))
        links = [WordLink(source=at, word=at, lag_s=b.start_s - a.start_s) for at, (a, b) in pairs]
        links = [each for each in links if chance.random() < linked]
        if stereo:
            return Timeline(source, output, links, stalls=None)
        stalls = [(a, b) for a, b in self._breaks_s if any(each.start_s < a < each.end_s for each in output)]
        return Timeline(source, output, links, stalls, self.act.round_trip_s)
