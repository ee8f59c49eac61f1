"""A system with a known delay: every message goes back a fixed time after it came."""

import asyncio
from collections import deque

from live_monitor.cli.systems.server import Connection
from live_monitor_adapters.events import Message


async def echo(connection: Connection, delay_s: float) -> None:
    loop = asyncio.get_running_loop()
    waiting: deque[Message] = deque()  # timers that are due together may fire in any order

    def hold(arrived_ns: int, message: Message) -> bool:
        waiting.append(message)
        loop.call_at(arrived_ns / 1e9 + delay_s, answer)
        return False

    def answer() -> None:
        connection.write(waiting.popleft())

    await connection.listen(hold)
