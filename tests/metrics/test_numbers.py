"""Numbers are read by their value, however they are written, and are kept only if it arrives in their place."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from live_monitor.analysis.account import stretch_of
from live_monitor.analysis.numbers_kept import numbers_kept
from live_monitor.analysis.sentences.matching import TimedWord
from live_monitor.languages import written_units
from live_monitor.metrics.numbers import folded, numbers_in
from live_monitor.numerals import in_words

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
LANGUAGES = "en", "de", "es", "fr", "it", "pt", "nl", "ru", "pl", "hu", "zh", "ja"


def said(text, language="en"):
    return [TimedWord(word, at, at + 1) for at, word in enumerate(written_units(text, language))]


def kept(source, output):
    """Each text begins with its language."""
    languages = source[:2], output[:2]
    found = numbers_kept(said(source[3:], languages[0]), said(output[3:], languages[1]), [], [], *languages)
    return [each.kept for each in found]


SAME = [
    ("en 1,400 people", "de 1.400 Menschen"),
    ("en fourteen hundred people", "fr 1 400 personnes"),
    ("en two thousand and five", "de zweitausendfünf"),
    ("en in nineteen eighty-four", "es en 1984"),
    ("en in nineteen oh five", "zh 一九〇五年"),
    ("en 97 of them", "fr quatre-vingt-dix-sept"),
    ("en 2.5 million", "ja 250万"),
    ("en two and a half million", "ru 2,5 млн"),
    ("en half a million", "es 500.000"),
    ("en $3 billion", "es tres mil millones de dólares"),
    ("en 350 million", "zh 三亿五千万"),
    ("en three point one four", "de 3,14"),
    ("en 35%", "zh 百分之三十五"),
    ("en twenty per cent", "fr 20 pour cent"),
    ("en at 3:30 pm", "de um 15 Uhr 30"),
    ("en at half past ten", "de um halb elf"),
    ("en at ten thirty", "fr à 10h30"),
    ("en at 3 pm", "fr à 15 heures"),
    ("en at 10:30", "es a las diez y media"),
    ("en 280 days", "it duecentottanta giorni"),
    ("en a hundred days", "ru сто дней"),
    ("en 12 days", "ar ١٢ يوما"),
]


@pytest.mark.parametrize(("one", "other"), SAME)
def test_a_number_is_the_same_however_either_side_writes_it(one, other):
    assert kept(one, other) == kept(other, one) == [True]


@pytest.mark.parametrize(
    ("source", "output", "wanted"),
    [
        ("en 1,400", "en 2,400", [False]),
        ("en 1,400", "de 1,5", [False]),
        ("en 1,400", "en 1.4", [False]),
        ("en 400", "en two thousand four hundred", [False]),
        ("en 3 million", "en 3 billion", [False]),
        ("en 3", "en 3 million", [False]),
        ("en at 10:30", "en at 10:45", [False]),
        ("en 5 cats and 5 dogs", "en five cats and six dogs", [True, False]),
        ("en between one thousand and two thousand", "de 1000 bis 2000", [True, True]),
        ("en from 2 to 3 million", "zh 200万到300万", [True, True]),
        ("en at 6-6", "fr à 6-6", [True, True]),
        ("en 1946-58", "de 1946 bis 1958", [True, True]),
        ("en 1 dog", "de ein Hund", [True]),
        ("en one dog, for a second, in CO2", "de nichts", []),
        ("fr un vélo neuf", "en a new bike", []),
        ("zh 一些人十分高兴", "en some were very glad", []),
    ],
)
def test_only_a_number_s_own_value_keeps_it(source, output, wanted):
    assert kept(source, output) == wanted


def test_a_number_is_not_kept_far_from_its_place_or_in_a_missed_passage():
    source, links = said("word " * 10 + "1,400 " + "word " * 50), [(at, at) for at in range(60) if at != 10]
    [number] = numbers_kept(source, source, links, [], "en", "en")
    assert (number.text, number.start_s, number.words, number.kept) == ("1,400", 10, (10, 11), True)
    assert not numbers_kept(source, source[::-1], links, [], "en", "en")[0].kept
    assert not numbers_kept(source, source, links, [stretch_of(source, range(8, 14))], "en", "en")[0].kept


@seeded
@given(st.integers(2, 999) | st.integers(1000, 10**10), st.sampled_from(LANGUAGES))
def test_a_number_that_is_spelt_out_is_read_back(value, language):
    [number] = numbers_in(folded(in_words(value, language)[0], language), language)
    assert number.values[0] == value


PIECES = [
    *"0159.,:-' h点万十半٣²",
    "000",
    "one ",
    "hundred ",
    "and ",
    "point ",
    "million ",
    "and a half ",
    "mil ",
    "9" * 30,
]


@seeded
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2)).map("".join), st.sampled_from([*LANGUAGES, "yo"]))
def test_the_numbers_of_any_text_lie_in_it_in_order(text, language):
    text = folded(text, language)
    numbers = numbers_in(text, language)
    edges = [0, *(edge for each in numbers for edge in (each.start, each.end)), len(text)]
    assert edges == sorted(edges) and all(each.start < each.end for each in numbers)


def test_digits_are_read_in_a_language_whose_words_are_unknown():
    assert kept("ha 1,400", "en 1400") == [True]
