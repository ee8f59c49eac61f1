"""The source of a recording, in seconds: how long it is, how much has been sent, and where it has speech."""

from live_monitor.analysis.evidence import Interval
from live_monitor.audio import ASR_RATE, Samples
from live_monitor.speech.gate import Gate, Stretch
from live_monitor.speech.listener import find_speech
from live_monitor.speech.tape import Tape
from live_monitor_replay import Reader, Sent


class FileSource:
    """Known whole before the call."""

    def __init__(self, reader: Reader) -> None:
        pcm, self._rate = reader.source_pcm(), reader.header.source.sample_rate
        self.duration_s = len(pcm) / 2 / self._rate
        self.sent_s = 0.0
        self._speech = find_speech(pcm, self._rate)

    def add(self, event: Sent, zero_ns: int) -> None:
        self.sent_s = (event.offset_samples + event.samples) / self._rate

    def finish(self) -> None:
        pass

    def speech(self) -> list[Interval]:
        return self._speech


class MicrophoneSource:
    """Gated as it comes. Its samples are put on the call's clock by when the device heard them."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._rate = reader.header.source.sample_rate
        self.duration_s = self.sent_s = 0.0
        self._tape, self._gate = Tape(self._rate), Gate()
        self._speech: list[Interval] = []
        self._drift_s = 0.0

    def add(self, event: Sent, zero_ns: int) -> None:
        self.duration_s = self.sent_s = (event.due_ns - zero_ns) / 1e9
        self._drift_s = self.sent_s - (event.offset_samples + event.samples) / self._rate
        self._hear(self._tape.add(self._reader.sent_pcm(event)))

    def finish(self) -> None:
        self._hear(self._tape.finish())

    def speech(self) -> list[Interval]:
        unfinished = self._gate.peek()
        return [*self._speech, self._interval(unfinished)] if unfinished else self._speech

    def _hear(self, samples: Samples) -> None:
        self._speech += map(self._interval, self._gate.feed(samples))

    def _interval(self, stretch: Stretch) -> Interval:
        start, end = stretch.span
        return start / ASR_RATE + self._drift_s, end / ASR_RATE + self._drift_s
