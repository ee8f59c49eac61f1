"""The account of timed words, with the real encoder: what was missed, and what was added."""

from dataclasses import replace
from statistics import median

import numpy as np
import pytest

from live_monitor.analysis.account import account_for
from live_monitor.analysis.links.linking import link_words
from live_monitor.analysis.links.subwords import encoder_for
from live_monitor.analysis.live_links import LiveLinks
from live_monitor.analysis.sentences.matching import TimedWord, text_of
from live_monitor.settings import Settings
from testkit.translations import spoken

pytestmark = pytest.mark.slow
PAIRS = [("de", "en"), ("en", "pt"), ("zh", "en"), ("en", "pl")]


@pytest.fixture(scope="module")
def encode():
    return encoder_for(Settings())


def late(language, numbers=range(8), lag_s=2):
    return spoken(language, numbers, lambda _: lag_s)


def said(text, start_s, word_s=0.4):
    return [
        TimedWord(f"{word} ", start_s + at * word_s, start_s + (at + 1) * word_s)
        for at, word in enumerate(text.split())
    ]


def account(source, output, languages, encode):
    found = link_words(source, output, *languages, encode, written=True)
    return account_for(source, output, found.links, found.strays, encode)


def delivered(found, source):
    return 1 - sum(map(len, found.missed)) / len(source)


def added(found, output, source_language):
    kinds = {}
    for each in found.added(output, lambda language: language == source_language):
        kinds[each.kind] = kinds.get(each.kind, 0) + each.count / len(output)
    return kinds


@pytest.mark.parametrize("languages", PAIRS)
def test_a_whole_translation_is_delivered(languages, encode):
    source, output = spoken(languages[0]), late(languages[1])
    found = account(source, output, languages, encode)
    assert delivered(found, source) > 0.94 and sum(added(found, output, languages[0]).values()) < 0.06


@pytest.mark.parametrize("languages", PAIRS)
def test_sentences_that_are_skipped_are_the_ones_missed(languages, encode):
    source = spoken(languages[0])
    found = account(source, late(languages[1], [0, 1, None, 3, 4, None, 6, 7]), languages, encode)
    skipped = {at for at, word in enumerate(source) if word.start_s // 7 in (2, 5)}
    assert len(skipped ^ {at for part in found.missed for at in part}) < 0.06 * len(source)


@pytest.mark.parametrize("languages", PAIRS)
def test_half_of_each_sentence_is_half(languages, encode):
    source = spoken(languages[0])
    output = [word for word in late(languages[1]) if (word.start_s - 2) % 7 < 3]
    assert delivered(account(source, output, languages, encode), source) == pytest.approx(0.5, abs=0.15)


@pytest.mark.parametrize("languages", PAIRS)
def test_a_loop_delivers_its_phrase_once(languages, encode):
    source, output = spoken(languages[0]), late(languages[1], [0, 1, 2, 3, 3, 3, 3, 3])
    found = account(source, output, languages, encode)
    assert delivered(found, source) == pytest.approx(0.5, abs=0.1)
    assert max(output[link.word].start_s for link in found.links) < 30
    assert added(found, output, languages[0])["repeat"] == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize(("other", "kind"), [("de", "untranslated"), ("pt", "foreign"), ("pl", "foreign")])
def test_captions_in_another_language_deliver_nothing(other, kind, encode):
    source = spoken("de")
    output = late("en", [0, None, 2, None, 4, None, 6]) + late(other, [None, 1, None, 3, None, 5, None, 7])
    output.sort(key=lambda word: word.start_s)
    found = account(source, output, ("de", "en"), encode)
    assert delivered(found, source) == pytest.approx(0.5, abs=0.1)
    assert added(found, output, "de") == pytest.approx({kind: 0.5}, abs=0.1)


def test_a_neighbouring_language_with_no_punctuation_is_foreign(encode):
    bare = [replace(word, text=word.text.lower().replace(".", "").replace(",", "")) for word in late("pt")]
    assert len(link_words(spoken("en"), bare, "en", "es", encode, written=True).strays) > 0.6 * len(bare)


def test_thanks_do_not_stand_for_the_rest_of_a_talk(encode):
    source, output = spoken("de", range(6)), late("en", range(3)) + said("Thank you.", 43)
    found = account(source, output, ("de", "en"), encode)
    assert delivered(found, source) == pytest.approx(0.5, abs=0.08) and found.missed[-1].stop == len(source)
    assert [each.text for each in found.added(output, bool)] == ["Thank you."]


def test_an_answer_to_the_speaker_is_no_translation(encode):
    source = said("Können Sie mir sagen, wann der nächste Zug nach Hamburg fährt und was die Fahrkarte kostet?", 0)
    output = said("I am afraid that I have no live timetables, so please ask at the desk or look online.", 8)
    assert delivered(account(source, output, ("de", "en"), encode), source) < 0.25


@pytest.mark.parametrize(
    ("twice", "translation"),
    [("Das ist sehr wichtig.", "That is very important."), ("Wir brauchen mehr Zeit dafür.", "We need more time.")],
)
def test_a_sentence_that_is_said_twice_is_linked_in_turn(twice, translation, encode):
    source = spoken("de", [0]) + said(twice, 7) + said(twice, 9) + spoken("de", [None, None, 1])
    output = late("en", [0], 2.5) + said(translation, 9.5) + said(translation, 11.5) + late("en", [None, None, 1], 2.5)
    found = account(source, output, ("de", "en"), encode)
    second_s = [link.lag_s for link in found.links if 11.5 <= output[link.word].start_s < 14]
    assert len(second_s) > 1 and median(second_s) == pytest.approx(2.5, abs=0.3) and not found.missed


def test_words_that_are_130_s_late_are_linked(encode):
    source, output = spoken("de"), spoken("en", lag=lambda start_s: 2 if start_s < 35 else 130)
    found = account(source, output, ("de", "en"), encode)
    assert np.percentile([link.lag_s for link in found.links], 90) == pytest.approx(130, abs=1.5) and not found.missed


def test_names_are_anchors(encode):
    source = said("Ce soir chanteront Janet Jackson, Cardi B, Shawn Mendes et Oluwaseun Adeyemi à Central Park.", 0)
    output = said("Tonight Janet Jackson, Cardi B, Shawn Mendes and Oluwaseun Adeyemi sing in Central Park.", 2)
    found = account(source, output, ("fr", "en"), encode)
    linked = {output[link.word].text.strip(" ,.") for link in found.links}
    assert linked >= {"Janet", "Jackson", "Cardi", "Shawn", "Mendes", "Oluwaseun", "Adeyemi", "Central", "Park"}
    assert not (found.missed or found.strays)


def test_fillers_and_a_misheard_word_or_two_are_not_missed(encode):
    source = spoken("de")
    source[20:20] = said("äh ähm äh hm äh ähm", source[20].start_s, 0)
    output = [replace(word, text="blurp ") if at % 9 < 2 else word for at, word in enumerate(late("en"))]
    assert delivered(account(source, output, ("de", "en"), encode), source) > 0.92


def test_the_live_account_ends_as_the_whole_one_does(encode):
    numbers = [*range(8), *range(7, -1, -1), 1, 3, 5, 7, 0, 2, 4, 6]
    source = spoken("de", numbers)
    output = late("en", [None if at in (2, 13, 20) else number for at, number in enumerate(numbers)])
    live, shares = LiveLinks("en", encode), []
    for now_s in range(4, 176, 4):
        course = live.step(source, "de", np.inf, [word for word in output if word.start_s < now_s], spoken=False)
        shares.append(course.delivered_share)
    assert shares[1] == 1 and shares[-1] == pytest.approx(21 / 24, abs=0.03)
    assert [round(each.start_s / 7) for each in course.missed] == [2, 13, 20]
    assert all(each.text == text_of(source[slice(*each.words)]) for each in course.missed)


@pytest.mark.parametrize("languages", PAIRS[:3])
def test_words_that_are_dropped_here_and_there_add_up(languages, encode):
    source = spoken(languages[0])
    assert delivered(account(source, late(languages[1])[::2], languages, encode), source) < 0.85


def test_a_speaker_who_uses_the_target_language_needs_no_translation(encode):
    source = spoken("de", [0, None, 2, None]) + spoken("en", [None, 1, None, 3])
    source.sort(key=lambda word: word.start_s)
    found = account(source, late("en", range(4)), ("de", "en"), encode)
    assert not (found.missed or found.strays)


def test_capitals_do_not_make_names_of_untranslated_words(encode):
    output = [replace(word, text=word.text.title()) for word in late("pt")]
    assert delivered(account(spoken("pt"), output, ("pt", "en"), encode), output) < 0.05


@pytest.mark.parametrize("left", [0, 5, 20])
def test_captions_that_are_cleared_begin_a_new_live_account(left, encode):
    source, output, live = spoken("de"), late("en"), LiveLinks("en", encode)
    live.step(source, "de", np.inf, output, spoken=False)
    course = live.step(source, "de", np.inf, output[:left], spoken=False)
    assert len(course.settled) + len(course.provisional) <= left and not course.missed
