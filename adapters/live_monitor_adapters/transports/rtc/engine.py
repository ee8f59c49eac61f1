"""The WebRTC media engine: one two-way Opus track and a data channel, stamped as RTP arrives."""

import asyncio
import contextlib
import re
import time
from abc import abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import urlsplit

from aiortc import RTCConfiguration, RTCDataChannel, RTCIceServer, RTCPeerConnection, RTCSessionDescription
from aiortc.rtp import RtpPacket
from pydantic import Field, IPvAnyAddress

from live_monitor_adapters.audio import opus
from live_monitor_adapters.base import Adapter, AdapterError, Emit, Link, NetworkOptions
from live_monitor_adapters.events import Audio, Decoded, Finished, Message, Network, Note, Problem, Ready, Renew, Reply
from live_monitor_adapters.refusals import refused
from live_monitor_adapters.transports.http import Client
from live_monitor_adapters.transports.network import Condition
from live_monitor_adapters.transports.rtc import hooks
from live_monitor_adapters.urls import is_loopback
from live_monitor_adapters.wire import JsonWire, listed

# How long packets wait for an earlier one. They keep their own arrival times, so waiting adds no lag.
REORDER_NS = 60_000_000
# A jump in sequence numbers beyond this is a new stream, not a loss (RFC 3550, A.1).
_LONGEST_DROPOUT = 3000
# A change in transit time beyond this is a pause that the timestamps omit, not jitter.
_PAUSE_NS = 200_000_000

Stamped = tuple[int, bytes]
"""When mono PCM16 at 48 kHz could first have been played, and the samples."""

POLL_S = 0.01
TOTALS_INTERVAL_NS = 200_000_000
CLOSE_TIMEOUT_S = 2
# UDP has no hanging up. A peer that is there answers a consent check about every 5 s, even if it sends nothing else.
VANISHED_S = 15
PRESENT_S = 1.5


class Filling(bytes):
    """Silence in place of lost packets."""


@dataclass(frozen=True)
class Packet:
    arrived_ns: int
    sequence: int
    timestamp: int
    payload: bytes
    source: int = 0


class Reassembler:
    """From RTP packets to audio: puts them in order, fills losses and counts both, with no I/O and no clock.

    Timestamps only say how much was lost. Some servers' omit their pauses, so they never say when to play.
    """

    def __init__(self, decode: Callable[[bytes], bytes]) -> None:
        self._decode = decode
        self._waiting: dict[int, Packet] = {}
        self._last: Packet | None = None
        self._last_samples = 0
        self._last_stamp_ns = 0
        self._packets = 0
        self._lost = 0
        self._jitter_ns = 0.0

    @property
    def totals(self) -> Network:
        """A packet that comes too late to be played counts as lost. Jitter is RFC 3550's running estimate."""
        return Network(self._packets, self._lost, round(self._jitter_ns))

    def add(self, packet: Packet) -> list[Stamped]:
        played = self.release(packet.arrived_ns)
        if self._last and (packet.source != self._last.source or abs(self._ahead(packet)) > _LONGEST_DROPOUT):
            played += self.release(packet.arrived_ns + REORDER_NS)
            self._last = None
        if self._last is None:
            return played + self._play(packet)
        if self._ahead(packet) > 0:
            self._waiting.setdefault(packet.sequence, packet)
        return played + self.release(packet.arrived_ns)

    def release(self, now_ns: int) -> list[Stamped]:
        """The audio that is next in order, or that has waited long enough for what is missing."""
        played = []
        while self._waiting:
            first = min(self._waiting.values(), key=self._ahead)
            if self._ahead(first) > 1 and now_ns < min(p.arrived_ns for p in self._waiting.values()) + REORDER_NS:
                break
            played += self._play(self._waiting.pop(first.sequence))
        return played

    def _ahead(self, packet: Packet) -> int:
        assert self._last is not None
        return _signed(packet.sequence - self._last.sequence, 16)

    def _play(self, packet: Packet) -> list[Stamped]:
        pcm = self._decode(packet.payload)
        played = []
        if self._last:
            missing = self._ahead(packet) - 1
            advance = _signed(packet.timestamp - self._last.timestamp, 32)
            self._lost += missing
            if (filled := min(advance - self._last_samples, missing * max(self._last_samples, len(pcm) // 2))) > 0:
                # The silence plays in the hole that the loss left. Stamped on arrival, it would delay all after it.
                played.append(self._stamp(packet.arrived_ns - _duration_ns(filled), Filling(2 * filled)))
            if (change_ns := abs(packet.arrived_ns - self._last.arrived_ns - _duration_ns(advance))) < _PAUSE_NS:
                self._jitter_ns += (change_ns - self._jitter_ns) / 16
        self._packets += 1
        self._last, self._last_samples = packet, len(pcm) // 2
        return [*played, self._stamp(packet.arrived_ns, pcm)]

    def _stamp(self, at_ns: int, pcm: bytes) -> Stamped:
        self._last_stamp_ns = max(self._last_stamp_ns, at_ns)
        return self._last_stamp_ns, pcm


def _signed(difference: int, bits: int) -> int:
    """Sequence numbers and timestamps wrap around."""
    half = 1 << (bits - 1)
    return (difference + half) % (2 * half) - half


def _duration_ns(samples: int) -> int:
    return samples * 10**9 // opus.RATE


class RtcOptions(NetworkOptions):
    ice_host: IPvAnyAddress | None = Field(default=None, description="Offer only this local address")
    stun: str | None = Field(default=None, pattern="^stun:", description="A STUN server, as stun:HOST:PORT")
    turn: str | None = Field(default=None, pattern="^turns?:", description="A TURN server, as turn:HOST:PORT")
    turn_user: str | None = Field(default=None, repr=False, description="The user on the TURN server")
    turn_password: str | None = Field(default=None, repr=False, description="Its password")
    relay: bool = Field(default=False, description="Send the media only through the TURN server")
    ice_timeout_s: float = Field(default=10, gt=0, description="How long to look for a path for the media")


class Channel(JsonWire):
    """What the messages on a data channel mean. This one knows none of them."""

    def encode(self, pcm: bytes) -> Iterable[Message]:
        return ()

    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        return None

    def decode(self, message: Message) -> Iterable[Decoded]:
        # No audio travels here, so nothing was lost with a message that is not JSON.
        events = super().decode(message)
        return [Note("message", e.detail) if isinstance(e, Note) and e.kind == "unreadable" else e for e in events]


class RtcAdapter(Adapter):
    schemes = ("http", "https")
    options_type: ClassVar[type[RtcOptions]] = RtcOptions
    options: RtcOptions
    packet_ms = opus.PACKET_MS
    input_rate = output_rate = opus.RATE
    channel_label: str | None = None
    direction: ClassVar[str] = "sendrecv"

    def configure(self) -> None:
        if self.options.relay and not self.options.turn:
            raise AdapterError("relay needs a TURN server. Name it with --set turn=turn:HOST:PORT.")

    @abstractmethod
    async def signal(self, client: Client, offer: str) -> str:
        """Send the whole offer, and return the answer."""

    async def hang_up(self, client: Client) -> None:
        """Tell the signalling server that the call is over, if it wants to know."""

    def channel(self) -> Channel:
        return Channel()

    def link(self) -> Link:
        return RtcLink(self)


class RtcLink(Link):
    lead_ns = opus.LOOK_AHEAD_NS
    _emit: Emit

    def __init__(self, adapter: RtcAdapter) -> None:
        self._adapter = adapter
        self._wire = adapter.channel()
        self._encoder = opus.OpusEncoder(opus.RATE)
        self._reassembler = Reassembler(opus.OpusDecoder().decode)
        self._channel: RTCDataChannel | None = None
        self._closing = contextlib.AsyncExitStack()
        self._ready = not self._wire.waits_for_ready
        self._finished = False
        self._failure: AdapterError | None = None
        self._timestamp = 0
        self._heard_ns = 0
        self._condition: Condition | None = None

    def impair(self, condition: Condition) -> None:
        self._condition = condition

    async def open(self, emit: Emit) -> None:
        self._emit = emit
        adapter = self._adapter
        client = Client(adapter.url, adapter.headers())
        self._closing.push_async_callback(client.close)
        self._connection = RTCPeerConnection(RTCConfiguration(iceServers=_ice_servers(adapter.options)))
        self._closing.push_async_callback(self._connection.close)
        # First, as Pipecat requires.
        self._track, receiver = hooks.add_opus_track(self._connection, adapter.direction)
        hooks.on_rtp(receiver, self._on_packet)
        if adapter.channel_label:
            self._channel = self._connection.createDataChannel(adapter.channel_label)
            self._channel.on("message", self._on_message)
        if adapter.options.relay:
            hooks.only_relay(self._connection)

        answer = await adapter.signal(client, await self._offer())
        self._closing.push_async_callback(adapter.hang_up, client)
        await self._accept(answer)
        await self._wait_for_path()
        self.connected_ns = time.monotonic_ns()
        hooks.on_datagram(receiver, self._hear)
        self._hear()
        self._receiver = receiver
        if self._channel and re.search(r"^m=application [1-9]", answer, re.M):
            while self._channel.readyState == "connecting" and self._is_up():
                await asyncio.sleep(POLL_S)
            self._say(self._wire.greeting())
        while not self._ready and self._is_up():
            await asyncio.sleep(POLL_S)
        if not self._is_up():
            raise refused(adapter.url, "it hung up before it was ready")
        if self._condition:
            for line in hooks.impair(receiver, self._condition):
                self._closing.callback(line.cancel)

    async def send(self, pcm: bytes, last: bool) -> None:
        for payload in self._encoder.encode(pcm):
            await self._track.send(payload, self._timestamp)
            self._timestamp += opus.RATE * opus.PACKET_MS // 1000

    async def receive(self) -> None:
        reported_ns, reported = 0, None
        while self._is_up() and self._unheard_s() < VANISHED_S:
            await asyncio.sleep(POLL_S)
            for took_s in hooks.round_trips_s(self._receiver):
                self.note_round_trip(round(took_s * 1e9 + (2e6 * self._condition.delay_ms if self._condition else 0)))
            now_ns = time.monotonic_ns()
            self._hand_over(self._reassembler.release(now_ns))
            if now_ns > reported_ns + TOTALS_INTERVAL_NS and self._reassembler.totals != reported:
                reported_ns, reported = now_ns, self._reassembler.totals
                self._emit(now_ns, reported)
        self._hand_over(self._reassembler.release(2**62))
        self._emit(time.monotonic_ns(), self._reassembler.totals)
        if self._connection.connectionState == "failed":
            raise AdapterError("the connection dropped")
        if self._unheard_s() >= VANISHED_S:
            raise AdapterError(f"the connection dropped: no packet has come from the system for {VANISHED_S} s")

    @property
    def working(self) -> bool:
        """The silence of a system that may have vanished is not yet quiet."""
        return self._unheard_s() > PRESENT_S

    async def say_farewell(self) -> bool:
        return self._say(self._wire.farewell())

    async def close(self) -> None:
        with contextlib.suppress(TimeoutError, AdapterError):
            async with asyncio.timeout(CLOSE_TIMEOUT_S):
                await self._closing.aclose()

    async def _offer(self) -> str:
        adapter = self._adapter
        address = str(adapter.options.ice_host) if adapter.options.ice_host else None
        if not address and is_loopback(adapter.url):
            address = "::1" if urlsplit(adapter.url).hostname == "::1" else "127.0.0.1"
        hooks.limit_candidates(address)
        await self._connection.setLocalDescription(await self._connection.createOffer())
        offer: str = self._connection.localDescription.sdp
        if adapter.options.turn and " typ relay" not in offer:
            lacking = f"the TURN server {adapter.options.turn} gave no relay. Check it, turn_user and turn_password"
            if adapter.options.relay:
                raise AdapterError(f"ICE failed: {lacking}.")
            self._emit(time.monotonic_ns(), Note("ice", lacking))
        if "a=candidate:" not in offer:
            raise AdapterError(f"ICE failed: {address or 'no address'} cannot be used on this machine. Check ice_host.")
        return offer

    async def _accept(self, answer: str) -> None:
        if is_loopback(self._adapter.url):
            answer = _prefer_loopback(answer)
        try:
            await self._connection.setRemoteDescription(RTCSessionDescription(answer, "answer"))
        except Exception as error:  # aiortc's parser raises whatever it runs into
            raise AdapterError(
                f"the system's SDP answer cannot be used ({error or type(error).__name__}). It must accept Opus audio."
            ) from None
        [transceiver] = self._connection.getTransceivers()
        if transceiver.currentDirection != self._adapter.direction:
            lacks = "take" if transceiver.currentDirection == "recvonly" else "send"
            raise AdapterError(
                f"the system's SDP answer is one-way: it will {lacks} no audio. A WHIP or WHEP endpoint cannot be "
                "called; give one that answers sendrecv, or listen to a WHEP one with --heard."
            )

    async def _wait_for_path(self) -> None:
        limit_s = self._adapter.options.ice_timeout_s
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(limit_s):
                while self._connection.connectionState in ("new", "connecting"):
                    await asyncio.sleep(POLL_S)
        if self._connection.connectionState != "connected":
            raise AdapterError(
                f"ICE failed: the system answered, but no path for the media was found within {limit_s:g} s. Check "
                "that UDP is open; behind NAT, name a server with --set stun=... or --set turn=..."
            )

    def _hear(self) -> None:
        self._heard_ns = time.monotonic_ns()

    def _unheard_s(self) -> float:
        return (time.monotonic_ns() - self._heard_ns) / 1e9

    def _is_up(self) -> bool:
        if self._failure:
            raise self._failure
        return not self._finished and self._connection.connectionState == "connected"

    def _say(self, messages: Iterable[Message]) -> bool:
        said = False
        if self._channel and self._channel.readyState == "open":
            for message in listed(messages):
                self._channel.send(message)
                said = True
        return said

    def _on_packet(self, arrived_ns: int, rtp: RtpPacket) -> None:
        try:
            packet = Packet(arrived_ns, rtp.sequence_number, rtp.timestamp, rtp.payload, rtp.ssrc)
            self._hand_over(self._reassembler.add(packet))
        except AdapterError as error:
            self._failure = error

    def _hand_over(self, audio: list[Stamped]) -> None:
        for at_ns, pcm in audio:
            self._emit(at_ns, Audio(pcm, lost=isinstance(pcm, Filling)))

    def _on_message(self, message: Message) -> None:
        arrived_ns = time.monotonic_ns()
        for event in self._wire.decode(message):
            match event:
                case Ready():
                    self._ready = True
                case Finished():
                    self._finished = True
                case Reply():
                    self._say([event.message])
                case Renew():
                    pass  # a WebRTC call cannot be moved
                case Problem() if not self._ready:
                    self._failure = refused(self._adapter.url, event.words)
                case _:
                    self._emit(arrived_ns, event)


def _ice_servers(options: RtcOptions) -> list[RTCIceServer]:
    """Only those the user named. Given none at all, aiortc would call Google's."""
    servers = [RTCIceServer(options.stun)] if options.stun else []
    return servers + ([RTCIceServer(options.turn, options.turn_user, options.turn_password)] if options.turn else [])


def _prefer_loopback(answer: str) -> str:
    """If a local server offers 127.0.0.1, its other addresses are never tried."""
    lines = answer.splitlines(keepends=True)
    candidates = [line for line in lines if line.startswith("a=candidate:")]
    others = [line for line in candidates if not {"127.0.0.1", "::1"} & set(line.split()[4:5])]
    return "".join(line for line in lines if line not in others) if len(others) < len(candidates) else answer
