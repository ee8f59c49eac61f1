"""No `${name}` is sent as it was typed, unless the user says so."""

import json

import pytest

from live_monitor_adapters import AdapterError
from live_monitor_adapters.base import Languages
from live_monitor_adapters.registry import choose

URL = "ws://127.0.0.1:9/live"


def profile(folder, options, url=URL):
    (folder / "acme.toml").write_text(f'adapter = "json"\nurl = "{url}"\n[options]\n{options}')
    return str(folder / "acme.toml")


@pytest.mark.parametrize(
    ("option", "value", "name"),
    [
        ("greeting", '[{ start = { to = ["${target_lang}"] } }]', "target_lang"),
        ("headers", '{ Authorization = "Bearer ${ACME_KEY}" }', "ACME_KEY"),
        ("subprotocols", '["${TOKEN}"]', "TOKEN"),
        ("session", '{ from = "${source-lang}" }', "source-lang"),
        ("send", '{ data = "${Audio}" }', "Audio"),
        ("end", '{ data = "${audio}" }', "audio"),
        ("end", f'{{ data = "${{{"k" * 40}}}" }}', "..."),
    ],
)
def test_an_unknown_placeholder_is_named_with_its_option(tmp_path, option, value, name):
    with pytest.raises(AdapterError) as caught:
        choose(profile(tmp_path, f"{option} = {value}"))
    assert f"option {option} of the json adapter has an unknown placeholder, ${{{name}}}." in str(caught.value)


def test_one_in_the_url_is_named(tmp_path):
    with pytest.raises(AdapterError, match=r"the URL has an unknown placeholder, \$\{to\}. It takes .*\$\{lang\}"):
        choose(profile(tmp_path, "", URL + "?to=${to}"))


def test_a_placeholder_of_text_is_not_sent_with_audio(tmp_path):
    with pytest.raises(AdapterError, match=r"has \$\{last\}, and the source is audio"):
        choose(profile(tmp_path, 'send = { data = "${audio}", last = "${last}" }'))


def test_two_dollars_send_one(tmp_path):
    [greeting] = choose(profile(tmp_path, 'greeting = { say = "$${name} in ${lang}" }')).wire().greeting()
    assert json.loads(greeting) == {"say": "${name} in en"}


@pytest.mark.usefixtures("vendor_keys")
@pytest.mark.parametrize("name", ["gemini", "palabra", "azure", "simulstream"])
def test_a_vendors_session_is_filled_in(name):
    adapter = choose(URL, name, {"session": {"note": "into ${locale}"}}, Languages("de", "en"))
    assert "into de-DE" in "".join(map(str, adapter.wire().greeting()))
