"""When a listener hears each received sample. Times are nanoseconds from time zero."""

from bisect import bisect_right
from dataclasses import dataclass, replace

from live_monitor.audio import Span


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
