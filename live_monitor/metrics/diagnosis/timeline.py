"""An item as steps from one linked word to the next, and those steps played again. Times are seconds from time zero."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from live_monitor.evidence import Word, WordLink
from live_monitor.metrics.statistics import Floats, longest_rise

Flags = NDArray[np.bool_]

# A shorter silence is part of speaking.
SHORTEST_PAUSE_S = 0.15
# Of several pauses this long in one step, the last is where the linked word's phrase begins.
_LONG_PAUSE_S = 0.6
_BEFORE_ALL_S = 1e6
# A word that lasts longer than this, and is so many times slower than usual, has had a laugh taken into it.
_LONGEST_WORD_S, _SLOWEST_WORD = 1, 3


@dataclass(frozen=True)
class Timeline:
    """All that a diagnosis rests on."""

    source: Sequence[Word]
    output: Sequence[Word]
    links: Sequence[WordLink]
    stalls: Sequence[tuple[float, float]] | None = ()
    """When playback ran dry inside speech, in order. None if arrivals are not known, as in a stereo file."""
    round_trip_s: float | None = None
    is_text: bool = False
    network_is_uneven: bool = False
    """It is known to lose packets, or to vary in its delay."""
    holes_s: float = 0
    """In place of stalls: how much dead silence the audio has in the middle of its sounds."""


@dataclass(frozen=True)
class Turns:
    """The source, cut at some of its pauses. Each array has an entry for each step."""

    begins: Flags
    ends_s: Floats
    """When the turn that holds the step's word ends."""


class Side:
    """The source or the output. Each array has an entry for each step, which ends as its word starts."""

    def __init__(
        self, words: Sequence[Word], linked: Sequence[int], stalls: Sequence[tuple[float, float]] = ()
    ) -> None:
        starts_s, ends_s, arrivals_s = np.array([(each.start_s, each.end_s, each.arrived_s) for each in words]).T
        held_s = np.where(_holds_a_pause(words), ends_s - starts_s - _usual_lengths_s(words), 0)
        starts_s += held_s
        self._linked = np.array(linked)
        self._ends_s: Floats = ends_s
        edges_s = np.array([(-_BEFORE_ALL_S, -_BEFORE_ALL_S), *stalls]).ravel()
        dry_s = np.cumsum(np.diff(edges_s, prepend=edges_s[0]) * (np.arange(len(edges_s)) % 2))
        dry_by_start_s, dry_by_end_s = np.interp(starts_s, edges_s, dry_s), np.interp(ends_s, edges_s, dry_s)
        gaps_s = (starts_s - dry_by_start_s)[1:] - (ends_s - dry_by_end_s)[:-1]
        self._pauses_s = pauses_s = np.append(_BEFORE_ALL_S, np.where(gaps_s < SHORTEST_PAUSE_S, 0, gaps_s))
        firsts = [0, *(self._linked[:-1] + 1)]
        resumes = [
            last - int(np.minimum(pauses_s[first : last + 1][::-1], _LONG_PAUSE_S).argmax())
            for first, last in zip(firsts, linked, strict=True)
        ]

        def per_step(by_word: Floats) -> Floats:
            return np.asarray(np.diff(by_word[self._linked], prepend=by_word[linked[0]]))

        self.at_s: Floats = starts_s[self._linked]
        self.arrived_s: Floats = arrivals_s[self._linked]
        self.pause_s: Floats = np.maximum.reduceat(pauses_s[: linked[-1] + 1], firsts)
        """The longest pause, or 0. That of the first step is endless."""
        self.resumed_s: Floats = starts_s[resumes]
        """When the word after that pause starts."""
        self._paused_s: Floats = ends_s[np.array(resumes) - 1]
        self.resumption_arrived_s: Floats = arrivals_s[resumes]
        self.stalled_s = per_step(np.asarray(dry_by_start_s))
        self.silent_s = per_step(np.cumsum(pauses_s))
        self.spare_s = per_step(np.cumsum(np.maximum(0, pauses_s - held_s - SHORTEST_PAUSE_S)))
        """What is saved by cutting each pause to the shortest. What was taken into a word is sound, and stays."""
        self.speech_s = per_step(starts_s) - self.silent_s - self.stalled_s

    def turn_ends_s(self, pause_s: float) -> Floats:
        """When each pause of this length begins. The last is the end of all speech."""
        return self._ends_s[self._before(pause_s)]

    def turns(self, pause_s: float) -> Turns:
        """Cut at every pause of this length."""
        lasts = self._before(pause_s)
        return Turns(self.pause_s >= pause_s, self._ends_s[lasts[np.searchsorted(lasts, self._linked)]])

    def turns_at(self, chosen: Flags) -> Turns:
        """Cut at those of these steps that have a pause, or follow one: the first word after it is often mistimed."""
        has_pause = np.append(False, self.pause_s[1:] > 0)
        begins = chosen & (has_pause | np.append(False, (has_pause & ~chosen)[:-1]))
        paused_s = np.where(has_pause, self._paused_s, np.roll(self._paused_s, 1))[begins]
        begins[0] = True
        ends_s = np.append(paused_s, self.turns(SHORTEST_PAUSE_S).ends_s[-1])
        return Turns(begins, ends_s[np.cumsum(begins) - 1])

    def _before(self, pause_s: float) -> NDArray[np.intp]:
        return np.flatnonzero(np.append(self._pauses_s[1:] >= pause_s, True))


class Steps:
    """Only the links that keep the order of both sides make steps, if their words are well timed. There must be one."""

    def __init__(self, timeline: Timeline) -> None:
        in_source, in_output = _holds_a_pause(timeline.source), _holds_a_pause(timeline.output)
        timed = [each for each in timeline.links if not (in_source[each.source] or in_output[each.word])]
        chain = _in_order(timed or timeline.links)
        self.said = Side(timeline.source, [each.source for each in chain])
        self.heard = Side(timeline.output, [each.word for each in chain], timeline.stalls or ())
        self.is_text, self.shows_arrivals = timeline.is_text, timeline.stalls is not None
        if not self.shows_arrivals:
            self.heard.arrived_s = self.heard.at_s
        said_s = self.said.speech_s.sum()
        self.length = float(self.heard.speech_s.sum() / said_s) if said_s > 0 and not self.is_text else 1
        """How many times as long as the speaker the system takes to say the same, without pauses or stalls."""
        self.holes = timeline.holes_s / said_s if said_s > 0 else 0
        """How much of that length may be stalls after all."""
        in_chain, in_all = ([each.word for each in links] for links in (chain, timeline.links))
        self._of_link = np.searchsorted(in_chain, in_all).clip(max=len(chain) - 1)

    def mean(self, by_step: Floats) -> float:
        """Over all links. One that is out of order counts as the step in which it was heard."""
        return float(by_step[self._of_link].mean())

    def replayed(self, ready_s: Floats, takes_s: Floats) -> Floats:
        """When each step's word is heard, if the step takes so long and the word is never heard before it is ready.

        t_i = max(ready_i, t_(i-1) + takes_i), and no word is later than it really was.
        """
        elapsed_s = np.cumsum(takes_s)
        ready_s = np.minimum(ready_s, self.heard.at_s)
        return np.minimum(self.heard.at_s, elapsed_s + np.maximum.accumulate(ready_s - elapsed_s))


def _holds_a_pause(words: Sequence[Word]) -> Flags:
    lengths_s = np.array([each.end_s - each.start_s for each in words])
    holds: Flags = lengths_s > np.maximum(_LONGEST_WORD_S, _SLOWEST_WORD * _usual_lengths_s(words))
    return holds


def _usual_lengths_s(words: Sequence[Word]) -> Floats:
    letters: Floats = np.array([max(1, len(each.text)) for each in words], float)
    return letters * float(np.median([each.end_s - each.start_s for each in words] / letters))


def _in_order(links: Sequence[WordLink]) -> list[WordLink]:
    """The longest chain that moves forward on both sides."""
    links = sorted(links, key=lambda each: (each.word, -each.source))
    return [links[at] for at in longest_rise([each.source for each in links], strictly=True)]
