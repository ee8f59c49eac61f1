"""The audio that a report embeds, and what Chromium and Firefox then really play."""

import base64
import io
import json
import struct
import subprocess

import av
import numpy as np
import pytest

from live_monitor.evidence import Word
from testkit.browsers import browsers
from testkit.results import result_of
from testkit.sound import needs_sound, sound_server
from testkit.speech import RATE, Clip, Script, burst, streamed
from tests.views.report.pages import DOUBTFUL, changed, items_in, page_of, recorded


@pytest.fixture(scope="module")
def speakers():
    with sound_server() as (environment, _):
        yield environment | {"PULSE_SINK": "ears"}


@pytest.fixture(scope="module")
def browser(speakers):
    with browsers(speakers) as browser:
        yield browser


def decoded(mp4, **options):
    resampler = av.AudioResampler("fltp", "stereo", RATE)
    with av.open(io.BytesIO(base64.b64decode(mp4)), options=options) as container:
        assert (container.streams.audio[0].profile, container.streams.audio[0].name) == ("LC", "aac")
        frames = [part for frame in container.decode(audio=0) for part in resampler.resample(frame)]
    return np.concatenate([frame.to_ndarray() for frame in frames], axis=1)


def found_at_s(sound, track):
    size = len(track) + len(sound)
    return np.fft.irfft(np.fft.rfft(track, size) * np.fft.rfft(sound, size).conj(), size).argmax() / RATE


def test_each_side_is_in_its_own_channel_at_the_time_it_was_heard(tmp_path, source, reply):
    # The second burst arrives at once, and waits for the first to be played.
    script = burst(reply, 1.25) + burst(source, 1.7)
    script = Script(script.messages, (reply + source).words_at(1.25))
    [item] = items_in(page_of(result_of([recorded(tmp_path / "a", source, script)])))
    left, right = decoded(item["audio"]["mp4"])
    assert found_at_s(source.audio, left) == pytest.approx(0, abs=0.002)
    assert found_at_s(reply.audio, right) == pytest.approx(1.25, abs=0.002)
    assert found_at_s(source.audio, right) == pytest.approx(1.25 + reply.duration_s, abs=0.002)
    assert np.abs(right[: int(1.1 * RATE)]).max() < 0.02 * np.abs(left).max()


@pytest.mark.slow
def test_past_the_limit_the_worst_items_keep_their_audio(tmp_path, source, reply):
    script = streamed(reply, 1)
    result = result_of(
        [
            recorded(tmp_path / "fine", source, script, 1, reference=reply.text),
            recorded(tmp_path / "slow", source, script, 9, reference=reply.text),
            recorded(tmp_path / "middling", source, script, 2, reference=reply.text),
            recorded(tmp_path / "odd", source, script, 1, reference=reply.text, verdict=DOUBTFUL),
            recorded(tmp_path / "wrong", source, script, 0.5, reference="nothing of the kind"),
            recorded(tmp_path / "cut", source, script, 1, reference=reply.text, ended_by="error"),
        ]
    )
    whole = page_of(result)
    assert "audio-limit" not in whole
    each_mb = len(json.dumps(items_in(whole)[0]["audio"])) / 1e6

    limited = page_of(result, audio_mb=4.5 * each_mb)
    assert {item["id"] for item in items_in(limited) if item["audio"]} == {"cut", "odd", "slow", "wrong"}
    assert "audio is kept for only 4 of 6 items" in limited
    for audio_mb in (0, each_mb / 2):
        none = page_of(result, audio_mb=audio_mb)
        assert not any(item["audio"] for item in items_in(none)) and "No audio is kept" in none


def test_a_player_that_assumes_apples_encoder_delay_keeps_time_too(tmp_path, source, reply):
    [item] = items_in(page_of(result_of([recorded(tmp_path / "a", source, streamed(reply, 1))])))
    mp4 = item["audio"]["mp4"]
    untrimmed, _ = decoded(mp4, ignore_editlist="1")
    assert found_at_s(source.audio, untrimmed) * RATE == pytest.approx(2112, abs=1)
    edits, _, skipped = struct.unpack(">4x3i", base64.b64decode(mp4).partition(b"elst")[2][:16])
    assert (edits, skipped) == (1, 2112)


def heard_until(page, until_s, speakers, action):
    """What each ear gets from `action()` until the page is at that moment, where Space pauses it."""
    command = ["parec", "-d", "ears.monitor", f"--rate={RATE}", "--format=s16le", "--channels=2", "--latency-msec=30"]
    with subprocess.Popen(command, env=speakers, stdout=subprocess.PIPE, pipesize=2**20) as recorder:
        try:
            recorder.stdout.read(4)
            action()
            page.wait_for_function("(at) => document.querySelector('audio').currentTime > at", arg=until_s)
            page.keyboard.press("Space")
        finally:
            recorder.terminate()
        return np.frombuffer(recorder.stdout.read(), "<i2").reshape(-1, 2).T / 2**15


@pytest.mark.slow
@needs_sound
@pytest.mark.parametrize("name", ["chromium", "firefox"])
def test_a_clicked_word_sounds_from_its_time_and_space_pauses_it(browse, speakers, tmp_path, name):
    # Any moment of noise can be found again.
    noises = np.random.default_rng(0).normal(0, 0.2, (2, 30 * RATE))
    source, reply = (Clip(np.convolve(each, np.ones(6) / 6, "same").astype(np.float32)) for each in noises)
    words = [Word(text="word", start_s=at, end_s=at + 0.3, arrived_s=at) for at in (2.345, 11.5)]
    scored = changed(recorded(tmp_path / "a", source, burst(reply, 1)), words=words)
    page = browse(page_of(result_of([scored])), name=name)

    def state():
        return page.evaluate("(({ paused, currentTime }) => [paused, currentTime])(document.querySelector('audio'))")

    left, right = heard_until(page, 12.2, speakers, lambda: page.click(".words .word:last-child"))
    first = slice(onset := np.argmax(np.abs(left) > 0.02), onset + RATE // 10)
    source_s = found_at_s(left[first], source.audio)
    # Half of the delay that a player would add if it kept the encoder's silence.
    assert source_s == pytest.approx(11.5, abs=0.066)
    assert found_at_s(right[first], reply.audio) == pytest.approx(source_s - 1, abs=0.002)

    paused, paused_s = state()
    assert paused and paused_s > 12.2
    page.keyboard.press("Space")
    paused, resumed_s = state()
    assert not paused and resumed_s >= paused_s
    page.keyboard.press("Space")

    page.click("#sides label:last-child")
    left, right = heard_until(page, 3.1, speakers, lambda: page.click(".words .word"))
    end = np.flatnonzero(np.abs(left) > 0.02)[-1]
    left, right = (side[end - RATE // 5 : end - RATE // 10] for side in (left, right))
    assert np.abs(left - right).max() < 0.01
    assert 0 < found_at_s(left, np.concatenate([reply.audio, source.audio])) < reply.duration_s
