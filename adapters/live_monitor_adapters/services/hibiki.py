"""Kyutai's framing, for Hibiki-Zero and Moshi: a byte for the kind, then Ogg Opus or text."""

import codecs
from collections.abc import Iterator

from live_monitor_adapters.audio import opus
from live_monitor_adapters.audio.opus import OggReader, OggWriter
from live_monitor_adapters.events import Audio, Decoded, Message, Note, Problem, Ready, Text
from live_monitor_adapters.transports.websocket import WebSocketAdapter
from live_monitor_adapters.wire import Wire, as_text

READY, AUDIO, TEXT, ERROR, PING = b"\x00", b"\x01", b"\x02", b"\x05", b"\x06"
MODEL_RATE = 24_000
END_OF_TEXT = "</s>"


class HibikiWire(Wire):
    waits_for_ready = True
    lead_ns = opus.LOOK_AHEAD_NS

    def __init__(self) -> None:
        self._encoder, self._writer = opus.OpusEncoder(MODEL_RATE), OggWriter()
        # The server's header declares a pre-skip of 80 ms that its codec does not have. It is never read.
        self._decoder, self._reader = opus.OpusDecoder(), OggReader()
        self._unsent_headers = self._writer.headers(MODEL_RATE)
        self._text = codecs.getincrementaldecoder("utf-8")("replace")

    def encode(self, pcm: bytes) -> Iterator[Message]:
        for packet in self._encoder.encode(pcm):
            yield AUDIO + self._unsent_headers + self._writer.page(packet, opus.RATE * opus.PACKET_MS // 1000)
            self._unsent_headers = b""

    def decode(self, message: Message) -> Iterator[Decoded]:
        kind, payload = (message[:1], message[1:]) if isinstance(message, bytes) else (None, b"")
        if kind == READY:
            yield Ready()
        elif kind == AUDIO:
            yield Audio(b"".join(map(self._decoder.decode, self._reader.feed(payload))))
        elif kind == TEXT:
            yield Text(self._text.decode(payload).replace(END_OF_TEXT, ""))
        elif kind == ERROR:
            yield Problem(as_text(payload))
        elif kind != PING:
            yield Note("message", as_text(message))


class Hibiki(WebSocketAdapter):
    """Kyutai's Hibiki-Zero and Moshi servers."""

    default_url = "ws://127.0.0.1:8998/api/chat"
    default_path = "/api/chat"
    speaks = True
    longest_call_s = 120
    past_longest_call = "Its makers advise no more, and their Rust server hangs up at six minutes."
    packet_ms = opus.PACKET_MS
    input_rate = MODEL_RATE
    output_rate = opus.RATE

    def wire(self) -> Wire:
        return HibikiWire()
