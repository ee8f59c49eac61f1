"""The speech VAD, with the real voice detector."""

import gc

import numpy as np
import psutil
import pytest

from live_monitor.audio import resample, to_pcm
from live_monitor.speech.asr import place_words
from live_monitor.speech.stream import find_speech
from live_monitor.speech.vad import Vad
from testkit.speech import RATE, Clip, hiss, sentences, silence, talk, tone


def gated(clip, chunk=RATE):
    vad = Vad()
    found = [s for at in range(0, len(clip.audio), chunk) for s in vad.feed(clip.audio[at : at + chunk])]
    return found + vad.finish()


@pytest.mark.parametrize(
    "clip",
    [silence(20), hiss(20, -70), hiss(20, -45), hiss(20, -25), tone(20), tone(20, 1000, 0.5), tone(20, 50, 0.01)],
    ids=["zeros", "faint hiss", "hiss", "loud hiss", "tone", "high tone", "hum"],
)
def test_what_is_not_speech_does_not_pass(clip):
    assert gated(silence(1) + clip) == []


@pytest.mark.parametrize("gain", [1, 0.01])
@pytest.mark.parametrize("voice", ["ljspeech", "john"])
def test_edges_follow_the_waveform_at_any_level(voice, gain):
    starts, ends = [], []
    for sentence in sentences(voice):
        clip = silence(1) + sentence + silence(1)
        speech = find_speech(Clip(clip.audio * np.float32(gain)).pcm, RATE)
        starts.append(abs(speech[0][0] - clip.words[0][1]))
        ends.append(abs(speech[-1][1] - clip.words[-1][2]))
    assert np.mean(starts) < 0.035 and max(starts) < 0.1
    assert np.mean(ends) < 0.04 and max(ends) < 0.13


@pytest.mark.parametrize("noise", [hiss(5, -55), hiss(5, -30), tone(5)], ids=["hiss", "loud hiss", "tone"])
def test_noise_right_beside_speech_does_not_move_its_edges(reply, noise):
    [(start, end)] = find_speech((silence(5) + reply + silence(5)).pcm, RATE)
    assert find_speech((noise + reply + noise).pcm, RATE) == [pytest.approx((start, end), abs=0.08)]


def test_chunking_changes_nothing():
    clip = talk("john")[0].cut(0, 20)
    results = [[stretch.sounds for stretch in gated(clip, chunk)] for chunk in (333, 3200, len(clip.audio))]
    assert len(results[0]) >= 3
    assert results[0] == results[1] == results[2]


def test_unbroken_speech_is_cut_between_words_with_nothing_lost():
    clip = sum(sentences("john"), silence(0))
    stretches = gated(clip)
    assert max(len(stretch.audio) for stretch in stretches) < 12.5 * RATE < len(clip.audio) / 2
    for _, start, end in clip.words:
        inner = round((start + min(0.1, (end - start) / 2)) * RATE), round((end - min(0.1, (end - start) / 2)) * RATE)
        assert any(stretch.span[0] <= inner[0] and inner[1] <= stretch.span[1] for stretch in stretches)


def samples(*values):
    return [tuple(round(x * RATE) for x in v) if isinstance(v, tuple) else round(v * RATE) for v in values]


@pytest.mark.parametrize(
    ("boundaries", "sounds", "words"),
    [
        pytest.param([0.9, 1.4, 1.9], [(1, 2)], [(1, 1.4), (1.4, 2)], id="outer edges come from the sound"),
        pytest.param([1, 1.95, 3.5], [(1, 2), (3, 3.5)], [(1, 2), (3, 3.5)], id="an early word crosses its pause"),
        pytest.param([1, 3.08, 3.5], [(1, 2), (3, 3.5)], [(1, 2), (3, 3.5)], id="a late word moves back to it"),
        pytest.param([1, 3.5], [(1, 2), (3, 3.5)], [(1, 3.5)], id="a pause inside a word"),
        pytest.param([2, 2.5], [(1, 1.2), (2, 2.5)], [(2, 2.5)], id="a breath before"),
        pytest.param([1, 1.5], [(1, 1.5), (2.5, 2.7)], [(1, 1.5)], id="a breath after"),
        pytest.param([1, 1.5, 1.5, 2], [(1, 2)], [(1, 1.5), (1.5, 1.52), (1.52, 2)], id="no word is empty"),
    ],
)
def test_words_are_fitted_to_pauses(boundaries, sounds, words):
    assert place_words(samples(*boundaries), samples(*sounds)) == samples(*words)


def test_whatever_the_boundaries_words_stay_in_order_and_in_sound():
    random = np.random.default_rng(1)
    for _ in range(2000):
        edges = np.cumsum(random.integers(80, 12_000, 2 * random.integers(1, 5))).tolist()
        sounds = list(zip(edges[::2], edges[1::2], strict=True))
        boundaries = sorted(random.integers(-2000, edges[-1] + 2000, random.integers(2, 12)).tolist())
        words = place_words(boundaries, sounds, random.integers(edges[0], edges[-1], 2).tolist())
        assert len(words) == len(boundaries) - 1
        assert [start for start, _ in words] == sorted(start for start, _ in words)
        assert all(start < end and any(a <= start < b for a, b in sounds) for start, end in words)


@pytest.mark.parametrize("voice", ["ljspeech", "john"])
def test_a_final_s_survives_the_telephone_band(voice):
    clips = [silence(1) + each + silence(1) for each in sentences(voice) if each.text.rstrip(".")[-1] == "s"]
    ends = [find_speech(to_pcm(resample(clip.audio, RATE, 8000)), 8000)[-1][1] - clip.words[-1][2] for clip in clips]
    assert clips and ends == pytest.approx([0] * len(clips), abs=0.1)


def test_noise_that_comes_and_goes_with_the_speech_is_not_its_end(reply):
    spoken = reply + silence(0.2)
    noisy = silence(1) + Clip(spoken.audio + hiss(spoken.duration_s, -42).audio, spoken.words) + silence(1)
    assert find_speech(noisy.pcm, RATE)[-1][1] == pytest.approx(noisy.words[-1][2], abs=0.08)


def test_resampling_leaves_little_for_the_garbage_collector():
    process, audio = psutil.Process(), hiss(15).audio
    gc.disable()
    try:
        before = process.memory_info().rss
        assert {len(resample(audio, RATE, 8000)) for _ in range(100)} == {15 * 8000}
        assert process.memory_info().rss - before < 150e6  # in one frame each, they leave 500 MB
    finally:
        gc.enable()
