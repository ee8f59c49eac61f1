"""Forced alignment, against known word times."""

from itertools import pairwise

import numpy as np
import pytest

import live_monitor
from live_monitor.analysis.asr_passes import load_aligner
from live_monitor.errors import ModelError
from live_monitor.settings import Settings
from live_monitor.speech import ctc
from live_monitor.speech.asr import AsrWord, Recognised
from live_monitor.speech.stream import SpeechStream
from testkit.recordings import write_recording
from testkit.speech import RATE, streamed, talk
from testkit.truth import end_errors, start_errors


def aligned(clip, texts):
    listener = SpeechStream(RATE)
    [window] = listener.receive(0, clip.pcm) + listener.finish()
    recognised = Recognised(" ".join(texts), tuple(AsrWord(text, 0, 1) for text in texts), language="en")
    return load_aligner(Settings(align="ctc")).align(window, recognised)


@pytest.mark.slow
@pytest.mark.torch
def test_word_starts_in_a_voice_that_nothing_was_fitted_on(tmp_path, source):
    script = streamed(talk("john")[0], 1.5)
    recording = write_recording(tmp_path / "item", source, script, reference=script.text)
    [item] = live_monitor.score(recording, asr="tiny", align="ctc").items

    errors = np.array(start_errors(item.words, script.words))
    assert len(errors) > 100
    # The bias was fitted on people, and Piper's own marks lie later than theirs.
    assert -0.04 < errors.mean() < 0 and errors.std() <= 0.035
    assert np.std(end_errors(item.words, script.words)) <= 0.035
    assert all(a.start_s < a.end_s <= b.start_s for a, b in pairwise(item.words))
    assert not any("known truth" in warning for warning in item.warnings)


@pytest.mark.parametrize("unspellable", [{0: "£5", 3: "1,984", 9: "42%."}, {4: "東京", 5: "Ωμέγα", 6: "&"}])
@pytest.mark.torch
def test_words_that_the_model_cannot_spell_keep_a_time_between_their_neighbours(reply, unspellable):
    texts = [unspellable.get(index, word) for index, (word, _, _) in enumerate(reply.words)]
    words = aligned(reply, texts).words

    assert [word.text for word in words] == texts
    assert all(a.start < a.end <= b.start for a, b in pairwise(words))
    for index, (word, (_, start_s, _)) in enumerate(zip(words, reply.words, strict=True)):
        among_others = index in unspellable and index - 1 in unspellable
        assert word.start / RATE == pytest.approx(start_s, abs=0.5 if among_others else 0.1)


@pytest.mark.torch
def test_more_letters_than_frames_keep_their_times_and_are_doubtful(source):
    recognised = aligned(source, ["incomprehensibilities"] * 10)
    assert recognised.doubtful
    assert {(word.start, word.end) for word in recognised.words} == {(0, 1)}


def test_a_doubled_letter_needs_a_blank_between():
    blank, a, b = np.log(np.eye(3, dtype=np.float32) * 0.97 + 0.01)
    assert ctc.best_path(np.stack([blank, a, a, blank, a, b, blank]), [1, 1, 2], 0) == [(1, 3), (4, 5), (5, 6)]
    assert ctc.best_path(np.stack([a, a]), [1, 1], 0) is None


def test_a_language_with_no_model_asks_for_one():
    assert ctc.model_name("mine/model", "sw") == "mine/model"
    with pytest.raises(ModelError, match="--align-model"):
        ctc.model_name(None, "sw")
