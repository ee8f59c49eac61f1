"""Scoring a stereo file made elsewhere, and the instrument's floor."""

import json
import wave

import numpy as np
import pytest

import live_monitor
from live_monitor.audio import resample, to_pcm
from testkit.command import live_monitor as command
from testkit.speech import Clip, silence
from testkit.truth import true_laal

pytestmark = pytest.mark.slow


def save_stereo(path, left, right, rate=44_100):
    length = max(left.duration_s, right.duration_s)
    both = [resample((clip + silence(length - clip.duration_s)).audio, 16_000, rate) for clip in (left, right)]
    with wave.open(str(path), "wb") as file:
        file.setparams((2, 2, rate, 0, "NONE", ""))
        file.writeframes(to_pcm(np.stack(both, axis=1)))
    return path


def test_a_stereo_file_has_the_source_left_and_the_translation_right(tmp_path, source, reply):
    left, right = silence(2) + source, silence(2.5) + reply + silence(4)
    result = live_monitor.score(save_stereo(tmp_path / "call.wav", left, right), ref=reply.text)
    [item] = result.items
    assert item.metrics.start_offset_s == pytest.approx(right.words[0][1], abs=0.06)
    assert item.metrics.end_offset_s == pytest.approx(right.words[-1][2] - left.words[-1][2], abs=0.1)
    assert item.metrics.laal_s == pytest.approx(true_laal(right.words, left.words[-1][2], len(reply.words)), abs=0.06)
    assert (item.id, item.metrics.asr_bleu > 80, item.metrics.arrival_laal_s, item.warnings) == ("call", True, None, [])
    assert result.exit_status == 0 and [path.name for path in tmp_path.iterdir()] == ["call.wav"]


def test_a_file_that_is_not_two_voices_is_refused(tmp_path, source, source_file):
    for path, cause in (
        (source_file, "not stereo"),
        (save_stereo(tmp_path / "same.wav", source, source), "are the same"),
        (save_stereo(tmp_path / "one.wav", silence(1), source), "no speech on its left"),
    ):
        with pytest.raises(live_monitor.InputError, match=cause):
            live_monitor.score(path)


def test_calibrate_finds_no_hidden_buffer_on_either_transport():
    """aiortc's own receiver would add 90 ms. How small the error really is belongs to the benchmarks."""
    readings = json.loads(command("calibrate", "--seconds", 2, "--delay-s", 0.3, "--json").stdout)["readings"]
    assert [(each["transport"], each["delay_s"]) for each in readings] == [("websocket", 0.3), ("webrtc", 0.3)]
    assert all(each["frames"] >= 95 and 0 <= each["error_ms"]["p50"] < 40 for each in readings)
    assert "The floor" in command("calibrate", "--seconds", 1, "--delay-s", 0, "--transport", "websocket").stdout


@pytest.mark.parametrize("db", [-30, -60])
def test_crosstalk_is_not_taken_for_the_translation(tmp_path, source, reply, db):
    right = Clip(source.audio * np.float32(10 ** (db / 20))) + silence(1) + reply
    result = live_monitor.score(save_stereo(tmp_path / "call.wav", source, right))
    assert result.summary.start_offset_s == pytest.approx(right.words[0][1], abs=0.06)
    assert "|source:stereo|" in result.signature and "|frame:none|" in result.signature
