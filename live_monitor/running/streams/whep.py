"""Listen to a WebRTC stream by WHEP: the engine that makes calls, with audio one way."""

import asyncio
import re
import time

from aiortc.rtp import RtpPacket

from live_monitor.audio import from_pcm
from live_monitor.running.streams.addresses import Offered, Parts, Sink, StreamError, choose_tracks
from live_monitor.running.streams.demuxing import TIMEOUT_S, Mono
from live_monitor_adapters import Adapter, AdapterError
from live_monitor_adapters.audio import opus
from live_monitor_adapters.transports.rtc.engine import RtcLink
from live_monitor_adapters.transports.rtc.signalling import RawSdp

# A server that has died says nothing. Even a stream that saves on silence sends a packet every 400 ms.
_VANISHED_S = 3


class Whep(RawSdp):
    direction = "recvonly"


class _Listener(RtcLink):
    """A packet's place comes from its timestamp, so one that is lost, or never sent, leaves a hole."""

    def __init__(self, adapter: Whep, parts: Parts, sink: Sink) -> None:
        super().__init__(adapter)
        self.packet_ns = time.monotonic_ns()
        self._sink, self._decoder = sink, opus.OpusDecoder()
        if any(part.channel for part in parts.values()):
            raise StreamError("WHEP is heard in mono. Leave out #channel", lasting=True)
        self._monos = {part: Mono(opus.RATE, None) for part in choose_tracks([Offered(None)], parts, sink)}
        self._last: RtpPacket | None = None
        self._position = 0

    def _on_packet(self, arrived_ns: int, rtp: RtpPacket) -> None:
        if self._last is None or rtp.ssrc != self._last.ssrc:
            self._sink.connected("WHEP")
        elif (rtp.sequence_number - self._last.sequence_number - 1) % 2**16 >= 2**15:
            return  # overtaken, or sent twice
        else:
            self._position += (rtp.timestamp - self._last.timestamp + 2**31) % 2**32 - 2**31
        self._last, self.packet_ns = rtp, arrived_ns
        try:
            samples = from_pcm(self._decoder.decode(rtp.payload))
        except AdapterError:
            return
        for part, mono in self._monos.items() if len(samples) else ():
            self._sink.take(mono.piece(part, arrived_ns, self._position * 10**9 // opus.RATE, samples[None]))


def read(adapter: Adapter, parts: Parts, sink: Sink) -> None:
    assert isinstance(adapter, Whep)
    try:
        asyncio.run(_listen(_Listener(adapter, parts, sink), sink))
    except TimeoutError:
        raise StreamError(f"it was not ready within {2 * TIMEOUT_S} s") from None
    except AdapterError as error:  # it quotes the server, and some of the URL
        raise StreamError(_cause(str(error))) from None


async def _listen(link: _Listener, sink: Sink) -> None:
    try:
        async with asyncio.timeout(2 * TIMEOUT_S):
            await link.open(lambda *_: None)
        link.packet_ns = time.monotonic_ns()
        while time.monotonic_ns() < link.packet_ns + _VANISHED_S * 1e9:
            await asyncio.sleep(0.1)
            sink.sleep(0)
        raise StreamError(f"nothing came for {_VANISHED_S} s")
    finally:
        await link.close()


def _cause(message: str) -> str:
    if status := re.search(r"\(HTTP (\d{3})\b", message):
        return f"the server answered HTTP {status[1]}"
    if message.startswith("ICE failed"):
        return "no path for its media was found. Check that UDP is open, or name a server with --set stun=..."
    return "the server could not be reached" if message.startswith("could not connect") else "it offers no Opus audio"
