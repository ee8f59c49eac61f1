"""Long talks from end to end: their figures, their warnings and their view."""

import asyncio
import shutil

import pytest
import sacrebleu

import live_monitor
from live_monitor import metrics
from live_monitor.models import pytorch
from testkit.command import live_monitor as command
from testkit.recordings import write_recording
from testkit.servers import Scripted, refusing, serving
from testkit.showing import drawn
from testkit.speech import Script, burst, sentences, silence
from testkit.talks import ENGLISH, INVENTION, SPANISH, falling_behind, late, said_at, write_log


class Watcher:
    def __init__(self):
        self.snapshots = []

    def update(self, snapshot):
        self.snapshots.append(snapshot)

    def item_closed(self, item):
        pass


def test_growing_lag_and_a_dropped_sentence_are_measured_from_speech(tmp_path):
    source, segments, script, lags_s = falling_behind(8, dropped=3)
    [item] = live_monitor.score(write_recording(tmp_path / "talk", source, script, segments=segments)).items
    true = [(each["start_s"], lag_s) for each, lag_s in zip(segments, lags_s, strict=True) if lag_s]
    print([each.lag_s and each.lag_s - lag_s for each, lag_s in zip(item.segments, lags_s, strict=True)])
    print(item.metrics.drift_s_per_min, metrics.drift(*zip(*true, strict=True)))
    assert [bool(each.text) for each in item.segments] == [index != 3 for index in range(8)]
    assert [each.lag_s for each in item.segments] == pytest.approx(lags_s, abs=0.35)
    assert item.metrics.drift_s_per_min == pytest.approx(metrics.drift(*zip(*true, strict=True)), rel=0.1)
    assert item.metrics.coverage == 7 / 8
    assert 60 < item.metrics.asr_bleu < 90  # the dropped sentence counts as empty


def test_the_live_view_follows_sentences_and_the_final_figures_are_those_of_score(tmp_path):
    source, segments, script, _ = falling_behind(3, dropped=None)
    rows = [f"talk {each['start_s']} {each['end_s']}\n" for each in segments]
    (tmp_path / "talk.lst").write_text("".join(rows))
    (tmp_path / "talk.txt").write_text("".join(each["reference"] + "\n" for each in segments))
    files = {"segments": tmp_path / "talk.lst", "ref_file": tmp_path / "talk.txt", "output": tmp_path / "run"}
    options = {"asr": "base", "live_asr": "tiny", "quiet_s": 5, "observer": (watcher := Watcher())}
    with serving(Scripted(script)) as url:
        live = asyncio.run(live_monitor.measure(url, source.save(tmp_path / "talk.wav"), **files, **options))
    shutil.rmtree(tmp_path / "run/talk/analysis")
    assert live_monitor.score(tmp_path / "run").to_json() == live.to_json()
    assert live.summary.coverage == 1

    shown = [each for each in watcher.snapshots if each.talk and each.talk.provisional][-1]
    assert shown.talk.provisional[0].lag_s == pytest.approx(live.items[0].segments[0].lag_s, abs=0.5)
    lines = drawn(shown, height=30).splitlines()
    assert len(lines) <= 30 and any("Scientists have" in line and "‹" in line for line in lines)


@pytest.mark.torch
def test_with_no_references_the_source_is_transcribed_and_matched_by_meaning(tmp_path):
    """The source is English too, since no other language has a voice here that Whisper understands well."""
    source, script = silence(0), Script()
    for index, sentence in enumerate([sentences("john")[at] for at in (0, 2, 5, 9)]):
        script += burst(sentence, source.duration_s + 2) if index != 1 else Script()
        source += sentence + silence(2.5)
    [item] = live_monitor.score(
        write_recording(tmp_path / "talk", source, script), segmenter="segale", asr="base"
    ).items
    assert "research ship" in item.segments[1].source_text
    assert [each.lag_s for each in item.segments] == pytest.approx([2, None, 2, 2], abs=0.35)


def test_without_the_extra_a_long_source_is_scored_as_usual_with_a_warning(tmp_path, monkeypatch, source, reply):
    monkeypatch.setattr(pytorch, "has_torch", lambda: False)
    recording = write_recording(tmp_path / "talk", source + silence(60), burst(reply, 2))
    [item] = live_monitor.score(recording, asr="base").items
    assert item.metrics.laal_s is not None and item.metrics.lag_p50_s is None
    assert any("pip install '.[models]'" in warning for warning in item.warnings)
    assert any("LAAL over a whole talk" in warning for warning in item.warnings)
    with pytest.raises(live_monitor.LiveMonitorError, match="needs PyTorch"):
        live_monitor.score(recording, segmenter="segale")


def test_a_text_log_is_scored_by_sentence_and_an_untranslated_one_counts_as_empty(tmp_path):
    texts = [*ENGLISH[:2], "", *ENGLISH[3:]]
    arguments = write_log(tmp_path, said_at(late(texts, 3)), ENGLISH)
    summary = live_monitor.score(**arguments).summary
    assert (summary.lag_p50_s, summary.stream_laal_s, summary.long_yaal_s) == pytest.approx((3, 3, 3))
    assert (summary.drift_s_per_min, summary.coverage) == pytest.approx((0, 7 / 8), abs=1e-5)
    assert summary.text_bleu == pytest.approx(sacrebleu.corpus_bleu(texts, [ENGLISH]).score)
    assert live_monitor.score(**arguments, elapsed=True).summary.lag_p50_s == pytest.approx(3.7)


def test_invented_words_have_no_lag_and_still_cost_bleu(tmp_path):
    result = live_monitor.score(**write_log(tmp_path, said_at(late(ENGLISH) | {26.5: INVENTION}), ENGLISH))
    assert [each.text for each in result.items[0].invented] == [INVENTION]
    assert result.summary.lag_p90_s == pytest.approx(2) and result.summary.text_bleu < 90


@pytest.mark.parametrize(("texts", "coverage"), [([], 0), (SPANISH, 0), (ENGLISH[:1] * 8, 1 / 8)])
def test_a_system_that_hardly_translates_has_a_coverage_and_no_lag(tmp_path, texts, coverage):
    summary = live_monitor.score(**write_log(tmp_path, said_at(late(texts)), ENGLISH)).summary
    assert (summary.coverage, summary.lag_p50_s, summary.long_yaal_s) == (coverage, None, None)
    assert "too few" in summary.not_measured["lag_p50_s"]


def test_segments_that_do_not_fit_their_references_are_refused_before_playing(tmp_path, source_file):
    (tmp_path / "talk.lst").write_text("talk 0 0.5\ntalk 0.5 1\n")
    (tmp_path / "talk.txt").write_text("One.\nTwo.\nThree.\n")
    with refusing() as url:
        done = command("run", url, source_file, "--segments", "talk.lst", "--ref-file", "talk.txt", cwd=tmp_path)
    assert done.returncode == 2 and not (tmp_path / "runs").exists()
    assert all(part in done.stderr for part in ("talk.txt", "talk.lst", "3 lines", "2 segments"))
