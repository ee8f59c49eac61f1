"""Counting and timing words as people say them, with real models."""

import json

import numpy as np
import pytest

import live_monitor
from live_monitor.audio import from_pcm
from live_monitor.inputs.media import decode
from live_monitor.speech.stream import find_speech
from testkit.channels import espeak, levelled, mixed
from testkit.recordings import write_recording
from testkit.speech import RATE, Clip, Script, burst, hiss, sentences, silence, streamed
from testkit.truth import start_errors

pytestmark = pytest.mark.slow


def score(folder, source, script, **settings):
    if not folder.exists():
        write_recording(folder, source, script)
    return live_monitor.score(folder, word_lag=False, **settings).items[0]


def test_word_starts_have_no_bias_on_speakers_that_nothing_was_fitted_on(tmp_path, third_party_data, source):
    rows = list(map(json.loads, (third_party_data / "timit/words.jsonl").read_text().splitlines()))
    held_out, errors = sorted({row["speaker"] for row in rows})[1::2], []
    for row in [row for row in rows if row["speaker"] in held_out][::4]:
        words = tuple((word["word"], word["start"], word["end"]) for word in row["words"])
        script = burst(Clip(from_pcm(decode(third_party_data / "timit" / row["audio"], RATE)), words), 1)
        errors += start_errors(score(tmp_path / row["audio"], source, script).words, script.words)
    assert abs(np.mean(errors)) < 0.01 and np.abs(errors).mean() < 0.03


@pytest.mark.parametrize("name", ["pt-1", "ur-1", "ja-1", "hi-1"])
def test_a_small_shift_or_another_gain_moves_the_edges_of_speech_by_just_the_shift(third_party_data, name):
    clip = Clip(from_pcm(decode(third_party_data / f"languages/{name}.flac", RATE)))
    edges_s = []
    for turn, at_s in enumerate(2 + np.arange(6) * 0.01):
        speech = find_speech((silence(at_s) + levelled(clip, -20 - 15 * (turn % 2)) + silence(1)).pcm, RATE)
        edges_s.append((speech[0][0] - at_s, speech[-1][1] - at_s))
    assert np.ptp(edges_s, axis=0).max() < 0.04


def test_loud_words_that_the_detector_passes_over_are_kept(reply, monkeypatch):
    from live_monitor.speech.vad import FRAME, Silero

    clip, real, judged = silence(2) + reply + silence(1), Silero.voiced, [0]
    [(start_s, _)] = find_speech(clip.pcm, RATE)

    def slow_to_notice(detector, block):
        times_s = (judged[0] + np.arange(len(block) // FRAME) * FRAME) / RATE
        judged[0] += len(block)
        return real(detector, block) & (times_s > start_s + 0.8)

    monkeypatch.setattr(Silero, "voiced", slow_to_notice)
    assert find_speech(clip.pcm, RATE)[0][0] == pytest.approx(start_s, abs=0.03)


def test_a_number_counts_and_scores_alike_in_digits_and_in_words(tmp_path):
    spoken = "The town had three hundred and forty two houses in nineteen eighty four."
    source, script = silence(6), burst(espeak(spoken), 1)
    spellings = spoken, spoken.replace("forty two", "forty-two"), "The town had 342 houses in 1984."
    in_words, hyphenated, in_digits = (score(tmp_path / "a", source, script, ref=each) for each in spellings)
    assert "342" in in_words.transcript and len(in_words.words) == in_words.reference_length == len(spoken.split())
    assert hyphenated.metrics == in_words.metrics and in_words.metrics.asr_bleu == in_digits.metrics.asr_bleu > 60
    # Only "and" is unknown without the words.
    assert len(in_digits.words) == in_digits.reference_length == len(spoken.split()) - 1
    as_published = live_monitor.score(tmp_path / "a", ref=spoken, protocol="simuleval", word_lag=False)
    assert len(as_published.items[0].words) == 7 and "|norm:english|" in as_published.signature


@pytest.mark.parametrize(("written", "count"), [("total dark ness", 1), ("totaldarkness", -1)])
def test_a_compound_is_parted_as_the_reference_parts_it(tmp_path, source, reply, written, count):
    item = score(tmp_path / "a", source, burst(reply, 1), asr="tiny", ref=reply.text.replace("total darkness", written))
    assert len(item.words) == item.reference_length == len(reply.words) + count


def test_a_noise_after_the_last_word_of_the_source_does_not_move_the_end_offset(tmp_path, reply):
    spoken = sentences("john")[0]
    cough = silence(spoken.words[-1][2] + 0.18) + hiss(0.12, -22) + silence(1)
    clean, coughed = (
        score(tmp_path / name, source, burst(reply, 3)).metrics.end_offset_s
        for name, source in (("clean", spoken + silence(1)), ("cough", mixed(spoken, cough)))
    )
    assert coughed == pytest.approx(clean, abs=0.05)


def test_captions_say_how_far_the_transcript_can_be_trusted(tmp_path, source, reply):
    same, more = (
        score(tmp_path / str(len(text)), source, Script(((1, text),)) + streamed(reply, 1), asr="tiny")
        for text in (reply.text, f"{reply.text} {sentences('john')[0].text}")
    )
    assert same.metrics.caption_agreement > 0.9 and more.metrics.caption_agreement < 0.6
    assert [any("agrees only" in each for each in item.warnings) for item in (same, more)] == [False, True]


def test_urdu_is_not_warned_of_as_hindi(tmp_path, third_party_data, source):
    clip = Clip(from_pcm(decode(third_party_data / "languages/ur-1.flac", RATE)))
    item = score(tmp_path / "a", source, burst(clip, 1), lang="ur")
    assert item.verdict.state == "ok" and not any("sounds like" in each for each in item.warnings)
    assert any("large-v3-turbo" in each for each in item.warnings)
