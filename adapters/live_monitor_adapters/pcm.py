"""The `pcm` adapter: binary WebSocket messages of raw mono samples both ways, with no handshake."""

from collections.abc import Iterator
from typing import Literal

import numpy as np
from pydantic import Field

from live_monitor_adapters.base import Adapter, Link, Options, SampleRate
from live_monitor_adapters.events import Audio, Note, Received, Text
from live_monitor_adapters.websocket import Message, WebSocketLink

SampleFormat = Literal["s16le", "f32le"]


class PcmOptions(Options):
    rate: SampleRate = Field(default=16_000, description="Sample rate both ways, in Hz")
    input_rate: SampleRate | None = Field(default=None, description="Rate sent to the system, if not `rate`")
    output_rate: SampleRate | None = Field(default=None, description="Rate it sends back, if not `rate`")
    format: SampleFormat = Field(default="s16le", description="Sample format both ways: s16le or f32le")
    text: bool = Field(default=False, description="Text messages are the translation, in fragments")


class PcmWire:
    def __init__(self, options: PcmOptions) -> None:
        self._options = options
        self._floats = options.format == "f32le"
        self._part_sample = b""

    def encode(self, pcm: bytes) -> Iterator[Message]:
        yield (np.frombuffer(pcm, "<i2") / 32768).astype("<f4").tobytes() if self._floats else pcm

    def decode(self, message: Message) -> Iterator[Received]:
        if isinstance(message, str):
            yield Text(message) if self._options.text else Note("message", message)
            return
        data = self._part_sample + message
        whole = len(data) - len(data) % (4 if self._floats else 2)
        data, self._part_sample = data[:whole], data[whole:]
        if self._floats:
            samples = np.nan_to_num(np.frombuffer(data, "<f4")).clip(-1, 32767 / 32768)
            data = np.rint(samples * 32768).astype("<i2").tobytes()
        yield Audio(data)


class Pcm(Adapter):
    name = "pcm"
    schemes = ("ws", "wss")
    options_type = PcmOptions
    options: PcmOptions

    def __init__(self, url: str, options: PcmOptions) -> None:
        super().__init__(url, options)
        self.input_rate = options.input_rate or options.rate
        self.output_rate = options.output_rate or options.rate

    def link(self) -> Link:
        return WebSocketLink(self.url, self.options.headers, PcmWire(self.options))
