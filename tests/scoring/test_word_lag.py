"""Word lag from recordings whose true lag is known, with real models."""

import csv
import json
import os
import shutil

import pytest

import live_monitor
from live_monitor.models import bert_files
from live_monitor.models.whisper_files import converted_folder, model_folder, spellings_file
from live_monitor.scoring import by_word
from live_monitor.settings import MINILM
from testkit.command import live_monitor as command
from testkit.recordings import write_recording
from testkit.speech import Script, burst, sentences, silence, streamed, talk

pytestmark = pytest.mark.slow

SOURCE = silence(2) + sentences("john")[1]
# Its translation, with the word that each part follows.
SPANISH = {"lives": "Vive", "in": "en", "total": "total", "darkness": "oscuridad", "and": "y", "feeds": "se alimenta"}
SPANISH |= {"on": "de", "tiny": "diminutos", "shrimp": "camarones."}


def score(folder, script, source=SOURCE, recording=None, **settings):
    write_recording(folder, source, script, **recording or {})
    return live_monitor.score(folder, **{"asr": "tiny"} | settings).items[0]


def captions(words, late_s):
    return Script(tuple((start_s + late_s, f"{text} ") for text, start_s, _ in words))


@pytest.mark.parametrize("delay_s", [0.5, 2.5])
def test_an_echo_reads_as_its_delay_whatever_silence_is_in_front(tmp_path, delay_s):
    item = score(tmp_path / "item", streamed(SOURCE, delay_s))
    assert item.metrics.word_lag_s == pytest.approx(delay_s, abs=0.03)
    assert item.metrics.linked_share > 0.8 and item.metrics.length_ratio == pytest.approx(1, abs=0.03)
    assert item.metrics.word_lag_drift_s_per_min is None and "45 s" in item.not_measured["word_lag_drift_s_per_min"]
    for link in item.links:
        source, word = item.source_words[link.source], item.words[link.word]
        assert source.text.lower() == word.text.lower()
        assert link.lag_s == pytest.approx(word.start_s - source.start_s, abs=1e-5)


def test_a_steady_echo_of_a_talk_has_no_drift(tmp_path):
    source, _ = talk("john")
    metrics = score(tmp_path / "item", streamed(source, 1), source).metrics
    assert metrics.word_lag_s == pytest.approx(1, abs=0.03)
    assert metrics.word_lag_drift_s_per_min == pytest.approx(0, abs=0.03)


def test_the_lag_is_split_into_framing_caption_audio_and_playout(tmp_path):
    """Each caption comes 1 s after its word. All the audio comes at once, 2 s after the source has ended."""
    arrives_s, spoken = SOURCE.duration_s + 2, sentences("john")[1]
    item = score(tmp_path / "item", captions(SOURCE.words, 1) + Script(((arrives_s, spoken.pcm),)))
    assert item.metrics.word_lag_s == pytest.approx(arrives_s - 2, abs=0.04)
    assert 0 < item.metrics.lag_framing_s <= 0.02 and item.metrics.lag_to_caption_s == pytest.approx(1, abs=0.1)
    for link in item.links:
        assert link.playout_s == pytest.approx(item.words[link.word].start_s - arrives_s, abs=1e-5)
        assert link.framing_s + link.system_s + link.playout_s == pytest.approx(link.lag_s, abs=1e-5)
        assert link.to_caption_s + link.caption_to_audio_s == pytest.approx(link.system_s + link.playout_s, abs=1e-5)


def test_text_in_another_language_has_a_word_lag(tmp_path):
    starts_s = {text.strip(".,").lower(): start_s for text, start_s, _ in SOURCE.words}
    script = Script(tuple((starts_s[english] + 2, f"{spanish} ") for english, spanish in SPANISH.items()))
    item = score(tmp_path / "item", script, lang="es")
    assert item.metrics.word_lag_s == pytest.approx(2, abs=0.1) and not item.words
    assert item.metrics.lag_playout_s == 0 and "no audio" in item.not_measured["lag_caption_to_audio_s"]


@pytest.mark.parametrize(
    ("script", "reason"),
    [(burst(sentences("ljspeech")[3], 4), "too little of the output matches"), (Script(), "no speech was heard")],
    ids=["unrelated", "silent"],
)
def test_no_translation_has_no_lag_and_meets_no_budget(tmp_path, script, reason):
    write_recording(tmp_path / "item", SOURCE, script)
    result = live_monitor.score(tmp_path, asr="tiny", budgets=["word_lag_s<100"])
    assert result.summary.word_lag_s is None and reason in result.summary.not_measured["word_lag_s"]
    assert result.summary.linked_share == 0 and not result.budgets[0].met and not result.items[0].links


def test_one_sentence_of_a_whole_talk_is_too_little(tmp_path):
    source, spans = talk("john")
    item = score(tmp_path / "item", streamed(source.cut(0, spans[0][1]), 1), source)
    assert item.metrics.word_lag_s is None and "too few" in item.not_measured["word_lag_s"]


def test_half_a_talk_has_a_lag_and_is_doubted(tmp_path):
    source, spans = talk("john")
    item = score(tmp_path / "item", captions(source.cut(0, spans[len(spans) // 2][0]).words, 1), source)
    assert item.metrics.word_lag_s == pytest.approx(1, abs=0.1) and item.verdict.cause == "stopped_early"
    assert item.metrics.delivered_share == pytest.approx(0.5, abs=0.1)


def test_a_language_that_links_poorly_is_warned_of(tmp_path):
    item = score(tmp_path / "item", Script(((6, "完全な暗闇に住み、小さなエビを食べます。"),)), lang="ja")
    assert any("link poorly" in each for each in item.warnings)
    item = score(tmp_path / "unknown", Script(((6, "Anaishi gizani na hula uduvi wadogo."),)), lang="sw")
    assert any("not trained on sw" in each and "LaBSE" in each for each in item.warnings)


def test_a_call_that_the_user_cut_counts_only_the_words_that_were_played(tmp_path):
    source, _ = talk("john")
    item = score(tmp_path / "item", streamed(source, 0.5), source, {"ended_by": "interrupted", "ended_s": 10})
    assert item.source_words[-1].start_s < 10 and item.metrics.linked_share > 0.7


def test_a_given_transcript_takes_the_place_of_the_recognised_words(tmp_path):
    text = SOURCE.text.upper()
    item = score(tmp_path / "right", streamed(SOURCE, 1), recording={"source_text": text})
    assert [word.text for word in item.source_words] == text.split()
    assert [word.start_s for word in item.source_words] == pytest.approx([at for _, at, _ in SOURCE.words], abs=0.15)
    assert item.metrics.word_lag_s == pytest.approx(1, abs=0.03)
    wrong = score(tmp_path / "wrong", streamed(SOURCE, 1), recording={"source_text": sentences("john")[5].text})
    assert wrong.metrics.word_lag_s == pytest.approx(1, abs=0.03) and any("differs" in each for each in wrong.warnings)


def test_turning_it_off_changes_nothing_else(tmp_path):
    on, off = (score(tmp_path / str(each), streamed(SOURCE, 1), word_lag=each) for each in (True, False))
    assert off.not_measured["word_lag_s"] == by_word.TURNED_OFF and not off.source_words
    others = set(on.metrics.names) - set(by_word.NAMES)
    assert {name: on.metrics[name] for name in others} == {name: off.metrics[name] for name in others}
    assert (on.source_text, on.words, on.warnings) == (off.source_text, off.words, off.warnings)


def test_the_command_leads_with_it_and_exports_the_links(tmp_path):
    write_recording(tmp_path / "run", SOURCE, streamed(SOURCE, 2))
    done = command("score", tmp_path / "run", "--asr", "tiny")
    assert "2.0 s behind the speaker (9 words in 10 within 2.0 s)" in done.stdout
    assert done.stdout.index("behind the speaker") < done.stdout.index("\nLAAL")
    assert "ord lag" not in command("score", tmp_path / "run", "--asr", "tiny", "--no-word-lag").stdout
    command("export", tmp_path / "run", "--asr", "tiny", "--to", "csv", "-o", tmp_path / "out")
    with (tmp_path / "out/links.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 5 and all(float(row["lag_s"]) == pytest.approx(2, abs=0.1) for row in rows)


def test_offline_a_missing_model_costs_only_word_lag_and_only_until_it_is_there(tmp_path):
    def scored():
        done = command("score", tmp_path / "run", "--asr", "tiny", "--json", env=offline)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)["summary"]

    models = tmp_path / "models"
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub"), "LIVE_MONITOR_CACHE": str(models)}
    write_recording(tmp_path / "run", SOURCE, streamed(SOURCE, 1))
    spellings_file("tiny")
    shutil.copytree(model_folder("tiny"), models / converted_folder("tiny").name)
    lacking = scored()
    assert lacking["laal_s"] and lacking["word_lag_s"] is None and "MiniLM" in lacking["not_measured"]["word_lag_s"]

    encoder = bert_files.model_folder(MINILM)
    (models / encoder.name).symlink_to(encoder)
    assert scored()["word_lag_s"] == pytest.approx(1, abs=0.03)


def test_a_model_that_knows_only_english_says_what_word_lag_needs(tmp_path):
    item = score(tmp_path / "item", captions(SOURCE.words, 1), asr="tiny.en")
    assert item.metrics.text_laal_s and "knows only English" in item.not_measured["word_lag_s"]
