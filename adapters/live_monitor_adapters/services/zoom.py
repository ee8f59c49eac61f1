"""Zoom's Interpreter API, whose events are named as in OpenAI's translation API."""

from collections.abc import Iterable
from typing import Any

from pydantic import Field

from live_monitor_adapters.base import AdapterError
from live_monitor_adapters.events import Decoded
from live_monitor_adapters.refusals import refusal
from live_monitor_adapters.services import tags
from live_monitor_adapters.services.openai import OpenAIWire
from live_monitor_adapters.transports.websocket import WebSocketAdapter, WebSocketOptions
from live_monitor_adapters.wire import Session, Wire, find, merged, merged_into, text_at, words_of

PATH = "/v2/ws/aiservices/interpreter/live"
# It knows one tag for each language, and has no default voice.
_VOICES = {
    "ar-AE": "layla",
    "de-DE": "helena",
    "en-US": "sarah",
    "es-ES": "sofia",
    "fr-FR": "camille",
    "it-IT": "elena",
    "ja-JP": "hana",
    "pt-PT": "beatriz",
    "zh-CN": "lin",
}


class ZoomOptions(WebSocketOptions):
    session: Session = merged_into("the session object")
    voice: str | None = Field(default=None, description="The voice (default: the language's female one)")


def _tag(language: str) -> str:
    return next((tag for tag in _VOICES if tag.startswith(f"{tags.bare(language)}-")), tags.locale(language))


class ZoomWire(OpenAIWire):
    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        match event.get("type"):
            case "session.output_audio.delta" if event.get("format") == "pcm_s16le":
                return super().handle(event | {"format": "pcm16"})
            case "session.closed" if (reason := text_at(event, "reason")) != "completed":
                raise _ended(reason or "no reason given")
            case "error" if True in find(event, "error.fatal"):
                raise _ended(words_of(event["error"]))
        return super().handle(event)


def _ended(words: str) -> AdapterError:
    return refusal(words) or AdapterError(f"the system ended the session early: {words}")


class Zoom(WebSocketAdapter):
    """Zoom's Interpreter."""

    hint = "it needs --source-lang, and takes frames of 500 ms at most"
    default_url = f"wss://api.zoom.us{PATH}"
    default_path = PATH
    options_type = ZoomOptions
    options: ZoomOptions
    key_variables = ("ZOOM_API_KEY", "ZOOM_ACCESS_TOKEN")
    subprotocols = ("interpreter.zoom.v1",)
    speaks = True
    longest_call_s = 7200
    frame_ms = 100

    def configure(self) -> None:
        target = _tag(self.languages.target)
        audio = {
            "input": {"language": self.languages.source and _tag(self.languages.source)},
            "output": {"language": target, "voice": self.options.voice or _VOICES.get(target)},
        }
        self._session = merged({"audio": audio}, self.filled_session())
        if not find(self._session, "audio.input.language"):
            raise AdapterError("the zoom adapter needs the source's language. Give --source-lang.")
        if not find(self._session, "audio.output.voice"):
            known = ", ".join(_VOICES)
            raise AdapterError(f"Zoom is known to speak {known}, and not {target}. To try it, give --set voice=NAME.")

    def key_headers(self) -> dict[str, str]:
        is_jwt = self.key.startswith("eyJ") and self.key.count(".") == 2
        return super().key_headers() if is_jwt else {"x-api-key": self.key}

    def wire(self) -> Wire:
        return ZoomWire(self._session)
