"""DeepL Voice: an HTTP request sets a session up, and grants a WebSocket for it."""

import json
import re
from collections.abc import Iterable
from typing import Any

from pydantic import Field

from live_monitor_adapters.base import Adapter, AdapterError, Link, NetworkOptions
from live_monitor_adapters.events import Audio, Decoded, Finished, Message, Note, change
from live_monitor_adapters.refusals import refusal, refused
from live_monitor_adapters.services import tags
from live_monitor_adapters.transports.http import Client
from live_monitor_adapters.transports.websocket import Connection, WebSocketLink
from live_monitor_adapters.urls import with_query
from live_monitor_adapters.wire import JsonWire, Session, find, from_base64, merged, merged_into, text_at, to_base64

PATH = "/v3/voice/realtime"
_PCM = "audio/pcm;encoding=s16le;rate="
# The service refuses audio that comes at over twice the speed of speech.
CATCH_UP_SPEED = 1.8
_CODES = {"no": "nb", "fil": "tl"}
_TARGETS = {code: code for code in ("en-GB", "en-US", "pt-BR", "pt-PT")} | {"zh-Hans": "zh-HANS", "zh-Hant": "zh-HANT"}


class DeepLOptions(NetworkOptions):
    session: Session = merged_into("the request for a session")
    voice: str | None = Field(default=None, description="female or male")


def _code(tag: str) -> str:
    return _CODES.get(tags.bare(tag), tags.bare(tag))


def _rate_of(content_type: object) -> int | None:
    """None unless it is PCM16, at a rate that the service has."""
    found = re.fullmatch(f"{_PCM}(8000|16000|24000|44100|48000)", str(content_type).replace(" ", ""))
    return int(found[1]) if found else None


class DeepLWire(JsonWire):
    def __init__(self) -> None:
        self._tentative = ""

    def encode(self, pcm: bytes) -> Iterable[Message]:
        return [json.dumps({"source_media_chunk": {"data": to_base64(pcm)}})]

    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        # A message has one key, which says what it is.
        if "target_media_chunk" in event:
            stated = text_at(event, "target_media_chunk.content_type")
            if stated and not _rate_of(stated):
                raise AdapterError(f"the system sent {stated[:60]}, where PCM16 was asked for")
            return [Audio(b"".join(map(from_base64, find(event, "target_media_chunk.data"))), _rate_of(stated))]
        if "target_transcript_update" in event:  # what is concluded comes once, and brings its own spaces
            shown, self._tentative = self._tentative, text_at(event, "target_transcript_update.tentative.text")
            return [change(shown, text_at(event, "target_transcript_update.concluded.text") + self._tentative)]
        if "source_transcript_update" in event:
            heard = text_at(event, "source_transcript_update.concluded.text")
            return [Note("source_text", heard)] if heard else []
        if "error" in event:  # the session ends at any error
            words = text_at(event, "error.error_message") or json.dumps(event["error"])
            status = next((code for code in find(event, "error.error_code") if isinstance(code, int)), None)
            raise refusal(words, status) or AdapterError(f"the system ended the session: {words}")
        if "end_of_stream" in event:
            return [Finished()]
        return [] if any(name.startswith("end_of_") for name in event) else None

    def farewell(self) -> Iterable[Message]:
        return [json.dumps({"end_of_source_media": {}})]


class DeepL(Adapter):
    """DeepL Voice."""

    hint = "for an account without speech: --set session.target_media_languages=[] --expect text"
    schemes = ("https", "http")
    default_url = f"https://api.deepl.com{PATH}"
    default_path = PATH
    options_type = DeepLOptions
    options: DeepLOptions
    key_variables = ("DEEPL_API_KEY", "DEEPL_AUTH_KEY")
    speaks = True
    longest_call_s = 3600
    past_longest_call = "The session will be resumed on a new connection."
    frame_ms = 100
    _token = ""

    def configure(self) -> None:
        target = _TARGETS.get(tags.standard(self.languages.target), _code(self.languages.target))
        ours: dict[str, Any] = {
            "source_media_content_type": f"{_PCM}16000",
            "target_media_content_type": f"{_PCM}24000",
            "target_languages": [target],
            "target_media_languages": [target],
        }
        if self.languages.source:
            ours |= {"source_language": _code(self.languages.source), "source_language_mode": "fixed"}
        if self.options.voice:
            ours["target_media_voice"] = self.options.voice
        self._session = session = merged(ours, self.filled_session())
        sent, received = (_rate_of(session[f"{side}_media_content_type"]) for side in ("source", "target"))
        if not (sent and received and session.get("message_format", "json") == "json"):
            raise AdapterError(f"the deepl adapter takes only JSON and {_PCM}HZ. Check the option session.")
        if len(set(map(str, find(session, "target_languages") + find(session, "target_media_languages")))) > 1:
            raise AdapterError("a call is measured in one language. Give it with --lang, not in the option session.")
        self.input_rate, self.output_rate = sent, received

    @property
    def socket_scheme(self) -> str:
        return "wss:" if self.url.startswith("https:") else "ws:"

    def key_headers(self) -> dict[str, str]:
        return {"Authorization": f"DeepL-Auth-Key {self.key}"}

    def link(self) -> Link:
        return _GrantedLink(self)

    def wire(self) -> JsonWire:
        return DeepLWire()

    async def granted_address(self) -> str:
        """Good for one connection, which needs no key. The latest token buys the next one, in the same session."""
        client, url = Client(self.url, self.headers()), self.fill(self.url)
        try:
            if self._token:
                granted = (await client.request("GET", with_query(url, token=self._token))).json()
            else:
                granted = (await client.request("POST", url, json=self._session)).json()
        finally:
            await client.close()
        self._token, url = text_at(granted, "token"), text_at(granted, "streaming_url")
        self.keep_secret(self._token)
        usable = re.fullmatch(rf"{self.socket_scheme}//[A-Za-z0-9.-]+(:[0-9]{{1,5}})?(/[!-~]*)?", url)
        if not (usable and self._token and self._token.isprintable()):
            raise refused(self.url, f"it gave no token, or no streaming_url that begins {self.socket_scheme}//")
        return with_query(url, token=self._token)


class _GrantedLink(WebSocketLink):
    resumes = True

    def __init__(self, adapter: DeepL) -> None:
        super().__init__(adapter.socket_scheme, {}, adapter.wire())  # the rest of the URL is not known yet
        self._adapter = adapter
        self.catch_up_bytes_per_s = CATCH_UP_SPEED * 2 * adapter.input_rate

    async def _connect(self) -> Connection:
        self._url = await self._adapter.granted_address()
        return await super()._connect()
