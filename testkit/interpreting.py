"""Timelines of systems that translate: they speak in phrases of their own, of uneven length and in another order."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from itertools import groupby

from live_monitor.evidence import Word, WordLink
from live_monitor.metrics.diagnosis import Timeline

_BREATH_S = 0.2


@dataclass(frozen=True)
class Habit:
    cause: str
    ready_s: Callable[[float, float, random.Random], float]
    """When a phrase can be spoken, from its start and its end in the source."""
    every_s: float | None = None
    """It cuts the source by the clock, and not at the speaker's pauses."""
    length: float = 0.95

    def phrases(self, source):
        """Each is a list of places in the source."""
        if self.every_s:
            return [list(each) for _, each in groupby(range(len(source)), lambda at: source[at].end_s // self.every_s)]
        firsts = [at for at in range(len(source)) if not at or source[at].start_s - source[at - 1].end_s >= 0.5]
        return [list(range(first, end)) for first, end in zip(firsts, [*firsts[1:], len(source)], strict=True)]

    def timeline(self, source, *, paced, seed):
        """A phrase is up to 15% longer or shorter than usual. One word in five moves, and 7 in 10 are linked."""
        chance, output, links, now_s = random.Random(seed), [], [], 0
        for phrase in self.phrases(source):
            sent_s = self.ready_s(source[phrase[0]].start_s, source[phrase[-1]].end_s, chance)
            length, now_s = self.length * chance.uniform(0.85, 1.15), max(now_s, sent_s)
            for at in range(1, len(phrase)):
                if chance.random() < 0.1:
                    phrase[at - 1], phrase[at] = phrase[at], phrase[at - 1]
            for at in phrase:
                start_s, end_s = now_s, now_s + length * (source[at].end_s - source[at].start_s)
                if chance.random() < 0.7:
                    links.append(WordLink(source=at, word=len(output), lag_s=start_s - source[at].start_s))
                arrived_s = start_s if paced else sent_s
                output.append(Word(text=source[at].text, start_s=start_s, end_s=end_s, arrived_s=arrived_s))
                pause_s = source[min(at + 1, len(source) - 1)].start_s - source[at].end_s
                now_s = end_s + min(_BREATH_S, max(0, pause_s))
        return Timeline(source, output, links)


HABITS = {
    "keeps 3 s behind, roughly": Habit("steady", lambda start, end, chance: start + chance.uniform(2.7, 3.3), 1),
    "translates every 3 s": Habit("steady", lambda start, end, chance: end // 3 * 3 + 3.5, 3),
    "takes 0.5 to 3 s at random": Habit("steady", lambda start, end, chance: end + chance.uniform(0.5, 3), 2),
    "waits, then takes 1 to 2 s": Habit("waits_for_pause", lambda start, end, chance: end + chance.uniform(1, 2)),
    "waits, longer after a long phrase": Habit("waits_for_pause", lambda start, end, _: end + 0.6 + (end - start) / 4),
    "waits, and is slow to start": Habit("waits_for_pause", lambda start, end, _: end + 0.8 + 4 * (start < 2)),
    "is wordy": Habit("speaks_longer", lambda start, end, chance: start + chance.uniform(1.3, 1.7), 1, 1.45),
    "computes slowly": Habit("falls_behind", lambda start, end, chance: 1.2 * end + chance.uniform(0.5, 1), 2),
    "loses 3 s once": Habit("unclear", lambda start, end, chance: start + 1.5 + 3 * (start > 14), 1),
    "stops for 8 s, then catches up": Habit("unclear", lambda start, end, _: max(start + 1.5, 20.5 * (start > 11)), 1),
}
