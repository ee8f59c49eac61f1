"""All that reaches past aiortc's public interface. Its version is bounded, and the tests exercise each hook."""

import asyncio
import time
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import aioice.ice
import av
from aiortc import MediaStreamTrack, RTCPeerConnection, RTCRtpReceiver, RTCRtpSender
from aiortc.rtp import RtpPacket

from live_monitor_adapters.audio import opus
from live_monitor_adapters.transports.network import Condition, DelayLine, Path

_every_address = aioice.ice.get_host_addresses


def limit_candidates(address: str | None) -> None:
    """Gather candidates on this address alone, throughout the process. aioice never offers 127.0.0.1 itself."""
    aioice.ice.get_host_addresses = (lambda use_ipv4, use_ipv6: [address]) if address else _every_address


def on_rtp(receiver: RTCRtpReceiver, handle: Callable[[int, RtpPacket], None]) -> None:
    """Give `handle` each packet and its arrival time, in place of aiortc's jitter buffer and decoder.

    That buffer holds four packets and has no timer. It would add 80 ms, and lose the end of the last phrase.
    """

    async def stamp(packet: RtpPacket, arrival_time_ms: int) -> None:
        handle(time.monotonic_ns(), packet)

    receiver._handle_rtp_packet = stamp  # type: ignore[method-assign]


def on_datagram(receiver: RTCRtpReceiver, notice: Callable[[], None]) -> None:
    """Call `notice` whenever anything comes from the peer, be it only the answer to a consent check."""

    def noticing(handle: Callable[..., None]) -> Callable[..., None]:
        def received(*datagram: object) -> None:
            notice()
            handle(*datagram)

        return received

    for protocol in receiver.transport.transport._connection._protocols:
        protocol.datagram_received = noticing(protocol.datagram_received)  # type: ignore[method-assign]


def impair(receiver: RTCRtpReceiver, condition: Condition) -> list[asyncio.Task[None]]:
    """Delay and lose the datagrams of the media and the data channel. ICE's own checks pass untouched."""
    ice = receiver.transport.transport
    send, receive = ice._send, ice._connection.data_received
    up, down = Path(condition, "up"), Path(condition, "down")
    outgoing = DelayLine[bytes](lambda _, data: send(data))
    incoming = DelayLine[tuple[bytes, int]](lambda _, datagram: receive(*datagram))

    async def sending(data: bytes) -> None:
        outgoing.add(up.datagram(time.monotonic_ns()), data)

    def receiving(data: bytes, component: int) -> None:
        incoming.add(down.datagram(time.monotonic_ns()), (data, component))

    ice._send, ice._connection.data_received = sending, receiving  # type: ignore[method-assign]
    return [outgoing.task, incoming.task]


def only_relay(connection: RTCPeerConnection) -> None:
    """Offer nothing but the TURN server's address. Call it once the transceiver and the channel exist."""
    transports = [each.receiver.transport for each in connection.getTransceivers()]
    for transport in transports + ([connection.sctp.transport] if connection.sctp else []):
        transport.transport._connection._transport_policy = aioice.ice.TransportPolicy.RELAY


def round_trips_s(receiver: RTCRtpReceiver) -> list[float]:
    """How long the latest STUN check took on each path in use. ICE makes one as it connects, then every 5 s."""
    pairs = receiver.transport.transport._connection._nominated.values()
    return [took_s for pair in pairs if (took_s := pair.stats.current_round_trip_time)]


class PacketTrack(MediaStreamTrack):
    """Opus packets that are encoded already. aiortc sends those at once, without a trip through its threads."""

    kind = "audio"

    def __init__(self) -> None:
        super().__init__()
        self._packets: asyncio.Queue[av.Packet[Any]] = asyncio.Queue()
        self._sending = False

    async def send(self, payload: bytes, timestamp: int) -> None:
        """Returns once the packet has left."""
        packet = av.Packet(payload)
        packet.pts, packet.time_base = timestamp, Fraction(1, opus.RATE)
        self._packets.put_nowait(packet)
        await self._packets.join()

    async def recv(self) -> "av.Packet[Any]":
        if self._sending:  # aiortc asks for a packet when it has sent the last
            self._packets.task_done()
        self._sending = False
        packet = await self._packets.get()
        self._sending = True
        return packet


def add_opus_track(connection: RTCPeerConnection, direction: str = "sendrecv") -> tuple[PacketTrack, RTCRtpReceiver]:
    """An audio transceiver that negotiates nothing but Opus."""
    track = PacketTrack()
    connection.addTrack(track)
    [transceiver] = connection.getTransceivers()
    transceiver.direction = direction
    codecs = RTCRtpSender.getCapabilities("audio").codecs
    transceiver.setCodecPreferences([codec for codec in codecs if codec.mimeType == "audio/opus"])
    return track, transceiver.receiver
