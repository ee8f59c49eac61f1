"""The WebSocket transport. It moves messages and stamps them; a `Wire` says what they mean."""

import asyncio
import contextlib
import functools
import socket
import ssl
import time
from abc import abstractmethod
from collections.abc import Iterable, Mapping
from typing import Any

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, ConnectionClosedOK, InvalidStatus, WebSocketException
from websockets.frames import CloseCode
from websockets.proxy import get_proxy
from websockets.uri import parse_uri

from live_monitor_adapters.base import Adapter, AdapterError, Emit, Link
from live_monitor_adapters.events import Finished, Message, Note, Problem, Ready, Reply
from live_monitor_adapters.limits import MAX_MESSAGE_BYTES, too_large
from live_monitor_adapters.refusals import refusal, refused, unreachable
from live_monitor_adapters.urls import is_loopback, public_url, same_origin
from live_monitor_adapters.wire import Wire, listed

# With the default buffer, sends succeed for over a minute after a system has stopped reading.
SEND_BUFFER_BYTES = 64 * 2**10
CLOSE_TIMEOUT_S = 1
PONG_TIMEOUT_S = 2
OPENING_PINGS = 3

# Reading the certificates takes tens of milliseconds. The library would do it in the timing loop, for every call.
_tls_context = functools.cache(ssl.create_default_context)


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception | str:
        """The library keeps headers such as api-key when it follows a redirect to another origin."""
        target = super().process_redirect(exc)
        if isinstance(target, str) and not same_origin(target, self.uri):
            self.additional_headers = None
        return target


class WebSocketAdapter(Adapter):
    schemes = ("ws", "wss")

    @abstractmethod
    def wire(self) -> Wire:
        """The protocol's state for a new connection."""

    def address(self) -> str:
        """The URL to connect to, with any key or model that goes in it."""
        return self.fill(self.url)

    def link(self) -> Link:
        return WebSocketLink(self.address(), self.headers(), self.wire())


class WebSocketLink(Link):
    _emit: Emit

    def __init__(self, url: str, headers: Mapping[str, str], wire: Wire) -> None:
        self._url = url
        self._headers = headers
        self._wire = wire
        self._tls: dict[str, Any] = {"ssl": _tls_context()} if url.startswith("wss:") else {}
        self._socket: ClientConnection | None = None
        self._ready = not wire.waits_for_ready
        self._finished = False
        self._pinging: asyncio.Task[None] | None = None
        self.lead_ns = wire.lead_ns

    async def open(self, emit: Emit) -> None:
        self._emit = emit
        await self._connect()
        await self._send_all(self._wire.greeting())
        try:
            while not self._ready:
                await self._receive_one()
        except ConnectionClosed as closed:
            raise refused(self._url, f"it hung up before it was ready: {_describe(closed)}") from None
        self._pinging = asyncio.create_task(self._time_round_trip())

    async def send(self, pcm: bytes, last: bool) -> None:
        if not await self._send_all(self._wire.encode(pcm)):
            # `receive` says how the link ended, once it has handed over all that arrived before.
            await asyncio.Future()

    async def receive(self) -> None:
        try:
            while not self._finished:
                await self._receive_one()
        except ConnectionClosedOK as closed:
            if closed.rcvd and closed.rcvd.reason:
                self._emit(time.monotonic_ns(), Note("close", closed.rcvd.reason))
        except ConnectionClosed as closed:
            raise refusal(_describe(closed)) or AdapterError(_describe(closed)) from None

    async def say_farewell(self) -> bool:
        if messages := listed(self._wire.farewell()):
            return await self._send_all(messages)
        await self._check_alive()
        return False

    async def close(self) -> None:
        if self._pinging:
            self._pinging.cancel()
        if self._socket is not None:
            try:
                async with asyncio.timeout(CLOSE_TIMEOUT_S):
                    await self._socket.close()
            except TimeoutError:
                self._socket.transport.abort()

    async def _time_round_trip(self) -> None:
        """Nothing waits for this. The pings are empty, as some servers read any frame's bytes as a message."""
        assert self._socket is not None
        with contextlib.suppress(ConnectionClosed):
            for _ in range(OPENING_PINGS):
                sent_ns = time.monotonic_ns()
                await (await self._socket.ping(b""))
                self.note_round_trip(time.monotonic_ns() - sent_ns)

    async def _check_alive(self) -> None:
        """A system that has hung is as silent as one that has finished, but it answers no ping."""
        assert self._socket is not None
        try:
            async with asyncio.timeout(PONG_TIMEOUT_S):
                await (await self._socket.ping())
        except TimeoutError:
            self._emit(time.monotonic_ns(), Note("unresponsive", f"it did not answer a ping in {PONG_TIMEOUT_S} s"))
        except ConnectionClosed:
            pass

    async def _connect(self) -> None:
        try:
            # Proxy variables would capture even 127.0.0.1.
            proxy = None if is_loopback(self._url) else get_proxy(parse_uri(self._url))
            self._socket = await _Connect(
                self._url,
                additional_headers=self._headers,
                proxy=proxy,
                compression=None,  # it nearly doubles the work per message
                max_size=MAX_MESSAGE_BYTES,
                max_queue=None,  # a full queue would hold messages back before they are stamped
                ping_interval=None,  # a busy system answers pings late, and is still worth measuring
                open_timeout=None,
                close_timeout=CLOSE_TIMEOUT_S,
                **self._tls,
            )
        except InvalidStatus as error:
            response = error.response
            raise refused(self._url, bytes(response.body).decode(errors="replace"), response.status_code) from None
        except (OSError, WebSocketException, ImportError) as error:
            raise unreachable(self._url, error) from None
        tcp = self._socket.transport.get_extra_info("socket")
        with contextlib.suppress(OSError):  # the system has hung up already
            tcp.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
        if proxy:
            self._emit(time.monotonic_ns(), Note("proxy", public_url(proxy)))

    async def _send_all(self, messages: Iterable[Message]) -> bool:
        assert self._socket is not None
        try:
            for message in listed(messages):
                await self._socket.send(message)
        except ConnectionClosed:
            return False
        return True

    async def _receive_one(self) -> None:
        assert self._socket is not None
        message = await self._socket.recv()
        arrived_ns = time.monotonic_ns()
        for event in self._wire.decode(message):
            match event:
                case Ready():
                    self._ready = True
                case Finished():
                    self._finished = True
                case Reply():
                    await self._send_all([event.message])
                case Problem() if not self._ready:
                    raise refused(self._url, event.words)
                case _:
                    self._emit(arrived_ns, event)


def _describe(closed: ConnectionClosed) -> str:
    if closed.sent and not closed.rcvd_then_sent:
        if closed.sent.code == CloseCode.MESSAGE_TOO_BIG:
            return str(too_large())
        return f"the system sent a message that cannot be read: {closed.sent}"
    if closed.rcvd:
        return f"the system closed the connection with code {closed.rcvd}"
    if isinstance(closed.__cause__, ConnectionResetError):
        return "the connection dropped: it was reset"
    return "the connection dropped"
