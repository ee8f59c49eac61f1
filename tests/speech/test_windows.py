"""Words come early: speech is cut at its pauses, and provisional words build on the ones before."""

import time
from contextlib import closing
from itertools import pairwise

import pytest

from live_monitor.analysis.asr_passes import FinalPass, LivePass, windower_for
from live_monitor.audio import asr_samples
from live_monitor.settings import Settings
from live_monitor.speech.asr import AsrWord, ProvisionalWords, Recognised
from live_monitor.speech.stream import SpeechStream, Window, find_speech
from live_monitor.speech.vad import Stretch, breaks_in
from testkit.channels import mixed
from testkit.speech import RATE, hiss, sentences, silence, streamed, without_pauses


@pytest.fixture(scope="module")
def unbroken():
    """The pauses are too short to end a stretch of speech."""
    return sum((each + silence(0.1) for each in sentences("john")[:6]), silence(0))


@pytest.fixture(scope="module")
def breathless():
    """No pause at all, and noise in every dip."""
    clip = without_pauses(sentences("ljspeech")[:8])
    return mixed(clip, hiss(clip.duration_s, -38))


def listened(clip, chunk_s=0.1, **settings):
    """The stream, and each window with when it was given out."""
    stream, windows = SpeechStream(RATE, windower=windower_for(Settings(**settings))), []
    for at_s, pcm in streamed(clip + silence(3), chunk_s=chunk_s).messages:
        windows += [(window, at_s + chunk_s) for window in stream.receive(round(at_s * 1e9), pcm)]
    return stream, windows


def test_a_window_is_given_out_soon_after_a_pause_and_no_word_is_cut(unbroken):
    windows = listened(unbroken)[1]
    assert len(windows) >= 5 and all(at_s - window.span[1] / RATE < 1.2 for window, at_s in windows[:-1])
    for _, start_s, end_s in unbroken.words:
        inner_s = min(0.1, (end_s - start_s) / 2)
        first, last = asr_samples(start_s + inner_s), asr_samples(end_s - inner_s)
        assert sum(window.span[0] <= first and last <= window.span[1] for window, _ in windows) == 1


def test_the_wait_is_bounded_in_speech_with_no_pause(breathless):
    windows = listened(breathless)[1]
    assert len(windows) >= 4 and max(at_s - window.span[0] / RATE for window, at_s in windows) < 8.5


def test_the_wait_is_bounded_in_speech_that_comes_a_word_at_a_time():
    clip = sum(sentences("john")[:2], silence(0))
    windows = listened(sum((clip.cut(start, end) + silence(1) for _, start, end in clip.words), silence(0)))[1]
    assert len(windows) >= 3 and max(at_s - window.span[0] / RATE for window, at_s in windows) < 9


@pytest.mark.parametrize("settings", [{"asr": "small"}, {"lang": "ja"}])
def test_whisper_is_given_long_windows(unbroken, settings):
    assert len(listened(unbroken, **settings)[1]) <= unbroken.duration_s // 7 < len(listened(unbroken)[1])


def test_no_window_spans_a_pause_at_which_the_language_may_change():
    clip = sum((each.cut(0, 1) + silence(0.8) for each in sentences("john")[:3]), silence(0))
    assert [len(listened(clip, **each)[1]) for each in ({"asr": "small"}, {"between": "en,fr"})] == [1, 3]


def test_the_cuts_do_not_depend_on_chunking_and_open_no_gap_in_the_speech(breathless):
    (stream, fine), (_, coarse) = listened(breathless, 0.02), listened(breathless, 1.3)
    assert [window.widened().span for window, _ in fine] == [window.widened().span for window, _ in coarse]
    assert all(end == start for (_, end), (start, _) in pairwise(stream.speech))
    [whole_s] = find_speech(breathless.pcm, RATE)
    assert (stream.speech[0][0] / RATE, stream.speech[-1][1] / RATE) == pytest.approx(whole_s, abs=0.02)


def test_a_break_is_where_speech_stops_dead_and_not_where_it_fades():
    clip = sentences("john")[0]
    at_s = abs(clip.audio).argmax() / RATE
    assert breaks_in((clip + silence(0.5)).audio) == []
    [found] = breaks_in((clip.cut(0, at_s) + silence(0.3) + clip.cut(at_s, 99)).audio)
    assert found == pytest.approx((at_s * RATE, (at_s + 0.3) * RATE), abs=RATE // 100)


@pytest.mark.parametrize("workers", [1, 3])
@pytest.mark.parametrize("error_s", [0, 0.03, -0.03])
def test_a_word_across_a_cut_is_heard_once_and_whole(tmp_path, monkeypatch, breathless, workers, error_s):
    windows = [window for window, _ in listened(breathless)[1]]
    truth = [AsrWord(f"w{at}", at, at + 7000) for at in range(windows[0].span[0], windows[-1].span[1] - 7000, 7000)]
    assert sum(word.start + 1600 < window.span[1] < word.end - 1600 for word in truth for window in windows) > 1

    def recognise(self, window):
        """Every other window is a little out, and a word that a window holds only a part of is misheard."""
        (first, last), shift = (
            window.span,
            asr_samples(error_s) * ([each.span for each in windows].index(window.own) % 2),
        )
        words = tuple(
            AsrWord(
                each.text if first <= each.start and each.end <= last else "half", each.start + shift, each.end + shift
            )
            for each in truth
            if each.end > first and each.start < last
        )
        return Recognised(" ".join(word.text for word in words), words)

    monkeypatch.setattr(FinalPass, "_recognise", recognise)
    with closing(FinalPass(tmp_path, Settings(), workers)) as final_pass:
        for window in windows:
            final_pass.submit(window)
        final_pass.wait(30)
        collected = [recognised for _, recognised in final_pass.collect(patient=False)]
    words = [word for each in collected for word in each.words]
    assert " ".join(each.text for each in collected).split() == [word.text for word in truth]
    assert [word.start for word in words] == pytest.approx([word.start for word in truth], abs=0.04 * RATE)
    assert all(one.end <= following.start for one, following in pairwise(words))


class Hearer:
    """A word every half second. It mishears the last one, and notes what it was asked."""

    def __init__(self):
        self.asked, self.other_language = [], None

    def provisional(self, window, committed):
        self.asked.append([word.text for word in committed])
        starts = range(committed[-1].end if committed else window.span[0], window.span[1], RATE // 2)
        texts = [f"w{2 * start // RATE}" for start in starts[:-1]] + ["misheard"]
        words = tuple(AsrWord(text, start, start + RATE // 2) for text, start in zip(texts, starts, strict=True))
        return Recognised(" ".join(texts), words, other_language=self.other_language)


def speech_until(end_s, start_s=0):
    return Window([Stretch(start_s * RATE, silence(end_s - start_s).audio, ((start_s * RATE, end_s * RATE),))])


def test_an_update_commits_only_what_was_heard_twice():
    provisional = ProvisionalWords(hearer := Hearer())
    for second in range(1, 12):
        provisional.update(speech_until(second))
        assert [word.text for word in provisional.words] == [*(f"w{n}" for n in range(2 * second - 1)), "misheard"]
        assert provisional.committed_until == max(0, second - 1.5) * RATE
    assert hearer.asked[-1] == [f"w{n}" for n in range(17)]


def test_words_of_an_earlier_window_stay_until_they_are_final():
    provisional = ProvisionalWords(Hearer())
    provisional.update(speech_until(2))
    provisional.update(speech_until(4, 3))
    assert [word.text for word in provisional.words] == ["w0", "w1", "w2", "misheard", "w6", "misheard"]
    provisional.update(speech_until(5, 3), final_until=2 * RATE)
    assert provisional.words[0].text == "w6"


def test_a_word_at_a_cut_is_not_shown_again_as_provisional(monkeypatch):
    monkeypatch.setattr("live_monitor.analysis.asr_passes.load_recogniser", lambda *_: Hearer())
    with closing(LivePass(Settings())) as live:
        live.offer(speech_until(2), 0, 0)
        while not live.words_after(0, "")[0]:
            time.sleep(0.01)
        assert [live.words_after(RATE // 2, last)[0][0].text for last in ("w0", "W1,")] == ["w1", "w2"]


def test_speech_in_another_language_is_decoded_whole_so_that_it_stays_noticed():
    provisional = ProvisionalWords(hearer := Hearer())
    hearer.other_language = "de"
    for second in range(1, 7):
        provisional.update(speech_until(second))
    assert provisional.foreign and hearer.asked[-1] == []
