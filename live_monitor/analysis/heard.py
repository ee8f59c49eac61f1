"""What was heard of a system, in seconds: the listener's speech and the recogniser's words, put on the clock."""

from live_monitor.analysis.evidence import Interval
from live_monitor.audio import Span
from live_monitor.result import Word
from live_monitor.sentences.match import Said
from live_monitor.settings import Settings
from live_monitor.speech.listener import Listener
from live_monitor.speech.recogniser import Recognised, TapeWord


class Heard:
    def __init__(self, listener: Listener, settings: Settings) -> None:
        self._listener = listener
        self._settings = settings
        self._speech: list[Interval] = []
        self.texts: list[str] = []
        self.words: list[Word] = []
        self.said: list[Said] = []
        self.anchor_arrivals_s: list[float] = []
        self.doubtful: list[Interval] = []
        self.other_languages: set[str] = set()
        self.final_until = 0
        """The tape position up to which words are final."""

    def add_final(self, tape_span: Span, recognised: Recognised) -> None:
        self.final_until = tape_span[1]
        if recognised.words:
            self.texts.append(recognised.text)
        for word, written in zip(recognised.words, recognised.written(), strict=True):
            self.words.append(timed := self.timed(word))
            self.said.append(Said(written, timed.start_s, timed.end_s, recognised.other_language is not None))
            start, end = self._listener.tape.span((word.start, word.end))
            self.anchor_arrivals_s.append(self._arrived_s(end - 1 if self._settings.anchor == "end" else start))
        if recognised.doubtful:
            self.doubtful.append(self._interval(self._listener.tape.span(tape_span)))
        if recognised.other_language:
            self.other_languages.add(recognised.other_language)

    def timed(self, word: TapeWord) -> Word:
        span = self._listener.tape.span((word.start, word.end))
        start_s, end_s = self._interval(span)
        return Word(text=word.text, start_s=start_s, end_s=end_s, arrived_s=self._arrived_s(span[0]))

    def speech(self) -> list[Interval]:
        """The stretches that the gate has closed."""
        self._speech += map(self._interval, self._listener.speech[len(self._speech) :])
        return self._speech

    def unfinished_speech(self) -> list[Interval]:
        stretch = self._listener.unfinished()
        return [self._interval(self._listener.tape.span(stretch.span))] if stretch else []

    def backlog_s(self, now_s: float) -> float:
        if self._settings.playout == "queue":
            return self._listener.queue.backlog_ns(round(now_s * 1e9)) / 1e9
        latest = self.unfinished_speech() or self.speech()
        return max(0.0, latest[-1][1] - now_s) if latest else 0.0

    def _interval(self, span: Span) -> Interval:
        queue, drain = self._listener.queue, self._listener.drain
        start, end = span
        if self._settings.playout == "queue":
            start_ns, end_ns = queue.start_ns(start), queue.end_ns(end)
        elif start < drain.end_samples:
            start_ns, end_ns = drain.start_ns(start), drain.end_ns(end)
        else:  # still open, so only for the display: at its earliest, it plays on arrival
            start_ns = max(queue.at(start).arrived_ns, drain.played[-1].end_ns if drain.played else 0)
            end_ns = start_ns + (end - start) * 10**9 // queue.rate
        return round(start_ns / 1e9, 6), round(end_ns / 1e9, 6)

    def _arrived_s(self, position: int) -> float:
        return round(self._listener.queue.at(position).arrived_ns / 1e9, 6)
