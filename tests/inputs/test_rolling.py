"""Captions that roll up or are painted on count each word once, when it is first shown."""

import random
import textwrap

import pytest

from live_monitor.inputs.rolling import Screen, plain


def added(cues, gap_s=0.0):
    screen = Screen()
    return [screen.show(at, at + 1 - gap_s, cue) for at, cue in enumerate(cues)]


@pytest.mark.parametrize(
    ("cues", "text"),
    [
        (["one two", "one two\nthree", "three\nfour five"], "one two three four five"),
        (["a b", "a b\nc d", "a b\nc d\ne", "c d\ne\nf"], "a b c d e f"),
        (["one two", "one two\nthree", "three", "three\nfour"], "one two three four"),
        (["he", "hell", "hello w", "hello world."], "hello world."),
        (["so we", "So, we went", "So, we went."], "so we went"),
        (["we", "we saw the", "we saw the see", "we saw the sea and"], "we saw the see sea and"),
        (["I", "I sea the big", "I see the big cat"], "I sea the big cat"),
        (["a b c d", "b c d e", "c d e f"], "a b c d e f"),
        (["今天", "今天天气", "今天天气\n很好", "很好\n我们走"], "今天天气 很好 我们走"),
        (["very", "very very", "very very good"], "very very good"),
        (["<i>one</i> two", "<font color='red'>one two</font> three"], "one two three"),
    ],
)
def test_a_word_that_stays_on_screen_counts_once(cues, text):
    assert "".join(added(cues)).strip() == text


@pytest.mark.parametrize(
    ("cues", "gap_s"),
    [
        (["No.", "No.", "No."], 0.08),
        (["I told him no", "no matter what"], 0),
        (["No.", "Nobody came."], 0),
        (["Yes.", "Yes, of course."], 0),
        (["I have a dream that one day", "I have a dream that my children"], 0),
        (["It is what it is.", "It is"], 0),
    ],
)
def test_words_that_are_said_again_count_again(cues, gap_s):
    assert added(cues, gap_s) == [f" {cue}" for cue in cues]


@pytest.mark.parametrize("gap_s", [0.08, 0.2, 0.9])
def test_text_that_slides_by_counts_once_though_its_cues_are_set_apart(gap_s):
    words = ["good", "evening", "the", "minister", "said", "that", "that", "tax", "will", "rise"]
    cues = [" ".join(words[:stop][-5:]) for stop in range(1, len(words) + 1)]
    assert [each.strip() for each in added(cues, gap_s)] == words


def test_a_word_that_is_mended_across_a_gap_of_two_frames_does_not_bring_back_the_rest():
    assert "".join(added(["I", "I sea the big", "I see the big cat"], 0.08)) == " I sea the big cat"


def test_rows_that_are_cues_of_their_own_count_once():
    screen = Screen()
    rows = [(0, "one"), (1, "one"), (1, "two"), (2, "one"), (2, "two"), (2, "three"), (3, "four"), (3, "three")]
    assert "".join(screen.show(at, at + 1, row) for at, row in rows) == " one two three four"


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("<v Anna><c.yellow>Tom &amp; Jerry</c></v>", "Tom & Jerry"),
        (r"{\an8\i1}One\Ntwo\hthree", "One\ntwo three"),
        ("&gt;&gt; REPORTER: Good evening. >> Hello.", "Good evening.\nHello."),
        ("- Speaker 2: Hello.\n- [laughs] Hi (sighs) there", "Hello.\nHi there"),
        ("[crowd\ncheering] ♪ ♪ [APPL", ""),
        ("<ruby>漢<rt>kan</rt></ruby>字", "漢字"),
        ("First: we meet at 10:30, as 2 < 3 and 5 > 4", "First: we meet at 10:30, as 2 < 3 and 5 > 4"),
        ("-5 degrees (it was very cold that day)", "-5 degrees (it was very cold that day)"),
    ],
)
def test_markup_labels_and_sounds_are_no_words(written, said):
    assert plain(written) == said


@pytest.mark.parametrize("seed", range(40))
def test_any_text_comes_back_from_roll_up_captions_at_its_times(seed):
    rng = random.Random(seed)
    words = [f"{rng.choice(['a', 'the', 'of', 'cat'])}{rng.randrange(60)}" for _ in range(80)]
    rows, width, stops = rng.randint(2, 4), rng.randint(24, 42), [0]
    while stops[-1] < len(words):
        stops.append(stops[-1] + rng.randint(1, 3))
    cues = ["\n".join(textwrap.wrap(" ".join(words[:stop]), width)[-rows:]) for stop in stops[1:]]
    new = [each.split() for each in added(cues, rng.choice([0, 0.001, 0.04, 0.2]))]
    assert new == [words[start:stop] for start, stop in zip(stops, stops[1:], strict=False)]  # noqa: RUF007


def test_a_speaker_who_is_named_in_every_cue_is_no_word_in_the_middle_of_a_sentence():
    screen, cues = Screen(), ["Ann Lee: We begin", "Ann Lee: with the budget.", "Remember: it is late"]
    shown = "".join(screen.show(at, at + 1, cue) for at, cue in enumerate(cues))
    assert shown == " We begin with the budget. Remember: it is late"
