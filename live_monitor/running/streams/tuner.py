"""Keep every stream of an event joined, each on a thread of its own, and hold its frames until they are recorded."""

import contextlib
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial

from pydantic import JsonValue

from live_monitor.audio import from_pcm
from live_monitor.host.timers import Clock
from live_monitor.running.streams import demuxing, web
from live_monitor.running.streams.addresses import (
    FLOOR,
    INHERITED,
    Part,
    Parts,
    StreamError,
    adapter_for,
    kind_of,
    public_name,
)
from live_monitor.running.streams.timeline import FRAME_NS, NOTHING_CAME, Piece, Timeline, Track
from live_monitor_adapters import AdapterError
from live_monitor_adapters.transports import sound

FIRST_RETRY_S, LONGEST_RETRY_S = 0.5, 4
# No opening burst is this long.
_LONGEST_BURST_NS = 600 * 10**9
# So much is kept for a recording that has not begun, as while the one before it is scored.
MOST_KEPT_FRAMES = 600 * 10**9 // FRAME_NS
# An output that is silent for the first, or that has not shown its edge after the second, does not hold up the start.
_SILENT_NS, _UNSETTLED_NS = 8 * 10**9, 75 * 10**9


def retry_s(down_s: float) -> float:
    """The wait before joining again. It lengthens a gap, which counts against the stream, so it is a tenth of it."""
    return min(max(down_s / 10, FIRST_RETRY_S), LONGEST_RETRY_S)


class _Closed(BaseException):
    """It is no Exception, so that it passes whatever a reader catches."""


class Connection:
    """The sink of one address. Its thread only stamps and queues, and `advance` does the rest."""

    def __init__(self, parts: Parts, options: Mapping[str, JsonValue], epoch_ns: int) -> None:
        [self._address] = {part.address for part in parts.values()}
        self.name, self._kind = public_name(self._address), kind_of(self._address)
        self.timeline = Timeline(list(parts), epoch_ns)
        self.failures: dict[int, StreamError] = {}
        """By part, since it last gave anything."""
        self.is_over = False
        """It cannot be joined again."""
        self._parts, self._adapter = parts, adapter_for(self._address, options)
        self._queued: deque[Callable[[], None]] = deque()
        self._closed = threading.Event()
        self._helpers: list[subprocess.Popen[bytes]] = []
        self._joined_ns = self._received_ns = 0
        self.thread = threading.Thread(target=self._stay_joined, name="stream", daemon=True)

    def connected(self, transport: str, step_ns: int = 0) -> None:
        self._joined_ns, self._received_ns = time.monotonic_ns(), 0
        self._queued.append(partial(self.timeline.connected, transport, step_ns))

    def take(self, piece: Piece) -> None:
        self._received_ns += (piece.end_ns - piece.start_ns) // len(self._parts)
        if self._ahead_ns > _LONGEST_BURST_NS:
            raise StreamError(web.NOT_LIVE, lasting=True)
        if not self._closed.is_set():
            self._queued.append(partial(self._add, piece))
        elif threading.current_thread() is self.thread and self._kind != "whep":
            raise _Closed

    def lost(self, part: int, error: StreamError) -> None:
        self._queued.append(partial(self._fail, part, error))

    def sleep(self, seconds: float) -> None:
        if self._closed.wait(seconds):
            raise _Closed

    def advance(self, now_ns: int) -> None:
        for _ in range(len(self._queued)):
            self._queued.popleft()()
        self.timeline.advance(now_ns)

    def close(self) -> None:
        self._closed.set()
        for process in self._helpers:
            process.kill()

    @property
    def _ahead_ns(self) -> int:
        return self._received_ns - (time.monotonic_ns() - self._joined_ns)

    def _add(self, piece: Piece) -> None:
        self.timeline.add(piece)
        if piece.part is not None and piece.part in self.failures and self.timeline.is_found:
            del self.failures[piece.part]
            self.timeline.tracks[piece.part].reason = NOTHING_CAME

    def _fail(self, part: int, error: StreamError) -> None:
        self.failures[part], self.timeline.tracks[part].reason = error, str(error)

    def _stay_joined(self) -> None:
        down_ns = time.monotonic_ns()
        with contextlib.suppress(_Closed):
            while not self.is_over:
                self._joined_ns, self._received_ns = time.monotonic_ns(), 0
                error = self._attempt()
                for part in self._parts:
                    self.lost(part, error)
                down_ns = time.monotonic_ns() if self._received_ns else down_ns
                self.is_over = self._address.startswith(INHERITED)
                self.sleep(LONGEST_RETRY_S if error.lasting else retry_s((time.monotonic_ns() - down_ns) / 1e9))

    def _attempt(self) -> StreamError:
        try:
            self._read()
        except StreamError as error:
            return error
        except Exception as error:  # its text may hold the URL
            return StreamError(f"it could not be read ({type(error).__name__})")
        came_at_once = self._ahead_ns > 5 * 10**9 and time.monotonic_ns() < self._joined_ns + self._received_ns // 4
        return StreamError(web.NOT_LIVE, lasting=True) if came_at_once else StreamError("it ended")

    def _read(self) -> None:
        adapter, parts = self._adapter, self._parts
        if self._kind == "http":
            web.read(adapter.fill(adapter.url), adapter.headers(), parts, self)
        elif self._kind == "whep":
            from live_monitor.running.streams import whep

            whep.read(adapter, parts, self)
        elif self._kind == "srt":
            demuxing.read_srt(adapter.fill(adapter.url), parts, self, self._helpers)
        elif self._kind == "device":
            self._record_device()
        else:
            demuxing.read(self._kind, adapter.fill(adapter.url), parts, self)

    def _record_device(self) -> None:
        """Its samples are on our clock already."""
        channels = max(part.channel or 1 for part in self._parts.values())
        blocks: deque[tuple[int, bytes]] = deque()
        try:
            device = sound.find_device(self._address.partition(":")[2], "input")
            stream = sound.capture(device, lambda heard_ns, pcm, _: blocks.append((heard_ns, pcm)), channels)
        except AdapterError as error:
            raise StreamError(str(error).rstrip(".")) from None
        monos = {number: demuxing.Mono(device.rate, part.channel) for number, part in self._parts.items()}
        self.connected("sound device")
        last_ns = time.monotonic_ns()
        while time.monotonic_ns() < last_ns + sound.DEAD_AFTER_NS:
            self.sleep(0.04)
            if batch := [blocks.popleft() for _ in range(len(blocks))]:
                rows = from_pcm(b"".join(pcm for _, pcm in batch)).reshape(-1, channels).T.copy()
                start_ns, last_ns = batch[0][0], time.monotonic_ns()
                for number, mono in monos.items():
                    self.take(mono.piece(number, start_ns + rows.shape[1] * 10**9 // device.rate, start_ns, rows))
        threading.Thread(target=stream.close, daemon=True).start()  # closing a stuck device would block
        raise StreamError("the sound device has stopped recording")


class Tuner:
    """Frames are numbered from `epoch_ns`, alike for all parts. So the recordings of one floor hold the same audio."""

    def __init__(self, parts: list[Part], options: Mapping[str, JsonValue], clock: Clock) -> None:
        self.epoch_ns = epoch_ns = clock.now_ns()
        self._is_sample = False
        self.first: int | None = None
        """The frame at which the first recordings begin, once there is one."""
        self.next: dict[int, int] = {}
        """For each output, the frame that is to be recorded next."""
        by_address: dict[str, dict[int, Part]] = {}
        for number, part in enumerate(parts):
            by_address.setdefault(part.address, {})[number] = part
        self._connections = {address: Connection(own, options, epoch_ns) for address, own in by_address.items()}
        self._parts = parts
        for each in self._connections.values():
            each.thread.start()

    def connection(self, part: int) -> Connection:
        return self._connections[self._parts[part].address]

    def track(self, part: int) -> Track:
        return self.connection(part).timeline.tracks[part]

    def use_for(self, *, sample: bool) -> None:
        """After samples, the recordings begin together at the present."""
        if sample != self._is_sample:
            self._is_sample, self.first, self.next = sample, None, {}

    def advance(self, now_ns: int) -> None:
        for each in self._connections.values():
            each.advance(now_ns)
        present, outputs = (now_ns - self.epoch_ns) // FRAME_NS, range(FLOOR + 1, len(self._parts))
        if self.first is None and self.is_on_air(FLOOR) and not any(self._is_awaited(at, now_ns) for at in outputs):
            self.first, self.next = present, dict.fromkeys(outputs, present)
        self.next = {output: max(number, present - MOST_KEPT_FRAMES) for output, number in self.next.items()}
        for output in outputs:
            self.track(output).forget_before(self.next.get(output, present))
        self.track(FLOOR).forget_before(min(self.next.values(), default=present))

    def is_on_air(self, part: int) -> bool:
        connection = self.connection(part)
        return connection.timeline.is_found and bool(self.track(part).heard_ns) and part not in connection.failures

    def is_settling(self, part: int, now_ns: int) -> bool:
        """Its audio comes, and its edge is not known yet."""
        timeline = self.connection(part).timeline
        return bool(timeline.heard_ns) and not timeline.is_found and now_ns < self.epoch_ns + _UNSETTLED_NS

    def close(self) -> None:
        """A server is told that we have left, if that is quickly done."""
        for each in self._connections.values():
            each.close()
        until_s = time.monotonic() + 0.5
        for each in self._connections.values():
            each.thread.join(max(0, until_s - time.monotonic()))

    def _is_awaited(self, part: int, now_ns: int) -> bool:
        if self.is_on_air(part) or part in self.connection(part).failures:
            return False
        return self.is_settling(part, now_ns) or now_ns < self.epoch_ns + _SILENT_NS
