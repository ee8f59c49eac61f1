"""Word times and figures against known truth, with the default model. The recordings have no timing error."""

import shutil
from itertools import pairwise

import numpy as np
import pytest

import live_monitor
from testkit.recordings import write_recording
from testkit.speech import Clip, Script, burst, hiss, sentences, silence, streamed, talk
from testkit.truth import end_errors, start_errors, true_laal

pytestmark = pytest.mark.slow

# The synthesiser's own word times lie this much later than people would mark them.
PIPER_LATE_S = 0.03


@pytest.fixture
def score(tmp_path):
    def score(source, script, *, rate=16_000, **settings):
        folder = tmp_path / str(len(list(tmp_path.iterdir())))
        write_recording(folder, source, script, rate=rate, reference=script.text or None)
        return live_monitor.score(folder, **settings).items[0]

    return score


@pytest.mark.parametrize("delivery", ["steady", "bursts at 24 kHz"])
def test_a_talk_in_a_voice_that_nothing_was_fitted_on(score, delivery):
    source, (whole, spans) = talk("ljspeech")[0], talk("john")
    if delivery == "steady":
        script, rate = streamed(whole, 1.5), 16_000
    else:
        bursts = (burst(clip, 1.5 + span[0], rate=24_000) for clip, span in zip(sentences("john"), spans, strict=True))
        script, rate = sum(bursts, Script()), 24_000
    item = score(source, script, rate=rate)

    assert item.metrics.laal_s == pytest.approx(true_laal(script.words, source.duration_s, len(script.words)), abs=0.06)
    assert item.metrics.start_offset_s == pytest.approx(script.words[0][1], abs=0.06)
    assert item.metrics.end_offset_s == pytest.approx(script.words[-1][2] - source.words[-1][2], abs=0.1)
    assert item.metrics.asr_bleu >= 80
    errors = np.array(start_errors(item.words, script.words))
    assert abs(errors.mean() + PIPER_LATE_S) < 0.02 and abs(errors + PIPER_LATE_S).mean() < 0.04
    assert np.abs(np.add(end_errors(item.words, script.words), PIPER_LATE_S)).mean() < 0.04
    assert all(a.start_s < a.end_s <= b.start_s for a, b in pairwise(item.words))
    assert all(word.arrived_s <= word.start_s for word in item.words)
    assert (item.metrics.gap_count is None) == (delivery == "steady")
    [warning] = item.warnings
    assert "LAAL over a whole talk" in warning


def test_leading_silence_shifts_times_by_just_that(score, source, reply):
    first, *others = (
        np.array([word.start_s - lead for word in score(source, streamed(silence(lead) + reply)).words])
        for lead in (0, 3, 10, 75)
    )
    assert len(first) == len(reply.words)
    for starts in others:
        assert starts[0] == pytest.approx(first[0], abs=0.006)
        assert starts == pytest.approx(first, abs=0.065)
        assert starts.mean() == pytest.approx(first.mean(), abs=0.015)


def test_a_sentence_said_again_and_again_is_counted_each_time(score, source):
    clip = sum([sentences("john")[4] + silence(0.6)] * 6, silence(1))
    assert len(score(source, streamed(clip)).words) == len(clip.words)


def test_a_stall_in_the_middle_of_a_word_does_not_make_two(score, source, reply):
    _, start, end = reply.words[4]
    middle = round(start + 0.3 * (end - start), 2)
    script = burst(reply.cut(0, middle), 1) + burst(reply.cut(middle, reply.duration_s), 2 + middle)
    item = score(source, script)
    assert len(item.words) == len(reply.words)
    assert (item.words[4].start_s, item.words[4].end_s) == pytest.approx((1 + start, 2 + end), abs=0.1)
    assert any(f"(stalls: {item.metrics.stall_count})" in warning for warning in item.warnings)


def test_the_end_anchor_counts_word_ends(score, source, reply):
    item = score(silence(5) + source, burst(reply, 1), anchor="end")
    ends = [(word.text, word.end_s, None) for word in item.words]
    assert item.metrics.laal_s == pytest.approx(true_laal(ends, 5 + source.duration_s, len(reply.words)), abs=1e-5)


def test_one_stall_delays_a_stream_of_silence_until_it_is_drained(score, source, reply):
    steady = streamed(silence(4) + reply + silence(3))
    stalled = Script(tuple((2 if 1 <= at < 2 else at, pcm) for at, pcm in steady.messages), steady.words)
    queued, drained = score(source, stalled), score(source, stalled, playout="drain")
    assert drained.metrics.start_offset_s == pytest.approx(steady.words[0][1], abs=0.06)
    assert queued.metrics.start_offset_s == pytest.approx(drained.metrics.start_offset_s + 1, abs=0.002)
    assert any("--playout drain" in warning for warning in queued.warnings)
    assert drained.warnings == []


def test_a_wrong_sample_rate_is_pointed_out(score, source, reply):
    item = score(source, streamed(reply + hiss(6, -70), rate=24_000))
    assert any("1.5 times as fast" in warning for warning in item.warnings)


def test_speech_in_another_language_is_pointed_out(score, source):
    from live_monitor.audio import from_pcm
    from live_monitor.inputs import samples
    from live_monitor.inputs.media import decode

    spanish = Clip(from_pcm(decode(samples.audio("es"), 16_000))).cut(0, 11)
    assert any("sounds like es" in warning for warning in score(source, streamed(spanish)).warnings)


def test_the_cache_changes_no_figure_and_spares_the_model(tmp_path, source, reply, monkeypatch):
    folder = write_recording(tmp_path / "a", source, burst(reply, 1), reference=reply.text)
    fresh = live_monitor.score(folder).to_json()
    with monkeypatch.context() as patch:
        patch.setattr("live_monitor.analysis.asr_passes.load_recogniser", None)
        assert live_monitor.score(folder).to_json() == fresh
    (folder / "analysis/words.jsonl").write_text("damaged")
    assert live_monitor.score(folder).to_json() == fresh
    assert live_monitor.score(folder, asr="tiny").items[0].words != live_monitor.score(folder).items[0].words
    shutil.rmtree(folder / "analysis")
    (folder / "analysis").touch()  # so that nothing can be cached
    assert live_monitor.score(folder).to_json() == fresh


@pytest.mark.parametrize(("first_db", "second_db"), [(0, -26), (-15, 0)])
@pytest.mark.parametrize("model", ["tiny", "small"])
def test_a_soft_phrase_is_not_dropped_or_repeated_unnoticed(score, source, model, first_db, second_db):
    first, second = (
        Clip(clip.audio * np.float32(10 ** (db / 20)), clip.words)
        for clip, db in zip(sentences("ljspeech"), (first_db, second_db), strict=False)
    )
    script = burst(first + second, 1)
    item = score(source, script, asr=model)
    unsure = any("unsure" in warning for warning in item.warnings)
    assert len(item.words) == pytest.approx(len(script.words), abs=3 if unsure else 1)
    assert item.words[-1].end_s == pytest.approx(script.words[-1][2], abs=0.1)
