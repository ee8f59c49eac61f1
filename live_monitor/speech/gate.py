"""The speech gate. The voice detector says which stretches are speech; the waveform says where they end.

All positions are samples at 16 kHz. The result does not depend on how the audio was chunked.
"""

from dataclasses import dataclass

import numpy as np

from live_monitor.audio import Samples, Span, asr_samples, silence
from live_monitor.speech.edges import HOP, REACH, find_sounds, quietest_point
from live_monitor.speech.voice import BLOCK, FRAME, VoiceDetector

CLOSING_PAUSE = 2 * REACH
LONGEST_STRETCH = asr_samples(11.5)
SHORTEST_CUT = asr_samples(5)
FEWEST_VOICED_FRAMES = 3
MARGIN = asr_samples(0.2)


@dataclass(frozen=True)
class Stretch:
    """Speech with no long pause in it. `audio` begins at `origin` and has a small margin on each side."""

    origin: int
    audio: Samples
    sounds: tuple[Span, ...]
    splices: tuple[int, ...] = ()

    @property
    def span(self) -> Span:
        return self.sounds[0][0], self.sounds[-1][1]


class Gate:
    def __init__(self) -> None:
        self.judged = 0
        self._detector = VoiceDetector()
        self._audio = silence(0)
        self._origin = 0
        self._given_out = 0
        self._voiced: Span | None = None
        self._voiced_frames = 0

    @property
    def is_open(self) -> bool:
        return self._voiced is not None

    def feed(self, samples: Samples) -> list[Stretch]:
        """Take more audio, and return the stretches that it closes."""
        self._audio = np.concatenate([self._audio, samples])
        closed = []
        while self._origin + len(self._audio) >= self.judged + BLOCK:
            for voiced in self._detector.voiced(self._slice(self.judged, self.judged + BLOCK)):
                self.judged += FRAME
                if stretch := self._extend() if voiced else self._pause():
                    closed.append(stretch)
            self._drop_before((self._voiced[0] if self._voiced else self.judged) - CLOSING_PAUSE)
        return closed

    def finish(self) -> list[Stretch]:
        return self.feed(silence(CLOSING_PAUSE + 2 * BLOCK))

    def peek(self) -> Stretch | None:
        """The stretch that is still open, as far as it has got."""
        if self._voiced is None or self._voiced_frames < FEWEST_VOICED_FRAMES:
            return None
        return self._stretch(self._voiced, self.judged)

    def _extend(self) -> Stretch | None:
        on = self._voiced[0] if self._voiced else self.judged - FRAME
        self._voiced = on, self.judged
        self._voiced_frames += 1
        if self.judged - on < LONGEST_STRETCH:
            return None
        cut = on + SHORTEST_CUT + quietest_point(self._slice(on + SHORTEST_CUT, self.judged - CLOSING_PAUSE))
        stretch = self._stretch((on, cut), cut)
        self._voiced, self._given_out = (cut, self.judged), cut
        self._drop_before(cut)
        return stretch

    def _pause(self) -> Stretch | None:
        if self._voiced is None or self.judged - self._voiced[1] < CLOSING_PAUSE:
            return None
        stretch = self.peek()
        if stretch:
            self._given_out = stretch.origin + len(stretch.audio)
        self._voiced, self._voiced_frames = None, 0
        return stretch

    def _stretch(self, voiced: Span, limit: int) -> Stretch:
        # Frames of energy keep to one grid, so that the same speech gives the same edges wherever it is.
        first = max(self._origin, (voiced[0] - CLOSING_PAUSE) // HOP * HOP)
        found = find_sounds(self._slice(first, limit), (voiced[0] - first, voiced[1] - first))
        sounds = tuple((max(self._given_out, first + start), first + end) for start, end in found)
        start = max(self._given_out, first, sounds[0][0] - MARGIN)
        end = min(limit, voiced[1] + REACH, sounds[-1][1] + MARGIN)
        return Stretch(start, self._slice(start, end).copy(), sounds)

    def _slice(self, start: int, end: int) -> Samples:
        return self._audio[start - self._origin : end - self._origin]

    def _drop_before(self, position: int) -> None:
        position = position // HOP * HOP
        if position > self._origin:
            self._audio, self._origin = self._audio[position - self._origin :], position
