"""The WebSocket server that the built-in systems run on, its echo, and starting one of them as a process."""

import asyncio
import contextlib
from collections import deque
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed

from live_monitor.cli.systems.actor import Act, Actor
from live_monitor.errors import InputError, LiveMonitorError
from live_monitor.host.children import child, first_line, module_command
from live_monitor_adapters.events import Message
from live_monitor_adapters.transports.direct_connection import DirectConnection


class Connection(DirectConnection, ServerConnection):
    round_trip_s = 0.0
    """All that it reads is held this long, pings too, as a network would hold it."""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._on_their_way: deque[bytes] = deque()
        super().connection_made(transport)

    def data_received(self, data: bytes) -> None:
        if self.round_trip_s:
            self._on_their_way.append(data)
            self.loop.call_later(self.round_trip_s, self._take_oldest)
        else:
            super().data_received(data)

    def _take_oldest(self) -> None:
        if not self.transport.is_closing():
            super().data_received(self._on_their_way.popleft())


Handler = Callable[[Connection], Awaitable[None]]


async def serve_forever(
    handler: Handler, host: str, port: int, announce: Callable[[str], None], round_trip_s: float = 0
) -> None:
    """`announce` is given the URL once clients can connect. Port 0 takes any free port."""

    async def handle(connection: ServerConnection) -> None:
        assert isinstance(connection, Connection)
        with contextlib.suppress(ConnectionClosed):
            await handler(connection)

    class Distant(Connection):
        pass

    Distant.round_trip_s = round_trip_s
    try:
        server = await serve(
            handle,
            host,
            port,
            compression=None,
            ping_interval=None,
            max_size=2**24,
            close_timeout=1,
            create_connection=Distant,
        )
    except OSError as error:
        raise cannot_listen(host, port, error) from error
    async with server:
        announce(url_of("ws", host, next(iter(server.sockets)).getsockname()[1]))
        await server.serve_forever()


def url_of(scheme: str, host: str, port: int) -> str:
    return f"{scheme}://[{host}]:{port}" if ":" in host else f"{scheme}://{host}:{port}"


def cannot_listen(host: str, port: int, error: OSError) -> InputError:
    cause = (error.strerror or str(error)).rpartition(": ")[2].rstrip(". ")  # asyncio repeats the address first
    return InputError(f"cannot listen on {host} port {port}: {cause}. Choose another --host or --port.")


async def until_first_ends(*work: Awaitable[None]) -> None:
    """Run a connection's reader and writer together. When either ends or fails, so does the other."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(*done)
    finally:
        for task in tasks:
            task.cancel()


@contextmanager
def launched(system: str, *options: str) -> Iterator[str]:
    """Start `serve SYSTEM` on a free port of 127.0.0.1, and give its URL once it is ready."""
    command = module_command("live_monitor.cli", "serve", system, *options, "--port", "0", "--until-stdin-closes")
    with child(command) as process:
        if not (announcement := first_line(process)):
            raise LiveMonitorError(f"the {system} did not start. Its own message, above, says why.")
        yield announcement.split()[-1]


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


async def acting_echo(connection: Connection, act: Act) -> None:
    """It takes 16 kHz PCM16, and passes over text."""
    loop, actor, waiting = asyncio.get_running_loop(), Actor(act), deque[bytes]()

    def hold(arrived_ns: int, message: Message) -> bool:
        for piece in actor.feed(arrived_ns / 1e9, message) if isinstance(message, bytes) else ():
            waiting.append(piece.pcm)
            loop.call_at(piece.due_s, lambda: connection.write(waiting.popleft()))
        return False

    await connection.listen(hold)
