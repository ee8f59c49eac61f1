"""Binary WebSocket messages of raw mono samples both ways, with no handshake."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field, model_validator

from live_monitor_adapters.audio.samples import Encoding, SampleReader, encoded
from live_monitor_adapters.base import SampleRate
from live_monitor_adapters.events import Decoded, Message, Note, Text
from live_monitor_adapters.transports.websocket import WebSocketAdapter, WebSocketOptions
from live_monitor_adapters.wire import Wire


class SampleOptions(WebSocketOptions):
    rate: SampleRate = Field(default=16_000, description="Sample rate both ways, in Hz")
    input_rate: SampleRate | None = Field(default=None, description="Rate sent to the system, if not `rate`")
    output_rate: SampleRate | None = Field(default=None, description="Rate it sends back, if not `rate`")
    format: Encoding = Field(default="s16le", description="Sample format both ways: s16le, f32le, mulaw or alaw")

    @property
    def rates(self) -> tuple[int, int]:
        return self.input_rate or self.rate, self.output_rate or self.rate

    @model_validator(mode="before")
    @classmethod
    def _telephone_rate(cls, given: Any) -> Any:
        return {"rate": 8000} | given if isinstance(given, dict) and given.get("format") in ("mulaw", "alaw") else given

    @property
    def rate_is_assumed(self) -> bool:
        return self.output_rate is None and "rate" not in self.model_fields_set


class PcmOptions(SampleOptions):
    text: bool = Field(default=False, description="Text messages are the translation, in fragments")


class PcmWire(Wire):
    def __init__(self, options: PcmOptions) -> None:
        self._options = options
        self._reader = SampleReader(options.format)

    def encode(self, pcm: bytes) -> Iterator[Message]:
        yield encoded(pcm, self._options.format)

    def decode(self, message: Message) -> Iterator[Decoded]:
        if isinstance(message, bytes):
            yield from self._reader.read(message)
        else:
            yield Text(message) if self._options.text else Note("message", message)


class Pcm(WebSocketAdapter):
    """Raw samples in binary WebSocket messages. The default for a ws:// URL."""

    options_type = PcmOptions
    options: PcmOptions

    def configure(self) -> None:
        self.input_rate, self.output_rate = self.options.rates
        self.rate_is_assumed, self.sends_text = self.options.rate_is_assumed, self.options.text

    def wire(self) -> Wire:
        return PcmWire(self.options)
