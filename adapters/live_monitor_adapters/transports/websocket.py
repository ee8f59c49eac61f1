"""The WebSocket transport. It moves messages and stamps them; a `Wire` says what they mean."""

import asyncio
import contextlib
import copy
import functools
import socket
import ssl
import time
from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from math import inf
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import BeforeValidator, Field
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, ConnectionClosedOK, InvalidStatus, WebSocketException
from websockets.frames import CloseCode
from websockets.proxy import get_proxy
from websockets.typing import Subprotocol
from websockets.uri import parse_uri

from live_monitor_adapters.audio.samples import to_floats
from live_monitor_adapters.base import Adapter, AdapterError, Emit, Link, NetworkOptions, Options
from live_monitor_adapters.events import Audio, Finished, Message, Note, Problem, Ready, Renew, Reply
from live_monitor_adapters.refusals import refusal, refused, unreachable
from live_monitor_adapters.transports.direct_connection import DirectConnection
from live_monitor_adapters.urls import is_loopback, public_url, same_origin
from live_monitor_adapters.wire import MAX_MESSAGE_BYTES, Wire, listed, too_large

# With the default buffer, sends succeed for over a minute after a system has stopped reading.
SEND_BUFFER_BYTES = 64 * 2**10
CLOSE_TIMEOUT_S = 1
PONG_TIMEOUT_S = 2
OPENING_PINGS = 3
RENEWAL_TIMEOUT_S, HEARING_OUT_S = 15, 15
# A system that drops a resumed connection sooner than this is failing, and the call ends.
STEADY_S = 10
# So is one that keeps a frame waiting this long for a new connection.
LONGEST_WAIT_S = 30
_RESUMED = Note("warning", "its connection was lost, and the call was resumed. Audio on its way may have been lost")
_STREAMING_NS, _SILENT = 500_000_000, 0.003

# Reading the certificates takes tens of milliseconds. The library would do it in the timing loop, for every call.
_tls_context = functools.cache(ssl.create_default_context)


class Connection(DirectConnection, ClientConnection):
    pass


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception | str:
        """The library keeps headers such as api-key when it follows a redirect to another origin."""
        target = super().process_redirect(exc)
        if isinstance(target, str) and not same_origin(target, self.uri):
            self.additional_headers = None
        return target


def _listed(value: object) -> object:
    return [name.strip() for name in value.split(",")] if isinstance(value, str) else value


class WebSocketOptions(NetworkOptions):
    subprotocols: Annotated[
        list[Annotated[str, Field(pattern=r"^[!#-'*+.0-9A-Z^-~-]+$")]], BeforeValidator(_listed)
    ] = Field(default=[], repr=False, description="WebSocket subprotocols to offer, parted by commas")


class WebSocketAdapter(Adapter):
    schemes = ("ws", "wss")
    options_type: ClassVar[type[Options]] = WebSocketOptions
    subprotocols: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def wire(self) -> Wire:
        """The protocol's state for a new connection."""

    def address(self) -> str:
        """The URL to connect to, with any key or model that goes in it."""
        return self.fill(self.url)

    def offered(self) -> list[str]:
        """The service's subprotocols, then the user's."""
        return [*self.subprotocols, *map(self.fill, getattr(self.options, "subprotocols", ()))]

    def link(self) -> Link:
        return WebSocketLink(self.address(), self.headers(), self.wire(), self.offered())


class WebSocketLink(Link):
    resumes = False
    """Whether a connection that is lost may be followed by another, on which the session goes on."""
    catch_up_bytes_per_s = inf
    """How fast the frames that waited for a new connection may be sent there."""
    _emit: Emit

    def __init__(self, url: str, headers: Mapping[str, str], wire: Wire, subprotocols: Sequence[str] = ()) -> None:
        self._url = url
        self._headers = headers
        self._wire = wire
        self._subprotocols = [Subprotocol(name) for name in subprotocols] or None
        self._tls: dict[str, Any] = {"ssl": _tls_context()} if url.startswith("wss:") else {}
        self._socket: Connection | None = None
        self._opened: list[Connection] = []
        self._ready = self._finished = self._renewing = self._leaving = False
        self._unsent: deque[tuple[Callable[[], Iterable[Message]], int, float]] = deque()
        """What waits for a new connection: how to encode it, its bytes of audio, and since when."""
        self._catching_up: asyncio.Task[None] | None = None
        self._resumed_s = -inf
        self._audio_ns: dict[Connection, int] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self.lead_ns = wire.lead_ns

    async def open(self, emit: Emit) -> None:
        self._emit = emit
        self._socket = await self._greeted()
        self._tasks.add(asyncio.create_task(self._time_round_trip()))

    async def send(self, pcm: bytes, last: bool) -> None:
        await self._send(functools.partial(self._wire.encode, pcm), len(pcm))

    async def send_word(self, word: str, last: bool) -> None:
        await self._send(functools.partial(self._wire.encode_word, word, last), 0)

    async def _send(self, encode: Callable[[], Iterable[Message]], size: int) -> None:
        if self._wire.takes_frames and not self._unsent and await _send_all(self._socket, listed(encode())):
            return
        if self._unsent and time.monotonic() > self._unsent[0][2] + LONGEST_WAIT_S:
            raise AdapterError(f"the call needed a new connection, and had none after {LONGEST_WAIT_S} s")
        if self._renewing or self.resumes or self._unsent or not self._wire.takes_frames:
            self._unsent.append((encode, size, time.monotonic()))
        else:  # `receive` says how the link ended, once it has handed over all that arrived before
            await asyncio.Future()

    async def receive(self) -> None:
        try:
            while not self._finished:
                assert self._socket is not None
                await (self._renew(self._socket) if self._renewing else self._listen_or_resume(self._socket))
        except ConnectionClosedOK as closed:
            if closed.rcvd and closed.rcvd.reason:
                self._emit(time.monotonic_ns(), Note("close", closed.rcvd.reason))
        except ConnectionClosed as closed:
            raise refusal(_describe(closed)) or AdapterError(_describe(closed)) from None

    @property
    def working(self) -> bool:
        return self._renewing or bool(self._unsent)

    async def say_farewell(self) -> bool:
        self._leaving = True
        if not (messages := listed(self._wire.farewell())) or self._wire.hangs_up:
            await self._check_alive()
        return bool(messages) and await _send_all(self._socket, messages) and not self._wire.hangs_up

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*map(_hang_up, self._opened))

    async def _greeted(self) -> Connection:
        """A new connection, once it is ready."""
        self._opened.append(connection := await self._connect())
        self.connected_ns = time.monotonic_ns()
        self._ready = not self._wire.waits_for_ready
        await _send_all(connection, listed(self._wire.greeting()))
        try:
            while not self._ready:
                await self._listen(connection, self._wire)
        except ConnectionClosed as closed:
            raise refused(self._url, f"it hung up before it was ready: {_describe(closed)}") from None
        return connection

    async def _listen_or_resume(self, connection: Connection) -> None:
        try:
            await self._listen(connection, self._wire)
        except ConnectionClosed as closed:
            is_our_doing = self._leaving or (closed.sent and not closed.rcvd_then_sent)
            is_failing = time.monotonic() < self._resumed_s + STEADY_S or refusal(_describe(closed))
            if is_our_doing or is_failing or (self._wire.takes_frames and not self.resumes):
                raise
            self._renewing = True
            await self._renew(connection, lost=_describe(closed))
            self._resumed_s = time.monotonic()
            self._emit(time.monotonic_ns(), _RESUMED)

    async def _renew(self, old: Connection, lost: str = "") -> None:
        """While the old connection takes the source, it gets it until the new one is ready, and is heard out."""
        began_ns = time.monotonic_ns()
        if self._catching_up:
            self._catching_up.cancel()
        if lost or not self._wire.takes_frames:
            await self._leave(old)
        else:
            self._tasks.add(asyncio.create_task(self._hear_out(old, copy.copy(self._wire))))
        try:
            async with asyncio.timeout(RENEWAL_TIMEOUT_S):
                self._socket = await self._greeted()
        except (AdapterError, TimeoutError) as error:
            why = str(error) or f"it was not ready within {RENEWAL_TIMEOUT_S} s"
            raise AdapterError(f"{lost or 'the call needed a new connection'}, and renewing it failed: {why}") from None
        self._renewing = False
        self._catching_up = asyncio.create_task(self._catch_up())
        self._tasks.add(self._catching_up)
        self._emit(time.monotonic_ns(), Note("renewal", f"{(time.monotonic_ns() - began_ns) / 1e9:.3f}"))

    async def _catch_up(self) -> None:
        """Apart from `receive`, so that what comes back meanwhile is stamped on time."""
        while self._unsent and self._wire.takes_frames:
            encode, size, _ = self._unsent[0]
            if not await _send_all(self._socket, listed(encode())):
                return
            self._unsent.popleft()
            if self._unsent:
                await asyncio.sleep(size / self.catch_up_bytes_per_s)

    async def _hear_out(self, old: Connection, wire: Wire) -> None:
        with contextlib.suppress(ConnectionClosed, TimeoutError):
            async with asyncio.timeout(RENEWAL_TIMEOUT_S + HEARING_OUT_S):
                while True:
                    try:
                        await self._listen(old, wire)
                    except AdapterError as error:
                        self._emit(time.monotonic_ns(), Problem(str(error)))
        await self._leave(old)

    async def _leave(self, old: Connection) -> None:
        await _hang_up(old)
        self._opened.remove(old)
        self._audio_ns.pop(old, None)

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

    async def _connect(self) -> Connection:
        try:
            # Proxy variables would capture even 127.0.0.1.
            proxy = None if is_loopback(self._url) else get_proxy(parse_uri(self._url))
            connection = await _Connect(
                self._url,
                additional_headers=self._headers,
                subprotocols=self._subprotocols,
                proxy=proxy,
                compression=None,  # it nearly doubles the work per message
                max_size=MAX_MESSAGE_BYTES,
                max_queue=None,  # a full queue would hold messages back before they are stamped
                ping_interval=None,  # a busy system answers pings late, and is still worth measuring
                open_timeout=None,
                close_timeout=CLOSE_TIMEOUT_S,
                create_connection=Connection,
                **self._tls,
            )
        except InvalidStatus as error:
            response = error.response
            words, waits = bytes(response.body).decode(errors="replace"), response.headers.get_all("Retry-After")
            raise refused(self._url, words, response.status_code, *waits[:1]) from None
        except (OSError, WebSocketException, ImportError) as error:
            raise unreachable(self._url, error) from None
        assert isinstance(connection, Connection)
        tcp = connection.transport.get_extra_info("socket")
        with contextlib.suppress(OSError):  # the system has hung up already
            tcp.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
        if proxy:
            self._emit(time.monotonic_ns(), Note("proxy", public_url(proxy)))
        return connection

    async def _listen(self, connection: Connection, wire: Wire) -> None:
        await connection.listen(functools.partial(self._take, connection, wire))

    def _take(self, connection: Connection, wire: Wire, arrived_ns: int, message: Message) -> bool:
        """Returns whether the message has changed how the call goes on."""
        before = self._ready, self._finished, self._renewing
        for event in wire.decode(message):
            match event:
                case Audio():
                    if len(self._opened) == 1 or not self._is_spare_silence(connection, arrived_ns, event):
                        self._emit(arrived_ns, event)
                case Ready() | Finished() | Renew() if wire is not self._wire:
                    pass  # only the latest connection says how the call goes on
                case Ready():
                    self._ready = True
                case Finished():
                    self._finished = True
                case Renew():
                    self._renewing = True
                case Reply():
                    connection.write(event.message)
                case Problem() if not self._ready and wire is self._wire:
                    raise refused(self._url, event.words)
                case _:
                    self._emit(arrived_ns, event)
        return before != (self._ready, self._finished, self._renewing)

    def _is_spare_silence(self, connection: Connection, arrived_ns: int, audio: Audio) -> bool:
        """While two connections both stream, their silence would fill the player's queue twice as fast as it plays."""
        self._audio_ns[connection] = arrived_ns
        both = sum(at_ns > arrived_ns - _STREAMING_NS for at_ns in self._audio_ns.values()) > 1
        return both and np.abs(to_floats(audio.pcm[: len(audio.pcm) // 2 * 2])).max(initial=0) < _SILENT


async def _send_all(connection: Connection | None, messages: list[Message]) -> bool:
    assert connection is not None
    try:
        for message in messages:
            if not connection.write(message):
                await connection.send(message)  # it fails, once it has seen to it that a closing connection closes
            elif connection.paused:
                await connection.drain()
    except (ConnectionClosed, OSError):
        return False
    return True


async def _hang_up(connection: Connection) -> None:
    try:
        async with asyncio.timeout(CLOSE_TIMEOUT_S):
            await connection.close()
    except TimeoutError:
        connection.transport.abort()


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
