"""Faults of the source: it is silent, or changes after the check, or between a run and its resuming."""

import json
import threading

import pytest

import live_monitor_replay as recordings
from live_monitor import InputError, score
from live_monitor.audio import to_pcm, wav_bytes
from live_monitor.models.recognisers import hearing
from live_monitor.running import caller, folder, runner
from live_monitor.running.caller import load_models
from live_monitor.running.planning import plan
from testkit.recordings import write_recording
from testkit.servers import Scripted, serving
from testkit.speech import Script, burst, silence
from tests.inputs.test_media import noise

ROW = {"id": "a", "audio": "a.wav", "start": 0, "end": 0.5, "reference": "One", "reference_audio": "ref.wav"}


def save(path, seed, rate=16_000):
    path.write_bytes(wav_bytes(to_pcm(noise(rate, seed)), rate))


def planned(top, row=ROW, url="ws://127.0.0.1:1", count=2, **arguments):
    rows = [row, {"id": "b", "audio": "b.wav"}][:count]
    (top / "set.jsonl").write_text("".join(json.dumps(each) + "\n" for each in rows))
    return plan(url, top / "set.jsonl", {"output": top / "run", **arguments})


def record(top, ended_by="quiet", count=2):
    first = planned(top, count=count)
    for item in first.items:
        first.create(item, top / "run" / item.folder_name)
        writer = recordings.Writer(top / "run" / item.folder_name)
        writer.add(recordings.End(0, ended_by))
        writer.close()


def left(top, row=ROW, count=2):
    return [item.id for item in folder.still_to_play(planned(top, row, count=count, resume=True), top / "run")]


@pytest.fixture
def top(tmp_path):
    for seed, name in enumerate(["a.wav", "b.wav", "ref.wav"]):
        save(tmp_path / name, seed, 44_100)
    return tmp_path


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize(("name", "what"), [("a.wav", "source"), ("ref.wav", "reference audio")])
def test_resuming_is_refused_once_a_file_holds_other_audio_of_the_same_length(top, name, what, count):
    record(top, count=count)
    (top / name).write_bytes((top / name).read_bytes() + b"TAG")
    assert left(top, count=count) == []
    save(top / name, 9, 44_100)
    with pytest.raises(InputError, match=f"the {what} of a is not the audio that its recording holds"):
        left(top, count=count)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"start": 0.25, "end": 0.75}, "the source of a"),
        ({"end": 0.6}, "the source of a"),
        ({"reference_audio": None}, "the reference audio of a"),
        ({"reference": "Two"}, "its reference was 'One'"),
    ],
)
def test_resuming_is_refused_once_a_cut_or_a_reference_has_changed(top, change, cause):
    record(top)
    with pytest.raises(InputError, match=cause):
        left(top, ROW | change)


def test_an_item_that_is_played_again_anyway_may_have_new_audio(top):
    record(top, "error")
    (top / "b.wav").write_bytes(wav_bytes(to_pcm(noise(50_000)), 16_000))
    assert left(top) == ["a", "b"]


def test_a_run_from_before_a_pacing_field_existed_can_be_resumed(top):
    record(top)
    header = json.loads((path := top / "run/a/header.json").read_text())
    header["pacing"] = {name: header["pacing"][name] for name in ("frame_ms", "quiet_s", "max_tail_s", "network")}
    path.write_text(json.dumps(header))
    assert left(top) == []


@pytest.mark.parametrize("run", ["run", "run/one-of-several-systems"])
def test_a_run_is_resumed_with_the_recognisers_that_it_began_with(top, run):
    first = planned(top, asr="small", live_asr="base")
    first.create(first.items[0], top / run / "a")
    assert folder.still_to_play(resumed := planned(top, resume=True), top / run) == resumed.items
    assert (resumed.settings.asr, resumed.settings.live_asr) == ("small", "base")
    with pytest.raises(InputError, match=r"settings\.asr was 'small'"):
        folder.still_to_play(planned(top, resume=True, asr="parakeet"), top / run)


@pytest.mark.parametrize(
    ("row", "parallel", "needed"),
    [({}, 1, set()), ({}, 2, {"parakeet"}), ({"source_lang": "zh"}, 2, {"small"})],
)
def test_the_model_of_a_source_that_is_heard_during_a_call_is_fetched_before(top, monkeypatch, row, parallel, needed):
    def load(name, settings, *_, of_source=False):
        if of_source and settings.source_languages:
            loaded.add(hearing(name, settings.source_languages))

    loaded = set()
    monkeypatch.setattr(caller, "load_recogniser", load)
    monkeypatch.setattr(caller, "encoder_for", lambda _: None)
    load_models(planned(top, ROW | row, count=1, lang="ko", parallel=parallel))
    assert loaded == needed


@pytest.mark.slow
def test_a_source_that_is_lost_after_the_check_is_not_the_systems_failure(top, reply, caplog):
    with serving(Scripted(burst(reply, 0.1))) as url:
        checked = planned(top, url=url, asr="tiny", live_asr="none", quiet_s=0.5, word_lag=False)
        load_models(checked)
        (top / "b.wav").write_bytes(b"")
        [result] = runner.run_plans([checked], None, threading.Event()).values()
    assert ([item.id for item in result.items], result.unplayed, result.summary.failure_rate) == (["a"], 1, 0)
    assert any(each.startswith("b was not played:") and "is empty" in each for each in caplog.messages)


def test_a_run_none_of_whose_sources_is_left_ends_with_the_cause(top):
    checked = planned(top)
    for name in ("a.wav", "b.wav"):
        (top / name).unlink()
    with pytest.raises(InputError, match=r"cannot read .*a\.wav"):
        runner.run_plans([checked], None, threading.Event())


@pytest.mark.slow
def test_silence_in_answer_to_silence_is_put_down_to_the_source(tmp_path):
    [item] = score(write_recording(tmp_path / "a", silence(1), Script()), asr="tiny").items
    assert "none was found in the source either" in item.verdict.reason
