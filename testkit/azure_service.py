"""A mock of Azure's Speech translation. tests/peers runs Microsoft's own client against it."""

import json
import re
import struct

from live_monitor.audio import wav_bytes
from testkit.services import END, Service

REQUEST_ID = re.compile("[0-9a-f]{32}")
LONGEST_CONNECTION_S = 600
# The locales that Microsoft lists for speech to text, but for two dialects of Mandarin.
LOCALES = """
    af-ZA am-ET ar-AE ar-BH ar-DZ ar-EG ar-IL ar-IQ ar-JO ar-KW ar-LB ar-LY ar-MA ar-OM ar-PS ar-QA ar-SA ar-SY ar-TN
    ar-YE as-IN az-AZ bg-BG bn-IN bs-BA ca-ES cs-CZ cy-GB da-DK de-AT de-CH de-DE el-GR en-AU en-CA en-GB en-GH en-HK
    en-IE en-IN en-KE en-NG en-NZ en-PH en-SG en-TZ en-US en-ZA es-AR es-BO es-CL es-CO es-CR es-CU es-DO es-EC es-ES
    es-GQ es-GT es-HN es-MX es-NI es-PA es-PE es-PR es-PY es-SV es-US es-UY es-VE et-EE eu-ES fa-IR fi-FI fil-PH fr-BE
    fr-CA fr-CH fr-FR ga-IE gl-ES gu-IN he-IL hi-IN hr-HR hu-HU hy-AM id-ID is-IS it-CH it-IT ja-JP jv-ID ka-GE kk-KZ
    km-KH kn-IN ko-KR lo-LA lt-LT lv-LV mk-MK ml-IN mn-MN mr-IN ms-MY mt-MT my-MM nb-NO ne-NP nl-BE nl-NL or-IN pa-IN
    pl-PL ps-AF pt-BR pt-PT ro-RO ru-RU si-LK sk-SK sl-SI so-SO sq-AL sr-RS sv-SE sw-KE sw-TZ ta-IN te-IN th-TH tr-TR
    uk-UA ur-IN uz-UZ vi-VN wuu-CN yue-CN zh-CN zh-HK zh-TW zu-ZA
""".split()  # noqa: SIM905


def headers_and_body(message):
    if isinstance(message, str):
        head, body = message.split("\r\n\r\n", 1)
    else:
        [length] = struct.unpack_from(">H", message)
        head, body = message[2 : 2 + length].decode(), message[2 + length :]
    return {name.lower(): value for name, _, value in (line.partition(":") for line in head.splitlines())}, body


class Azure(Service):
    """Each text is first shown with a wrong guess at its end. `older` has it use the first endpoints' messages."""

    output_rate = 16_000
    subprotocols = ("USP",)

    def __init__(self, script=None, older=False, **options):
        super().__init__(script, **options)
        self.older, self.turns, self.speaking = older, ["0" * 32], False
        self.connections = {}
        """By its id, how many bytes of audio had come before each."""

    def key_of(self, request):
        return request.headers.get("Ocp-Apim-Subscription-Key")

    async def next_message(self, *paths):
        headers, body = headers_and_body(await self.connection.recv())
        assert headers["path"] in paths, headers
        assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d+Z", headers["x-timestamp"])
        return headers, body

    async def handshake(self):
        assert self.request.path == "/stt/speech/universal/v2"
        name = self.request.headers["X-ConnectionId"]
        assert REQUEST_ID.fullmatch(name) and name not in self.connections
        self.connections[name] = len(self.pcm)
        _, config = await self.next_message("speech.config")
        assert json.loads(config)["context"]["audio"]["source"]["samplerate"] == "16000"
        await self.begin_turn(*await self.next_message("speech.context"))

    async def begin_turn(self, headers, context):
        assert REQUEST_ID.fullmatch(headers["x-requestid"]) and headers["x-requestid"] not in self.turns
        self.turns.append(headers["x-requestid"])
        self.context = json.loads(context)
        [self.language] = self.context["translation"]["targetLanguages"]
        assert re.fullmatch("(?!sr|zh|no)[a-z]{2,3}|zh-Han[st]|sr-Cyrl|sr-Latn|pt-pt|fr-ca", self.language)
        assert self.context["phraseDetection"]["language"] in LOCALES
        assert self.context["synthesis"]["defaultVoices"][self.language]
        headers, wav = await self.next_message("audio")
        assert (headers["content-type"], wav[:4], wav[8:40]) == ("audio/x-wav", b"RIFF", wav_bytes(b"", 16_000)[8:40])

    async def say_ready(self):
        await self.connection.send(self.event("turn.start", {"context": {"serviceTag": "0" * 32}}))

    async def read(self):
        headers, body = await self.next_message("audio", "speech.context")
        if headers["path"] == "speech.context":
            await self.begin_turn(headers, body)
            return await self.read()
        assert (headers["x-requestid"], headers["x-streamid"]) == (self.turns[-1], "1")
        assert len(self.pcm) - max(self.connections.values()) < LONGEST_CONNECTION_S * 32_000
        return body or END

    async def say(self, message):
        """A dictionary gives a path and its body."""
        if isinstance(message, dict):
            frames = [self.event(*each) for each in message.items()]
        elif isinstance(message, str):
            frames = [self.text(f"{message} maybe", final=False), self.text(message)]
        else:
            frames = [self.audio(message)]
            if not (self.speaking or self.older):
                frames.insert(0, self.event("audio.start", {"TranslationLanguage": self.language}))
            self.speaking = True
        for frame in frames:
            await self.connection.send(frame)

    def head(self, path):
        return f"X-RequestId:{self.turns[-1]}\r\nPath:{path}\r\nX-StreamId:1\r\n"

    def event(self, path, body):
        return f"{self.head(path)}Content-Type:application/json; charset=utf-8\r\n\r\n{json.dumps(body)}"

    def audio(self, pcm):
        head = self.head("translation.synthesis" if self.older else "audio").encode()
        return struct.pack(">H", len(head)) + head + wav_bytes(pcm, self.output_rate)

    def text(self, text, final=True):
        ticks = len(self.pcm) * 10**7 // 32_000  # Microsoft's client sends again whatever no phrase has covered
        heard = {"Offset": 0, "Duration": ticks} | ({"RecognitionStatus": "Success"} if final else {})
        field = "Text" if self.older else "DisplayText"
        outcome = {"TranslationStatus": "Success", "Translations": [{"Language": self.language, field: text}]}
        if self.older:
            path = "translation.phrase" if final else "translation.hypothesis"
            return self.event(path, heard | {"Text": "source", "Translation": outcome})
        kind, field = ("SpeechPhrase", "DisplayText") if final else ("SpeechHypothesis", "Text")
        return self.event("translation.response", {kind: heard | {field: "source"}} | outcome)

    async def say_finished(self):
        await self.say({"turn.end": {}})
