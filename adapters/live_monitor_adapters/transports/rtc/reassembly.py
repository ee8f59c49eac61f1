"""From RTP packets to audio: put them in order, fill losses, and count both. No I/O, and no clock is read."""

from collections.abc import Callable
from dataclasses import dataclass

from live_monitor_adapters.audio import opus
from live_monitor_adapters.events import Network

# How long packets wait for an earlier one. They keep their own arrival times, so waiting adds no lag.
REORDER_NS = 60_000_000
# A jump in sequence numbers beyond this is a new stream, not a loss (RFC 3550, A.1).
_LONGEST_DROPOUT = 3000
# A change in transit time beyond this is a pause that the timestamps omit, not jitter.
_PAUSE_NS = 200_000_000

Stamped = tuple[int, bytes]
"""When mono PCM16 at 48 kHz could first have been played, and the samples."""


class Filling(bytes):
    """Silence in place of lost packets."""


@dataclass(frozen=True)
class Packet:
    arrived_ns: int
    sequence: int
    timestamp: int
    payload: bytes
    source: int = 0


class Reassembler:
    """Timestamps only say how much was lost. Some servers' omit their pauses, so they never say when to play."""

    def __init__(self, decode: Callable[[bytes], bytes]) -> None:
        self._decode = decode
        self._waiting: dict[int, Packet] = {}
        self._last: Packet | None = None
        self._last_samples = 0
        self._last_stamp_ns = 0
        self._packets = 0
        self._lost = 0
        self._jitter_ns = 0.0

    @property
    def totals(self) -> Network:
        """A packet that comes too late to be played counts as lost. Jitter is RFC 3550's running estimate."""
        return Network(self._packets, self._lost, round(self._jitter_ns))

    def add(self, packet: Packet) -> list[Stamped]:
        played = self.release(packet.arrived_ns)
        if self._last and (packet.source != self._last.source or abs(self._ahead(packet)) > _LONGEST_DROPOUT):
            played += self.release(packet.arrived_ns + REORDER_NS)
            self._last = None
        if self._last is None:
            return played + self._play(packet)
        if self._ahead(packet) > 0:
            self._waiting.setdefault(packet.sequence, packet)
        return played + self.release(packet.arrived_ns)

    def release(self, now_ns: int) -> list[Stamped]:
        """The audio that is next in order, or that has waited long enough for what is missing."""
        played = []
        while self._waiting:
            first = min(self._waiting.values(), key=self._ahead)
            if self._ahead(first) > 1 and now_ns < min(p.arrived_ns for p in self._waiting.values()) + REORDER_NS:
                break
            played += self._play(self._waiting.pop(first.sequence))
        return played

    def _ahead(self, packet: Packet) -> int:
        assert self._last is not None
        return _signed(packet.sequence - self._last.sequence, 16)

    def _play(self, packet: Packet) -> list[Stamped]:
        pcm = self._decode(packet.payload)
        played = []
        if self._last:
            missing = self._ahead(packet) - 1
            advance = _signed(packet.timestamp - self._last.timestamp, 32)
            self._lost += missing
            if (filled := min(advance - self._last_samples, missing * max(self._last_samples, len(pcm) // 2))) > 0:
                # The silence plays in the hole that the loss left. Stamped on arrival, it would delay all after it.
                played.append(self._stamp(packet.arrived_ns - _duration_ns(filled), Filling(2 * filled)))
            if (change_ns := abs(packet.arrived_ns - self._last.arrived_ns - _duration_ns(advance))) < _PAUSE_NS:
                self._jitter_ns += (change_ns - self._jitter_ns) / 16
        self._packets += 1
        self._last, self._last_samples = packet, len(pcm) // 2
        return [*played, self._stamp(packet.arrived_ns, pcm)]

    def _stamp(self, at_ns: int, pcm: bytes) -> Stamped:
        self._last_stamp_ns = max(self._last_stamp_ns, at_ns)
        return self._last_stamp_ns, pcm


def _signed(difference: int, bits: int) -> int:
    """Sequence numbers and timestamps wrap around."""
    half = 1 << (bits - 1)
    return (difference + half) % (2 * half) - half


def _duration_ns(samples: int) -> int:
    return samples * 10**9 // opus.RATE
