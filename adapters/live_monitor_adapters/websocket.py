"""The WebSocket transport. It moves messages and stamps them; a `Wire` says what they mean."""

import asyncio
import os
import socket
import time
from collections.abc import Iterable, Mapping
from typing import Protocol

from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, ConnectionClosedOK, InvalidStatus, WebSocketException
from websockets.proxy import get_proxy
from websockets.uri import parse_uri

from live_monitor_adapters.base import AdapterError, Emit
from live_monitor_adapters.events import Note, Received
from live_monitor_adapters.urls import is_loopback, public_url

MAX_MESSAGE_BYTES = 64 * 2**20
# With the default buffer, sends succeed for over a minute after a system has stopped reading.
SEND_BUFFER_BYTES = 64 * 2**10
CLOSE_TIMEOUT_S = 1

Message = bytes | str


class Wire(Protocol):
    """A wire protocol, free of I/O and clocks: messages in, events out."""

    def encode(self, pcm: bytes) -> Iterable[Message]: ...

    def decode(self, message: Message) -> Iterable[Received]: ...


class WebSocketLink:
    def __init__(self, url: str, headers: Mapping[str, str], wire: Wire) -> None:
        self._url = url
        self._headers = headers
        self._wire = wire
        self._socket: ClientConnection | None = None

    async def open(self, emit: Emit) -> None:
        shown = public_url(self._url)
        try:
            # Proxy variables would capture even 127.0.0.1.
            proxy = None if is_loopback(self._url) else get_proxy(parse_uri(self._url))
            self._socket = await connect(
                self._url,
                additional_headers=self._headers,
                proxy=proxy,
                compression=None,  # it nearly doubles the work per message
                max_size=MAX_MESSAGE_BYTES,
                max_queue=None,  # a full queue would hold messages back before they are stamped
                ping_interval=None,  # a busy system answers pings late, and is still worth measuring
                open_timeout=None,
                close_timeout=CLOSE_TIMEOUT_S,
            )
        except InvalidStatus as error:
            words = bytes(error.response.body).decode(errors="replace").strip()
            raise AdapterError(
                f"{shown} refused the connection with HTTP {error.response.status_code} ({words or 'no reason'}). "
                "Check the path and the credentials."
            ) from None
        except (OSError, WebSocketException, ImportError) as error:
            refused = isinstance(error, ConnectionError) and error.errno
            cause = os.strerror(refused).lower() if refused else str(error)
            raise AdapterError(
                f"could not connect to {shown}: {cause}. Check the address, and that the system is running."
            ) from None
        tcp = self._socket.transport.get_extra_info("socket")
        tcp.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
        if proxy:
            emit(time.monotonic_ns(), Note("proxy", public_url(proxy)))

    async def send(self, pcm: bytes) -> None:
        assert self._socket is not None
        try:
            for message in self._wire.encode(pcm):
                await self._socket.send(message)
        except ConnectionClosed:
            # `receive` says how the link ended, once it has handed over all that arrived before.
            await asyncio.Future()

    async def receive(self, emit: Emit) -> None:
        assert self._socket is not None
        try:
            while True:
                message = await self._socket.recv()
                arrived_ns = time.monotonic_ns()
                for event in self._wire.decode(message):
                    emit(arrived_ns, event)
        except ConnectionClosedOK as closed:
            if closed.rcvd and closed.rcvd.reason:
                emit(time.monotonic_ns(), Note("close", closed.rcvd.reason))
        except ConnectionClosed as closed:
            raise AdapterError(_describe(closed)) from None

    async def close(self) -> None:
        if self._socket is not None:
            try:
                async with asyncio.timeout(CLOSE_TIMEOUT_S):
                    await self._socket.close()
            except TimeoutError:
                self._socket.transport.abort()


def _describe(closed: ConnectionClosed) -> str:
    if closed.sent and not closed.rcvd_then_sent:
        return f"the system sent a message that cannot be read: {closed.sent}"
    if closed.rcvd:
        return f"the system closed the connection with code {closed.rcvd}"
    return "the connection dropped"
