"""The source of a recording, in seconds: how long it is, how much has been sent, and where it has speech."""

from collections.abc import Iterator

from live_monitor.analysis.evidence import Interval
from live_monitor.analysis.transcript import Transcript
from live_monitor.audio import ASR_RATE, Samples
from live_monitor.speech.gate import Gate, Stretch
from live_monitor.speech.tape import Tape
from live_monitor_replay import Reader, Sent

_BLOCK_S = 10


class Source:
    """A file is heard through before the call. A microphone is heard as it comes, by its device's clock."""

    def __init__(self, reader: Reader, transcript: Transcript | None) -> None:
        self._reader = reader
        self._transcript = transcript
        self._rate, samples = reader.header.source.sample_rate, reader.header.source.samples
        self.endless = samples is None
        self.duration_s = (samples or 0) / self._rate
        self.sent_s = 0.0
        self._tape, self._gate = Tape(self._rate), Gate()
        self._speech: list[Interval] = []
        self._drift_s = 0.0

    def prepare(self) -> Iterator[float]:
        """Hear a file through, giving the share that is done after each step."""
        if self.endless:
            return
        for index, pcm in enumerate(self._reader.source_blocks(_BLOCK_S * self._rate)):
            yield index * _BLOCK_S / self.duration_s
            self._hear(self._tape.add(pcm))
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
            self._hear(self._tape.add(self._reader.sent_pcm(event)))

    def stop(self) -> None:
        if self.endless:
            self._finish()

    def speech(self) -> list[Interval]:
        unfinished = self._gate.peek()
        return [*self._speech, self._interval(unfinished)] if unfinished else self._speech

    def _finish(self) -> None:
        self._hear(self._tape.finish())
        if self._transcript:
            self._transcript.finish(self._drift_s)

    def _hear(self, samples: Samples) -> None:
        stretches = self._gate.feed(samples)
        self._speech += map(self._interval, stretches)
        if self._transcript:
            self._transcript.add(stretches, None if self._gate.is_open else self._gate.judged, self._drift_s)

    def _interval(self, stretch: Stretch) -> Interval:
        start_s, end_s = (position / ASR_RATE + self._drift_s for position in stretch.span)
        return start_s, min(self.duration_s, end_s)
