"""Send frames at absolute deadlines, and watch how late the loop wakes."""

import itertools
from collections.abc import Awaitable, Callable, Iterator
from typing import NoReturn

from live_monitor.system.timers import Clock
from live_monitor_replay import Sent, Tick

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
