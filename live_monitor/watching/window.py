"""The figures of the recent past. Times are seconds on the watch's clock."""

from collections import deque
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from live_monitor.analysis.longform import LEAST_COVERAGE
from live_monitor.analysis.summary import summarise
from live_monitor.result import Scored, Segment, Summary
from live_monitor.sentences.lags import POOLED, drift_of, one_per_group, pooled
from live_monitor.watching.news import Figures

BY_SENTENCE = (*POOLED, "coverage", "drift_s_per_min")
# With fewer, one sentence that is still being translated would decide a figure.
FEWEST_SENTENCES = 5


class Window:
    """It ends at the latest measurement and not at the present, so that it holds its figures between calls.

    Sentences count as they are measured. All other figures are those of the calls that ended in it.
    """

    def __init__(self, length_s: float) -> None:
        self.figures: Figures = {}
        """A figure that is not due yet is absent, and one that could not be measured is None."""
        self.reasons: dict[str, str] = {}
        self.signature = ""
        self._length_s = length_s
        self._calls: deque[tuple[float, Scored]] = deque()
        self._summary: Summary | None = None
        self._closed: deque[Segment] = deque()
        self._groups = 0

    def follow(self, zero_s: float, sentences: Sequence[Segment]) -> None:
        """The sentences so far of the call that began at `zero_s`."""
        if sentences:
            since_s = sentences[-1].end_s - self._length_s
            first = next((at + 1 for at in reversed(range(len(sentences))) if sentences[at].end_s < since_s), 0)
            self._renew(self._placed(zero_s, sentences[first:]))

    def close(self, zero_s: float, ended_s: float, sentences: Sequence[Segment], scored: Scored | None) -> None:
        """A call is over, and these are its final sentences. With no `scored`, only they count."""
        self._closed += self._placed(zero_s, sentences)
        self._groups += 1 + max((each.group for each in sentences), default=0)
        if scored:
            self._calls.append((ended_s, scored))
            while self._calls[0][0] < ended_s - self._length_s:
                self._calls.popleft()
            result = summarise([each for _, each in self._calls], Path())
            self._summary, self.signature = result.summary, result.signature
        earliest_s = min(zero_s, ended_s - self._length_s) if not sentences else self._closed[-1].end_s - self._length_s
        while self._closed and self._closed[0].end_s < earliest_s:
            self._closed.popleft()
        self._renew([])

    def _placed(self, zero_s: float, sentences: Sequence[Segment]) -> list[Segment]:
        return [
            each.model_copy(
                update={
                    "start_s": zero_s + each.start_s,
                    "end_s": zero_s + each.end_s,
                    "group": self._groups + each.group,
                }
            )
            for each in sentences
        ]

    def _renew(self, current: list[Segment]) -> None:
        summary = self._summary
        self.figures = {name: summary[name] for name in summary.names} if summary else {}
        self.reasons = dict(summary.not_measured) if summary else {}
        sentences = [*self._closed, *current]
        sentences = [each for each in sentences if each.end_s >= sentences[-1].end_s - self._length_s]
        if not sentences or (len(sentences) < FEWEST_SENTENCES and not self._closed):
            return
        coverage = fmean(bool(each.text) for each in sentences)
        self.figures |= dict.fromkeys(BY_SENTENCE) | {"coverage": round(coverage, 6)}
        self.reasons |= dict.fromkeys(BY_SENTENCE, "too few sentences were translated")
        if coverage >= LEAST_COVERAGE:
            lags = pooled(one_per_group(sentences)) | {"drift_s_per_min": drift_of(sentences)}
            self.figures |= {name: round(value, 6) for name, value in lags.items() if value is not None}
