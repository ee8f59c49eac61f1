"""Pitch against known tones, and prosodic features against speech that was changed in a known way."""

import av
import numpy as np
import pytest

from live_monitor.quality import prosody
from live_monitor.quality.prosody import pitch_hz
from testkit.speech import RATE, hiss, sentences, silence

SECOND = np.arange(RATE) / RATE


def voiced(hz, harmonics=range(1, 12)):
    phase = 2 * np.pi * np.cumsum(np.broadcast_to(hz, RATE)) / RATE
    return (0.1 * sum(np.sin(k * phase) / k for k in harmonics)).astype(np.float32)


def through(audio, *filters):
    """FFmpeg's filters: atempo changes the rate and keeps the pitch."""
    graph = av.filter.Graph()
    source = graph.add_abuffer(format="flt", sample_rate=RATE, layout="mono")
    graph.link_nodes(source, *(graph.add(*each) for each in filters), graph.add("abuffersink")).configure()
    frame = av.AudioFrame.from_ndarray(audio[np.newaxis], format="flt", layout="mono")
    frame.sample_rate = RATE
    graph.push(frame)
    graph.push(None)
    parts = []
    while True:
        try:
            parts.append(graph.pull().to_ndarray()[0])
        except av.EOFError:
            return np.concatenate(parts)


def higher(audio):
    return through(audio, ("asetrate", str(round(RATE * 1.3))), ("aresample", str(RATE)), ("atempo", str(1 / 1.3)))


def slower(audio):
    return through(audio, ("atempo", "0.65"))


def second_half(change, audio):
    return np.concatenate([audio[: len(audio) // 2], change(audio[len(audio) // 2 :])])


def mean_of(code, audio, start=0, end=100):
    named = dict(zip(prosody.NAMES, prosody.features(audio), strict=True))
    spans = [(a, b) for a, b in prosody.SPANS if start <= a and b <= end]
    return np.average([named[f"{code}-{a}-{b}"] for a, b in spans], weights=[b - a for a, b in spans])


def utterances(voice):
    return [each.cut(each.words[0][1], each.words[-1][2]).audio for each in sentences(voice)]


@pytest.fixture(scope="module", params=["john", "ljspeech"])
def clips(request):
    return [each for each in utterances(request.param) if len(each) > RATE][:2]


@pytest.mark.parametrize("hz", [62, 110, 220, 333, 490])
@pytest.mark.parametrize("harmonics", [[1], range(1, 12), range(2, 6)], ids=["sine", "sawtooth", "no fundamental"])
def test_pitch_of_a_tone(hz, harmonics):
    assert pitch_hz(voiced(hz, harmonics))[4:-4] == pytest.approx(hz, rel=0.002)


def test_pitch_follows_a_glide_without_lag():
    glide = 100 + 150 * SECOND
    assert pitch_hz(voiced(glide))[4:-4] == pytest.approx(glide[80::160][4:-4], rel=0.01)


def test_noise_and_silence_have_no_pitch():
    assert np.isnan(pitch_hz(hiss(1, db=-20).audio)).all()
    assert np.isnan(pitch_hz(silence(1).audio)).all()


def test_raising_the_second_half_moves_high_pitch_there_and_low_pitch_to_the_first(clips):
    for clip in clips:
        raised = second_half(higher, clip)
        assert mean_of("th", raised, 50, 100) > mean_of("th", clip, 50, 100)
        assert mean_of("tl", raised, 50, 100) < mean_of("tl", clip, 50, 100)
        assert mean_of("tl", raised, 0, 50) > mean_of("tl", clip, 0, 50)


def test_slowing_lowers_the_rate_and_raises_lengthening(clips):
    for clip in clips:
        assert mean_of("sr", slower(clip)) < 0.9 * mean_of("sr", clip)
        assert mean_of("le", slower(clip)) > 1.5 * mean_of("le", clip)
        assert mean_of("sr", second_half(slower, clip), 50, 100) < mean_of("sr", clip, 50, 100)


def test_a_louder_second_half_moves_intensity_there(clips):
    for clip in clips:
        louder = second_half(lambda half: 3 * half, clip)
        assert mean_of("vo", louder, 50, 100) > mean_of("vo", clip, 50, 100)
        assert mean_of("vo", louder, 0, 50) < mean_of("vo", clip, 0, 50)


def test_the_gain_of_a_whole_clip_moves_nothing(clips):
    assert prosody.features(clips[0] / 8) == pytest.approx(prosody.features(clips[0]), rel=1e-3, abs=1e-6)


def test_voice_and_range_features_tell_made_up_voices_apart():
    steady, swinging = voiced(150), voiced(170 + 50 * np.sin(2 * np.pi * 2 * SECOND))
    jumping = voiced(np.where(SECOND // 0.04 % 2, 150, 175))
    assert mean_of("np", steady) > 3 * mean_of("np", swinging)
    assert mean_of("wp", swinging) > 10 > mean_of("wp", steady)
    assert mean_of("cr", jumping) > 0.1 > mean_of("cr", steady)
    assert mean_of("cp", steady) > mean_of("cp", steady + hiss(1, db=-20).audio) + 3


def test_a_pitch_peak_after_the_stress_is_disaligned():
    def bump(at_s):
        return np.exp(-(((SECOND - at_s) / 0.08) ** 2))

    together, late = (voiced(130 + 60 * bump(at_s)) * (0.1 + bump(0.5)) for at_s in (0.5, 0.58))
    assert mean_of("pd", late) > mean_of("pd", together)


@pytest.mark.parametrize("audio", [silence(1).audio, hiss(0.2).audio, voiced(200, [1])], ids=["zeros", "hiss", "tone"])
def test_there_are_a_hundred_finite_features_whatever_the_sound(audio):
    values = prosody.features(audio)
    assert values.shape == (100,) and np.isfinite(values).all()


def test_distance_is_euclidean_in_deviations_and_leaves_out_what_never_varies():
    rows = np.zeros((3, 100))
    rows[:, :20] = [[0], [2], [4]]
    other = rows[0].copy()
    other[[0, 15, 99]] = 6, -8, 1000
    score = prosody.distance(other, rows[0], prosody.spread_of(rows))
    assert score.value == pytest.approx(5)
    assert [each["feature"] for each in score.details["differs_most"]] == ["sr-50-70", "vo-0-5"]
    assert "rate is slower at 50–70%; loudness is higher at 0–5%" in score.details["summary"]


def test_the_change_is_named_in_words():
    clips = utterances("john")
    spread = prosody.spread_of([prosody.features(clip) for clip in clips + utterances("ljspeech")])

    def said(changed):
        return prosody.distance(prosody.features(changed), prosody.features(clips[1]), spread).details["summary"]

    assert "high pitch" in said(second_half(higher, clips[1]))
    assert "more drawn out" in said(slower(clips[1]))
    assert "loudness" in said(second_half(lambda half: 5 * half, clips[1]))
    assert "no feature stands out" in said(clips[1])
