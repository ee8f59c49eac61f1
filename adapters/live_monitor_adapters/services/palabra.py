"""Palabra's speech-to-speech API over WebSocket."""

import contextlib
import json
import uuid
from collections.abc import Iterable
from typing import Any

from pydantic import Field

from live_monitor_adapters.base import Languages
from live_monitor_adapters.events import Audio, Captions, Decoded, Finished, Message, Note, Problem, Ready, stage
from live_monitor_adapters.services import tags
from live_monitor_adapters.transports.websocket import WebSocketAdapter, WebSocketOptions
from live_monitor_adapters.urls import with_query
from live_monitor_adapters.wire import (
    JsonWire,
    Session,
    Wire,
    find,
    from_base64,
    merged,
    merged_into,
    parse_json,
    text_at,
    to_base64,
    words_of,
)

PATH = "/streaming-api/RANDOM/v1/speech-to-speech/stream"
RATE = 24_000
_WITH_VARIANTS = "ar-sa ar-ae en-us en-gb en-au en-ca es-mx fr-ca pt-br zh-hans zh-hant".split()  # noqa: SIM905


class PalabraOptions(WebSocketOptions):
    session: Session = merged_into("the pipeline (translation is its one translation)")
    ready_timeout_s: float = Field(default=30, gt=0, description="How long the system has to become ready")
    voice: str | None = Field(default=None, description="The voice's id")


class PalabraWire(JsonWire):
    waits_for_ready = True

    def __init__(self, options: PalabraOptions, languages: Languages) -> None:
        self._options = options
        self._captions = Captions()
        self._languages = languages

    def greeting(self) -> Iterable[Message]:
        source = {"type": "ws", "format": "pcm_s16le", "sample_rate": RATE, "channels": 1}
        speech = {"voice_id": self._options.voice} if self._options.voice else {}
        ours = {
            "transcription": {"source_language": tags.bare(self._languages.source or "") or "auto"},
            "translation": {"target_language": target_code(self._languages.target), "speech_generation": speech},
        }
        # The session may be the pipeline, or a task that holds one. Of the service's list of translations we want one.
        session = self._options.session
        pipeline = merged(ours, inner if isinstance(inner := session.get("pipeline"), dict) else session)
        translation, listed = pipeline.pop("translation"), find(pipeline, "translations")
        pipeline["translations"] = [merged(translation, listed[0] if listed and isinstance(listed[0], dict) else {})]
        task = {
            "input_stream": {"content_type": "audio", "source": source},
            "output_stream": {"content_type": "audio", "target": {"type": "ws", "format": "pcm_s16le"}},
            "pipeline": pipeline,
        }
        return [_message("set_task", task)]

    def encode(self, pcm: bytes) -> Iterable[Message]:
        return [_message("input_audio_data", {"data": to_base64(pcm)})]

    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        data = event.get("data")
        if isinstance(data, str):  # sometimes it is encoded twice
            with contextlib.suppress(ValueError):
                data = parse_json(data)
        match event.get("message_type"):
            case "task_status" if (text_at(data, "command"), text_at(data, "task_status")) == ("set_task", "running"):
                return [Ready()] if text_at(data, "event") in ("started", "updated", "unchanged", "resumed") else None
            case "output_audio_data":
                return [Audio(from_base64(text_at(data, "data") if isinstance(data, dict) else None))]
            case "translated_transcription" | "partial_translated_transcription" as kind:
                text, final = text_at(data, "transcription.text"), kind == "translated_transcription"
                return [self._captions.update(text, final=final)]
            case "partial_transcription":
                return [stage("partial transcript", text_at(data, "transcription.text"))]
            case "validated_transcription":
                return [Note("source_text", text_at(data, "transcription.text"))]
            case "warning":
                return [Note("warning", words_of(data))]
            case "error":
                return [Problem(words_of(data))]
            case "end_of_stream":
                return [Finished()]
        return None

    def farewell(self) -> Iterable[Message]:
        return [_message("end_task", {})]


def target_code(tag: str) -> str:
    """Such as `de`, `pt-br`, `pt-eu` or `zh-hans`."""
    code = tags.standard(tag).lower()
    return {"pt-pt": "pt-eu"}.get(code, code if code in _WITH_VARIANTS else tags.bare(tag))


def _message(kind: str, data: object) -> str:
    return json.dumps({"message_type": kind, "data": data})


class Palabra(WebSocketAdapter):
    """Palabra's speech-to-speech translation."""

    default_url = f"wss://streaming.palabra.ai{PATH}"
    default_path = PATH
    options_type = PalabraOptions
    options: PalabraOptions
    key_variables = ("PALABRA_API_KEY",)
    speaks = True
    frame_ms = 320
    input_rate = output_rate = RATE

    def key_headers(self) -> dict[str, str]:
        return {}

    def address(self) -> str:
        return with_query(super().address().replace("/RANDOM/", f"/{uuid.uuid4().hex}/"), token=self.key)

    def wire(self) -> Wire:
        return PalabraWire(self.options.model_copy(update={"session": self.filled_session()}), self.languages)
