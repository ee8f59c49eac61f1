"""The system's audio as a listener hears it, in seconds from time zero: its speech, its words and its packets."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import pairwise

from live_monitor.analysis.observations import Interval, Packets
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.audio import Span
from live_monitor.evidence import Word
from live_monitor.settings import PlayoutMode, Settings
from live_monitor.speech.asr import AsrWord, Recognised
from live_monitor.speech.playout import Playout
from live_monitor.speech.stream import SpeechStream


class HeardSpeech:
    """The speech and the final words of a system's audio, timed as the listener hears them."""

    def __init__(self, stream: SpeechStream, settings: Settings) -> None:
        self._stream = stream
        self._settings = settings
        self._speech: list[Interval] = []
        self._earlier = 0
        """How many of those stretches are not this stream's."""
        self._cancels_s: set[float] = set()
        self.texts: list[str] = []
        self.words: list[Word] = []
        self.said: list[TimedWord] = []
        self.anchor_arrivals_s: list[float] = []
        self.doubtful: list[Interval] = []
        self.other_languages: dict[str, float] = {}
        """Each with the highest probability that a window gave it."""
        self.log_probabilities: list[float] = []
        self.final_until = 0
        """The playout buffer position up to which words are final."""

    def carry_on(self, before: "HeardSpeech", from_s: float) -> None:
        """Keep what another stream heard until this one begins."""
        kept = bisect_right(before.words, from_s, key=lambda word: word.end_s)
        self.words, self.said = before.words[:kept], before.said[:kept]
        self.anchor_arrivals_s = before.anchor_arrivals_s[:kept]
        self._speech = [(start, min(end, from_s)) for start, end in before.speech() if start < from_s]
        self._earlier = len(self._speech)

    def add_final(self, buffer_span: Span, recognised: Recognised) -> None:
        self.final_until = buffer_span[1]
        if recognised.words:
            self.texts.append(recognised.text)
            self.log_probabilities.append(recognised.log_probability)
        for word, written in zip(recognised.words, recognised.written(), strict=True):
            if (timed := self.timed(word)).start_s in self._cancels_s:
                continue
            self.words.append(timed)
            foreign = recognised.is_foreign(word)
            self.said.append(TimedWord(written, timed.start_s, timed.end_s, foreign, language=recognised.language))
            start, end = self._stream.buffer.span((word.start, word.end))
            self.anchor_arrivals_s.append(self._arrived_s(end - 1 if self._settings.anchor == "end" else start))
        if recognised.doubtful:
            self.doubtful.append(self._interval(self._stream.buffer.span(buffer_span)))
        if other := recognised.other_language:
            self.other_languages[other] = max(self.other_languages.get(other, 0), recognised.other_probability)

    def cancel(self, at_ns: int) -> None:
        """For the view of a call that goes on. Its figures come from a second pass, over only what was played."""
        self._stream.queue.cancel(at_ns)
        self._cancels_s.add(at_s := round(at_ns / 1e9, 6))
        kept = bisect_right(self.words, at_s, key=lambda word: word.start_s)
        del self.words[kept:], self.said[kept:], self.anchor_arrivals_s[kept:]
        while len(self._speech) > self._earlier and self._speech[-1][1] > at_s:
            self._speech.pop()  # it is timed again

    def timed(self, word: AsrWord) -> Word:
        span = self._stream.buffer.span((word.start, word.end))
        start_s, end_s = self._interval(span)
        return Word(text=word.text, start_s=start_s, end_s=end_s, arrived_s=self._arrived_s(span[0]))

    def speech(self) -> list[Interval]:
        """The stretches that the VAD has closed."""
        self._speech += map(self._interval, self._stream.speech[len(self._speech) - self._earlier :])
        return self._speech

    def unfinished_speech(self) -> list[Interval]:
        stretch = self._stream.unfinished()
        return [self._interval(self._stream.buffer.span(stretch.span))] if stretch else []

    def backlog_s(self, now_s: float) -> float:
        if self._settings.playout == "queue":
            return self._stream.queue.backlog_ns(round(now_s * 1e9)) / 1e9
        latest = self.unfinished_speech() or self.speech()
        return max(0.0, latest[-1][1] - now_s) if latest else 0.0

    def _interval(self, span: Span) -> Interval:
        queue, drain = self._stream.queue, self._stream.drain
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
        return round(self._stream.queue.at(position).arrived_ns / 1e9, 6)


# A synthesiser leaves some silence around each phrase. More than this is a stream of it.
LONGEST_LEAD_OR_TAIL_S = 1.0
LONGEST_PAUSE_S = 2.0
_SHORT_PAUSE_S = 0.3
# One packet of a voice call. A player conceals less.
SHORTEST_STALL_NS = 20_000_000


def describe_packets(stream: SpeechStream, mode: PlayoutMode, lost: Sequence[Span] = ()) -> Packets:
    """`lost` are the received samples that stand in for lost packets."""
    queue, drain, is_inside = stream.queue, stream.drain, _inside_speech(stream)
    delays_ns = [queue.start_ns(start) - drain.start_ns(start) for start, _ in stream.speech]
    return Packets(
        arrivals_s=[chunk.arrived_ns / 1e9 for chunk in queue.played],
        durations_s=[chunk.samples / queue.rate for chunk in queue.played],
        backlog_max_s=(drain if mode == "drain" else queue).backlog_max_ns / 1e9,
        streams_silence=_streams_silence(stream),
        queued_silence_s=max(delays_ns, default=0) / 1e9,
        stops_mid_speech=stream.buffer.stops_mid_sound
        and any(queue.end_samples - end < queue.rate // 50 for _, end in stream.speech[-1:]),
        stalls_s=_stalls_s(queue, lost, is_inside),
        breaks=[
            (part.end_ns / 1e9, after.start_ns / 1e9)
            for part, after in pairwise((drain if mode == "drain" else queue).played)
            if after.start_ns > part.end_ns and is_inside(after.offset_samples)
        ],
    )


def _inside_speech(stream: SpeechStream) -> Callable[[int], bool]:
    """Whether a break at a received sample is one inside speech.

    A system that sends only speech pauses by sending nothing, so its breaks count only in the middle of a sound.
    """
    queue, margin = stream.queue, stream.queue.rate // 50
    joined = _SHORT_PAUSE_S * queue.rate if _streams_silence(stream) else 0
    inside: list[Span] = []
    for start, end in stream.sounds:
        if inside and start - inside[-1][1] < joined:
            start = inside.pop()[0]
        inside.append((start, end))

    def is_inside(position: int) -> bool:
        at = bisect_right(inside, position - margin, key=lambda span: span[0])
        return at > 0 and position + margin <= inside[at - 1][1]

    return is_inside


def _stalls_s(queue: Playout, lost: Sequence[Span], is_inside: Callable[[int], bool]) -> list[float]:
    breaks_ns = Counter({after.offset_samples: after.start_ns - part.end_ns for part, after in pairwise(queue.played)})
    for start, end in lost:
        breaks_ns[start] += (end - start) * 10**9 // queue.rate + breaks_ns.pop(end, 0)
    return [ns / 1e9 for position, ns in breaks_ns.items() if ns >= SHORTEST_STALL_NS and is_inside(position)]


def _streams_silence(stream: SpeechStream) -> bool:
    queue, speech = stream.queue, stream.speech
    if not speech:
        return bool(queue.played)
    # By the clock, not by samples, so that a few heartbeats far apart count too.
    lead_ns = queue.start_ns(speech[0][0]) - queue.played[0].start_ns
    tail_ns = queue.played[-1].end_ns - queue.end_ns(speech[-1][1])
    longest_pause = max((start - end for (_, end), (start, _) in pairwise(speech)), default=0)
    return max(lead_ns, tail_ns) > LONGEST_LEAD_OR_TAIL_S * 1e9 or longest_pause > LONGEST_PAUSE_S * queue.rate
