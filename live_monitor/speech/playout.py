"""When a listener hears each received sample, and the playout buffer. Times are nanoseconds from time zero.

The buffer is received audio at 16 kHz, with silence put in wherever playback ran dry.

A system that sends only speech has its pauses between the chunks, not in them. Without that
silence, a word placed 20 ms too early would land in the burst before, seconds away.
A stall in the middle of a sound is different: silence there would make two words of one. The audio
is spliced, and only the place is kept.
"""

from bisect import bisect_right
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from live_monitor.audio import ASR_RATE, Resampler, Samples, Span, from_pcm, silence

# A shorter gap is network jitter. Filling it would only put clicks into words.
SHORTEST_GAP_S = 0.1
# Enough to close any window of speech. More would tell the VAD nothing new.
LONGEST_GAP_S = 3.0
# Audio is in mid-sound if 10 ms of it reach this share of the recent peak, which halves every few seconds.
MID_SOUND = 0.03
PEAK_HALF_LIFE_S = 4


@dataclass(frozen=True, slots=True)
class Played:
    """Consecutive samples of one chunk, played without a break."""

    offset_samples: int
    samples: int
    arrived_ns: int
    start_ns: int
    end_ns: int


class Playout:
    """A chunk starts as the one before it ends. If the player has run dry, it starts `buffer_ns` after its arrival."""

    def __init__(self, rate: int, buffer_ns: int = 0) -> None:
        self.rate = rate
        self.buffer_ns = buffer_ns
        self.played: list[Played] = []
        self.backlog_max_ns = 0

    @property
    def end_samples(self) -> int:
        return self.played[-1].offset_samples + self.played[-1].samples if self.played else 0

    def add(self, arrived_ns: int, samples: int, *, join: bool = False) -> None:
        """With `join`, a chunk that follows the last without a break becomes part of it, and its arrival is lost."""
        if join and self.played and arrived_ns <= (last := self.played[-1]).end_ns:
            self.played.pop()
            self._play(last.offset_samples, last.samples + samples, last.arrived_ns, last.start_ns)
        else:
            self._play(self.end_samples, samples, arrived_ns, self.earliest_ns(arrived_ns))

    def earliest_ns(self, arrived_ns: int) -> int:
        """When a chunk that arrives now may start."""
        return arrived_ns if self.played and arrived_ns <= self.played[-1].end_ns else arrived_ns + self.buffer_ns

    def cancel(self, at_ns: int) -> int:
        """Drop what has not been played by `at_ns`: it then takes no time. Returns how long it would have taken."""
        dropped_ns = 0
        for index in reversed(range(len(self.played))):
            if (part := self.played[index]).end_ns <= at_ns:
                break
            dropped_ns += part.end_ns - max(part.start_ns, at_ns)
            self.played[index] = replace(part, start_ns=min(part.start_ns, at_ns), end_ns=at_ns)
        return dropped_ns

    def start_ns(self, position: int) -> int:
        """When the sample at `position` begins to play. At a gap, that is after the gap."""
        index = self.index_at(position)
        part = self.played[index]
        if position >= part.offset_samples + part.samples and index + 1 < len(self.played):
            return self.played[index + 1].start_ns  # the sample was skipped
        return min(part.end_ns, part.start_ns + self._duration_ns(position - part.offset_samples))

    def end_ns(self, position: int) -> int:
        """When the samples before `position` have all been played. At a gap, that is before the gap."""
        part = self.at(position - 1)
        return min(part.end_ns, part.start_ns + self._duration_ns(position - part.offset_samples))

    def backlog_ns(self, now_ns: int) -> int:
        """How much audio is waiting at `now_ns`, a time no earlier than the last arrival."""
        return max(0, self.played[-1].end_ns - now_ns) if self.played else 0

    def at(self, position: int) -> Played:
        return self.played[self.index_at(position)]

    def index_at(self, position: int) -> int:
        return max(0, bisect_right(self.played, position, key=lambda part: part.offset_samples) - 1)

    def _free_at(self, wanted_ns: int) -> int:
        return max(wanted_ns, self.played[-1].end_ns) if self.played else wanted_ns

    def _play(self, offset_samples: int, samples: int, arrived_ns: int, earliest_ns: int) -> None:
        start_ns = self._free_at(earliest_ns)
        end_ns = start_ns + self._duration_ns(samples)
        self.played.append(Played(offset_samples, samples, arrived_ns, start_ns, end_ns))
        self.backlog_max_ns = max(self.backlog_max_ns, end_ns - arrived_ns)

    def _duration_ns(self, samples: int) -> int:
        return samples * 10**9 // self.rate


class DrainingPlayout(Playout):
    """A player that skips silence whenever a later chunk is waiting. It knows the times of speech only."""

    def add_speech(self, queue: Playout, speech: Span) -> None:
        """Play the next stretch of speech, out of the chunks that `queue` received."""
        start, end = speech
        first, last = queue.index_at(start), queue.index_at(end - 1)
        chunk = queue.played[first]
        reached_ns = self._free_at(self.earliest_ns(chunk.arrived_ns))
        begins_ns = reached_ns + self._duration_ns(start - max(chunk.offset_samples, self.end_samples))
        if first + 1 < len(queue.played):
            begins_ns = min(begins_ns, max(reached_ns, queue.played[first + 1].arrived_ns))
        for chunk in queue.played[first : last + 1]:
            offset = max(start, chunk.offset_samples)
            samples = min(end, chunk.offset_samples + chunk.samples) - offset
            self._play(offset, samples, chunk.arrived_ns, max(begins_ns, self.earliest_ns(chunk.arrived_ns)))


class _Gap(NamedTuple):
    """In samples at the system's rate."""

    buffer_start: int
    samples: int
    received: int


class PlayoutBuffer:
    """Turns chunks and gaps into buffer samples, and buffer positions back into received ones."""

    def __init__(self, rate: int) -> None:
        self._rate = rate
        self._resampler = Resampler(rate, ASR_RATE)
        self._gaps = [_Gap(0, 0, 0)]
        self._received = 0
        self._length = 0
        self._peak = 0.0
        self._stopped_mid_sound = False

    def add(self, pcm: bytes, gap_ns: int = 0) -> Samples:
        """The next chunk, which playback waited `gap_ns` for."""
        samples, edge = from_pcm(pcm), self._rate // 100
        decay = 0.5 ** (len(samples) / self._rate / PEAK_HALF_LIFE_S)
        self._peak = max(self._peak * decay, float(np.abs(samples).max()))
        self._stopped_mid_sound &= self._is_loud(samples[:edge])
        filled = self.wait(gap_ns)
        self._stopped_mid_sound = self._is_loud(samples[-edge:])
        self._received += len(samples)
        self._length += len(samples)
        return np.concatenate([filled, self._resampler.feed(samples)])

    def wait(self, gap_ns: int) -> Samples:
        """Playback has been dry for `gap_ns` since the last chunk. Returns the silence not yet given out."""
        if gap_ns < SHORTEST_GAP_S * 1e9:
            return silence(0)
        if self._gaps[-1].received != self._received:
            self._gaps.append(_Gap(self._length, 0, self._received))
        if self._stopped_mid_sound and gap_ns < LONGEST_GAP_S * 1e9:
            return silence(0)
        gap = self._gaps[-1]
        more = max(0, round(min(gap_ns / 1e9, LONGEST_GAP_S) * self._rate) - gap.samples)
        self._gaps[-1] = gap._replace(samples=gap.samples + more)
        self._length += more
        return self._resampler.feed(silence(more))

    def finish(self) -> Samples:
        return np.concatenate([self.wait(round(LONGEST_GAP_S * 1e9)), self._resampler.flush()])

    @property
    def stops_mid_sound(self) -> bool:
        return self._stopped_mid_sound

    def splices(self, buffer_span: Span) -> tuple[int, ...]:
        """The playout buffer positions inside a span where playback stalled in mid-sound."""
        start, end = (self._gap_index(position) for position in buffer_span)
        stalls = [gap for gap in self._gaps[start + 1 : end + 1] if not gap.samples]
        return tuple(round(gap.buffer_start * ASR_RATE / self._rate) for gap in stalls)

    def position(self, buffer_position: int) -> int:
        """How many received samples lie before a position in the playout buffer."""
        native = round(buffer_position * self._rate / ASR_RATE)
        gap = self._gaps[self._gap_index(buffer_position)]
        return min(self._received, gap.received + max(0, native - gap.buffer_start - gap.samples))

    def span(self, buffer_span: Span) -> Span:
        """The received samples under a span of the buffer: always at least one.

        An edge within 10 ms of a gap moves to the side where the rest of the span is.
        Resampling and the VAD's 5 ms frames blur it by that much.
        """
        start, end = buffer_span
        blur = min(ASR_RATE // 100, (end - start) // 2)
        first = min(self._beside_gap(start, start + blur), self._received - 1)
        return first, max(first + 1, self._beside_gap(end, end - blur))

    def _gap_index(self, buffer_position: int) -> int:
        native = round(buffer_position * self._rate / ASR_RATE)
        return bisect_right(self._gaps, native, key=lambda gap: gap.buffer_start) - 1

    def _is_loud(self, samples: Samples) -> bool:
        return float(np.abs(samples).max()) > MID_SOUND * self._peak

    def _beside_gap(self, edge: int, inward: int) -> int:
        at_edge, inside = self.position(edge), self.position(inward)
        gap = self._gaps[bisect_right(self._gaps, max(at_edge, inside), key=lambda gap: gap.received) - 1]
        return gap.received if gap.received >= min(at_edge, inside) else at_edge
