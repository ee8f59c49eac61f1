"""One mock for each network adapter, all saying the same thing at the same time."""

import asyncio
import contextlib
import json
import re
from pathlib import Path

from testkit import json_services, services
from testkit.azure_service import Azure
from testkit.bytedance_service import ByteDance
from testkit.http_services import CLIENT_SECRET, Rtc, SimulEvalService, serving_http, speech_segment
from testkit.servers import Scripted, serving
from testkit.speech import Script, streamed

_VENDORS = ["OPENAI", "GEMINI", "DASHSCOPE", "PALABRA", "DEEPL", "ZOOM", "VOLCENGINE", "SONIOX", "GRADIUM"]
KEYS = dict.fromkeys([*(f"{vendor}_API_KEY" for vendor in _VENDORS), "AZURE_SPEECH_KEY", "ACME_KEY"], services.KEY)
WEBSOCKET = {
    "openai": services.OpenAI,
    "gemini": services.Gemini,
    "qwen": services.Qwen,
    "palabra": services.Palabra,
    "azure": Azure,
    "deepl": json_services.DeepL,
    "zoom": json_services.Zoom,
    "bytedance": ByteDance,
    "simulstream": json_services.Simulstream,
    "soniox": json_services.Soniox,
    "gradium": json_services.Gradium,
    "twilio": json_services.TwilioBot,
    "hibiki": services.Hibiki,
    "json": services.InHouse,
}
RTC_PATHS = {"webrtc": "", "fastrtc": "", "pipecat": "", "sdp": "/moved", "openai-webrtc": ""}
ADAPTERS = ["pcm", *WEBSOCKET, *RTC_PATHS, "simuleval"]
GRADIUM_VOICE = {"session": {"voice_id": "YTpq7expH9539ERJ"}}
WITH_SPEECH = [name for name in ADAPTERS if name not in ("simulstream", "soniox")]
WITH_TEXT = [name for name in (*WEBSOCKET, "pipecat", "openai-webrtc") if name != "twilio"]


def documented(language, containing):
    """A code block of docs/systems.md."""
    page = (Path(__file__).parent.parent / "docs/systems.md").read_text()
    [block] = [block for block in re.findall(rf"```{language}\n(.*?)```", page, re.S) if containing in block]
    return block


@contextlib.contextmanager
def serving_service(service):
    """Gives the URL that an adapter is to be given."""
    with serving(
        service, process_request=service.check_key, subprotocols=getattr(service, "subprotocols", None)
    ) as url:
        if isinstance(service, json_services.DeepL):
            service.socket_url = url
            with serving_http(service) as granting_url:
                yield granting_url
        else:
            yield url


@contextlib.contextmanager
def speaking(adapter, clip, at_s, folder):
    """Gives the arguments of `measure` for a system that says `clip` at `at_s`, and its mock."""

    def script(rate):
        return Script(((at_s, clip.text),)) + streamed(clip, at_s, rate=rate)

    if adapter == "pcm":
        with serving(mock := Scripted(streamed(clip, at_s))) as url:
            yield {"system": url}, mock
    elif adapter in WEBSOCKET:
        with serving_service(mock := WEBSOCKET[adapter](script(WEBSOCKET[adapter].output_rate))) as url:
            if adapter == "json":
                profile = folder / "acme.toml"
                profile.write_text(re.sub(r'url = ".*"', f'url = "{url}"', documented("toml", "greeting")))
                yield {"system": str(profile)}, mock
            else:
                needs = {"source_lang": "de"} if adapter in ("zoom", "bytedance") else {}
                needs |= {"options": GRADIUM_VOICE} if adapter == "gradium" else {}
                yield {"system": url, "adapter": adapter} | needs, mock
    elif adapter in RTC_PATHS:
        with serving_http(mock := Rtc(script(48_000))) as url:
            yield {"system": url + RTC_PATHS[adapter], "adapter": None if adapter == "webrtc" else adapter}, mock
    else:
        # Written out beforehand: that takes 50 ms, which would rightly be measured as the agent's lag.
        segment, zero_s = json.dumps(speech_segment(clip.pcm, 16_000, finished=True)).encode(), []

        async def policy(service):
            now_s = asyncio.get_running_loop().time()
            zero_s.append(now_s - len(service.segments[0]["content"]) / 16_000)
            if service.segments[-1]["finished"]:
                await asyncio.sleep(zero_s[0] + at_s - now_s)
                return segment

        with serving_http(mock := SimulEvalService(policy)) as url:
            yield {"system": url, "adapter": adapter}, mock


def assert_no_secret(folder):
    stored = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    for secret in (services.KEY, CLIENT_SECRET, json_services.ONE_TIME_TOKEN[:8]):
        assert secret.encode() not in stored
