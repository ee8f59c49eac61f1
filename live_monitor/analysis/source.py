"""The source of a recording, in seconds: its length, how much has been sent, its speech, and its words by ASR."""

from array import array
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise, zip_longest
from math import inf
from statistics import fmean

from live_monitor import quality
from live_monitor.analysis.asr_passes import FinalPass, windower_for
from live_monitor.analysis.links.subwords import Encoder, encoder_for
from live_monitor.analysis.observations import Interval, Track
from live_monitor.analysis.respelling import timed_as_in
from live_monitor.analysis.sentences.matching import TimedWord, cut, text_of
from live_monitor.analysis.sentences.segmenters import Choice, choose, needs_transcript
from live_monitor.audio import ASR_RATE, Samples
from live_monitor.errors import ModelError
from live_monitor.evidence import Word
from live_monitor.inputs.entries import Annotations, Sentence
from live_monitor.inputs.item import IMPORTED
from live_monitor.languages import UNSPACED, join_units, units
from live_monitor.models import bert_files
from live_monitor.result import SourceKind
from live_monitor.settings import Settings
from live_monitor.speech.given_text import timed_text
from live_monitor.speech.playout import PlayoutBuffer
from live_monitor.speech.stream import Window, Windower
from live_monitor.speech.vad import Stretch, Vad
from live_monitor_replay import End, Reader, Sent

_SURELY_WORDS = 3 * ASR_RATE


class Transcript:
    """The words and sentences of the source, by ASR. Unless it is `required`, a model's failure is only noted.

    With `ending_only`, just the last speech is recognised: enough to tell the last word from a noise after it.
    """

    def __init__(
        self, final: FinalPass, windower: Windower, *, required: bool = True, ending_only: bool = False
    ) -> None:
        self.required = required
        self.ending_only = ending_only
        self._ending: list[tuple[Window, float]] = []
        self.failure: str | None = None
        self.said: list[TimedWord] = []
        self.sentences: list[Sentence] = []
        """So far. The last may still grow."""
        self.log_probabilities: list[float] = []
        self._final = final
        self._windower = windower
        self._pending: deque[tuple[float, float]] = deque()
        """The start and the drift of each window that is being recognised, in seconds."""
        self._languages = Counter[str]()
        self._last_sentence = 0
        self._drift_s = 0.0
        self._given = False

    @property
    def language(self) -> str | None:
        """The one that most words are in."""
        return self._languages.most_common(1)[0][0] if self.said else None

    @property
    def pending_from_s(self) -> float:
        """The start of the first closed stretch that has no words yet. Infinite if there is none."""
        if self._pending:
            return self._pending[0][0]
        waiting = self._windower.preview(None)
        return waiting.span[0] / ASR_RATE + self._drift_s if waiting else inf

    def take(self, words: Sequence[tuple[str, float, float]], language: str) -> None:
        """Words whose times are known. Nothing is then recognised."""
        self._given, space = True, "" if language in UNSPACED else " "
        self.said = [TimedWord(text + space, start_s, end_s) for text, start_s, end_s in words]
        self._languages[language] = len(words)
        self._cut_again(language)

    def add(self, stretches: list[Stretch], silent_until: int | None, drift_s: float) -> None:
        """`drift_s` is what a position's time must be moved by, to be on the call's clock."""
        self._drift_s = drift_s
        windows = [window for stretch in stretches for window in self._windower.add(stretch)]
        self._submit(windows + (self._windower.silent_until(silent_until) if silent_until else []), drift_s)

    def finish(self, drift_s: float) -> None:
        self._submit(self._windower.close(), drift_s)
        if self._ending and len(self._ending[-1][0].audio) > _SURELY_WORDS:
            del self._ending[:-1]
        for window, then_drift_s in self._ending:
            self._recognise(window, then_drift_s)

    def collect(self, *, patient: bool = False) -> None:
        try:
            finished = self._final.collect(patient=patient)
        except ModelError as error:
            if self.required:
                raise
            self.failure, finished = str(error), []
            self.close()
        for _, recognised in finished:
            _, drift_s = self._pending.popleft()
            self._languages[recognised.language] += len(recognised.words)
            self.said += [
                TimedWord(
                    text, word.start / ASR_RATE + drift_s, word.end / ASR_RATE + drift_s, language=recognised.language
                )
                for word, text in zip(recognised.words, recognised.written(), strict=True)
            ]
            if recognised.words:
                self.log_probabilities.append(recognised.log_probability)
                self._cut_again(recognised.language)

    def settled(self, timeout_s: float) -> bool:
        self._final.wait(timeout_s)
        self.collect()
        return not self._final.waiting

    def close(self) -> None:
        self._final.close()

    def completed(self, given: Annotations, *, with_sentences: bool) -> Annotations:
        """What was given, with what it lacks taken from here."""
        sentences = tuple(self.sentences) if with_sentences else ()
        if given.sentences:
            sentences = given.sentences if given.source_text else tuple(self._within(given.sentences))
        return replace(given, sentences=sentences, source_text=given.source_text or text_of(self.said) or None)

    def aligned(self, text: str) -> list[TimedWord] | None:
        """The words of a transcript that was given, with times. None if it is not of this speech."""
        language = self.language
        timed = timed_text(text, language, timed_as_in(self.said, text, language)) if language else None
        return None if timed is None else [TimedWord(*word) for word in timed]

    def _within(self, sentences: Sequence[Sentence]) -> list[Sentence]:
        """A word between two sentences goes to the nearer."""
        borders_s = [(one.end_s + following.start_s) / 2 for one, following in pairwise(sentences)]
        edges = [bisect_right(self.said, at_s, key=lambda word: (word.start_s + word.end_s) / 2) for at_s in borders_s]
        return [
            replace(sentence, source_text=text_of(self.said[start:end]))
            for sentence, (start, end) in zip(sentences, pairwise([0, *edges, len(self.said)]), strict=True)
        ]

    def _cut_again(self, language: str) -> None:
        words = self.said[self._last_sentence :]
        parts = cut(words, language, fluent=True)
        self.sentences[-1:] = [
            Sentence(words[part[0]].start_s, words[part[-1]].end_s, source_text=text_of(words[part.start : part.stop]))
            for part in parts
        ]
        self._last_sentence += parts[-1].start

    def _submit(self, windows: list[Window], drift_s: float) -> None:
        for window in windows:
            if self.ending_only:
                self._ending = [*self._ending[-1:], (window, drift_s)]
            else:
                self._recognise(window, drift_s)

    def _recognise(self, window: Window, drift_s: float) -> None:
        if not (self.failure or self._given):
            self._pending.append((window.span[0] / ASR_RATE + drift_s, drift_s))
            self._final.submit(window)


_BLOCK_S = 10
# A source that waits for ASR is held in memory.
LONGEST_QUEUED_S = 300


def transcribes_source(settings: Settings, annotations: Annotations, choice: Choice) -> bool:
    """Whether directions, sentences or metrics need it. Word lag does too, but a run goes on without that."""
    return (
        bool(settings.between)
        or needs_transcript(choice, annotations)
        or (quality.needs_source_text(settings) and not annotations.source_text)
    )


class Source:
    """A file is analysed whole before the call. A microphone is analysed as it comes, by its device's clock.

    With no `workers`, nothing is recognised. `speech` is for a file that will not be prepared.
    """

    def __init__(
        self, reader: Reader, settings: Settings, given: Annotations, workers: int, speech: Sequence[Interval] = ()
    ) -> None:
        self._reader, self._settings, self.given = reader, settings, given
        source = reader.header.source
        self._rate, self.endless = source.sample_rate, source.samples is None
        self.duration_s, self.sent_s = (source.samples or 0) / self._rate, 0.0
        self.segmenter = choose(settings, given, self.duration_s or inf)
        self._encoder_failure = bert_files.why_missing(settings) if workers and settings.word_lag else None
        self.transcript = self._transcript(workers) if workers else None
        self._buffer, self._vad = PlayoutBuffer(self._rate), Vad()
        self._speech: list[Interval] = [(0, self.duration_s)] if source.is_text else list(speech)
        self._drift_s = 0.0
        self._frame_ends_s, self._frames_sent_s = array("d"), array("d")

    def _transcript(self, workers: int) -> Transcript:
        settings = self._settings
        required = transcribes_source(settings, self.given, self.segmenter)
        final = FinalPass(self._reader.folder, settings, workers, of_source=True, shared=not self.endless)
        linking = settings.word_lag and not self._encoder_failure
        windower = windower_for(settings, of_source=True, is_awaited=self.endless)
        transcript = Transcript(final, windower, required=required, ending_only=not (required or linking))
        if self.given.source_words and settings.source_languages:
            transcript.take(self.given.source_words, min(settings.source_languages, key=UNSPACED.__contains__))
        return transcript

    @property
    def kind(self) -> SourceKind:
        header = self._reader.header
        if header.source.is_stream:
            return "stream"
        played: SourceKind = "microphone" if self.endless else "text" if header.source.is_text else "file"
        return next((kind for kind, adapter in IMPORTED.items() if adapter == header.system.adapter), played)

    @property
    def link_failure(self) -> str | None:
        """Why a model that word lag needs could not be used."""
        failure = self._encoder_failure or (self.transcript.failure if self.transcript else None)
        return failure if self._settings.word_lag else None

    @property
    def sentence_language(self) -> str | None:
        """As the segmenter is told it. A language that was detected only for word lag must not move sentence lags."""
        detected = self.transcript.language if self.transcript and self.transcript.required else None
        return self._settings.source_language or detected

    @property
    def sentences(self) -> Sequence[Sentence]:
        return self.given.sentences or (self.transcript.sentences if self.transcript else ())

    @property
    def last_word_s(self) -> float | None:
        last = self.transcript.said[-1:] if self.transcript and not self.transcript.failure else []
        return min(last[0].end_s, self.duration_s) if last else None

    def encoder(self) -> Encoder | None:
        """None unless words are linked."""
        if self._settings.word_lag and not self.link_failure:
            try:
                return encoder_for(self._settings)
            except ModelError as error:
                self._encoder_failure = str(error)
        return None

    def prepare(self, *, hurried: bool = False) -> Iterator[float]:
        """Run the VAD, and ASR if it is needed, over a file. Yields the share that is done after each step.

        If `hurried`, a short one that is transcribed only for word lag is left to finish during the call.
        """
        if self.endless:
            return
        optional = self.transcript is not None and not self.transcript.required
        patient = not (hurried and optional and self.duration_s <= LONGEST_QUEUED_S)
        for index, pcm in enumerate(self._reader.source_blocks(_BLOCK_S * self._rate)):
            yield index * _BLOCK_S / self.duration_s
            self._hear(self._buffer.add(pcm))
            self.collect(patient=patient)
        self._finish()
        while patient and not self.settled(0.1):
            yield 1

    def collect(self, *, patient: bool = False) -> None:
        if self.transcript:
            self.transcript.collect(patient=patient)

    def settled(self, timeout_s: float) -> bool:
        return self.transcript is None or self.transcript.settled(timeout_s)

    def close(self) -> None:
        if self.transcript:
            self.transcript.close()

    def completed(self) -> Annotations:
        """What was given, with the sentences and the text from ASR where they are needed."""
        if self.transcript and self.transcript.required:
            return self.transcript.completed(self.given, with_sentences=self.segmenter.name is not None)
        return self.given

    def add(self, event: Sent, zero_ns: int) -> None:
        self.sent_s = (event.offset_samples + event.samples) / self._rate
        if self.endless:
            self._drift_s = (event.due_ns - zero_ns) / 1e9 - self.sent_s
            self.duration_s = self.sent_s = self.sent_s + self._drift_s
            self._hear(self._buffer.add(self._reader.sent_pcm(event)))
        if not self._reader.header.source.is_stream:  # that was sent to nobody
            self._frame_ends_s.append(self.sent_s)
            self._frames_sent_s.append((event.at_ns - zero_ns) / 1e9)

    def track(self, end: End) -> tuple[Track, bool]:
        """With the words of the given text if it fits, or else by ASR; and whether there is one that does not fit."""
        transcript, text = self.transcript, self.given.source_text
        is_wanted = self._settings.between or (self._settings.word_lag and not self.link_failure)
        if not (transcript and transcript.language and is_wanted):
            return Track(speech=self.speech()), False
        if len({language in UNSPACED for language in self._settings.source_languages}) > 1:
            text = None  # it is aligned by the word or by the character, and not by both
        aligned = transcript.aligned(text) if text else None
        # A system that breaks off still owes the rest.
        was_stopped = end.blamed(self._reader.header) != "system"
        said = [word for word in aligned or transcript.said if word.start_s < self.sent_s or not was_stopped]
        frames = (bisect_right(self._frame_ends_s, word.start_s) for word in said)
        sent_s = [self._frames_sent_s[frame] for frame in frames if frame < len(self._frames_sent_s)]
        track = Track(
            language=transcript.language,
            speech=self.speech(),
            text=text_of(said),
            words=[
                _as_word(word, at_s, word.language or transcript.language) for word, at_s in zip_longest(said, sent_s)
            ],
            said=said,
            arrivals_s=sent_s,
            log_probability=0 if aligned else fmean(transcript.log_probabilities or [0]),
        )
        return track, bool(text and said and not aligned)

    @property
    def transcribed_s(self) -> float:
        """Up to when the source's words are all known."""
        if self.transcript is None:
            return 0
        unfinished = self._vad.peek() if self.endless else None
        return min(self.transcript.pending_from_s, self._interval(unfinished)[0] if unfinished else inf)

    def stop(self) -> None:
        if self.endless:
            self._finish()

    def speech(self) -> list[Interval]:
        unfinished = self._vad.peek()
        return [*self._speech, self._interval(unfinished)] if unfinished else self._speech

    def _finish(self) -> None:
        self._hear(self._buffer.finish())
        if self.transcript:
            self.transcript.finish(self._drift_s)

    def _hear(self, samples: Samples) -> None:
        stretches = self._vad.feed(samples)
        for stretch in stretches:
            start_s, end_s = self._interval(stretch)
            self._speech.append((self._speech.pop()[0] if stretch.continues else start_s, end_s))
        if self.transcript:
            self.transcript.add(stretches, None if self._vad.is_open else self._vad.judged, self._drift_s)

    def _interval(self, stretch: Stretch) -> Interval:
        start_s, end_s = (position / ASR_RATE + self._drift_s for position in stretch.span)
        return start_s, min(self.duration_s, end_s)


def _as_word(said: TimedWord, sent_s: float | None, language: str) -> Word:
    start_s, end_s, arrived_s = (round(at_s, 6) for at_s in (said.start_s, said.end_s, sent_s or said.start_s))
    text = join_units(units(said.text, language), language)
    return Word(text=text, start_s=start_s, end_s=end_s, arrived_s=arrived_s)
