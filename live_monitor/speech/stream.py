"""Listen to a system's audio: play it out, find its speech, and cut that into windows. No clock is read."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate

import numpy as np

from live_monitor.audio import ASR_RATE, Samples, Span, asr_samples
from live_monitor.speech.playout import DrainingPlayout, Playout, PlayoutBuffer
from live_monitor.speech.vad import REACH, SHORTEST_PAUSE, Stretch, Vad

LONGEST_WINDOW = asr_samples(12.5)
# Systems often speak a few words at a time. Words are recognised better with their neighbours.
CLOSING_PAUSE = asr_samples(2)
# A prompt window closes at the first pause after this much audio, or else once it has been open this long.
ENOUGH, LONGEST_OPEN = asr_samples(2.5), asr_samples(6)
# How much earlier speech goes with a window that may begin inside a word, and with one too short to be heard alone.
_BEFORE_A_CUT, _BEFORE_A_SHORT_ONE, _SHORT = asr_samples(1.2), asr_samples(3), asr_samples(2)

# Audio can be recorded this long after its stamp: it waited for an earlier packet, or in a sound device.
LATEST_STAMP_NS = 300_000_000


class Window:
    """Stretches joined end to end, so that the pauses between them shrink to their margins."""

    def __init__(self, stretches: list[Stretch], before: Sequence[Stretch] = (), own: Span | None = None) -> None:
        self._before, self._own = before, own
        self.stretches = stretches[:1]
        for stretch in stretches[1:]:
            last = self.stretches[-1]
            self.stretches[-1:] = (
                [last.joined(stretch)] if stretch.continues and stretch.origin == last.end else [last, stretch]
            )
        self._starts = [0, *accumulate(len(stretch.audio) for stretch in self.stretches[:-1])]

    def widened(self, *, if_short: bool = False) -> "Window":
        """With the speech just beyond each edge that may lie inside a word, and `if_short`, with the speech before."""
        stretches, before, last = [*self.stretches], self._before, self.stretches[-1]
        if before and before[-1].following is not None:
            stretches[:0] = Window([*before]).part(before[-1].end - _BEFORE_A_CUT, before[-1].end).stretches
        elif before and if_short and len(self.audio) < _SHORT:
            earlier = Window([*before])
            starts = [start for start, _ in earlier.sounds if len(earlier.audio) - start <= 2 * _BEFORE_A_SHORT_ONE]
            first = min(starts, key=lambda at: abs(len(earlier.audio) - _BEFORE_A_SHORT_ONE - at), default=None)
            if first is not None:
                stretches[:0] = earlier.part(earlier._position(first), before[-1].end).stretches
        if last.following is not None and last.end - last.span[1] < SHORTEST_PAUSE:
            stretches.append(Stretch(last.end, last.following, ((last.end, last.end + len(last.following)),), (), True))
        return Window(stretches, own=self.span)

    @property
    def own(self) -> Span:
        """Its span before it was widened."""
        return self._own or self.span

    @cached_property
    def audio(self) -> Samples:
        return np.concatenate([stretch.audio for stretch in self.stretches])

    @property
    def sounds(self) -> list[Span]:
        """As spans of `audio`."""
        return [
            (start - stretch.origin + offset, end - stretch.origin + offset)
            for stretch, offset in zip(self.stretches, self._starts, strict=True)
            for start, end in stretch.sounds
        ]

    @property
    def splices(self) -> list[int]:
        """As positions in `audio`."""
        return [
            position - stretch.origin + offset
            for stretch, offset in zip(self.stretches, self._starts, strict=True)
            for position in stretch.splices
        ]

    @property
    def span(self) -> Span:
        """On the playout buffer."""
        return self.stretches[0].span[0], self.stretches[-1].span[1]

    def part(self, start: int, end: int) -> "Window":
        """The sounds between two buffer positions, as a window of their own."""
        stretches = []
        for stretch in self.stretches:
            if sounds := tuple((max(a, start), min(b, end)) for a, b in stretch.sounds if a < end and b > start):
                # Half of the shortest pause is margin enough, and never reaches the next sound.
                first = max(stretch.origin, sounds[0][0] - SHORTEST_PAUSE // 2)
                audio = stretch.audio[first - stretch.origin : sounds[-1][1] + SHORTEST_PAUSE // 2 - stretch.origin]
                stretches.append(Stretch(first, audio, sounds, tuple(at for at in stretch.splices if start < at < end)))
        return Window(stretches, own=self._own)

    def to_buffer(self, span: Span) -> Span:
        return self._position(span[0]), self._position(span[1] - 1) + 1

    def _position(self, position: int) -> int:
        index = bisect_right(self._starts, position) - 1
        return self.stretches[index].origin + position - self._starts[index]


class Windower:
    """A window that is not `prompt` is as long as it can be, which suits a recogniser whose cost is by the window.

    Where a `turn_may_change` at any pause, no window spans one.
    """

    def __init__(self, *, prompt: bool = False, turn_may_change: bool = False) -> None:
        self._prompt, self._turn_may_change = prompt, turn_may_change
        self._waiting: list[Stretch] = []
        self._before: list[Stretch] = []

    def add(self, stretch: Stretch) -> list[Window]:
        """Returns the windows that it closes: the one before, if it cannot join that, and its own."""
        closed = [] if self._fits(stretch) else self.close()
        self._waiting.append(stretch)
        is_enough = sum(len(each.audio) for each in self._waiting) >= ENOUGH and not stretch.breaks_off
        is_due = stretch.span[1] - self._waiting[0].span[0] >= LONGEST_OPEN
        return closed + self.close() if self._prompt and (is_enough or is_due) else closed

    def silent_until(self, position: int) -> list[Window]:
        """The VAD has found no more speech up to `position`. An edge could still reach a little way back."""
        if self._waiting and position - REACH - self._waiting[-1].span[1] >= CLOSING_PAUSE:
            return self.close()
        return []

    def close(self) -> list[Window]:
        if not self._waiting:
            return []
        closed, self._before, self._waiting = Window(self._waiting, self._before), self._waiting, []
        return [closed]

    def preview(self, unfinished: Stretch | None) -> Window | None:
        """The latest speech that is in no closed window yet."""
        if unfinished is None:
            return Window([*self._waiting]) if self._waiting else None
        return Window([*self._waiting, unfinished] if self._fits(unfinished) else [unfinished])

    def _fits(self, stretch: Stretch) -> bool:
        return not self._waiting or (
            stretch.span[0] - self._waiting[-1].span[1] < CLOSING_PAUSE
            and (stretch.continues or not self._turn_may_change)
            and sum(len(each.audio) for each in [*self._waiting, stretch]) <= LONGEST_WINDOW
        )


class SpeechStream:
    """Methods take nanoseconds from time zero, in order, and return the windows that they close."""

    def __init__(self, rate: int, buffer_ns: int = 0, windower: Windower | None = None) -> None:
        self.queue = Playout(rate, buffer_ns)
        self.drain = DrainingPlayout(rate, buffer_ns)
        self.buffer = PlayoutBuffer(rate)
        self.speech: list[Span] = []
        """Closed stretches of speech, in received samples."""
        self.sounds: list[Span] = []
        """Their unbroken parts."""
        self._vad = Vad()
        self._windower = windower or Windower()

    def receive(self, arrived_ns: int, pcm: bytes) -> list[Window]:
        gap_ns = self._dry_ns(self.queue.earliest_ns(arrived_ns))
        self.queue.add(arrived_ns, len(pcm) // 2)
        return self._hear(self.buffer.add(pcm, gap_ns))

    def wait_until(self, now_ns: int) -> list[Window]:
        return self._hear(self.buffer.wait(self._dry_ns(now_ns - LATEST_STAMP_NS)))

    def finish(self) -> list[Window]:
        return self._hear(self.buffer.finish()) + self._gather(self._vad.finish()) + self._windower.close()

    def unfinished(self) -> Stretch | None:
        return self._vad.peek()

    def preview(self) -> Window | None:
        return self._windower.preview(self._vad.peek())

    def judged_until(self, time_ns: int) -> bool:
        """Whether all speech that plays by `time_ns` is among the closed stretches."""
        position = self.buffer.position(self._vad.judged)
        pending = position < self.queue.end_samples and self.queue.start_ns(position) <= time_ns
        return not pending and not self._vad.is_open

    def _dry_ns(self, now_ns: int) -> int:
        return now_ns - self.queue.played[-1].end_ns if self.queue.played else 0

    def _hear(self, samples: Samples) -> list[Window]:
        if not len(samples):
            return []
        closed = self._gather(self._vad.feed(samples))
        return closed if self._vad.is_open else closed + self._windower.silent_until(self._vad.judged)

    def _gather(self, stretches: list[Stretch]) -> list[Window]:
        closed = []
        for stretch in stretches:
            start, end = self.buffer.span(stretch.span)
            self.speech.append((self.speech[-1][1] if stretch.continues else start, end))
            self.sounds += map(self.buffer.span, stretch.sounds)
            self.drain.add_speech(self.queue, self.speech[-1])
            closed += self._windower.add(replace(stretch, splices=self.buffer.splices(stretch.span)))
        return closed


def find_speech(pcm: bytes, rate: int) -> list[tuple[float, float]]:
    """The start and end, in seconds, of each stretch of speech in a whole clip."""
    buffer, vad = PlayoutBuffer(rate), Vad()
    step = 20 * rate
    found = [
        (s.span, s.continues) for at in range(0, len(pcm), step) for s in vad.feed(buffer.add(pcm[at : at + step]))
    ]
    found += [(stretch.span, stretch.continues) for stretch in vad.feed(buffer.finish())]
    spans: list[Span] = []
    for (start, end), continues in found:
        spans.append((spans.pop()[0] if continues else start, end))
    duration_s = len(pcm) / 2 / rate
    return [(start / ASR_RATE, min(duration_s, end / ASR_RATE)) for start, end in spans]
