"""Alibaba's Qwen LiveTranslate."""

import itertools
import json
import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import parse_qs, urlsplit

from pydantic import Field

from live_monitor_adapters.base import Languages
from live_monitor_adapters.events import Audio, Captions, Decoded, Finished, Message, Note, Problem, Ready, Reply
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

PATH = "/api-ws/v1/realtime"
# The voice that the service falls back to is one that its own model refuses.
DEFAULT_VOICE = "Tina"


class QwenOptions(WebSocketOptions):
    session: Session = merged_into("the session object")
    model: str = Field(
        default="qwen3.8-livetranslate-flash-realtime", description="The model, unless the URL names one"
    )
    voice: str | None = Field(default=None, description="The voice (default: Tina, from 3.8 on)")


def session_for(model: str, voice: str | None, languages: Languages) -> dict[str, Any]:
    """The settings, whose names changed with generation 3.8."""
    session: dict[str, Any] = {"translation": {"language": tags.bare(languages.target)}}
    generation = re.match(r"qwen(\d+)(?:\.(\d+))?", model)
    if not generation or (int(generation[1]), int(generation[2] or 0)) >= (3, 8):
        return session | {
            "output_modalities": ["text", "audio"],
            "audio": {"output": {"voice": voice or DEFAULT_VOICE}},
        }
    session |= {"modalities": ["text", "audio"], "input_audio_format": "pcm16", "output_audio_format": "pcm24"}
    if languages.source:  # it would assume English
        session["input_audio_transcription"] = {
            "model": "qwen3-asr-flash-realtime",
            "language": tags.bare(languages.source),
        }
    return session | ({"voice": voice} if voice else {})


class QwenWire(JsonWire):
    waits_for_ready = True

    def __init__(self, session: dict[str, Any]) -> None:
        self._session = session
        self._ids = itertools.count(1)
        self._captions = Captions()

    def encode(self, pcm: bytes) -> Iterable[Message]:
        return [self._event("input_audio_buffer.append", audio=to_base64(pcm))]

    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        match event.get("type"):
            case "session.created":
                return [Reply(self._event("session.update", session=self._session))]
            case "session.updated":
                return [Ready()]
            case "response.audio.delta":
                return [Audio(from_base64(event.get("delta")))]
            case "response.audio_transcript.delta":
                return [self._captions.extend(text_at(event, "delta"))]
            case "response.audio_transcript.text":  # before 3.8: what is confirmed so far, and a guess at the rest
                return [self._captions.update(text_at(event, "text") + text_at(event, "stash"))]
            case "response.audio_transcript.done":
                return [self._captions.finish(text_at(event, "transcript"))]
            case "conversation.item.input_audio_transcription.completed":
                return [Note("source_text", text_at(event, "transcript"))]
            case "response.done" if text_at(event, "response.status") not in ("", "completed"):
                return [Problem(f"a response ended as {text_at(event, 'response.status')}")]
            case "session.finished":
                return [Finished()]
            case "error":
                return [Problem(words_of(event.get("error", event)))]
        return None

    def farewell(self) -> Iterable[Message]:
        return [self._event("session.finish")]

    def _event(self, kind: str, **fields: object) -> str:
        return json.dumps({"type": kind, "event_id": f"event_{next(self._ids)}", **fields})


class Qwen(WebSocketAdapter):
    """Alibaba's Qwen LiveTranslate."""

    hint = "for a workspace: wss://WORKSPACE.REGION.maas.aliyuncs.com"
    default_url = f"wss://dashscope.aliyuncs.com{PATH}"
    default_path = PATH
    options_type = QwenOptions
    options: QwenOptions
    key_variables = ("DASHSCOPE_API_KEY",)
    speaks = True
    frame_ms = 100
    output_rate = 24_000

    def address(self) -> str:
        return with_query(super().address(), model=self.options.model)

    def wire(self) -> Wire:
        model = parse_qs(urlsplit(self.address()).query).get("model", [self.options.model])[0]
        return QwenWire(merged(session_for(model, self.options.voice, self.languages), self.filled_session()))
