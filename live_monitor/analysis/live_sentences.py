"""Sentence lags while a talk goes on. Only the latest sentences are matched again, so every step costs the same."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace

from live_monitor.analysis.sentences.lags import drift_of, segments_of
from live_monitor.analysis.sentences.matching import Match, Matcher, TimedWord
from live_monitor.analysis.snapshot import Talk
from live_monitor.evidence import Segment
from live_monitor.host.resources import BackgroundJob
from live_monitor.inputs.entries import Sentence
from live_monitor.settings import Anchor, Settings

# So many matches stay open to revision. They are also the context that tells a poor match from chance.
PROVISIONAL_MATCHES = 3
MOST_OPEN_SENTENCES = 40
MOST_OPEN_WORDS = 1000


class RollingMatcher:
    def __init__(self, language: str, anchor: Anchor) -> None:
        self._language = language
        self._anchor = anchor
        self._sentences_done = self._words_done = 0

    def step(
        self, matcher: Matcher, said: Sequence[TimedWord], sentences: Sequence[Sentence], now_s: float
    ) -> tuple[list[Segment], list[Segment]]:
        """Given all so far: the sentences that are newly settled, and the later ones that have begun."""
        first = self._sentences_done
        begun = bisect_right(sentences, now_s, lo=first, key=lambda sentence: sentence.start_s)
        self._words_done = max(self._words_done, len(said) - MOST_OPEN_WORDS)
        words, window = said[self._words_done :], sentences[first:begun]
        matches = matcher(words, window)

        overdue = len(window) - MOST_OPEN_SENTENCES
        last = Match(range(0), range(0))
        for index, each in enumerate(matches):
            if index < len(matches) - PROVISIONAL_MATCHES or each.sentences.start < overdue:
                last = each
        settled = max(last.sentences.stop, overdue)
        self._sentences_done += settled
        self._words_done += last.words.stop
        segments = [
            segment.model_copy(update={"group": first + segment.group})
            for segment in segments_of(words, window, matches, self._language, self._anchor)
        ]
        return segments[:settled], segments[settled:]


SHORTEST_INTERVAL_S = 1
LONGEST_INTERVAL_S = 10
# A sentence that ended this long ago, with nothing said for it or after it, counts as untranslated for now.
OVERDUE_S = 30
DRIFT_SENTENCES = 200


class LiveSentences:
    def __init__(self, settings: Settings) -> None:
        self._rolling = RollingMatcher(settings.language, settings.anchor)
        self._job = BackgroundJob[Talk]()
        self._talk = Talk()
        self._translated = 0
        self._seen = (0, 0)
        self._stepped_s = 0.0

    def follow(self, matcher: Matcher, said: Sequence[TimedWord], sentences: Sequence[Sentence], now_s: float) -> Talk:
        """The latest that is known. A new match is begun if there are new words or sentences."""
        self._talk = self._job.collect() or self._talk
        seen = len(said), len(sentences)
        interval_s = LONGEST_INTERVAL_S if seen == self._seen else SHORTEST_INTERVAL_S
        if self._job.running is None and now_s >= self._stepped_s + interval_s:
            self._seen, self._stepped_s = seen, now_s
            self._job.begin(self._step, matcher, list(said), list(sentences), now_s)
        return self._talk

    def close(self) -> None:
        self._job.close()

    def _step(self, matcher: Matcher, said: list[TimedWord], sentences: list[Sentence], now_s: float) -> Talk:
        newly, recent = self._rolling.step(matcher, said, sentences, now_s)
        self._translated += _count_translated(newly)
        judged = count_due(recent, now_s)
        talk = Talk([*self._talk.settled, *newly], recent[:judged], recent[judged:])
        count = len(talk.settled) + judged
        return replace(
            talk,
            drift_s_per_min=drift_of([*talk.settled[-DRIFT_SENTENCES:], *talk.provisional]),
            coverage=(self._translated + _count_translated(recent)) / count if count else None,
        )


def count_due(segments: Sequence[Segment], now_s: float) -> int:
    """How many of the first sentences have had their chance to be translated."""
    return max((at + 1 for at, each in enumerate(segments) if each.text or each.end_s + OVERDUE_S < now_s), default=0)


def _count_translated(segments: Sequence[Segment]) -> int:
    return sum(bool(each.text) for each in segments)
