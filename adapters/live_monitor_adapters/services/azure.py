"""Azure's Speech translation and Live Interpreter, in the messages that Microsoft's Speech SDK sends."""

import json
import os
import re
import struct
import uuid
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Any

import numpy as np
from pydantic import Field

from live_monitor_adapters.audio.samples import SampleReader, to_floats
from live_monitor_adapters.base import AdapterError, Languages, Link, SampleRate
from live_monitor_adapters.events import Captions, Decoded, Finished, Message, Note, Problem, Renew, stage
from live_monitor_adapters.refusals import refusal
from live_monitor_adapters.services import tags
from live_monitor_adapters.transports.websocket import Connection, WebSocketAdapter, WebSocketLink, WebSocketOptions
from live_monitor_adapters.wire import Session, Wire, as_text, find, merged, merged_into, parse_json, text_at

PATH = "/stt/speech/universal/v2"
RATE = 16_000
_WAV_HEADER = struct.pack("<4s4x8sIHHIIHH4s4x", b"RIFF", b"WAVEfmt ", 16, 1, 1, RATE, 2 * RATE, 2, 16, b"data")
_TARGETS = {"zh-Hans": "zh-Hans", "zh-Hant": "zh-Hant", "pt-PT": "pt-pt", "fr-CA": "fr-ca", "no": "nb"}
_TARGETS |= {"sr": "sr-Cyrl", "sr-Latn": "sr-Latn"}
_SOURCES = {"no-NO": "nb-NO", "yue-HK": "zh-HK", "zh-MO": "zh-HK", "es-419": "es-MX"}
# The regions that the service knows a language by, the default first. Any other language has only its likeliest.
_REGIONS = {
    "ar": "EG AE BH DZ IL IQ JO KW LB LY MA OM PS QA SA SY TN YE",
    "bn": "IN",
    "de": "DE AT CH",
    "en": "US AU CA GB GH HK IE IN KE NG NZ PH SG TZ ZA",
    "es": "ES AR BO CL CO CR CU DO EC GQ GT HN MX NI PA PE PR PY SV US UY VE",
    "fr": "FR BE CA CH",
    "it": "IT CH",
    "nl": "NL BE",
    "pt": "BR PT",
    "sw": "TZ KE",
    "ur": "IN",
    "yue": "HK CN",
    "zh": "CN HK TW",
}
# The service cuts a connection at ten minutes. It is renewed at the source's first pause between these times.
RENEW_FROM_S, RENEW_BY_S, PAUSE_S = 480, 570, 0.4
# A pause stays under this share of the recent peak, which halves in _HALF_LIFE_S.
_QUIET, _HALF_LIFE_S = 0.1, 5
# A phrase's statuses after which nothing will come, each with the HTTP status that means the same.
_FATAL = {"Error": None, "BadRequest": 400, "Forbidden": 403, "TooManyRequests": 429}
_ROUTINE = ("turn.start", "speech.startdetected", "speech.enddetected", "speech.hypothesis", "audio.start")


class AzureOptions(WebSocketOptions):
    session: Session = merged_into("speech.context")
    region: str | None = Field(
        default=None, pattern="^[a-z0-9]+$", description="Such as westeurope (default: $AZURE_SPEECH_REGION)"
    )
    voice: str = Field(default="en-US-AvaMultilingualNeural", description="The voice, or personal-voice")
    interpreter: bool = Field(default=False, description="Use Live Interpreter even if the source language is known")
    output_rate: SampleRate | None = Field(default=None, description="Rate of any audio that has no WAV header")


def source_locale(tag: str) -> str:
    """The nearest of the locales that the service recognises."""
    language, locale = tags.bare(tag), tags.locale(tag)
    regions = _REGIONS.get(language, "").split()
    if locale not in _SOURCES and locale.partition("-")[2] not in regions:
        locale = f"{language}-{regions[0]}" if regions else tags.locale(language)
    return _SOURCES.get(locale, locale)


def context_for(languages: Languages, voice: str) -> dict[str, Any]:
    """With no source language it is detected among all, which is what makes a call one to Live Interpreter."""
    spelled, bare = tags.standard(languages.target), tags.bare(languages.target)
    target = next((_TARGETS[each] for each in (spelled, spelled.rpartition("-")[0], bare) if each in _TARGETS), bare)
    translate, speak, nothing = {"action": "Translate"}, {"action": "Synthesize"}, {"resultType": "None"}
    context = {
        "phraseDetection": {
            "mode": "CONVERSATION",
            "language": source_locale(languages.source or "en"),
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
        self._sent_s = self._loud_s = self._peak = 0.0

    def greeting(self) -> Iterable[Message]:
        self._sent_s, self._loud_s, self._turn, self.takes_frames = 0, 0, "", True
        source = {"type": "Stream", "samplerate": str(RATE), "bitspersample": "16", "channelcount": "1"}
        config = {"context": {"system": {"name": "live-monitor"}, "audio": {"source": source}}}
        return [self._text("speech.config", config), *self._begin_turn()]

    def encode(self, pcm: bytes) -> Iterable[Message]:
        messages = [*([] if self._turn else self._begin_turn()), self._audio(pcm)]
        if pcm and self._is_time_to_renew(pcm):  # the old connection says its last phrase before the new one begins
            self.takes_frames = False
            messages.append(self._audio(b""))
        return messages

    def decode(self, message: Message) -> Iterable[Decoded]:
        path, body = unframed(message)
        if isinstance(body, bytes) and path in ("audio", "translation.synthesis"):
            return list(self._reader.read(body))
        if path == "turn.end":
            self._turn = ""
            anew = Note("warning", "it ended its turn early, so a new one began. Audio on its way may have been lost")
            return [Finished() if self._ending else anew if self.takes_frames else Renew()]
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
        return self.encode(b"") if self.takes_frames else []

    def _is_time_to_renew(self, pcm: bytes) -> bool:
        length_s = len(pcm) / 2 / RATE
        self._sent_s += length_s
        if self._sent_s < RENEW_FROM_S - _HALF_LIFE_S:
            return False
        peak = float(np.abs(to_floats(pcm)).max())
        self._peak = max(peak, self._peak * 0.5 ** (length_s / _HALF_LIFE_S))
        if peak > _QUIET * self._peak:
            self._loud_s = self._sent_s
        return self._sent_s >= min(max(RENEW_FROM_S, self._loud_s + PAUSE_S), RENEW_BY_S)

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

    hint = "in place of a region: wss://RESOURCE.cognitiveservices.azure.com"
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
        if self.url == self.default_url:
            region = self.options.region or os.environ.get("AZURE_SPEECH_REGION", "").strip().lower()
            if not re.fullmatch("[a-z0-9]+", region):
                raise AdapterError(
                    "the azure adapter needs a region, such as westeurope. Give --set region=NAME, set "
                    "AZURE_SPEECH_REGION, or give your resource's URL with --adapter azure."
                )
            self.url = self.url.replace("REGION", region)

    def key_headers(self) -> dict[str, str]:
        return {"Ocp-Apim-Subscription-Key": self.key, "X-ConnectionId": uuid.uuid4().hex}

    def link(self) -> Link:
        return _Link(self)

    def wire(self) -> Wire:
        languages = Languages(self.languages.target) if self.options.interpreter else self.languages
        return AzureWire(merged(context_for(languages, self.options.voice), self.filled_session()))


class _Link(WebSocketLink):
    def __init__(self, adapter: Azure) -> None:
        super().__init__(adapter.address(), {}, adapter.wire(), adapter.offered())
        self._adapter = adapter

    async def _connect(self) -> Connection:
        self._headers = self._adapter.headers()  # each connection has an id of its own
        return await super()._connect()
