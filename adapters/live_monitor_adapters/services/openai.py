"""OpenAI's realtime translation API over WebSocket, at OpenAI or on Azure."""

import json
from collections.abc import Iterable
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field

from live_monitor_adapters.base import AdapterError
from live_monitor_adapters.events import Audio, Decoded, Finished, Message, Note, Problem, Ready, Reply, Text
from live_monitor_adapters.services import tags
from live_monitor_adapters.transports.websocket import WebSocketAdapter, WebSocketOptions
from live_monitor_adapters.urls import with_query
from live_monitor_adapters.wire import (
    JsonWire,
    Session,
    Wire,
    from_base64,
    merged,
    merged_into,
    text_at,
    to_base64,
    words_of,
)

MODEL = "gpt-realtime-translate"
LONGEST_CALL_S = 3600


class OpenAIOptions(WebSocketOptions):
    session: Session = merged_into("the session object")
    model: str = Field(default=MODEL, description="The model, or on Azure the deployment, unless the URL names one")
    azure: bool | None = Field(default=None, description="Use Azure's header and key. By default, the host decides")


def output_language(language: str) -> dict[str, Any]:
    return {"audio": {"output": {"language": tags.bare(language)}}}


def common_event(event: dict[str, Any]) -> list[Decoded] | None:
    """The events that are the same over WebSocket and on WebRTC's data channel."""
    match event.get("type"):
        case "session.output_transcript.delta":
            return [Text(text_at(event, "delta"))]
        case "session.input_transcript.delta":
            return [Note("source_text", text_at(event, "delta"))]
        case "session.closed":
            return [Finished()]
        case "error":
            return [Problem(words_of(event.get("error", event)))]
    return None


class OpenAIWire(JsonWire):
    waits_for_ready = True

    def __init__(self, session: dict[str, Any]) -> None:
        self._session = session

    def encode(self, pcm: bytes) -> Iterable[Message]:
        return [json.dumps({"type": "session.input_audio_buffer.append", "audio": to_base64(pcm)})]

    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        match event.get("type"):
            case "session.created":
                return [Reply(json.dumps({"type": "session.update", "session": self._session}))]
            case "session.updated":
                return [Ready()]
            case "session.output_audio.delta":
                if (event.get("channels") or 1, event.get("format") or "pcm16") != (1, "pcm16"):
                    raise AdapterError("the system sent audio that is not mono pcm16")
                return [Audio(from_base64(event.get("delta")), event.get("sample_rate"))]
        return common_event(event)

    def farewell(self) -> Iterable[Message]:
        return [json.dumps({"type": "session.close"})]


class OpenAI(WebSocketAdapter):
    """OpenAI's realtime translation, also on Azure."""

    hint = "on Azure: wss://RESOURCE.openai.azure.com/openai/v1/realtime/translations, and AZURE_OPENAI_API_KEY"
    default_url = "wss://api.openai.com/v1/realtime/translations"
    default_path = "/v1/realtime/translations"
    options_type = OpenAIOptions
    options: OpenAIOptions
    key_variables = ("OPENAI_API_KEY",)
    speaks = True
    longest_call_s = LONGEST_CALL_S
    frame_ms = 200  # the service works in frames of this length
    input_rate = output_rate = 24_000

    @property
    def _on_azure(self) -> bool:
        if self.options.azure is not None:
            return self.options.azure
        return (urlsplit(self.url).hostname or "").endswith((".azure.com", ".azure.us", ".azure.cn"))

    def key_names(self) -> tuple[str, ...]:
        return ("AZURE_OPENAI_API_KEY",) if self._on_azure and not self.options.key_variable else super().key_names()

    def key_headers(self) -> dict[str, str]:
        return {"api-key": self.key} if self._on_azure else {"Authorization": f"Bearer {self.key}"}

    def address(self) -> str:
        return with_query(super().address(), model=self.options.model)

    def wire(self) -> Wire:
        return OpenAIWire(merged(output_language(self.languages.target), self.filled_session()))
