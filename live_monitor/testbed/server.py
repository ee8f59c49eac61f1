"""The WebSocket server that both test systems run on."""

import asyncio
import contextlib
import os
from collections.abc import Awaitable, Callable

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from live_monitor.errors import InputError

Handler = Callable[[ServerConnection], Awaitable[None]]


async def serve_forever(handler: Handler, host: str, port: int, announce: Callable[[str], None]) -> None:
    """`announce` is given the URL once clients can connect. Port 0 takes any free port."""

    async def handle(connection: ServerConnection) -> None:
        with contextlib.suppress(ConnectionClosed):
            await handler(connection)

    try:
        server = await serve(handle, host, port, compression=None, ping_interval=None, max_size=2**24, close_timeout=1)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise InputError(f"cannot listen on {host} port {port}: {cause}. Choose another --host or --port.") from error
    async with server:
        bound = next(iter(server.sockets)).getsockname()[1]
        announce(f"ws://[{host}]:{bound}" if ":" in host else f"ws://{host}:{bound}")
        await server.serve_forever()


async def until_first_ends(*work: Awaitable[None]) -> None:
    """Run a connection's reader and writer together. When either ends or fails, so does the other."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(*done)
    finally:
        for task in tasks:
            task.cancel()
