"""Binary WebSocket messages of raw mono samples both ways, with no handshake."""

from collections.abc import Iterator, Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from live_monitor_adapters.base import NetworkOptions, SampleRate
from live_monitor_adapters.events import Audio, Decoded, Message, Note, Text
from live_monitor_adapters.websocket import WebSocketAdapter
from live_monitor_adapters.wire import Wire


class SampleOptions(NetworkOptions):
    rate: SampleRate = Field(default=16_000, description="Sample rate both ways, in Hz")
    input_rate: SampleRate | None = Field(default=None, description="Rate sent to the system, if not `rate`")
    output_rate: SampleRate | None = Field(default=None, description="Rate it sends back, if not `rate`")
    format: Literal["s16le", "f32le"] = Field(default="s16le", description="Sample format both ways: s16le or f32le")

    @property
    def rates(self) -> tuple[int, int]:
        return self.input_rate or self.rate, self.output_rate or self.rate


class PcmOptions(SampleOptions):
    text: bool = Field(default=False, description="Text messages are the translation, in fragments")


class SampleFormat:
    """Between PCM16 and the system's format."""

    def __init__(self, options: SampleOptions) -> None:
        self._floats = options.format == "f32le"
        self._part_sample = b""

    def outgoing(self, pcm: bytes) -> bytes:
        return to_floats(pcm).tobytes() if self._floats else pcm

    def incoming(self, data: bytes) -> Audio:
        if not self._floats:
            return Audio(data)
        data = self._part_sample + data
        whole = len(data) // 4 * 4
        self._part_sample = data[whole:]
        return Audio(from_floats(np.frombuffer(data[:whole], "<f4")))


def to_floats(pcm: bytes) -> NDArray[np.float32]:
    return np.asarray(np.frombuffer(pcm, "<i2") / 32768, "<f4")


def from_floats(samples: Sequence[float] | NDArray[np.float32]) -> bytes:
    bounded = np.nan_to_num(np.asarray(samples, np.float32)).clip(-1, 32767 / 32768)
    return bytes(np.rint(bounded * 32768).astype("<i2").tobytes())


class PcmWire(Wire):
    def __init__(self, options: PcmOptions) -> None:
        self._text = options.text
        self._format = SampleFormat(options)

    def encode(self, pcm: bytes) -> Iterator[Message]:
        yield self._format.outgoing(pcm)

    def decode(self, message: Message) -> Iterator[Decoded]:
        if isinstance(message, bytes):
            yield self._format.incoming(message)
        else:
            yield Text(message) if self._text else Note("message", message)


class Pcm(WebSocketAdapter):
    """Raw samples in binary WebSocket messages. The default for a ws:// URL."""

    options_type = PcmOptions
    options: PcmOptions

    def configure(self) -> None:
        self.input_rate, self.output_rate = self.options.rates

    def wire(self) -> Wire:
        return PcmWire(self.options)
