"""Listen to a system's audio: play it out, gate it, and cut its speech into pieces. No clock is read."""

from dataclasses import replace

from live_monitor.audio import ASR_RATE, Samples, Span
from live_monitor.speech.gate import Gate, Stretch
from live_monitor.speech.pieces import Gatherer, Piece
from live_monitor.speech.playout import DrainingPlayout, Playout
from live_monitor.speech.tape import Tape

# Audio can be recorded this long after its stamp: it waited for an earlier packet, or in a sound device.
LATEST_STAMP_NS = 300_000_000


class Listener:
    """Methods take nanoseconds from time zero, in order, and return the pieces that they close."""

    def __init__(self, rate: int) -> None:
        self.queue = Playout(rate)
        self.drain = DrainingPlayout(rate)
        self.tape = Tape(rate)
        self.speech: list[Span] = []
        """Closed stretches of speech, in received samples."""
        self.stalls = 0
        """How often playback ran dry in the middle of a sound of that speech."""
        self._gate = Gate()
        self._gatherer = Gatherer()

    def receive(self, arrived_ns: int, pcm: bytes) -> list[Piece]:
        gap_ns = self._dry_ns(arrived_ns)
        self.queue.add(arrived_ns, len(pcm) // 2)
        return self._hear(self.tape.add(pcm, gap_ns))

    def wait_until(self, now_ns: int) -> list[Piece]:
        return self._hear(self.tape.wait(self._dry_ns(now_ns - LATEST_STAMP_NS)))

    def finish(self) -> list[Piece]:
        return self._hear(self.tape.finish()) + self._gather(self._gate.finish()) + self._gatherer.close()

    def unfinished(self) -> Stretch | None:
        return self._gate.peek()

    def preview(self) -> Piece | None:
        return self._gatherer.preview(self._gate.peek())

    def judged_until(self, time_ns: int) -> bool:
        """Whether all speech that plays by `time_ns` is among the closed stretches."""
        position = self.tape.position(self._gate.judged)
        pending = position < self.queue.end_samples and self.queue.start_ns(position) <= time_ns
        return not pending and not self._gate.is_open

    def _dry_ns(self, now_ns: int) -> int:
        return now_ns - self.queue.played[-1].end_ns if self.queue.played else 0

    def _hear(self, samples: Samples) -> list[Piece]:
        if not len(samples):
            return []
        closed = self._gather(self._gate.feed(samples))
        return closed if self._gate.is_open else closed + self._gatherer.silent_until(self._gate.judged)

    def _gather(self, stretches: list[Stretch]) -> list[Piece]:
        closed = []
        for stretch in stretches:
            self.speech.append(self.tape.span(stretch.span))
            self.drain.add_speech(self.queue, self.speech[-1])
            splices = self.tape.splices(stretch.span)
            self.stalls += len(splices)
            closed += self._gatherer.add(replace(stretch, splices=splices))
        return closed


def find_speech(pcm: bytes, rate: int) -> list[tuple[float, float]]:
    """The start and end, in seconds, of each stretch of speech in a whole clip."""
    tape, gate = Tape(rate), Gate()
    step = 20 * rate
    spans = [s.span for at in range(0, len(pcm), step) for s in gate.feed(tape.add(pcm[at : at + step]))]
    spans += [stretch.span for stretch in gate.feed(tape.finish())]
    duration_s = len(pcm) / 2 / rate
    return [(start / ASR_RATE, min(duration_s, end / ASR_RATE)) for start, end in spans]
