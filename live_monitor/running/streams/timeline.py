"""Lay a live stream on our clock at its live edge, with no I/O and no clock of its own.

A stream's timestamps say how its samples are spaced, and not when they were on air. Nothing arrives before it was
made, so the audio that arrived soonest after its timestamp shows the offset between the two clocks: the *live edge*.
An opening burst, the start of a segment and whatever waited in a queue all arrive later than that, and move nothing.
"""

import heapq
from collections import deque
from dataclasses import dataclass
from statistics import median_low
from typing import NamedTuple

from live_monitor.audio import ASR_RATE
from live_monitor.inputs.timestamp_maps import nearest_ns

FRAME_NS = 100_000_000
SAMPLE_NS = 10**9 // ASR_RATE
FRAME_SAMPLES = FRAME_NS // SAMPLE_NS
SILENT_FRAME = bytes(2 * FRAME_SAMPLES)
NOTHING_CAME = "nothing has come"

# The edge is found once so much more audio has come without moving it by more than this, and a moment has passed.
_PROOF_NS, _MOVED_NS, _MOMENT_NS = 10**9, 20_000_000, 300_000_000
# It then follows the latest few deliveries, since two clocks drift apart and a route can change.
_DELIVERY_NS, _DELIVERIES = 500_000_000, 10
# Audio that is this near its place follows on without a splice. Timestamps waver, and so does the edge.
TOLERANCE_NS = 15_000_000
# A shorter hole is a few lost packets.
_SHORTEST_GAP_NS = 500_000_000
_JUMP_NS, _STALL_NS, _PATIENCE_NS, _LONGEST_STEP_NS = 200_000_000, 300_000_000, 3 * 10**9, 30 * 10**9
_MOST_PENDING, _MOST_CUES = 20_000, 1000


@dataclass(frozen=True)
class Piece:
    """Audio or a subtitle, for one of the parts that are listened to. With no `part`, it only shows the clock."""

    part: int | None
    arrived_ns: int
    start_ns: int
    """On the stream's own clock."""
    pcm: bytes = b""
    """Mono PCM16 at 16 kHz."""
    text: str | None = None
    """What a subtitle adds. If empty, it only says that the subtitles are keeping up."""

    @property
    def end_ns(self) -> int:
        return self.start_ns + len(self.pcm) // 2 * SAMPLE_NS


class Frame(NamedTuple):
    """A tenth of a second of one part."""

    pcm: bytes
    """Empty for subtitles, and off the air."""
    off_air: str | None = None
    """Why the stream was down."""
    cues: tuple[tuple[int, str], ...] = ()


class Edge:
    """What to add to a timestamp, to get the time at which that sample could first have reached us."""

    def __init__(self) -> None:
        self._deliveries: deque[tuple[int, int]] = deque(maxlen=_DELIVERIES)
        """When each began, and the least offset in it."""
        self._mark: tuple[int, int] | None = None
        """The offset and the end of the last piece that moved the edge."""
        self._proved_ns: int | None = None
        self._packet_ns = 0

    def add(self, piece: Piece) -> None:
        offset_ns, self._packet_ns = piece.arrived_ns - piece.end_ns, piece.end_ns - piece.start_ns
        if self._deliveries and piece.arrived_ns < self._deliveries[-1][0] + _DELIVERY_NS:
            self._deliveries[-1] = self._deliveries[-1][0], min(offset_ns, self._deliveries[-1][1])
        else:
            self._deliveries.append((piece.arrived_ns, offset_ns))
        if self._mark is None or offset_ns < self._mark[0] - _MOVED_NS:
            self._mark, self._proved_ns = (offset_ns, piece.end_ns), None
        elif self._proved_ns is None and piece.end_ns >= self._mark[1] + _PROOF_NS:
            self._proved_ns = piece.arrived_ns

    def is_found(self, now_ns: int) -> bool:
        return self._proved_ns is not None and now_ns >= self._proved_ns + _MOMENT_NS

    @property
    def offset_ns(self) -> int:
        return min(offset_ns for _, offset_ns in self._deliveries)

    @property
    def uncertainty_ns(self) -> int:
        """How far the usual delivery is behind the promptest, and a packet, which a demuxer may hold back."""
        usual_ns = median_low(offset_ns for _, offset_ns in self._deliveries)
        return usual_ns - self.offset_ns + self._packet_ns + TOLERANCE_NS


class Track:
    """One part of a stream as frames without a break, counted from `epoch_ns`."""

    def __init__(self, epoch_ns: int) -> None:
        self.reason = NOTHING_CAME
        """What to say if it goes off the air."""
        self.is_text = False
        self.follows_on = False
        """If not, the next audio goes exactly in its place."""
        self.heard_ns: int | None = None
        """When anything last arrived."""
        self._epoch_ns = epoch_ns
        self._frames: deque[Frame] = deque()
        self._first = 0
        self._unfinished = bytearray()
        self._cues: list[tuple[int, int, str]] = []
        self._shown = 0

    @property
    def end(self) -> int:
        """The number of the first frame that is not whole yet."""
        return self._first + len(self._frames)

    def frame(self, number: int) -> Frame:
        return self._frames[number - self._first]

    def forget_before(self, number: int) -> None:
        while self._frames and self._first < number:
            self._frames.popleft()
            self._first += 1

    def place(self, at_ns: int, pcm: bytes) -> None:
        """What belongs to a time that is already filled is left out."""
        if (hole_ns := at_ns - self._end_ns) >= _SHORTEST_GAP_NS:
            self.wait_until(at_ns)
            hole_ns = at_ns - self._end_ns
        tolerance_ns = TOLERANCE_NS if self.follows_on else 0
        if hole_ns > tolerance_ns:
            pcm = bytes(2 * (hole_ns // SAMPLE_NS)) + pcm
        elif hole_ns < -tolerance_ns:
            pcm = pcm[2 * (-hole_ns // SAMPLE_NS) :]
        self._append(pcm)
        self.follows_on = bool(pcm)

    def show(self, at_ns: int, text: str) -> None:
        if len(self._cues) < _MOST_CUES:
            heapq.heappush(self._cues, (at_ns, self._shown, text))
            self._shown += 1

    def wait_until(self, until_ns: int, *, on_air: bool = False) -> None:
        """No more audio will come for the frames that end by then."""
        while (end_ns := self._epoch_ns + (self.end + 1) * FRAME_NS) <= until_ns:
            self.follows_on = False
            if self._unfinished:
                self._append(SILENT_FRAME[len(self._unfinished) :])
                continue
            cues = []
            while self._cues and self._cues[0][0] < end_ns:
                at_ns, _, text = heapq.heappop(self._cues)
                if at_ns >= end_ns - FRAME_NS or on_air:  # one that came late is shown late
                    cues.append((max(at_ns, end_ns - FRAME_NS), text))
            self._frames.append(Frame(b"", None if on_air else self.reason, tuple(cues)))

    @property
    def _end_ns(self) -> int:
        return self._epoch_ns + self.end * FRAME_NS + len(self._unfinished) // 2 * SAMPLE_NS

    def _append(self, pcm: bytes) -> None:
        self._unfinished += pcm
        while len(self._unfinished) >= len(SILENT_FRAME):
            self._frames.append(Frame(bytes(self._unfinished[: len(SILENT_FRAME)])))
            del self._unfinished[: len(SILENT_FRAME)]


class Timeline:
    """The parts of one connection. They share its clock, so the edge cannot move one against another."""

    def __init__(self, parts: list[int], epoch_ns: int) -> None:
        self.tracks = {part: Track(epoch_ns) for part in parts}
        self.transport = ""
        self.is_found = False
        """The live edge is known. Until then, what arrives waits."""
        self.uncertainty_ns = 0
        self.heard_ns: int | None = None
        self._step_ns = self._offset_ns = 0
        self._pending: deque[Piece] = deque(maxlen=_MOST_PENDING)
        self._edge = Edge()
        self._ends_ns: dict[int | None, int] = {}

    def connected(self, transport: str, step_ns: int = 0) -> None:
        """Its timestamps begin anew. `step_ns` is how long it may wait between deliveries, if it says."""
        self.transport, self._step_ns = transport, min(step_ns, _LONGEST_STEP_NS)
        self._start_over()

    def add(self, piece: Piece) -> None:
        if piece.text is None:
            self._time(piece)
        if piece.part is not None:
            track = self.tracks[piece.part]
            track.heard_ns, track.is_text = piece.arrived_ns, piece.text is not None
            self._pending.append(piece)
        if self.is_found:
            self._place()

    def advance(self, now_ns: int) -> None:
        """Audio that has not come well after it was due never will, and its track is off the air."""
        if not self.is_found and self._edge.is_found(now_ns):
            self.is_found = True
            self._place()
        until_ns = now_ns - _PATIENCE_NS - 2 * self._step_ns
        for track in self.tracks.values():
            keeps_up = min(track.heard_ns or 0, self.heard_ns or 0) >= until_ns
            track.wait_until(until_ns, on_air=track.is_text and keeps_up and bool(self.uncertainty_ns))
        if self.is_found:
            self.uncertainty_ns = self._edge.uncertainty_ns

    def _time(self, piece: Piece) -> None:
        waited_ns = piece.arrived_ns - self.heard_ns if self.heard_ns is not None and self._ends_ns else 0
        # After a stall the stream may catch up, or stay behind. Only finding the edge again tells which.
        has_stalled = self.is_found and waited_ns > 3 * self._step_ns // 2 + _STALL_NS
        if has_stalled or piece.start_ns < self._ends_ns.get(piece.part, piece.start_ns) - _JUMP_NS:
            self._start_over()
        elif not self.is_found:
            self._step_ns = min(max(self._step_ns, waited_ns), _LONGEST_STEP_NS)
        self.heard_ns, self._ends_ns[piece.part] = max(piece.arrived_ns, self.heard_ns or 0), piece.end_ns
        self._edge.add(piece)

    def _start_over(self) -> None:
        self._edge, self.is_found, self._ends_ns = Edge(), False, {}
        self._pending.clear()

    def _place(self) -> None:
        if abs(self._edge.offset_ns - self._offset_ns) > TOLERANCE_NS:  # all parts move, and by the same
            self._offset_ns = self._edge.offset_ns
            for track in self.tracks.values():
                track.follows_on = False
        offset_ns = self._offset_ns
        while self._pending:
            piece = self._pending.popleft()
            assert piece.part is not None
            track = self.tracks[piece.part]
            if piece.text is None:
                # Audio from before the timestamps jumped may seem to lie ahead.
                if offset_ns + piece.end_ns <= piece.arrived_ns + _SHORTEST_GAP_NS:
                    track.place(offset_ns + piece.start_ns, piece.pcm)
            elif piece.text:
                ahead_ns = nearest_ns(offset_ns + piece.start_ns - piece.arrived_ns)
                track.show(piece.arrived_ns + ahead_ns, piece.text)
