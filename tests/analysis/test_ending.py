"""A call goes on while some of its source has had no answer."""

import asyncio
from itertools import groupby

import pytest

import live_monitor
from live_monitor.analysis.analyser import Analyser
from live_monitor.analysis.ending import Reached, is_owed, last_link, read_aloud
from live_monitor.analysis.links.subwords import encoder_for
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.inputs.entries import Annotations
from live_monitor.running.caller import Thinner
from live_monitor.running.planning import plan
from live_monitor.settings import Settings
from live_monitor.speech.stream import find_speech
from live_monitor_replay import Reader
from testkit.recordings import write_recording
from testkit.servers import Scripted, serving
from testkit.speech import RATE, Script, burst, hiss, sentences, silence, streamed
from testkit.translations import spoken

TWO = [(0, 4), (5, 9)]
TALK = [(start, start + 4) for start in range(0, 600, 5)]


def later(speech, lag_s):
    return [(start + lag_s, end + lag_s) for start, end in speech]


@pytest.mark.parametrize(
    ("source", "output", "reached", "owed"),
    [
        (TWO, [], None, True),
        ([], [], None, False),
        (TWO, later(TWO, 4), None, False),
        (TWO, [(4, 8)], None, True),
        ([(0, 4), (5, 6)], [(4, 8)], Reached(4, 8), True),  # the first answer outlasts the source
        (TWO, [(0, 1.5)], None, True),  # only a greeting
        (TWO, [(2, 5), (7, 10)], None, False),  # a quarter shorter
        ([(0, 9), (10, 12)], [(9.5, 17), (17.5, 19)], None, False),  # it waits for each sentence
        (TALK, later(TALK, 4), None, False),
        (TALK, later(TALK[:-1], 4), None, True),
        # The lag grew to 20 s, which only the words show.
        (TALK, [(2, 614)], Reached(594, 614), True),
        (TALK, [(2, 619)], Reached(598, 618), False),
        # The last words changed places.
        (TWO, later(TWO, 3), Reached(7.5, 12), False),
    ],
)
def test_what_is_owed(source, output, reached, owed):
    assert is_owed(source, output, reached) == owed


def test_captions_that_come_at_once_take_time_to_read():
    words = read_aloud([TimedWord("word ", 5, 5)] * 10, "en")
    assert [word.start_s for word in words] == pytest.approx([5 + 0.3 * at for at in range(10)])


@pytest.mark.slow
@pytest.mark.parametrize("language", ["pt", "de", "zh"])
@pytest.mark.parametrize("answered", [7, 8])
def test_links_show_a_last_sentence_unanswered_under_a_growing_lag(language, answered):
    source, output = spoken("en"), spoken(language, range(answered), lambda start_s: 2 + start_s / 3)
    reached = last_link(source, output, "en", language, encoder_for(Settings()))
    speech = [(7 * at, 7 * at + 6) for at in range(8)]
    assert is_owed(speech, [(output[0].start_s, output[-1].end_s)], reached) == (answered < 8)


@pytest.fixture(scope="module")
def two():
    first, second = sentences("ljspeech")[:2]
    return first, second, first + silence(1) + second


def hung_up_s(recording, skim):
    with Reader(recording) as reader:
        speech = find_speech(reader.source_pcm(), RATE) if skim else ()
        with Analyser(reader, Settings(), Annotations(), 0, skim=skim, source_speech=speech) as analyser:
            if not skim:
                list(analyser.source.prepare())
            thinned = Thinner(RATE).thinned if skim else list
            events = list(reader.events())
            for tenth, batch in groupby(events, lambda event: (event.at_ns - events[0].at_ns) // 10**8):
                analyser.follow([thinned(batch)])
                if analyser.ending.activity() == "quiet":
                    return tenth / 10
    return None


@pytest.mark.parametrize("skim", [False, True])
@pytest.mark.parametrize("second_lag_s", [4, 15, 30])
@pytest.mark.parametrize("delivery", ["bursts", "stream with hiss", "captions"])
def test_the_call_ends_a_quiet_after_the_last_answer_however_late(two, tmp_path, skim, second_lag_s, delivery):
    first, second, source = two
    at_s = first.duration_s + 1 + second_lag_s
    if delivery == "captions":
        heard = first.words_at(4) + second.words_at(at_s)
        script = Script(tuple((end_s, f"{word} ") for word, _, end_s in heard))
    elif delivery == "bursts":
        script = burst(first, 4) + burst(second, at_s)
    else:
        script = streamed(hiss(4, -65) + first + hiss(at_s - 4 - first.duration_s, -65) + second + hiss(10, -65))
    last_s = at_s + second.words[-1][2]
    recording = write_recording(
        tmp_path / "item", source, script, ended_s=last_s + 10, pacing={"waits_for_answers": True}
    )
    assert hung_up_s(recording, skim) == pytest.approx(last_s + 8, abs=0.5)


@pytest.mark.parametrize(("given", "expected"), [({}, (8, True)), ({"quiet_s": 8}, (8, False))])
def test_a_quiet_that_was_given_is_obeyed(source_file, given, expected):
    planned = plan("ws://127.0.0.1:1", source_file, given)
    pacing = planned.header(planned.items[0], 1).pacing
    assert (pacing.quiet_s, pacing.waits_for_answers) == expected


@pytest.mark.slow
def test_a_sentence_that_is_15_s_late_is_kept_and_measured(two, tmp_path):
    first, second, source = two
    with serving(Scripted(burst(first, 4) + burst(second, first.duration_s + 1 + 15))) as url:
        result = asyncio.run(live_monitor.measure(url, source.save(tmp_path / "two.wav"), output=tmp_path / "run"))
    [item] = result.items
    assert (item.ended_by, len(item.words)) == ("quiet", len(item.source_words))
    assert item.metrics.word_lag_p90_s == pytest.approx(15, abs=0.3)


@pytest.mark.slow
def test_an_answer_that_never_comes_is_waited_for_until_the_tail_is_over(source, source_file, tmp_path):
    with serving(Scripted(Script())) as url:
        result = asyncio.run(
            live_monitor.measure(url, source_file, output=tmp_path / "run", max_tail_s=14, live_asr="none")
        )
    with Reader(result.scored[0].recording) as reader:
        start, *_, end = reader.events()
    assert (end.ended_by, result.items[0].verdict.cause) == ("quiet", "no_speech")
    assert (end.at_ns - start.at_ns) / 1e9 >= source.duration_s + 14
