"""WebSocket servers on 127.0.0.1 for a test to measure. Each runs on a thread of the calling process."""

import asyncio
import contextlib
import socket
import threading
import time
from itertools import accumulate

from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from live_monitor.host.timers import punctual_loop
from live_monitor_replay import Audio, Reader
from testkit.truth import as_sent


@contextlib.contextmanager
def background_loop():
    """Gives a function that runs a coroutine on a loop in another thread, and waits for its result."""
    loop = punctual_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield lambda work: asyncio.run_coroutine_threadsafe(work, loop).result(20)
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


@contextlib.contextmanager
def serving(handler, **options):
    """Gives the URL of a server that calls `handler(connection)` for each client."""

    async def handle(connection):
        with contextlib.suppress(ConnectionClosed):
            await handler(connection)

    async def start():
        return await serve(handle, "127.0.0.1", 0, compression=None, close_timeout=0.2, **options)

    async def stop():
        server.close()
        for task in asyncio.all_tasks() - {asyncio.current_task(), server.close_task}:
            task.cancel()
        await server.wait_closed()

    with background_loop() as run:
        server = run(start())
        try:
            yield f"ws://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        finally:
            run(stop())


class Scripted:
    """Sends a script at its times, and keeps what it is sent.

    Time zero is one frame before the first frame arrives. After the script, `then(connection)` is awaited.
    """

    def __init__(self, script, then=None, rate=16_000):
        self.script, self.then, self.rate = script, then, rate
        self.received = []
        self.request = None
        self.playing = threading.Event()
        self._received_s, self._sent_s = [], []

    @property
    def words(self):
        """The script's words as a listener heard them, by when each message really left. For one call, at 16 kHz.

        A stream that stalls once is late from then on, and the instrument is right to say so.
        """
        spoken_s = accumulate(len(frame) / 2 / self.rate for frame in self.received)
        zero_s = min(at_s - by_s for at_s, by_s in zip(self._received_s, spoken_s, strict=True))
        return as_sent(self.script, [at_s - zero_s for at_s in self._sent_s])

    async def __call__(self, connection):
        loop = asyncio.get_running_loop()
        self.request = connection.request
        self._keep(await connection.recv())
        zero_s = loop.time() - len(self.received[0]) / 2 / self.rate
        self.playing.set()
        reading = asyncio.create_task(self._read(connection))
        for at_s, message in self.script.messages:
            await asyncio.sleep(zero_s + at_s - loop.time())
            await connection.send(message)
            self._sent_s.append(loop.time())
        if self.then:
            await self.then(connection)
        await reading

    async def _read(self, connection):
        with contextlib.suppress(ConnectionClosed):
            async for message in connection:
                self._keep(message)

    def _keep(self, frame):
        self.received.append(frame)
        self._received_s.append(asyncio.get_running_loop().time())


class StampedEcho:
    """Sends each message back after a delay, and notes by when it had left. The probe reads the same clock."""

    def __init__(self, delay_s):
        self.delay_s, self.received, self.sent_ns = delay_s, 0, []
        self.playing = threading.Event()

    async def __call__(self, connection):
        loop, waiting = asyncio.get_running_loop(), asyncio.Queue()

        async def answer():
            with contextlib.suppress(ConnectionClosed):
                while True:
                    due_s, message = await waiting.get()
                    await asyncio.sleep(due_s - loop.time())
                    await connection.send(message)
                    self.sent_ns.append(time.monotonic_ns())

        answering = asyncio.create_task(answer())
        try:
            async for message in connection:
                self.playing.set()
                self.received += 1
                waiting.put_nowait((loop.time() + self.delay_s, message))
        finally:
            answering.cancel()

    def stamp_errors_ms(self, recording):
        """How much later than that each message was stamped."""
        with Reader(recording) as reader:
            stamps_ns = [event.at_ns for event in reader.events() if isinstance(event, Audio)]
        return [(stamp_ns - sent_ns) / 1e6 for stamp_ns, sent_ns in zip(stamps_ns, self.sent_ns, strict=False)]


@contextlib.contextmanager
def refusing():
    """The URL of a port that is ours, and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield f"ws://127.0.0.1:{holder.getsockname()[1]}"


def free_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        return holder.getsockname()[1]


def comes_to_listen(process, port):
    """Wait until the server that `process` runs takes connections. False if it ends first."""
    while process.poll() is None:
        with socket.socket() as knock:
            if knock.connect_ex(("127.0.0.1", port)) == 0:
                break
        time.sleep(0.05)
    return process.poll() is None
