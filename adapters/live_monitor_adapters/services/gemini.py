"""Google's Gemini Live API, with a translation model."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field

from live_monitor_adapters.base import AdapterError
from live_monitor_adapters.events import Audio, Cancel, Decoded, Message, Note, Problem, Ready, Renew, Text
from live_monitor_adapters.services import tags
from live_monitor_adapters.transports.websocket import WebSocketAdapter, WebSocketOptions
from live_monitor_adapters.wire import (
    JsonWire,
    Session,
    Wire,
    find,
    from_base64,
    merged,
    merged_into,
    text_at,
    to_base64,
    words_of,
)

PATH = "/ws/google.ai.generativelanguage.v1beta.GenerativeService.BidiGenerateContent"
VERTEX_PATH = "/ws/google.cloud.aiplatform.v1beta1.LlmBidiService/BidiGenerateContent"
VERTEX_HOST = "aiplatform.googleapis.com"


class GeminiOptions(WebSocketOptions):
    session: Session = merged_into("setup")
    model: str = Field(default="gemini-3.5-live-translate-preview", description="The model")
    echo_target_language: bool = Field(default=False, description="Repeat speech that is in the target language")
    vertex: bool | None = Field(default=None, description="Use Vertex AI's path and token. By default, the URL decides")
    project: str | None = Field(default=None, description="On Vertex, the project (default: $GOOGLE_CLOUD_PROJECT)")
    location: str | None = Field(default=None, description="On Vertex, the location (default: that of the host)")


class GeminiWire(JsonWire):
    waits_for_ready = True

    def __init__(self, setup: dict[str, Any]) -> None:
        self._setup = setup
        self._resumption: dict[str, Any] = {}

    def greeting(self) -> Iterable[Message]:
        return [json.dumps({"setup": merged(self._setup, self._resumption)})]

    def encode(self, pcm: bytes) -> Iterable[Message]:
        return [json.dumps({"realtimeInput": {"audio": {"mimeType": "audio/pcm;rate=16000", "data": to_base64(pcm)}}})]

    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        # There is no type field. The keys that are present say what a message is.
        if "setupComplete" in event:
            return [Ready()]
        if "serverContent" in event:
            return _content(event["serverContent"])
        if "goAway" in event:
            forgets = Note(
                "warning", "it gave no handle to resume with, so the new connection knows nothing of the old"
            )
            return [Renew()] if self._resumption else [forgets, Renew()]
        if "sessionResumptionUpdate" in event:
            if handle := text_at(event, "sessionResumptionUpdate.newHandle"):  # it is empty while none can be made
                self._resumption = {"sessionResumption": {"handle": handle}}
            return []
        if "error" in event:
            return [Problem(words_of(event["error"]))]
        return None


def _content(content: Any) -> Iterator[Decoded]:
    for blob in find(content, "modelTurn.parts.inlineData"):
        rate = re.search(r"rate=(\d{1,9})", text_at(blob, "mimeType"))
        yield Audio(from_base64(text_at(blob, "data")), int(rate[1]) if rate else None)
    if text := text_at(content, "outputTranscription.text"):
        yield Text(text)
    if text := text_at(content, "inputTranscription.text"):
        yield Note("source_text", text)
    if any(find(content, "interrupted")):
        yield Cancel()


class Gemini(WebSocketAdapter):
    """Google's Gemini Live translation."""

    hint = "on Vertex AI: put the output of `gcloud auth print-access-token` in GOOGLE_ACCESS_TOKEN"
    default_url = f"wss://generativelanguage.googleapis.com{PATH}"
    default_path = PATH
    options_type = GeminiOptions
    options: GeminiOptions
    key_variables = ("GEMINI_API_KEY", "GOOGLE_API_KEY")
    speaks = True
    longest_call_s = 600
    past_longest_call = "The session will be resumed on a new connection, which the translation model may not allow."
    frame_ms = 100
    output_rate = 24_000

    @property
    def _on_vertex(self) -> bool:
        parts = urlsplit(self.url)
        by_url = (parts.hostname or "").endswith(VERTEX_HOST) or "LlmBidiService" in parts.path
        return by_url if self.options.vertex is None else self.options.vertex

    def configure(self) -> None:
        self._model = model = self.options.model
        if not self._on_vertex:
            self._model = model if "/" in model else f"models/{model}"
            return
        host = urlsplit(self.url).hostname or ""
        location = self.options.location or (host.removesuffix(VERTEX_HOST).rstrip("-") if VERTEX_HOST in host else "")
        if self.url == self.default_url:
            self.url = f"wss://{f'{location}-' if location not in ('', 'global') else ''}{VERTEX_HOST}{PATH}"
        self.url = self.url.replace(PATH, VERTEX_PATH)
        if "/" not in model:
            if not (project := self.options.project or os.environ.get("GOOGLE_CLOUD_PROJECT")):
                raise AdapterError("Vertex needs a project. Give --set project=NAME, or set GOOGLE_CLOUD_PROJECT.")
            self._model = f"projects/{project}/locations/{location or 'global'}/publishers/google/models/{model}"

    def key_names(self) -> tuple[str, ...]:
        return ("GOOGLE_ACCESS_TOKEN",) if self._on_vertex and not self.options.key_variable else super().key_names()

    def key_headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.key}"} if self._on_vertex else {"x-goog-api-key": self.key}

    def wire(self) -> Wire:
        translation = {
            "targetLanguageCode": tags.standard(self.languages.target),
            "echoTargetLanguage": self.options.echo_target_language,
        }
        setup = {
            "model": self._model,
            "generationConfig": {"responseModalities": ["AUDIO"], "translationConfig": translation},
            "inputAudioTranscription": {},
            "outputAudioTranscription": {},
            "sessionResumption": {},
            "contextWindowCompression": {"slidingWindow": {}},  # without it, a session lasts 15 minutes
        }
        return GeminiWire(merged(setup, self.filled_session()))
