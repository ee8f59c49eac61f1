"""The WebRTC adapters. They differ only in how offer and answer travel, and in what the data channel says."""

import json
import uuid
from collections.abc import Iterable
from typing import Any

from pydantic import Field

from live_monitor_adapters.events import Decoded, Finished, Message, Note, Problem, Ready, Text
from live_monitor_adapters.refusals import refused
from live_monitor_adapters.services import openai
from live_monitor_adapters.transports.http import Client
from live_monitor_adapters.transports.rtc.engine import Channel, RtcAdapter, RtcOptions
from live_monitor_adapters.urls import below
from live_monitor_adapters.wire import Object, Session, merged, merged_into, text_at, words_of

SDP = {"Content-Type": "application/sdp"}


class JsonOfferOptions(RtcOptions):
    extra: Object = Field(default={}, repr=False, description="More fields for the offer, as extra.NAME=VALUE")


class WebRtc(RtcAdapter):
    """WebRTC with a JSON offer and answer. The default for an http:// URL."""

    default_path = "/offer"
    options_type = JsonOfferOptions
    options: JsonOfferOptions
    channel_label = "chat"

    def offer_fields(self) -> dict[str, Any]:
        return {name: self.filled(value) for name, value in self.options.extra.items()}

    async def signal(self, client: Client, offer: str) -> str:
        body = {"sdp": offer, "type": "offer"} | self.offer_fields()
        reply = (await client.request("POST", self.fill(self.url), json=body)).json()
        if not (answer := text_at(reply, "sdp")):  # FastRTC refuses with HTTP 200
            raise refused(self.url, text_at(reply, "meta.error") or words_of(reply.get("error") or reply))
        return answer


class FastRtcChannel(Channel):
    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        match event.get("type"):
            case "error":
                return [Problem(words_of(event.get("data") or event.get("message") or event))]
            case "warning":
                return [Note("warning", words_of(event.get("data") or event.get("message") or event))]
            case "end_stream":
                return [Finished()]
        return None


class FastRtc(WebRtc):
    """A FastRTC stream."""

    default_url = "http://127.0.0.1:7860/webrtc/offer"
    default_path = "/webrtc/offer"
    channel_label = "text"  # without a channel, it sends no audio

    def offer_fields(self) -> dict[str, Any]:
        return {"webrtc_id": uuid.uuid4().hex} | super().offer_fields()

    def channel(self) -> Channel:
        return FastRtcChannel()


class PipecatOptions(JsonOfferOptions):
    rtvi: bool = Field(default=False, description="Start the clock only when the bot says bot-ready")


class PipecatChannel(Channel):
    """It is never pinged: after one ping, Pipecat falls silent unless more keep coming."""

    def __init__(self, waits_for_ready: bool) -> None:
        self.waits_for_ready = waits_for_ready

    def greeting(self) -> Iterable[Message]:
        about = {"version": "1.0.0", "about": {"library": "live-monitor"}}
        return [json.dumps({"label": "rtvi-ai", "type": "client-ready", "id": uuid.uuid4().hex, "data": about})]

    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        match event.get("type"):
            case "bot-ready":
                return [Ready()]
            case "bot-tts-text":
                return [Text(text_at(event, "data.text") + " ")]
            case "error":
                return [Problem(text_at(event, "data.error") or words_of(event.get("data", event)))]
            case "signalling" if text_at(event, "message.type") == "peerLeft":
                return [Finished()]
        return None


class Pipecat(WebRtc):
    """A Pipecat bot on its small WebRTC transport."""

    default_url = "http://127.0.0.1:7860/api/offer"
    default_path = "/api/offer"
    options_type = PipecatOptions
    options: PipecatOptions

    def channel(self) -> Channel:
        return PipecatChannel(self.options.rtvi)


class RawSdp(RtcAdapter):
    """WebRTC with bare SDP, as in WHIP but both ways."""

    _session_url: str | None = None

    async def signal(self, client: Client, offer: str) -> str:
        response = await client.request("POST", self.fill(self.url), data=offer.encode(), headers=SDP)
        self._session_url = response.location
        return response.text

    async def hang_up(self, client: Client) -> None:
        if self._session_url:
            await client.request("DELETE", self._session_url)


class OpenAIRtcOptions(RtcOptions):
    model: str = Field(default=openai.MODEL, description="The model")
    session: Session = merged_into("the session object")


class OpenAIChannel(Channel):
    waits_for_ready = True

    def handle(self, event: dict[str, Any]) -> Iterable[Decoded] | None:
        return [Ready()] if event.get("type") == "session.created" else openai.common_event(event)

    def farewell(self) -> Iterable[Message]:
        return [json.dumps({"type": "session.close"})]


class OpenAIRtc(RtcAdapter):
    """OpenAI's realtime translation over WebRTC."""

    default_url = "https://api.openai.com/v1/realtime/translations"
    default_path = "/v1/realtime/translations"
    options_type = OpenAIRtcOptions
    options: OpenAIRtcOptions
    key_variables = ("OPENAI_API_KEY",)
    speaks = True
    longest_call_s = openai.LONGEST_CALL_S
    channel_label = "oai-events"

    async def signal(self, client: Client, offer: str) -> str:
        base = self.fill(self.url).replace("/translations/calls", "/translations")
        session = merged(
            {"model": self.options.model} | openai.output_language(self.languages.target), self.filled_session()
        )
        granted = (await client.request("POST", below(base, "client_secrets"), json={"session": session})).json()
        self.keep_secret(client_secret := text_at(granted, "value"))
        if not client_secret:
            raise refused(self.url, "it gave no client secret")
        headers = SDP | {"Authorization": f"Bearer {client_secret}"}
        return (await client.request("POST", below(base, "calls"), data=offer.encode(), headers=headers)).text

    def channel(self) -> Channel:
        return OpenAIChannel()
