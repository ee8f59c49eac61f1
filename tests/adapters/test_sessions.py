"""What each service is told: its own settings, its own spelling of a language, and the subprotocols offered."""

import json

import pytest

from live_monitor.cli.options import adapter_options
from live_monitor_adapters import AdapterError, Reply
from live_monitor_adapters.base import Languages
from live_monitor_adapters.registry import choose
from testkit.probing import record
from testkit.servers import Scripted, serving
from testkit.speech import Script, silence

pytestmark = pytest.mark.usefixtures("vendor_keys")


def greeting(name, language="de", *assignments):
    wire = choose("ws://127.0.0.1:1", name, adapter_options(list(assignments)), Languages(language, "en")).wire()
    replies = [each.message for each in wire.decode('{"type": "session.created"}') if isinstance(each, Reply)]
    return " ".join([*wire.greeting(), *replies])


@pytest.mark.parametrize(
    ("name", "given", "sent"),
    [
        ("openai", "pt-BR", "pt"),
        ("openai", "cmn", "zh"),
        ("qwen", "spa", "es"),
        ("gemini", "pt_br", "pt-BR"),
        ("gemini", "zh-TW", "zh-Hant"),
        ("palabra", "pt-PT", "pt-eu"),
        ("palabra", "zh-CN", "zh-hans"),
        ("palabra", "de-DE", "de"),
    ],
)
def test_each_service_gets_its_own_spelling(name, given, sent):
    assert f'"{sent}"' in greeting(name, given) and f'"{given}"' not in greeting(name, given)


@pytest.mark.parametrize("name", ["openai", "gemini", "qwen", "palabra", "json"])
def test_a_session_is_merged_into_the_greeting(name):
    sent = greeting(name, "de", "session.audio.input.silence_ms=500", "session.audio.input.type=server_vad")
    assert '"input": {"silence_ms": 500, "type": "server_vad"}' in sent
    assert name == "json" or '"de"' in sent


def test_qwen_is_always_given_a_voice():
    sent = json.loads(greeting("qwen", "de", "session.audio.input.x=1"))
    assert sent["session"]["audio"] == {"output": {"voice": "Tina"}, "input": {"x": 1}}


def test_vertex_gets_a_bearer_token_and_no_api_key(monkeypatch):
    with pytest.raises(AdapterError, match="GOOGLE_ACCESS_TOKEN"):
        choose("ws://127.0.0.1:1", "gemini", {"vertex": True, "project": "p"})
    monkeypatch.setenv("GOOGLE_ACCESS_TOKEN", "ya29.token")
    adapter = choose("ws://127.0.0.1:1", "gemini", {"vertex": True, "project": "p", "location": "us-east4"})
    assert adapter.headers() == {"Authorization": "Bearer ya29.token"}
    assert adapter.address().endswith("LlmBidiService/BidiGenerateContent")
    assert "projects/p/locations/us-east4/publishers/google" in adapter.wire().greeting()[0]


@pytest.mark.slow
def test_subprotocols_are_offered(tmp_path):
    with serving(server := Scripted(Script()), subprotocols=["b.v1"]) as url:
        source = silence(0.1).save(tmp_path / "a.wav")
        events = record(url, source, tmp_path / "a", 0, options={"subprotocols": "a.v2, b.v1"})
    assert (events[-1].ended_by, server.request.headers["Sec-WebSocket-Protocol"]) == ("quiet", "a.v2, b.v1")


@pytest.mark.slow
def test_an_http_url_for_a_websocket_service_is_pointed_out(tmp_path):
    with serving(Scripted(Script())) as url:
        [end] = record(url.replace("ws", "http"), silence(0.1).save(tmp_path / "a.wav"), tmp_path / "a")
    assert end.reason.endswith(f"Give {url} instead.")
