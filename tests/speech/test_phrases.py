"""Words come early: speech is recognised a phrase at a time, and provisional words build on the ones before."""

from contextlib import closing
from itertools import pairwise

import pytest

from live_monitor.analysis.asr_passes import FinalPass, load_recogniser
from live_monitor.audio import asr_samples
from live_monitor.settings import Settings
from live_monitor.speech.asr import AsrWord, ProvisionalWords, Recognised, suits_phrases
from live_monitor.speech.stream import SpeechStream, Window
from live_monitor.speech.vad import Stretch
from testkit.channels import espeak
from testkit.speech import RATE, sentences, silence, streamed


@pytest.fixture(scope="module")
def unbroken():
    """The pauses are too short to end a stretch of speech."""
    return sum((each + silence(0.1) for each in sentences("john")[:6]), silence(0))


def listened(clip, chunk_s=0.1, phrases=True):
    """The stream, and each phrase and window with when it was given out."""
    stream, windows = SpeechStream(RATE, phrases=phrases), []
    for at_s, pcm in streamed(clip + silence(3), chunk_s=chunk_s).messages:
        windows += [(window, at_s + chunk_s) for window in stream.receive(round(at_s * 1e9), pcm)]
    return stream, windows


def test_a_phrase_is_given_out_soon_after_it_ends_and_no_word_is_cut(unbroken):
    phrases = [(window, at_s) for window, at_s in listened(unbroken)[1] if window.is_phrase]
    assert len(phrases) >= 5 and all(at_s - window.span[1] / RATE < 1 for window, at_s in phrases)
    for _, start_s, end_s in unbroken.words:
        inner_s = min(0.1, (end_s - start_s) / 2)
        first, last = asr_samples(start_s + inner_s), asr_samples(end_s - inner_s)
        assert sum(window.span[0] <= first and last <= window.span[1] for window, _ in phrases) == 1


@pytest.mark.parametrize(("gap_s", "is_cut"), [(0.19, False), (0.3, True)])
def test_a_silence_as_short_as_a_stop_consonant_ends_no_phrase(gap_s, is_cut):
    clip = sentences("john")[0]
    at_s = max(start_s + 0.15 for _, start_s, end_s in clip.words[:-1] if end_s - start_s > 0.3)
    assert at_s > 2.5
    _, windows = listened(clip.cut(0, at_s) + silence(gap_s) + clip.cut(at_s, clip.duration_s))
    assert (windows[0][0].span[1] / RATE < at_s + gap_s) is is_cut


def test_the_cuts_do_not_depend_on_chunking_and_open_no_gap_in_the_speech(unbroken):
    (stream, fine), (_, coarse) = listened(unbroken, 0.02), listened(unbroken, 1.3)
    assert [window.span for window, _ in fine] == [window.span for window, _ in coarse]
    whole = listened(unbroken, phrases=False)[0].speech
    assert all(end == start for (_, end), (start, _) in pairwise(stream.speech))
    assert (stream.speech[0][0], stream.speech[-1][1]) == pytest.approx((whole[0][0], whole[-1][1]), abs=RATE // 50)


@pytest.mark.parametrize(
    ("model", "language", "suits"), [("small", "en", True), ("small", "fr", False), ("large-v3", "en", False)]
)
def test_only_what_was_measured_is_recognised_by_phrase(model, language, suits):
    assert suits_phrases(model, language) is suits


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize(
    ("in_doubt", "final"),
    [
        ((), ["phrase0", "phrase1", "phrase2"]),
        ((0,), ["whole0 whole1 whole2"]),
        ((1,), ["phrase0", "whole1 whole2"]),
        ((1, 2), ["phrase0", "whole1 whole2"]),
        ((2,), ["phrase0", "phrase1", "whole2"]),
    ],
)
def test_from_a_phrase_in_doubt_words_come_from_the_whole_window(
    tmp_path, monkeypatch, unbroken, workers, in_doubt, final
):
    *phrases, whole = [window for window, _ in listened(unbroken)[1]][:4]
    assert all(phrase.is_phrase for phrase in phrases) and not whole.is_phrase
    spans = [phrase.span for phrase in phrases]

    def recognise(self, window, **_):
        self._has_decoded = True
        if not window.is_phrase:
            assert window.span == whole.span
            words = tuple(AsrWord(f"whole{at}", *span) for at, span in enumerate(spans))
        elif (at := spans.index(window.span)) in in_doubt:
            words = ()
        else:
            words = (AsrWord(f"phrase{at}", *window.span),)
        return Recognised(" ".join(word.text for word in words), words)

    monkeypatch.setattr(FinalPass, "_recognise", recognise)
    with closing(FinalPass(tmp_path, Settings(), workers)) as final_pass:
        for window in [*phrases, whole]:
            final_pass.submit(window)
        final_pass.wait(30)
        collected = final_pass.collect(patient=False)
    assert [recognised.text for _, recognised in collected] == final
    assert all(span == (heard.words[0].start, heard.words[-1].end) for span, heard in collected)


@pytest.mark.slow
def test_a_clear_phrase_is_final_at_once_and_one_in_another_language_is_not():
    recogniser, clear = load_recogniser("small", Settings()), sentences("john")[0]
    foreign = espeak("Die Stadt hat im letzten Jahr mehrere alte Brücken repariert.", "de")
    [(first, _), _], [(second, _), _] = listened(clear)[1], listened(foreign)[1]
    assert recogniser.phrase(first).text.rstrip(".") == clear.text
    assert recogniser.phrase(second) == Recognised()


class Hearer:
    """A word every half second. It mishears the last one, and notes what it was asked."""

    def __init__(self):
        self.asked, self.other_language = [], None

    def provisional(self, window, first_words):
        self.asked.append((window.span, first_words))
        starts = range(window.span[0], window.span[1], RATE // 2)
        texts = [f"w{2 * start // RATE}" for start in starts[:-1]] + ["misheard"]
        words = tuple(AsrWord(text, start, start + RATE // 2) for text, start in zip(texts, starts, strict=True))
        return Recognised(" ".join(texts), words, other_language=self.other_language)


def speech_until(end_s, start_s=0):
    return Window([Stretch(start_s * RATE, silence(end_s - start_s).audio, ((start_s * RATE, end_s * RATE),))])


def test_an_update_decodes_only_the_end_and_commits_only_what_was_heard_twice():
    provisional = ProvisionalWords(hearer := Hearer())
    for second in range(1, 12):
        provisional.update(speech_until(second))
        assert [word.text for word in provisional.words] == [*(f"w{n}" for n in range(2 * second - 1)), "misheard"]
        assert provisional.committed_until == max(0, second - 1.5) * RATE
    assert max(end - start for (start, end), _ in hearer.asked) == 3 * RATE
    assert hearer.asked[-1] == ((8 * RATE, 11 * RATE), ["w16"])


def test_words_of_an_earlier_window_stay_until_they_are_final():
    provisional = ProvisionalWords(Hearer())
    provisional.update(speech_until(2))
    provisional.update(speech_until(4, 3))
    assert [word.text for word in provisional.words] == ["w0", "w1", "w2", "misheard", "w6", "misheard"]
    provisional.update(speech_until(5, 3), final_until=2 * RATE)
    assert provisional.words[0].text == "w6"


def test_speech_in_another_language_is_decoded_whole_so_that_it_stays_noticed():
    provisional = ProvisionalWords(hearer := Hearer())
    hearer.other_language = "de"
    for second in range(1, 7):
        provisional.update(speech_until(second))
    assert provisional.foreign and hearer.asked[-1] == ((0, 6 * RATE), [])
