"""Find a leak of the source while a call goes on, and take it out of the audio that follows, a block at a time."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from live_monitor.analysis.sound import FAINT_DB
from live_monitor.audio import Samples, from_pcm, to_pcm
from live_monitor.speech.leak import BLOCK_S, MARGIN_S, Copy, find_copy
from live_monitor.speech.playout import Playout
from live_monitor.speech.stream import LATEST_STAMP_NS, find_speech
from live_monitor.speech.tracks import sides_of
from live_monitor_replay import Audio, Reader

# Each of a call's first blocks is searched. Later, while nothing looks like a leak, one in so many is.
_FIRST_BLOCKS, _ONE_IN = 4, 3
# A leak shows in the latest few blocks that hold a copy: it is faint and too prompt to be an answer, or there is more
# speech beside it than a greeting has.
_LATEST_BLOCKS, _PROMPT_S, _OTHER_SPEECH_S = 5, 1.0, 4.0
_SAME_DELAY_S = 0.03
# When a leak is found, no more than this is heard again without it.
_HEARD_AGAIN_S = 30


class _Sighting(NamedTuple):
    block: int
    offset_s: float
    is_faint: bool
    other_speech_s: float


class LiveLeak:
    """`received` is the system's audio as it came. Positions are its samples, and times nanoseconds from time zero."""

    def __init__(self, reader: Reader, received: Playout) -> None:
        self._reader, self.received = reader, received
        self._sides = sides_of(reader, received, self._output)
        self._size, self._margin = BLOCK_S * received.rate, round(MARGIN_S * received.rate)
        self._block = 0
        """The next to be searched."""
        self._sightings: deque[_Sighting] = deque(maxlen=_LATEST_BLOCKS)
        self._given = 0
        """What lies before this was given out cleaned, or is not to be heard again."""
        self.copy: Copy | None = None

    def search(self) -> bool:
        """Whether the blocks that are newly whole have shown a leak."""
        while not self.copy and (self._block + 1) * self._size + self._margin <= self.received.end_samples:
            self._block += 1 if self._looks_like_one(self._block) or self._block + 1 < _FIRST_BLOCKS else _ONE_IN
            seen = self._sightings
            if sum(each.is_faint for each in seen) > 1 or sum(each.other_speech_s for each in seen) >= _OTHER_SPEECH_S:
                self.copy = find_copy(self._sides, [each.block for each in seen])
        return self.copy is not None

    def go_back(self) -> int:
        """Have `cleaned` begin with audio that was already heard. Returns when that began to play."""
        self._given = max(self._given, self.received.end_samples - _HEARD_AGAIN_S * self.received.rate)
        self._block = self._given // self._size
        return self.received.start_ns(self._given)

    def cancel(self, at_ns: int) -> None:
        """What was received so far is never heard again."""
        self.received.cancel(at_ns)
        self._given = self.received.end_samples

    @property
    def held_from_ns(self) -> int | None:
        """When the audio that waits for the rest of its block begins to play. None if there is none."""
        is_held = self.copy is not None and self._given < self.received.end_samples
        return self.received.start_ns(self._given) if is_held else None

    def cleaned(self, now_ns: int | None) -> Iterator[tuple[int, bytes]]:
        """The next chunks, with their arrivals. A part of a block is given only once playback runs dry, or at None."""
        assert self.copy is not None
        received = self.received
        until = received.end_samples
        if now_ns is not None and now_ns - LATEST_STAMP_NS < received.played[-1].end_ns:
            until = (until - self._margin) // self._size * self._size
        while self._given < until:
            block, part = self._given // self._size, received.at(self._given)
            if block >= self._block:
                self.copy.follow(block)
                self._block = block + 1
            end = min(until, part.offset_samples + part.samples, (block + 1) * self._size)
            yield part.arrived_ns, to_pcm(self.copy.removed(self._given, end - self._given))
            self._given = end
            if end == received.end_samples:
                self._block = end // self._size
                self.copy.forget()

    def _looks_like_one(self, block: int) -> bool:
        if not (copy := find_copy(self._sides, [block])):
            return False
        # An echo whose delay jumps is the same copy before and after, and not other speech.
        if copy.level_db > FAINT_DB and any(
            abs(each.offset_s - copy.offset_s) > _SAME_DELAY_S for each in self._sightings
        ):
            self._sightings.clear()
        is_faint = copy.level_db <= FAINT_DB and copy.delay_s < _PROMPT_S
        speech = find_speech(to_pcm(copy.removed(block * self._size, self._size)), self.received.rate)
        self._sightings.append(_Sighting(block, copy.offset_s, is_faint, sum(end - start for start, end in speech)))
        return is_faint or bool(speech)

    def _output(self, first: int, count: int) -> Samples:
        """The file may hold more than has been taken in."""
        start, end = max(0, first), min(first + count, self.received.end_samples)
        found = from_pcm(self._reader.output_pcm(Audio(0, start, max(0, end - start))))
        return np.pad(found, (start - first, count - len(found) - (start - first)))
