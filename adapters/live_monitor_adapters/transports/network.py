"""A worse network than the real one: delay, jitter and loss, added inside the probe in both directions."""

import asyncio
import math
import random
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

from live_monitor_adapters.base import AdapterError, Emit, Link
from live_monitor_adapters.events import Audio, Received

_T = TypeVar("_T")

LONGEST_DELAY_MS, MOST_LOSS = 5000, 0.5
_SEGMENT_BYTES = 1400
# Linux waits this long, and a round trip, before it sends a lost segment again.
_RETRANSMISSION_MS = 200
_LONGEST_STALL_NS = 15 * 10**9


@dataclass(frozen=True)
class Condition:
    """Of each direction. The jitter is the delay's standard deviation, and the loss a share of the packets."""

    delay_ms: float = 0
    jitter_ms: float = 0
    loss: float = 0
    seed: int = 0
    call: str = ""
    """Each call has its own luck, or repeats would all meet the same losses."""

    def __str__(self) -> str:
        return f"delay={self.delay_ms:g}ms,jitter={self.jitter_ms:g}ms,loss={100 * self.loss:g}%,seed={self.seed}"


NAMED = {
    "wifi": Condition(10, 3, 0.001),
    "4g": Condition(40, 12, 0.003),
    "3g": Condition(120, 35, 0.01),
    "bad-wifi": Condition(40, 50, 0.03),
    "satellite": Condition(300, 15, 0.005),
}
_PART = re.compile(r"(delay|jitter|loss|seed)(?:[_-]ms)?\s*=\s*([0-9]{1,9}(?:\.[0-9]+)?)\s*(ms|s|%)?")


def parse(text: str) -> Condition:
    """A name, values such as `delay=200ms,jitter=20ms,loss=1%`, or a name and then values."""
    parts = [part.strip() for part in text.lower().split(",")]
    condition = NAMED[parts.pop(0)] if parts[0] in NAMED else Condition()
    for part in parts:
        match found.groups() if (found := _PART.fullmatch(part)) else None:
            case ("delay", number, "ms" | "s" | None as unit):
                condition = replace(condition, delay_ms=float(number) * (1000 if unit == "s" else 1))
            case ("jitter", number, "ms" | "s" | None as unit):
                condition = replace(condition, jitter_ms=float(number) * (1000 if unit == "s" else 1))
            case ("loss", number, "%" | None as unit):
                condition = replace(condition, loss=float(number) / (100 if unit else 1))
            case ("seed", number, None) if number.isdigit():
                condition = replace(condition, seed=int(number))
            case _:
                raise AdapterError(
                    f"--network cannot be {text!r}. Give one of {', '.join(NAMED)}, or values for each direction, "
                    "such as delay=200ms,jitter=20ms,loss=1%,seed=0."
                )
    if max(condition.delay_ms, condition.jitter_ms) > LONGEST_DELAY_MS or condition.loss > MOST_LOSS:
        raise AdapterError(
            f"--network cannot be {text!r}. Delay and jitter go up to {LONGEST_DELAY_MS} ms, and loss up to "
            f"{MOST_LOSS:.0%}. Write a loss with its sign, as in loss=1%."
        )
    return condition


class Path:
    """One direction. Packets keep their order, so one that is late holds up those behind it. No clock is read."""

    def __init__(self, condition: Condition, direction: str) -> None:
        self._condition = condition
        self._random = random.Random(f"{condition.seed} {condition.call} {direction}")
        self._last_ns = 0

    def datagram(self, sent_ns: int) -> int | None:
        """When it arrives. None if it is lost."""
        return None if self._random.random() < self._condition.loss else self._arrival_ns(sent_ns, 0)

    def stream(self, sent_ns: int, size: int) -> int:
        """When so many bytes have arrived over TCP, where a loss is a stall until the segment is sent again."""
        condition, stall_ms = self._condition, 0.0
        timeout_ms, chance = _RETRANSMISSION_MS + 2 * condition.delay_ms, 1 - (1 - condition.loss) ** _segments(size)
        while self._random.random() < chance and stall_ms < LONGEST_DELAY_MS:
            stall_ms, timeout_ms, chance = stall_ms + timeout_ms, 2 * timeout_ms, condition.loss
        return self._arrival_ns(sent_ns, stall_ms)

    def _arrival_ns(self, sent_ns: int, stall_ms: float) -> int:
        delay_ms = max(0, self._random.gauss(self._condition.delay_ms, self._condition.jitter_ms)) + stall_ms
        self._last_ns = max(self._last_ns, sent_ns + round(delay_ms * 1e6))
        return self._last_ns


def _segments(size: int) -> int:
    return max(1, math.ceil(size / _SEGMENT_BYTES))


class DelayLine(Generic[_T]):
    """Hands each thing over at its time, in order. Make it inside a running loop."""

    def __init__(self, deliver: Callable[[int, _T], Awaitable[None] | None]) -> None:
        self._deliver = deliver
        self._waiting: asyncio.Queue[tuple[int, _T]] = asyncio.Queue()
        self.due_ns: int | None = None
        """That of the thing that is being handed over."""
        self.task = asyncio.create_task(self._run())

    def add(self, due_ns: int | None, thing: _T) -> None:
        """With no time, it is lost."""
        if due_ns is not None:
            self._waiting.put_nowait((due_ns, thing))

    async def drained(self) -> None:
        await self._waiting.join()

    async def _run(self) -> None:
        while True:
            self.due_ns, thing = await self._waiting.get()
            await asyncio.sleep((self.due_ns - time.monotonic_ns()) / 1e9)
            if (delivering := self._deliver(self.due_ns, thing)) is not None:
                await delivering
            self.due_ns = None
            self._waiting.task_done()


def impaired(link: Link, condition: Condition) -> Link:
    """A link that has datagrams impairs them itself, with a method `impair`. Any other is taken to be on TCP."""
    if impair := getattr(link, "impair", None):
        impair(condition)
        return link
    return _OverTcp(link, condition)


class _OverTcp(Link):
    def __init__(self, link: Link, condition: Condition) -> None:
        self._link, self._condition = link, condition
        self._up, self._down = Path(condition, "up"), Path(condition, "down")
        self._lines: list[asyncio.Task[None]] = []
        self.lead_ns = link.lead_ns

    async def open(self, emit: Emit) -> None:
        self._outgoing = DelayLine[Callable[[], Awaitable[None]]](lambda _, send: send())
        self._incoming = DelayLine[Received](emit)
        self._lines = [self._outgoing.task, self._incoming.task]
        await self._link.open(self._take)
        self.connected_ns = self._link.connected_ns

    def begin(self, zero_ns: int) -> None:
        self._link.begin(zero_ns)

    async def send(self, pcm: bytes, last: bool) -> None:
        self._later(partial(self._link.send, pcm, last), len(pcm))

    async def send_word(self, word: str, last: bool) -> None:
        self._later(partial(self._link.send_word, word, last), len(word))

    def _later(self, send: Callable[[], Awaitable[None]], size: int) -> None:
        now_ns = time.monotonic_ns()
        if self._outgoing.task.done():
            self._outgoing.task.result()
        if now_ns - (self._outgoing.due_ns or now_ns) > _LONGEST_STALL_NS:
            raise TimeoutError
        if self._link.round_trip_ns is not None:
            self.round_trip_ns = self._link.round_trip_ns + round(2e6 * self._condition.delay_ms)
        self._outgoing.add(self._up.stream(now_ns, size), send)

    async def receive(self) -> None:
        """However the link ends, what is on its way arrives first."""
        try:
            await self._link.receive()
        except AdapterError:
            await self._incoming.drained()
            raise
        await self._incoming.drained()

    @property
    def working(self) -> bool:
        return self._link.working

    async def say_farewell(self) -> bool:
        await self._outgoing.drained()
        return await self._link.say_farewell()

    async def close(self) -> None:
        for line in self._lines:
            line.cancel()
        await self._link.close()

    def _take(self, arrived_ns: int, event: Received) -> None:
        self._incoming.add(self._down.stream(arrived_ns, len(event.pcm) if isinstance(event, Audio) else 1), event)
