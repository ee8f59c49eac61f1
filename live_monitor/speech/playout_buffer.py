"""The playout buffer: received audio at 16 kHz, with silence put in wherever playback ran dry.

A system that sends only speech has its pauses between the chunks, not in them. Without that
silence, a word placed 20 ms too early would land in the burst before, seconds away.
A stall in the middle of a sound is different: silence there would make two words of one. The audio
is spliced, and only the place is kept.
"""

from bisect import bisect_right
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
