"""Which of a system's options are written, and what is taken out of its words."""

import json
import random
import string
from collections import Counter

import pytest

from live_monitor.cli.options import adapter_options
from live_monitor_adapters import AdapterError, registry
from live_monitor_adapters.blanking import Blanker
from live_monitor_adapters.masking import masked, masked_options
from live_monitor_adapters.registry import choose
from live_monitor_adapters.urls import public_url
from testkit.secrets import random_secret

URL = "ws://127.0.0.1:1"


def configured(*assignments, url=URL):
    return choose(url, "json", adapter_options(list(assignments)))


def session(*assignments):
    return configured(*(f"session.{each}" for each in assignments)).public_options()["session"]


@pytest.mark.parametrize(
    "setting",
    [
        {"audio": {"input": {"turn_detection": {"type": "server_vad", "silence_duration_ms": 500}}}},
        {"realtimeInputConfig": {"activityHandling": "NO_INTERRUPTION"}},
        {"transcription": {"segment_confirmation_silence_threshold": 0.75}},
        {"segmentation": {"mode": "Custom", "segmentationSilenceTimeoutMs": 300}},
        {"wait_k": 3, "denoise": False, "formality": None, "target_languages": ["pt-BR", "${lang}"]},
    ],
)
def test_a_known_setting_is_written_as_it_is(setting):
    assert masked(setting, ["session"]) == setting


@pytest.mark.parametrize("name", list(registry.available()))
def test_an_adapter_s_own_defaults_are_written_as_they_are(name):
    kind = registry.load(name)
    defaults = {key: field.default for key, field in kind.options_type.model_fields.items() if field.repr}
    assert masked_options(defaults) == defaults
    assert public_url(kind.default_url or "") == (kind.default_url or "")


@pytest.mark.parametrize("given", ["password=482193", "pin=12", "jwt=a.b.c", "auth.user=test", "apiKey=fast"])
def test_nothing_is_told_of_a_credential(given):
    assert json.dumps(session(given)).rstrip("}").endswith(': "***"')


def test_a_pin_under_any_name_is_one_of_over_a_hundred_that_are_written_alike():
    written = [masked(f"{pin:04}", ["session", "door"]) for pin in range(10_000)]
    assert [text for text, count in Counter(written).items() if count <= 100] == ["8000"]  # a sample rate
    assert {masked(pin, ["extra", name]) for pin in (4821, "4821") for name in ("gate", "code")} == {written[4821]}


def test_unknown_settings_are_told_apart_and_alike_on_every_machine():
    assert len({json.dumps(session(f"patience={number}")) for number in range(100, 4900, 50)}) == 96
    assert len({json.dumps(session(f"mood={word}")) for word in ("hasty", "careful", "sleepy")}) == 3
    assert session("voice_id=21m00Tcm4TlvDq8ikWAM") != session("voice_id=AZnzlk1XvdvUeBnXmlld")
    assert session("patience=500", "mood=hasty") == session("mood=hasty", "patience=500")
    assert session("patience=500", "mood=hasty") == {"***~27": "***~15", "***~70": "***~90"}


def test_names_with_one_mask_keep_both_values():
    assert masked({"1000": 1, "1097": 2}, ["session"]) == {"***~30": [1, 2]}


def test_a_rotated_key_is_written_as_the_last_was():
    chance = random.Random(1)
    keys = [
        "".join(chance.choices(each, k=32)) for each in (string.hexdigits, string.ascii_letters) for _ in range(200)
    ]
    assert len({json.dumps(session(f"ticket={key}", f"greet=Bearer {key}")) for key in keys}) == 1
    assert {public_url(f"{URL}/v1/{key}/stream") for key in keys} == {f"{URL}/v1/***/stream"}


def test_random_secrets_are_never_written_and_masking_twice_changes_nothing():
    chance = random.Random(2)
    for _ in range(2000):
        secret, name = random_secret(chance), chance.choice([str(random_secret(chance)), "voice", "type", "id"])
        value = chance.choice([{name: secret}, {name: [{"a": secret}]}, {str(secret): True}, {name: f"fast {secret}"}])
        written, url = masked_options({"session": value}), public_url(f"{URL}/{name}/{secret}?{secret}#{secret}")
        assert str(secret) not in json.dumps([written, url])
        assert (masked_options(written), public_url(url)) == (written, url)


@pytest.mark.parametrize(
    ("url", "public"),
    [
        ("wss://me:p@ss@host:1/v2/translate?a=b#c", "wss://host:1/v2/translate"),
        ("wss://host/token/1234/${lang}", "wss://host/token/***/${lang}"),
        ("wss://host/Zq7Xk2Vw9/wss://host/ws", "wss://host/***/wss://host/ws"),
        ("host:1/Zq7Xk2Vw9", "host:1/***"),
    ],
)
def test_of_a_url_only_the_host_and_the_known_words_of_the_path_are_shown(url, public):
    assert public_url(url) == public


def test_a_turn_server_is_written_only_if_it_is_an_address_alone():
    plain = "turn:relay.example:3478?transport=tcp"
    assert masked_options({"turn": plain}) == {"turn": plain}
    for leaky in ("turn:me:opensesame@relay.example:3478", f"{plain}&credential=opensesame"):
        adapter = choose("http://127.0.0.1:1", options={"turn": leaky})
        assert "opensesame" not in json.dumps(adapter.public_options()) + adapter.blanker().message("bad opensesame")


@pytest.mark.parametrize(
    ("given", "said", "kept"),
    [
        ("headers.Cookie=theme=dark; sid=opensesame", "no session opensesame", "no session ***"),
        ("subprotocols=v1,bearer.Zq7Xk2Vw9", "bad Zq7Xk2Vw9", "bad ***"),
        ('greeting={"signature": "a b/c"}', "bad a%20b%2Fc, a b\\/c", "bad ***, ***"),
        ("session.password=4821", "4821 is wrong (error 148210)", "*** is wrong (error 148210)"),
        ("session.mac=ab12cd34ef", "AB12CD34EF", "***"),
        ("session.patience=500", "HTTP 500", "HTTP 500"),
        ("session.prompt=Always speak politely please", "speak up, please", "speak up, please"),
    ],
)
def test_what_a_system_repeats_in_an_error_is_blanked(given, said, kept):
    assert configured(given).blanker().message(said) == kept


def test_a_key_that_was_cut_short_is_blanked_as_far_as_it_goes():
    blanker = Blanker(["sk-proj-0123456789", "sk-proj-0123abcdef"])
    assert blanker.message("sk-proj-0123abc... or sk-proj-012345, sk-proj-***89") == "***... or ***, sk-proj-***89"


def test_secrets_that_overlap_go_together():
    assert Blanker(["abcdefgh", "efghijkl", "cdefgh"]).message("<abcdefghijkl>") == "<***>"


def test_a_translation_keeps_words_and_numbers_that_are_also_options(monkeypatch):
    monkeypatch.setenv("ACME_KEY", "empty")
    terms = [
        "Geschwindigkeitsbegrenzung",
        "H100",
        "COVID-19",
        "the Federal Constitutional Court",
        "R&D",
        "iPhone15ProMax",
    ]
    adapter = configured(
        *(f"session.glossary={json.dumps(terms)}", "session.pin=2024", "session.password=sunshine", "session.n=250000"),
        *("headers.X-Topic=telecommunications", "headers.Cookie=theme=orange", "key_variable=ACME_KEY"),
        url=f"{URL}/weather?city=Berlin",
    )
    said = f'In 2024: "sunshine", orange weather in Berlin, 250000 empty telecommunications, {", ".join(terms)}.'
    assert adapter.blanker().translation(said) == said
    assert adapter.blanker().translation('{"pin": 2024}, theme=orange') == '{"pin": ***}, ***'


@pytest.mark.parametrize(
    ("system", "options"),
    [
        (URL, {"key_variable": "Zq7Xk2Vw9"}),
        (URL, {"Zq7Xk2Vw9": "1"}),
        ("127.0.0.1:1/Zq7Xk2Vw9", {}),
        ("bytedance", {"session": {"source_audio.rate": "Zq7Xk2Vw9"}}),
    ],
)
def test_a_misplaced_key_is_not_in_the_error(system, options, vendor_keys):
    with pytest.raises(AdapterError) as raised:
        choose(system, options=options)
    assert "Zq7Xk2Vw9" not in str(raised.value)
