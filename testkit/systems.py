"""One mock for each network adapter, all saying the same thing at the same time."""

import asyncio
import contextlib
import json
import re
from pathlib import Path

from testkit import services
from testkit.http_services import CLIENT_SECRET, Rtc, SimulEvalService, serving_http, speech_segment
from testkit.servers import Scripted, serving
from testkit.speech import Script, streamed

KEYS = dict.fromkeys(
    ["OPENAI_API_KEY", "GEMINI_API_KEY", "DASHSCOPE_API_KEY", "PALABRA_API_KEY", "ACME_KEY"], services.KEY
)
WEBSOCKET = {
    "openai": services.OpenAI,
    "gemini": services.Gemini,
    "qwen": services.Qwen,
    "palabra": services.Palabra,
    "hibiki": services.Hibiki,
    "json": services.InHouse,
}
RTC_PATHS = {"webrtc": "", "fastrtc": "", "pipecat": "", "sdp": "/moved", "openai-webrtc": ""}
ADAPTERS = ["pcm", *WEBSOCKET, *RTC_PATHS, "simuleval"]
WITH_TEXT = [*WEBSOCKET, "pipecat", "openai-webrtc"]


def documented(language, containing):
    """A code block of docs/systems.md."""
    page = (Path(__file__).parent.parent / "docs/systems.md").read_text()
    [block] = [block for block in re.findall(rf"```{language}\n(.*?)```", page, re.S) if containing in block]
    return block


def serving_service(service):
    return serving(service, process_request=service.check_key)


@contextlib.contextmanager
def speaking(adapter, clip, at_s, folder):
    """Gives the arguments of `measure` for a system that says `clip` at `at_s`, and its mock."""

    def script(rate):
        return Script(((at_s, clip.text),)) + streamed(clip, at_s, rate=rate)

    if adapter == "pcm":
        with serving(mock := Scripted(streamed(clip, at_s))) as url:
            yield {"system": url}, mock
    elif adapter in WEBSOCKET:
        with serving_service(mock := WEBSOCKET[adapter](script(24_000))) as url:
            if adapter == "json":
                profile = folder / "acme.toml"
                profile.write_text(re.sub(r'url = ".*"', f'url = "{url}"', documented("toml", "greeting")))
                yield {"system": str(profile)}, mock
            else:
                yield {"system": url, "adapter": adapter}, mock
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
    assert services.KEY.encode() not in stored and CLIENT_SECRET.encode() not in stored
