"""What the source says, by ASR: its words, and the timed sentences that they make."""

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

from live_monitor.analysis.passes import FinalPass
from live_monitor.audio import ASR_RATE
from live_monitor.corpora.entries import Annotations, Sentence
from live_monitor.sentences.cutting import cut
from live_monitor.sentences.match import Said, text_of
from live_monitor.speech.gate import Stretch
from live_monitor.speech.pieces import Gatherer, Piece


class Transcript:
    def __init__(self, final: FinalPass) -> None:
        self.sentences: list[Sentence] = []
        """So far. The last may still grow."""
        self._final = final
        self._gatherer = Gatherer()
        self._drifts_s: deque[float] = deque()
        self._said: list[Said] = []
        self._languages = Counter[str]()
        self._last_sentence = 0

    @property
    def language(self) -> str | None:
        """The one that most words are in."""
        return self._languages.most_common(1)[0][0] if self._said else None

    def add(self, stretches: list[Stretch], silent_until: int | None, drift_s: float) -> None:
        """`drift_s` is what a position's time must be moved by, to be on the call's clock."""
        pieces = [piece for stretch in stretches for piece in self._gatherer.add(stretch)]
        self._submit(pieces + (self._gatherer.silent_until(silent_until) if silent_until else []), drift_s)

    def finish(self, drift_s: float) -> None:
        self._submit(self._gatherer.close(), drift_s)

    def collect(self, *, patient: bool = False) -> None:
        for _, recognised in self._final.collect(patient=patient):
            drift_s = self._drifts_s.popleft()
            self._languages[recognised.language] += len(recognised.words)
            self._said += [
                Said(text, word.start / ASR_RATE + drift_s, word.end / ASR_RATE + drift_s)
                for word, text in zip(recognised.words, recognised.written(), strict=True)
            ]
            if recognised.words:
                self._cut_again(recognised.language)

    def settled(self, timeout_s: float) -> bool:
        self._final.wait(timeout_s)
        self.collect()
        return not self._final.busy

    def close(self) -> None:
        self._final.close()

    def completed(self, given: Annotations, *, with_sentences: bool) -> Annotations:
        """What was given, with what it lacks taken from here."""
        sentences = tuple(self.sentences) if with_sentences else ()
        if given.sentences:
            sentences = given.sentences if given.source_text else tuple(self._within(given.sentences))
        return replace(given, sentences=sentences, source_text=given.source_text or text_of(self._said) or None)

    def _within(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """A word between two sentences goes to the nearer."""
        borders_s = [(one.end_s + following.start_s) / 2 for one, following in pairwise(sentences)]
        edges = [bisect_right(self._said, at_s, key=lambda word: (word.start_s + word.end_s) / 2) for at_s in borders_s]
        return [
            replace(sentence, source_text=text_of(self._said[start:end]))
            for sentence, (start, end) in zip(sentences, pairwise([0, *edges, len(self._said)]), strict=True)
        ]

    def _cut_again(self, language: str) -> None:
        words = self._said[self._last_sentence :]
        parts = cut(words, language, fluent=True)
        self.sentences[-1:] = [
            Sentence(words[part[0]].start_s, words[part[-1]].end_s, source_text=text_of(words[part.start : part.stop]))
            for part in parts
        ]
        self._last_sentence += parts[-1].start

    def _submit(self, pieces: list[Piece], drift_s: float) -> None:
        for piece in pieces:
            self._drifts_s.append(drift_s)
            self._final.submit(piece)
