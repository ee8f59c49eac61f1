"""Send the source's frames at absolute deadlines, from a file or a microphone, and time how late the loop wakes."""

import asyncio
import functools
import itertools
from collections.abc import Awaitable, Callable, Iterator
from typing import NoReturn, Protocol

from live_monitor.audio import Resampler, from_pcm, to_pcm
from live_monitor.host.timers import Clock
from live_monitor_adapters import AdapterError
from live_monitor_adapters.transports import sound
from live_monitor_replay import Event, Note, Sent, Tick, Writer

WAKE_INTERVAL_NS = 10_000_000
WAKES_PER_TICK = 10
SHORTEST_SLEEP_NS = 500_000_000


def frames(source_pcm: bytes, frame_samples: int, then_silence: bool = True) -> Iterator[tuple[int, bytes]]:
    """Each frame's offset in samples and its PCM16: the source once, then perhaps silence without end."""
    size = 2 * frame_samples
    for offset in itertools.count(0, frame_samples):
        pcm = source_pcm[2 * offset : 2 * offset + size]
        if not (pcm or then_silence):
            return
        yield offset, pcm.ljust(size, b"\0") if then_silence else pcm


async def pace(
    source: Iterator[tuple[int, bytes]],
    rate: int,
    zero_ns: int,
    send: Callable[[bytes], Awaitable[None]],
    record: Callable[[Sent], None],
    clock: Clock,
) -> None:
    """Send each frame when its last sample would have been spoken, as a microphone does."""
    for offset, pcm in source:
        samples = len(pcm) // 2
        due_ns = zero_ns + (offset + samples) * 10**9 // rate
        await clock.sleep_until(due_ns)
        began_ns = clock.now_ns()
        await send(pcm)
        record(Sent(clock.now_ns(), due_ns, began_ns, offset, samples))


class LoopWatch:
    """Records how late a timer wakes. A message that arrived at such a moment was stamped as late."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._due_ns = clock.now_ns() + WAKE_INTERVAL_NS
        self._lags_ns: list[int] = []
        self._asleep_ns = clock.asleep_ns()

    async def run(self, record: Callable[[int, Tick], None]) -> NoReturn:
        """`record` is given when the last wake was due, and the tick."""
        self._due_ns = self._clock.now_ns() + WAKE_INTERVAL_NS
        while True:
            for _ in range(WAKES_PER_TICK):
                await self._clock.sleep_until(self._due_ns)
                self._lags_ns.append(self._clock.now_ns() - self._due_ns)
                self._due_ns += WAKE_INTERVAL_NS
            self._lags_ns[-1] += (slept_ns := self._slept_ns())
            self._asleep_ns += slept_ns
            tick, self._lags_ns = Tick(self._clock.now_ns(), tuple(self._lags_ns)), []
            record(self._due_ns - WAKE_INTERVAL_NS, tick)

    def unrecorded(self) -> tuple[int, Tick]:
        """The wakes since the last tick, and one that is overdue. A stall as a call ends would be in no tick."""
        now_ns = self._clock.now_ns()
        overdue_ns = max(0, now_ns - self._due_ns) + self._slept_ns()
        if overdue_ns:
            return self._due_ns, Tick(now_ns, (*self._lags_ns, overdue_ns))
        return self._due_ns - WAKE_INTERVAL_NS, Tick(now_ns, tuple(self._lags_ns))

    def _slept_ns(self) -> int:
        """While the machine slept, our clock stood still and the system's did not."""
        slept_ns = self._clock.asleep_ns() - self._asleep_ns
        return slept_ns if slept_ns > SHORTEST_SLEEP_NS else 0


Send = Callable[[bytes], Awaitable[None]]
Record = Callable[[Event], None]

DEAD_MICROPHONE_S = 5


class Feed(Protocol):
    async def start(self, lead_ns: int) -> int:
        """The system is ready. Returns time zero. `lead_ns` is how long the link takes to pass audio on."""

    async def play(self, send: Send, record: Record) -> None: ...


class FileFeed:
    def __init__(self, pcm: bytes, rate: int, frame_samples: int, then_silence: bool, clock: Clock) -> None:
        self._frames = frames(pcm, frame_samples, then_silence)
        self._frame_ns = frame_samples * 10**9 // rate
        self._rate = rate
        self._clock = clock
        self._origin_ns = 0

    async def start(self, lead_ns: int) -> int:
        zero_ns = self._clock.now_ns() + max(0, lead_ns - self._frame_ns)  # the first frame must not be overdue
        self._origin_ns = zero_ns - lead_ns
        return zero_ns

    async def play(self, send: Send, record: Record) -> None:
        await pace(self._frames, self._rate, self._origin_ns, send, record, self._clock)


class Microphone:
    """It stays open from one call to the next. To open it takes most of a second, and to close a stuck one blocks."""

    def __init__(self, name: str) -> None:
        self.deliver: Callable[[int, bytes, bool], None] | None = None
        """Takes the blocks, on PortAudio's thread. Between calls they are dropped."""
        self.device = sound.find_device(name, "input")
        self._stream = sound.capture(self.device, self._on_block)

    def _on_block(self, heard_ns: int, pcm: bytes, lost: bool) -> None:
        if deliver := self.deliver:
            deliver(heard_ns, pcm, lost)


_opened = functools.cache(Microphone)


class MicrophoneFeed:
    """A frame is due when the device heard its last sample, so the device's own latency shows as lateness."""

    def __init__(self, name: str, rate: int, frame_samples: int, writer: Writer, clock: Clock) -> None:
        self._name = name
        self._rate = rate
        self._frame_samples = frame_samples
        self._writer = writer
        self._clock = clock
        self._blocks: asyncio.Queue[tuple[int, bytes, bool]] = asyncio.Queue()

    async def start(self, lead_ns: int) -> int:
        loop, ready_ns = asyncio.get_running_loop(), self._clock.now_ns()

        def deliver(heard_ns: int, pcm: bytes, lost: bool) -> None:
            if heard_ns >= ready_ns and not loop.is_closed():
                loop.call_soon_threadsafe(self._blocks.put_nowait, (heard_ns, pcm, lost))

        self._microphone = _opened(self._name)
        self._microphone.deliver, self._device = deliver, self._microphone.device
        self._block = await self._next_block()
        return self._block[0]

    async def play(self, send: Send, record: Record) -> None:
        try:
            await self._play(send, record)
        finally:
            self._microphone.deliver = None

    async def _play(self, send: Send, record: Record) -> None:
        resampler, device_rate = Resampler(self._device.rate, self._rate), self._device.rate
        unsent, captured, offset, size = b"", 0, 0, self._frame_samples
        heard_ns, pcm, lost = self._block
        while True:
            if lost:
                record(Note(self._clock.now_ns(), "dropout", "recording"))
            zero_ns = heard_ns - captured * 10**9 // device_rate  # it moves as the device's clock drifts
            captured += len(pcm) // 2
            unsent += to_pcm(resampler.feed(from_pcm(pcm)))
            while len(unsent) >= 2 * size:
                frame, unsent = unsent[: 2 * size], unsent[2 * size :]
                self._writer.add_source(frame)
                began_ns = self._clock.now_ns()
                await send(frame)
                due_ns = min(began_ns, zero_ns + (offset + size) * 10**9 // self._rate)
                record(Sent(self._clock.now_ns(), due_ns, began_ns, offset, size))
                offset += size
            heard_ns, pcm, lost = await self._next_block()

    async def _next_block(self) -> tuple[int, bytes, bool]:
        try:
            async with asyncio.timeout(DEAD_MICROPHONE_S):
                return await self._blocks.get()
        except TimeoutError:
            raise AdapterError(
                f"the microphone {self._device.name!r} has given no audio for {DEAD_MICROPHONE_S} s"
            ) from None
