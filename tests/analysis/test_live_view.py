"""A leak or a greeting is left out of the view while the call goes on. On the recording's own clock."""

from concurrent.futures import wait
from itertools import groupby

import pytest

import live_monitor
from live_monitor.analysis.analyser import Analyser
from live_monitor.analysis.notices import LiveNotices
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.inputs.entries import Annotations
from live_monitor.inputs.item import of_recording
from live_monitor.scoring.scorer import measure_input
from live_monitor.settings import Settings
from live_monitor_replay import Reader
from testkit.channels import espeak, levelled, mixed, through_opus
from testkit.recordings import ZERO_NS, ns, write_recording
from testkit.speech import Script, burst, sentences, silence, streamed

SOURCE = silence(1) + levelled(sum(sentences("john")[:6], silence(0)).cut(0, 16))
OTHER = levelled(sum(sentences("ljspeech")[:6], silence(0)).cut(0, 14))
SETTINGS = Settings(asr="tiny", live_asr="none", source_lang="en")


def followed(folder, script, source=SOURCE, workers=0, **recording):
    """Every snapshot, and what was observed. The clock stands still while a model works."""
    write_recording(folder / "a", source, script, **recording)
    snapshots, known = [], Annotations(source_words=source.words)
    with Reader(folder / "a") as reader, Analyser(reader, SETTINGS, known, workers) as analyser:
        list(analyser.source.prepare())
        for _, batch in groupby(list(reader.events()), lambda event: (event.at_ns - ZERO_NS) // 250_000_000):
            analyser.follow([batch])
            assert analyser.output.settled(120)
            snapshots.append(analyser.view.snapshot())
            if (links := analyser.view._links) and links._job.running:
                wait([links._job.running])
        return snapshots, analyser.finish()


def at(snapshots, now_s):
    return next(each for each in snapshots if each.now_s >= now_s)


def text(snapshot):
    return " ".join(word.text for word in snapshot.final_words).lower()


@pytest.mark.parametrize("channel", [lambda clip: clip, through_opus], ids=["clean", "opus"])
def test_a_dead_system_with_a_leak_is_silent(tmp_path, channel):
    snapshots, _ = followed(tmp_path, streamed(channel(mixed(silence(1), silence(0.2) + SOURCE, -18))))
    assert all(each.last_heard_s is None for each in snapshots if each.now_s > 7)
    assert at(snapshots, 16).silent_s > 10


@pytest.mark.parametrize("db", [0, -20])
def test_a_system_that_dies_under_its_leak_was_last_heard_when_it_died(tmp_path, db):
    output = mixed(silence(2) + OTHER.cut(0, 7), silence(0.2) + SOURCE, db)
    snapshots, _ = followed(tmp_path, streamed(output, rate=24_000), rate=24_000)
    assert (snapshots[-1].heard_speech[0][0], snapshots[-1].last_heard_s) == pytest.approx((2, 9), abs=0.3)
    assert at(snapshots, 8.5).silent_s < 0.5 and at(snapshots, 17).silent_s > 5


def test_a_leak_that_begins_late_is_found_and_the_speech_before_it_stays(tmp_path):
    output = mixed(silence(1) + OTHER.cut(0, 5), silence(34.1) + SOURCE, -20)
    snapshots, _ = followed(tmp_path, streamed(output), silence(34) + SOURCE)
    assert (snapshots[-1].heard_speech[0][0], snapshots[-1].last_heard_s) == pytest.approx((1, 6), abs=0.3)


def test_what_is_cancelled_under_a_leak_is_not_heard(tmp_path):
    script = streamed(mixed(silence(1), SOURCE.cut(0, 9), -20)) + burst(OTHER, 9)
    snapshots, observed = followed(tmp_path, script, events=[{"type": "cancel", "at_ns": ns(12)}])
    assert observed.sound.leak and snapshots[-1].last_heard_s == pytest.approx(12, abs=0.3)


@pytest.mark.parametrize(
    "output",
    [
        silence(2) + OTHER,
        SOURCE,
        through_opus(silence(1.5) + SOURCE),
        mixed(silence(1), silence(2) + SOURCE, -15),
        mixed(OTHER.cut(0, 3), silence(0.5) + SOURCE),
        SOURCE.cut(0, 7) + silence(0.7) + SOURCE.cut(7, 17),
    ],
    ids=["translation", "echo", "coded echo", "soft echo", "echo under a greeting", "echo that jumps"],
)
def test_a_translation_or_an_echo_is_followed_as_it_came(tmp_path, output):
    snapshots, observed = followed(tmp_path, streamed(output))
    assert observed.sound.leak is None
    assert all(each.silent_s < 2.5 and not each.held_s for each in snapshots)


def test_a_notice_that_is_revised_away_is_forgotten_however_old():
    def said(text):
        return [TimedWord(f"{word} ", 15 * at, 15 * at + 0.1) for at, word in enumerate(text.split())]

    notices = LiveNotices("en", None, spoken=False)
    assert notices.among(said("Welcome. Cats. Sleep. Often."), [], "en", None, 5, 99) == [range(1)]
    assert notices.among(said("Welcome. Cats. Sleep. Often. Here."), [], "en", None, 5, 99) == [range(1)]
    assert notices.among(said("Cats sleep often."), [], "en", None, 5, 99) == []


@pytest.mark.slow
class TestWithModels:
    SHORT = silence(1) + levelled(sentences("john")[1])

    @pytest.mark.parametrize(
        "answer", [lambda clip: clip, lambda clip: levelled(espeak(clip.text))], ids=["echo", "said"]
    )
    def test_a_greeting_is_not_shown_and_moves_no_running_figure(self, tmp_path, answer):
        script = streamed(answer(self.SHORT), 5)
        clean = followed(tmp_path / "clean", script, self.SHORT, 1)[0][-1]
        snapshots, _ = followed(tmp_path, burst(levelled(espeak("Translation started.")), 0.5) + script, self.SHORT, 1)
        assert at(snapshots, 4.7).last_heard_s is None
        assert text(snapshots[-1]).startswith("it live")
        assert snapshots[-1].laal_s == pytest.approx(clean.laal_s, abs=0.3)

    def test_captions_that_only_apologise_are_silence(self, tmp_path):
        script = Script(tuple((at_s, "Sorry, the service is not available. ") for at_s in (3, 9, 15)))
        last = followed(tmp_path, script, workers=1)[0][-1]
        assert (last.system_text, last.last_heard_s, last.laal_s) == ("", None, None) and last.silent_s > 10

    def test_the_lag_under_a_leak_is_that_of_the_answer(self, tmp_path):
        snapshots, _ = followed(tmp_path, streamed(mixed(silence(3) + SOURCE, silence(0.1) + SOURCE, -15)), workers=1)
        assert snapshots[-1].course.lag_s == pytest.approx(3, abs=0.2)
        assert snapshots[-1].final_words[0].start_s == pytest.approx(SOURCE.words[0][1] + 3, abs=0.2)

    def test_the_result_is_that_of_score_though_the_view_took_a_soft_echo_for_a_leak(self, tmp_path):
        _, observed = followed(tmp_path, streamed(mixed(silence(1), silence(0.2) + self.SHORT, -15)), self.SHORT, 1)
        assert observed.sound.leak and not observed.heard.words
        item = measure_input(of_recording(tmp_path / "a"), SETTINGS, followed=observed).draft.item
        write_recording(tmp_path / "b/a", self.SHORT, streamed(mixed(silence(1), silence(0.2) + self.SHORT, -15)))
        assert item.words == live_monitor.score(tmp_path / "b", asr="tiny", source_lang="en").items[0].words != []
