"""`run --lang de,fr`: what is planned, what references mean, and the one run that it makes."""

import asyncio
import json

import pytest

import live_monitor
from live_monitor import InputError
from live_monitor.cli import settings_file
from live_monitor.running.targets import plan_targets
from live_monitor.settings import MEASURING
from testkit.servers import Scripted, serving
from testkit.speech import Script, silence

URL = "ws://127.0.0.1:9/${lang}"
SAID = {"de": "Wir beginnen heute mit dem ersten Punkt.", "fr": "Nous commençons par le premier point."}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    silence(0.3).save(tmp_path / "a.wav")
    for language, text in SAID.items():
        (tmp_path / f"refs.{language}.txt").write_text(text, encoding="utf-8")
    (tmp_path / "plain.csv").write_text("id,audio,reference\na,a.wav,Hallo\n")
    (tmp_path / "both.csv").write_text("id,audio,reference_de,reference_fr\na,a.wav,Hallo,Salut\nb,a.wav,OK,OK\n")
    return tmp_path


def references(source, **arguments):
    return [(item.id, item.annotations.reference) for item in plan_targets(URL, source, arguments).items]


@pytest.mark.parametrize("lang", ["fr,pt-BR", " fr, pt-BR,", ["fr", "pt-BR"], ("fr", "pt-BR")])
def test_each_call_asks_for_its_own_language(folder, lang):
    plan = plan_targets(URL, "a.wav", {"lang": lang, "repeat": 2})
    assert [item.folder_name for item in plan.items] == ["a-fr", "a-pt-BR", "a-2-fr", "a-2-pt-BR"]
    for item in plan.items:
        job, header = plan.create(item, folder / item.folder_name), plan.header(item, 1)
        assert job.lang == header.settings["lang"] == header.output_name == item.output_name
        assert header.source_id == "a"


@pytest.mark.parametrize("written", ['"de,fr"', '["de", "fr"]'])
def test_a_settings_file_takes_a_list_and_a_reference_for_each(folder, written):
    (folder / "s.toml").write_text(f'lang = {written}\nref_file = "refs.{{lang}}.txt"')
    found = references("a.wav", **settings_file.read(folder / "s.toml", MEASURING))
    assert found == [("a-de", SAID["de"]), ("a-fr", SAID["fr"])]


def test_each_language_has_its_own_references_in_a_test_set_and_in_the_sample(folder):
    assert references("both.csv", lang="de,fr") == [
        ("a-de", "Hallo"),
        ("a-fr", "Salut"),
        ("b-de", "OK"),
        ("b-fr", "OK"),
    ]
    (_, german), (_, french), (_, japanese) = references(None, lang="de,fr,ja")
    assert german and french and german != french and japanese is None


def test_one_language_is_an_ordinary_run_and_two_regions_may_share_a_reference(folder):
    assert references("a.wav", lang=["fr"], ref_file="refs.{lang}.txt") == [("a", SAID["fr"])]
    assert references("a.wav", lang="pt-BR,pt-PT", ref="Olá") == [("a-pt-BR", "Olá"), ("a-pt-PT", "Olá")]


@pytest.mark.parametrize(
    ("source", "arguments", "words"),
    [
        ("a.wav", {"ref": "Hallo"}, "--ref is in one language"),
        ("a.wav", {"ref_file": "refs.de.txt"}, r"--ref-file is in one language.* refs\.\{lang\}\.txt"),
        ("a.wav", {"ref_audio": "a.wav"}, "--ref-audio is in one language"),
        ("a.wav", {"ref_file": "refs.{lang}.txt", "lang": "de,ja"}, r"refs\.ja\.txt"),
        ("plain.csv", {}, "the same reference for de and fr.* reference_de"),
        ("both.csv", {"lang": "de,ja"}, "has translations into de, fr, but --lang is ja"),
        ("a.wav", {"lang": "de,fr,DE"}, "names DE twice"),
        ("a.wav", {"lang": "de-DE,klingon"}, "unknown language 'klingon'"),
        ("a.wav", {"lang": []}, "--lang cannot be"),
        ("a.wav", {"lang": ["de", 3]}, "--lang cannot be"),
        ("a.wav", {"parallel": [1, 2]}, "a load test is of one language"),
    ],
)
def test_what_cannot_serve_several_languages_is_refused(folder, source, arguments, words):
    with pytest.raises(InputError, match=words):
        plan_targets(URL, source, {"lang": "de,fr"} | arguments)


def test_a_watch_and_a_file_are_in_one_language(folder):
    with pytest.raises(InputError, match="Start one for each"):
        live_monitor.watch(URL, "a.wav", lang="de,fr")
    with pytest.raises(InputError, match="--lang takes one language here"):
        live_monitor.score("a.wav", lang="de-DE,fr")


class Captioner:
    """Writes the language that its path asks for, French a second later. It drops the first call in French."""

    def __init__(self):
        self.asked = []

    async def __call__(self, connection):
        self.asked.append(language := connection.request.path.strip("/"))
        if self.asked == ["de", "fr"]:
            return connection.transport.abort()
        script = Script(((2 + (language == "fr"), SAID[language]),))
        await Scripted(script, then=lambda connection: connection.close())(connection)


@pytest.mark.slow
def test_one_run_holds_every_language_and_is_resumed_scored_and_chosen_from(folder, source):
    source.save(folder / "talk.wav")
    quick = {"asr": "tiny", "live_asr": "none", "word_lag": False, "expect": "text", "options": {"text": True}}
    asked = {"lang": "de,fr", "output": "run", "ref_file": "refs.{lang}.txt", "source_lang": "en", **quick}
    with serving(system := Captioner()) as url:
        first = asyncio.run(live_monitor.measure(url + "/${lang}", "talk.wav", **asked))
        result = asyncio.run(live_monitor.measure(url + "/${lang}", "talk.wav", resume=True, **asked))
        with pytest.raises(InputError, match="it holds talk-de, which is not among"):
            asyncio.run(live_monitor.measure(url + "/${lang}", "talk.wav", resume=True, **asked | {"lang": "fr"}))
    assert [(each.name, each.exit_status) for each in first.outputs] == [("fr", 3), ("de", 0)]
    assert system.asked == ["de", "fr", "fr"]
    french, german = (each.summary for each in result.outputs)
    assert french.laal_s - german.laal_s > 0.5 and french.text_bleu == german.text_bleu == 100
    assert (french.played_again, german.played_again, result.summary.played_again) == (1, 0, 1)
    assert json.loads(live_monitor.score("run").to_json()) == json.loads((folder / "run/result.json").read_text())

    alone = live_monitor.score("run", lang="de", ref="Etwas ganz anderes steht hier.")
    assert [item.id for item in alone.items] == ["talk-de"] and alone.exit_status == 0 and alone.summary.text_bleu < 20
    (folder / "refs.fr.txt").write_text("Tout autre chose est écrit ici.", encoding="utf-8")
    french, german = (each.summary for each in live_monitor.score("run", ref_file="refs.{lang}.txt").outputs)
    assert french.text_bleu < 20 and german.text_bleu == 100
    with pytest.raises(InputError, match="--ref-file is in one language"):
        live_monitor.score("run", ref_file="refs.de.txt")
    with pytest.raises(InputError, match=r"has no output 'ja'\. Give --lang one or more of: de, fr"):
        live_monitor.score("run", lang="ja")
