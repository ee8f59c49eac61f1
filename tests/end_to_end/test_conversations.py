"""Conversations in speech, through the real recogniser."""

import json

import pytest

import live_monitor
from live_monitor.analysis.sound import Inspection
from testkit.command import live_monitor as command
from testkit.conversations import sample_sentence, spoken_call
from testkit.recordings import ns, write_recording
from testkit.speech import Script, burst, sentences, silence


def test_two_files_of_a_two_way_call_give_each_direction_its_own_gap(tmp_path):
    source, heard = (clip.save(tmp_path / f"{at}.wav") for at, clip in enumerate(spoken_call(gaps_s=(0.5, 1.5))))
    done = command("score", source, "--heard", heard, "--between", "en,fr", "--budget", "turn_gap_s<1", "--json")
    [item] = json.loads(done.stdout)["items"]
    assert done.returncode == 1 and item["verdict"]["state"] == "ok"
    assert [each["direction"] for each in item["turns"]] == ["en-fr", "fr-en"] * 2
    gaps_s = {name: own["metrics"]["turn_gap_s"] for name, own in item["directions"].items()}
    assert gaps_s == pytest.approx({"en-fr": 0.5, "fr-en": 1.5}, abs=0.15)


def test_a_copy_of_one_speaker_does_not_fail_the_translation_of_the_other(tmp_path, monkeypatch):
    monkeypatch.setattr(Inspection, "leak", None)  # as when its delay jumps, so that it is not taken out
    source, script = silence(0.3), Script()
    for language, number in ("en", 4), ("fr", 6):
        script += burst(answer := sample_sentence("fr", number), source.duration_s + 2)
        source += sample_sentence(language, number) + silence(answer.duration_s)
    folder = write_recording(tmp_path / "call", source, script, settings={"between": "en,fr"})
    [item] = live_monitor.score(folder).items
    verdicts = {name: own.verdict.state for name, own in item.directions.items()}
    assert verdicts == {"en-fr": "ok", "fr-en": "failed"} and item.verdict.state == "failed"


def test_only_speech_counts_as_taken_back(tmp_path, source, reply):
    taken_back = sentences("john")[2]
    cancel = {"type": "cancel", "at_ns": ns(3.3 + reply.duration_s)}
    script = burst(reply + silence(4) + taken_back, 3)
    [item] = live_monitor.score(
        write_recording(tmp_path / "call", source, script, events=[cancel]), word_lag=False
    ).items
    kept_s, lost_s = (clip.words[-1][2] - clip.words[0][1] for clip in (reply, taken_back))
    assert item.metrics.cancelled_share == pytest.approx(lost_s / (kept_s + lost_s), abs=0.05)
