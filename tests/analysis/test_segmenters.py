"""Matching output to source sentences, by words and by meaning."""

import random
import shutil

import pytest

from live_monitor import LiveMonitorError
from live_monitor.analysis.live_sentences import RollingMatcher
from live_monitor.analysis.sentences import lexical, segale
from live_monitor.analysis.sentences.lags import invented_of, segments_of
from live_monitor.analysis.sentences.matching import TimedWord, cut, text_of
from live_monitor.analysis.sentences.segale import Embedder, load_embedder
from live_monitor.models import hub
from live_monitor.settings import Settings
from testkit.talks import ENGLISH, EVERY_S, INVENTION, SPANISH, late, said_at, source_sentences

LOOSELY = [
    "For three days the port was shut due to the storm.",
    "The fishermen remained at home, repairing nets.",
    "The wind calmed down at last on Thursday.",
    "A boat took bread, medicines and mail to the island.",
    "Children were sad that the school reopened.",
    "No one was hurt, but two roofs were gone.",
    "Before next winter, the mayor wishes to put up a taller wall.",
    "That would cost more than what the town makes in one year.",
]


def by_words(said, sentences):
    return lexical.match(said, sentences, "en")


def by_meaning(said, sentences):
    return segale.match(said, sentences, "en", load_embedder(Settings().embedding_model), copies_count=False)


@pytest.fixture(params=["lexical", pytest.param("segale", marks=pytest.mark.torch)])
def segment(request):
    """lexical is given the references, and segale only the Spanish."""

    def segment(texts_by_start_s):
        said, lexically = said_at(texts_by_start_s), request.param == "lexical"
        sentences = source_sentences(ENGLISH) if lexically else source_sentences(source_texts=SPANISH)
        matches = (by_words if lexically else by_meaning)(said, sentences)
        return segments_of(said, sentences, matches, "en", "start"), [each.text for each in invented_of(said, matches)]

    return segment


@pytest.mark.slow
def test_a_loose_translation_is_matched(segment):
    segments, invented = segment(late(LOOSELY))
    assert ([each.text for each in segments], invented) == (LOOSELY, [])
    assert [each.lag_s for each in segments] == pytest.approx([2] * 8, abs=0.6)


@pytest.mark.parametrize("dropped", [0, 2, 7])
def test_a_dropped_sentence_and_an_invented_one_are_told_apart(segment, dropped):
    texts = [*LOOSELY[:dropped], "", *LOOSELY[dropped + 1 :]]
    segments, invented = segment(late(texts) | {47: INVENTION})
    assert ([each.text for each in segments], invented) == (texts, [INVENTION])
    assert segments[dropped].lag_s is None


def test_two_sentences_said_as_one_are_both_translated(segment):
    merged = "Children were sad that the school reopened, and no one was hurt, but two roofs were gone."
    segments, invented = segment(late([*LOOSELY[:4], "", merged, *LOOSELY[6:]]))
    assert all(each.text for each in segments) and not invented
    assert f"{segments[4].text} {segments[5].text}" == merged


@pytest.mark.slow
@pytest.mark.torch
def test_a_full_stop_in_the_wrong_place_does_not_give_the_next_sentence_an_early_start():
    said = said_at({12: "The fishermen stayed at home.", 20: "and mended their nets,", 24: ENGLISH[2]})
    sentences = source_sentences(source_texts=SPANISH[:3])
    segments = segments_of(said, sentences, by_meaning(said, sentences), "en", "start")
    assert (segments[2].text, segments[2].lag_s) == (ENGLISH[2], pytest.approx(4))


def test_a_system_that_repeats_itself_is_credited_once(segment):
    segments, invented = segment(late([LOOSELY[0], *[LOOSELY[1]] * 7]))
    assert [bool(each.text) for each in segments] == [True, True] + [False] * 6
    assert " ".join(invented).count("fishermen") >= 5


def test_an_answer_in_the_source_language_translates_nothing(segment):
    assert [each.text for each in segment(late(SPANISH))[0]] == [""] * len(SPANISH)


def test_a_system_that_stops_halfway_leaves_the_rest_untranslated(segment):
    assert [each.text for each in segment(late(LOOSELY[:4]))[0]] == LOOSELY[:4] + [""] * 4


def test_no_word_is_given_to_a_sentence_that_has_not_begun(segment):
    segments, invented = segment(late([*ENGLISH[:3], ENGLISH[6]]))
    assert ([each.text for each in segments], invented) == (ENGLISH[:3] + [""] * 5, [ENGLISH[6]])


def test_a_system_that_is_sentences_behind_has_its_whole_lag(segment):
    assert [each.lag_s for each in segment(late(ENGLISH, 35))[0]] == pytest.approx([35] * 8, abs=0.01)


@pytest.mark.parametrize(
    ("language", "references", "heard"),
    [
        (
            "zh",
            ["港口因为暴风雨关闭了三天", "渔民们待在家里修补渔网", "星期四风终于停了", "渡轮给岛上送来了面包和药品"],
            ["由于暴风雨港口关了三天", "渔民留在家里补网", "", "渡船给小岛带来面包和药"],
        ),
        (
            "ja",
            [
                "港は嵐のため三日間閉鎖された",
                "漁師たちは家で網を直した",
                "木曜日にようやく風がやんだ",
                "船が島にパンと薬を運んだ",
            ],
            ["嵐で港は三日間閉まった", "", "木曜日についに風が止んだ", "船が島へパンと薬を届けた"],
        ),
    ],
)
def test_languages_without_spaces_are_matched_by_character(language, references, heard):
    said, sentences = said_at(late(heard), spaced=False), source_sentences(references)
    matches = lexical.match(said, sentences, language)
    assert [each.text for each in segments_of(said, sentences, matches, language, "start")] == heard


def test_matching_as_the_talk_goes_on_agrees_with_matching_it_whole():
    generator = random.Random(0)
    order = [index for _ in range(8) for index in generator.sample(range(8), 8)]
    texts = ["" if place % 11 == 5 else LOOSELY[index] for place, index in enumerate(order)]
    said, sentences = said_at(late(texts)), source_sentences([ENGLISH[index] for index in order])
    rolling, settled, longest = RollingMatcher("en", "start"), [], 0

    def counting(words, window):
        nonlocal longest
        longest = max(longest, len(window))
        return by_words(words, window)

    for now_s in range(7, EVERY_S * len(order) + 7, EVERY_S):
        newly, recent = rolling.step(counting, [word for word in said if word.end_s < now_s], sentences, now_s)
        settled += newly
    whole = segments_of(said, sentences, by_words(said, sentences), "en", "start")
    assert [each.lag_s for each in settled + recent] == [each.lag_s for each in whole]
    assert longest <= 8


@pytest.mark.parametrize(
    "parts",
    [
        ["Dr. Ruiz left the U.S. in May.", "Why?", "Nobody knows... really."],
        ["She said “stop.”", "It was 3.5 m high."],
    ],
)
def test_words_are_cut_into_sentences_at_full_stops(parts):
    said = [TimedWord(word + " ", at / 3, (at + 1) / 3) for at, word in enumerate(" ".join(parts).split())]
    assert [text_of(said[part.start : part.stop]) for part in cut(said, "en")] == parts


@pytest.mark.slow
@pytest.mark.torch
def test_a_model_without_its_vocabulary_is_refused_and_not_used_to_match_nonsense(tmp_path):
    shutil.copy(hub.download(Settings().embedding_model, "config.json"), tmp_path)
    with pytest.raises(LiveMonitorError, match="no vocabulary"):
        Embedder(str(tmp_path))
