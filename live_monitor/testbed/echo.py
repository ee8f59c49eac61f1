"""A system with a known delay: every message goes back a fixed time after it came."""

import asyncio

from websockets.asyncio.server import ServerConnection

from live_monitor.testbed.server import until_first_ends


async def echo(connection: ServerConnection, delay_s: float) -> None:
    loop = asyncio.get_running_loop()
    waiting: asyncio.Queue[tuple[float, bytes | str]] = asyncio.Queue()

    async def read() -> None:
        async for message in connection:
            waiting.put_nowait((loop.time() + delay_s, message))

    async def write() -> None:
        while True:
            due_s, message = await waiting.get()
            await asyncio.sleep(due_s - loop.time())
            await connection.send(message)

    await until_first_ends(read(), write())
