"""The figures of the recent past. Times are seconds on the watch's clock."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from live_monitor.analysis.sentences.lags import drift_of
from live_monitor.analysis.snapshot import WordLag
from live_monitor.catalogue import is_latency
from live_monitor.evidence import Segment
from live_monitor.metrics import word_lag_drift
from live_monitor.metrics.aggregation import (
    BY_TURN,
    POOLED_LAGS,
    Points,
    combined,
    figure_of,
    pooled_lags,
    sentence_points,
    summarise,
)
from live_monitor.metrics.budgets import FAILURE_RATE, value_of
from live_monitor.result import Budget, Scored, Summary
from live_monitor.scoring.by_sentence import LEAST_COVERAGE
from live_monitor.scoring.by_word import LAGS as WORD_LAGS
from live_monitor.watching.watch_events import Figures

BY_SENTENCE = (*POOLED_LAGS, "coverage", "drift_s_per_min")
# With fewer, one sentence that is still being translated would decide a figure.
FEWEST_SENTENCES = 5
FEWEST_WORDS = 20
SHARES = "delivered_share", "added_share"
# With fewer, one phrase would decide a share while a call goes on.
FEWEST_FOR_A_SHARE, FEWEST_TURNS = 60, 3
BY_PART = *SHARES, *BY_TURN


class _Placed(NamedTuple):
    """A sentence on the watch's clock, with the time at which its call began."""

    zero_s: float
    sentence: Segment


class RollingWindow:
    """It ends at the latest measurement and not at the present, so that it holds its figures between calls.

    Words, turns and sentences count as they are measured. All other figures are those of the calls that ended in it.
    """

    def __init__(self, length_s: float, budgets: Sequence[Budget] = ()) -> None:
        self.figures: Figures = {}
        """A figure that is not due yet is absent, and one that could not be measured is None."""
        self.reasons: dict[str, str] = {}
        self.signature = ""
        self._length_s = length_s
        self._calls: deque[tuple[float, Scored]] = deque()
        self._summary: Summary | None = None
        self._percentiles = [budget for budget in budgets if budget.over_items]
        self._over_calls: Figures = {}
        self._closed: deque[_Placed] = deque()
        self._groups = 0
        self._current: list[_Placed] = []
        self._word_calls: deque[list[WordLag]] = deque()
        self._closed_heard_s = 0.0
        self._by_word: Figures = {}
        self._ended_words: dict[str, Points] = {name: [] for name in BY_PART}
        self._shares: dict[str, float | str] = {}

    @property
    def doubt(self) -> str | None:
        return self._summary.doubt if self._summary else None

    def worst_recording(self, budget: Budget) -> Path | None:
        """Of the window's calls that are still on disk, the one that did most to break the budget."""
        sign = 1 if budget.comparison.startswith("<") else -1
        ranked = []
        for at, (_, call) in enumerate(self._calls):
            failed, value = not call.item.complete, getattr(call.item.metrics, budget.metric, None)
            counts = not is_latency(budget.metric) if failed else value is not None
            if counts and call.item.instrument.measured and call.recording and call.recording.exists():
                ranked.append((failed, sign * (value or 0), at, call.recording))
        return max(ranked)[-1] if ranked else None

    def follow(self, zero_s: float, sentences: Sequence[Segment]) -> None:
        """The sentences so far of the call that began at `zero_s`."""
        if sentences:
            since_s = sentences[-1].end_s - self._length_s
            first = next((at + 1 for at in reversed(range(len(sentences))) if sentences[at].end_s < since_s), 0)
            self._current = self._placed(zero_s, sentences[first:])
            self._renew()

    def follow_words(self, zero_s: float, words: Sequence[WordLag], heard_s: float) -> None:
        """The linked words so far of the call that began at `zero_s`. Its latest word came `heard_s` into it."""
        if len(words) >= FEWEST_WORDS:
            self._pool_words([*self._word_calls, _moved(zero_s, words)], zero_s + heard_s)
            self._renew()

    def close_words(self, zero_s: float, words: Sequence[WordLag], heard_s: float, *, counted: bool) -> None:
        """Before `close`, with the call's final links. A call that is `counted` moves the window on even with none."""
        if words or counted:
            self._word_calls.append(_moved(zero_s, words))
            self._closed_heard_s = zero_s + heard_s
        since_s = self._closed_heard_s - self._length_s
        while self._word_calls and not any(word.heard_s >= since_s for word in self._word_calls[0]):
            self._word_calls.popleft()
        self._by_word = {}
        if any(self._word_calls):
            self._pool_words(self._word_calls, self._closed_heard_s)

    def follow_shares(self, zero_s: float, words: Mapping[str, Points]) -> None:
        """For each of `BY_PART`, the words or turns so far of the call that began at `zero_s`, with their values."""
        for name, own in words.items():
            fewest = FEWEST_TURNS if name in BY_TURN else FEWEST_FOR_A_SHARE
            if own and len(points := self._latest(name, zero_s, own)) >= fewest:
                self._shares[name] = figure_of(name, points)
        self._renew()

    def close_shares(self, zero_s: float, words: Mapping[str, Points], *, counted: bool) -> None:
        """Before `close`, with the call's final words. One that is `counted` moves the window on even with none."""
        for name in BY_PART:
            if own := words.get(name):
                self._ended_words[name] = self._latest(name, zero_s, own)
            elif counted:
                self._ended_words[name] = [
                    each for each in self._ended_words[name] if each[0] >= zero_s - self._length_s
                ]
        self._shares = {name: figure_of(name, own) for name, own in self._ended_words.items() if own}

    def _latest(self, name: str, zero_s: float, own: Points) -> Points:
        points = [*self._ended_words[name], *((zero_s + at_s, value) for at_s, value in own)]
        return [each for each in points if each[0] >= points[-1][0] - self._length_s]

    def _pool_words(self, calls: Iterable[Sequence[WordLag]], until_s: float) -> None:
        calls = [[word for word in call if word.heard_s >= until_s - self._length_s] for call in calls]
        points: Points = [word for call in calls for word in call]
        drifts = [drift for call in calls if call and (drift := word_lag_drift(*zip(*call, strict=True))) is not None]
        self._by_word = {name: round(combined(name, points), 6) if points else None for name in WORD_LAGS}
        if drifts:
            self._by_word["word_lag_drift_s_per_min"] = round(fmean(drifts), 6)

    def close(self, zero_s: float, ended_s: float, sentences: Sequence[Segment], scored: Scored | None) -> None:
        """A call is over, and these are its final sentences. With no `scored`, only they count."""
        self._current = []
        if not (sentences or scored):
            self._renew()
            return
        self._closed += self._placed(zero_s, sentences)
        self._groups += 1 + max((each.group for each in sentences), default=0)
        if scored:
            self._calls.append((ended_s, scored))
            while self._calls[0][0] < ended_s - self._length_s:
                self._calls.popleft()
            result = summarise([each for _, each in self._calls], Path())
            self._summary, self.signature = result.summary, result.signature
            self._over_calls = {FAILURE_RATE: result.summary.failure_rate} | {
                budget.figure: value_of(budget, result.items, result.summary) for budget in self._percentiles
            }
            if result.summary.word_lag_s is None:  # too few of the window's calls have one
                self._by_word = {}
        last_s = zero_s + sentences[-1].end_s if sentences else min(zero_s + self._length_s, ended_s)
        earliest_s = last_s - self._length_s
        while self._closed and self._closed[0].sentence.end_s < earliest_s:
            self._closed.popleft()
        self._renew()

    def _placed(self, zero_s: float, sentences: Sequence[Segment]) -> list[_Placed]:
        def moved(each: Segment) -> Segment:
            times = {"start_s": zero_s + each.start_s, "end_s": zero_s + each.end_s}
            return each.model_copy(update=times | {"group": self._groups + each.group})

        return [_Placed(zero_s, moved(each)) for each in sentences]

    def _renew(self) -> None:
        summary = self._summary
        self.figures = {name: summary[name] for name in summary.names} if summary else {}
        self.reasons = dict(summary.not_measured) if summary else {}
        self.figures |= self._over_calls | self._by_word
        self.figures |= {name: None if isinstance(each, str) else round(each, 6) for name, each in self._shares.items()}
        self.reasons |= {name: each for name, each in self._shares.items() if isinstance(each, str)}
        self.reasons |= dict.fromkeys(self._by_word, "none of the latest words was linked to the source")
        placed = [*self._closed, *self._current]
        placed = [each for each in placed if each.sentence.end_s >= placed[-1].sentence.end_s - self._length_s]
        sentences = [each.sentence for each in placed]
        if not sentences or (len(sentences) < FEWEST_SENTENCES and not self._closed):
            return
        coverage = combined("coverage", sentence_points("coverage", sentences))
        self.figures |= dict.fromkeys(BY_SENTENCE) | {"coverage": round(coverage, 6)}
        self.reasons |= dict.fromkeys(BY_SENTENCE, "too few sentences were translated")
        if coverage >= LEAST_COVERAGE:
            lags = pooled_lags(sentences) | {"drift_s_per_min": _drift(placed)}
            self.figures |= {name: round(value, 6) for name, value in lags.items() if value is not None}


def _moved(zero_s: float, words: Sequence[WordLag]) -> list[WordLag]:
    return [WordLag(zero_s + at_s, lag_s) for at_s, lag_s in words]


def _drift(placed: Sequence[_Placed]) -> float | None:
    """The mean over calls, as in a run: one line through them all would hide a lag that starts afresh with each."""
    calls = [[each.sentence for each in call] for _, call in groupby(placed, lambda each: each.zero_s)]
    calls = [call for call in calls if len(call) >= FEWEST_SENTENCES] or calls
    drifts = [drift for call in calls if (drift := drift_of(call)) is not None]
    return fmean(drifts) if drifts else None
