"""Link each word of output to the source word that it translates, for a whole item or while a talk goes on.

1. A search finds the path: the place in the source that the output has reached at each word.
2. Near the path, two words are paired when each is the other's best match by cosine.
3. Any two texts have such pairs. They are links only in a stretch of output where they are closer than by chance.

Times are seconds on one clock for both sides, and each side is in the order in which it was said.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from math import inf
from operator import attrgetter
from statistics import median

import numpy as np

from live_monitor.analysis.links.pairs import confident, mutual_best
from live_monitor.analysis.links.path import RECENT_TERMS, TIMING_ERROR_S, best_path, on_the_right_repeat
from live_monitor.analysis.links.subwords import Encode
from live_monitor.analysis.links.terms import UNTRANSLATED_RUN, Side, copied, spelling_of
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.languages import units_per_word
from live_monitor.result import WordLink

# Raise this with any change that can move a link. It is part of the signature.
REVISION = 1

# The lags that can be found.
LONGEST_LAG_S = 120.0
LONGEST_ANTICIPATION_S = 4.0
# If this share of the links is close to the longest lag, others lie beyond it.
_NEAR_LONGEST_S, _SHARE_NEAR_LONGEST = 0.95 * LONGEST_LAG_S, 0.01
# Two readings of a source that repeats itself differ if by this much lag, or this share of the words linked.
_OTHER_LAG_S, _MORE_LINKED = 0.5, 1.03
_ANTICIPATION_COST = 0.1
# What is expected at the start of a live call. It only chooses between repeats of the source.
_OPENING_LAG_S = 3.0

# Output is linked a block at a time. The words before it are context, and those after it stay open to revision.
_CONTEXT_WORDS = 30
_BLOCK_WORDS = 200
_OPEN_WORDS = 60

NO_SOURCE_WORDS = "no words were found in the source"
_START = attrgetter("start_s")


@dataclass(frozen=True)
class Found:
    links: list[WordLink]
    """In the output's order. No word of the output has two."""
    reason: str | None = None
    """Why there are none."""
    longer_lag_s: float | None = None
    """If the source repeats itself, the median lag of another reading that fits the words as well."""


def link_words(
    source: Sequence[TimedWord], output: Sequence[TimedWord], source_language: str, language: str, encode: Encode
) -> Found:
    """The confident links of a whole item, or none and the reason. Output marked `foreign` is never linked."""
    if not source:
        return Found([], NO_SOURCE_WORDS)
    if not output:
        return Found([], "no words were found in the output")
    if all(word.foreign for word in output):
        return Found([], "the output is not in the target language")
    # Output that both begins and ends late is late. If it only begins late, it may have missed the first repeats.
    opening_lag_s = max(0.0, output[-1].start_s - source[-1].start_s)
    linker = Linker(source_language, language, encode, opening_lag_s)
    if not (links := list(chain(*linker.step(source, output)))):
        heard, spoken = ([spelling_of(word.text) for word in side] for side in (output, source))
        if source_language != language and copied(heard, spoken, UNTRANSLATED_RUN).mean() > 0.5:
            return Found([], "the output repeats the source, and is not in the target language")
        return Found([], "too little of the output matches the source to count as its translation")

    longer_lag_s = None
    if linker.skipped_repeats:  # to keep the lag steady. But the system may have said every one, late
        counted = list(chain(*Linker(source_language, language, encode, None).step(source, output)))
        if len({link.source for link in counted}) > _MORE_LINKED * len({link.source for link in links}):
            links = counted
        elif len(counted) * _MORE_LINKED >= len(links) and _median_s(counted) > _median_s(links) + _OTHER_LAG_S:
            longer_lag_s = _median_s(counted)
    if _median_s(links) < -TIMING_ERROR_S:
        return Found([], "most of the output comes before the source words that it matches")
    if sum(link.lag_s > _NEAR_LONGEST_S for link in links) > _SHARE_NEAR_LONGEST * len(links):
        return Found([], f"the lag reaches {LONGEST_LAG_S:g} s, the longest that can be followed")
    return Found(links, longer_lag_s=longer_lag_s)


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
    """Links a talk while it goes on. Neither the cost of a step nor the memory held grows with the talk.

    Among repeats of the source it takes the one that keeps the lag steady, from `opening_lag_s` on. With None, it
    takes each in turn.
    """

    def __init__(
        self, source_language: str, language: str, encode: Encode, opening_lag_s: float | None = _OPENING_LAG_S
    ) -> None:
        self._source, self._output = Side(source_language, encode), Side(language, encode)
        self.skipped_repeats = False
        self._translates = source_language != language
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
            stop = bisect_right(output, output[first].start_s + 2 * LONGEST_LAG_S, first + 1, stop, key=_START)
            following_s = output[min(stop, known - 1)].start_s
            recent = bisect_left(output, following_s - LONGEST_LAG_S, first, stop, key=_START)
            self._settled = max(recent, stop - _OPEN_WORDS * self._scale)
            links = self._link(source, output, first, stop)
            count = bisect_left(links, self._settled, key=attrgetter("word"))
            settled += links[:count]
            if stop == known:
                provisional = links[count:]
                break
        return settled, provisional

    def _link(self, source: Sequence[TimedWord], output: Sequence[TimedWord], first: int, stop: int) -> list[WordLink]:
        """Link the output from `first` to `stop`, and note where the next window begins."""
        before = self._progress
        start = bisect_left(output, output[first].start_s - LONGEST_LAG_S, before.word, first, key=_START)
        earliest = bisect_left(source, output[start].start_s - LONGEST_LAG_S, key=_START)
        latest = bisect_right(source, output[stop - 1].start_s + LONGEST_ANTICIPATION_S, key=_START)
        spoken = self._source.terms(source, range(earliest, latest))
        heard = self._output.terms(output, range(start, stop), spoken.spellings if spoken and self._translates else ())
        resume = max(start, self._settled - _CONTEXT_WORDS * self._scale)
        if spoken is None or heard is None:
            self._progress = _Progress(resume, before.place, before.lags_s)
            return []

        lags_s = heard.starts_s[:, None] - spoken.starts_s
        cosines = heard.vectors @ spoken.vectors.T
        cosines[(lags_s < -LONGEST_ANTICIPATION_S) | (lags_s > LONGEST_LAG_S)] = -1
        earlier_s = before.lags_s or (min(self._opening_lag_s or 0, lags_s[0, 0]),) * RECENT_TERMS
        path = counted = best_path(cosines, spoken.at(before.place))
        if self._opening_lag_s is not None:
            path = on_the_right_repeat(counted, spoken.repeats, lags_s, earlier_s)
            self.skipped_repeats |= bool((path != counted).any())
        cosines[lags_s < -TIMING_ERROR_S] -= _ANTICIPATION_COST
        columns, evidence, clear = mutual_best(cosines, path, spoken, heard)
        linked, leads = confident(evidence, spoken, heard, before.lead)

        if resume > before.word:
            row = heard.at(resume)
            along_s = (*earlier_s, *lags_s[np.arange(row), path[:row]].tolist())
            self._progress = _Progress(resume, spoken.units[path[row]].start, along_s[-RECENT_TERMS:], leads[row])
        return [
            WordLink(source=origin, word=word, lag_s=round(output[word].start_s - source[origin].start_s, 6))
            for row in np.flatnonzero(linked & clear)
            # Where both terms are several characters, these are paired in order.
            for origin, word in zip(spoken.units[columns[row]], heard.units[row], strict=False)
            if word >= first
        ]
