"""Match a talk while it goes on. Only the latest sentences are looked at again, so every step costs the same."""

from bisect import bisect_right
from collections.abc import Sequence

from live_monitor.corpora.entries import Sentence
from live_monitor.result import Segment
from live_monitor.sentences.lags import segments_of
from live_monitor.sentences.match import Match, Matcher, Said
from live_monitor.settings import Anchor

# So many matches stay open to revision. They are also the context that tells a poor match from chance.
PROVISIONAL_MATCHES = 3
MOST_OPEN_SENTENCES = 40
MOST_OPEN_WORDS = 1000


class Rolling:
    def __init__(self, language: str, anchor: Anchor) -> None:
        self._language = language
        self._anchor = anchor
        self._sentences_done = self._words_done = 0

    def step(
        self, matcher: Matcher, said: Sequence[Said], sentences: Sequence[Sentence], now_s: float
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
