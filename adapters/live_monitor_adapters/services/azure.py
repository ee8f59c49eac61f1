"""Azure's Speech translation and Live Interpreter, in the messages that Microsoft's Speech SDK sends."""

import json
import os
import re
import struct
import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

from pydantic import Field

from live_monitor_adapters.audio.samples import SampleReader
from live_monitor_adapters.base import AdapterError, Languages, SampleRate
from live_monitor_adapters.events import Captions, Decoded, Finished, Message, Note, Problem, stage
from live_monitor_adapters.refusals import refusal
from live_monitor_adapters.services import tags
from live_monitor_adapters.transports.websocket import WebSocketAdapter, WebSocketOptions
from live_monitor_adapters.wire import Session, Wire, as_text, find, merged, parse_json, text_at

PATH = "/stt/speech/universal/v2"
RATE = 16_000
_WAV_HEADER = struct.pack("<4s4x8sIHHIIHH4s4x", b"RIFF", b"WAVEfmt ", 16, 1, 1, RATE, 2 * RATE, 2, 16, b"data")
_TARGETS = {"zh-Hans": "zh-Hans", "zh-Hant": "zh-Hant", "pt-PT": "pt-pt", "fr-CA": "fr-ca", "no": "nb"}
_SOURCES = {"no-NO": "nb-NO", "yue-HK": "zh-HK"}
# A phrase's statuses after which nothing will come, each with the HTTP status that means the same.
_FATAL = {"Error": None, "BadRequest": 400, "Forbidden": 403, "TooManyRequests": 429}
_ROUTINE = ("turn.start", "speech.startdetected", "speech.enddetected", "speech.hypothesis", "audio.start")


class AzureOptions(WebSocketOptions):
    session: Session = {}  # noqa: RUF012
    region: str | None = Field(
        default=None, pattern="^[a-z0-9]+$", description="Such as westeurope (default: $AZURE_SPEECH_REGION)"
    )
    voice: str = Field(default="en-US-AvaMultilingualNeural", description="The voice, or personal-voice")
    interpreter: bool = Field(default=False, description="Use Live Interpreter even if the source language is known")
    output_rate: SampleRate | None = Field(default=None, description="Rate of any audio that has no WAV header")


def context_for(languages: Languages, voice: str) -> dict[str, Any]:
    """With no source language it is detected among all, which is what makes a call one to Live Interpreter."""
    target = _TARGETS.get(tags.standard(languages.target), tags.bare(languages.target))
    source = tags.locale(languages.source or "en")
    translate, speak, nothing = {"action": "Translate"}, {"action": "Synthesize"}, {"resultType": "None"}
    context = {
        "phraseDetection": {
            "mode": "CONVERSATION",
            "language": _SOURCES.get(source, source),
            "onSuccess": translate,
            "onInterim": translate,
        },
        "translation": {
            "targetLanguages": [target],
            "output": {"includePassThroughResults": True},
            "onSuccess": speak,
            "onPassthrough": speak,
        },
        "synthesis": {"synthesizedLanguages": [target], "defaultVoices": {target: voice}},
        "audio": {"streams": {"1": None}},
    }
    detection = {
        "translation": {"output": {"interimResults": {"mode": "Always"}}},
        "languageId": {
            "languages": ["UND"],
            "onSuccess": {"action": "Recognize"},
            "onUnknown": {"action": "None"},
            "mode": "DetectAtAudioStart",
            "Priority": "PrioritizeLatency",
        },
        "phraseOutput": {"interimResults": nothing, "phraseResults": nothing},
    }
    return context if languages.source else merged(context, detection)


def unframed(message: Message) -> tuple[str, Message]:
    """A message's path and its body. Headers end at a blank line in text, and have their length first in bytes."""
    body: Message
    if isinstance(message, str):
        headers, _, body = message.partition("\r\n\r\n")
    else:
        end = 2 + int.from_bytes(message[:2], "big")
        if end > len(message):
            raise AdapterError("the system sent a binary message that ends inside its headers")
        headers, body = as_text(message[2:end]), message[end:]
    path = re.search(r"^path:(.*)", headers, re.I | re.M)
    return path[1].strip().lower() if path else "", body


class AzureWire(Wire):
    def __init__(self, context: dict[str, Any]) -> None:
        self._context = context
        self._captions = Captions()
        self._reader = SampleReader("s16le")
        self._turn = ""
        self._ending = False

    def greeting(self) -> Iterable[Message]:
        source = {"type": "Stream", "samplerate": str(RATE), "bitspersample": "16", "channelcount": "1"}
        config = {"context": {"system": {"name": "live-monitor"}, "audio": {"source": source}}}
        return [self._text("speech.config", config), *self._begin_turn()]

    def encode(self, pcm: bytes) -> Iterable[Message]:
        return [*([] if self._turn else self._begin_turn()), self._audio(pcm)]

    def decode(self, message: Message) -> Iterable[Decoded]:
        path, body = unframed(message)
        if isinstance(body, bytes) and path in ("audio", "translation.synthesis"):
            return list(self._reader.read(body))
        if path == "turn.end":
            self._turn = ""
            anew = Note("warning", "it ended its turn early, so a new one began. Audio on its way may have been lost")
            return [Finished() if self._ending else anew]
        try:
            event = parse_json(body or "{}")
        except ValueError:
            return [Note("unreadable", as_text(message))]
        match path:
            case "translation.hypothesis" | "translation.phrase" | "translation.response":
                phrases = [event] if path == "translation.phrase" else find(event, "SpeechPhrase")
                return list(self._phrase(event, phrases[0]) if phrases else self._hypothesis(event))
            case "audio.end" | "translation.synthesis.end":
                failed = "Error" in (text_at(event, "SynthesisStatus"), text_at(event, "Status"))
                return [Problem(f"it could not speak a phrase. {text_at(event, 'FailureReason')}")] if failed else []
        return [] if path in _ROUTINE else [Note("message", as_text(message))]

    def farewell(self) -> Iterable[Message]:
        self._ending = True
        return self.encode(b"")

    def _hypothesis(self, event: Any) -> Iterator[Decoded]:
        yield self._captions.update(_translated(event))
        if heard := text_at(event, "Text") or text_at(event, "SpeechHypothesis.Text"):
            yield stage("partial transcript", heard)

    def _phrase(self, event: Any, phrase: Any) -> Iterator[Decoded]:
        status = text_at(phrase, "RecognitionStatus")
        if status in _FATAL:
            raise refusal(status, _FATAL[status]) or AdapterError(f"the system stopped, with the status {status}")
        if status != "EndOfDictation":  # a phrase in which nothing was recognised takes back its hypotheses
            yield self._captions.update(_translated(event), final=True)
        if heard := text_at(phrase, "DisplayText") or text_at(phrase, "Text"):
            yield Note("source_text", heard)
        if text_at(outcome := _translation(event), "TranslationStatus") == "Error":
            yield Problem(f"it could not translate a phrase. {text_at(outcome, 'FailureReason')}")

    def _begin_turn(self) -> list[Message]:
        self._turn = uuid.uuid4().hex
        return [self._text("speech.context", self._context), self._audio(_WAV_HEADER, "Content-Type:audio/x-wav")]

    def _headers(self, path: str, *more: str) -> str:
        now = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
        turn = [f"X-RequestId:{self._turn}"] if self._turn else []
        return "".join(f"{line}\r\n" for line in (f"X-Timestamp:{now}", f"Path:{path}", *turn, *more))

    def _text(self, path: str, body: dict[str, Any]) -> str:
        return f"{self._headers(path, 'Content-Type:application/json')}\r\n{json.dumps(body)}"

    def _audio(self, data: bytes, *more: str) -> bytes:
        headers = self._headers("audio", "X-StreamId:1", *more).encode()
        return len(headers).to_bytes(2, "big") + headers + data


def _translation(event: Any) -> Any:
    """`translation.response` has at its top what the older messages have under Translation."""
    return next(iter(find(event, "Translation")), event)


def _translated(event: Any) -> str:
    outcome = _translation(event)
    return text_at(outcome, "Translations.0.Text") or text_at(outcome, "Translations.0.DisplayText")


class Azure(WebSocketAdapter):
    """Azure's Speech translation or, with no source language, its Live Interpreter."""

    default_url = f"wss://REGION.stt.speech.microsoft.com{PATH}"
    default_path = PATH
    options_type = AzureOptions
    options: AzureOptions
    key_variables = ("AZURE_SPEECH_KEY", "SPEECH_KEY")
    subprotocols = ("USP",)
    speaks = True
    frame_ms = 100

    def configure(self) -> None:
        self.output_rate, self.rate_is_assumed = self.options.output_rate or RATE, not self.options.output_rate
        self._connection_id = uuid.uuid4().hex
        if self.url == self.default_url:
            region = self.options.region or os.environ.get("AZURE_SPEECH_REGION", "").strip().lower()
            if not re.fullmatch("[a-z0-9]+", region):
                raise AdapterError(
                    "the azure adapter needs a region, such as westeurope. Give --set region=NAME, set "
                    "AZURE_SPEECH_REGION, or give your resource's URL with --adapter azure."
                )
            self.url = self.url.replace("REGION", region)

    def key_headers(self) -> dict[str, str]:
        return {"Ocp-Apim-Subscription-Key": self.key, "X-ConnectionId": self._connection_id}

    def wire(self) -> Wire:
        languages = Languages(self.languages.target) if self.options.interpreter else self.languages
        return AzureWire(merged(context_for(languages, self.options.voice), self.filled_session()))
