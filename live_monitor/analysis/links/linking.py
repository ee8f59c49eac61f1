"""Link each word of output to the source word that it translates, for a whole item or while a talk goes on.

1. A search finds the path: the chain of matches, at any lag, that best keeps the order of both sides.
2. Near the path, two words are paired when each is the other's best match by cosine.
3. Any two texts have such pairs. They are links only in a stretch of output where they are closer than by chance.

Times are seconds on one clock for both sides, and each side is in the order in which it was said.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from math import inf
from operator import attrgetter
from statistics import median

import numpy as np

from live_monitor.analysis.links.pairs import confident, mutual_best, spelt_alike
from live_monitor.analysis.links.path import RECENT_TERMS, TIMING_ERROR_S, best_path, on_the_right_repeat
from live_monitor.analysis.links.strays import Strays, strays_in
from live_monitor.analysis.links.subwords import Encode
from live_monitor.analysis.links.terms import Side
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.evidence import WordLink
from live_monitor.languages import units_per_word

# Raise this with any change that can move a link. It is part of the signature.
REVISION = 3

LONGEST_ANTICIPATION_S = 4.0
# Output is matched with the source that follows the last link, however long ago that was said, and with the latest.
_BEHIND_WORDS, _AHEAD_WORDS = 60, 500
LATEST_S = 120.0
# Two readings of a source that repeats itself differ if by this much lag, or this share of the words linked.
_OTHER_LAG_S, _MORE_LINKED = 0.5, 1.03
_ANTICIPATION_COST = 0.1
# What is expected at the start of a live call. It only chooses between repeats of the source.
_OPENING_LAG_S = 3.0

# Output is linked a block at a time. The words before it are context, and those after it stay open to revision.
_CONTEXT_WORDS = 30
_BLOCK_WORDS = 200
_OPEN_WORDS = 60

_START = attrgetter("start_s")


@dataclass(frozen=True)
class Found:
    links: list[WordLink]
    """In the output's order. No word of the output has two."""
    strays: Strays = field(default_factory=dict)
    """The words of output that are not in the target language."""
    longer_lag_s: float | None = None
    """If the source repeats itself, the median lag of another reading that fits the words as well."""


def link_words(
    source: Sequence[TimedWord],
    output: Sequence[TimedWord],
    source_language: str,
    language: str,
    encode: Encode,
    *,
    written: bool = False,
    may_copy: bool = False,
) -> Found:
    """The confident links of a whole item. The language of output that is `written` is checked here.

    Words that are copied from the source are no translation, unless the output `may_copy`.
    """
    if not (source and output):
        return Found([])
    # Output that both begins and ends late is late. If it only begins late, it may have missed the first repeats.
    opening_lag_s = max(0.0, output[-1].start_s - source[-1].start_s)
    linking = partial(Linker, source_language, language, encode, written=written, may_copy=may_copy)
    linker = linking(opening_lag_s)
    links, longer_lag_s = list(chain(*linker.step(source, output))), None
    if links and linker.skipped_repeats:  # to keep the lag steady. But the system may have said every one, late
        counted = list(chain(*linking(None).step(source, output)))
        if len({link.source for link in counted}) > _MORE_LINKED * len({link.source for link in links}):
            links = counted
        elif len(counted) * _MORE_LINKED >= len(links) and _median_s(counted) > _median_s(links) + _OTHER_LAG_S:
            longer_lag_s = _median_s(counted)
    return Found(links, linker.strays, longer_lag_s)


def _median_s(links: Sequence[WordLink]) -> float:
    return median(link.lag_s for link in links)


@dataclass(frozen=True)
class _Progress:
    """The state of the search at one word of the output. The next window takes it up from there."""

    word: int = 0
    place: int = 0
    """The word of the source that the path had reached."""
    lags_s: tuple[float, ...] = ()
    """Along the path, just before."""
    lead: float = -inf
    """By how much the evidence so far favours a translation over chance."""


class Linker:
    """Links a talk while it goes on. The cost of a step does not grow with the talk.

    Among repeats of the source it takes the one that keeps the lag steady, from `opening_lag_s` on. With None, it
    takes each in turn.
    """

    def __init__(
        self,
        source_language: str,
        language: str,
        encode: Encode,
        opening_lag_s: float | None = _OPENING_LAG_S,
        *,
        written: bool = False,
        may_copy: bool = False,
    ) -> None:
        self._source, self._output = Side(source_language, encode), Side(language, encode)
        self.skipped_repeats = False
        self.strays: Strays = {}
        self._languages, self._written, self._may_copy = (source_language, language), written, may_copy
        self._taken: set[int] = set()
        """The words of the source that have a settled link. Said again, their translation is a repeat."""
        self._scale = units_per_word(language)
        self._opening_lag_s = opening_lag_s
        self._settled = 0
        self._progress = _Progress()

    def step(
        self, source: Sequence[TimedWord], output: Sequence[TimedWord], source_until_s: float = inf
    ) -> tuple[list[WordLink], list[WordLink]]:
        """Given all so far: the links that are newly settled, and the later ones, which the next step replaces.

        The last 40 words of each side may differ from the previous step's, unless they are two minutes older than
        the last word of output. The source may run ahead by any amount. If it is only known up to `source_until_s`,
        later output waits for it.
        """
        settled: list[WordLink] = []
        provisional: list[WordLink] = []
        known = bisect_right(output, source_until_s, lo=min(self._settled, len(output)), key=_START)
        while (first := self._settled) < known:
            # The bounds in time keep the window of source short when output is sparse.
            stop = min(known, first + (_BLOCK_WORDS + _OPEN_WORDS) * self._scale)
            stop = bisect_right(output, output[first].start_s + 2 * LATEST_S, first + 1, stop, key=_START)
            following_s = output[min(stop, known - 1)].start_s
            recent = bisect_left(output, following_s - LATEST_S, first, stop, key=_START)
            self._settled = max(recent, stop - _OPEN_WORDS * self._scale)
            links = self._link(source, output, first, stop)
            count = bisect_left(links, self._settled, key=attrgetter("word"))
            settled += links[:count]
            self._taken.update(link.source for link in links[:count])
            if stop == known:
                provisional = links[count:]
                break
        return settled, provisional

    def _link(self, source: Sequence[TimedWord], output: Sequence[TimedWord], first: int, stop: int) -> list[WordLink]:
        """Link the output from `first` to `stop`, and note where the next window begins."""
        before = self._progress
        start = bisect_left(output, output[first].start_s - LATEST_S, before.word, first, key=_START)
        windows = self._windows(source, output[start].start_s, output[stop - 1].start_s)
        said = [word for window in windows for word in source[window.start : window.stop]]
        strays = strays_in(output[start:stop], [] if self._may_copy else said, *self._languages, written=self._written)
        for word in range(first, stop):
            self.strays.pop(word, None)
        self.strays |= {start + at: kind for at, kind in strays.items() if start + at >= first}
        spoken = self._source.terms(source, windows)
        heard = self._output.terms(output, [range(start, stop)], self.strays)
        resume = max(start, self._settled - _CONTEXT_WORDS * self._scale)
        if spoken is None or heard is None:
            self._progress = _Progress(resume, before.place, before.lags_s)
            return []

        lags_s = heard.starts_s[:, None] - spoken.starts_s
        cosines = heard.vectors @ spoken.vectors.T
        anchors = spelt_alike(spoken, heard)
        cosines = np.where(anchors > 0, np.maximum(cosines, anchors), cosines)
        cosines[lags_s < -LONGEST_ANTICIPATION_S] = -1
        earlier_s = before.lags_s or (min(self._opening_lag_s or 0, lags_s[0, 0]),) * RECENT_TERMS
        path = counted = best_path(cosines, spoken.at(before.place))
        if self._opening_lag_s is not None:
            path = on_the_right_repeat(counted, spoken.repeats, lags_s, earlier_s)
            self.skipped_repeats |= bool((path != counted).any())
        cosines[lags_s < -TIMING_ERROR_S] -= _ANTICIPATION_COST
        columns, evidence, clear = mutual_best(cosines, path, spoken, heard)
        translates = len(set(self._languages)) > 1
        linked, leads = confident(evidence, cosines, path, spoken, heard, before.lead, translates=translates)

        if resume > before.word:
            row = heard.at(resume)
            along_s = (*earlier_s, *lags_s[np.arange(row), path[:row]].tolist())
            # Through output that translates nothing, the path wanders.
            places = [before.place, *(spoken.units[path[each]].start for each in np.flatnonzero(linked[: row + 1]))]
            self._progress = _Progress(resume, places[-1], along_s[-RECENT_TERMS:], leads[row])
        return [
            WordLink(source=origin, word=word, lag_s=round(output[word].start_s - source[origin].start_s, 6))
            for row in np.flatnonzero(linked & clear)
            # Where both terms are several characters, these are paired in order.
            for origin, word in zip(spoken.units[columns[row]], heard.units[row], strict=False)
            if word >= first and origin not in self._taken
        ]

    def _windows(self, source: Sequence[TimedWord], from_s: float, until_s: float) -> list[range]:
        """The words of the source that output from this time may translate."""
        scale, place = units_per_word(self._languages[0]), self._progress.place
        earliest = bisect_left(source, from_s - LATEST_S, key=_START)
        latest = bisect_right(source, until_s + LONGEST_ANTICIPATION_S, key=_START)
        near = range(max(0, place - _BEHIND_WORDS * scale), place + _AHEAD_WORDS * scale)
        return [near, range(earliest, latest)] if near.stop < earliest else [range(min(near.start, earliest), latest)]
