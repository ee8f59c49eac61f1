"""From what the user typed to an adapter: names, keys, profiles and plug-ins."""

import json
import os
import tomllib

import pytest

from live_monitor_adapters import AdapterError, registry
from live_monitor_adapters.base import Languages
from live_monitor_adapters.registry import choose
from testkit import services
from testkit.command import live_monitor
from testkit.speech import Script, burst
from testkit.systems import KEYS, documented, serving_service

PROFILE = """url = "ws://127.0.0.1:9/é"
frame_ms = 40

[options]
rate = 8000
headers.A = "1"
"""


@pytest.fixture(autouse=True)
def no_keys(monkeypatch):
    for name in (*KEYS, "GOOGLE_API_KEY", "AZURE_OPENAI_API_KEY", "SPEECH_KEY", "DEEPL_AUTH_KEY", "ZOOM_ACCESS_TOKEN"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize(
    ("system", "adapter", "variable"),
    [
        ("openai", None, "OPENAI_API_KEY"),
        ("openai-webrtc", None, "OPENAI_API_KEY"),
        ("wss://example.openai.azure.com/openai/v1/realtime/translations", "openai", "AZURE_OPENAI_API_KEY"),
        ("gemini", None, "GOOGLE_API_KEY"),
        ("qwen", None, "DASHSCOPE_API_KEY"),
        ("palabra", None, "PALABRA_API_KEY"),
        ("wss://example.cognitiveservices.azure.com", "azure", "AZURE_SPEECH_KEY"),
        ("deepl", None, "DEEPL_API_KEY"),
        ("zoom", None, "ZOOM_API_KEY"),
        ("bytedance", None, "VOLCENGINE_API_KEY"),
    ],
)
def test_a_missing_key_names_its_variable_and_a_name_is_then_enough(monkeypatch, system, adapter, variable):
    """Choosing an adapter contacts nothing."""
    with pytest.raises(AdapterError, match=f"needs a key. Set .*{variable}"):
        choose(system, adapter, languages=Languages("en", "de"))
    monkeypatch.setenv(variable, f"{services.KEY}\n")
    chosen = choose(system, adapter, languages=Languages("en", "de"))
    assert chosen.key == services.KEY and chosen.url.startswith(("wss://", "https://"))
    assert services.KEY not in json.dumps([chosen.url, chosen.public_options()])


@pytest.mark.parametrize(
    ("system", "adapter", "name", "url"),
    [
        ("ws://127.0.0.1:1", None, "pcm", "ws://127.0.0.1:1"),
        ("http://127.0.0.1:1", None, "webrtc", "http://127.0.0.1:1/offer"),
        ("http://127.0.0.1:1/mine", "fastrtc", "fastrtc", "http://127.0.0.1:1/mine"),
        ("ws://127.0.0.1:1?a=b", "hibiki", "hibiki", "ws://127.0.0.1:1/api/chat?a=b"),
        ("ws://127.0.0.1:1/", "hibiki", "hibiki", "ws://127.0.0.1:1/api/chat"),
        ("simuleval", None, "simuleval", "http://127.0.0.1:12321"),
    ],
)
def test_the_scheme_chooses_the_adapter_and_the_adapter_the_path(system, adapter, name, url):
    chosen = choose(system, adapter)
    assert (chosen.name, chosen.url) == (name, url)


@pytest.mark.parametrize("saved", [PROFILE, "\ufeff" + PROFILE.replace("\n", "\r\n")])
def test_a_profile_names_a_system_and_the_command_line_wins(tmp_path, saved):
    (tmp_path / "My system.TOML").write_bytes(saved.encode())
    chosen = choose(str(tmp_path / "My system.TOML"), options={"output_rate": "24000", "headers": {"B": "2"}})
    assert (chosen.system_name, chosen.frame_ms, chosen.input_rate, chosen.output_rate) == (
        "My system",
        40,
        8000,
        24_000,
    )
    assert chosen.headers() == {"A": "1", "B": "2"}


@pytest.mark.parametrize(
    ("saved", "message"),
    [
        (b"url = ws://x", "not valid TOML.*line 1"),
        (b'url = "ws://x"\nrate = 8000', r"unknown key 'rate'.*\[options\]"),
        (b'name = "x"', "names no system"),
        (b'url = "ws://x"\n[options]\ncolour = 1', "no option 'colour'"),
        (b'url = "ws://x"\nadapter = "json"\n[options]\nsend = {a = 1}', "no place for audio"),
        (b'adapter = "pcm"', "no default URL"),
        (b'adapter = "webrtc"\nurl = "ws://x"', "http://HOST"),
        (PROFILE.encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_bad_profile_says_what_is_wrong(tmp_path, saved, message):
    (tmp_path / "a.toml").write_bytes(saved)
    with pytest.raises(AdapterError, match=message):
        choose(str(tmp_path / "a.toml"))


@pytest.mark.slow
def test_the_plug_in_in_the_docs_is_listed_and_measures(tmp_path, source_file, reply):
    (tmp_path / "acme_adapter.py").write_text(documented("python", "AcmeWire"))
    entries = tomllib.loads(documented("toml", "entry-points"))["project"]["entry-points"][registry.ENTRY_POINTS]
    package = tmp_path / "acme-1.0.dist-info"
    package.mkdir()
    (package / "METADATA").write_text("Metadata-Version: 2.1\nName: acme\nVersion: 1.0\n")
    (package / "entry_points.txt").write_text(
        f"[{registry.ENTRY_POINTS}]\nacme = {entries['acme']}\nbroken = nowhere:X\n"
        "half = live_monitor_adapters:WebSocketAdapter\n"
    )
    path = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    environment = os.environ | KEYS | {"PYTHONPATH": path}

    listed = live_monitor("adapters", env=environment).stdout
    assert "acme: Acme's translator.\n  key: ACME_KEY" in listed and "broken adapter does not load" in listed
    assert "lacks the method wire" in listed
    assert all(f"\n{name}: " in f"\n{listed}" for name in registry.available()) and "--set ice_host" in listed

    with serving_service(services.InHouse(Script(((0.5, reply.text),)) + burst(reply, 0.5, rate=24_000))) as url:
        options = ["--adapter", "acme", "--ref", reply.text, "--quiet-s", 1, "--live-asr", "none", "--json"]
        done = live_monitor("run", url, source_file, *options, env=environment, cwd=tmp_path)
    summary = json.loads(done.stdout)["summary"]
    assert (done.returncode, summary["text_bleu"], summary["asr_bleu"] > 60) == (0, 100, True)
