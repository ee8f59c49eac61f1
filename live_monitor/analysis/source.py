"""The source of a recording, in seconds: its length, how much has been sent, its speech, and its words by ASR."""

from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from live_monitor.analysis.asr_passes import FinalPass
from live_monitor.analysis.observations import Interval
from live_monitor.audio import ASR_RATE, Samples
from live_monitor.corpora.entries import Annotations, Sentence
from live_monitor.sentences.matching import TimedWord, cut, text_of
from live_monitor.speech.playout_buffer import PlayoutBuffer
from live_monitor.speech.vad import Stretch, Vad
from live_monitor.speech.windows import Window, Windower
from live_monitor_replay import Reader, Sent


class Transcript:
    """The words and sentences of the source, by ASR."""

    def __init__(self, final: FinalPass) -> None:
        self.sentences: list[Sentence] = []
        """So far. The last may still grow."""
        self._final = final
        self._windower = Windower()
        self._drifts_s: deque[float] = deque()
        self._said: list[TimedWord] = []
        self._languages = Counter[str]()
        self._last_sentence = 0

    @property
    def language(self) -> str | None:
        """The one that most words are in."""
        return self._languages.most_common(1)[0][0] if self._said else None

    def add(self, stretches: list[Stretch], silent_until: int | None, drift_s: float) -> None:
        """`drift_s` is what a position's time must be moved by, to be on the call's clock."""
        windows = [window for stretch in stretches for window in self._windower.add(stretch)]
        self._submit(windows + (self._windower.silent_until(silent_until) if silent_until else []), drift_s)

    def finish(self, drift_s: float) -> None:
        self._submit(self._windower.close(), drift_s)

    def collect(self, *, patient: bool = False) -> None:
        for _, recognised in self._final.collect(patient=patient):
            drift_s = self._drifts_s.popleft()
            self._languages[recognised.language] += len(recognised.words)
            self._said += [
                TimedWord(text, word.start / ASR_RATE + drift_s, word.end / ASR_RATE + drift_s)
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

    def _submit(self, windows: list[Window], drift_s: float) -> None:
        for window in windows:
            self._drifts_s.append(drift_s)
            self._final.submit(window)


_BLOCK_S = 10


class Source:
    """A file is analysed whole before the call. A microphone is analysed as it comes, by its device's clock."""

    def __init__(self, reader: Reader, transcript: Transcript | None) -> None:
        self._reader = reader
        self._transcript = transcript
        self._rate, samples = reader.header.source.sample_rate, reader.header.source.samples
        self.endless = samples is None
        self.duration_s = (samples or 0) / self._rate
        self.sent_s = 0.0
        self._buffer, self._vad = PlayoutBuffer(self._rate), Vad()
        self._speech: list[Interval] = []
        self._drift_s = 0.0

    def prepare(self) -> Iterator[float]:
        """Analyse the whole of a file. Yields the share that is done after each step."""
        if self.endless:
            return
        for index, pcm in enumerate(self._reader.source_blocks(_BLOCK_S * self._rate)):
            yield index * _BLOCK_S / self.duration_s
            self._hear(self._buffer.add(pcm))
            if self._transcript:
                self._transcript.collect(patient=True)
        self._finish()
        while self._transcript and not self._transcript.settled(0.1):
            yield 1

    def add(self, event: Sent, zero_ns: int) -> None:
        self.sent_s = (event.offset_samples + event.samples) / self._rate
        if self.endless:
            self._drift_s = (event.due_ns - zero_ns) / 1e9 - self.sent_s
            self.duration_s = self.sent_s = self.sent_s + self._drift_s
            self._hear(self._buffer.add(self._reader.sent_pcm(event)))

    def stop(self) -> None:
        if self.endless:
            self._finish()

    def speech(self) -> list[Interval]:
        unfinished = self._vad.peek()
        return [*self._speech, self._interval(unfinished)] if unfinished else self._speech

    def _finish(self) -> None:
        self._hear(self._buffer.finish())
        if self._transcript:
            self._transcript.finish(self._drift_s)

    def _hear(self, samples: Samples) -> None:
        stretches = self._vad.feed(samples)
        self._speech += map(self._interval, stretches)
        if self._transcript:
            self._transcript.add(stretches, None if self._vad.is_open else self._vad.judged, self._drift_s)

    def _interval(self, stretch: Stretch) -> Interval:
        start_s, end_s = (position / ASR_RATE + self._drift_s for position in stretch.span)
        return start_s, min(self.duration_s, end_s)
