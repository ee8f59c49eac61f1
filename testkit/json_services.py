"""Mocks of DeepL Voice, Zoom's Interpreter, Soniox, Gradium, a simulstream server and a bot behind Twilio."""

import base64
import json
import re
import time
from urllib.parse import parse_qs, urlsplit

import numpy as np
from aiohttp import web

from testkit.services import END, KEY, OpenAI, Service, b64

ONE_TIME_TOKEN = "dG9rZW4+Zm9y/b25lIGNhbGw="
# ITU-T G.711: a code, inverted, is a sign, three bits of exponent and four of mantissa.
MULAW = np.array([(-1 if c & 128 else 1) * ((((c & 15) << 3) + 132 << (c >> 4 & 7)) - 132) for c in range(255, -1, -1)])
SEAMLESS = """
    afr amh arb ary arz asm azj bel ben bos bul cat ceb ces ckb cmn cmn_Hant cym dan deu ell eng est eus fin fra fuv gaz
    gle glg guj heb hin hrv hun hye ibo ind isl ita jav jpn kan kat kaz khk khm kir kor lao lit lug luo lvs mai mal mar
    mkd mlt mni mya nld nno nob npi nya ory pan pbt pes pol por ron rus sat slk slv sna snd som spa srp swe swh tam tel
    tgk tgl tha tur ukr urd uzn vie yor yue zlm zul
""".split()  # noqa: SIM905


class DeepL(Service):
    """`routes` grants a session at `socket_url`. Each text is first tentative, with a wrong guess at its end."""

    def __init__(self, script=None, **options):
        super().__init__(script, **options)
        self.socket_url = self.session = None
        self.unused_token, self.tokens = False, [ONE_TIME_TOKEN]

    def routes(self):
        return [web.post("/v3/voice/realtime", self.grant), web.get("/v3/voice/realtime", self.grant_again)]

    async def grant_again(self, request):
        """Only for the latest token, and only once its connection has closed."""
        if request.headers.get("Authorization") != f"DeepL-Auth-Key {KEY}":
            return web.json_response({"message": "Forbidden"}, status=403)
        if request.query.get("token") != self.tokens[-1] or self.connection.state.name == "OPEN":
            return web.json_response({"message": f"No session for {request.query.get('token')}"}, status=400)
        self.unused_token, self.tokens = True, [*self.tokens, f"bmV4dCB0b2tlbg+{len(self.tokens)}/Zm9y="]
        return web.json_response({"streaming_url": f"{self.socket_url}/connect", "token": self.tokens[-1]})

    async def grant(self, request):
        if (given := request.headers.get("Authorization")) != f"DeepL-Auth-Key {KEY}":
            return web.json_response({"message": f"Forbidden: {given}"}, status=403)
        self.session = await request.json()
        [self.language] = self.session["target_media_languages"]
        assert re.fullmatch("[a-z]{2}|en-(GB|US)|pt-(BR|PT)|zh-HAN[ST]", self.language)
        assert re.fullmatch("[a-z]{2}", self.session.get("source_language", "en"))
        assert self.session["source_media_content_type"] == "audio/pcm;encoding=s16le;rate=16000"
        assert self.session["target_media_content_type"] == "audio/pcm;encoding=s16le;rate=24000"
        self.unused_token = True
        return web.json_response({"streaming_url": f"{self.socket_url}/connect", "token": ONE_TIME_TOKEN})

    async def close(self):
        pass

    def key_of(self, request):
        granted, self.unused_token = self.unused_token, False
        [token] = parse_qs(urlsplit(request.path).query)["token"]
        return KEY if granted and token == self.tokens[-1] else token

    async def handshake(self):
        assert "Authorization" not in self.request.headers

    async def say_ready(self):
        pass

    async def read(self):
        if (event := await self.next_event()) == {"end_of_source_media": {}}:
            return END
        pcm = base64.b64decode(event["source_media_chunk"]["data"], validate=True)
        assert 0 < len(pcm) <= 2 * self.input_rate and len(pcm) % 2 == 0
        return pcm

    async def say(self, message):
        if isinstance(message, str):
            await super().say(self.text("", f"{message} maybe"))
        await super().say(message)

    def audio(self, pcm):
        half = len(pcm) // 4 * 2
        return {"target_media_chunk": {"language": self.language, "data": [b64(pcm[:half]), b64(pcm[half:])]}}

    def text(self, concluded, tentative=""):
        parts = {"concluded": concluded, "tentative": tentative}
        segments = {name: [{"text": text, "start_time": 0, "end_time": 1}] * bool(text) for name, text in parts.items()}
        return {"target_transcript_update": {"language": self.language} | segments}

    async def say_finished(self):
        for event in ({"end_of_target_transcript": {"language": self.language}}, {"end_of_stream": {}}):
            await self.say(event)


class Zoom(OpenAI):
    input_rate = output_rate = 16_000
    subprotocols = ("interpreter.zoom.v1",)
    voices = {"en-US": ("sarah", "cole"), "de-DE": ("helena", "felix"), "pt-PT": ("beatriz", "tiago")}  # noqa: RUF012

    def key_of(self, request):
        return request.headers.get("x-api-key")

    async def handshake(self):
        assert self.request.path == "/v2/ws/aiservices/interpreter/live"
        await self.say(self.session("session.created"))
        update = await self.next_event()
        audio = update["session"]["audio"]
        self.language = audio["output"]["language"]
        assert update["type"] == "session.update" and audio["output"]["voice"] in self.voices[self.language]
        assert audio["input"]["language"] in self.voices.keys() - {self.language}

    async def read(self):
        pcm = await super().read()
        assert pcm is END or (len(pcm) <= 16_000 and len(pcm) % 2 == 0)
        return pcm

    def audio(self, pcm):
        return super().audio(pcm) | {"format": "pcm_s16le", "sample_rate": 16_000, "channels": 1}

    async def say_finished(self):
        await self.say({"type": "session.closed", "reason": "completed"})


class Simulstream(Service):
    """It has no key, no ready message and no speech. Each text is first sent with a word too many.

    With `seamless`, it hangs up on a language that SeamlessM4T has no such code for, as the real server does.
    """

    def __init__(self, script=None, seamless=False, **options):
        super().__init__(script, **options)
        self.seamless = seamless

    def key_of(self, _):
        return KEY

    async def handshake(self):
        metadata = await self.next_event()
        self.language = metadata["target_lang"]
        assert metadata["sample_rate"] == 16_000 and re.fullmatch("[a-z]{2,3}|cmn_Hant", self.language)
        if self.seamless and self.language not in SEAMLESS:
            await self.connection.close()

    async def say_ready(self):
        pass

    async def read(self):
        message = await self.connection.recv()
        assert isinstance(message, bytes) or json.loads(message) == {"end_of_stream": True}
        return message if isinstance(message, bytes) else END

    async def say(self, message):
        if isinstance(message, str):
            await self.say(self.text(f"{message} maybe"))
            await self.say(self.text("", "maybe"))
        elif isinstance(message, dict):
            await self.connection.send(json.dumps(message))

    def text(self, new, deleted=""):
        return {"new": new, "deleted": deleted}

    async def say_finished(self):
        await self.say({"end_of_processing": True})


class Soniox(Service):
    """It has no ready message and no speech. Each text is first tentative, with a wrong guess at its end."""

    audio = None

    async def handshake(self):
        assert self.request.path == "/transcribe-websocket"
        config = await self.next_event()
        assert "api_key" not in config and config["model"].startswith("stt-rt-")
        assert (config["audio_format"], config["sample_rate"], config["num_channels"]) == ("pcm_s16le", 16_000, 1)
        assert config["translation"]["type"] == "one_way"
        self.language = config["translation"]["target_language"]
        assert all(re.fullmatch("(?!nb)[a-z]{2}", each) for each in [self.language, *config.get("language_hints", [])])

    async def say_ready(self):
        pass

    async def read(self):
        message = await self.connection.recv()
        assert isinstance(message, bytes) or message == ""
        return message or END

    async def say(self, message):
        if isinstance(message, str):
            await super().say(self.text("", f"{message} maybe"))
        if not isinstance(message, bytes):
            await super().say(message)

    def text(self, final, tentative="", status="translation"):
        tokens = [
            {"text": text[at : at + 3], "is_final": is_final, "translation_status": status, "confidence": 0.9}
            for text, is_final in ((final, True), (tentative, False))
            for at in range(0, len(text), 3)
        ]
        return {"tokens": tokens, "final_audio_proc_ms": 0, "total_audio_proc_ms": len(self.pcm) // 32}

    async def say_finished(self):
        await self.say({"tokens": [], "finished": True})


class Gradium(Service):
    """Its own client sends `json_config` as text, and its guide as an object."""

    input_rate, output_rate = 24_000, 48_000

    def key_of(self, request):
        return "Authorization" not in request.headers and request.headers.get("x-api-key")

    async def handshake(self):
        assert self.request.path == "/api/speech/s2s"
        setup = await self.next_event()
        assert (setup["type"], setup["input_format"]) == ("setup", "pcm") and setup["voice_id"]
        assert (setup["model_name"], setup["stt_model_name"]) == ("s2s-translate", "stt-translate")
        self.output_rate = {"pcm": 48_000, "pcm_16000": 16_000}[setup["output_format"]]
        config = setup["json_config"]
        self.language = (json.loads(config) if isinstance(config, str) else config)["target_language"]
        assert self.language in ("en", "fr", "de", "es", "pt")

    async def say_ready(self):
        await self.say({"type": "ready", "request_id": "r", "sample_rate": self.output_rate})

    async def read(self):
        if (event := await self.next_event())["type"] == "end_of_stream":
            return END
        assert event["type"] == "audio"
        return base64.b64decode(event["audio"], validate=True)

    async def say(self, message):
        """Text comes a word at a time, with no spaces."""
        for each in message.split() if isinstance(message, str) else [message]:
            await super().say(each)

    def audio(self, pcm):
        return {"type": "audio", "audio": b64(pcm), "start_s": 0, "stop_s": 1}

    def text(self, text):
        return {"type": "text", "text": text, "start_s": 0, "stop_s": 1}

    async def say_finished(self):
        await self.say({"type": "end_of_stream"})


class TwilioBot(Service):
    """Its mu-law is from the standard's formula, apart from the adapter's. It has no text.

    It sends a mark after each chunk. Each must come back in order, and not before its audio has played or is cleared.
    """

    input_rate = output_rate = 8000

    def key_of(self, _):
        return KEY

    async def handshake(self):
        assert (await self.next_event())["event"] == "connected"
        event = await self.next_event()
        self.stream, self.start, self.chunks = event["streamSid"], event["start"], 0
        self.marks, self.answered, self.played_s = [], 0, 0
        assert (event["event"], event["sequenceNumber"], self.start["streamSid"]) == ("start", "1", self.stream)
        assert re.fullmatch("MZ[0-9a-f]{32}", self.stream) and re.fullmatch("CA[0-9a-f]{32}", self.start["callSid"])
        assert event["start"]["mediaFormat"] == {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}

    async def say_ready(self):
        pass

    async def read(self):
        while True:
            event = await self.next_event()
            assert (event["streamSid"], event["sequenceNumber"]) == (self.stream, str(len(self.sent_to_us) - 1))
            if event["event"] != "mark":
                break
            assert event["mark"] == {"name": str(self.answered)} and time.monotonic() >= self.marks[self.answered]
            self.answered += 1
        self.chunks += 1
        if event["event"] == "stop":
            assert all(due_s > time.monotonic() - 5 for due_s in self.marks[self.answered :]), "a mark had no answer"
            assert event["stop"] == {name: self.start[name] for name in ("accountSid", "callSid")}
            return END
        assert (event["event"], event["media"]["track"]) == ("media", "inbound")
        assert (event["media"]["chunk"], event["media"]["timestamp"]) == (str(self.chunks), str(len(self.pcm) // 16))
        codes = np.frombuffer(base64.b64decode(event["media"]["payload"], validate=True), np.uint8)
        return MULAW[codes].astype("<i2").tobytes()

    async def say(self, message):
        if isinstance(message, bytes):
            media = json.dumps(self.audio(message))
            self.played_s = max(self.played_s, time.monotonic()) + len(message) // 2 / self.output_rate - 1e-6
            await self.connection.send(media)
            await self.mark()

    async def mark(self):
        self.marks.append(self.played_s)
        mark = {"name": str(len(self.marks) - 1)}
        await self.connection.send(json.dumps({"event": "mark", "streamSid": self.stream, "mark": mark}))

    async def clear(self):
        self.marks, self.played_s = [0] * len(self.marks), 0
        await self.connection.send(json.dumps({"event": "clear", "streamSid": self.stream}))

    async def say_finished(self):
        """It is Twilio that hangs up."""
        await self.connection.wait_closed()

    def audio(self, pcm):
        codes = np.abs(np.frombuffer(pcm, "<i2")[:, None] - MULAW).argmin(axis=1).astype(np.uint8)
        return {"event": "media", "streamSid": "MZ", "media": {"payload": b64(codes.tobytes())}}
