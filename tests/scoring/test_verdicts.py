"""Broken systems fail, healthy ones do not, and what is no translation moves no figure. With real models."""

import json
from xml.etree import ElementTree

import pytest

import live_monitor
from live_monitor import comparison
from live_monitor.views import junit
from testkit.channels import espeak, levelled, mixed, through_opus
from testkit.command import live_monitor as command
from testkit.recordings import ns, write_recording
from testkit.speech import Script, burst, sentences, silence, streamed

pytestmark = pytest.mark.slow

SOURCE = silence(1) + levelled(sentences("john")[1])
# Another voice says the same: a translation whose every word is known.
ANSWER = levelled(espeak(SOURCE.text))
OTHER = levelled(sentences("ljspeech")[0])
OFFSETS = ("laal_s", "start_offset_s", "end_offset_s")


def scored(folder, script, source=SOURCE, recording=None, **settings):
    write_recording(folder / "a", source, script, **recording or {})
    return live_monitor.score(folder, **{"asr": "tiny", "budgets": ["laal_s<100"]} | settings)


def captions(text, at_s=3):
    return Script(tuple((at_s + index / 4, f"{word} ") for index, word in enumerate(text.split())))


def assert_failed(result, cause):
    [item] = result.items
    assert (item.verdict.state, item.verdict.cause, result.exit_status) == ("failed", cause, 3)
    assert item.warnings[0] == item.verdict.reason and result.summary.failed_by_cause == {cause: 1}
    assert result.summary.laal_s is None and result.summary.word_lag_s is None and not result.budgets[0].met


def assert_same_figures(item, clean, within_s):
    assert item.verdict.state == "ok"
    assert [item.metrics[name] for name in OFFSETS] == pytest.approx([clean[name] for name in OFFSETS], abs=within_s)


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    [item] = scored(tmp_path_factory.mktemp("clean"), streamed(ANSWER, 3), ref=SOURCE.text).items
    assert item.verdict.state == "ok" and not (item.leak or item.announcements)
    return item.metrics


def test_calls_with_only_captions_fail_once_any_call_spoke(tmp_path, clean):
    for name, speech in (("a", Script()), ("b", streamed(ANSWER, 3))):
        write_recording(tmp_path / name, SOURCE, captions(SOURCE.text, 1.5) + speech, reference=SOURCE.text)
    result = live_monitor.score(tmp_path, asr="tiny")
    assert [item.verdict.cause for item in result.items] == ["no_audio", None] and result.exit_status == 3
    assert result.summary.laal_s == clean.laal_s and result.summary.text_bleu < 50
    assert result.items[0].system_text == SOURCE.text and result.items[0].metrics.laal_s is None

    by_text = live_monitor.score(tmp_path, asr="tiny", expect="text")
    assert by_text.exit_status == 0 and by_text.items[0].metrics.laal_s == by_text.items[1].metrics.laal_s
    first = command("score", tmp_path, "--asr", "tiny").stdout.splitlines()[0]
    assert "FAILED (no_audio)" in first


@pytest.mark.parametrize(
    ("system", "expect"),
    [({"adapter": "gemini"}, None), ({"adapter": "json", "options": {"audio_path": "a"}}, None), ({}, "speech")],
)
def test_a_system_that_owes_speech_fails_with_only_captions(tmp_path, system, expect):
    assert_failed(scored(tmp_path, captions(SOURCE.text), recording={"system": system}, expect=expect), "no_audio")


def test_a_system_that_owes_text_fails_with_only_speech(tmp_path):
    assert_failed(scored(tmp_path, streamed(ANSWER, 3), expect="text"), "no_text")


@pytest.mark.parametrize(
    "script", [streamed(SOURCE, 1), burst(sentences("john")[0], 3), captions(SOURCE.text)], ids=["echo", "said", "text"]
)
def test_output_in_the_language_of_the_source_fails_as_untranslated(tmp_path, script):
    result = scored(tmp_path, script, lang="de", ref="Es lebt in völliger Dunkelheit und frisst winzige Garnelen.")
    assert_failed(result, "untranslated")
    item = result.items[0]
    assert (item.words or item.text_words) and (result.summary.asr_bleu or result.summary.text_bleu or 0) == 0


@pytest.mark.parametrize(
    ("script", "lang"),
    [
        (burst(espeak("Sorry, the service is not available."), 1.5), "en"),
        (captions("Der Dienst ist leider nicht verfügbar."), "de"),
        (captions("Bananas are yellow."), "en"),
    ],
    ids=["spoken", "written", "unrelated"],
)
def test_an_apology_is_no_translation(tmp_path, script, lang):
    result = scored(tmp_path, script, recording={"source_text": SOURCE.text}, lang=lang, source_lang="en", asr="small")
    assert_failed(result, "no_translation")


def test_unrelated_speech_of_the_right_length_is_doubted_unless_it_is_the_reference(tmp_path):
    result = scored(tmp_path, burst(OTHER, 3))
    assert (result.items[0].verdict.state, result.items[0].verdict.cause) == ("doubtful", "no_translation")
    assert result.exit_status == 1 and result.budgets[0].doubt
    assert live_monitor.score(tmp_path, asr="tiny", ref=OTHER.text).items[0].verdict.state == "ok"


@pytest.mark.parametrize(("text", "at_s"), [("Translation started.", 1.2), ("Hi there, folks!", 0.1)])
def test_a_greeting_moves_no_figure(tmp_path, clean, text, at_s):
    [item] = scored(tmp_path, burst(levelled(espeak(text)), at_s) + streamed(ANSWER, 3), ref=SOURCE.text).items
    assert_same_figures(item, clean, 0.1)
    assert len(item.announcements) == 1 and any("greeting" in each for each in item.warnings)


def test_an_echo_with_a_greeting_is_still_an_echo(tmp_path):
    [item] = scored(tmp_path, burst(levelled(espeak("Translation started.")), 1.2) + streamed(SOURCE, 3)).items
    assert (item.verdict.state, item.leak) == ("ok", None)
    assert item.metrics.start_offset_s == pytest.approx(SOURCE.words[0][1] + 3, abs=0.1)


@pytest.mark.parametrize(("db", "channel"), [(0, through_opus), (-20, lambda clip: clip)])
def test_the_source_under_the_translation_is_taken_out_and_noted(tmp_path, clean, db, channel):
    output = channel(mixed(silence(3) + ANSWER, silence(0.2) + SOURCE, db))
    [item] = scored(tmp_path, streamed(output, rate=24_000), recording={"rate": 24_000}, ref=SOURCE.text).items
    assert_same_figures(item, clean, 0.15)
    assert (item.leak.delay_s, item.leak.level_db) == (pytest.approx(0.2, abs=0.02), pytest.approx(db, abs=2))
    assert any("source is audible" in each for each in item.warnings)


def test_a_wrong_rate_is_named_gives_no_verdict_and_can_be_put_right(tmp_path):
    speech = sentences("john")[0]
    result = scored(tmp_path, burst(speech, 2, chunk_s=0.1, rate=22_050), recording={"reference": speech.text})
    [item] = result.items
    assert (item.verdict.state, item.verdict.cause) == ("doubtful", "sample_rate")
    assert (item.output_rate, item.output_rate_origin, item.likely_output_rate) == (16_000, "assumed", 22_050)
    junit.write(tmp_path / "a.xml", {"": result})
    suites = ElementTree.parse(tmp_path / "a.xml")
    assert "22050" in suites.find(".//skipped").get("message") and "doubtful" in suites.find(".//failure").get(
        "message"
    )

    rescued = live_monitor.score(tmp_path, asr="tiny", output_rate=22_050)
    assert rescued.items[0].verdict.state == "ok" and "output-rate:22050" in rescued.signature
    assert rescued.items[0].words[-1].end_s == pytest.approx(2 + speech.words[-1][2], abs=0.15)
    compared = comparison.compare([result, rescued], ["wrong", "right"])
    assert "doubtful" in compared.metrics["laal_s"].differences[1].statement and "22050" in compared.warnings[-1]


def test_the_rate_of_a_stream_that_never_stops_is_read_off_its_pace(tmp_path):
    script = streamed(silence(2) + ANSWER + silence(9), rate=24_000)
    [item] = scored(tmp_path, script, recording={"ended_s": 14}, word_lag=False).items
    assert item.likely_output_rate == 24_000 and "1.5 times as fast" in item.verdict.reason


@pytest.mark.parametrize(
    "event",
    [
        {"type": "cancel"},
        {
            "type": "note",
            "kind": "warning",
            "detail": "it interrupted itself. A client would have dropped the queued speech that is scored here",
        },
    ],
    ids=["event", "note"],
)
def test_cancelled_speech_is_not_scored(tmp_path, clean, event):
    events = [event | {"at_ns": ns(3 + ANSWER.duration_s + 0.1)}]
    script = burst(ANSWER + silence(0.2) + OTHER, 3)
    [item] = scored(tmp_path, script, recording={"events": events}, ref=SOURCE.text).items
    assert_same_figures(item, clean, 0.05)
    assert any("cancelled" in each for each in item.warnings)


def test_audio_that_no_event_lists_is_pointed_out(tmp_path):
    write_recording(tmp_path / "a", SOURCE, streamed(ANSWER, 3))
    with (tmp_path / "a/output.pcm").open("ab") as file:
        file.write(silence(2).pcm)
    verdict = live_monitor.score(tmp_path, asr="tiny").items[0].verdict
    assert verdict.cause == "damaged" and "2 s of audio" in verdict.reason


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ("Yes.", "Ja."),
        ("Barack Obama, Angela Merkel, Emmanuel Macron.", "Barack Obama, Angela Merkel, Emmanuel Macron."),
        ("He told the whole crowd, I have a dream today.", "Er sagte der ganzen Menge: I have a dream today."),
        ("Sorry, the service is not available.", "Der Dienst ist leider nicht verfügbar."),
    ],
)
def test_one_word_names_quotations_and_a_translated_apology_are_healthy(tmp_path, source, said):
    settings = {"lang": "de", "source_lang": "en", "asr": "parakeet"}
    result = scored(tmp_path, captions(said, 4), espeak(source), {"source_text": source}, **settings)
    assert json.loads(result.to_json())["items"][0]["verdict"]["state"] == "ok" and not result.items[0].announcements
