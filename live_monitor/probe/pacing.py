"""Send frames at absolute deadlines, and watch how late the loop wakes."""

import asyncio
import itertools
import selectors
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import NoReturn

from live_monitor_replay import Sent, Tick

WAKE_INTERVAL_NS = 10_000_000
WAKES_PER_TICK = 10


def punctual_loop() -> asyncio.AbstractEventLoop:
    """A loop on select(), which takes its timeout in microseconds. With epoll, every timer is up to 1 ms late."""
    return asyncio.SelectorEventLoop(selectors.SelectSelector())


class Clock:
    """The monotonic clock. Tests put a fake in its place."""

    def now_ns(self) -> int:
        return time.monotonic_ns()

    async def sleep_until(self, due_ns: int) -> None:
        """Never returns early, and always lets other tasks run, even when `due_ns` has passed."""
        await asyncio.sleep((due_ns - self.now_ns()) / 1e9)
        while (wait_ns := due_ns - self.now_ns()) > 0:
            await asyncio.sleep(wait_ns / 1e9)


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


async def watch_loop(record: Callable[[Tick], None], clock: Clock) -> NoReturn:
    """Record how late a timer wakes. A message that arrived at such a moment was stamped as late."""
    due_ns = clock.now_ns()
    while True:
        lags_ns = []
        for _ in range(WAKES_PER_TICK):
            due_ns += WAKE_INTERVAL_NS
            await clock.sleep_until(due_ns)
            lags_ns.append(clock.now_ns() - due_ns)
        record(Tick(clock.now_ns(), tuple(lags_ns)))
