"""A WebSocket link for a system that asks to be told when its audio has played, as a bot asks Twilio."""

import asyncio
import functools
import time
from collections import deque
from collections.abc import Callable

from live_monitor_adapters.base import Emit
from live_monitor_adapters.events import Audio, Cancel, Message, Note, Received
from live_monitor_adapters.transports.websocket import WebSocketAdapter, WebSocketLink
from live_monitor_adapters.wire import Wire

MARK = Note("mark")
"""What the wire gives for each such request."""


class MarkedLink(WebSocketLink):
    """A mark is answered once the audio before it has played or been cancelled. `answer` writes the oldest one's."""

    def __init__(self, adapter: WebSocketAdapter, wire: Wire, answer: Callable[[], Message]) -> None:
        super().__init__(adapter.address(), adapter.headers(), wire, adapter.offered())
        self._answer, self._rate = answer, adapter.output_rate
        self._played_ns = 0
        """When the audio so far will have played."""
        self._due_ns: deque[int] = deque()
        self._timer: asyncio.TimerHandle | None = None

    async def open(self, emit: Emit) -> None:
        await super().open(functools.partial(self._follow, emit))
        self._answer_due()

    async def close(self) -> None:
        self._leaving = True
        await super().close()

    def _follow(self, emit: Emit, arrived_ns: int, event: Received) -> None:
        emit(arrived_ns, event)
        if isinstance(event, Audio):
            length_ns = len(event.pcm) * 10**9 // (2 * max(1, event.rate or self._rate))
            self._played_ns = max(self._played_ns, arrived_ns) + length_ns
        elif isinstance(event, Cancel):
            self._played_ns, self._due_ns = 0, deque([0] * len(self._due_ns))
            self._answer_due()
        elif event is MARK:
            self._due_ns.append(self._played_ns)
            self._answer_due()

    def _answer_due(self) -> None:
        if self._timer:
            self._timer.cancel()
        while self._due_ns and self._socket and not self._leaving:
            if (left_ns := self._due_ns[0] - time.monotonic_ns()) > 0:
                self._timer = asyncio.get_running_loop().call_later(left_ns / 1e9, self._answer_due)
                return
            self._due_ns.popleft()
            self._socket.write(self._answer())
