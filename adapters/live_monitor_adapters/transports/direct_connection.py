"""The websockets library's connection, with a short way for the usual message in each direction.

The library wakes a task for each message that arrives, and enters a context manager for each that leaves. With many
streams, that is a large part of the probe's time. Whatever is not usual still goes the library's way.
"""

import time
from collections.abc import Callable

from websockets.asyncio.connection import Connection
from websockets.frames import BINARY, TEXT, Frame
from websockets.protocol import OPEN, Event

from live_monitor_adapters.events import Message

Take = Callable[[int, Message], bool]
"""Takes when a message arrived, on `time.monotonic_ns`, and the message. Returns whether to stop listening."""


class DirectConnection(Connection):
    """It goes before ClientConnection or ServerConnection among the bases of a class."""

    _read_ns = 0
    _take: Take | None = None
    """It is set only while `listen` waits and no message is queued, so that none overtakes another."""
    _stopped: Exception | bool = False
    """What `_take` raised or returned."""

    def write(self, message: Message) -> bool:
        """Send without waiting. False if the connection is not open. If it is `paused` now, await `drain`."""
        if self.protocol.state is not OPEN:
            return False
        if isinstance(message, str):
            self.protocol.send_text(message.encode())
        else:
            self.protocol.send_binary(message)
        self.send_data()
        return True

    async def listen(self, take: Take) -> None:
        """Give `take` each message, until it says to stop or raises. Raises ConnectionClosed as `recv` does."""
        while True:
            self._take, self._stopped = None if self.recv_messages.frames else take, False
            try:
                message = await self.recv()
            finally:
                self._take = None
            if isinstance(self._stopped, Exception):
                raise self._stopped
            if self._stopped or take(time.monotonic_ns(), message):
                return

    def data_received(self, data: bytes) -> None:
        self._read_ns = time.monotonic_ns()
        super().data_received(data)

    def process_event(self, event: Event) -> None:
        if self._take and isinstance(event, Frame) and event.opcode in (BINARY, TEXT):
            if event.fin and (message := _message(event)) is not None:
                try:
                    self._stopped = self._take(self._read_ns, message)
                except Exception as error:
                    self._stopped = error
                if not self._stopped:
                    return
            self._take = None  # the frame is queued, which wakes `listen`
        super().process_event(event)


def _message(frame: Frame) -> Message | None:
    """None if it is text that is not UTF-8."""
    try:
        return str(frame.data, "utf-8") if frame.opcode is TEXT else bytes(frame.data)
    except UnicodeDecodeError:
        return None
